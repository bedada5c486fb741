// One shard of a study, from start to end: set-up, the work in rounds between checkpoints, and the finished partial
// result. An unsplit run is shard 0 of 1.
#pragma once

#include <optional>

#include "host/run/placement.hpp"
#include "host/run/task.hpp"
#include "jostle/result.hpp"
#include "jostle/shards.hpp"

namespace jostle {

struct RunSetup {
  Shard shard{};
  /// If empty, the execution decides where to run.
  RunnerFactory factory{};
  /// Gives the histograms' ranges, for a run that has no checkpoint to take them from.
  std::function<std::vector<Interval>()> find_ranges{};
  /// On rank 0, takes each finished cell, from any thread. If empty, they stay in the ledger.
  Forest::CellSink on_cell_done{};
};

struct Outcome {
  /// On rank 0, all that the shard holds and `on_cell_done` has not taken.
  Ledger ledger;
  std::optional<FinalStates> final;
  RunReport report;
};

/// Fills in the plan's histogram ranges.
Outcome run(Plan& plan, const Execution& execution, Communicator& ranks, const RunSetup& setup);

/// A pilot may be long, so it has a checkpoint of its own until the run saves its first.
std::filesystem::path pilot_checkpoint(const Execution& execution);

}  // namespace jostle
