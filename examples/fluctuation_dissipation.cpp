// In a stationary state E[x L'(x)] = lr (1 + beta) E[v^2] / 2 for any loss, which makes it a test for having settled.
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  const jostle::Study study{.lr = 0.05,
                            .noise = 1,
                            .x0 = 0,
                            .steps = 4000,
                            .trajectories = 32'768,
                            .record_every = 4000,
                            .loss = "(x^2-1)^2/4",
                            .sweep = {{"beta", {0, 0.5, 0.8}}},
                            // The two sides are correlated, so their difference needs a standard error of its own.
                            .average = {{"virial", "x*grad"}, {"gap", "x*grad - lr*(1 + beta)*v^2/2"}},
                            .burn_in = 1000};
  const jostle::Result result = jostle::simulate(study);

  const jostle::Series& virial = result.average("virial");
  const jostle::Series& gap = result.average("gap");
  Checks check;
  for (std::size_t cell = 0; cell < result.cells(); ++cell) {
    const std::string name = where("beta", jostle::swept_value(study, 0, cell));
    check.near(name + "the gap between the sides", gap.mean[cell], gap.sem[cell], 0);
    check.that(name + "each side, " + std::to_string(virial.mean[cell]) + ", is over 100 times that error",
               virial.mean[cell] > 100 * gap.sem[cell]);
  }
  return check.exit_code();
}
