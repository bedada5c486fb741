#pragma once

#include <cuda_runtime_api.h>

#include "host/backends/cuda/device.hpp"

namespace jostle::cuda {

/// Device::sketch on a real card. Thrust's exceptions come back as the error that caused them.
cudaError_t sketch_with_thrust(Device& device, cudaStream_t stream, const u64* keys, i64 columns, i64 trajectories,
                               std::vector<Sketch>& sketches);

}  // namespace jostle::cuda
