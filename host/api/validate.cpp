#include <algorithm>
#include <cmath>
#include <sstream>

#include "host/api/validate.hpp"
#include "host/run/run.hpp"
#include "host/run/teamwork.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/text.hpp"
#include "jostle/files.hpp"
#include "kernels/cuda/device.hpp"

namespace jostle {
namespace {

Check verdict(std::string name, bool passed, std::string detail) {
  return {std::move(name), passed ? Check::Outcome::passed : Check::Outcome::failed, std::move(detail)};
}

/// JSON holds every figure in digits that round-trip.
std::string text_of(const Result& result) {
  std::ostringstream text;
  print(text, result, Format::json);
  return text.str();
}

/// How many standard deviations a Gaussian sample's variance is from its expectation (Wilson and Hilferty, 1931).
double variance_score(double ratio, double count) {
  const double spread = 2 / (9 * (count - 1));
  return std::abs(std::cbrt(ratio) - (1 - spread)) / std::sqrt(spread);
}

void check_gpus(const Study& study, const Execution& execution, const Result& reference, std::vector<Check>& checks) {
  Execution on_all = execution;
  on_all.device.every = true;
  for (const int number : device_numbers(on_all, Solo())) {
    Execution on_one = execution;
    on_one.backend = Backend::cuda;
    on_one.device = number;
    checks.push_back(compare_bytes(simulate(study, on_one), reference));
    const std::uint64_t wrong = cuda::count_wrong_square_roots(number);
    checks.push_back(verdict(fmt::format("square roots on GPU {}", number), wrong == 0,
                             fmt::format("{} of 2^32 radii are misrounded", wrong)));
  }
}

}  // namespace

Check compare_bytes(const Result& result, const Result& reference) {
  const std::string text = text_of(result);
  const std::string expected = text_of(reference);
  if (text == expected) return verdict(result.report.backend, true, "the same bytes as reference");
  const std::size_t at = std::ranges::mismatch(text, expected).in1 - text.begin();
  const std::size_t from = at - std::min<std::size_t>(at, 24);
  return verdict(result.report.backend, false,
                 fmt::format("its JSON has '{}' where that of reference has '{}'", excerpt(text.substr(from, 48)),
                             excerpt(expected.substr(from, 48))));
}

Check compare_with_exact(const Result& sample, const Result& expected) {
  const auto count = static_cast<double>(sample.study.trajectories);
  const bool single = sample.study.precision == Precision::float32;
  const std::size_t rows = sample.steps.size();
  double worst = 0;
  double comparisons = 0;
  for (std::size_t o = 0; o < sample.observables.size(); ++o) {
    const Series& got = sample.observables[o];
    const Series& want = expected.observables[o];
    double scale = 0;
    for (std::size_t i = 0; i < got.mean.size(); ++i) {
      scale = math::max(i % rows == 0 ? 0 : scale, std::abs(want.mean[i]) + std::sqrt(want.var[i]));
      if (!(scale < (single ? 1e15 : 1e140))) continue;  // the sample's squares may overflow
      // Rounding builds up along a trajectory, and is all the error that a study without noise has.
      const double rounding =
          4 * scale * (single ? 0x1p-23 : 0x1p-52) * static_cast<double>(sample.steps[i % rows] + 1);
      const double gap = std::abs(got.mean[i] - want.mean[i]);
      worst = math::max(worst, gap <= rounding ? 0 : (gap - rounding) / want.sem[i]);
      if (count > 1 && !(std::abs(std::sqrt(got.var[i]) - std::sqrt(want.var[i])) <= rounding)) {
        worst = math::max(worst, variance_score(got.var[i] / want.var[i], count));
      }
      comparisons += 2;
    }
  }
  // Five standard errors, or more where so many comparisons would reach five by chance.
  const double limit = std::max(5.0, std::sqrt(2 * std::log(std::max(comparisons, 1.0) * 2e3)));
  return verdict(
      "exact solution", worst <= limit,
      fmt::format("the worst mean or variance is {:.2f} standard errors off; the limit is {:.2f}", worst, limit));
}

Validation validate(const Study& study, const Execution& given) {
  const StandardFloatMode mode;
  const Execution execution{given.backend, given.threads, given.device, given.progress, given.stop_token};
  const bool any = execution.backend == Backend::automatic;
  if (execution.backend == Backend::cuda) cuda::open_device(device_numbers(execution, Solo()).front());
  Execution on_reference = execution;
  on_reference.backend = Backend::reference;
  const Result reference = simulate(study, on_reference);

  Validation validation;
  std::vector<Check>& checks = validation.checks;
  if (any || execution.backend == Backend::cpu) {
    const int threads = execution.threads > 0 ? execution.threads : usable_cores();
    for (const cpu::Target& target : cpu::supported_targets()) {
      const Hiring on_target = [&](const Plan& plan, double ticks) {
        return hire_on_target(plan, ticks, threads, target);
      };
      checks.push_back(compare_bytes(simulate_with(study, execution, on_target), reference));
    }
  }
  if (any || execution.backend == Backend::cuda) {
    const bool host_functor = any && study.functor && study.functor->float64.kernel == nullptr;
    const std::string why_not =
        host_functor ? "the functor was not compiled in a .cu file" : cuda::find_gpus().why_none;
    if (why_not.empty()) {
      check_gpus(study, execution, reference, checks);
    } else {
      checks.push_back({"cuda", Check::Outcome::skipped, why_not});
    }
  }
  try {
    checks.push_back(compare_with_exact(reference, exact(study, execution)));
  } catch (const InvalidInput& no_closed_form) {
    checks.push_back({"exact solution", Check::Outcome::skipped, no_closed_form.what()});
  }
  validation.passed = std::ranges::count(checks, Check::Outcome::failed, &Check::outcome) == 0;
  return validation;
}

}  // namespace jostle
