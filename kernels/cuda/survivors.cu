#include "kernels/cuda/survivors.cuh"

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>

#include <cub/device/device_select.cuh>

namespace jostle::cuda {
namespace {

struct IsRunning {
  StateTable state;

  __device__ bool operator()(u32 entry) const {
    const u32 cell = entry / static_cast<u32>(state.trajectories);
    return state.stop_step(cell, entry - cell * static_cast<u32>(state.trajectories)) == StateTable::kRunning;
  }
};

}  // namespace

cudaError_t select_survivors(void* scratch, std::size_t& scratch_bytes, const StateTable& state, i64 cells, u32* out,
                             cudaStream_t stream) {
  return cub::DeviceSelect::If(scratch, scratch_bytes, thrust::counting_iterator<u32>(0), out,
                               thrust::make_discard_iterator(), cells * state.trajectories, IsRunning{state}, stream);
}

}  // namespace jostle::cuda
