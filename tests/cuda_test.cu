// What only nvcc can compile. cuRAND and Thrust both have host paths, so most of it runs without a GPU.
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <thrust/execution_policy.h>

#include "kernels/cuda/curand_round.cuh"
#include "kernels/cuda/device.hpp"
#include "kernels/cuda/sketch_columns.cuh"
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
      cuda::sketch_columns<thrust::host_vector>(thrust::host, keys.data(), kColumns, kTrajectories);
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

TEST_F(CudaKernels, OfFunctorsGiveTheBitsOfTheirExpressions) {
  for (const std::int64_t trajectories : {1100, 300'001}) {
    expect_bits_of_expressions(functor(Rippled{2}), functor(Coupled{}), trajectories,
                               [](const Study& study) { return simulate(study, {.backend = Backend::cuda}); });
  }
}

}  // namespace
}  // namespace jostle::test
