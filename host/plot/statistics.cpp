#include "host/plot/statistics.hpp"

#include <algorithm>
#include <array>

#include "host/plot/scale.hpp"
#include "host/support/text.hpp"
#include "jostle/model/arithmetic.hpp"

namespace jostle::plot {
namespace {

/// Wherever there is one figure for each cell.
constexpr const char* kErrorBar = " ± 2 s.e.";
Spread with_error_bar(double centre, double sem) { return {centre, centre - 2 * sem, centre + 2 * sem}; }

std::string percent(double level) { return number_text(100 * level, 6) + "%"; }

Band band_of_quantiles(const std::vector<double>& levels) {
  const std::size_t lowest = std::ranges::min_element(levels) - levels.begin();
  const std::size_t highest = std::ranges::max_element(levels) - levels.begin();
  const std::size_t middle =
      std::ranges::min_element(levels, {}, [](double level) { return math::abs(level - 0.5); }) - levels.begin();
  return {[=, count = levels.size()](const Series& series, std::size_t index) {
            const double* quantiles = &series.quantiles[index * count];
            return Spread{quantiles[middle], quantiles[lowest], quantiles[highest]};
          },
          levels[middle] == 0.5 ? "median" : percent(levels[middle]) + " quantile",
          lowest == highest ? "" : ", and " + percent(levels[lowest]) + " to " + percent(levels[highest])};
}

Band statistic_named(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames{"mean", "var", "std", "sem"};
  switch (name.empty() ? 0 : read_choice("statistic", name, kNames)) {
    case 0:
      return {[](const Series& s, std::size_t i) { return with_error_bar(s.mean[i], s.sem[i]); }, "mean", kErrorBar};
    case 1: return {[](const Series& s, std::size_t i) { return Spread{s.var[i]}; }, "variance", ""};
    case 2:
      return {[](const Series& s, std::size_t i) { return Spread{math::sqrt(s.var[i])}; }, "standard deviation", ""};
    default: return {[](const Series& s, std::size_t i) { return Spread{s.sem[i]}; }, "standard error", ""};
  }
}

}  // namespace

Band band_named(std::string_view name, const Study& study) {
  constexpr std::array<std::string_view, 4> kNames{"std", "sem", "quantiles", "none"};
  if (name.empty() && !study.quantiles.empty()) return band_of_quantiles(study.quantiles);
  const auto around_mean = [](auto radius) {
    return [radius](const Series& s, std::size_t i) {
      return Spread{s.mean[i], s.mean[i] - radius(s, i), s.mean[i] + radius(s, i)};
    };
  };
  switch (name.empty() ? 0 : read_choice("band", name, kNames)) {
    case 0:
      return {around_mean([](const Series& s, std::size_t i) { return math::sqrt(s.var[i]); }), "mean", " ± 1 s.d."};
    case 1: return {around_mean([](const Series& s, std::size_t i) { return s.sem[i]; }), "mean", " ± 1 s.e."};
    case 2:
      if (study.quantiles.size() < 2) refuse("this band needs two or more levels, such as quantiles=[0.05, 0.5, 0.95]");
      return band_of_quantiles(study.quantiles);
    default: return {[](const Series& s, std::size_t i) { return Spread{s.mean[i]}; }, "mean", ""};
  }
}

std::string title_of(const Result& result, const std::string& observable) {
  return result.passage ? observable + ", among those not stopped" : observable;
}

Measure exit_probability(const Result& result, const Exit& exit) {
  constexpr double kWidestLinearRatio = 100;
  const bool is_rare = exit.name == result.study.rare;
  const auto [least, most] = std::ranges::minmax(exit.probability);
  return {.title = "probability of " + exit.name,
          .centre_name = "by step " + std::to_string(result.steps.back()) + (is_rare ? ", from splitting" : ""),
          .band_name = "; bars of 2 s.e.",
          .of = [&exit](std::size_t cell) { return with_error_bar(exit.probability[cell], exit.sem[cell]); },
          .is_logarithmic = is_rare && least > 0 && most > kWidestLinearRatio * least};
}

Measure stopping_time(const Passage& passage) {
  const bool any_censored = std::ranges::max(passage.censored) > 0;
  return {"mean stopping time", any_censored ? "restricted mean" : "mean", kErrorBar,
          [&passage](std::size_t cell) { return with_error_bar(passage.restricted_mean[cell], passage.sem[cell]); },
          passage.censored};
}

Measure time_average(const Result& result, const Series& average, std::string_view statistic) {
  const Band band = statistic_named(statistic);
  return {
      title_of(result, average.name),
      fmt::format("averaged over steps {} to {}: {}", result.study.burn_in + 1, result.steps.back(), band.centre_name),
      band.band_name, [&average, band](std::size_t cell) { return band.of(average, cell); }};
}

Measure integrated_time(const Result& result, const Correlation& correlation) {
  return {title_of(result, "integrated time of " + correlation.name),
          fmt::format("in steps, over {} lags", correlation.lags), "",
          [&correlation](std::size_t cell) { return Spread{correlation.integrated_time[cell]}; }};
}

Measure value_at_row(const Result& result, const Series& observable, std::size_t row, std::string_view statistic) {
  const bool has_quantiles = statistic.empty() && !result.study.quantiles.empty();
  const Band band = has_quantiles ? band_of_quantiles(result.study.quantiles) : statistic_named(statistic);
  return {title_of(result, observable.name), fmt::format("at step {}: {}", result.steps[row], band.centre_name),
          band.band_name, [&observable, band, row, rows = result.steps.size()](std::size_t cell) {
            return band.of(observable, cell * rows + row);
          }};
}

}  // namespace jostle::plot
