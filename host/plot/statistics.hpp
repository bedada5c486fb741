// The figures that pictures take from a result, with the words for them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "jostle/plots.hpp"

namespace jostle::plot {

/// An observable's centre and band.
struct Band {
  /// The index is over [cell][row].
  std::function<Spread(const Series&, std::size_t index)> of;
  /// The second is empty, or reads on from the first.
  std::string centre_name, band_name;
};

/// By default, the mean and one standard deviation or, if the study has quantiles, the middle and outer ones: heavy
/// tails may have no moments.
Band band_named(std::string_view name, const Study& study);

/// One figure for each cell.
struct Measure {
  std::string title;
  /// Together they make the caption of a picture that has a band.
  std::string centre_name{}, band_name{};
  std::function<Spread(std::size_t cell)> of;
  /// The cells' figures are only lower bounds where these counts are above zero.
  std::span<const std::int64_t> censored{};
  /// If not set, its values decide.
  std::optional<bool> is_logarithmic{};
};

/// Under a stop condition, statistics cover only some trajectories, and the title says so.
std::string title_of(const Result& result, const std::string& observable);

Measure exit_probability(const Result& result, const Exit& exit);
Measure stopping_time(const Passage& passage);
Measure time_average(const Result& result, const Series& average, std::string_view statistic = "");
Measure integrated_time(const Result& result, const Correlation& correlation);
Measure value_at_row(const Result& result, const Series& observable, std::size_t row, std::string_view statistic = "");

}  // namespace jostle::plot
