// Noise in the curvature, as minibatches give, widens the stationary distribution: Var x = K s^2 / (1 - K m^2).
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  constexpr double kLr = 0.1;
  const jostle::Study study{.lr = kLr,
                            .beta = 0,
                            .noise = 1,
                            .x0 = 0,
                            .steps = 1200,
                            .trajectories = 8192,
                            .record_every = 1200,
                            .gradient = "(1 + m*z) * x",
                            .param = {{"m", 0}},
                            .sweep = {{"m", jostle::linear_range(0, 2, 9)}},
                            .average = {{"x_squared", "x^2"}},
                            .burn_in = 200};
  const jostle::Result result = jostle::simulate(study);
  jostle::save(result, "multiplicative_noise.svg");

  constexpr double kGain = kLr / (2 - kLr);
  const jostle::Series& variance = result.average("x_squared");
  Checks check;
  for (std::size_t cell = 0; cell < result.cells(); ++cell) {
    const double m = jostle::swept_value(study, 0, cell);
    check.near(where("m", m) + "Var x", variance.mean[cell], variance.sem[cell], kGain / (1 - kGain * m * m));
  }
  return check.exit_code();
}
