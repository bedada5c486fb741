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

  /// `load(lane)` gives a vector of doubles. Returns whether that settled every value.
  template <class Real>
  HWY_INLINE bool find(auto load, int* numbers) const {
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
      const WordVector first = BitCast(whole, MulAdd(load(i), scale, offset));
      const WordVector second = BitCast(whole, MulAdd(load(i + hn::MaxLanes(wide)), scale, offset));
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

/// Places a value by a logarithm in single precision, of its high word alone. Read as a number, that word is the
/// logarithm but for a function of the significand, which a polynomial supplies.
class RoughLogarithmicBins {
 public:
  RoughLogarithmicBins(const model::BinRange& range, int bins) {
    const double bins_per_octave = range.bins_per_unit * std::numbers::ln2;
    const double error = kErrorOfLogarithm * bins_per_octave + kRelativeErrorOfPosition * (bins + 2);
    const double past_an_end = math::exp(std::min(0.5 / range.bins_per_unit, 1.0));
    const double lowest = range.low / past_an_end;
    const double highest = range.high * past_an_end;
    if (!std::isnormal(lowest) || !std::isfinite(highest) || error > 0.25 || bins + 2 > INT_MAX / kOneBin) return;
    lowest_ = static_cast<int>(leading_bits(lowest));
    highest_ = static_cast<int>(leading_bits(highest));
    const int exponent = lowest_ / kOneOctave;
    origin_ = exponent * kOneOctave + kOneOctave / 2;

    const double octaves_from_low = exponent - kExponentOfOne - range.origin / std::numbers::ln2;
    std::array terms = kTermsOfLog2;
    terms[0] += octaves_from_low + kMiddleOfLowWord + (1 + error) / bins_per_octave;
    terms[1] -= 1;
    for (std::size_t i = 0; i < terms.size(); ++i) terms_[i] = static_cast<float>(terms[i] * bins_per_octave * kOneBin);
    scale_ = static_cast<float>(bins_per_octave * kOneBin / kOneOctave);
    settled_from_ = static_cast<int>(std::ceil(2 * error * kOneBin));
  }

  /// As RoughLinearBins::find.
  template <class Real>
  HWY_INLINE bool find(auto load, int* numbers) const {
    const hn::ScalableTag<int> whole;
    const auto lowest = Set(whole, lowest_);
    const auto highest = Set(whole, highest_);
    const auto origin = Set(whole, origin_);
    auto largest_magnitude = Zero(whole);
#pragma GCC unroll 4
    for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(whole)) {
      const auto high_words =
          ConcatOdd(whole, BitCast(whole, load(i + hn::MaxLanes(whole) / 2)), BitCast(whole, load(i)));
      largest_magnitude = Max(largest_magnitude, And(high_words, Set(whole, INT_MAX)));
      // The sign puts a negative value below every other.
      Store(Sub(Clamp(high_words, lowest, highest), origin), whole, numbers + i);
    }
    // The stores could change the members, for all that the compiler knows.
    const RoughLogarithmicBins bins = *this;
    int least_past_an_edge = kOneBin;
    for_lanes_interleaved<kWidth<Real>>([&](int i) JOSTLE_INLINE_LAMBDA { return bins.position_of(numbers[i]); },
                                        [&](int i, u32 position) JOSTLE_INLINE_LAMBDA {
                                          least_past_an_edge = std::min<int>(least_past_an_edge, position % kOneBin);
                                          numbers[i] = static_cast<int>(position / kOneBin);
                                        });
    return least_past_an_edge >= settled_from_ &&
           AllTrue(whole, Lt(largest_magnitude, Set(whole, static_cast<int>(leading_bits(math::infinity<double>())))));
  }

 private:
  /// In a double's high word, and in a position.
  static constexpr int kFractionBits = 20, kOneOctave = 1 << kFractionBits, kOneBin = 1 << 16;
  static constexpr int kExponentOfOne = 1023;
  /// Chebyshev's interpolant of log2(1.5 + u), from the lowest power up.
  static constexpr std::array kTermsOfLog2{0.5849625,   0.96182084, -0.32061303, 0.14172474,
                                           -0.07079686, 0.04390748, -0.024568535};
  /// In octaves. The error has 2.5e-6 from the polynomial, 0.7e-6 from the low word, and the rest from rounding.
  static constexpr double kMiddleOfLowWord = 0.7e-6, kErrorOfLogarithm = 4e-6;
  static constexpr double kRelativeErrorOfPosition = 0x1p-22;

  /// From the bin below the first, and too high by at most twice the error.
  [[nodiscard]] HWY_INLINE int position_of(int word_from_origin) const {
    const float u = static_cast<float>(word_from_origin << (32 - kFractionBits)) * 0x1p-32F;
    const float sum = math::polynomial(u, terms_[6], terms_[5], terms_[4], terms_[3], terms_[2], terms_[1], terms_[0]);
    return static_cast<int>(math::fma(static_cast<float>(word_from_origin), scale_, sum));
  }

  /// High words: in the bins on either side of the range, and of 1.5 in the octave of the lowest.
  int lowest_ = 0, highest_ = 0, origin_ = 0;
  std::array<float, kTermsOfLog2.size()> terms_{};
  float scale_ = 0;
  /// As it is here, nothing is settled.
  int settled_from_ = kOneBin;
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

  /// Each absent lane gets number_if_absent().
  HWY_INLINE void find(const Real* values, const Real* present, int* numbers) const {
#if HWY_TARGET != HWY_SCALAR
    const hn::ScalableTag<double> wide;
    const auto load = [&](int lane) JOSTLE_INLINE_LAMBDA { return load_as_doubles(values + lane); };
    // What an absent lane holds may be NaN or lie on an edge, and would send the whole tile the slow way.
    const auto load_or_fill = [&, filler = Set(wide, value_if_absent_)](int lane) JOSTLE_INLINE_LAMBDA {
      return IfThenElse(Eq(load_as_doubles(present + lane), Zero(wide)), filler, load(lane));
    };
    const auto find_roughly = [&](auto loader) JOSTLE_INLINE_LAMBDA {
      return logarithmic_ ? rough_logarithmic_.find<Real>(loader, numbers) : rough_linear_.find<Real>(loader, numbers);
    };
    if (present == nullptr ? find_roughly(load) : find_roughly(load_or_fill)) return;
#endif
    find_exactly(values, numbers);
    if (present == nullptr) return;
    for (int i = 0; i < kWidth<Real>; ++i) numbers[i] = present[i] == 0 ? number_if_absent_ : numbers[i];
  }

  [[nodiscard]] int number_if_absent() const { return number_if_absent_; }

 private:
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
