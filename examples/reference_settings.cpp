// Momentum on the loss x^2 at three settings, as one zipped sweep, with sample paths of x and abs(v).
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  jostle::Study study{.noise = 0.5,
                      .x0 = 5,
                      .steps = 50,
                      .trajectories = 200'000,
                      .sweep = {{"lr", {0.05, 0.05, 0.01}}, {"beta", {0, 0.9, 0.99}}},
                      .zip = true};
  const jostle::Result result = jostle::simulate(study);
  jostle::save(result, "reference_settings.svg");

  constexpr double kMeanOfV[] = {0.05726416897, -0.8866421977, 39.95337956};
  constexpr double kVarianceOfV[] = {0.2631574633, 1.345132612, 5.248572861};
  const double relative_error_of_variance = std::sqrt(2 / static_cast<double>(study.trajectories - 1));
  Checks check;
  for (std::size_t i = 0; i < result.cells(); ++i) {
    const jostle::Series v = result.cell(i)["v"];
    const std::string cell = where("beta", jostle::swept_value(study, 1, i));
    check.near(cell + "E v", v.mean.back(), v.sem.back(), kMeanOfV[i]);
    check.near(cell + "Var v", v.var.back(), kVarianceOfV[i] * relative_error_of_variance, kVarianceOfV[i]);
  }

  study.observe = {{"x"}, {"speed", "abs(v)"}};
  jostle::save(jostle::replay(study, {0, 1, 2, 3, 4}), "reference_paths.svg");
  return check.exit_code();
}
