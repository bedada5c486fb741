// What a back end does: it runs one slice.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/backends/interface/slicing.hpp"
#include "host/tally/tally.hpp"
#include "jostle/errors.hpp"

namespace jostle {

/// The trajectories are all that some subtree holds, and each statistic of a slice is that subtree's node.
struct Slice {
  Span cells;
  Span trajectories;
  Span ticks;
  /// The state is needed afterwards.
  bool keep_state = false;
};

/// A card that cannot go on. Only the state that its runners held is lost, so others may take over.
class GpuFailure : public Failure {
 public:
  GpuFailure(int number, const std::string& reason, const std::string& advice)
      : Failure(advice.empty() ? reason : reason + "; " + advice), number_(number), reason_size_(reason.size()) {}

  [[nodiscard]] int number() const { return number_; }
  /// The message without its advice.
  [[nodiscard]] std::string reason() const { return {what(), reason_size_}; }

 private:
  int number_;
  std::size_t reason_size_;
};

/// One thread uses a runner at a time. It holds the state between the slices of a task.
class Runner {
 public:
  virtual ~Runner() = default;
  [[nodiscard]] virtual Budget budget() const = 0;
  /// One on the same hardware, which may be used once this one's state is no longer needed.
  [[nodiscard]] virtual std::unique_ptr<Runner> another_for(const Ensemble& ensemble) const = 0;
  /// Whether it may throw GpuFailure, so that its task is worth keeping a copy of.
  [[nodiscard]] virtual bool may_fail() const { return false; }
  /// How this runner's thread merges its finished tasks with others.
  [[nodiscard]] virtual MergeNodes merge_function() const = 0;

  /// Starts a slice ahead of its run(), if this runner can, and returns whether it did. Up to two may wait, and they
  /// must be run in order before anything else is asked of it.
  virtual bool queue(const Slice& /*slice*/) { return false; }

  /// Writes the slice's rows into each cell's tally and, with the last tick, its endings. If `keys` is not empty, it
  /// gets every observed value's ordered_key, as [cell][row][observable][trajectory]. Returns how many of the cells'
  /// trajectories have yet to stop.
  virtual std::int64_t run(const Slice& slice, std::span<Tally> tallies, std::span<std::uint64_t> keys) = 0;

  /// As a StateTable.
  virtual void set_state(std::vector<double> state) = 0;
  virtual std::vector<double> state() = 0;
};

}  // namespace jostle
