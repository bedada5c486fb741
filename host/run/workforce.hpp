// Choosing where a study runs.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/run/runner.hpp"
#include "jostle/execution.hpp"
#include "jostle/team.hpp"
#include "kernels/cpu/targets.hpp"

namespace jostle {

struct Workforce {
  std::vector<std::unique_ptr<Runner>> runners;
  /// For the report.
  std::string description;
};

/// Gets the plan, which a pilot run has too, and the ticks that this process has to run.
using Hiring = std::function<Workforce(const Plan& plan, double ticks)>;

/// What the execution asks for. With `with_keys`, the runners can give every observed value.
Workforce hire(const Plan& plan, double ticks, const Execution& execution, const Team& team, bool with_keys = false);
Workforce hire_on_target(const Plan& plan, double ticks, int threads, const cpu::Target& target);

/// From the affinity mask, where a cluster's scheduler puts its allocation.
int usable_cores();

/// The GPUs that the execution names.
std::vector<int> device_numbers(const Execution& execution, const Team& team);

/// Whether `auto` would rather use a GPU, if there is one.
bool is_worth_a_gpu(const Plan& plan, double ticks, int threads, bool cuda_started);

}  // namespace jostle
