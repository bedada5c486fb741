// The kernels that a user's .cu file instantiates for a C++ gradient.
#pragma once

#include "jostle/compiled_gradient.hpp"
#include "kernels/cuda/momentum_model.hpp"

namespace jostle::cuda {

/// For the studies that momentum_kernel does not cover: it alternates with a tick of the study's own kernel.
template <class Real, int kDimensions, class Gradient>
static JOSTLE_KERNEL(1) void gradient_kernel(const StepLaunch launch, const Gradient gradient) {
  const i64 cell = thread_index() / launch.state.trajectories;
  const i64 trajectory = thread_index() % launch.state.trajectories;
  if (cell >= launch.cells) return;
  Real x[kDimensions];
  Real g[kDimensions];
  for (int i = 0; i < kDimensions; ++i) x[i] = static_cast<Real>(launch.state.at(cell, i, trajectory));
  gradient(static_cast<const Real*>(nullptr), x, g);
  for (int i = 0; i < kDimensions; ++i) {
    static_cast<Real*>(launch.gradient)[(cell * kDimensions + i) * launch.state.trajectories + trajectory] = g[i];
  }
}

#ifdef __CUDACC__
/// The library has a CUDA runtime of its own, in which this file's function addresses mean nothing. Handles do.
template <class Real, class Gradient>
static int find_functor_kernel(CompiledGradient::Kernel which, void** handle) {
  using Model = MomentumModel<Real, Gradient::kDimensions, Gradient>;
  const void* const functions[] = {
      reinterpret_cast<const void*>(gradient_kernel<Real, Gradient::kDimensions, Gradient>),
      reinterpret_cast<const void*>(momentum_kernel<Model, 1>),
      reinterpret_cast<const void*>(momentum_kernel<Model, wide_trajectories(Gradient::kDimensions)>)};
  const cudaError_t status = cudaGetKernel(reinterpret_cast<cudaKernel_t*>(handle), functions[static_cast<int>(which)]);
  // The library reports it, so it must not come back in the caller's next CUDA call.
  if (status != cudaSuccess) cudaGetLastError();
  return status;
}
#endif

}  // namespace jostle::cuda
