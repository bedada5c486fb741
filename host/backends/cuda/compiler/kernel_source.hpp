#pragma once

#include <string>

#include "host/plan/plan.hpp"
#include "kernels/cuda/launches.hpp"

namespace jostle::cuda {

/// The text of a kernel named `steps`. It is printed from the tape alone: it holds nothing that a user typed, and none
/// of the study's settings, so studies of one form share it.
std::string kernel_source(const Plan& plan, Shape shape, bool with_keys);

/// Whether a kernel that was compiled ahead of time can run the study.
bool is_plain_momentum(const Plan& plan);

/// As much in each thread as its registers hold, but not so much that the card is left with too few threads.
Shape choose_shape(const Plan& plan, int multiprocessors, bool precompiled);

}  // namespace jostle::cuda
