#include "jostle/functor.hpp"

#include "kernels/cuda/functor_kernels.hpp"
#include "tests/support/emulated_device.hpp"
#include "tests/support/functors.hpp"

namespace jostle::test {
namespace {

/// What a .cu file adds, for the emulator.
template <class F, class Real>
int emulated_kernel(CompiledGradient::Kernel which, void** handle) {
  using Call = FunctorCall<F>;
  using Model = cuda::MomentumModel<Real, Call::kDimensions, Call>;
  static_assert(sizeof(Model) == sizeof(F));
  static HostKernel kernels[] = {[](const cuda::StepLaunch& launch, const void* f) {
                                   cuda::gradient_kernel<Real, Call::kDimensions>(launch, *static_cast<const Call*>(f));
                                 },
                                 [](const cuda::StepLaunch& launch, const void* f) {
                                   cuda::momentum_kernel<Model, 1>(launch, *static_cast<const Model*>(f));
                                 },
                                 [](const cuda::StepLaunch& launch, const void* f) {
                                   cuda::momentum_kernel<Model, cuda::wide_trajectories(Call::kDimensions)>(
                                       launch, *static_cast<const Model*>(f));
                                 }};
  *handle = &kernels[static_cast<int>(which)];
  return 0;
}

template <class F>
std::shared_ptr<const CompiledGradient> with_emulated_kernels(F gradient) {
  auto compiled = std::make_shared<CompiledGradient>(*functor(gradient));
  compiled->float64.kernel = emulated_kernel<F, double>;
  compiled->float32.kernel = emulated_kernel<F, float>;
  return compiled;
}

JOSTLE_ON_EVERY_BACK_END(Functors);

TEST_P(Functors, GiveTheBitsOfTheirExpressions) {
  if (GetParam() == "cuda") {
    EXPECT_REFUSED(run({.functor = functor(Rippled{2})}), "in a .cu file");
    return;
  }
  expect_bits_of_expressions(with_emulated_kernels(Rippled{2}), with_emulated_kernels(Coupled{}), 1100,
                             [](const Study& study) { return run(study); });
}

struct Lookup {
  [[nodiscard]] static double gradient(double x) {
    if (std::isnan(x)) ADD_FAILURE() << "called for a trajectory that has stopped";
    return x;
  }
};

TEST(Functor, IsCalledOnlyForRunningTrajectories) {
  EXPECT_THAT(simulate({.trajectories = 300, .functor = functor(Lookup{}), .stop = "x<0"}).passage->stopped,
              testing::ElementsAre(300));
}

TEST(Functor, IdentifiesItsShards) {
  const Folder folder;
  const Study study{.trajectories = 600, .functor = functor(Rippled{2})};
  simulate_shard(study, {0, 2}, folder / "0.json");
  simulate_shard(study, {1, 2}, folder / "1.json");
  simulate_shard({.trajectories = 600, .functor = functor(Rippled{3})}, {1, 2}, folder / "other.json");
  const Result merged = merge({folder / "0.json", folder / "1.json"});
  EXPECT_EQ(bytes_of(merged), bytes_of(simulate(study)));
  EXPECT_REFUSED(merge({folder / "0.json", folder / "other.json"}), "another study");
  EXPECT_REFUSED(simulate(merged.study), "cannot be run");
}

}  // namespace
}  // namespace jostle::test
