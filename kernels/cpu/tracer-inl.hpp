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
  }

  /// A tick's values come in order.
  HWY_NOINLINE void take(Which which, const Real* values, const Real* present, const TilePlace<Real>& place) {
    if (which.index >= sinks_.axis_count)
      return store(values, present, place,
                   &sinks_.traces.at(which.cell, which.index - sinks_.axis_count, which.tick, 0));
    const DensityAxis& axis = sinks_.axes[which.index];
    const bool is_first = which.index == 0 || sinks_.axes[which.index - 1].is_last;
    find_counters(values, present, axis.range, axis.bins, axis.logarithmic, is_first ? counter_ : second_counter_);
    if (!is_first) {
      const int stride = axis.counters();
      for (int i = 0; i < kWidth<Real>; ++i) counter_.at[i] = counter_.at[i] * stride + second_counter_.at[i];
    }
    if (axis.is_last)
      add_counts(counter_, present, &tallies_[which.cell].counters[first_counter_ + axis.first_counter]);
  }

 private:
  static void store(const Real* values, const Real* present, const TilePlace<Real>& place, double* out) {
    if (present == nullptr && place.is_whole())
      return copy_in_trajectory_order(*reinterpret_cast<const Tile<Real>*>(values), out + place.offset);
    for (int i = 0; i < kWidth<Real>; ++i) {
      if (present == nullptr || present[i] != 0) out[place.trajectory_at(i)] = values[i];
    }
  }

  TraceSinks sinks_{};
  std::span<Tally> tallies_;
  std::int64_t first_counter_ = 0;
  Tile<Real, int> counter_, second_counter_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
