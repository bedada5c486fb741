#include "host/backends/interface/slicing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/tally/sketch.hpp"
#include "host/tally/subtree.hpp"

namespace jostle {
namespace {

constexpr double kBlock = 1 << Subtree::kLowestLevel;
constexpr double kNodeBytes = sizeof(model::Moments<double>);
/// Workers of unequal speed finish within one task of each other.
constexpr double kTasksPerWorker = 16;
/// Merging sketches costs as much as making one from this many values.
constexpr double kTrajectoriesPerSketch = 1 << 16;

constexpr double kMostTallyBytes = 1 << 28;

double cost_per_tick(const Plan& plan) {
  const double counting = 2 * static_cast<double>(plan.histograms.size()) +
                          (plan.has_quantiles() ? 10 * static_cast<double>(plan.observables()) : 0);
  return plan.program.cost() + counting / static_cast<double>(plan.rows.every);
}

/// What a slice holds for one row of one cell.
double bytes_per_row(const Plan& plan, const Budget& budget, double trajectories, bool with_keys) {
  const double nodes = budget.trajectories_per_node == 0
                           ? 2
                           : std::ceil(trajectories / static_cast<double>(budget.trajectories_per_node)) + 1;
  return static_cast<double>(plan.observables()) * (kNodeBytes * nodes + (with_keys ? 8 * trajectories : 0)) +
         8 * static_cast<double>(plan.counters_per_row);
}

double power_of_two_below(double value) { return std::exp2(std::ilogb(value)); }

}  // namespace

TaskSize task_size(const Plan& plan, const Budget& budget, double share) {
  const auto all_trajectories = static_cast<double>(plan.trajectories.size());
  const auto rows = static_cast<double>(plan.rows.count());
  const double state_bytes = 8.0 * plan.state_slots();
  const double node_bytes =
      budget.trajectories_per_node == 0 ? 0 : rows * bytes_per_row(plan, budget, 0x1p20, false) / 0x1p20;
  // As wide as can run to its end in one slice, but never too narrow to be efficient.
  double width = std::min({budget.work / (cost_per_tick(plan) * static_cast<double>(plan.ticks())),
                           budget.bytes / std::max(node_bytes, plan.ending_count() > 0 ? state_bytes : 0.25),
                           share / kTasksPerWorker});
  const double sharing = std::min(static_cast<double>(budget.cells_together) * kBlock, share / 2);
  width = std::max({width, budget.fill, plan.cells > 1 ? sharing : 0});
  width = std::min(width, std::max(budget.bytes / state_bytes * 8, kBlock));

  if (plan.has_quantiles()) {
    // One row's keys must fit in a slice.
    width = std::min(width, std::max(budget.bytes / 8 / static_cast<double>(plan.observables()), kBlock));
  }

  // A task holds every row of its cells.
  const double buckets = plan.has_quantiles() ? sketch_bytes(std::min(all_trajectories, kTrajectoriesPerSketch)) : 0;
  const double tally_bytes =
      rows * (bytes_per_row(plan, {}, 0, false) + buckets * static_cast<double>(plan.observables()));
  const double most_cells = std::clamp(std::floor(std::min(32 * budget.bytes, kMostTallyBytes) / tally_bytes), 1.0,
                                       std::min(static_cast<double>(plan.cells), budget.most_cells));
  const double together = std::min(most_cells, static_cast<double>(budget.cells_together));
  double trajectories = std::max(width / together, kBlock);
  if (plan.has_quantiles())
    trajectories = std::max(trajectories, std::min(kTrajectoriesPerSketch, share / together / 2));
  trajectories = power_of_two_below(trajectories);
  // A study that one task could hold may still straddle a boundary of the tree.
  if (trajectories >= all_trajectories) trajectories = 0x1p62;
  const double cells = std::floor(width / std::max(std::min(trajectories, all_trajectories), kBlock));
  return {static_cast<std::int64_t>(std::clamp(cells, 1.0, most_cells)), static_cast<std::int64_t>(trajectories)};
}

std::int64_t ticks_per_slice(const Plan& plan, const Budget& budget, std::int64_t cells, std::int64_t trajectories,
                             bool with_keys) {
  const auto cell_count = static_cast<double>(cells);
  const double width = cell_count * std::max(static_cast<double>(trajectories), kBlock);
  const double row_bytes = cell_count * bytes_per_row(plan, budget, static_cast<double>(trajectories), with_keys);
  const double timed_bytes =
      8 * static_cast<double>(plan.program.timed.size()) * (plan.program.timed_varies_by_cell ? cell_count : 1);
  const double by_memory = budget.bytes / (row_bytes / static_cast<double>(plan.rows.every) + timed_bytes);
  const double by_time = std::min(budget.work / width, budget.serial_work) / cost_per_tick(plan);
  // A little over the budget is better than a second slice of a few ticks.
  const auto ticks = static_cast<std::int64_t>(std::min({by_memory, by_time, 0x1p40}));
  if (ticks + ticks / 4 >= plan.ticks()) return plan.ticks();
  return ticks < model::kStepsPerBlock ? std::max<std::int64_t>(ticks, 1) : ticks - ticks % model::kStepsPerBlock;
}

}  // namespace jostle
