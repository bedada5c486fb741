// One block of draws for a tile.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

struct BlockAddress {
  u64 seed;
  /// Tiles are aligned, so the trajectories of one share the high word of their index.
  u64 first_trajectory;
  u32 stream;
  u32 block;
};

template <class Real>
using TileWords = std::array<Tile<Real, u32>, model::kStepsPerBlock>;

#if HWY_TARGET == HWY_SCALAR

template <class Real>
void philox(BlockAddress address, TileWords<Real>& words) {
  for (int i = 0; i < kWidth<Real>; ++i) {
    const model::Words w = model::random_words(address.seed, address.first_trajectory + kTrajectoryAt<Real>[i],
                                               address.stream, address.block);
    words[0].at[i] = w.a;
    words[1].at[i] = w.b;
    words[2].at[i] = w.c;
    words[3].at[i] = w.d;
  }
}

#else

/// model::random_words with each word in the low half of a 64-bit lane, where the widening multiply wants it. The high
/// halves are never read. Left to the vectoriser, Philox spends most of its time on shuffles.
template <class Real>
HWY_INLINE void philox(BlockAddress address, TileWords<Real>& words) {
  const hn::ScalableTag<u32> narrow;
  const hn::ScalableTag<std::uint64_t> wide;
  using Vector = hn::Vec<decltype(narrow)>;
  constexpr int kLanes = hn::MaxLanes(narrow);
  // Independent streams of multiplies, as many as the registers hold. They go in pairs: even positions, and odd ones.
  constexpr int kWays = HWY_TARGET == HWY_AVX2 ? 2 : 4;
  const auto high = [&](Vector v) { return BitCast(narrow, hn::ShiftRight<32>(BitCast(wide, v))); };
  const auto times = [&](Vector v, u32 factor) { return BitCast(narrow, MulEven(v, Set(narrow, factor))); };

  for (int position = 0; position < kWidth<Real>; position += kLanes * kWays / 2) {
    Vector w[model::kStepsPerBlock][kWays];
    JOSTLE_UNROLL
    for (int way = 0; way < kWays; ++way) {
      const Vector indices = Add(Load(narrow, &kTrajectoryAt<Real>[position + way / 2 * kLanes]),
                                 Set(narrow, static_cast<u32>(address.first_trajectory)));
      w[0][way] = Set(narrow, address.block);
      w[1][way] = Set(narrow, address.stream);
      w[2][way] = way % 2 == 0 ? indices : high(indices);
      w[3][way] = Set(narrow, static_cast<u32>(address.first_trajectory >> 32));
    }
    JOSTLE_UNROLL
    for (u32 round = 0; round < model::kPhiloxRounds; ++round) {
      const Vector key0 = Set(narrow, static_cast<u32>(address.seed) + round * model::kPhiloxKeyStep0);
      const Vector key1 = Set(narrow, static_cast<u32>(address.seed >> 32) + round * model::kPhiloxKeyStep1);
      JOSTLE_UNROLL
      for (int way = 0; way < kWays; ++way) {
        const Vector p = times(w[0][way], model::kPhiloxMultiplier0);
        const Vector q = times(w[2][way], model::kPhiloxMultiplier1);
        w[0][way] = Xor3(high(q), w[1][way], key0);
        w[1][way] = q;
        w[2][way] = Xor3(high(p), w[3][way], key1);
        w[3][way] = p;
      }
    }
    JOSTLE_UNROLL
    for (int word = 0; word < model::kStepsPerBlock; ++word) {
      JOSTLE_UNROLL
      for (int way = 0; way < kWays; way += 2) {
        Store(OddEven(Shuffle2301(w[word][way + 1]), w[word][way]), narrow,
              &words[word].at[position + way / 2 * kLanes]);
      }
    }
  }
}

#endif

/// model::draw_block in two loops. As one, its chain of dependent operations is too long for iterations to overlap.
template <class Element, class Real>
HWY_INLINE void make_normals(const TileWords<Real>& words, Tile<Real>* HWY_RESTRICT out, std::ptrdiff_t stride) {
  Tile<Real, float> squares[2];
  JOSTLE_VECTORISE
  for (int i = 0; i < kWidth<Real>; ++i) {
    squares[0].at[i] = model::squared_radius(words[0].at[i]);
    squares[1].at[i] = model::squared_radius(words[2].at[i]);
  }
  for (int half = 0; half < 2; ++half, out += 2 * stride) {
    auto* first = reinterpret_cast<Element*>(out[0].at);
    auto* second = reinterpret_cast<Element*>(out[stride].at);
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) {
      const model::NormalPair pair = model::normal_pair(squares[half].at[i], words[2 * half + 1].at[i]);
      first[i] = pair.first;
      second[i] = pair.second;
    }
  }
}

/// The four steps' tiles lie `stride` tiles apart.
template <class Real>
HWY_NOINLINE void draw_tiles(model::Law law, BlockAddress address, Tile<Real>* out, std::ptrdiff_t stride,
                             bool as_floats = false) {
  TileWords<Real> words;
  philox<Real>(address, words);
  if (as_floats) return make_normals<float>(words, out, stride);
  if (law == model::Law::normal) return make_normals<Real>(words, out, stride);
  for (int step = 0; step < model::kStepsPerBlock; ++step) {
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) out[step * stride].at[i] = model::uniform<Real>(words[step].at[i]);
  }
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
