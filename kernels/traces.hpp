// Where the values go that are taken at every tick after the burn-in: the first into densities, and the rest into a
// buffer, from which kernels/lags.hpp correlates them once the slice has run.
#pragma once

#include "jostle/model/counting.hpp"
#include "kernels/tables.hpp"

namespace jostle {

/// A density has one or two of these, and a counter for each combination of theirs, the last axis fastest.
struct DensityAxis {
  int bins;
  bool logarithmic;
  bool is_last;
  /// Of its density, among those of all densities.
  int first_counter;
  model::BinRange range{};

  [[nodiscard]] JOSTLE_HOST_DEVICE int counters() const { return bins + model::kOutsideCounters; }
};

/// A slice's values to correlate, as [cell][series][run][tick][trajectory in the run], so that a few adjacent
/// trajectories have all theirs together. A trajectory that has stopped writes none.
struct Traces {
  static constexpr i64 kRun = 32;

  double* data;
  i64 first_tick, ticks, trajectories;
  int series;

  [[nodiscard]] JOSTLE_HOST_DEVICE i64 tick_stride() const { return trajectories < kRun ? trajectories : kRun; }
  [[nodiscard]] JOSTLE_HOST_DEVICE i64 runs() const { return (trajectories + kRun - 1) / kRun; }
  [[nodiscard]] JOSTLE_HOST_DEVICE i64 size_of_cell() const { return series * runs() * ticks * tick_stride(); }
  [[nodiscard]] JOSTLE_HOST_DEVICE double& at(i64 cell, int which, i64 tick, u64 trajectory) const {
    const u64 run = (cell * series + which) * runs() + trajectory / kRun;
    return data[(run * ticks + tick - first_tick) * tick_stride() + trajectory % kRun];
  }
};

struct TraceSinks {
  const DensityAxis* axes;
  int axis_count;
  Traces traces;

  /// For one trajectory at one tick. `increment` gets the number of a counter of the densities.
  template <class ValueOf, class Increment>
  JOSTLE_HOST_DEVICE void take(i64 cell, i64 tick, i64 trajectory, ValueOf value_of, Increment increment) const {
    int counter = 0;
    for (int i = 0; i < axis_count; ++i) {
      const DensityAxis& axis = axes[i];
      counter = counter * axis.counters() + model::counter_of(value_of(i), axis.range, axis.bins, axis.logarithmic);
      if (!axis.is_last) continue;
      increment(axis.first_counter + counter);
      counter = 0;
    }
    for (int i = 0; i < traces.series; ++i) traces.at(cell, i, tick, trajectory) = value_of(axis_count + i);
  }
};

}  // namespace jostle
