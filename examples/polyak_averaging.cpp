// The average of T iterates has variance s^2 / (h^2 T) whatever the momentum, though the iterates' own grows with it.
#include <jostle/jostle.hpp>

#include "check.hpp"

int main() {
  constexpr double kNoise = 0.5, kCurvature = 2;
  constexpr std::int64_t kBurnIn = 500, kAveraged = 4000;
  const jostle::Study study{.noise = kNoise,
                            .curvature = kCurvature,
                            .steps = kBurnIn + kAveraged,
                            .trajectories = 10'000,
                            .record_every = kBurnIn + kAveraged,
                            .sweep = {{"beta", {0, 0.5, 0.9}}},
                            .average = {{"polyak", "x"}},
                            .burn_in = kBurnIn};
  const jostle::Result result = jostle::simulate(study);

  constexpr double kLimit = kNoise * kNoise / (kCurvature * kCurvature);
  const double standard_error = kLimit * std::sqrt(2 / static_cast<double>(study.trajectories - 1));
  Checks check;
  for (std::size_t cell = 0; cell < result.cells(); ++cell) {
    check.near(where("beta", jostle::swept_value(study, 0, cell)) + "T Var",
               kAveraged * result.average("polyak").var[cell], standard_error, kLimit);
  }
  return check.exit_code();
}
