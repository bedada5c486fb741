#include "host/backends/interface/host_runner.hpp"

#include <algorithm>
#include <ranges>

namespace jostle {

std::int64_t HostRunner::run(const Slice& slice, std::span<Tally> tallies, std::span<std::uint64_t> keys) {
  const std::int64_t trajectories = slice.trajectories.size();
  std::ranges::fill(keys, model::kAbsentKey);
  if (slice.ticks.begin == 0 && !ensemble_.lags.empty()) state_.clear();
  if (slice.keep_state) state_.resize(slice.cells.size() * ensemble_.state_slots() * trajectories);
  const StateTable state = ensemble_.state_table(state_.data(), trajectories);
  Traces traces = ensemble_.traces_of(slice.ticks, trajectories);
  traces_.resize(std::max<std::size_t>(slice.cells.size() * traces.size_of_cell(), traces_.size()));
  traces.data = traces_.data();
  trace_sinks_ = {ensemble_.density_axes.data(), static_cast<int>(ensemble_.density_axes.size()), traces};

  const std::int64_t survivors = advance(slice, state, tallies, keys.empty() ? nullptr : keys.data());

  const std::vector<LagSlice> correlations = ensemble_.lag_slices(state, traces, slice.cells.size());
  for (std::int64_t cell = 0; cell < slice.cells.size(); ++cell) {
    for (const LagSlice& lags : correlations) correlate_survivors(lags, cell);
    for (int i = 0; i < ensemble_.ending_count() && slice.ticks.end == ensemble_.ticks(); ++i) {
      tallies[cell].moments[ensemble_.columns() + i] =
          reduce_ending(ensemble_.endings(state), cell, i, slice.trajectories.begin);
    }
  }
  return survivors;
}

/// A few that have stopped may stay inside a run, and their figures are never read.
void HostRunner::correlate_survivors(const LagSlice& lags, std::int64_t cell) {
  for (std::int64_t first = 0; first < lags.state.trajectories; first += Traces::kRun) {
    const Span some{first, std::min<std::int64_t>(first + Traces::kRun, lags.state.trajectories)};
    const auto is_running = [&](std::int64_t i) { return lags.state.stop_step(cell, i) == StateTable::kRunning; };
    if (std::ranges::none_of(std::views::iota(some.begin, some.end), is_running)) continue;
    correlate(lags, cell, some);
  }
}

}  // namespace jostle
