// A gradient written in C++ gives the same bytes as the equivalent expression. Compiled as CUDA, it runs on the GPU.
#include <cstdlib>
#include <iostream>
#include <jostle/functor.hpp>
#include <sstream>
#include <string>

namespace {

#ifdef __CUDACC__
constexpr bool kHasKernels = true;
#else
constexpr bool kHasKernels = false;
#endif

/// The loss x^2 / 2 - depth cos(x), which has several wells.
struct RippledBowl {
  double depth;

  template <class Real>
  [[nodiscard]] JOSTLE_HOST_DEVICE Real gradient(Real x) const {
    // An expression fuses a*b + c, so the same bytes need an fma here.
    return jostle::math::fma(static_cast<Real>(depth), jostle::math::sin(x), x);
  }
};

/// CSV, since JSON also holds the study, and the two studies differ.
std::string figures_of(const jostle::Study& study, jostle::Backend backend) {
  std::ostringstream csv;
  jostle::print(csv, jostle::simulate(study, {.backend = backend}), jostle::Format::csv);
  return csv.str();
}

}  // namespace

int main() {
  const bool on_gpu = kHasKernels && !jostle::devices().gpus.empty();
  const char* required = std::getenv("JOSTLE_REQUIRE_GPU");
  if (kHasKernels && !on_gpu && required != nullptr && std::string(required) == "1") {
    std::cout << "FAILED: there is no GPU: " << jostle::devices().why_no_gpu << '\n';
    return 1;
  }

  constexpr double kDepth = 6;
  bool all_same = true;
  for (const jostle::Precision precision : {jostle::Precision::float64, jostle::Precision::float32}) {
    jostle::Study compiled{.noise = 3, .steps = 500, .trajectories = 5000, .precision = precision};
    jostle::Study written = compiled;
    compiled.functor = jostle::functor(RippledBowl{kDepth});
    written.gradient = "depth*sin(x) + x";
    written.param = {{"depth", kDepth}};

    const bool same = figures_of(compiled, on_gpu ? jostle::Backend::cuda : jostle::Backend::cpu) ==
                      figures_of(written, jostle::Backend::cpu);
    std::cout << (precision == jostle::Precision::float64 ? "double" : "single") << ": the functor on the "
              << (on_gpu ? "GPU" : "CPU") << (same ? " gives" : " FAILED to give") << " the expression's bytes\n";
    all_same = all_same && same;
  }
  return all_same ? 0 : 1;
}
