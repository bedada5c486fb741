#include "host/backends/cuda/thrust_sketches.hpp"

#include <thrust/system/cuda/error.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

#include "host/backends/cuda/sketch_columns.cuh"

namespace jostle::cuda {
namespace {

/// For Thrust's temporary storage. Its own allocator throws from a destructor once the card has faulted, which ends
/// the process.
struct ScratchAllocator {
  using value_type = char;

  static char* allocate(std::ptrdiff_t bytes) {
    void* address = nullptr;
    if (const cudaError_t status = cudaMalloc(&address, bytes); status != cudaSuccess)
      throw thrust::system_error(status, thrust::cuda_category());
    return static_cast<char*>(address);
  }
  static void deallocate(char* address, std::size_t /*bytes*/) { cudaFree(address); }
};

}  // namespace

cudaError_t sketch_with_thrust(Device& device, cudaStream_t stream, const u64* keys, i64 columns, i64 trajectories,
                               std::vector<Sketch>& sketches) {
  try {
    ScratchAllocator scratch;
    sketches = sketch_columns(thrust::cuda::par(scratch).on(stream), device, keys, columns, trajectories);
    return cudaSuccess;
  } catch (const thrust::system_error& error) {
    return static_cast<cudaError_t>(error.code().value());
  }
}

}  // namespace jostle::cuda
