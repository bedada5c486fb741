// The program that each stage of multilevel splitting runs.
#pragma once

#include <cstdint>

#include "host/plan/plan.hpp"

namespace jostle {

/// What each repeat gives. Their moments follow a tally's endings.
enum class Estimate : std::uint8_t {
  probability,
  /// Times the mean step of the exit. The next adds `steps` to that mean, which gives its covariance with the first.
  weighted_time,
  weighted_later_time,
  /// Of leaving after step `steps` / 2.
  late_probability,
  /// 1 if some stage had no survivor.
  died_out,
  /// The chance that two of those that arrived descend from one walker of the first stage.
  kinship,
  stages,
  /// 1 if the pilot's score stopped rising short of the exit.
  stalled,
  updates,
  count,
};

/// A study's walkers keep their own step, the level that they are to reach, the best score that they have had, and the
/// number of their first ancestor.
/// They also stop at the study's last step, and at their level.
struct StagePlan : Plan {
  /// Tick 0 would start them afresh.
  static constexpr std::int64_t kFirstTick = model::kStepsPerBlock;

  explicit StagePlan(const Plan& plan);

  int level_slot, best_slot, ancestor_slot;
  int rare_exit, level_exit;
};

}  // namespace jostle
