// Whether `auto` takes a GPU. All figures are rough, and decide only where a study runs.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>

#include "host/backends/cuda/device.hpp"
#include "host/plan/ensemble.hpp"

namespace jostle {

/// Ticks of the reference problem that a core does in a second.
constexpr double kCoreRate = 2e9;

/// `ticks` is over all cells and trajectories. Neither counts starting CUDA or compiling.
double seconds_on_cpu(const Ensemble& ensemble, double ticks, int threads);
double seconds_on_gpu(const Ensemble& ensemble, double ticks, const cuda::Device::Spec& card);

/// Starting CUDA and compiling a kernel are each paid once. A process pays when what it would have saved, in this call
/// and in the earlier ones, comes to the price. So a loop of small calls takes at most twice the least time.
class GpuChoice {
 public:
  static GpuChoice& of_this_process();

  /// Even listing the cards starts the driver, so this supposes a good one.
  bool is_worth_starting(const Ensemble& ensemble, double ticks, int threads, bool cuda_started);
  bool is_worth_compiling(const std::string& source, double seconds_saved);
  /// Trying again has to be earned like the first start, so that small calls do not each wait on a busy card.
  void note_failure();

 private:
  std::mutex mutex_;
  bool has_failed_ = false;
  double lost_without_cuda_ = 0;
  /// By the hash of a source.
  std::map<std::size_t, double> lost_without_kernel_;
};

}  // namespace jostle
