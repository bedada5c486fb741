// Choosing and naming the cells of a sweep that a picture shows.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "jostle/plots.hpp"

namespace jostle::plot {

/// What one panel is drawn from.
struct View {
  const Result& result;
  Choice choice{};
  /// Those that get a curve each.
  std::vector<std::size_t> cells{};
  /// A file has limits on the stretches of a curve, and on the tiles along a side of a map.
  std::size_t most_stretches = std::numeric_limits<int>::max(), most_tiles = most_stretches;
};

/// Up to `most` of the numbers below `count`, evenly spaced from the first to the last.
std::vector<std::size_t> spread_over(std::size_t count, std::size_t most);

/// The axes of the sweep that have more than one value.
std::vector<std::size_t> varying_axes(const Study& study);

/// Such as "lr = 0.05, beta = 0.9".
std::string cell_name(const Study& study, std::span<const std::size_t> axes, std::size_t cell);
/// That of the i-th of these cells. Of many, a legend has room to name only some.
std::string name_in_legend(const Study& study, std::span<const std::size_t> cells, std::size_t i);
/// With no samples yet.
Curve curve_of_cell(const View& view, std::size_t i);

/// A chart with no curves yet. Unless `log_x` says otherwise, steps that were recorded in even ratios get a logarithmic
/// axis, which has no place for step 0.
Chart chart_over(std::span<const std::int64_t> steps, std::optional<bool> log_x, Labels labels);
std::size_t first_row_of(const Chart& chart);

/// The last by default.
std::size_t row_of(std::span<const std::int64_t> steps, std::optional<std::int64_t> step);

}  // namespace jostle::plot
