#include "host/api/pilot.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/run/collective.hpp"
#include "host/support/canonical.hpp"
#include "host/support/file_io.hpp"

namespace jostle {
namespace {

constexpr std::int64_t kPilotTrajectories = 4096;
/// Long vectors take fewer, for the same work.
constexpr std::int64_t kFewestPilotTrajectories = 64;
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

/// It observes only what the histograms count, in their order.
Plan plan_of_pilot(const Plan& plan) {
  Plan pilot = plan;
  pilot.study.first_trajectory = 0;
  pilot.study.trajectories = std::clamp(kPilotTrajectories * kMostWrittenOut / plan.recording.dimensions,
                                        kFewestPilotTrajectories, kPilotTrajectories);
  pilot.trajectories = {0, pilot.study.trajectories};
  pilot.drop_counts_and_traces();
  pilot.quantile_levels.assign(kLevels.begin(), kLevels.end());
  pilot.estimate_count = 0;
  pilot.recording.averages.clear();
  pilot.recording.observables.clear();
  for (const HistogramLayout& layout : plan.histograms)
    pilot.recording.observables.push_back(plan.recording.observables[layout.observable]);
  pilot.compile();
  return pilot;
}

}  // namespace

std::vector<Interval> find_histogram_ranges(const Plan& plan, const Execution& execution,
                                            const RunnerFactory& factory) {
  const std::vector<HistogramSpec>& specs = plan.study.histogram;
  std::vector<Interval> ranges;
  for (std::int64_t cell = 0; cell < plan.cells && !specs.empty(); ++cell) {
    for (const HistogramSpec& spec : specs) ranges.push_back(spec.range.value_or(Interval{}));
  }
  if (std::ranges::all_of(specs, [](const HistogramSpec& spec) { return spec.range.has_value(); })) return ranges;

  Execution quiet = execution;
  quiet.checkpoint = pilot_checkpoint(execution);
  quiet.final.clear();
  quiet.keep_final = false;
  // The callback is still called, since it may be how a run is ended.
  if (execution.progress)
    quiet.progress = [&](const Progress& p) { execution.progress({0, p.seconds_elapsed, math::infinity<double>()}); };
  const auto set_ranges = [&](std::int64_t cell, const Tally& tally) {
    for (std::size_t i = 0; i < specs.size(); ++i) {
      std::vector<double> quantiles;
      for (std::size_t column = i; column < tally.sketches.size(); column += specs.size()) {
        for (const double level : kLevels) quantiles.push_back(canonical(tally.sketches[column].quantile(level)));
      }
      if (!specs[i].range) ranges[cell * specs.size() + i] = range_of(quantiles, specs[i].log);
    }
  };
  // A pilot of numerics version 1 observed everything, so it starts again.
  if (!quiet.checkpoint.empty() && read_opening(quiet.checkpoint, 80).contains(R"("numerics_version":1,)"))
    std::filesystem::remove(quiet.checkpoint);
  Plan pilot = plan_of_pilot(plan);
  SingleProcess process;
  run(pilot, quiet, process, {.factory = factory, .on_cell_done = set_ranges});
  return ranges;
}

}  // namespace jostle
