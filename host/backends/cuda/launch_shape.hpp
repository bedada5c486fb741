// Which kernel an ensemble gets, and how much each of its threads carries.
#pragma once

#include "host/plan/ensemble.hpp"
#include "jostle/execution.hpp"
#include "kernels/cuda/launches.hpp"

namespace jostle::cuda {

/// Whether its program is that of the default study, but for a functor, so that it needs no NVRTC.
bool has_precompiled_kernel(const Ensemble& ensemble, bool with_keys = false);

/// As much in each thread as its registers hold, but not so much that the card is left with too few threads.
Shape choose_shape(const Ensemble& ensemble, int multiprocessors, bool precompiled);

/// Of a program with loops: how many threads share a trajectory.
int choose_team(const Ensemble& ensemble, int multiprocessors);

/// The source that the study's kernel would be compiled from on this card; empty if it has a precompiled one.
std::string source_for(const Ensemble& ensemble, const Gpu& gpu, bool with_keys);

/// A packed kernel has one thread for each survivor. Where it serves from the start, no other is compiled.
bool can_be_packed(const Ensemble& ensemble, bool with_keys);
bool is_always_packed(const Ensemble& ensemble, bool with_keys);
/// In place of threads of this shape.
bool does_packing_pay(const Ensemble& ensemble, Shape shape, double share_running);
std::string packed_source_for(const Ensemble& ensemble);

}  // namespace jostle::cuda
