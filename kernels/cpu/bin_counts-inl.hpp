// Adds to counters, given the number of the counter that each value falls in.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
/// Counts values that fall in few counters, without an increment for each. With one bit for each value, those of a
/// counter are the bits that two masks share: that of its group of eight, and that of its place in a group.
class MaskCounter {
  using Bytes = hn::ScalableTag<std::uint8_t>;
  using Words = hn::ScalableTag<std::uint64_t>;
  static constexpr int kBytes = hn::MaxLanes(Bytes{}), kLanes = hn::MaxLanes(Words{});
  static constexpr int kPlaceBits = 3, kGroupBits = 4, kValuesInAWord = 64;
  static constexpr int kMostWords = model::kStepsPerBlock * kWidth<float> / kValuesInAWord;

 public:
  static constexpr int kGroup = 1 << kPlaceBits;
  /// Of counters. For more, increments are quicker.
  static constexpr int kWidestSpan = std::min(2 * kBytes, kGroup << kGroupBits);

  /// The numbers are of at most a block of tiles, and lie within the widest span from `first` on.
  HWY_INLINE MaskCounter(std::span<const int> numbers, int first)
      : first_(first), words_(static_cast<int>(numbers.size()) / kValuesInAWord) {
    for (std::size_t i = 0; i < numbers.size(); i += kBytes) {
      const auto distances = distances_in_any_order(&numbers[i]);
      JOSTLE_UNROLL
      for (int bit = 0; bit < kPlaceBits + kGroupBits; ++bit) {
        StoreMaskBits(Bytes{}, TestBit(distances, Set(Bytes{}, 1 << bit)),
                      reinterpret_cast<std::uint8_t*>(with_bit_[bit]) + i / CHAR_BIT);
      }
    }
    for (int word = 0; word < words_; ++word) {
      JOSTLE_UNROLL
      for (int place = 0; place < kGroup; place += kLanes) store_masks<0, kPlaceBits>(word, place, at_place_[word]);
      JOSTLE_UNROLL
      for (int group = 0; group < kWidestSpan / kGroup; group += kLanes)
        store_masks<kPlaceBits, kGroupBits>(word, group, in_group_[word]);
    }
  }

  /// No number is above `last`.
  HWY_INLINE void add_to(std::span<std::int64_t> counters, int last) const {
    const int groups = (last - first_) / kGroup + 1;
    alignas(64) std::uint64_t counts[kWidestSpan];
    for (int group = 0; group < groups; ++group) {
      JOSTLE_UNROLL
      for (int place = 0; place < kGroup; place += kLanes) {
        auto sums = Zero(Bytes{});
        for (int word = 0; word < words_; word += 2)
          sums = Add(sums, Add(count_shared_bits(word, group, place), count_shared_bits(word + 1, group, place)));
        Store(SumsOf8(sums), Words{}, &counts[group * kGroup + place]);
      }
    }
    const std::span reached = counters.subspan(first_);
    JOSTLE_VECTORISE
    for (std::size_t i = 0; i < std::min<std::size_t>(groups * kGroup, reached.size()); ++i) reached[i] += counts[i];
  }

 private:
  /// A word of each mask, as its low and its high nibbles, since a shuffle counts the bits of a nibble.
  template <int kCount>
  struct alignas(64) Masks {
    std::uint64_t low[kCount], high[kCount];
  };

  HWY_INLINE hn::Vec<Bytes> distances_in_any_order(const int* numbers) const {
    const hn::ScalableTag<int> tag;
    const auto quarter = [&](int i) JOSTLE_INLINE_LAMBDA { return Load(tag, numbers + i * hn::MaxLanes(tag)); };
    const auto joined = Add(Add(quarter(0), hn::ShiftLeft<8>(quarter(1))),
                            Add(hn::ShiftLeft<16>(quarter(2)), hn::ShiftLeft<24>(quarter(3))));
    // What carried from one byte into the next is taken back here.
    return BitCast(Bytes{}, Sub(joined, Set(tag, static_cast<int>(first_ * 0x01010101U))));
  }

  /// A vector of masks from `first` on, each of the values whose distance has the mask's index in these bits.
  template <int kFirstBit, int kBits>
  HWY_INLINE void store_masks(int word, int first, Masks<1 << kBits>& masks) {
    alignas(64) static constexpr auto kOnesIfSet = [] {
      std::array<std::array<std::uint64_t, 1 << kBits>, kBits> table{};
      for (int bit = 0; bit < kBits; ++bit) {
        for (int index = 0; index < 1 << kBits; ++index) table[bit][index] = (index >> bit & 1) != 0 ? ~0ULL : 0;
      }
      return table;
    }();
    auto differing = Zero(Words{});
    JOSTLE_UNROLL
    for (int bit = 0; bit < kBits; ++bit) {
      differing =
          Or(differing, Xor(Set(Words{}, with_bit_[kFirstBit + bit][word]), Load(Words{}, &kOnesIfSet[bit][first])));
    }
    const auto low_nibbles = BitCast(Words{}, Set(Bytes{}, 0x0f));
    Store(AndNot(differing, low_nibbles), Words{}, &masks.low[first]);
    Store(AndNot(hn::ShiftRight<4>(differing), low_nibbles), Words{}, &masks.high[first]);
  }

  /// In each byte, for a vector of places.
  [[nodiscard]] HWY_INLINE hn::Vec<Bytes> count_shared_bits(int word, int group, int place) const {
    alignas(16) static constexpr std::uint8_t kBitsOfANibble[]{0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    const auto count = [&](const std::uint64_t* of_places, const std::uint64_t* of_groups) JOSTLE_INLINE_LAMBDA {
      const auto shared = And(Load(Words{}, of_places + place), Set(Words{}, of_groups[group]));
      return TableLookupBytes(LoadDup128(Bytes{}, kBitsOfANibble), BitCast(Bytes{}, shared));
    };
    return Add(count(at_place_[word].low, in_group_[word].low), count(at_place_[word].high, in_group_[word].high));
  }

  Masks<kGroup> at_place_[kMostWords];
  Masks<1 << kGroupBits> in_group_[kMostWords];
  /// StoreMaskBits asks for a whole word of room, however few its bits.
  std::uint64_t with_bit_[kPlaceBits + kGroupBits][kMostWords + 1];
  int first_, words_;
};

/// Returns false, having counted nothing, if the numbers lie too far apart.
HWY_INLINE bool add_counts_by_masks(std::span<const int> numbers, std::span<std::int64_t> counters) {
  const hn::ScalableTag<int> tag;
  auto least = Load(tag, numbers.data());
  auto most = least;
  // The first vector is usually enough to tell that they do.
  if (!AllTrue(tag, Lt(Abs(Sub(least, Set(tag, numbers[0]))), Set(tag, MaskCounter::kWidestSpan)))) return false;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < numbers.size(); i += hn::MaxLanes(tag)) {
    least = Min(least, Load(tag, &numbers[i]));
    most = Max(most, Load(tag, &numbers[i]));
  }
  // With the same groups each time, a load of counters finds the whole of the last store.
  const int first = GetLane(MinOfLanes(tag, least)) / MaskCounter::kGroup * MaskCounter::kGroup;
  const int last = GetLane(MaxOfLanes(tag, most));
  if (last - first >= MaskCounter::kWidestSpan) return false;
  MaskCounter(numbers, first).add_to(counters, last);
  return true;
}
#endif

/// The numbers are of at most a block of tiles.
HWY_NOINLINE void add_counts(std::span<const int> numbers, std::span<std::int64_t> counters) {
#if HWY_TARGET != HWY_SCALAR
  if (add_counts_by_masks(numbers, counters)) return;
#endif
#pragma GCC unroll 8
  for (const int number : numbers) ++counters[number];
}

template <class Real>
HWY_INLINE void add_counts(std::span<const int> numbers, const Real* present, std::span<std::int64_t> counters) {
  if (present == nullptr) return add_counts(numbers, counters);
  for (std::size_t i = 0; i < numbers.size(); ++i) counters[numbers[i]] += present[i % kWidth<Real>] != 0 ? 1 : 0;
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
