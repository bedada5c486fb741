// Like the other -inl files, this is included once for each Highway target, by targets.cpp alone.
//
// A tile is 16 rows of 64 bytes. A column holds 16 adjacent trajectories, so the first four levels of a merge, which
// are most of its work, need no shuffles.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kRows = 16;
template <class Real>
constexpr int kWidth = kTileBytes / sizeof(Real);
template <class Real>
constexpr int kColumns = kWidth<Real> / kRows;

/// For each position in a tile, its trajectory's distance from the tile's first.
template <class Real>
alignas(64) constexpr auto kTrajectoryAt = [] {
  std::array<u32, kWidth<Real>> offsets{};
  for (int i = 0; i < kWidth<Real>; ++i) offsets.at(i) = i % kColumns<Real> * kRows + i / kColumns<Real>;
  return offsets;
}();

template <class Real, class Element = Real>
struct alignas(64) Tile {
  Element at[kWidth<Real>];
};

constexpr int kUsualWays = 4;

/// `store(i, compute(i))` for each lane, on several vectors at once. One vector's long chain of dependent operations
/// would fill the processor's queue while its units stood idle.
template <int kCount, int kWays = kUsualWays>
HWY_INLINE void for_lanes_interleaved(auto compute, auto store) {
  constexpr int kStride = kCount / kWays;
  JOSTLE_VECTORISE
  for (int i = 0; i < kStride; ++i) {
    [&]<int... kWay>(std::integer_sequence<int, kWay...>) JOSTLE_INLINE_LAMBDA {
      [&](auto... results)
          JOSTLE_INLINE_LAMBDA { (store(i + kWay * kStride, results), ...); }(compute(i + kWay * kStride)...);
    }(std::make_integer_sequence<int, kWays>{});
  }
}

template <class Real, class Element, class Stored>
HWY_INLINE void copy_in_trajectory_order(const Tile<Real, Element>& tile, Stored* out) {
  JOSTLE_VECTORISE
  for (int column = 0; column < kColumns<Real>; ++column) {
    JOSTLE_UNROLL
    for (int row = 0; row < kRows; ++row) out[column * kRows + row] = tile.at[row * kColumns<Real> + column];
  }
}

template <class Real, class Element>
HWY_INLINE void copy_from_trajectory_order(const double* stored, Tile<Real, Element>& tile) {
  JOSTLE_VECTORISE
  for (int column = 0; column < kColumns<Real>; ++column) {
    JOSTLE_UNROLL
    for (int row = 0; row < kRows; ++row)
      tile.at[row * kColumns<Real> + column] = static_cast<Element>(stored[column * kRows + row]);
  }
}

using WordVector = hn::Vec<hn::ScalableTag<u32>>;

#if HWY_TARGET != HWY_SCALAR
constexpr int kWordsInAVector = sizeof(WordVector) / sizeof(u32);

/// Each lane takes the word at `kSource(lane)`, where those of `b` follow those of `a`.
template <auto kSource>
HWY_INLINE WordVector shuffle_words(WordVector a, WordVector b) {
  // g++ finds the one instruction for this only among those for floats.
  using Lanes [[gnu::vector_size(sizeof(WordVector))]] = float;
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) JOSTLE_INLINE_LAMBDA {
    constexpr int kSources[]{kSource(kLane)...};
    return __builtin_bit_cast(WordVector, __builtin_shufflevector(__builtin_bit_cast(Lanes, a),
                                                                  __builtin_bit_cast(Lanes, b), kSources[kLane]...));
  }(std::make_integer_sequence<int, kWordsInAVector>{});
}

/// Of each four lanes, two of `a` and then two of `b`.
template <int kFirst, int kSecond, int kThird, int kFourth>
HWY_INLINE WordVector pick_in_fours(WordVector a, WordVector b) {
  return shuffle_words<[](int lane) {
    return lane / 4 * 4 + std::array{kFirst, kSecond, kWordsInAVector + kThird, kWordsInAVector + kFourth}[lane % 4];
  }>(a, b);
}

HWY_INLINE WordVector interleave_even_lanes(WordVector a, WordVector b) {
  return shuffle_words<[](int lane) { return lane % 2 == 0 ? lane : kWordsInAVector + lane - 1; }>(a, b);
}
#endif

constexpr int kLanesInAWord = 32;
template <class Real>
using LaneBits = std::array<u32, kWidth<Real> / kLanesInAWord>;

template <class Real>
HWY_INLINE LaneBits<Real> bits_of_nonzero(const Real* tile) {
  const hn::ScalableTag<Real> tag;
  LaneBits<Real> bits{};
  for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(tag)) {
    std::uint64_t of_vector = 0;
    // Highway's Ne is false for NaN on some targets.
    StoreMaskBits(tag, Not(Eq(Load(tag, tile + i), Zero(tag))), reinterpret_cast<std::uint8_t*>(&of_vector));
    bits[i / kLanesInAWord] |= of_vector << (i % kLanesInAWord);
  }
  return bits;
}

template <class Real, class Element>
HWY_INLINE void fill(Tile<Real, Element>& tile, Element value) {
  for (Element& element : tile.at) element = value;
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
