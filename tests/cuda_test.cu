// What only nvcc can compile. cuRAND and Thrust both have host paths, so most of it runs without a GPU.
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <thrust/execution_policy.h>

#include <thread>

#include "host/backends/cuda/device.hpp"
#include "host/backends/cuda/sketch_columns.cuh"
#include "kernels/cuda/curand_round.cuh"
#include "tests/support/emulated_device.hpp"
#include "tests/support/functors.hpp"

namespace jostle::test {
namespace {

TEST(Curand, GivesTheWordsOfTheModelsPhilox) {
  std::mt19937_64 random(14);
  for (int i = 0; i < 10'000; ++i) {
    const u64 seed = random(), trajectory = random();
    const u32 stream = random() % 2048, block = random();
    curandStatePhilox4_32_10_t state;
    curand_init(seed, trajectory, 4 * (u64{stream} << 32 | block), &state);
    const uint4 theirs = curand4(&state);
    model::Words hoisted = model::after_two_rounds(model::trajectory_part(seed, trajectory, stream),
                                                   model::block_part(seed, trajectory >> 32, block));
    for (u32 round = 2; round < model::kPhiloxRounds; ++round) hoisted = cuda::curand_round(hoisted, seed, round);
    for (const model::Words ours : {hoisted, model::random_words(seed, trajectory, stream, block)}) {
      ASSERT_EQ(std::tie(theirs.x, theirs.y, theirs.z, theirs.w), std::tie(ours.a, ours.b, ours.c, ours.d));
    }
  }
}

TEST(Thrust, MakesTheSketchesThatTheHostDoes) {
  constexpr std::int64_t kColumns = 600, kTrajectories = 70;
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
      cuda::sketch_columns(thrust::host, *emulated_device(1, 1 << 20), keys.data(), kColumns, kTrajectories);
  for (int column = 0; column < kColumns; ++column) {
    std::vector<std::uint64_t> own(keys.begin() + column * kTrajectories, keys.begin() + (column + 1) * kTrajectories);
    const Sketch expected = sketch_of(own);
    ASSERT_EQ(sketches[column].buckets.size(), expected.buckets.size());
    for (const double level : linear_range(0, 1, 30)) {
      ASSERT_THAT(sketches[column].quantile(level), testing::NanSensitiveDoubleNear(expected.quantile(level), 0));
    }
  }
}

class CudaKernels : public testing::Test {
 protected:
  void SetUp() override { require_gpu(); }
};

TEST_F(CudaKernels, RoundEverySquareRootCorrectly) { EXPECT_EQ(cuda::count_wrong_square_roots(0), 0); }

TEST_F(CudaKernels, GiveTheSameBytesFromReusedBuffers) {
  unsetenv("JOSTLE_FRESH_GPU_BUFFERS");
  for (const std::int64_t trajectories : {5000, 77, 3001}) {
    const Study study{.trajectories = trajectories, .stop = "x<-3", .quantiles = {0.5}};
    EXPECT_EQ(bytes_of(simulate(study, {.backend = Backend::cuda})), bytes_of(reference(study)));
  }
}

TEST_F(CudaKernels, LeaveTheCallersGpuAsItWas) {
  std::jthread([] {
    const int last = devices().gpus.back().number;
    simulate({.trajectories = 10}, {.backend = Backend::cuda, .device = last});
    int current = -1;
    cudaGetDevice(&current);
    EXPECT_EQ(current, 0);
    cudaSetDevice(last);
    simulate({.trajectories = 10}, {.backend = Backend::cuda, .device = 0});
    cudaGetDevice(&current);
    EXPECT_EQ(current, last);
  }).join();
}

TEST_F(CudaKernels, RunAfterAnErrorThatWasHandled) {
  EXPECT_THAT([] { cuda::open_device(0)->reserve(cuda::Device::Buffer::keys, std::size_t{1} << 50); },
              testing::ThrowsMessage<GpuFailure>(testing::HasSubstr("is out of memory")));
  const Study study{.trajectories = 100, .quantiles = {0.5}};
  EXPECT_EQ(bytes_of(simulate(study, {.backend = Backend::cuda})), bytes_of(reference(study)));
}

TEST_F(CudaKernels, OfFunctorsGiveTheBitsOfTheirExpressions) {
  for (const std::int64_t trajectories : {1100, 300'001}) {
    expect_bits_of_expressions(functor(Rippled{2}), functor(Coupled{}), trajectories,
                               [](const Study& study) { return simulate(study, {.backend = Backend::cuda}); });
  }
}

}  // namespace
}  // namespace jostle::test
