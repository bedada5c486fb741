// What only nvcc can compile. cuRAND has a host path, so some of it runs without a GPU.
#define QUALIFIERS static __forceinline__ __host__ __device__

#include <thread>

#include "host/backends/cuda/device.hpp"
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
