#include "host/run/pilot.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/run/run.hpp"

namespace jostle {
namespace {

constexpr std::int64_t kPilotTrajectories = 4096;
constexpr std::array kLevels{0.0, 0.01, 0.25, 0.75, 0.99, 1.0};
/// Beyond this many interquartile ranges, the last 1% of a tail is left to the outer counters. Otherwise a heavy tail
/// would put the bulk in one bin.
constexpr double kFence = 5;

/// One range for all rows, from their quantiles at kLevels.
Interval range_of(std::span<const double> quantiles, bool logarithmic) {
  const auto infinity = math::infinity<double>();
  const double largest = logarithmic ? 600 : 1e300;
  Interval range{infinity, -infinity};
  for (; !quantiles.empty(); quantiles = quantiles.subspan(kLevels.size())) {
    std::array<double, kLevels.size()> q{};
    for (std::size_t i = 0; i < q.size(); ++i) q.at(i) = logarithmic ? math::log(quantiles[i]) : quantiles[i];
    const auto [least, low, lower_quartile, upper_quartile, high, most] = q;
    const double reach = upper_quartile > lower_quartile ? kFence * (upper_quartile - lower_quartile) : infinity;
    for (const double value : {std::max(lower_quartile - reach, least), low, lower_quartile, upper_quartile, high,
                               std::min(upper_quartile + reach, most)}) {
      if (std::abs(value) < largest) range = {std::min(range.low, value), std::max(range.high, value)};
    }
  }
  if (range.low > range.high) range = {0, 0};
  const double size = std::max(std::abs(range.low), std::abs(range.high));
  const double width = range.high - range.low;
  const double margin =
      width > std::max(size * 1e-12, 1e-300) ? 0.05 * width : (logarithmic ? 0.5 : std::max(0.5, 0.05 * size));
  range = {range.low - margin, range.high + margin};
  return logarithmic ? Interval{math::exp(range.low), math::exp(range.high)} : range;
}

}  // namespace

std::filesystem::path pilot_checkpoint(const Execution& execution) {
  return execution.checkpoint.empty() ? "" : execution.checkpoint.string() + ".pilot";
}

std::vector<Interval> find_histogram_ranges(const Plan& plan, const Execution& execution,
                                            const RunnerFactory& factory) {
  const std::vector<HistogramSpec>& specs = plan.study.histogram;
  Result pilot;
  if (std::ranges::any_of(specs, [](const HistogramSpec& spec) { return !spec.range; })) {
    Study study = plan.study;
    study.first_trajectory = 0;
    study.trajectories = kPilotTrajectories;
    study.histogram.clear();
    study.quantiles.assign(kLevels.begin(), kLevels.end());
    Execution quiet{.backend = execution.backend,
                    .threads = execution.threads,
                    .device = execution.device,
                    .stop_token = execution.stop_token,
                    .checkpoint = pilot_checkpoint(execution),
                    .checkpoint_every = execution.checkpoint_every};
    // The callback is still called, since it may be how a run is ended.
    if (execution.progress)
      quiet.progress = [&](const Progress& p) { execution.progress({0, p.seconds_elapsed, math::infinity<double>()}); };
    pilot = simulate_with(study, quiet, factory);
  }
  std::vector<Interval> ranges;
  const std::size_t per_cell = plan.rows.count() * kLevels.size();
  for (std::int64_t cell = 0; cell < plan.cells && !specs.empty(); ++cell) {
    for (const HistogramSpec& spec : specs) {
      ranges.push_back(
          spec.range ? *spec.range
                     : range_of(std::span(pilot[spec.name].quantiles).subspan(cell * per_cell, per_cell), spec.log));
    }
  }
  return ranges;
}

}  // namespace jostle
