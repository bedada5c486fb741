// TraceSinks::take for a whole tile, and one traced value at a time.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class TileTracer {
 public:
  /// The cell counts from the slice's first.
  struct Which {
    std::int64_t cell;
    /// At most a block.
    Span ticks;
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

  /// The traced values come in order, and the tiles of successive ticks lie `stride` apart.
  HWY_NOINLINE void take(const Which& which, const Tile<Real>* values, std::ptrdiff_t stride, const Real* present,
                         const TilePlace<Real>& place) {
    if (which.index >= sinks_.axis_count) {
      for (std::int64_t i = 0; i < which.ticks.size(); ++i)
        store(which, which.ticks.begin + i, values[i * stride].at, present, place);
      return;
    }
    const DensityAxis& axis = sinks_.axes[which.index];
    const bool is_first = which.index == 0 || sinks_.axes[which.index - 1].is_last;
    const int counters_of_axis = axis.counters();
    for (std::int64_t i = 0; i < which.ticks.size(); ++i) {
      int* numbers = numbers_ + i * kWidth<Real>;
      Tile<Real, int> of_later_axis;
      find_counters(values[i * stride].at, present, axis.range, grids_[which.index], axis.logarithmic,
                    is_first ? numbers : of_later_axis.at);
      if (is_first) continue;
      for (int lane = 0; lane < kWidth<Real>; ++lane)
        numbers[lane] = numbers[lane] * counters_of_axis + of_later_axis.at[lane];
    }
    if (!axis.is_last) return;
    add_counts(std::span(numbers_).first(which.ticks.size() * kWidth<Real>), present,
               std::span(tallies_[which.cell].counters).subspan(first_counter_ + axis.first_counter));
  }

 private:
  void store(const Which& which, std::int64_t tick, const Real* values, const Real* present,
             const TilePlace<Real>& place) const {
    const Traces traces = sinks_.traces;
    const auto stored = [&](std::int64_t trajectory) JOSTLE_INLINE_LAMBDA {
      return &traces.at(which.cell, which.index - sinks_.axis_count, tick, trajectory);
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
  alignas(64) int numbers_[model::kStepsPerBlock * kWidth<Real>];
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
