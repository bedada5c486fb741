// TraceSinks::take for a whole tile, and one traced value at a time.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class TileTracer {
 public:
  /// The cell counts from the slice's first.
  struct Which {
    std::int64_t cell, tick;
    int index;
  };

  void begin(const TraceSinks& sinks, std::span<Tally> tallies, std::int64_t first_counter) {
    sinks_ = sinks;
    tallies_ = tallies;
    first_counter_ = first_counter;
    grids_.clear();
    for (const DensityAxis& axis : std::span(sinks.axes, sinks.axis_count))
      grids_.push_back(model::fixed_point_bins(axis.range, axis.bins));
  }

  /// A tick's values come in order.
  HWY_NOINLINE void take(const Which& which, const Real* values, const Real* present, const TilePlace<Real>& place) {
    if (which.index >= sinks_.axis_count) return store(which, values, present, place);
    const DensityAxis& axis = sinks_.axes[which.index];
    const bool is_first = which.index == 0 || sinks_.axes[which.index - 1].is_last;
    find_counters(values, present, axis.range, grids_[which.index], axis.logarithmic,
                  is_first ? counter_ : second_counter_);
    if (!is_first) {
      const int stride = axis.counters();
      for (int i = 0; i < kWidth<Real>; ++i) counter_.at[i] = counter_.at[i] * stride + second_counter_.at[i];
    }
    if (axis.is_last)
      add_counts(counter_, present, &tallies_[which.cell].counters[first_counter_ + axis.first_counter]);
  }

 private:
  void store(Which which, const Real* values, const Real* present, const TilePlace<Real>& place) const {
    const Traces traces = sinks_.traces;
    const auto stored = [&](std::int64_t trajectory) JOSTLE_INLINE_LAMBDA {
      return &traces.at(which.cell, which.index - sinks_.axis_count, which.tick, trajectory);
    };
    if (present != nullptr || !place.is_whole() || place.offset % Traces::kRun != 0) {
      for (int i = 0; i < kWidth<Real>; ++i) {
        if (present == nullptr || present[i] != 0) *stored(place.trajectory_at(i)) = values[i];
      }
      return;
    }
    Tile<Real, double> in_order;
    copy_in_trajectory_order(*reinterpret_cast<const Tile<Real>*>(values), in_order.at);
    for (int first = 0; first < kWidth<Real>; first += Traces::kRun) {
      double* out = stored(place.offset + first);
      JOSTLE_VECTORISE
      for (int i = 0; i < Traces::kRun; ++i) out[i] = in_order.at[first + i];
    }
  }

  TraceSinks sinks_{};
  std::vector<model::FixedPointBins> grids_;
  std::span<Tally> tallies_;
  std::int64_t first_counter_ = 0;
  Tile<Real, int> counter_, second_counter_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
