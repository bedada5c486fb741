// Counts a tile in a histogram.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// Increments of one counter wait for each other, so a tile that falls in a few bins is counted a bin at a time.
template <class Real>
HWY_INLINE void add_counts(const Tile<Real, int>& counter, const Real* present, std::int64_t* counters) {
  constexpr int kMostCountedByBin = 8;
  if (present != nullptr) {
    for (int i = 0; i < kWidth<Real>; ++i) counters[counter.at[i]] += present[i] != 0 ? 1 : 0;
    return;
  }
  const auto extremes_of = [&](int count) JOSTLE_INLINE_LAMBDA {
    std::pair extremes{counter.at[0], counter.at[0]};
    for (int i = 0; i < count; ++i)
      extremes = {std::min(extremes.first, counter.at[i]), std::max(extremes.second, counter.at[i])};
    return extremes;
  };
  // A few values show that most tiles are too wide.
  auto [lowest, highest] = extremes_of(kMostCountedByBin);
  if (highest - lowest <= kMostCountedByBin) std::tie(lowest, highest) = extremes_of(kWidth<Real>);
  if (highest - lowest > kMostCountedByBin) {
#pragma GCC unroll 8
    for (const int index : counter.at) ++counters[index];
    return;
  }
  const hn::ScalableTag<int> tag;
  for (int index = lowest; index <= highest; ++index) {
    std::size_t count = 0;
    for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(tag))
      count += CountTrue(tag, Eq(Load(tag, counter.at + i), Set(tag, index)));
    counters[index] += count;
  }
}

/// model::rough_linear_counter for each value. Returns whether that settled them all.
template <class Real>
HWY_INLINE bool find_counters_roughly([[maybe_unused]] const Real* values,
                                      [[maybe_unused]] const model::FixedPointBins& grid,
                                      [[maybe_unused]] Tile<Real, int>& counter) {
#if HWY_TARGET == HWY_SCALAR
  return false;
#else
  const hn::ScalableTag<double> wide;
  const hn::ScalableTag<int> whole;
  const int shift = grid.fraction_bits;
  const int one_bin = 1 << shift;
  const auto scale = Set(wide, grid.scale);
  const auto highest = Set(whole, (grid.bins + 1) * one_bin);
  // Counted from the bin below the first, so that truncating does what a floor would.
  const auto offset = Set(wide, one_bin - grid.low * grid.scale);
  const auto fixed_point = [&](const Real* some) JOSTLE_INLINE_LAMBDA {
    const auto to_fixed = [&](auto lanes) JOSTLE_INLINE_LAMBDA {
      return DemoteTo(hn::Half<decltype(whole)>{}, MulAdd(lanes, scale, offset));
    };
    if constexpr (std::is_same_v<Real, double>) {
      return to_fixed(Load(wide, some));
    } else {
      return to_fixed(PromoteTo(wide, Load(hn::Rebind<float, decltype(wide)>{}, some)));
    }
  };
  auto least_distance = Set(whole, one_bin);
#pragma GCC unroll 16
  for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(whole)) {
    const auto fixed = Combine(whole, fixed_point(values + i + hn::MaxLanes(wide)), fixed_point(values + i));
    // NaN, and what is too large, have become 0 or an end of the integers, each of which counts as next to an edge.
    least_distance = Min(least_distance, And(Add(fixed, Set(whole, 1)), Set(whole, one_bin - 2)));
    const auto within = Min(Max(fixed, Zero(whole)), highest);
    Store(ShiftRightSame(within, shift), whole, counter.at + i);
  }
  return grid.is_fine_enough && AllFalse(whole, Eq(least_distance, Zero(whole)));
#endif
}

template <class Real>
HWY_INLINE void find_counters(const Real* values, const Real* present, const model::BinRange& range,
                              const model::FixedPointBins& grid, bool logarithmic, Tile<Real, int>& counter) {
  constexpr int kSize = kWidth<Real>;
  const int bins = grid.bins;
  if (logarithmic) {
    for (int i = 0; i < kSize; ++i) counter.at[i] = model::rough_logarithmic_counter(values[i], range, bins);
    for (int i = 0; i < kSize; ++i) {
      if (HWY_UNLIKELY(counter.at[i] < 0)) counter.at[i] = model::logarithmic_counter(values[i], range, bins);
    }
  } else if (present != nullptr || !find_counters_roughly(values, grid, counter)) {
    for (int i = 0; i < kSize; ++i) counter.at[i] = model::linear_counter(values[i], range, bins);
  }
}

template <class Real>
HWY_NOINLINE void count_in_histogram(const Real* values, const Real* present, const HistogramLayout& layout,
                                     model::BinRange range, std::int64_t* counters) {
  Tile<Real, int> counter;
  find_counters(values, present, range, model::fixed_point_bins(range, layout.bins), layout.logarithmic, counter);
  add_counts(counter, present, counters);
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
