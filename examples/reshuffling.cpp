// On Fisher's irises, logistic regression ends far nearer its optimum if each epoch takes every row once than if rows
// are drawn with replacement, and the gap widens as the step shrinks (Gürbüzbalaban, Ozdaglar and Parrilo, 2021). Run
// it from the repository's root.
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  const std::string file = "examples/data/iris.csv";
  // Virginica against the rest, on lengths less their rough means.
  jostle::Study study{.beta = 0,
                      .x0 = 0,
                      .steps = 30'000,
                      .trajectories = 64,
                      .record_every = 30'000,
                      .loss = "softplus(if(species==2, -1, 1)*(dot(a-centre, x[:4]) + x[4])) + 0.05*dot(x,x)",
                      .param = {{"centre", "[6,3,4,1]"}},
                      .observe = {{"loss"}},
                      .sweep = {{"lr", {0.02, 0.005}}},
                      .data = {{"a", jostle::Array::read(file + ":sepal_length:petal_width")},
                               {"species", jostle::Array::read(file + ":species")}}};
  const std::vector<double> replaced = jostle::simulate(study)["loss"].mean;
  study.order = jostle::Order::reshuffle;
  const std::vector<double> reshuffled = jostle::simulate(study)["loss"].mean;

  study.sweep.clear();
  study.order = jostle::Order::replace;
  study.batch = "all";
  study.lr = 0.5;
  study.steps = 1000;
  study.trajectories = 1;
  const double optimum = jostle::simulate(study)["loss"].mean.back();

  const auto gain = [&](std::size_t cell) {
    return (replaced[2 * cell + 1] - optimum) / (reshuffled[2 * cell + 1] - optimum);
  };
  Checks check;
  check.that(where("lr", 0.02) + "reshuffling ends nearer by " + std::to_string(gain(0)), gain(0) > 3);
  check.that(where("lr", 0.005) + "by " + std::to_string(gain(1)), gain(1) > 3 * gain(0));
  return check.exit_code();
}
