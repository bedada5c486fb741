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

  explicit TileTracer(const Ensemble& ensemble) : ensemble_(ensemble) {
    for (const DensityAxis& axis : ensemble.density_axes)
      finders_.emplace_back(axis.range, axis.bins, axis.logarithmic);
  }

  void begin(const TraceSinks& sinks, const Slice& slice, std::span<Tally> tallies) {
    sinks_ = sinks;
    tallies_ = tallies;
    first_counter_ = ensemble_.row_counters();
    counter_.begin(slice.cells.size() * sinks.axis_count, ensemble_.density_counters(),
                   slice.trajectories.size() * sinks.traces.ticks);
  }

  void finish() { counter_.finish(); }

  /// The traced values come in order, and the tiles of successive ticks lie `stride` apart.
  HWY_NOINLINE void take(const Which& which, const Tile<Real>* values, std::ptrdiff_t stride, const Real* present,
                         const TilePlace<Real>& place) {
    if (which.index >= sinks_.axis_count) {
      for (std::int64_t i = 0; i < which.ticks.size(); ++i)
        store(which, which.ticks.begin + i, values[i * stride].at, present, place);
      return;
    }
    count(which, values, stride, present);
  }

 private:
  HWY_INLINE void count(const Which& which, const Tile<Real>* values, std::ptrdiff_t stride, const Real* present) {
    const DensityAxis& axis = sinks_.axes[which.index];
    const bool is_first = which.index == 0 || sinks_.axes[which.index - 1].is_last;
    if (is_first) {
      numbers_ =
          counter_.room_for(which.ticks.size(), which.cell * sinks_.axis_count + which.index,
                            std::span(tallies_[which.cell].counters).subspan(first_counter_ + axis.first_counter));
    }
    const BinFinder<Real>& finder = finders_[which.index];
    const int counters_of_axis = axis.counters();
    number_if_absent_ = (is_first ? 0 : number_if_absent_ * counters_of_axis) + finder.number_if_absent();
    int absent = 0;
    for (std::int64_t i = 0; i < which.ticks.size(); ++i) {
      int* numbers = &numbers_[i * kWidth<Real>];
      Tile<Real, int> of_later_axis;
      absent += finder.find(values[i * stride].at, present, is_first ? numbers : of_later_axis.at);
      if (is_first) continue;
      JOSTLE_VECTORISE
      for (int lane = 0; lane < kWidth<Real>; ++lane)
        numbers[lane] = numbers[lane] * counters_of_axis + of_later_axis.at[lane];
    }
    if (axis.is_last) counter_.leave_out(number_if_absent_, absent);
  }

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

  const Ensemble& ensemble_;
  TraceSinks sinks_{};
  std::vector<BinFinder<Real>> finders_;
  BinCounter<Real> counter_;
  std::span<Tally> tallies_;
  std::int64_t first_counter_ = 0;
  /// Of the density whose axes are being taken.
  std::span<int> numbers_;
  int number_if_absent_ = 0;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
