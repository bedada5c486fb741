#include "host/backends/interface/host_runner.hpp"

#include <algorithm>

namespace jostle {

std::int64_t HostRunner::run(const Slice& slice, std::span<Tally> tallies, std::span<std::uint64_t> keys) {
  const std::int64_t trajectories = slice.trajectories.size();
  std::ranges::fill(keys, model::kAbsentKey);
  if (slice.keep_state) state_.resize(slice.cells.size() * ensemble_.state_slots() * trajectories);
  const StateTable state = ensemble_.state_table(state_.data(), trajectories);

  const std::int64_t survivors = advance(slice, state, tallies, keys.empty() ? nullptr : keys.data());

  for (std::int64_t cell = 0; cell < slice.cells.size(); ++cell) {
    for (int i = 0; i < ensemble_.ending_count() && slice.ticks.end == ensemble_.ticks(); ++i) {
      tallies[cell].moments[ensemble_.columns() + i] =
          reduce_ending(ensemble_.endings(state), cell, i, slice.trajectories.begin);
    }
  }
  return survivors;
}

}  // namespace jostle
