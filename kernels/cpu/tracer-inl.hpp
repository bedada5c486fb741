// TraceSinks::take for a whole tile, and several ticks at a time.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class TileTracer {
 public:
  /// Of ticks at which the same lanes are present.
  struct Values {
    Span ticks;
    const Tile<Real>* tiles;
    /// From one tick's tiles to the next's.
    std::ptrdiff_t stride;
    const Real* present;

    [[nodiscard]] const Tile<Real>& at(std::int64_t tick, int index) const {
      return tiles[(tick - ticks.begin) * stride + index];
    }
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

  /// The cell counts from the slice's first.
  HWY_NOINLINE void take(std::int64_t cell, const Values& values, const TilePlace<Real>& place) {
    for (int first = 0, last = 0; last < sinks_.axis_count; ++last) {
      if (sinks_.axes[last].is_last) count(cell, std::exchange(first, last + 1), last, values);
    }
    for (int series = 0; series < sinks_.traces.series; ++series) {
      for (std::int64_t tick = values.ticks.begin; tick < values.ticks.end; ++tick)
        store(cell, series, tick, values.at(tick, sinks_.axis_count + series), values.present, place);
    }
  }

 private:
  /// For the density that has these axes.
  HWY_INLINE void count(std::int64_t cell, int first_axis, int last_axis, const Values values) {
    counter_.select(cell * sinks_.axis_count + first_axis,
                    std::span(tallies_[cell].counters).subspan(first_counter_ + sinks_.axes[first_axis].first_counter));
    for (std::int64_t tick = values.ticks.begin; tick < values.ticks.end; ++tick) {
      int* numbers = counter_.room_for_a_tile();
      finders_[first_axis].find(values.at(tick, first_axis).at, values.present, numbers);
      for (int axis = first_axis + 1; axis <= last_axis; ++axis) {
        Tile<Real, int> of_axis;
        finders_[axis].find(values.at(tick, axis).at, values.present, of_axis.at);
        const int counters = sinks_.axes[axis].counters();
        JOSTLE_VECTORISE
        for (int lane = 0; lane < kWidth<Real>; ++lane) numbers[lane] = numbers[lane] * counters + of_axis.at[lane];
      }
    }
    if (values.present == nullptr) return;
    int number_if_absent = 0;
    for (int axis = first_axis; axis <= last_axis; ++axis)
      number_if_absent = number_if_absent * sinks_.axes[axis].counters() + finders_[axis].number_if_absent();
    counter_.leave_out_absent(number_if_absent, values.present, values.ticks.size());
  }

  void store(std::int64_t cell, int series, std::int64_t tick, const Tile<Real>& values, const Real* present,
             const TilePlace<Real>& place) const {
    const Traces traces = sinks_.traces;
    const auto stored = [&](std::int64_t trajectory)
                            JOSTLE_INLINE_LAMBDA { return &traces.at(cell, series, tick, trajectory); };
    if (present != nullptr || !place.is_whole() || place.offset % Traces::kRun != 0) {
      for (int i = 0; i < kWidth<Real>; ++i) {
        if (present == nullptr || present[i] != 0) *stored(place.trajectory_at(i)) = values.at[i];
      }
      return;
    }
    Tile<Real, double> in_order;
    copy_in_trajectory_order(values, in_order.at);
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
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
