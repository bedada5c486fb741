// Each function here throws InvalidInput before any work, Failure, or Interrupted (jostle/errors.hpp).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/execution.hpp"
#include "jostle/result.hpp"
#include "jostle/study.hpp"
#include "jostle/version.hpp"

namespace jostle {

JOSTLE_API Result simulate(const Study& study, const Execution& execution = {});

/// The closed-form moments of a study whose update and observables are linear in the state and the noise. `sem` is
/// the standard error that the study's number of trajectories would have.
JOSTLE_API Result exact(const Study& study, const Execution& execution = {});

/// The paths of the trajectories with these absolute indices, exactly as simulate() runs them.
JOSTLE_API Paths replay(const Study& study, const std::vector<std::int64_t>& trajectories,
                        const Execution& execution = {});

/// What is replayed if none are named: all of the study's trajectories, or its first eight.
JOSTLE_API std::vector<std::int64_t> trajectories_to_replay(const Study& study, bool all);

struct Check {
  enum class Outcome : std::uint8_t { passed, failed, skipped };
  std::string name;
  Outcome outcome = Outcome::skipped;
  std::string detail;
};

struct Validation {
  std::vector<Check> checks;
  /// No check failed.
  bool passed = true;
};

/// Compares the bytes of each available back end with those of `reference`, and the statistics with exact(). If the
/// execution names a back end, only that one is compared, and it must be available.
JOSTLE_API Validation validate(const Study& study, const Execution& execution = {});

}  // namespace jostle
