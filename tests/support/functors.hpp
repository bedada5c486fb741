#pragma once

#include "jostle/functor.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {

struct Rippled {
  double slope;
  template <class Real>
  [[nodiscard]] JOSTLE_HOST_DEVICE Real gradient(Real x) const {
    return math::fma(static_cast<Real>(slope), x, math::sin(x));
  }
};

struct Coupled {
  static constexpr int dimensions = 2;
  template <class Real>
  JOSTLE_HOST_DEVICE void gradient(const Real* x, Real* g) const {
    g[0] = x[0] > 0 ? x[1] : x[0];
    g[1] = math::tanh(x[0] + x[1]);
  }
};

/// Takes Rippled{2} and Coupled, and tries each in the plain study and in one that uses much else.
inline void expect_bits_of_expressions(const std::shared_ptr<const CompiledGradient>& rippled,
                                       const std::shared_ptr<const CompiledGradient>& coupled,
                                       std::int64_t trajectories, const std::function<Result(const Study&)>& run) {
  const std::vector<std::vector<std::string>> studies{{},
                                                      {"precision=single"},
                                                      {"optimizer=adam", "sweep=lr=0.1,0.3", "stop=x[0]<3",
                                                       "observe=grad", "average=v", "record_every=4", "x0_spread=1"}};
  for (const auto& [compiled, expression] :
       {std::pair(rippled, "2*x+sin(x)"), {coupled, "[if(x[0]>0,x[1],x[0]), tanh(x[0]+x[1])]"}}) {
    for (const std::vector<std::string>& options : studies) {
      Study study = study_of(options);
      study.steps = 13;
      study.trajectories = trajectories;
      study.gradient = expression;
      const Result expected = simulate(study, {.backend = Backend::cpu});
      study.gradient.clear();
      study.functor = compiled;
      Result result = run(study);
      result.study = expected.study;
      EXPECT_EQ(bytes_of(result), bytes_of(expected));
    }
  }
}

}  // namespace jostle::test
