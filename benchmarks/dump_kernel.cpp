// Compiles the kernel that a study would get on an H100, for sass_cost.py, and writes its source beside it. It needs no
// GPU.
//
//     dump_kernel FILE.cubin [OPTION=TEXT]...
#include <fmt/format.h>

#include <fstream>

#include "host/backends/cuda/compiler/kernel_source.hpp"
#include "host/backends/cuda/compiler/machine_code.hpp"
#include "host/backends/cuda/launch_shape.hpp"
#include "host/plan/plan.hpp"
#include "host/support/stopwatch.hpp"
#include "jostle/options.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a bad option should end the benchmark
  using namespace jostle;
  if (argc < 2) return 2;
  Study study;
  Execution execution;
  for (const std::string_view argument : std::span(argv + 2, argc - 2)) {
    set_option(study, execution, argument.substr(0, argument.find('=')), argument.substr(argument.find('=') + 1));
  }
  const Plan plan = make_plan(study);
  const cuda::Shape shape = cuda::choose_shape(plan, 132, false);
  const std::string source = cuda::has_precompiled_kernel(plan)
                                 ? cuda::kernel_source(plan, shape, false)
                                 : cuda::source_for(plan, {.multiprocessors = 132}, false);
  std::ofstream(std::string(argv[1]) + ".cu") << source;
  const Stopwatch watch;
  const std::string cubin = cuda::compile_kernel(source, 90);
  fmt::print("Loading NVRTC and compiling took {:.2f} s\n", watch.seconds());
  std::ofstream(argv[1], std::ios::binary).write(cubin.data(), std::ssize(cubin));
}
