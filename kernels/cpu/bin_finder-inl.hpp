// Finds the bin of each value of a tile.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
/// As many as fill a vector of doubles.
template <class Real>
HWY_INLINE auto load_as_doubles(const Real* values) {
  const hn::ScalableTag<double> wide;
  if constexpr (std::is_same_v<Real, double>) {
    return Load(wide, values);
  } else {
    return PromoteTo(wide, Load(hn::Rebind<float, decltype(wide)>{}, values));
  }
}

/// model::rough_linear_counter for a tile.
class RoughLinearBins {
 public:
  RoughLinearBins(const model::BinRange& range, int bins)
      : grid_(model::fixed_point_bins(range, bins)),
        offset_(kShifter + kMiddle + one_bin() + 1 + math::floor(-grid_.low * grid_.scale)) {}

  /// Returns whether that settled every value.
  template <class Real>
  HWY_INLINE bool find(const Real* values, int* numbers) const {
    const hn::ScalableTag<double> wide;
    const hn::ScalableTag<u32> whole;
    const auto scale = Set(wide, grid_.scale);
    const auto offset = Set(wide, offset_);
    const auto shift = Set(whole, grid_.fraction_bits);
    const auto fraction_above_1 = Set(whole, one_bin() - 2);
    const auto highest = Set(whole, kMiddle + (grid_.bins + 1) * one_bin());
    auto least_past_an_edge = fraction_above_1;
    auto changed_high_bits = Zero(whole);
#pragma GCC unroll 16
    for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(whole)) {
      const WordVector first = BitCast(whole, MulAdd(load_as_doubles(values + i), scale, offset));
      const WordVector second = BitCast(whole, MulAdd(load_as_doubles(values + i + hn::MaxLanes(wide)), scale, offset));
      changed_high_bits =
          Or(changed_high_bits, Xor(pick_in_fours<1, 3, 1, 3>(first, second), Set(whole, leading_bits(kShifter))));
      const WordVector fixed = ConcatEven(whole, second, first);
      least_past_an_edge = Min(least_past_an_edge, And(fixed, fraction_above_1));
      const WordVector within = Sub(Min(Max(fixed, Set(whole, kMiddle)), highest), Set(whole, kMiddle));
      Store(Shr(within, shift), whole, reinterpret_cast<u32*>(numbers + i));
    }
    return grid_.is_fine_enough && AllTrue(whole, Eq(changed_high_bits, Zero(whole))) &&
           AllFalse(whole, Eq(least_past_an_edge, Zero(whole)));
  }

 private:
  /// Beside this, a position is rounded into the low word, about its middle. What does not fit changes the high word.
  static constexpr double kShifter = 0x1.8p52;
  static constexpr u32 kMiddle = u32{1} << 31;

  [[nodiscard]] u32 one_bin() const { return u32{1} << grid_.fraction_bits; }

  model::FixedPointBins grid_;
  /// Counts from the bin below the first. The two roundings leave a position from 0.5 too low to 1.5 too high.
  double offset_;
};

/// Places a value by a logarithm in single precision, of its high word alone.
class RoughLogarithmicBins {
 public:
  RoughLogarithmicBins(const model::BinRange& range, int bins)
      : first_exponent_(static_cast<int>(leading_bits(range.low) >> kFractionBits)),
        last_counter_(static_cast<float>(bins + 1)) {
    // In octaves: 2.5e-6 from the polynomial, 0.7e-6 from the low word, and the rest from rounding.
    constexpr double kErrorOfLogarithm = 5e-6;
    constexpr double kRelativeErrorOfPosition = 0x1p-22;
    constexpr int kExponentOfOne = 1023;
    const double bins_per_octave = range.bins_per_unit * std::numbers::ln2;
    const double error = kErrorOfLogarithm * bins_per_octave + kRelativeErrorOfPosition * (bins + 2);
    if (!std::isnormal(range.low) || error > 0.5) return;
    const double octaves_to_low = range.origin / std::numbers::ln2 - (first_exponent_ - kExponentOfOne);
    scale_ = static_cast<float>(bins_per_octave);
    offset_ = static_cast<float>(0.5 - octaves_to_low * bins_per_octave);
    settled_within_ = static_cast<float>(0.5 - error);
  }

  /// Returns whether that settled every value.
  template <class Real>
  HWY_INLINE bool find(const Real* values, int* numbers) const {
    const hn::ScalableTag<int> whole;
    const hn::ScalableTag<float> floats;
    // In two loops, since one long chain of dependent operations would leave the processor idle.
    Tile<Real, float> octaves;
    const auto first_exponent = Set(whole, first_exponent_);
    auto largest_magnitude = Zero(whole);
#pragma GCC unroll 8
    for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(whole)) {
      const auto high_words = ConcatOdd(whole, BitCast(whole, load_as_doubles(values + i + hn::MaxLanes(whole) / 2)),
                                        BitCast(whole, load_as_doubles(values + i)));
      largest_magnitude = Max(largest_magnitude, And(high_words, Set(whole, INT_MAX)));
      // The sign puts a negative value below every exponent.
      const auto exponent = Sub(hn::ShiftRight<kFractionBits>(high_words), first_exponent);
      Store(Add(ConvertTo(floats, exponent), log2_of_significand(high_words)), floats, octaves.at + i);
    }
    const auto scale = Set(floats, scale_);
    const auto offset = Set(floats, offset_);
    const auto last_counter = Set(floats, last_counter_);
    const auto shifter = Set(floats, 0x1.8p23F);
    // As bits, which are in the order of their floats.
    auto furthest_from_a_middle = Zero(whole);
#pragma GCC unroll 8
    for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(whole)) {
      // The middle of a bin is at the number of its counter.
      const auto position = Clamp(MulAdd(Load(floats, octaves.at + i), scale, offset), Zero(floats), last_counter);
      const auto shifted = Add(position, shifter);
      furthest_from_a_middle = Max(furthest_from_a_middle, BitCast(whole, AbsDiff(position, Sub(shifted, shifter))));
      Store(Sub(BitCast(whole, shifted), BitCast(whole, shifter)), whole, numbers + i);
    }
    return AllTrue(floats, Lt(BitCast(floats, furthest_from_a_middle), Set(floats, settled_within_))) &&
           AllTrue(whole, Lt(largest_magnitude, Set(whole, static_cast<int>(leading_bits(math::infinity<double>())))));
  }

 private:
  /// Of a double's high word.
  static constexpr int kFractionBits = 20;

  HWY_INLINE static hn::Vec<hn::ScalableTag<float>> log2_of_significand(hn::Vec<hn::ScalableTag<int>> high_words) {
    const hn::ScalableTag<int> whole;
    const hn::ScalableTag<float> floats;
    // Chebyshev's interpolant of log2(1.5 + u), from the highest power down.
    constexpr std::array kTerms{-0.024568535F, 0.04390748F, -0.07079686F, 0.14172474F,
                                -0.32061303F,  0.96182084F, 0.5849625F};
    constexpr int kFractionOfAFloat = 0x7fffff;
    // The low word is taken at its middle.
    constexpr int kOneAndHalfALastPlace = std::bit_cast<int>(1 + 0x1p-21F);
    const auto significand = OrAnd(Set(whole, kOneAndHalfALastPlace), hn::ShiftLeft<23 - kFractionBits>(high_words),
                                   Set(whole, kFractionOfAFloat));
    const auto u = Sub(BitCast(floats, significand), Set(floats, 1.5F));
    auto sum = Set(floats, kTerms[0]);
    JOSTLE_UNROLL
    for (std::size_t i = 1; i < kTerms.size(); ++i) sum = MulAdd(sum, u, Set(floats, kTerms[i]));
    return sum;
  }

  int first_exponent_;
  float last_counter_;
  /// As they are here, nothing is settled.
  float scale_ = 0, offset_ = 0, settled_within_ = 0;
};
#endif

/// model::counter_of for a tile.
template <class Real>
class BinFinder {
 public:
  BinFinder(const model::BinRange& range, int bins, bool logarithmic)
      : range_(range), bins_(bins), logarithmic_(logarithmic) {
    const int middle_bin = bins / 2;
    const double middle = range.origin + (middle_bin + 0.5) / range.bins_per_unit;
    value_if_absent_ = static_cast<Real>(logarithmic ? math::exp(middle) : middle);
    number_if_absent_ = model::counter_of(value_if_absent_, range, bins, logarithmic);
  }

  /// Returns how many lanes are absent. Each of those gets number_if_absent().
  HWY_NOINLINE int find(const Real* values, const Real* present, int* numbers) const {
    Tile<Real> filled;
    const int absent = present == nullptr ? 0 : fill_absent_lanes(std::exchange(values, filled.at), present, filled);
#if HWY_TARGET != HWY_SCALAR
    if (logarithmic_ ? rough_logarithmic_.find(values, numbers) : rough_linear_.find(values, numbers)) return absent;
#endif
    find_exactly(values, numbers);
    return absent;
  }

  [[nodiscard]] int number_if_absent() const { return number_if_absent_; }

 private:
  /// What an absent lane holds may be NaN or lie on an edge, and would send the whole tile the slow way.
  HWY_INLINE int fill_absent_lanes(const Real* values, const Real* present, Tile<Real>& filled) const {
    const hn::ScalableTag<Real> tag;
    const auto filler = Set(tag, value_if_absent_);
    std::size_t absent = 0;
#pragma GCC unroll 16
    for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(tag)) {
      const auto is_absent = Eq(Load(tag, present + i), Zero(tag));
      Store(IfThenElse(is_absent, filler, Load(tag, values + i)), tag, filled.at + i);
      absent += CountTrue(tag, is_absent);
    }
    return static_cast<int>(absent);
  }

  HWY_NOINLINE void find_exactly(const Real* values, int* numbers) const {
    // The stores could change the members, for all that the compiler knows.
    const model::BinRange range = range_;
    const int bins = bins_;
    if (!logarithmic_) {
      for (int i = 0; i < kWidth<Real>; ++i) numbers[i] = model::linear_counter(values[i], range, bins);
      return;
    }
    for (int i = 0; i < kWidth<Real>; ++i) numbers[i] = model::rough_logarithmic_counter(values[i], range, bins);
    for (int i = 0; i < kWidth<Real>; ++i) {
      if (HWY_UNLIKELY(numbers[i] < 0)) numbers[i] = model::logarithmic_counter(values[i], range, bins);
    }
  }

  model::BinRange range_;
  int bins_;
  bool logarithmic_;
  Real value_if_absent_;
  int number_if_absent_;
#if HWY_TARGET != HWY_SCALAR
  RoughLinearBins rough_linear_{range_, bins_};
  RoughLogarithmicBins rough_logarithmic_{range_, bins_};
#endif
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
