#pragma once

#include "host/backends/interface/runner.hpp"

namespace jostle {

/// What the back ends that run on the host share. Each adds only the stepping and the rows.
class HostRunner : public Runner {
 public:
  explicit HostRunner(const Ensemble& ensemble) : ensemble_(ensemble) {}

  std::int64_t run(const Slice& slice, std::span<Tally> tallies, std::span<std::uint64_t> keys) final;
  void set_state(std::vector<double> state) final { state_ = std::move(state); }
  std::vector<double> state() final { return state_; }

 protected:
  /// Reads `state` unless the slice starts at tick 0, and writes it if the slice keeps it. `keys`, if not null, starts
  /// out as all absent.
  virtual std::int64_t advance(const Slice& slice, StateTable state, std::span<Tally> tallies, std::uint64_t* keys) = 0;
  /// One ending's node over a state table whose first trajectory has the index `first`.
  virtual model::Moments<double> reduce_ending(const Endings& endings, std::int64_t cell, int ending,
                                               std::int64_t first) = 0;
  /// Adds a slice's products to the sums of these trajectories, and then finishes it for them.
  virtual void correlate(const LagSlice& lags, std::int64_t cell, Span trajectories) = 0;
  /// Of the slice that is advancing.
  [[nodiscard]] const TraceSinks& trace_sinks() const { return trace_sinks_; }
  [[nodiscard]] const Ensemble& ensemble() const { return ensemble_; }

 private:
  void correlate_survivors(const LagSlice& lags, std::int64_t cell);

  const Ensemble& ensemble_;
  std::vector<double> state_, traces_;
  TraceSinks trace_sinks_{};
};

}  // namespace jostle
