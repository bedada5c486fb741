// One-pass SGD on Gaussian data whose variances fall as j^-2a has a risk that falls as t^-(2 - 1/2a), until the
// smallest directions have been learnt. Here a is 0.7, so the exponent is 1.286.
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  const jostle::Study study{.lr = 0.1,
                            .beta = 0,
                            .x0 = "s",
                            .steps = 10'000,
                            .trajectories = 64,
                            .record_every = 1000,
                            .loss = "dot(s*z[:], x)^2/2",
                            .param = {{"s", "(i+1)^-0.7"}},
                            .observe = {{"risk", "sum((s*x)^2)/2"}},
                            .dimensions = 1024};
  const jostle::Series risk = jostle::simulate(study)["risk"];

  const double exponent = std::log10(risk.mean[1] / risk.mean[10]);
  Checks check;
  check.that("the risk falls as t^-" + std::to_string(exponent), std::abs(exponent - (2 - 1 / 1.4)) < 0.05);
  return check.exit_code();
}
