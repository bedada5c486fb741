#include "host/plot/statistics.hpp"

#include <algorithm>

#include "host/study/exits.hpp"
#include "jostle/model/arithmetic.hpp"

namespace jostle::plot {
namespace {

constexpr const char* kErrorBand = " ± 2 s.e.";

Spread around(double centre, double radius) { return {centre, centre - radius, centre + radius}; }
std::string percent(double level) { return number_text(100 * level, 6) + "%"; }

}  // namespace

Summary::Summary(const std::vector<double>& levels)
    : levels_(levels),
      lowest_(std::ranges::min_element(levels) - levels.begin()),
      middle_(std::ranges::min_element(levels, {}, [](double level) { return math::abs(level - 0.5); }) -
              levels.begin()),
      highest_(std::ranges::max_element(levels) - levels.begin()) {}

Spread Summary::of(const Series& series, std::size_t index) const {
  if (series.quantiles.empty()) return around(series.mean[index], math::sqrt(series.var[index]));
  const double* quantiles = &series.quantiles[index * levels_.size()];
  return {quantiles[middle_], quantiles[lowest_], quantiles[highest_]};
}

std::string Summary::centre_name() const {
  if (levels_.empty()) return "mean";
  return levels_[middle_] == 0.5 ? "median" : percent(levels_[middle_]) + " quantile";
}

std::string Summary::band_name() const {
  if (levels_.empty()) return " ± 1 s.d.";
  return lowest_ == highest_ ? "" : ", and " + percent(levels_[lowest_]) + " to " + percent(levels_[highest_]);
}

std::string title_of(const Result& result, const std::string& observable) {
  return result.passage ? observable + ", among those not stopped" : observable;
}

std::optional<Scale> scale_of(const Measure& measure, std::span<const std::size_t> cells) {
  if (!measure.is_logarithmic) return std::nullopt;
  std::vector<double> values;
  for (const std::size_t cell : cells) {
    const Spread spread = measure.of(cell);
    values.insert(values.end(), {spread.low, spread.centre, spread.high});
  }
  return Scale(Scale::Kind::log, values).padded(0.05);
}

std::vector<Measure> exit_probabilities(const Result& result) {
  constexpr double kWidestLinearRatio = 100;
  std::vector<Measure> measures;
  if (!lists_exits(result.study)) return measures;
  for (const Exit& exit : result.exits) {
    const bool is_rare = exit.name == result.study.rare;
    const auto [least, most] = std::ranges::minmax(exit.probability);
    measures.push_back(
        {.title = "probability of " + exit.name,
         .centre_name = "by step " + std::to_string(result.steps.back()) + (is_rare ? ", from splitting" : ""),
         .band_name = kErrorBand,
         .of = [&exit](std::size_t cell) { return around(exit.probability[cell], 2 * exit.sem[cell]); },
         .is_logarithmic = is_rare && least > 0 && most > kWidestLinearRatio * least});
  }
  return measures;
}

Measure stopping_time(const Passage& passage) {
  const auto censored = std::ranges::count_if(passage.censored, [](std::int64_t count) { return count > 0; });
  return {censored > 0 ? "mean stopping time (lower bound)" : "mean stopping time",
          censored > 0 ? "restricted mean" : "mean",
          kErrorBand + (censored > 0 ? "; " + std::to_string(censored) + " cells have censored runs" : ""),
          [&passage](std::size_t cell) { return around(passage.restricted_mean[cell], 2 * passage.sem[cell]); },
          passage.censored};
}

Measure time_average(const Result& result, const Series& average) {
  return {title_of(result, average.name),
          "time average over steps " + std::to_string(result.study.burn_in + 1) + " to " +
              std::to_string(result.steps.back()),
          kErrorBand, [&average](std::size_t cell) { return around(average.mean[cell], 2 * average.sem[cell]); }};
}

Measure final_value(const Result& result, const Series& observable) {
  const Summary summary(result.study.quantiles);
  return {title_of(result, observable.name),
          "at step " + std::to_string(result.steps.back()) + ": " + summary.centre_name(), summary.band_name(),
          [&observable, summary, rows = result.steps.size()](std::size_t cell) {
            return summary.of(observable, (cell + 1) * rows - 1);
          }};
}

}  // namespace jostle::plot
