// Stable noise has no variance, so quantiles are the only usable summary. Clipping tames the tails, at a price: it
// moves the minimum when the noise is skewed.
#include <jostle/jostle.hpp>

#include "check.hpp"

namespace {

void stable_noise(Checks& check) {
  // 0.0872901 is the exact stationary median of abs(x), so half of the trajectories end inside it.
  jostle::Study study{.beta = 0,
                      .x0 = 0,
                      .steps = 200,
                      .trajectories = 50'000,
                      .record_every = 10,
                      .distribution = jostle::Distribution::stable,
                      .alpha = 1.5,
                      .observe = {{"x"}, {"inside", "abs(x) < 0.0872901"}, {"far", "abs(x) > 1"}}};
  const jostle::Result plain = jostle::simulate(study);
  check.near("P(abs(x) < exact median)", plain["inside"].mean.back(), plain["inside"].sem.back(), 0.5);

  study.clip = 1;
  const jostle::Result clipped = jostle::simulate(study);
  const double far = plain["far"].mean.back(), far_if_clipped = clipped["far"].mean.back();
  check.that("clipping cuts P(abs(x) > 1) from " + std::to_string(far) + " to " + std::to_string(far_if_clipped),
             10 * far_if_clipped < far - 5 * plain["far"].sem.back());

  // The loose limit is almost never reached.
  study.sweep = {{"clip", {1e6, 1}}};
  study.observe = {{"x"}, {"distance", "abs(x)"}};
  study.quantiles = {0.01, 0.5, 0.99};
  study.histogram = {{.name = "distance", .range = jostle::Interval{0.01, 100}, .bins = 40, .log = true}};
  jostle::save(jostle::simulate(study), "heavy_tails.svg");
}

void skewed_noise(Checks& check) {
  // The data are -3, -3 and 9, whose mean is 1.
  jostle::Study study{.lr = 0.01,
                      .beta = 0,
                      .x0 = 0,
                      .steps = 3000,
                      .trajectories = 10'000,
                      .record_every = 3000,
                      .gradient = "x - if(u < 1/3, 9, -3)"};
  const jostle::Series plain = jostle::simulate(study)["x"];
  check.near("skewed noise: E x", plain.mean.back(), plain.sem.back(), 1);
  study.clip = 1;
  const jostle::Series clipped = jostle::simulate(study)["x"];
  check.near("skewed noise, clipped: E x", clipped.mean.back(), clipped.sem.back(), -2.5);
}

}  // namespace

int main() {
  Checks check;
  stable_noise(check);
  skewed_noise(check);
  return check.exit_code();
}
