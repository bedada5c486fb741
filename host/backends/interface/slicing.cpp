#include "host/backends/interface/slicing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/tally/sketch.hpp"
#include "host/tally/subtree.hpp"

namespace jostle {
namespace {

constexpr double kFewestTrajectories = Subtree::kSmallestSize;
constexpr std::int64_t kAnyNumberOfTrajectories = std::int64_t{1} << 62;
constexpr double kLeastBytesPerTrajectory = 0.25;
constexpr double kNodeBytes = sizeof(model::Moments<double>);
/// Workers of unequal speed finish within one task of each other.
constexpr double kTasksPerWorker = 16;

constexpr double kMostTallyBytes = 1 << 28;

/// What a slice holds for one row of one cell.
double bytes_per_row(const Ensemble& ensemble, const Budget& budget, double trajectories, bool with_keys) {
  const double nodes = budget.trajectories_per_node == 0
                           ? 2
                           : std::ceil(trajectories / static_cast<double>(budget.trajectories_per_node)) + 1;
  const double keys = with_keys ? std::min(8 * trajectories, budget.most_bytes_per_sketch) : 0;
  return static_cast<double>(ensemble.observable_count()) * (kNodeBytes * nodes + keys) +
         8 * static_cast<double>(ensemble.counters_per_row());
}

double power_of_two_below(double value) { return std::exp2(std::ilogb(value)); }

/// The cells times trajectories that a task should have.
double task_width(const Ensemble& ensemble, const Budget& budget, double share) {
  // Any round number serves to learn the bytes of one trajectory.
  constexpr double kSomeTrajectories = 1 << 20;
  // The state is touched only between slices, so it may take more than they do.
  constexpr double kStateBudgets = 8;
  const double state_bytes = sizeof(double) * static_cast<double>(ensemble.state_slots());
  const double node_bytes = budget.trajectories_per_node == 0
                                ? 0
                                : static_cast<double>(ensemble.rows.count()) *
                                      bytes_per_row(ensemble, budget, kSomeTrajectories, false) / kSomeTrajectories;

  const double in_one_slice = std::min(
      budget.work / (cost_per_tick(ensemble) * static_cast<double>(ensemble.ticks())),
      budget.bytes / std::max(node_bytes, ensemble.ending_count() > 0 ? state_bytes : kLeastBytesPerTrajectory));
  const double to_share_draws =
      ensemble.cells > 1 ? std::min(static_cast<double>(budget.cells_together) * kFewestTrajectories, share / 2) : 0;
  const double efficient = std::max({std::min(in_one_slice, share / kTasksPerWorker), budget.fill, to_share_draws});

  // The keys of the shortest slice must fit.
  const double key_bytes = ensemble.has_quantiles()
                               ? sizeof(std::uint64_t) * static_cast<double>(ensemble.observable_count()) *
                                     std::max(budget.fewest_ticks / static_cast<double>(ensemble.rows.every), 1.0)
                               : 0;
  const double fitting = budget.bytes / std::max(state_bytes / kStateBudgets, key_bytes);
  return std::min(efficient, std::max(fitting, kFewestTrajectories));
}

/// A task holds every row of its cells.
double most_cells_in_task(const Ensemble& ensemble, const Budget& budget) {
  constexpr double kTallyBudgets = 32;
  const double buckets =
      ensemble.has_quantiles()
          ? sketch_bytes(std::min(static_cast<double>(ensemble.trajectories.size()), budget.trajectories_per_sketch))
          : 0;
  const double row_bytes =
      bytes_per_row(ensemble, {}, 0, false) + buckets * static_cast<double>(ensemble.observable_count());
  const double fitting = std::min(kTallyBudgets * budget.bytes, kMostTallyBytes) /
                         (row_bytes * static_cast<double>(ensemble.rows.count()));
  return std::clamp(std::floor(fitting), 1.0, std::min(static_cast<double>(ensemble.cells), budget.most_cells));
}

}  // namespace

double cost_per_tick(const Ensemble& ensemble) {
  const double counting = 2 * static_cast<double>(ensemble.histograms.size()) +
                          (ensemble.has_quantiles() ? 1.5 * static_cast<double>(ensemble.observable_count()) : 0);
  return ensemble.cost() + counting / static_cast<double>(ensemble.rows.every);
}

TaskSize task_size(const Ensemble& ensemble, const Budget& budget, double share) {
  const double width = task_width(ensemble, budget, share);
  const double most_cells = most_cells_in_task(ensemble, budget);
  const double together = std::min(most_cells, static_cast<double>(budget.cells_together));
  const double for_sketches =
      ensemble.has_quantiles() ? std::min(budget.trajectories_per_sketch, share / together / 2) : 0;
  const auto all = static_cast<double>(ensemble.trajectories.size());
  const double trajectories = power_of_two_below(std::max({width / together, kFewestTrajectories, for_sketches}));
  double cells =
      std::clamp(std::floor(width / std::max(std::min(trajectories, all), kFewestTrajectories)), 1.0, most_cells);
  if (budget.pads_cells && cells > together && cells < static_cast<double>(ensemble.cells))
    cells -= std::fmod(cells, together);
  // A study that one task could hold may still straddle a boundary of the tree.
  return {static_cast<std::int64_t>(cells),
          trajectories >= all ? kAnyNumberOfTrajectories : static_cast<std::int64_t>(trajectories)};
}

std::int64_t ticks_per_slice(const Ensemble& ensemble, const Budget& budget, std::int64_t cells,
                             std::int64_t trajectories, bool with_keys) {
  const auto cell_count = static_cast<double>(cells);
  const double width = cell_count * std::max(static_cast<double>(trajectories), kFewestTrajectories);
  const double row_bytes = cell_count * bytes_per_row(ensemble, budget, static_cast<double>(trajectories), with_keys);
  const double timed_bytes =
      8 * static_cast<double>(ensemble.timed.size()) * (ensemble.timed_varies_by_cell ? cell_count : 1);
  const double by_memory = budget.bytes / (row_bytes / static_cast<double>(ensemble.rows.every) + timed_bytes);
  const double by_time = std::min(budget.work / width, budget.serial_work) / cost_per_tick(ensemble);
  // A little over the budget is better than a second slice of a few ticks.
  const auto ticks = static_cast<std::int64_t>(std::min({by_memory, by_time, 0x1p40}));
  if (ticks + ticks / 4 >= ensemble.ticks()) return ensemble.ticks();
  return ticks < model::kStepsPerBlock ? std::max<std::int64_t>(ticks, 1) : ticks - ticks % model::kStepsPerBlock;
}

}  // namespace jostle
