// CUDA's errors as GpuFailure, with a true reason and advice that works.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

#include "jostle/execution.hpp"

namespace jostle::cuda {

/// It also clears the error, which would otherwise come back from the host program's next check.
void check(cudaError_t status, const Gpu& gpu, std::string_view doing);
/// The same for the search for a kernel of the user's own, which their build compiled.
void check_functor_kernel(cudaError_t status, const Gpu& gpu);
/// Needs no context, which a card that is too old may refuse with a vaguer error.
void check_not_too_old(const Gpu& gpu);
[[noreturn]] void fail(const Gpu& gpu, std::string_view reason, std::string_view advice = {});

}  // namespace jostle::cuda
