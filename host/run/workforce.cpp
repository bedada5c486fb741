#include "host/run/workforce.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "host/run/host_runner.hpp"
#include "host/support/text.hpp"
#include "kernels/cuda/device.hpp"
#include "kernels/cuda/kernel_source.hpp"

namespace jostle {
namespace {

/// Ticks of the reference problem that a core does in a second, roughly.
constexpr double kCoreRate = 2e9;

int thread_limit(const Execution& execution, const Team& team) {
  if (execution.threads > 0) return execution.threads;
  if (team.local_size() == 1) return usable_cores();
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / team.local_size(), 1, usable_cores());
}

Workforce on_threads(const Plan& plan, double ticks, int limit, std::string_view name,
                     std::unique_ptr<Runner> (*make)(const Plan&)) {
  // A thread is worth starting for 0.2 ms of work, and needs a block of trajectories to itself.
  const double blocks =
      static_cast<double>(plan.cells) * static_cast<double>(divide_up(plan.trajectories.size(), 256) + 1);
  const int threads = static_cast<int>(
      std::clamp(std::min(ticks * plan.program.cost() / (kCoreRate * 2e-4), blocks), 1.0, limit + 0.0));
  Workforce workforce{{}, fmt::format("{}{} thread{})", name, threads, threads == 1 ? "" : "s")};
  for (int i = 0; i < threads; ++i) workforce.runners.push_back(make(plan));
  return workforce;
}

Workforce on_gpus(const Plan& plan, double ticks, const std::vector<int>& numbers, bool with_keys) {
  Workforce workforce;
  std::vector<std::string> names;
  for (const int number : numbers) {
    const std::shared_ptr<cuda::Device> device = cuda::open_device(number);
    names.push_back(device->spec().gpu.name);
    workforce.runners.push_back(cuda::make_runner(plan, device, with_keys));
    // A second stream keeps the card busy while the first one's slice is folded, copied and merged.
    const Budget budget = workforce.runners.back()->budget();
    const double width = ticks / static_cast<double>(plan.ticks() * std::ssize(numbers));
    if (width > 8 * budget.fill && ticks * plan.program.cost() > budget.work / 4) {
      workforce.runners.push_back(cuda::make_runner(plan, cuda::open_device(number), with_keys));
    }
  }
  workforce.description = fmt::format("cuda ({})", fmt::join(names, ", "));
  return workforce;
}

}  // namespace

int usable_cores() {
  std::vector<cpu_set_t> mask(16);
  sched_getaffinity(0, mask.size() * sizeof(cpu_set_t), mask.data());
  return std::max(CPU_COUNT_S(mask.size() * sizeof(cpu_set_t), mask.data()), 1);
}

std::vector<int> device_numbers(const Execution& execution, const Team& team) {
  std::vector<int> numbers = execution.device.numbers;
  if (numbers.empty()) {
    for (const Gpu& gpu : cuda::find_gpus().gpus) numbers.push_back(gpu.number);
    if (numbers.empty() || (!execution.device.every && team.local_size() == 1)) return {0};
  }
  if (team.local_size() == 1) return numbers;
  return {numbers[team.local_rank() % numbers.size()]};
}

bool is_worth_a_gpu(const Plan& plan, double ticks, int threads, bool cuda_started) {
  const double start_up = (cuda_started ? 2e-4 : 0.5) + (cuda::is_plain_momentum(plan) ? 0 : 0.5);
  // One trajectory runs no faster on a GPU, so it gains only when there are more than the cores' tiles hold.
  const bool wide = ticks / static_cast<double>(plan.ticks()) > 256.0 * threads;
  return wide && ticks * plan.program.cost() / (kCoreRate * threads) > start_up;
}

Workforce hire_on_target(const Plan& plan, double ticks, int threads, const cpu::Target& target) {
  return on_threads(plan, ticks, threads, fmt::format("cpu ({}, ", target.name), target.make_runner);
}

Workforce hire(const Plan& plan, double ticks, const Execution& execution, const Team& team, bool with_keys) {
  if (plan.study.functor && plan.study.functor->float64.on_host == nullptr) {
    refuse("the functor of a study that was read from a file cannot be run; set functor again");
  }
  const int threads = thread_limit(execution, team);
  const bool names_devices = execution.device.every || !execution.device.numbers.empty();
  if (execution.backend == Backend::reference)
    return on_threads(plan, ticks * 64, threads, "reference (", make_reference_runner);
  if (execution.backend == Backend::cuda || (execution.backend == Backend::automatic && names_devices)) {
    return on_gpus(plan, ticks, device_numbers(execution, team), with_keys);
  }
  std::string obstacle;
  const bool host_functor = plan.study.functor && plan.study.functor->float64.kernel == nullptr;
  if (execution.backend == Backend::automatic && !host_functor && !with_keys &&
      is_worth_a_gpu(plan, ticks, threads, cuda::is_started()) && !cuda::find_gpus().gpus.empty()) {
    if (!cuda::is_plain_momentum(plan)) obstacle = cuda::why_no_compiler();
    if (obstacle.empty()) return on_gpus(plan, ticks, device_numbers(execution, team), with_keys);
  }
  Workforce workforce = hire_on_target(plan, ticks, threads, cpu::best_target());
  if (!obstacle.empty()) workforce.description += ", since " + obstacle;
  return workforce;
}

Machine devices() {
  cuda::Census census = cuda::find_gpus();
  Machine machine{usable_cores(), {}, std::move(census.gpus), std::move(census.why_none)};
  for (const cpu::Target& target : cpu::supported_targets()) machine.simd_targets.emplace_back(target.name);
  return machine;
}

}  // namespace jostle
