// What a back end does: it runs one slice.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/run/slicing.hpp"
#include "host/run/tally.hpp"

namespace jostle {

/// The trajectories are all that some subtree holds, and each statistic of a slice is that subtree's node.
struct Slice {
  Span cells;
  Span trajectories;
  Span ticks;
  /// The state is needed afterwards.
  bool keep_state = false;
};

/// One thread uses a runner at a time. It holds the state between the slices of a task.
class Runner {
 public:
  virtual ~Runner() = default;
  [[nodiscard]] virtual Budget budget() const = 0;

  /// Writes the slice's rows into each cell's tally and, with the last tick, its endings. If `keys` is not empty, it
  /// gets every observed value's ordered_key, as [cell][row][observable][trajectory]. Returns whether any trajectory
  /// has yet to stop.
  virtual bool run(const Slice& slice, std::span<Tally> tallies, std::span<std::uint64_t> keys) = 0;

  /// As a StateTable.
  virtual void set_state(std::vector<double> state) = 0;
  virtual std::vector<double> state() = 0;
};

}  // namespace jostle
