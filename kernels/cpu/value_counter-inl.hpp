// What a slice does with observed values beside taking their moments: histograms, quantiles, and the keys of a replay.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class ValueCounter {
 public:
  /// The cell counts from the slice's first.
  struct Column {
    std::int64_t cell, row;
    int observable;
  };

  explicit ValueCounter(const Ensemble& ensemble) : ensemble_(ensemble) {}

  void begin(const Slice& slice, std::span<Tally> tallies, std::uint64_t* keys) {
    rows_ = ensemble_.rows_in(slice.ticks);
    begin_histograms(slice);
    tallies_ = tallies.first(slice.cells.size());
    keys_ = keys;
    has_every_trajectory_ = slice.trajectories == ensemble_.trajectories;
    has_work_ = !finders_.empty() || keys != nullptr || ensemble_.has_quantiles();
    if (ensemble_.has_quantiles()) sketches_.reset(slice.cells.size() * columns_per_cell(), slice.trajectories.size());
  }

  [[nodiscard]] bool has_work() const { return has_work_; }

  HWY_NOINLINE void count(Column column, const Real* values, const Real* present, const TilePlace<Real>& place) {
    const auto [cell, row, observable] = column;
    const std::vector<HistogramLayout>& layouts = ensemble_.histograms;
    const auto layout = std::ranges::find(layouts, observable, &HistogramLayout::observable);
    if (layout != layouts.end()) {
      const std::int64_t histogram = cell * std::ssize(layouts) + (layout - layouts.begin());
      bin_counter_.select(
          histogram * rows_.size() + (row - rows_.begin),
          std::span(tallies_[cell].counters).subspan(row * ensemble_.counters_per_row() + layout->offset));
      const BinFinder<Real>& finder = finders_[histogram];
      finder.find(values, present, bin_counter_.room_for_a_tile());
      if (present != nullptr) bin_counter_.leave_out_absent(finder.number_if_absent(), present, 1);
    }
    const std::int64_t index =
        cell * columns_per_cell() + (row - rows_.begin) * ensemble_.observable_count() + observable;
    if (ensemble_.has_quantiles()) sketches_.add(index, values, present);
    if (keys_ != nullptr) store_keys(values, present, place, keys_ + index * place.table.trajectories);
  }

  void finish() {
    bin_counter_.finish();
    if (!ensemble_.has_quantiles()) return;
    const std::span<const double> levels(ensemble_.quantile_levels);
    std::int64_t index = 0;
    for (Tally& tally : tallies_) {
      for (Sketch& sketch :
           std::span(tally.sketches).subspan(rows_.begin * ensemble_.observable_count(), columns_per_cell()))
        sketch = sketches_.take(index++, has_every_trajectory_ ? levels : levels.first(0));
    }
  }

 private:
  void begin_histograms(const Slice& slice) {
    finders_.clear();
    int most_bins = 0;
    for (const model::BinRange& range : ensemble_.bin_ranges(slice.cells)) {
      const HistogramLayout& layout = ensemble_.histograms[finders_.size() % ensemble_.histograms.size()];
      finders_.emplace_back(range, layout.bins, layout.logarithmic);
      most_bins = std::max(most_bins, layout.bins);
    }
    bin_counter_.begin(std::ssize(finders_) * rows_.size(), most_bins + model::kOutsideCounters,
                       slice.trajectories.size());
  }

  [[nodiscard]] std::int64_t columns_per_cell() const { return rows_.size() * ensemble_.observable_count(); }

  static void store_keys(const Real* values, const Real* present, const TilePlace<Real>& place, std::uint64_t* out) {
    Tile<Real, std::uint64_t> keys;
    for (int i = 0; i < kWidth<Real>; ++i) keys.at[i] = model::ordered_key(values[i]);
    if (present == nullptr) return copy_in_trajectory_order(keys, out + place.offset);
    for (int i = 0; i < kWidth<Real>; ++i) {
      if (present[i] != 0) out[place.trajectory_at(i)] = keys.at[i];
    }
  }

  const Ensemble& ensemble_;
  Span rows_;
  /// For each cell, one for each of its histograms.
  std::vector<BinFinder<Real>> finders_;
  BinCounter<Real> bin_counter_;
  std::span<Tally> tallies_;
  std::uint64_t* keys_ = nullptr;
  bool has_every_trajectory_ = false, has_work_ = false;
  SketchCounter sketches_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
