// The CPU code, compiled once for each instruction set and chosen at run time.
#pragma once

#include <memory>
#include <span>

#include "host/backends/interface/runner.hpp"

namespace jostle::cpu {

struct Target {
  const char* name;
  std::unique_ptr<Runner> (*make_runner)(const Ensemble& ensemble);
  /// For the host's side of a run on a GPU.
  ApplyToLanes apply;
  MergeNodes merge;
};

/// Those that this processor can run, fastest first.
std::span<const Target> supported_targets();

/// The fastest, unless the environment's JOSTLE_CPU_TARGET names another.
const Target& best_target();

}  // namespace jostle::cpu
