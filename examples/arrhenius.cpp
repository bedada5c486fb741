// The chance of crossing a barrier before falling back, over twelve decades. Its logarithm is a straight line in the
// inverse temperature b, whose slope is the barrier's height.
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  const jostle::Study study{.lr = 0.01,
                            .beta = 0,
                            .noise = "sqrt(200/b)",
                            .x0 = -0.9,
                            .steps = 100'000,
                            .trajectories = 131'072,
                            .record_every = 100'000,
                            .loss = "(x^2-1)^2",
                            .sweep = {{"b", jostle::linear_range(2.5, 32.5, 13)}},
                            .stop = "back = x <= -1; across = x >= 1",
                            .rare = "across"};
  const jostle::Result result = jostle::simulate(study);
  jostle::save(result, "arrhenius.svg");
  const std::vector<double>& probability = result.exit("across").probability;
  const std::vector<double>& sem = result.exit("across").sem;

  Checks check;
  check.near("b = 5", probability[1], sem[1], 1.5845981e-3);
  check.near("b = 10", probability[3], sem[3], 1.5104291e-5);
  check.near("b = 20", probability[7], sem[7], 1.0422488e-9);
  const double decades = std::log10(probability.front() / probability.back());
  check.that("the probabilities span " + std::to_string(decades) + " decades", decades > 12);
  // The barrier is 0.964 above the start, and 1 above the bottom of the well.
  const double slope = std::log(probability[7] / probability[12]) / 12.5;
  check.that("the slope, " + std::to_string(slope) + ", is near the barrier's height", std::abs(slope - 0.98) < 0.04);
  return check.exit_code();
}
