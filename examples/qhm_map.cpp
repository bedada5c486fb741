// Where quasi-hyperbolic momentum is stable on a noisy quadratic, and the loss at which it settles.
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  constexpr double kBeta = 0.9;
  constexpr double kLargestCurvature = 1;
  jostle::Study study{.lr = 1,
                      .beta = kBeta,
                      .noise = std::sqrt(0.3),
                      .x0 = 0,
                      .curvature = {kLargestCurvature, 0.1},
                      .steps = 3000,
                      .trajectories = 4096,
                      .record_every = 3000,
                      .optimizer = jostle::Optimizer::qhm,
                      .nu = 0.7,
                      .average = {{"stationary_loss", "loss"}},
                      .burn_in = 1000};
  Checks check;
  const jostle::Series one = jostle::simulate(study).average("stationary_loss");
  check.near("stationary loss at lr 1, nu 0.7", one.mean[0], one.sem[0], 0.11207433);

  study.trajectories = 64;
  study.sweep = {{"lr", jostle::log_range(0.1, 50, 28)}, {"nu", jostle::linear_range(0, 1, 21)}};
  const jostle::Result map = jostle::simulate(study);
  jostle::save(map, "qhm_map.svg");

  // The boundary is where an eigenvalue of the update reaches -1. Close to it, a short run cannot tell the sides apart.
  int misplaced = 0;
  for (std::size_t cell = 0; cell < map.cells(); ++cell) {
    const double lr = jostle::swept_value(study, 0, cell);
    const double nu = jostle::swept_value(study, 1, cell);
    const double limit = 2 * (1 + kBeta) / (kLargestCurvature * (1 + kBeta * (1 - 2 * nu)));
    const bool settled = map.average("stationary_loss").mean[cell] < 1e6;
    if (std::abs(lr / limit - 1) > 0.02 && settled != (lr < limit)) ++misplaced;
  }
  check.that("the loss settles just where lr h < 2 (1 + beta) / (1 + beta (1 - 2 nu))", misplaced == 0);
  return check.exit_code();
}
