// Counts a tile in a histogram.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// Increments of one counter wait for each other, so a tile that falls in a few bins is counted a bin at a time.
template <class Real>
HWY_INLINE void add_counts(const Tile<Real, int>& counter, const Real* present, std::int64_t* counters) {
  int lowest = counter.at[0];
  int highest = counter.at[0];
  for (const int index : counter.at) {
    lowest = std::min(lowest, index);
    highest = std::max(highest, index);
  }
  if (present != nullptr || highest - lowest > 16) {
    for (int i = 0; i < kWidth<Real>; ++i) counters[counter.at[i]] += present == nullptr || present[i] != 0 ? 1 : 0;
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

/// Returns whether that settled them all.
template <class Real>
HWY_INLINE bool find_counters_roughly(const Real* values, model::FixedPointBins grid, Tile<Real, int>& counter) {
  int unsettled = grid.is_fine_enough ? 0 : 1;
  for (int i = 0; i < kWidth<Real>; ++i) {
    // g++ may keep a const struct in memory, and then cannot vectorise the loop.
    model::FixedPointBins::Found found = model::rough_linear_counter(values[i], grid);
    counter.at[i] = found.counter;
    unsettled |= found.is_settled ? 0 : 1;
  }
  return unsettled == 0;
}

template <class Real>
HWY_INLINE void find_counters(const Real* values, const Real* present, model::BinRange range, int bins,
                              bool logarithmic, Tile<Real, int>& counter) {
  constexpr int kSize = kWidth<Real>;
  if (logarithmic) {
    for (int i = 0; i < kSize; ++i) counter.at[i] = model::rough_logarithmic_counter(values[i], range, bins);
    for (int i = 0; i < kSize; ++i) {
      if (HWY_UNLIKELY(counter.at[i] < 0)) counter.at[i] = model::logarithmic_counter(values[i], range, bins);
    }
  } else if (present != nullptr || !find_counters_roughly(values, model::fixed_point_bins(range, bins), counter)) {
    for (int i = 0; i < kSize; ++i) counter.at[i] = model::linear_counter(values[i], range, bins);
  }
}

template <class Real>
HWY_NOINLINE void count_in_histogram(const Real* values, const Real* present, const HistogramLayout& layout,
                                     model::BinRange range, std::int64_t* counters) {
  Tile<Real, int> counter;
  find_counters(values, present, range, layout.bins, layout.logarithmic, counter);
  add_counts(counter, present, counters);
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
