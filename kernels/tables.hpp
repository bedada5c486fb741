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
/// another began. The slots are the program's own, then each of its sums, then the stopping step.
struct StateTable {
  static constexpr double kRunning = -1;

  double* data;
  i64 trajectories;
  int model_slots;
  int sums;
  bool has_stop;

  [[nodiscard]] JOSTLE_HOST_DEVICE int stop_slot() const { return model_slots + sums; }
  [[nodiscard]] JOSTLE_HOST_DEVICE int slots() const { return stop_slot() + (has_stop ? 1 : 0); }
  [[nodiscard]] JOSTLE_HOST_DEVICE double& at(i64 cell, int slot, i64 trajectory) const {
    return data[(cell * slots() + slot) * trajectories + trajectory];
  }
  [[nodiscard]] JOSTLE_HOST_DEVICE double stop_step(i64 cell, i64 trajectory) const {
    return has_stop ? at(cell, stop_slot(), trajectory) : kRunning;
  }
};

/// What each finished trajectory gives once: the mean behind each sum, and then its stopping time. They merge in
/// float64.
struct Endings {
  StateTable state;
  double steps;
  double summed_ticks;

  [[nodiscard]] JOSTLE_HOST_DEVICE int count() const { return state.slots() - state.model_slots; }
  [[nodiscard]] JOSTLE_HOST_DEVICE model::Moments<double> leaf(i64 cell, int ending, i64 trajectory) const {
    const double stopped_at = state.stop_step(cell, trajectory);
    const bool running = stopped_at == StateTable::kRunning;
    if (ending == state.sums) return model::leaf(running ? steps : stopped_at, true);
    return model::leaf(state.at(cell, state.model_slots + ending, trajectory) / summed_ticks, running);
  }
};

/// Which steps have a row.
struct Rows {
  i64 steps;
  i64 every;

  /// The rows before a step, which is also the number of the first row from that step on.
  [[nodiscard]] JOSTLE_HOST_DEVICE i64 before(i64 step) const {
    return step > steps ? (steps + every - 1) / every + 1 : (step + every - 1) / every;
  }
  [[nodiscard]] JOSTLE_HOST_DEVICE i64 count() const { return before(steps + 1); }
  [[nodiscard]] JOSTLE_HOST_DEVICE i64 step_of(i64 row) const { return row * every < steps ? row * every : steps; }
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
