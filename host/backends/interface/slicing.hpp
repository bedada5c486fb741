// Slices are bounded in time and in memory. That gives progress, a prompt Ctrl-C, and safety from a display's watchdog.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "host/plan/ensemble.hpp"

namespace jostle {

/// What one slice may take on some back end. Work is in ticks of the reference problem.
struct Budget {
  double work;
  /// For any one trajectory: a narrow slice cannot use the whole machine.
  double serial_work;
  double bytes;
  /// Cells times trajectories below which the back end is not kept busy.
  double fill;
  /// Cells that are worth stepping on one draw of noise.
  std::int64_t cells_together;
  /// Beyond which a task's state would not stay in cache.
  double most_cells = 1e9;
  /// Trajectories behind each node that a slice holds in memory, or 0 if it holds only a few nodes for each column.
  std::int64_t trajectories_per_node;
  /// Below which a slice spends much of its time on loading and storing the state.
  double fewest_ticks = 1;
  /// A group with fewer than `cells_together` takes as long as a whole one.
  bool pads_cells = false;
  /// Of one cell, below which merging their sketches or packing their survivors gains too little.
  double trajectories_together = 0;
  /// What packing costs for each survivor, in ticks.
  double ticks_per_packing = 0;
  /// What each trajectory of a slice needs beside its state.
  double bytes_in_flight = 0;
  /// What making one takes, for a back end that does not hold every value.
  double most_bytes_per_sketch = std::numeric_limits<double>::infinity();
  /// Tasks stay as wide as `trajectories_together`, and workers even out their loads by taking turns at the last ones.
  bool takes_turns = false;
};

struct TaskSize {
  std::int64_t cells;
  /// The subtree's size: a power of two.
  std::int64_t trajectories;
  /// Or 0, if a worker finishes each task that it takes.
  std::int64_t ticks_per_turn = 0;
};

/// In ticks of the reference problem, with all its counting and correlating. The default is what a histogram costs a
/// CPU.
double cost_per_tick(const Ensemble& ensemble, double cost_of_a_histogram = 2);

/// `share` is the cells times trajectories that each worker has to do, or infinity for a worker that is alone.
TaskSize task_size(const Ensemble& ensemble, const Budget& budget, double share);

std::int64_t ticks_per_slice(const Ensemble& ensemble, const Budget& budget, std::int64_t cells,
                             std::int64_t trajectories, bool with_keys, std::int64_t first_tick = 0,
                             double share_running = 1);

/// The first of these ticks, with no more rows than that, but at least one tick.
Span first_ticks_with_rows(const Ensemble& ensemble, Span ticks, std::int64_t most_rows);

/// How long each slice of a task is. Survivors are packed between slices, so those are short while many are stopping.
class SlicePacer {
 public:
  SlicePacer(const Ensemble& ensemble, const Budget& budget, std::int64_t cells, std::int64_t trajectories);

  /// The first of these ticks.
  [[nodiscard]] Span next(Span ticks) const;
  void note_survivors(Span ticks, std::int64_t survivors);

 private:
  const Ensemble& ensemble_;
  Budget budget_;
  std::int64_t cells_, trajectories_;
  double survivors_, ticks_until_packing_;
};

}  // namespace jostle
