// Choosing and naming the cells of a sweep that a picture shows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/plot/figure.hpp"
#include "jostle/result.hpp"

namespace jostle::plot {

/// Up to `most` of the numbers below `count`, evenly spaced from the first to the last.
std::vector<std::size_t> spread_over(std::size_t count, std::size_t most);

/// The axes of the sweep that have more than one value.
std::vector<std::size_t> varying_axes(const Study& study);

/// Such as "lr = 0.05, beta = 0.9".
std::string cell_name(const Study& study, std::span<const std::size_t> axes, std::size_t cell);

/// Names the cells, the first of which is drawn with pen_of(0), and so on.
void add_cell_legend(Figure& figure, const Study& study, std::span<const std::size_t> cells);

/// A chart with no curves yet, over the recorded steps.
Chart chart_over(std::span<const std::int64_t> steps, std::string title, std::string caption);

}  // namespace jostle::plot
