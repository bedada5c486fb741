// The CPU code, compiled once for each instruction set and chosen at run time.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "jostle/model/operations.hpp"
#include "kernels/tables.hpp"

namespace jostle {
struct Plan;
class Runner;
}  // namespace jostle

namespace jostle::cpu {

struct Target {
  const char* name;
  std::unique_ptr<Runner> (*make_runner)(const Plan& plan);
  /// One operation on `count` lanes. Operands that it does not take may be null.
  void (*apply)(model::Op op, double* out, const double* a, const double* b, const double* c, int count);
  /// Merges each of `upper` into its `lower`.
  void (*merge)(model::Moments<double>* lower, const model::Moments<double>* upper, std::int64_t count);
  /// One ending's node over a state table whose first trajectory has this index.
  model::Moments<double> (*reduce_ending)(const Endings& endings, std::int64_t cell, int ending, std::int64_t first);
};

/// Those that this processor can run, fastest first.
std::span<const Target> supported_targets();

inline const Target& best_target() { return supported_targets().front(); }

}  // namespace jostle::cpu
