#include "host/api/conclude.hpp"

#include <algorithm>
#include <cmath>

#include "host/expression/reductions.hpp"
#include "host/expression/vectors.hpp"
#include "host/run/sample.hpp"

namespace jostle {
namespace {

/// Some tens of milliseconds.
constexpr double kSampleBudget = 3e7;

int shown_coordinates(const Recording& recording) {
  return recording.dimensions > kMostWrittenOut ? 0 : recording.dimensions;
}

/// It also stops at a state that is not finite. Further slots keep whether the last gradient was NaN, and the last x.
Recording stopping_at_divergence(Recording recording) {
  Tape tape(recording.nodes);
  const auto node = [&](int id) { return Value{&tape, id}; };
  const auto sum = [](Value value) { return algebra::sum_of({value}); };
  Value zero_if_finite = tape.literal(0);
  for (std::size_t slot = 0; slot < recording.state.size(); ++slot) {
    const Value state = node(recording.state[slot]);
    if (!recording.starts_infinite(slot)) zero_if_finite = zero_if_finite + sum(state - state);
  }
  Value stop = is_nan(zero_if_finite);
  for (const int exit : recording.exits) stop = stop + tape.record(Op::not_equal, node(exit), tape.literal(0));
  recording.exits = {stop.id};
  Value nan_gradient = tape.literal(0);
  for (const int id : recording.gradient) nan_gradient = nan_gradient + sum(is_nan(node(id)));
  recording.add_state(tape);
  recording.next.back() = nan_gradient.id;
  for (int i = 0; i < shown_coordinates(recording); ++i) {
    recording.add_state(tape);
    recording.next.back() = (node(recording.state[i]) + 0).id;
  }
  recording.nodes = tape.nodes();
  return recording;
}

void keep_earliest(const Plan& plan, StateTable table, std::optional<Evidence::Divergence>& earliest) {
  const int slots = plan.state_size();
  const std::vector<int> watched = plan.watched_slots();
  for (std::int64_t i = 0; i < table.trajectories; ++i) {
    const auto step = static_cast<std::int64_t>(table.stop_step(0, i));
    const bool finite = std::ranges::all_of(watched, [&](int slot) { return std::isfinite(table.at(0, slot, i)); });
    if (finite || step < 0 || (earliest && earliest->step <= step)) continue;
    earliest = {step};
    for (int coordinate = 0; coordinate < shown_coordinates(plan.recording) && table.at(0, slots, i) != 0; ++coordinate)
      earliest->x_of_nan_gradient.push_back(table.at(0, slots + 1 + coordinate, i) + 0.0);
  }
}

std::optional<Evidence::Divergence> find_first_divergence(const Plan& plan, const Result& result) {
  if (std::ranges::count(result.diverged, 0) == plan.cells) return std::nullopt;
  Sample sample(plan, stopping_at_divergence(plan.recording), kSampleBudget);
  std::optional<Evidence::Divergence> earliest;
  // Each group goes through all cells before the next, since an early find shortens every later run.
  for (Span group = first_trajectories(plan); !group.empty();
       group = intersect({group.end, group.end + group.size()}, plan.trajectories)) {
    for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
      if (result.diverged[cell] == 0) continue;
      if (!sample.has_budget()) return earliest;
      const bool finished =
          sample.run(cell, group, earliest ? std::max<std::int64_t>(earliest->step, 1) : plan.ticks());
      keep_earliest(plan, sample.state(), earliest);
      if (!finished) return earliest;
    }
  }
  if (earliest) earliest->is_first = true;
  return earliest;
}

std::vector<Evidence::Sizes> sample_sizes(const Plan& plan, const Result& result) {
  const int dimensions = plan.recording.dimensions;
  bool observed = true;
  for (int slot = 0; observed && slot < (plan.recording.has_v() ? 2 : 1) * dimensions; ++slot)
    observed = observed && series_of_state(plan, result, slot) != nullptr;
  if (!plan.single || observed) return {};
  Sample sample(plan, plan.recording, kSampleBudget);
  std::vector<Evidence::Sizes> sizes;
  for (std::int64_t cell = 0; cell < plan.cells && sample.has_budget(); ++cell) {
    sample.run(cell, first_trajectories(plan), plan.ticks());
    const StateTable table = sample.state();
    // Unlike a mean, the median is not carried away by one heavy tail.
    const auto median_size = [&](int slot) {
      std::vector<double> values(&table.at(0, slot, 0), &table.at(0, slot, 0) + table.trajectories);
      for (double& value : values) value = std::isnan(value) ? 0 : std::abs(value);
      std::ranges::sort(values);
      return values[values.size() / 2];
    };
    for (int i = 0; i < value_count(dimensions); ++i)
      sizes.push_back({median_size(i), plan.recording.has_v() ? median_size(dimensions + i) : 0});
  }
  return sizes;
}

}  // namespace

Result conclude(const Plan& plan, Summary summary) {
  Evidence evidence{.coarse_quantile = summary.coarse_quantile()};
  Result result = std::move(summary).finish();
  // Merging has neither a functor nor the data, and must give the same notes.
  if (!plan.study.functor && plan.study.data.empty()) {
    evidence.divergence = find_first_divergence(plan, result);
    evidence.sampled_sizes = sample_sizes(plan, result);
  }
  result.notes = notes_on(plan, result, evidence);
  return result;
}

Result summarise(const Plan& plan, Forest& forest, const InterruptCheck& check) {
  Summary summary(plan);
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    if (check) check();
    summary.add(cell, forest.take(cell));
  }
  return conclude(plan, std::move(summary));
}

}  // namespace jostle
