#include "host/run/gpu_choice.hpp"

#include <algorithm>

#include "host/backends/cuda/launch_shape.hpp"
#include "host/backends/interface/slicing.hpp"

namespace jostle {
namespace {

constexpr double kStartSeconds = 0.5;
constexpr double kCompileSeconds = 0.6;
/// Launches, copies and a wait.
constexpr double kCallSeconds = 2e-4;
constexpr double kLaunchSeconds = 3e-6;
/// Ticks of the reference problem in a second, where float64 has half the speed of float32.
constexpr double kMultiprocessorRate = 3.2e9;
constexpr double kLoneThreadRate = 1.2e7;
/// For each value counted, in ticks of the reference problem.
constexpr double kCostOfAHistogram = 0.5;

}  // namespace

double seconds_on_cpu(const Ensemble& ensemble, double ticks, int threads) {
  const double subtrees =
      ticks / static_cast<double>(ensemble.ticks()) / static_cast<double>(ensemble.smallest_subtree());
  return ticks * cost_per_tick(ensemble) / (kCoreRate * std::clamp(subtrees, 1.0, threads + 0.0));
}

double seconds_on_gpu(const Ensemble& ensemble, double ticks, const cuda::Device::Spec& card) {
  const double cost = cost_per_tick(ensemble, kCostOfAHistogram);
  const double slowdown = ensemble.single ? 1 : std::max(card.float64_slowdown / 2.0, 1.0);
  const double when_full = ticks / (kMultiprocessorRate * card.gpu.multiprocessors);
  const int team = ensemble.has_loops ? cuda::choose_team(ensemble, card.gpu.multiprocessors) : 1;
  const double one_trajectory = static_cast<double>(ensemble.ticks()) / (kLoneThreadRate * team);
  const bool launches_at_each_tick = ensemble.functor && !cuda::has_precompiled_kernel(ensemble);
  const double launching = launches_at_each_tick ? 2 * kLaunchSeconds * static_cast<double>(ensemble.ticks()) : 0;
  return kCallSeconds + launching + cost * slowdown * std::max(when_full, one_trajectory);
}

GpuChoice& GpuChoice::of_this_process() {
  static GpuChoice choice;
  return choice;
}

bool GpuChoice::is_worth_starting(const Ensemble& ensemble, double ticks, int threads, bool cuda_started) {
  const cuda::Device::Spec good_card{{.multiprocessors = 132}};
  const double saved = seconds_on_cpu(ensemble, ticks, threads) - seconds_on_gpu(ensemble, ticks, good_card);
  if (saved <= 0) return false;
  const std::scoped_lock lock(mutex_);
  if (cuda_started && !has_failed_) return true;
  lost_without_cuda_ += saved;
  if (lost_without_cuda_ > kStartSeconds) has_failed_ = false;
  return lost_without_cuda_ > kStartSeconds;
}

void GpuChoice::note_failure() {
  const std::scoped_lock lock(mutex_);
  has_failed_ = true;
  lost_without_cuda_ = 0;
  lost_without_kernel_.clear();
}

bool GpuChoice::is_worth_compiling(const std::string& source, double seconds_saved) {
  const std::scoped_lock lock(mutex_);
  return (lost_without_kernel_[std::hash<std::string>{}(source)] += seconds_saved) > kCompileSeconds;
}

}  // namespace jostle
