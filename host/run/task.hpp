// Work that is still to do, and how it divides.
#pragma once

#include <cstdint>
#include <vector>

#include "host/plan/plan.hpp"
#include "host/tally/forest.hpp"
#include "jostle/shards.hpp"

namespace jostle {

/// Some cells and one subtree of trajectories, from `tick` to the end.
struct Task {
  Span cells;
  Subtree subtree;
  std::int64_t tick = 0;
  /// Once begun: a StateTable or, past the last tick, how far its splitting has come; and the rows so far of each cell.
  std::vector<double> state{};
  std::vector<Tally> tallies{};

  [[nodiscard]] Span trajectories(const Plan& plan) const { return intersect(subtree.span(), plan.trajectories); }
  /// Cells times trajectories.
  [[nodiscard]] double width(const Plan& plan) const;
  [[nodiscard]] double ticks_left(const Plan& plan) const {
    return width(plan) * static_cast<double>(plan.ticks_of_work() - tick);
  }
  [[nodiscard]] bool spans_several_blocks(const Plan& plan) const;

  /// These keep the first part, and return the rest.
  Task split_cells(const Plan& plan, std::int64_t kept);
  Task split_trajectories(const Plan& plan);
};

/// A study part of the way through: what is done, and what remains. The next task is the last.
struct Ledger {
  Forest done;
  std::vector<Task> pending{};

  [[nodiscard]] double ticks_left(const Plan& plan) const;
};

/// A shard's trajectories.
Span share_of(const Plan& plan, Shard shard);
/// All cells of a range that starts and ends at block boundaries or at the study's own ends.
std::vector<Task> tasks_for(const Plan& plan, Span trajectories);
/// Shares whose work is nearly in proportion to the weights, of which at least one is above 0.
std::vector<std::vector<Task>> partition(const Plan& plan, std::vector<Task> tasks, std::span<const double> weights);

}  // namespace jostle
