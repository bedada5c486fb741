// Choosing where a study runs, and choosing again when a GPU fails.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/backends/cpu/targets.hpp"
#include "host/backends/cuda/compiler/machine_code.hpp"
#include "host/backends/cuda/device.hpp"
#include "host/plan/plan.hpp"
#include "host/run/gpu_choice.hpp"
#include "jostle/communicator.hpp"
#include "jostle/execution.hpp"

namespace jostle {

struct Runners {
  /// None for a rank that must use a GPU, on a machine whose cards other ranks have taken.
  std::vector<std::unique_ptr<Runner>> all;
  /// For the report.
  std::string description;
  /// Others to go on with. It throws if there are none, and is empty where no GPU is in use.
  std::function<Runners(const GpuFailure&)> replace{};
};

/// Gets the plan, which a pilot run has too, and the ticks that this process has to run.
using RunnerFactory = std::function<Runners(const Plan& plan, double ticks)>;

struct Workload {
  const Plan& plan;
  /// That this process has to run, over all cells and trajectories.
  double ticks;
  /// The runners must be able to give every observed value.
  bool with_keys = false;
};

/// The tests put emulated cards here.
struct GpuAccess {
  std::function<cuda::GpuList()> find = cuda::find_gpus;
  std::function<std::shared_ptr<cuda::Device>(int number)> open = cuda::open_device;
  std::function<void(const std::string& source, int architecture)> compile = cuda::machine_code;
  std::function<bool(const std::string& source, int architecture)> is_compiled = cuda::has_machine_code;
  std::function<bool()> is_started = cuda::is_started;
  GpuChoice* choice = &GpuChoice::of_this_process();
};

/// What the execution asks for, within this rank's share of its machine. Every rank calls it.
Runners choose_runners(const Workload& workload, const Execution& execution, Communicator& ranks,
                       const GpuAccess& gpus = {});
/// For a process that is alone.
Runners choose_runners(const Workload& workload, const Execution& execution, const GpuAccess& gpus = {});
Runners runners_on_target(const Workload& workload, int threads, const cpu::Target& target);

/// Puts others in the place of runners whose GPU has failed, or throws if the run must end.
void recover(Runners& runners, const GpuFailure& failure);

/// The GPUs that the execution names, or else all. Throws if there are none, or if a number is wrong.
std::vector<int> device_numbers(const Execution& execution, const cuda::GpuList& found);
bool has_functor_without_kernels(const Study& study);

}  // namespace jostle
