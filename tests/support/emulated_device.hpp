// A GPU on the host. It runs the real kernel bodies, and the text that NVRTC would get, so that a machine with no GPU
// catches faults of indexing and planning. It says nothing of nvcc's code, of CUDA's API or of speed.
#pragma once

#include <functional>
#include <memory>

#include "host/backends/cuda/device.hpp"

namespace jostle::test {

/// What a Device::Kernel points to here.
using HostKernel = std::function<void(const cuda::StepLaunch&, const void* functor)>;

/// A card with one multiprocessor and little memory gets wide threads and many slices even from a small study.
std::shared_ptr<cuda::Device> emulated_device(int multiprocessors, std::int64_t memory_bytes, int float64_slowdown = 2);
/// A small one that throws GpuFailure after this many downloads.
std::shared_ptr<cuda::Device> failing_device(int number, std::int64_t downloads);

}  // namespace jostle::test
