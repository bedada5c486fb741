// How long noise takes to carry a trajectory out of one side of a double well, and what a short run can say of it.
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  constexpr double kMeanEscapeTime = 693.2148;
  jostle::Study study{.lr = 0.05,
                      .beta = 0,
                      .noise = 2,
                      .x0 = -1,
                      .steps = 15'000,
                      .trajectories = 30'000,
                      .record_every = 50,
                      .loss = "(x^2-1)^2/4",
                      .stop = "x >= 0"};
  Checks check;
  const jostle::Passage whole = *jostle::simulate(study).passage;
  check.that("every trajectory has left by step 15,000", whole.censored[0] == 0);
  check.near("mean escape time", whole.restricted_mean[0], whole.sem[0], kMeanEscapeTime);

  // A quarter are still in the well at step 1000. The mean of those that left, about 398, would be the wrong answer.
  study.steps = 1000;
  study.record_every = 10;
  study.observe = {{"x"}};
  const jostle::Result short_run = jostle::simulate(study);
  jostle::save(short_run, "escape.svg");
  const jostle::Passage& cut = *short_run.passage;
  check.that("by step 1000, " + std::to_string(cut.censored[0]) + " are censored, and the restricted mean, " +
                 std::to_string(cut.restricted_mean[0]) + ", is only a lower bound",
             cut.censored[0] > 0 && cut.restricted_mean[0] + 5 * cut.sem[0] < kMeanEscapeTime);
  return check.exit_code();
}
