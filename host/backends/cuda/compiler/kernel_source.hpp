#pragma once

#include <string>

#include "host/plan/ensemble.hpp"
#include "kernels/cuda/launches.hpp"

namespace jostle::cuda {

/// The text of a kernel named `steps`. It is printed from the tape alone: it holds nothing that a user typed, and none
/// of the study's settings, so studies of one form share it.
std::string kernel_source(const Ensemble& ensemble, Shape shape, bool with_keys, bool is_packed = false);

/// The same for a program with loops, in which this many threads share each trajectory.
std::string team_source(const Ensemble& ensemble, int team, bool with_keys);

}  // namespace jostle::cuda
