// What is decided before any work: slice sizes, kernel shapes and the choice of back end.
#include <limits>

#include "host/backends/cuda/compiler/kernel_source.hpp"
#include "host/backends/cuda/launch_shape.hpp"
#include "host/backends/cuda/sketch_columns.hpp"
#include "tests/support/emulated_device.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

struct Size {
  double width, ticks;
};

Size first_slice(const Plan& plan, const Budget& budget) {
  const TaskSize task = task_size(plan, budget, std::numeric_limits<double>::infinity());
  const std::int64_t trajectories = std::min(task.trajectories, plan.trajectories.size());
  return {static_cast<double>(task.cells * trajectories),
          static_cast<double>(ticks_per_slice(plan, budget, task.cells, trajectories, plan.has_quantiles()))};
}

TEST(Planning, KeepsSlicesFarFromAWatchdogAndWithinMemory) {
  const std::vector<std::vector<std::string>> extremes{{"trajectories=32", "steps=1e9", "record_every=1e8"},
                                                       {"trajectories=1099511627776", "steps=1"},
                                                       {"trajectories=1e9", "steps=1e5"},
                                                       {"trajectories=1e12", "steps=0"}};
  for (const auto& options : extremes) {
    const Plan plan = make_plan(study_of(options));
    // A small display card: 14 multiprocessors, 4 GB, and some 3e9 float64 steps a second, each 1 us for one thread.
    const Budget gpu = cuda::make_runner(plan, emulated_device(14, 4LL << 30, 32))->budget();
    const Size on_gpu = first_slice(plan, gpu);
    EXPECT_LT(on_gpu.width * on_gpu.ticks / 3e9, 0.2);
    EXPECT_LT(on_gpu.ticks * 1e-6, 0.2);
    EXPECT_LT(on_gpu.width / static_cast<double>(gpu.trajectories_per_node) *
                  std::min<double>(on_gpu.ticks, plan.rows.count()) * 48,
              128e6);
    const Size on_cpu = first_slice(plan, cpu::best_target().make_runner(plan)->budget());
    EXPECT_LT(std::max(on_cpu.width, 128.0) * on_cpu.ticks / 2e8, 0.2);
  }
}

TEST(Planning, TracesFewTicksInTheSliceThatEndsABurnIn) {
  for (const int burn_in : {0, 20'000, 25'000, 28'000}) {
    const Plan plan = make_plan(study_of({"trajectories=128", "steps=30000", "record_every=30000", "correlate=x=1",
                                          "burn_in=" + std::to_string(burn_in)}));
    EXPECT_LE(first_slice(plan, cpu::best_target().make_runner(plan)->budget()).ticks, burn_in + 1100);
  }
}

TEST(Planning, WidensThreadsOnlyOnceTheCardIsFull) {
  const auto shape = [](const std::vector<std::string>& options, bool precompiled) {
    const cuda::Shape chosen = cuda::choose_shape(make_plan(study_of(options)), 132, precompiled);
    return std::pair(chosen.trajectories, chosen.cells);
  };
  EXPECT_EQ(shape({"trajectories=16384"}, true), std::pair(1, 1));
  EXPECT_EQ(shape({"trajectories=1e8"}, true), std::pair(8, 1));
  EXPECT_EQ(shape({"trajectories=1e8", "loss=x^2"}, false), std::pair(8, 1));
  EXPECT_EQ(shape({"trajectories=16384", "loss=(x^2-1)^2/4", "sweep=lr=0.001:0.01:32", "sweep=beta=0:0.99:32"}, false),
            std::pair(2, 8));
  EXPECT_EQ(shape({"loss=(x^2-1)^2/4", "sweep=lr=0.001:0.01:1024", "steps=1e4", "record_every=100"}, false),
            std::pair(1, 16));
}

TEST(Planning, PadsFewCellsOfASweep) {
  for (int cells = 2; cells < 100; ++cells) {
    const Plan plan = make_plan({.trajectories = 10'000'000, .sweep = {{"lr", linear_range(0.01, 0.1, cells)}}});
    const int together = cuda::choose_shape(plan, 132, false).cells;
    EXPECT_LE(divide_up(cells, together) * together, 1.12 * cells) << cells;
    EXPECT_GE(together, std::min(cells, 7)) << cells;
  }
}

TEST(SketchKernels, CountTheBucketsThatTheHostDoes) {
  constexpr std::int64_t kColumns = 120, kTrajectories = 1100;
  std::mt19937_64 random(15);
  std::vector<u64> keys;
  for (int column = 0; column < kColumns; ++column) {
    std::cauchy_distribution<double> values(column % 3 - 1, std::pow(10, 3 - column % 17));
    for (int i = 0; i < kTrajectories; ++i) {
      const double value = column % 7 == 0 && i < 2 ? (i == 0 ? std::nan("") : -HUGE_VAL) : values(random);
      keys.push_back(column % 50 == 1 || random() % 9 == 0 ? model::kAbsentKey : model::ordered_key(value));
    }
  }
  const std::vector<Sketch> sketches =
      cuda::sketch_columns(*emulated_device(1, 1 << 20), keys.data(), kColumns, kTrajectories);
  for (int column = 0; column < kColumns; ++column) {
    std::vector<std::uint64_t> own(keys.begin() + column * kTrajectories, keys.begin() + (column + 1) * kTrajectories);
    const Sketch expected = sketch_of(own);
    ASSERT_EQ(sketches[column].buckets.size(), expected.buckets.size());
    for (const double level : linear_range(0, 1, 30)) {
      ASSERT_THAT(sketches[column].quantile(level), testing::NanSensitiveDoubleNear(expected.quantile(level), 0));
    }
  }
}

std::string source_of(const std::vector<std::string>& options) {
  return cuda::kernel_source(make_plan(study_of(options)), {2, 1}, false);
}

TEST(KernelSource, DependsOnTheFormAloneAndHoldsNoUsersText) {
  const std::string source = source_of({"loss=secret*x^4", "param=secret=1", "observe=hidden=v", "bounds=0:1"});
  EXPECT_EQ(source, source_of({"loss=other*x^4", "param=other=2", "observe=v", "bounds=-1:3", "lr=0.3", "noise=2",
                               "x0=1", "seed=5", "steps=7"}));
  EXPECT_NE(source, source_of({"loss=other*x^6", "param=other=2", "observe=v", "bounds=0:1"}));
  EXPECT_THAT(source, testing::Not(testing::ContainsRegex("secret|hidden")));
}

TEST(KernelSource, CompilesUnderNvrtc) {
  if (!JOSTLE_HAS_CUDA) GTEST_SKIP() << "this build has no CUDA";
  std::mt19937_64 random(11);
  for (int i = 0; i < (is_long_run() ? 100 : 12); ++i) {
    Study study = random_study(random);
    study.trajectories = i % 2 == 0 ? 10'000'000 : 100;
    const Plan plan = make_plan(study);
    const std::string source = cuda::kernel_source(plan, cuda::choose_shape(plan, 132, false), plan.has_quantiles());
    EXPECT_GT(cuda::compile_kernel(source, i % 3 == 0 ? 75 : 90).size(), 1000);
  }
}

TEST(KernelSource, CompilesToPtxForACardThatIsNewerThanNvrtc) {
  if (!JOSTLE_HAS_CUDA) GTEST_SKIP() << "this build has no CUDA";
  EXPECT_THAT(cuda::compile_kernel(source_of({"loss=x^4"}), 990).data(), testing::HasSubstr(".entry steps"));
}

TEST(Backends, ThatAreMissingSayWhy) {
  const std::string why = devices().why_no_gpu;
  if (why.empty()) {
    EXPECT_REFUSED(simulate({}, {.backend = Backend::cuda, .device = 99}), "device is 99");
  } else {
    EXPECT_THAT([] { simulate({}, {.backend = Backend::cuda}); },
                testing::ThrowsMessage<Failure>(testing::HasSubstr(why)));
  }
}

}  // namespace
}  // namespace jostle::test
