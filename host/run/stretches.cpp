#include "host/run/stretches.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <utility>

namespace jostle {
namespace {

/// A stretch is long enough that starting its threads costs little.
constexpr double kSlicesInAStretch = 4;
constexpr double kMostStretchBytes = 1 << 27;

double empty_tally_bytes(const Plan& plan) {
  const double per_column = sizeof(model::Moments<double>) + (plan.has_quantiles() ? sizeof(Sketch) : 0);
  return sizeof(model::Moments<double>) * static_cast<double>(plan.ending_count()) + 8.0 * plan.density_counters() +
         static_cast<double>(plan.rows.count()) * (per_column * static_cast<double>(plan.observable_count()) +
                                                   8 * static_cast<double>(plan.counters_per_row()));
}

void merge_columns(const Plan& plan, const std::vector<Tally*>& tallies, Span columns, bool thin) {
  std::vector<Sketch*> sketches(tallies.size());
  for (std::int64_t column = columns.begin; column < columns.end; ++column) {
    std::ranges::transform(tallies, sketches.begin(), [&](Tally* tally) { return &tally->sketches[column]; });
    *sketches[0] = merge(sketches);
    if (thin) sketches[0]->thin(plan.quantile_levels);
  }
}

}  // namespace

double tally_bytes(const Plan& plan) {
  const double thinned =
      plan.has_quantiles() ? sizeof(Sketch::Bucket) * static_cast<double>(plan.quantile_levels.size() + 4) : 0;
  return empty_tally_bytes(plan) + thinned * static_cast<double>(plan.columns());
}

StretchSize choose_stretch_size(const Plan& plan, std::int64_t trajectories, const WorkerSizes& workers) {
  const auto held = static_cast<double>(trajectories);
  const double in_task = std::min(static_cast<double>(workers.task.trajectories), held);
  const double tasks = std::ceil(held / std::max(in_task, 1.0));
  const auto task_cells = static_cast<double>(std::min(workers.task.cells, plan.cells));
  // Each worker has a task in hand, and finished ones wait for their siblings at each level of the tree.
  const double tallies = task_cells * (std::min<double>(workers.count, tasks * static_cast<double>(plan.cells)) +
                                       std::log2(std::max(tasks, 1.0)));
  StretchSize whole{plan.cells, plan.ticks(), tallies * tally_bytes(plan)};
  // A task that has all of its cells' trajectories thins each row as it goes.
  if (!plan.has_quantiles() || (tasks <= 1 && trajectories == plan.trajectories.size())) return whole;
  whole.bytes += tallies * static_cast<double>(plan.columns()) * sketch_bytes(held);

  const double allowed = std::min(kSlicesInAStretch * workers.budget.bytes * workers.count, kMostStretchBytes);
  const double cells =
      std::min(std::max(task_cells, std::ceil(2 * workers.count / tasks)), static_cast<double>(plan.cells));
  const double row_bytes = cells * tasks * static_cast<double>(plan.observable_count()) * sketch_bytes(in_task);
  const double rows = std::max(std::floor(allowed / row_bytes), 1.0);
  const double bytes =
      rows * row_bytes + cells * (tally_bytes(plan) + tasks * empty_tally_bytes(plan) + 8 * held * plan.state_slots());
  if (whole.bytes < 2 * bytes) return whole;
  const double ticks = std::min(rows * plan.rows.spacing(), static_cast<double>(plan.ticks()));
  return {static_cast<std::int64_t>(cells),
          divide_up(static_cast<std::int64_t>(ticks), model::kStepsPerBlock) * model::kStepsPerBlock, bytes};
}

Stretch next_stretch(const Plan& plan, const Ledger& ledger, StretchSize size) {
  std::int64_t first_cell = plan.cells;
  for (const Task& task : ledger.pending) first_cell = std::min(first_cell, task.cells.begin);
  // Groups are aligned, so that none takes in new cells while its own are under way.
  const std::int64_t group = first_cell / size.cells * size.cells;
  const Span cells{first_cell, std::min(group + size.cells, plan.cells)};
  std::int64_t tick = plan.ticks();
  for (const Task& task : ledger.pending) {
    if (task.cells.begin < cells.end) tick = std::min(tick, task.tick);
  }
  return {cells, {tick, std::min(tick + size.ticks, plan.ticks())}};
}

std::vector<Task> take_tasks(const Plan& plan, Ledger& ledger, Stretch stretch) {
  std::vector<Task> taken;
  for (Task& task : std::exchange(ledger.pending, {})) {
    const bool inside =
        task.cells.begin < stretch.cells.end && (task.tick < stretch.ticks.end || stretch.ticks.end == plan.ticks());
    if (inside && task.cells.end > stretch.cells.end)
      ledger.pending.push_back(task.split_cells(plan, stretch.cells.end - task.cells.begin));
    (inside ? taken : ledger.pending).push_back(std::move(task));
  }
  return taken;
}

void finish_rows(const Plan& plan, Ledger& ledger, Stretch stretch, int threads) {
  for (std::int64_t cell = stretch.cells.begin; cell < stretch.cells.end; ++cell) {
    std::vector<Tally*> tallies;
    std::int64_t held = 0;
    std::int64_t reached = plan.ticks();
    for (Task& task : ledger.pending) {
      if (!task.cells.contains(cell)) continue;
      reached = std::min(reached, task.tick);
      held += task.trajectories(plan).size();
      if (task.tick > 0) tallies.push_back(&task.tallies[cell - task.cells.begin]);
    }
    if (tallies.empty() || reached <= stretch.ticks.begin) continue;
    for (Forest::Root& root : ledger.done.roots(cell)) {
      held += intersect(root.subtree.span(), plan.trajectories).size();
      tallies.push_back(&root.tally);
    }
    const Span rows = plan.rows_in({stretch.ticks.begin, reached});
    const auto first_column = [&](int thread) {
      return rows.begin * plan.observable_count() + rows.size() * plan.observable_count() * thread / threads;
    };
    const auto merge_share = [&](int thread) {
      merge_columns(plan, tallies, {first_column(thread), first_column(thread + 1)}, held == plan.trajectories.size());
    };
    std::vector<std::future<void>> helpers;
    for (int thread = 1; thread < threads; ++thread)
      helpers.push_back(std::async(std::launch::async, merge_share, thread));
    merge_share(0);
    for (std::future<void>& helper : helpers) helper.get();
  }
}

}  // namespace jostle
