#pragma once

#include <cuda_runtime_api.h>

#include "kernels/tables.hpp"

namespace jostle::cuda {

/// Lists cell * trajectories + trajectory for each that is running, in order. With no `scratch`, it only sets the bytes
/// that it needs.
cudaError_t select_survivors(void* scratch, std::size_t& scratch_bytes, const StateTable& state, i64 cells, u32* out,
                             cudaStream_t stream);

}  // namespace jostle::cuda
