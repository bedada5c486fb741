// Finds the bin of each value of a tile.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// model::rough_linear_counter for each value. Returns whether that settled them all.
template <class Real>
HWY_INLINE bool find_counters_roughly([[maybe_unused]] const Real* values,
                                      [[maybe_unused]] const model::FixedPointBins& grid,
                                      [[maybe_unused]] int* numbers) {
#if HWY_TARGET == HWY_SCALAR
  return false;
#else
  const hn::ScalableTag<double> wide;
  const hn::ScalableTag<u32> whole;
  // Beside this, a position is rounded into the low word, about its middle. What does not fit changes the high word.
  constexpr double kShifter = 0x1.8p52;
  constexpr u32 kMiddle = u32{1} << 31;
  const int shift = grid.fraction_bits;
  const u32 one_bin = u32{1} << shift;
  const auto scale = Set(wide, grid.scale);
  // Counted from the bin below the first. The two roundings leave a position from 0.5 too low to 1.5 too high.
  const auto offset = Set(wide, kShifter + kMiddle + one_bin + 1 + math::floor(-grid.low * grid.scale));
  const auto highest = Set(whole, kMiddle + (grid.bins + 1) * one_bin);
  const auto position_words = [&](const Real* some) JOSTLE_INLINE_LAMBDA {
    if constexpr (std::is_same_v<Real, double>) {
      return BitCast(whole, MulAdd(Load(wide, some), scale, offset));
    } else {
      return BitCast(whole, MulAdd(PromoteTo(wide, Load(hn::Rebind<float, decltype(wide)>{}, some)), scale, offset));
    }
  };
  auto least_past_an_edge = Set(whole, one_bin);
  auto changed_high_bits = Zero(whole);
#pragma GCC unroll 16
  for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(whole)) {
    const WordVector first = position_words(values + i);
    const WordVector second = position_words(values + i + hn::MaxLanes(wide));
    changed_high_bits =
        Or(changed_high_bits, Xor(pick_in_fours<1, 3, 1, 3>(first, second), Set(whole, leading_bits(kShifter))));
    const WordVector fixed = ConcatEven(whole, second, first);
    least_past_an_edge = Min(least_past_an_edge, And(fixed, Set(whole, one_bin - 2)));
    const WordVector within = Sub(Min(Max(fixed, Set(whole, kMiddle)), highest), Set(whole, kMiddle));
    Store(Shr(within, Set(whole, shift)), whole, reinterpret_cast<u32*>(numbers + i));
  }
  return grid.is_fine_enough && AllTrue(whole, Eq(changed_high_bits, Zero(whole))) &&
         AllFalse(whole, Eq(least_past_an_edge, Zero(whole)));
#endif
}

template <class Real>
HWY_INLINE void find_counters(const Real* values, const Real* present, const model::BinRange& range,
                              const model::FixedPointBins& grid, bool logarithmic, int* numbers) {
  constexpr int kSize = kWidth<Real>;
  const int bins = grid.bins;
  if (logarithmic) {
    for (int i = 0; i < kSize; ++i) numbers[i] = model::rough_logarithmic_counter(values[i], range, bins);
    for (int i = 0; i < kSize; ++i) {
      if (HWY_UNLIKELY(numbers[i] < 0)) numbers[i] = model::logarithmic_counter(values[i], range, bins);
    }
  } else if (present != nullptr || !find_counters_roughly(values, grid, numbers)) {
    for (int i = 0; i < kSize; ++i) numbers[i] = model::linear_counter(values[i], range, bins);
  }
}

template <class Real>
HWY_NOINLINE void count_in_histogram(const Real* values, const Real* present, const HistogramLayout& layout,
                                     model::BinRange range, std::span<std::int64_t> counters) {
  Tile<Real, int> numbers;
  find_counters(values, present, range, model::fixed_point_bins(range, layout.bins), layout.logarithmic, numbers.at);
  add_counts(numbers.at, present, counters);
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
