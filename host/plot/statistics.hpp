// The figures that pictures take from a result, with the words for them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/plot/chart.hpp"
#include "jostle/result.hpp"

namespace jostle::plot {

/// The mean and one standard deviation or, if the study has quantiles, the middle and outer ones: heavy tails may
/// have no moments.
class Summary {
 public:
  explicit Summary(const std::vector<double>& levels);

  /// `index` is over [cell][row].
  [[nodiscard]] Spread of(const Series& series, std::size_t index) const;
  [[nodiscard]] std::string centre_name() const;
  /// Empty, or it reads on from the centre's name.
  [[nodiscard]] std::string band_name() const;

 private:
  std::vector<double> levels_;
  std::size_t lowest_ = 0, middle_ = 0, highest_ = 0;
};

/// One figure for each cell.
struct Measure {
  std::string title;
  /// Together they make the caption of a picture that has a band.
  std::string centre_name, band_name;
  std::function<Spread(std::size_t cell)> of;
  /// The cells' figures are only lower bounds where these counts are above zero.
  std::span<const std::int64_t> censored{};
  bool is_logarithmic = false;
};

/// For its figures in these cells, if it needs one of its own.
std::optional<Scale> scale_of(const Measure& measure, std::span<const std::size_t> cells);

/// Under a stop condition, statistics cover only some trajectories, and the title says so.
std::string title_of(const Result& result, const std::string& observable);

/// None for a lone unnamed stop.
std::vector<Measure> exit_probabilities(const Result& result);
Measure stopping_time(const Passage& passage);
Measure time_average(const Result& result, const Series& average);
Measure final_value(const Result& result, const Series& observable);

}  // namespace jostle::plot
