#include "host/backends/cuda/failures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/backends/cuda/compiler/architectures.hpp"
#include "host/backends/interface/runner.hpp"

namespace jostle::cuda {
namespace {

constexpr int kToolkitArchitectures[] = {JOSTLE_TOOLKIT_ARCHITECTURES};
/// The kernels use __match_any_sync.
constexpr int kOldestArchitecture = 70;

std::string toolkit_version() { return fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10); }

bool is_for_other_architecture(cudaError_t status) {
  return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction;
}

[[noreturn]] void fail_for_architecture(const Gpu& gpu, std::string_view what_was_built) {
  fail(gpu, fmt::format("is sm_{}, and {}", gpu.architecture, what_was_built),
       fmt::format("rebuild with -DCMAKE_CUDA_ARCHITECTURES={}",
                   choose_target(gpu.architecture, kToolkitArchitectures).value().architecture));
}

}  // namespace

void fail(const Gpu& gpu, std::string_view reason, std::string_view advice) {
  const std::string elsewhere = "choose another device or the cpu back end";
  throw GpuFailure(gpu.number, fmt::format("GPU {} ({}) {}", gpu.number, gpu.name, reason),
                   advice.empty() ? elsewhere : fmt::format("{}, or {}", advice, elsewhere));
}

void check(cudaError_t status, const Gpu& gpu, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (is_for_other_architecture(status))
    fail_for_architecture(gpu, "this build is for the architectures " JOSTLE_CUDA_ARCHITECTURES);
  switch (status) {
    case cudaErrorMemoryAllocation: fail(gpu, "is out of memory", "end the other work on it, which nvidia-smi lists");
    case cudaErrorDevicesUnavailable:
    case cudaErrorDeviceAlreadyInUse:
      fail(gpu, "is busy or unavailable", "end the process that has it to itself, if nvidia-smi lists one");
    case cudaErrorUnsupportedPtxVersion:
      fail(gpu, fmt::format("has a driver that cannot compile the code of CUDA {}", toolkit_version()),
           "update the driver");
    default: fail(gpu, fmt::format("failed while {}: {}", doing, cudaGetErrorString(status)));
  }
}

void check_functor_kernel(cudaError_t status, const Gpu& gpu) {
  if (is_for_other_architecture(status)) fail_for_architecture(gpu, "the functor's .cu file was not compiled for it");
  check(status, gpu, "loading the functor's kernel");
}

void check_not_too_old(const Gpu& gpu) {
  if (gpu.architecture < kOldestArchitecture)
    fail(gpu, fmt::format("is sm_{}, and Jostle needs sm_{} or newer", gpu.architecture, kOldestArchitecture));
  const int oldest = std::ranges::min(kToolkitArchitectures);
  if (gpu.architecture < oldest) {
    fail(gpu, fmt::format("is sm_{}, and CUDA {} needs sm_{} or newer", gpu.architecture, toolkit_version(), oldest),
         fmt::format("rebuild with CUDA 12.8 or 12.9 and -DCMAKE_CUDA_ARCHITECTURES={}", gpu.architecture));
  }
}

}  // namespace jostle::cuda
