// A run that cannot fit in memory is refused before it starts. These throw InvalidInput, naming the option to change.
#pragma once

#include "host/run/stretches.hpp"

namespace jostle {

void require_memory_for_result(const Plan& plan);

struct MemoryUse {
  WorkerSizes workers;
  /// Of each cell.
  std::int64_t trajectories;
  /// The cells that stay unfinished here, since other shards or ranks have some of their trajectories.
  std::int64_t unfinished_cells;
  /// Finished cells are held for a file or another rank, and do not go straight into the result.
  bool holds_cells;
  bool keeps_final;
};

void require_memory_for_run(const Plan& plan, const MemoryUse& use);
void require_memory_for_merge(const Plan& plan, std::int64_t parts);

}  // namespace jostle
