// One shard of a study, from start to end: set-up, the work in rounds between checkpoints, and the finished partial
// result. An unsplit run is shard 0 of 1.
#pragma once

#include <optional>

#include "host/run/placement.hpp"
#include "host/run/task.hpp"
#include "jostle/result.hpp"
#include "jostle/shards.hpp"

namespace jostle {

struct Outcome {
  /// On rank 0, everything that the shard holds.
  Ledger ledger;
  std::optional<FinalStates> final;
  RunReport report;
};

/// Fills in the plan's histogram ranges. With no `factory`, the execution decides where to run. `on_cell_done`
/// takes the finished cells, which then reach no checkpoint and no other rank.
Outcome run(Plan& plan, Shard shard, const Execution& execution, Communicator& ranks, const RunnerFactory& factory = {},
            const Forest::CellSink& on_cell_done = {});

/// simulate() on runners of the caller's choice.
Result simulate_with(const Study& study, const Execution& execution, const RunnerFactory& factory);

}  // namespace jostle
