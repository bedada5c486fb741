// Doubling a small batch halves the steps to a target loss, and doubling a large one gains nothing (Shallue et al.,
// 2019). Each batch has the best of several learning rates.
#include <algorithm>
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  const std::vector<double> batches{1, 2, 4, 64, 128};
  const std::vector<double> rates = jostle::log_range(0.002, 1.5, 16);
  const jostle::Study study{.beta = 0,
                            .x0 = 1,
                            .steps = 1500,
                            .trajectories = 16,
                            .record_every = 1500,
                            .loss = "(dot(sqrt(h)*z[:], x) + 0.5*z[32])^2/2",
                            .param = {{"h", "1/(i+1)"}},
                            .observe = {{"norm(x)"}},
                            .sweep = {{"batch", batches}, {"lr", rates}},
                            .stop = "reached = dot(h, x^2)/2 < 0.02; lost = norm(x) > 100",
                            .dimensions = 32};
  const jostle::Exit reached = jostle::simulate(study).exits.front();

  std::vector<double> fewest(batches.size(), INFINITY);
  for (std::size_t cell = 0; cell < reached.time.size(); ++cell) {
    double& best = fewest[cell / rates.size()];
    if (reached.probability[cell] == 1) best = std::min(best, reached.time[cell]);
  }
  for (std::size_t i = 0; i < batches.size(); ++i) std::cout << where("batch", batches[i]) << fewest[i] << " steps\n";
  Checks check;
  check.that("four times a small batch takes a quarter of the steps", std::abs(fewest[0] / fewest[2] - 4) < 1);
  check.that("twice a large batch saves under a quarter", fewest[4] > 0.75 * fewest[3]);
  return check.exit_code();
}
