#include "host/backends/interface/slicing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/tally/sketch.hpp"

namespace jostle {
namespace {

constexpr std::int64_t kAnyNumberOfTrajectories = std::int64_t{1} << 62;
constexpr double kLeastBytesPerTrajectory = 0.25;
constexpr double kNodeBytes = sizeof(model::Moments<double>);
/// Workers of unequal speed finish within one task of each other.
constexpr double kTasksPerWorker = 16;

/// Those that take turns finish within one turn of each other. A turn loads and stores the state, as a few ticks do.
constexpr std::int64_t kTurnsPerTask = 32;
constexpr std::int64_t kFewestTicksInATurn = 64;

constexpr double kMostTallyBytes = 1 << 28;

/// Each slice reads and writes all that a trajectory keeps for its lags, which takes as long as correlating some tens
/// of ticks. More than the most would leave the cache.
constexpr double kFewestTracedTicks = 256;
constexpr double kMostTracedTicks = 1024;

constexpr double kTicksOfFirstPacking = 64;
constexpr double kFewestTicksBetweenPackings = 16;
constexpr double kFastestGrowthOfSlices = 4;
/// With slices of this share of a mean life, six steps in seven are of use.
constexpr double kLongestShareOfALife = 0.3;

double fewest_trajectories(const Ensemble& ensemble) { return static_cast<double>(ensemble.smallest_subtree()); }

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
  const double state_bytes =
      sizeof(double) * (ensemble.state_slots() + kFewestTracedTicks * static_cast<double>(ensemble.lags.size())) +
      budget.bytes_in_flight;
  const double node_bytes = budget.trajectories_per_node == 0
                                ? 0
                                : static_cast<double>(ensemble.rows.count()) *
                                      bytes_per_row(ensemble, budget, kSomeTrajectories, false) / kSomeTrajectories;

  const double in_one_slice = std::min(
      budget.work / (cost_per_tick(ensemble) * static_cast<double>(ensemble.ticks())),
      budget.bytes / std::max(node_bytes, ensemble.ending_count() > 0 ? state_bytes : kLeastBytesPerTrajectory));
  const double to_share_draws =
      ensemble.cells_share_draws() ? std::min(static_cast<double>(budget.cells_together) *
                                                  std::max(fewest_trajectories(ensemble),
                                                           ensemble.has_quantiles() ? 0 : budget.trajectories_together),
                                              share / 2)
                                   : 0;
  const double efficient = std::max({std::min(in_one_slice, share / kTasksPerWorker), budget.fill, to_share_draws});

  // The keys of the shortest slice must fit.
  const double key_bytes = ensemble.has_quantiles()
                               ? sizeof(std::uint64_t) * static_cast<double>(ensemble.observable_count()) *
                                     std::max(budget.fewest_ticks / ensemble.rows.spacing(), 1.0)
                               : 0;
  const double fitting = budget.bytes / std::max(state_bytes / kStateBudgets, key_bytes);
  return std::min(efficient, std::max(fitting, fewest_trajectories(ensemble)));
}

/// A task holds every row of its cells.
double most_cells_in_task(const Ensemble& ensemble, const Budget& budget) {
  constexpr double kTallyBudgets = 32;
  const double buckets =
      ensemble.has_quantiles()
          ? sketch_bytes(std::min(static_cast<double>(ensemble.trajectories.size()),
                                  std::max(budget.trajectories_together, fewest_trajectories(ensemble))))
          : 0;
  const double row_bytes =
      bytes_per_row(ensemble, {}, 0, false) + buckets * static_cast<double>(ensemble.observable_count());
  const double cell_bytes = row_bytes * static_cast<double>(ensemble.rows.count()) + 8.0 * ensemble.density_counters();
  const double fitting = std::min(kTallyBudgets * budget.bytes, kMostTallyBytes) / cell_bytes;
  return std::clamp(std::floor(fitting), 1.0, std::min(static_cast<double>(ensemble.cells), budget.most_cells));
}

/// From this tick on, those whose rows, timed values and traces fit.
double ticks_that_fit(const Ensemble& ensemble, double bytes, double row_bytes, double timed_bytes, double width,
                      std::int64_t tick) {
  const Rows rows = ensemble.rows;
  double ticks = bytes / (row_bytes / rows.spacing() + timed_bytes);
  // Listed rows may crowd together.
  if (const std::int64_t end_row = rows.before(tick) + 1 + std::llround(bytes / row_bytes);
      rows.every == 0 && end_row < rows.count())
    ticks = std::min(ticks, static_cast<double>(rows.step_of(end_row) - tick));
  if (ensemble.lags.empty()) return ticks;
  const double traced = bytes / (sizeof(double) * width * static_cast<double>(ensemble.lags.size()));
  const auto of_burn_in = static_cast<double>(std::max<std::int64_t>(ensemble.first_summed_tick - tick, 0));
  return std::min(ticks, of_burn_in + std::clamp(traced, kFewestTracedTicks, kMostTracedTicks));
}

}  // namespace

double cost_per_tick(const Ensemble& ensemble, double cost_of_a_histogram) {
  const double counting = cost_of_a_histogram * static_cast<double>(ensemble.histograms.size()) +
                          (ensemble.has_quantiles() ? 1.5 * static_cast<double>(ensemble.observable_count()) : 0);
  constexpr double kCostOfALag = 0.1;
  const double tracing = cost_of_a_histogram / 2 * static_cast<double>(ensemble.traced.size()) +
                         kCostOfALag * std::reduce(ensemble.lags.begin(), ensemble.lags.end());
  return ensemble.cost() + counting / ensemble.rows.spacing() + tracing;
}

TaskSize task_size(const Ensemble& ensemble, const Budget& budget, double share) {
  const double width = task_width(ensemble, budget, share);
  const double most_cells = most_cells_in_task(ensemble, budget);
  const double together = std::min(most_cells, static_cast<double>(budget.cells_together));
  // Twenty long trajectories must divide evenly, and subtrees come in powers of two.
  const double tasks_per_share = budget.takes_turns ? 1 : (ensemble.has_loops ? 4 : 2);
  const double worthwhile = std::min(budget.trajectories_together, share / together / tasks_per_share);
  const auto all = static_cast<double>(ensemble.trajectories.size());
  const double trajectories =
      power_of_two_below(std::max({width / together, fewest_trajectories(ensemble), worthwhile}));
  double cells = std::clamp(std::floor(width / std::max(std::min(trajectories, all), fewest_trajectories(ensemble))),
                            1.0, most_cells);
  if (budget.pads_cells && cells > together && cells < static_cast<double>(ensemble.cells))
    cells -= std::fmod(cells, together);
  const std::int64_t blocks_per_turn =
      std::max(ensemble.ticks() / kTurnsPerTask, kFewestTicksInATurn) / model::kStepsPerBlock;
  // A study that one task could hold may still straddle a boundary of the tree.
  return {static_cast<std::int64_t>(cells),
          trajectories >= all ? kAnyNumberOfTrajectories : static_cast<std::int64_t>(trajectories),
          budget.takes_turns && std::isfinite(share) ? blocks_per_turn * model::kStepsPerBlock : 0};
}

std::int64_t ticks_per_slice(const Ensemble& ensemble, const Budget& budget, std::int64_t cells,
                             std::int64_t trajectories, bool with_keys, std::int64_t first_tick, double share_running) {
  const auto cell_count = static_cast<double>(cells);
  const double width =
      cell_count * std::max(share_running * static_cast<double>(trajectories), fewest_trajectories(ensemble));
  const double row_bytes = cell_count * bytes_per_row(ensemble, budget, static_cast<double>(trajectories), with_keys);
  const double timed_bytes =
      8 * static_cast<double>(ensemble.timed.size()) * (ensemble.timed_varies_by_cell ? cell_count : 1);
  const double by_memory = ticks_that_fit(ensemble, budget.bytes, row_bytes, timed_bytes,
                                          cell_count * static_cast<double>(trajectories), first_tick);
  const double by_time = std::min(budget.work / width, budget.serial_work) / cost_per_tick(ensemble);
  const auto ticks = static_cast<std::int64_t>(std::min({by_memory, by_time, 0x1p40}));
  // A little over the budget is better than a second slice of a few ticks. But after a burn-in, which takes no memory,
  // those could be most of what is traced.
  const std::int64_t allowance = ensemble.lags.empty() ? ticks / 4 : 0;
  if (ticks + allowance >= ensemble.ticks()) return ensemble.ticks();
  return ticks < model::kStepsPerBlock ? std::max<std::int64_t>(ticks, 1) : ticks - ticks % model::kStepsPerBlock;
}

Span first_ticks_with_rows(const Ensemble& ensemble, Span ticks, std::int64_t most_rows) {
  const Span rows = ensemble.rows_in(ticks);
  most_rows = std::max<std::int64_t>(most_rows, 1);
  return {ticks.begin, rows.size() > most_rows ? ensemble.rows.step_of(rows.begin + most_rows) : ticks.end};
}

SlicePacer::SlicePacer(const Ensemble& ensemble, const Budget& budget, std::int64_t cells, std::int64_t trajectories)
    : ensemble_(ensemble),
      budget_(budget),
      cells_(cells),
      trajectories_(trajectories),
      survivors_(static_cast<double>(cells) * static_cast<double>(trajectories)),
      ticks_until_packing_(ensemble.has_exit() && budget.ticks_per_packing > 0 ? kTicksOfFirstPacking
                                                                               : math::infinity<double>()) {}

Span SlicePacer::next(Span ticks) const {
  const double share_running = survivors_ / static_cast<double>(cells_) / static_cast<double>(trajectories_);
  std::int64_t length =
      ticks_per_slice(ensemble_, budget_, cells_, trajectories_, ensemble_.has_quantiles(), ticks.begin, share_running);
  if (1.25 * ticks_until_packing_ < static_cast<double>(std::min(length, ticks.size())))
    length = static_cast<std::int64_t>(ticks_until_packing_) / model::kStepsPerBlock * model::kStepsPerBlock;
  return {ticks.begin, std::min(ticks.begin + length, ticks.end)};
}

void SlicePacer::note_survivors(Span ticks, std::int64_t survivors) {
  if (budget_.ticks_per_packing == 0) return;
  const auto now = static_cast<double>(survivors);
  const double before = std::exchange(survivors_, now);
  ticks_until_packing_ *= kFastestGrowthOfSlices;
  if (now == before || now < fewest_trajectories(ensemble_) / 2) return;
  // In a slice of length L, idle lanes waste L / (2 life) of the work, and packing costs its ticks over L.
  const double life = static_cast<double>(ticks.size()) * (before + now) / 2 / (before - now);
  const double balanced = std::sqrt(2 * life * budget_.ticks_per_packing);
  const double longest = kLongestShareOfALife * life;
  const double wanted = now < budget_.fill ? longest : std::min(balanced, longest);
  ticks_until_packing_ = std::clamp(wanted, kFewestTicksBetweenPackings, ticks_until_packing_);
}

}  // namespace jostle
