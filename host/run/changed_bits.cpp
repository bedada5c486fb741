#include "host/run/changed_bits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/run/sample.hpp"
#include "host/support/canonical.hpp"
#include "host/support/encoding.hpp"

namespace jostle {
namespace {

constexpr double kBudget = 5e7;
constexpr const char* kExpressionsChanged =
    "one of its expressions meets a tie, a zero, an overflow or a NaN that is now handled rightly, or has a safer form";

int counter_of_version_1(double value, model::BinRange range, const HistogramLayout& layout) {
  const auto scaled = [&](double a) { return layout.logarithmic ? math::log(std::max(a, 0.0)) : a; };
  if (scaled(value) < range.origin) return 0;
  if (!(scaled(value) <= scaled(range.high))) return layout.bins + (std::isnan(value) ? 2 : 1);
  return std::min(static_cast<int>((scaled(value) - range.origin) * range.bins_per_unit) + 1, layout.bins);
}

/// A finished cell holds its quantiles, and not the buckets to take them from again.
bool has_quantile_of_wrong_rank(const Plan& plan, const Tally& tally) {
  for (std::int64_t row = 0; row < plan.rows.count() && !tally.quantiles.empty(); ++row) {
    const double count = tally.moments[row * plan.observable_count()].count;
    for (const double level : plan.study.quantiles) {
      const auto old_rank = std::max(static_cast<std::int64_t>(std::ceil(level * count)), std::int64_t{1});
      if (count > 0 && old_rank != rank_of_quantile(level, static_cast<std::int64_t>(count))) return true;
    }
  }
  return false;
}

Recording observing_averages_too(Recording recording) {
  recording.observables.append_range(recording.averages);
  return recording;
}

/// One cell's first trajectories.
struct Trace {
  std::uint32_t checksum = 0;
  bool diverged = false, changes_bin = false;
};

Trace trace(const Plan& plan, Sample& sample, std::int64_t cell, std::int64_t end_tick) {
  const Span trajectories = first_trajectories(plan);
  const std::vector<model::BinRange> ranges = plan.bin_ranges({cell, cell + 1});
  Trace found;
  const auto add = [&](auto values) {
    found.checksum = checksum({reinterpret_cast<const char*>(values.data()), values.size_bytes()}, found.checksum);
  };
  sample.run(cell, trajectories, end_tick, [&](Span ticks, std::span<const std::uint64_t> keys) {
    add(keys);
    const Span rows = plan.rows_in(ticks);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const auto of_row = keys.subspan((plan.rows.step_of(row) - ticks.begin) * keys.size() / ticks.size());
      for (std::size_t i = 0; i < ranges.size(); ++i) {
        const HistogramLayout& layout = plan.histograms[i];
        for (const std::uint64_t key : of_row.subspan(layout.observable * trajectories.size(), trajectories.size())) {
          const double value = model::value_of_key(key);
          found.changes_bin |=
              key != model::kAbsentKey && counter_of_version_1(value, ranges[i], layout) !=
                                              model::counter_of(value, ranges[i], layout.bins, layout.logarithmic);
        }
      }
    }
  });
  const StateTable table = sample.state();
  const std::span state(table.data, table.model_slots * table.trajectories);
  std::ranges::transform(state, state.begin(), canonical);
  add(state);
  found.diverged = !std::ranges::all_of(state, [](double value) { return std::isfinite(value); });
  return found;
}

}  // namespace

std::string why_bits_have_changed(const Plan& plan, const Ledger& saved) {
  std::vector<bool> diverged(plan.cells);
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    for (const Forest::Root& root : saved.done.roots(cell)) {
      if (has_quantile_of_wrong_rank(plan, root.tally)) return "a quantile was taken one rank too high";
      if (root.tally.diverged > 0) diverged[cell] = true;
    }
  }
  for (const Task& task : saved.pending) {
    for (std::size_t i = 0; i < task.state.size(); ++i) {
      if (std::isnan(task.state[i])) diverged[task.cells.begin + i / (task.state.size() / task.cells.size())] = true;
    }
  }
  const Plan before = plan_of_stored(plan.study, 1);
  const Plan now = plan_of_stored(plan.study, kNumericsVersion);
  const bool same_tape = before.recording.nodes == now.recording.nodes;
  if (same_tape && plan.histograms.empty()) return {};
  if (!Sample::can_run(plan)) return same_tape ? "" : kExpressionsChanged;

  std::vector<std::int64_t> cells(plan.cells);
  std::ranges::iota(cells, 0);
  std::ranges::stable_partition(cells, [&](std::int64_t cell) { return diverged[cell]; });
  // Both get the same ticks, so neither may run out of budget in a cell.
  const double cost = static_cast<double>(now.smallest_subtree()) * std::max(before.cost(), now.cost());
  const auto ticks = std::clamp<std::int64_t>(static_cast<std::int64_t>(kBudget / cost) / plan.cells, 16,
                                              std::max<std::int64_t>(plan.ticks(), 16));
  cells.resize(std::clamp<std::int64_t>(static_cast<std::int64_t>(kBudget / cost) / ticks, 1, plan.cells));
  Sample old_sample(plan, observing_averages_too(before.recording), 4 * kBudget, true);
  Sample new_sample(plan, observing_averages_too(now.recording), 4 * kBudget, true);
  for (const std::int64_t cell : cells) {
    const Trace old_trace = trace(plan, old_sample, cell, ticks);
    const Trace new_trace = trace(plan, new_sample, cell, ticks);
    if (old_trace.checksum != new_trace.checksum) return kExpressionsChanged;
    if (new_trace.changes_bin) return "a value on the edge of a bin was counted in the bin beside it";
    if (!same_tape && diverged[cell] && !new_trace.diverged)
      return "some of its trajectories became NaN, which may no longer happen";
  }
  return {};
}

}  // namespace jostle
