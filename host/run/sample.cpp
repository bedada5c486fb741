#include "host/run/sample.hpp"

#include "host/backends/cpu/targets.hpp"
#include "jostle/compiled_gradient.hpp"

namespace jostle {
namespace {

constexpr std::int64_t kTicksAtOnce = 64;

}  // namespace

Sample::Sample(const Plan& plan, Recording recording, double budget, bool with_keys) : plan_(plan), budget_(budget) {
  plan_.recording = std::move(recording);
  plan_.drop_counts_and_traces();
  plan_.recording.requirements.clear();
  plan_.compile();
  // A tally has every row, so a sample that is to give each tick's keys is cut to what its budget can reach.
  if (with_keys)
    plan_.rows.steps = std::min<std::int64_t>(
        plan.rows.steps, static_cast<std::int64_t>(budget / static_cast<double>(trajectories_in_a_sample(plan))));
  plan_.rows.every = with_keys ? 1 : plan_.ticks();
  runner_ = cpu::best_target().make_runner(plan_);
}

bool Sample::run(std::int64_t cell, Span trajectories, std::int64_t end_tick, const KeySink& on_keys) {
  std::vector tallies{Tally(plan_)};
  std::vector<std::uint64_t> keys;
  end_tick = std::min(end_tick, plan_.ticks());
  bool any_running = true;
  std::int64_t tick = 0;
  do {
    const Span ticks{tick, std::min(tick + kTicksAtOnce, end_tick)};
    if (on_keys) keys.resize(ticks.size() * plan_.observable_count() * trajectories.size());
    any_running = runner_->run({{cell, cell + 1}, trajectories, ticks, true}, tallies, keys) > 0;
    if (on_keys) on_keys(ticks, keys);
    const std::int64_t lanes = std::max<std::int64_t>(trajectories.size(), plan_.smallest_subtree());
    budget_ -= static_cast<double>(lanes * std::max(ticks.size(), kTicksAtOnce / 4)) * plan_.cost();
    tick = ticks.end;
  } while (any_running && tick < end_tick && has_budget());
  state_ = runner_->state();
  trajectories_ = trajectories.size();
  return !any_running || tick == end_tick;
}

bool Sample::can_run(const Plan& plan) { return !plan.study.functor || plan.study.functor->float64.on_host != nullptr; }

std::int64_t trajectories_in_a_sample(const Plan& plan) {
  constexpr double kMostCost = 1 << 12;
  constexpr double kMost = 1 << model::kSinglePrecisionLevels;
  return std::llround(plan.has_loops ? std::clamp(kMostCost / plan.cost(), 1.0, kMost) : kMost);
}

Span first_trajectories(const Plan& plan) {
  return intersect(plan.trajectories,
                   {plan.trajectories.begin, plan.trajectories.begin + trajectories_in_a_sample(plan)});
}

}  // namespace jostle
