// Adds to counters, given the number of the counter that each value falls in.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// Counts the values that fall in 32 adjacent counters, without an increment for each. A value becomes one bit of its
/// lane, and those bits are added up in binary, with a vector for each digit.
class CounterWindow {
  using Tag = hn::ScalableTag<u32>;
  static constexpr int kLanes = hn::MaxLanes(Tag{}), kDigits = 14;
  /// So many digits are worked out in registers, for a long run of vectors and for the fewest that a tile has.
  static constexpr int kDigitsOfARun = 5, kDigitsOfATile = 3;

 public:
  static constexpr int kCounters = 32;

  /// The numbers are of whole tiles. Those that are not among the window's, from `first` on, are passed over.
  HWY_INLINE void add(std::span<const int> numbers, std::span<std::int64_t> counters, int first) {
    const std::size_t vectors = numbers.size() / kLanes;
    if (HWY_UNLIKELY(vectors_ + vectors >= 1 << kDigits)) move_to_counters();
    vectors_ += vectors;
    counters_ = counters.subspan(first);
    std::span rest(reinterpret_cast<const u32*>(numbers.data()), numbers.size());
    while (rest.size() >= kLanes << kDigitsOfARun) take_vectors<kDigitsOfARun>(rest, first);
    while (!rest.empty()) take_vectors<kDigitsOfATile>(rest, first);
  }

  HWY_NOINLINE void move_to_counters() {
    if (vectors_ == 0) return;
    u32 totals[kCounters]{};
    for (int digit = 0; digit < std::bit_width(vectors_); ++digit) {
      for (const u32 bits : digits_[digit]) {
        JOSTLE_VECTORISE
        for (int i = 0; i < kCounters; ++i) totals[i] += (bits >> i & 1) << digit;
      }
      Store(Zero(Tag{}), Tag{}, digits_[digit]);
    }
    vectors_ = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(kCounters, counters_.size()); ++i) counters_[i] += totals[i];
  }

 private:
  /// Adds 2^kDigit vectors to the digits below kDigit, and returns what carries into that one.
  template <int kDigit>
  HWY_INLINE static WordVector carry_into(WordVector* digits, const u32* numbers, WordVector minus_first) {
    if constexpr (kDigit == 0) {
      // In the vectors of AVX and NEON, a shift that is out of range leaves no bit.
      return Shl(Set(Tag{}, 1), Add(minus_first, Load(Tag{}, numbers)));
    } else {
      const WordVector a = carry_into<kDigit - 1>(digits, numbers, minus_first);
      const WordVector b = carry_into<kDigit - 1>(digits, numbers + (kLanes << (kDigit - 1)), minus_first);
      WordVector& digit = digits[kDigit - 1];
      digit = Xor3(digit, a, b);
      // From the new digit, so that the old one need not be copied.
      return Or(And(a, b), AndNot(digit, Xor(a, b)));
    }
  }

  template <int kLowDigits>
  HWY_INLINE void take_vectors(std::span<const u32>& numbers, int first) {
    WordVector low[kLowDigits];
    JOSTLE_UNROLL
    for (int digit = 0; digit < kLowDigits; ++digit) low[digit] = Load(Tag{}, digits_[digit]);
    WordVector carry = carry_into<kLowDigits>(low, numbers.data(), Set(Tag{}, -first));
    numbers = numbers.subspan(kLanes << kLowDigits);
    JOSTLE_UNROLL
    for (int digit = 0; digit < kLowDigits; ++digit) Store(low[digit], Tag{}, digits_[digit]);
    JOSTLE_UNROLL
    for (int digit = kLowDigits; digit < kDigits; ++digit) {
      const WordVector before = Load(Tag{}, digits_[digit]);
      Store(Xor(before, carry), Tag{}, digits_[digit]);
      carry = And(before, carry);
    }
  }

  alignas(WordVector) u32 digits_[kDigits][kLanes]{};
  std::size_t vectors_ = 0;
  std::span<std::int64_t> counters_;
};

/// Counts for all the histograms of a slice, or for all its densities. The counts are whole only after finish().
template <class Real>
class BinCounter {
 public:
  /// No histogram or density has more than `most_counters`, and each will be given about `values`.
  void begin(std::int64_t histograms, std::int64_t most_counters, std::int64_t values) {
    // Fewer values would not repay the emptying of a window, and more windows would not stay in the L2 cache.
    constexpr std::int64_t kLeastValues = 2048, kMostWindows = 512;
    windows_each_ = (most_counters + CounterWindow::kCounters - 1) / CounterWindow::kCounters;
    const bool has_windows = kWidestSpan > 0 && values >= kLeastValues;
    windows_.resize(has_windows ? std::min(histograms * windows_each_, kMostWindows) : 0);
  }

  /// Says whose numbers come next.
  HWY_INLINE void select(std::int64_t histogram, std::span<std::int64_t> counters) {
    if (histogram != histogram_) count_waiting();
    histogram_ = histogram;
    counters_ = counters;
  }

  /// It must be filled before the next call.
  HWY_INLINE int* room_for_a_tile() {
    if (waiting_ == std::size(numbers_)) count_waiting();
    return numbers_ + std::exchange(waiting_, waiting_ + kWidth<Real>);
  }

  /// Takes back the number that each absent lane was given, in so many tiles.
  HWY_INLINE void leave_out_absent(int number, const Real* present, std::int64_t tiles) {
    counters_[number] -= tiles * count_equal<Real>({present, kWidth<Real>}, 0);
  }

  void finish() {
    count_waiting();
    for (CounterWindow& window : windows_) window.move_to_counters();
  }

 private:
  using Tag = hn::ScalableTag<int>;
  static constexpr int kLanes = hn::MaxLanes(Tag{});
  /// For numbers that span more windows, increments are quicker.
  static constexpr int kWidestSpan = [] {
    if (HWY_TARGET == HWY_SCALAR) return 0;
    return HWY_TARGET == HWY_AVX3 ? 8 : 4;
  }();

  HWY_NOINLINE void count_waiting() {
    const std::span<const int> numbers(numbers_, std::exchange(waiting_, 0));
    if (numbers.empty() || (kWidestSpan > 0 && count_if_close_together(numbers))) return;
    const std::span counters = counters_;
#pragma GCC unroll 8
    for (const int number : numbers) ++counters[number];
  }

  /// Returns whether it has counted them.
  HWY_INLINE bool count_if_close_together(std::span<const int> numbers) {
    const std::int64_t first_window = histogram_ * windows_each_;
    const bool has_windows = first_window < std::ssize(windows_);
    auto lows = Load(Tag{}, numbers.data());
    auto highs = lows;
    // The first vector is usually enough to tell that they lie too far apart.
    const int reach = has_windows ? kWidestSpan * CounterWindow::kCounters : kLanes / 2;
    if (!AllTrue(Tag{}, Lt(Abs(Sub(lows, Set(Tag{}, numbers[0]))), Set(Tag{}, reach)))) return false;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < numbers.size(); i += kLanes) {
      lows = Min(lows, Load(Tag{}, &numbers[i]));
      highs = Max(highs, Load(Tag{}, &numbers[i]));
    }
    const int least = GetLane(MinOfLanes(Tag{}, lows));
    const int most = GetLane(MaxOfLanes(Tag{}, highs));
    const int first = least / CounterWindow::kCounters;
    const int last = most / CounterWindow::kCounters;
    if (last - first < kWidestSpan && first_window + last < std::ssize(windows_)) {
      for (int i = first; i <= last; ++i)
        windows_[first_window + i].add(numbers, counters_, i * CounterWindow::kCounters);
      return true;
    }
    if (most - least >= kLanes) return false;
    // Increments of so few counters would each wait for the one before.
    for (int number = least; number <= most; ++number) counters_[number] += count_equal(numbers, number);
    return true;
  }

  /// In whole tiles.
  template <class Element>
  HWY_INLINE static std::int64_t count_equal(std::span<const Element> elements, Element wanted) {
    const hn::ScalableTag<Element> tag;
    std::size_t count = 0;
    for (std::size_t tile = 0; tile < elements.size(); tile += kWidth<Real>) {
#pragma GCC unroll 16
      for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(tag))
        count += CountTrue(tag, Eq(Load(tag, &elements[tile + i]), Set(tag, wanted)));
    }
    return static_cast<std::int64_t>(count);
  }

  /// Of one histogram, whose counters these are.
  alignas(64) int numbers_[2 * model::kStepsPerBlock * kWidth<Real>];
  std::size_t waiting_ = 0;
  std::int64_t histogram_ = -1;
  std::span<std::int64_t> counters_;
  std::vector<CounterWindow> windows_;
  std::int64_t windows_each_ = 0;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
