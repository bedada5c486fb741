// One shard of a study, from start to end: set-up, the work in rounds between checkpoints, and the finished partial
// result. An unsplit run is shard 0 of 1.
#pragma once

#include <optional>

#include "host/run/task.hpp"
#include "host/run/workforce.hpp"
#include "jostle/result.hpp"
#include "jostle/shards.hpp"

namespace jostle {

struct Outcome {
  /// On rank 0, everything that the shard holds.
  Ledger ledger;
  std::optional<FinalStates> final;
  RunReport report;
};

/// Fills in the plan's histogram ranges. With no `hiring`, the execution decides where to run. A `harvest`
/// takes the finished cells, which then reach no checkpoint and no other rank.
Outcome run(Plan& plan, Shard shard, const Execution& execution, Team& team, const Hiring& hiring = {},
            const Forest::Harvest& harvest = {});

/// simulate() on runners of the caller's choice.
Result simulate_with(const Study& study, const Execution& execution, const Hiring& hiring);

}  // namespace jostle
