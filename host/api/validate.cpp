#include <algorithm>
#include <cmath>
#include <sstream>

#include "host/api/degrees.hpp"
#include "host/api/simulate.hpp"
#include "host/api/validate.hpp"
#include "host/backends/cuda/device.hpp"
#include "host/backends/interface/small_slices.hpp"
#include "host/study/unused_options.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/machine.hpp"
#include "host/support/text.hpp"
#include "jostle/files.hpp"
#include "jostle/options.hpp"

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

struct GpuProbe {
  const char* reaches;
  std::vector<std::pair<const char*, std::string>> options;
};

/// Small studies for the parts of the cuda back end that the user's own may never reach.
std::vector<GpuProbe> gpu_probes() {
  GpuProbe special{"zeros, infinities and NaN", {{"steps", "0"}, {"trajectories", "1"}, {"x0", "0"}}};
  for (const char* value : {"x", "(-x)", "(1/x)", "(-1/x)", "(x/x)"}) {
    for (const char* form : {"if({0}<0,{0},0)", "if({0}>0,{0},0)", "if({0}<0,-{0},{0})", "min({0},0)", "max(0,{0})",
                             "min(max({0},0),1)", "(({0}>0)*{0})", "sign({0})", "floor({0})"}) {
      // Output has no -0, so the sign of a zero shows only in its reciprocal.
      special.options.emplace_back("observe", "1/" + fmt::format(fmt::runtime(form), value));
    }
  }
  return {{"NVRTC, saved state and two streams",
           {{"loss", "(x^2-1)^2/4"},
            {"x0", "-1"},
            {"noise", "3"},
            {"sweep", "lr=0.01:0.05:3"},
            {"record_every", "10"},
            {"stop", "x>=0"},
            {"histogram", "x=-2:0:9"},
            {"average", "x"},
            {"trajectories", "3001"},
            {"steps", "100"}}},
          {"packed survivors and named exits",
           {{"loss", "(x^2-1)^2"},
            {"x0", "-0.2"},
            {"beta", "0"},
            {"noise", "3"},
            {"record_every", "40"},
            {"stop", "left=x<=-1.2"},
            {"stop", "right=x>=1.2"},
            {"trajectories", "3001"},
            {"steps", "200"}}},
          {"quantiles, heavy tails and single precision",
           {{"optimizer", "adamw"},
            {"x0", "[1,2]"},
            {"x0_spread", "1"},
            {"distribution", "stable"},
            {"alpha", "1.5"},
            {"quantiles", "0.1,0.5"},
            {"precision", "single"},
            {"trajectories", "1001"},
            {"steps", "20"}}},
          {"batches, and teams within a warp",
           {{"loss", "softplus(dot(z[:],x))+sum(cos(x-roll(x,1)))"},
            {"dimensions", "37"},
            {"batch", "3"},
            {"stop", "x[0]<4"},
            {"trajectories", "101"},
            {"steps", "20"}}},
          {"long vectors, and teams of several warps",
           {{"curvature", "1/(i+1)"},
            {"dimensions", "5000"},
            {"record_every", "7"},
            {"trajectories", "5"},
            {"steps", "20"}}},
          {"densities, correlations, listed rows and independent cells",
           {{"x0", "[1,0]"},
            {"sweep", "lr=0.05,0.1"},
            {"independent", "true"},
            {"record", "1:90:7:log"},
            {"density", "x[0]=-2:2:90,x[1]=-1:1:90"},
            {"correlate", "x[0]=40"},
            {"burn_in", "9"},
            {"trajectories", "301"},
            {"steps", "100"}}},
          special};
}

Check run_probe(const GpuProbe& probe, int number, const Execution& execution) {
  constexpr double kWorkInASlice = 2e4;
  Study study;
  Execution on_reference = execution;
  on_reference.backend = Backend::reference;
  for (const auto& [name, text] : probe.options) set_option(study, on_reference, name, text);
  const RunnerFactory on_two_streams = [&](const Plan& plan, double /*ticks*/) {
    Runners runners{{}, fmt::format("{} on GPU {}", probe.reaches, number)};
    for (int stream = 0; stream < 2; ++stream)
      runners.all.push_back(
          std::make_unique<SmallSlices>(cuda::make_runner(plan, cuda::open_device(number)), kWorkInASlice));
    return runners;
  };
  return compare_bytes(simulate_with(study, execution, on_two_streams), simulate(study, on_reference));
}

void check_gpu(int number, const Study& study, const Execution& execution, const Result& reference,
               std::vector<Check>& checks) {
  Execution on_one = execution;
  on_one.backend = Backend::cuda;
  on_one.device = number;
  checks.push_back(compare_bytes(simulate(study, on_one), reference));
  for (const GpuProbe& probe : gpu_probes()) checks.push_back(run_probe(probe, number, execution));
  const std::uint64_t wrong = cuda::count_wrong_square_roots(number);
  checks.push_back(verdict(fmt::format("square roots on GPU {}", number), wrong == 0,
                           fmt::format("{} of 2^32 radii are misrounded", wrong)));
}

void check_gpus(const Study& study, const Execution& execution, const Result& reference, std::vector<Check>& checks) {
  for (const int number : device_numbers(execution, cuda::find_gpus())) {
    try {
      check_gpu(number, study, execution, reference, checks);
    } catch (const GpuFailure& failure) {
      checks.push_back(verdict(fmt::format("GPU {}", number), false, failure.what()));
    }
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
  const Plan plan = make_plan(sample.study);
  const std::vector<Degree> degrees = degrees_of(plan);
  for (std::size_t o = 0; o < expected.observables.size(); ++o) {
    const Series& got = sample.observables[o];
    const Series& want = expected.observables[o];
    // A square is far from Gaussian, so only its mean is tested, and only in a sample that makes that mean nearly so.
    constexpr double kFewestForASquare = 1000;
    const bool is_quadratic = degrees[plan.observed[o]] == Degree::quadratic;
    if (is_quadratic && count < kFewestForASquare) continue;
    const Series& spread = is_quadratic ? got : want;
    double scale = 0;
    for (std::size_t i = 0; i < got.mean.size(); ++i) {
      scale = math::max(i % rows == 0 ? 0 : scale, std::abs(want.mean[i]) + std::sqrt(spread.var[i]));
      if (!(scale < (single ? 1e15 : 1e140))) continue;  // the sample's squares may overflow
      // Rounding builds up along a trajectory, and is all the error that a study without noise has.
      const double rounding =
          4 * scale * (single ? 0x1p-23 : 0x1p-52) * static_cast<double>(sample.steps[i % rows] + 1);
      const double gap = std::abs(got.mean[i] - want.mean[i]);
      worst = math::max(worst, gap <= rounding ? 0 : (gap - rounding) / spread.sem[i]);
      if (count > 1 && !is_quadratic && !(std::abs(std::sqrt(got.var[i]) - std::sqrt(want.var[i])) <= rounding)) {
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
  Execution execution{given.backend, given.threads, given.device, given.progress, given.stop_token};
  warn_of_unused_options(study, given);
  execution.warn = [](const std::string& /*said above*/) {};
  const bool any = execution.backend == Backend::automatic;
  if (execution.backend == Backend::cuda) device_numbers(execution, cuda::find_gpus());
  Execution on_reference = execution;
  on_reference.backend = Backend::reference;
  const Result reference = simulate(study, on_reference);

  Validation validation;
  std::vector<Check>& checks = validation.checks;
  if (any || execution.backend == Backend::cpu) {
    const int threads = execution.threads > 0 ? execution.threads : usable_cores();
    for (const cpu::Target& target : cpu::supported_targets()) {
      const RunnerFactory on_target = [&](const Plan& plan, double ticks) {
        return runners_on_target({plan, ticks}, threads, target);
      };
      checks.push_back(compare_bytes(simulate_with(study, execution, on_target), reference));
    }
  }
  if (any || execution.backend == Backend::cuda) {
    const bool host_functor = any && has_functor_without_kernels(study);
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
