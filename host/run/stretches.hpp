// A row's quantile buckets can be thinned only once all trajectories have passed it. Where the buckets of all rows
// would take more memory than the trajectories' state, the tasks of a cell go through a stretch of rows together.
#pragma once

#include "host/backends/interface/slicing.hpp"
#include "host/run/task.hpp"

namespace jostle {

/// The workers of one process, as far as memory goes.
struct WorkerSizes {
  int count;
  Budget budget;
  TaskSize task;
};

struct StretchSize {
  /// All that the study has, if it needs no stretches.
  std::int64_t cells, ticks;
  /// What the buckets and the waiting tasks take meanwhile.
  double bytes;
};

/// `trajectories` is how many of each cell this process runs.
StretchSize choose_stretch_size(const Plan& plan, std::int64_t trajectories, const WorkerSizes& workers);

struct Stretch {
  Span cells, ticks;
};

/// Of a ledger that has pending tasks.
Stretch next_stretch(const Plan& plan, const Ledger& ledger, StretchSize size);
/// Moves out the tasks that have something to do in the stretch.
std::vector<Task> take_tasks(const Plan& plan, Ledger& ledger, Stretch stretch);
/// Merges the sketches of the rows that all tasks have passed, and thins them if the ledger has the whole cell.
void finish_rows(const Plan& plan, Ledger& ledger, Stretch stretch, int threads);

/// What one cell's tally takes, with sketches that are thinned.
double tally_bytes(const Plan& plan);

}  // namespace jostle
