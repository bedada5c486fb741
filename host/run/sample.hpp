// A few trajectories, run again on the CPU to learn what a result does not hold. What it finds depends on the study
// alone, so it is the same wherever the study ran.
#pragma once

#include <functional>

#include "host/backends/interface/runner.hpp"
#include "host/plan/plan.hpp"

namespace jostle {

class Sample {
 public:
  /// Gets ticks, and their keys as [tick][observable][trajectory].
  using KeySink = std::function<void(Span ticks, std::span<const std::uint64_t> keys)>;

  /// `recording` replaces the plan's own. `budget` is for all runs together, in ticks of the reference problem.
  Sample(const Plan& plan, Recording recording, double budget, bool with_keys = false);

  /// Runs up to this tick, or until all have stopped. Returns false if the budget ran out first.
  bool run(std::int64_t cell, Span trajectories, std::int64_t end_tick, const KeySink& on_keys = {});
  /// After the last run.
  [[nodiscard]] StateTable state() { return plan_.state_table(state_.data(), trajectories_); }
  [[nodiscard]] bool has_budget() const { return budget_ > 0; }

  /// A functor that was read from a file cannot.
  static bool can_run(const Plan& plan);

 private:
  Plan plan_;
  double budget_;
  std::unique_ptr<Runner> runner_;
  std::vector<double> state_;
  std::int64_t trajectories_ = 0;
};

/// As many as one tile or two hold, or fewer where each is costly.
std::int64_t trajectories_in_a_sample(const Plan& plan);
/// That many of the study's first.
Span first_trajectories(const Plan& plan);

}  // namespace jostle
