// A rare large gradient makes the mean slope positive, so the minimum on [-1, 1] is at -1. Adam scales that gradient
// down, forgets it, and goes to the wrong end; AMSGrad remembers it (after Reddi, Kale and Kumar, 2018).
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  jostle::Study study{.lr = 0.01,
                      .beta = 0,
                      .x0 = 0,
                      .steps = 5000,
                      .trajectories = 4096,
                      .record_every = 25,
                      .gradient = "if(u < 0.1, 20, -1)",
                      .optimizer = jostle::Optimizer::adam,
                      .beta2 = 0.5,
                      .bounds = jostle::Interval{-1, 1},
                      .observe = {{"x"}}};
  Checks check;
  for (const bool amsgrad : {false, true}) {
    study.amsgrad = amsgrad;
    const jostle::Result result = jostle::simulate(study);
    const std::string name = amsgrad ? "amsgrad" : "adam";
    jostle::save(result, name + ".svg");
    const double x = result["x"].mean.back();
    check.that(name + " ends at E x = " + std::to_string(x) + (amsgrad ? ", by the minimum" : ", by the maximum"),
               std::abs(x - (amsgrad ? -1 : 1)) + 5 * result["x"].sem.back() < 0.1);
  }
  return check.exit_code();
}
