#include "host/run/task.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace jostle {
namespace {

double ticks_left_in(const Plan& plan, const std::vector<Task>& tasks) {
  double total = 0;
  for (const Task& task : tasks) total += task.ticks_left(plan);
  return total;
}

/// Its walkers do not divide as its trajectories do.
void start_any_splitting_again(const Plan& plan, Task& task) {
  if (task.tick < plan.ticks()) return;
  task.tick = plan.ticks();
  task.state.clear();
  for (Tally& tally : task.tallies) std::fill_n(tally.moments.rbegin(), plan.estimate_count, model::Moments<double>{});
}

void cover(const Plan& plan, Subtree subtree, Span wanted, std::vector<Task>& tasks) {
  const Span held = intersect(subtree.span(), plan.trajectories);
  if (intersect(held, wanted).empty()) return;
  if (intersect(held, wanted) == held) {
    tasks.push_back({{0, plan.cells}, subtree});
    return;
  }
  cover(plan, subtree.upper(), wanted, tasks);
  cover(plan, subtree.lower(), wanted, tasks);
}

}  // namespace

double Task::width(const Plan& plan) const {
  return static_cast<double>(cells.size()) * static_cast<double>(trajectories(plan).size());
}

bool Task::spans_several_blocks(const Plan& plan) const {
  return Subtree::around(trajectories(plan), 0).level > plan.lowest_level();
}

Task Task::split_cells(const Plan& plan, std::int64_t kept) {
  start_any_splitting_again(plan, *this);
  Task rest{{cells.begin + kept, cells.end}, subtree, tick};
  cells.end = rest.cells.begin;
  if (tick == 0) return rest;
  const std::int64_t kept_values = std::ssize(state) / std::ssize(tallies) * kept;
  rest.state.assign(state.begin() + kept_values, state.end());
  state.resize(kept_values);
  std::move(tallies.begin() + kept, tallies.end(), std::back_inserter(rest.tallies));
  tallies.resize(kept);
  return rest;
}

Task Task::split_trajectories(const Plan& plan) {
  start_any_splitting_again(plan, *this);
  const std::int64_t before = trajectories(plan).size();
  subtree = Subtree::around(trajectories(plan), 0);
  Task rest{cells, subtree.upper(), tick};
  subtree = subtree.lower();
  if (tick == 0) return rest;
  // The rows so far stay whole with the lower half. The upper half's are empty, so they pass through the merge.
  rest.tallies.assign(cells.size(), Tally(plan));
  const std::int64_t kept = trajectories(plan).size();
  std::vector<double> lower;
  for (auto slot = state.begin(); slot != state.end(); slot += before) {
    lower.insert(lower.end(), slot, slot + kept);
    rest.state.insert(rest.state.end(), slot + kept, slot + before);
  }
  state = std::move(lower);
  return rest;
}

double Ledger::ticks_left(const Plan& plan) const { return ticks_left_in(plan, pending); }

Span share_of(const Plan& plan, Shard shard) {
  const std::int64_t first = plan.trajectories.begin >> plan.lowest_level();
  const std::int64_t blocks = ((plan.trajectories.end - 1) >> plan.lowest_level()) + 1 - first;
  const auto edge = [&](std::int64_t i) {
    const std::int64_t block = first + blocks / shard.count * i + divide_up(blocks % shard.count * i, shard.count);
    return block == first + blocks ? plan.trajectories.end
                                   : std::max(block << plan.lowest_level(), plan.trajectories.begin);
  };
  return {edge(shard.index), edge(shard.index + 1)};
}

std::vector<Task> tasks_for(const Plan& plan, Span trajectories) {
  std::vector<Task> tasks;
  cover(plan, Subtree::around(plan.trajectories, plan.lowest_level()), trajectories, tasks);
  return tasks;
}

std::vector<std::vector<Task>> partition(const Plan& plan, std::vector<Task> tasks, std::span<const double> weights) {
  const double ticks_per_weight = ticks_left_in(plan, tasks) / std::reduce(weights.begin(), weights.end());
  std::vector<double> ends;
  auto slack = math::infinity<double>();
  for (const double weight : weights) {
    ends.push_back((ends.empty() ? 0 : ends.back()) + weight * ticks_per_weight);
    if (weight > 0) slack = std::min(slack, weight * ticks_per_weight / 256);
  }
  const auto last_with_weight = std::ranges::lower_bound(ends, ends.back());
  const auto share_at = [&](double position) {
    return std::upper_bound(ends.begin(), last_with_weight, std::max(position, 0.0)) - ends.begin();
  };
  std::vector<std::vector<Task>> parts(weights.size());
  double given = 0;
  while (!tasks.empty()) {
    Task task = std::move(tasks.back());
    tasks.pop_back();
    // Only a task that straddles two shares is split, so the pieces stay large enough for a GPU.
    const double size = task.ticks_left(plan);
    const bool straddles = share_at(given + slack) < share_at(given + size - slack);
    if (straddles && (task.spans_several_blocks(plan) || task.cells.size() > 1)) {
      // Cells differ in cost under a stop, so trajectories divide more evenly. But a cell that is split keeps its
      // sketches.
      const bool by_cells = !task.spans_several_blocks(plan) || (plan.has_quantiles() && task.cells.size() > 1);
      tasks.push_back(by_cells ? task.split_cells(plan, task.cells.size() / 2) : task.split_trajectories(plan));
      tasks.push_back(std::move(task));
      continue;
    }
    parts[share_at(given + size / 2)].push_back(std::move(task));
    given += size;
  }
  for (std::vector<Task>& tasks_of_rank : parts) std::ranges::reverse(tasks_of_rank);
  return parts;
}

}  // namespace jostle
