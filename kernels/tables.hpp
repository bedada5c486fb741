// The layouts that the host and the kernels agree on. Like model/, this compiles under NVRTC and includes nothing else.
#pragma once

#include "jostle/model/moments.hpp"

namespace jostle {

using model::i64;
using model::u32;
using model::u64;

/// This many values that all cells share travel as kernel arguments.
constexpr int kMostSharedValues = 32;

/// A slice's state, as [cell][slot][trajectory] in float64. It is the same on every back end, so any can resume what
/// another began. The slots are the program's own, then each of its sums, then the stopping step and,
/// where there are several exits, the number of the one taken. Those of kernels/lags.hpp come last.
struct StateTable {
  static constexpr double kRunning = -1;

  double* data;
  i64 trajectories;
  int model_slots;
  int sums;
  int exits;
  /// The first of the lags' slots end as figures, and the others only serve to make those.
  int lag_figures = 0, lag_memory = 0;

  [[nodiscard]] JOSTLE_HOST_DEVICE int stop_slot() const { return model_slots + sums; }
  [[nodiscard]] JOSTLE_HOST_DEVICE int lag_slot() const { return stop_slot() + (exits < 2 ? exits : 2); }
  [[nodiscard]] JOSTLE_HOST_DEVICE int slots() const { return lag_slot() + lag_figures + lag_memory; }
  [[nodiscard]] JOSTLE_HOST_DEVICE double& at(i64 cell, int slot, i64 trajectory) const {
    return data[(cell * slots() + slot) * trajectories + trajectory];
  }
  [[nodiscard]] JOSTLE_HOST_DEVICE double stop_step(i64 cell, i64 trajectory) const {
    return exits > 0 ? at(cell, stop_slot(), trajectory) : kRunning;
  }
  /// -1 for one that is running.
  [[nodiscard]] JOSTLE_HOST_DEVICE int exit_taken(i64 cell, i64 trajectory) const {
    if (exits > 1) return static_cast<int>(at(cell, stop_slot() + 1, trajectory));
    return stop_step(cell, trajectory) == kRunning ? -1 : 0;
  }
  JOSTLE_HOST_DEVICE void set_stop(i64 cell, i64 trajectory, double step, int exit) const {
    if (exits > 0) at(cell, stop_slot(), trajectory) = step;
    if (exits > 1) at(cell, stop_slot() + 1, trajectory) = exit;
  }
  JOSTLE_HOST_DEVICE void set_running(i64 cell, i64 trajectory) const { set_stop(cell, trajectory, kRunning, -1); }
};

/// What each finished trajectory gives once: the mean behind each sum, its stopping time and, where there are several
/// exits, that time again for the one that it took; and then its figures of lags. They merge in float64.
struct Endings {
  StateTable state;
  double steps;
  double summed_ticks;

  [[nodiscard]] JOSTLE_HOST_DEVICE int first_of_lags() const {
    return state.sums + state.exits + (state.exits > 1 ? 1 : 0);
  }
  [[nodiscard]] JOSTLE_HOST_DEVICE int count() const { return first_of_lags() + state.lag_figures; }
  [[nodiscard]] JOSTLE_HOST_DEVICE model::Moments<double> leaf(i64 cell, int ending, i64 trajectory) const {
    const double stopped_at = state.stop_step(cell, trajectory);
    const bool running = stopped_at == StateTable::kRunning;
    if (ending >= first_of_lags())
      return model::leaf(state.at(cell, state.lag_slot() + ending - first_of_lags(), trajectory), running);
    if (ending == state.sums) return model::leaf(running ? steps : stopped_at, true);
    if (ending > state.sums)
      return model::leaf(stopped_at, state.exit_taken(cell, trajectory) == ending - state.sums - 1);
    return model::leaf(state.at(cell, state.model_slots + ending, trajectory) / summed_ticks, running);
  }
};

/// Which steps have a row: evenly spaced ones and the last or, where `every` is 0, those of a list.
struct Rows {
  i64 steps;
  i64 every;
  /// It rises from 0 to `steps`.
  const i64* listed = nullptr;
  i64 listed_count = 0;

  /// The rows before a step, which is also the number of the first row from that step on.
  [[nodiscard]] JOSTLE_HOST_DEVICE i64 before(i64 step) const {
    if (every > 0) return step > steps ? (steps + every - 1) / every + 1 : (step + every - 1) / every;
    i64 low = 0;
    for (i64 high = listed_count; low < high;) {
      const i64 middle = (low + high) / 2;
      if (listed[middle] < step) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
  [[nodiscard]] JOSTLE_HOST_DEVICE i64 count() const { return every > 0 ? before(steps + 1) : listed_count; }
  [[nodiscard]] JOSTLE_HOST_DEVICE i64 step_of(i64 row) const {
    if (every == 0) return row < listed_count ? listed[row] : steps;
    return row * every < steps ? row * every : steps;
  }
  /// The steps from one row to the next, on average.
  [[nodiscard]] JOSTLE_HOST_DEVICE double spacing() const {
    return every > 0 ? static_cast<double>(every) : static_cast<double>(steps) / static_cast<double>(listed_count - 1);
  }
};

/// A histogram of one observable, whose counters start at `offset` among those of a row.
struct HistogramLayout {
  int observable;
  int bins;
  i64 offset;
  bool logarithmic;
  bool operator==(const HistogramLayout&) const = default;
};

}  // namespace jostle
