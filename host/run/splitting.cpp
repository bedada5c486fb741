#include "host/run/splitting.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "host/study/limits.hpp"

namespace jostle {
namespace {

using Moments = model::Moments<double>;
/// Cells done, stage and tick.
constexpr std::int64_t kProgressWords = 3;

/// Those of the repeats whose first walker has one of these indices.
Span walkers_among(const Plan& plan, Span trajectories) {
  const auto repeats_before = [&](std::int64_t index) {
    return std::min(divide_up(index - plan.trajectories.begin, kWalkers), plan.trajectories.size() / kWalkers);
  };
  return {plan.trajectories.begin + repeats_before(trajectories.begin) * kWalkers,
          plan.trajectories.begin + repeats_before(trajectories.end) * kWalkers};
}

/// Tasks start at different cells, so that their threads do not all wait for one pilot.
std::int64_t cell_in_turn(const Task& task, Span walkers, std::int64_t turn) {
  return task.cells.begin + (walkers.begin / walkers.size() + turn) % task.cells.size();
}

/// Of values that lie kWalkers apart in the tree, from the index `first`.
Moments merged(std::span<const double> values, std::int64_t first) {
  if (values.size() == 1) return model::leaf(values[0], true);
  const Subtree whole = Subtree::around({first, first + (std::ssize(values) - 1) * kWalkers + 1}, 0);
  const std::int64_t lower = divide_up(whole.upper().start - first, kWalkers);
  return model::merge(merged(values.first(lower), first), merged(values.subspan(lower), first + lower * kWalkers));
}

}  // namespace

void Splitting::advance(Task& task, const std::function<bool()>& keep_going) {
  const Span walkers = walkers_among(plan_, task.trajectories(plan_));
  if (walkers.empty()) {
    task.tick = plan_.ticks_of_work();
    return;
  }
  Progress progress = progress_of(task, walkers);
  double share_of_cell = 0;
  while (progress.cells_done < task.cells.size()) {
    const std::int64_t cell = progress.walkers.cell = cell_in_turn(task, walkers, progress.cells_done);
    const Levels* levels = pilots_.of_cell(cell).find(stages_, keep_going);
    if (levels == nullptr) break;
    if (!run_stages(progress, *levels, keep_going)) {
      share_of_cell = static_cast<double>(progress.walkers.stage) / static_cast<double>(levels->values.size());
      break;
    }
    write_estimates(progress, *levels, task.tallies[cell - task.cells.begin]);
    progress = {.cells_done = progress.cells_done + 1, .walkers = {.indices = walkers}};
    if (!keep_going()) break;
  }
  task.state = as_state(progress);
  const double share =
      (static_cast<double>(progress.cells_done) + share_of_cell) / static_cast<double>(task.cells.size());
  const auto counted =
      static_cast<std::int64_t>(share * static_cast<double>(plan_.ticks_of_work() - plan_.ticks() - 1));
  task.tick =
      progress.cells_done == task.cells.size() ? plan_.ticks_of_work() : std::max(task.tick, plan_.ticks() + counted);
}

bool Splitting::run_stages(Progress& progress, const Levels& levels, const std::function<bool()>& keep_going) {
  Walkers& walkers = progress.walkers;
  const std::int64_t repeats = walkers.indices.size() / kWalkers;
  if (walkers.state.empty()) {
    stages_.start(walkers);
    progress.probabilities.assign(repeats, 1);
    progress.updates.assign(repeats, 0);
  }
  while (true) {
    if (walkers.tick == StagePlan::kFirstTick) stages_.set_level(walkers, levels.values.at(walkers.stage));
    if (!stages_.run(walkers, keep_going)) return false;
    const StateTable table = stages_.table_of(walkers);
    for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
      const double* ticks = &table.at(0, table.stop_slot(), repeat * kWalkers);
      progress.updates[repeat] += std::accumulate(ticks, ticks + kWalkers, 0.0) - kWalkers * StagePlan::kFirstTick;
    }
    if (walkers.stage + 1 == std::ssize(levels.values)) return true;
    std::ranges::transform(stages_.copy_those_that_passed(walkers), progress.probabilities,
                           progress.probabilities.begin(), std::multiplies{});
    if (!keep_going()) return false;
  }
}

void Splitting::write_estimates(Progress& progress, const Levels& levels, Tally& tally) const {
  const StateTable table = stages_.table_of(progress.walkers);
  const auto steps = static_cast<double>(plan_.study.steps);
  std::array<std::vector<double>, static_cast<std::size_t>(Estimate::count)> estimates;
  const auto add = [&](Estimate which, double value) {
    estimates.at(static_cast<std::size_t>(which)).push_back(value);
  };
  for (std::int64_t repeat = 0; repeat < std::ssize(progress.probabilities); ++repeat) {
    double arrived = 0;
    double late = 0;
    double total_time = 0;
    std::map<double, double> descendants;
    for (std::int64_t i = repeat * kWalkers; i < (repeat + 1) * kWalkers; ++i) {
      if (table.exit_taken(0, i) != stages_.plan().rare_exit) continue;
      const double time = table.at(0, stages_.plan().clock, i);
      ++arrived;
      ++descendants[table.at(0, stages_.plan().ancestor_slot, i)];
      late += 2 * time > steps ? 1 : 0;
      total_time += time;
    }
    const double weight = progress.probabilities[repeat] / kWalkers;
    add(Estimate::probability, weight * arrived);
    add(Estimate::weighted_time, weight * total_time);
    add(Estimate::weighted_later_time, weight * (total_time + arrived * steps));
    add(Estimate::late_probability, weight * late);
    add(Estimate::died_out, arrived == 0 ? 1 : 0);
    double kinship = 0;
    for (const auto& [ancestor, count] : descendants) kinship += count / arrived * (count / arrived);
    add(Estimate::kinship, kinship);
    add(Estimate::stages, static_cast<double>(levels.values.size()));
    add(Estimate::stalled, levels.stalled ? 1 : 0);
    add(Estimate::updates, progress.updates[repeat]);
  }
  std::ranges::transform(estimates, tally.moments.end() - plan_.estimate_count, [&](const std::vector<double>& values) {
    return merged(values, progress.walkers.indices.begin);
  });
}

std::vector<double> Splitting::as_state(const Progress& progress) {
  std::vector state{static_cast<double>(progress.cells_done), static_cast<double>(progress.walkers.stage),
                    static_cast<double>(progress.walkers.tick)};
  for (const std::vector<double>* part : {&progress.probabilities, &progress.updates, &progress.walkers.state})
    state.insert(state.end(), part->begin(), part->end());
  return state;
}

/// What does not fit the task starts again.
Splitting::Progress Splitting::progress_of(const Task& task, Span walkers) const {
  const std::vector<double>& state = task.state;
  Progress progress{.walkers = {.indices = walkers}};
  const auto is_within = [&](int word, std::int64_t least, std::int64_t end) {
    return state[word] >= static_cast<double>(least) && state[word] < static_cast<double>(end);
  };
  if (std::ssize(state) < kProgressWords || !is_within(0, 0, task.cells.size())) return progress;
  progress.cells_done = static_cast<std::int64_t>(state[0]);
  const std::int64_t repeats = walkers.size() / kWalkers;
  const StagePlan& plan = stages_.plan();
  if (std::ssize(state) != kProgressWords + 2 * repeats + walkers.size() * plan.state_slots() ||
      !is_within(1, 0, plan.rows.every) || !is_within(2, StagePlan::kFirstTick, plan.rows.steps))
    return progress;
  const auto first = state.begin() + kProgressWords;
  progress.probabilities.assign(first, first + repeats);
  progress.updates.assign(first + repeats, first + 2 * repeats);
  progress.walkers = {.indices = walkers,
                      .stage = static_cast<std::int64_t>(state[1]),
                      .tick = static_cast<std::int64_t>(state[2]),
                      .state = {first + 2 * repeats, state.end()}};
  return progress;
}

}  // namespace jostle
