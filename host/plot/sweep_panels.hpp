// Panels that show a measure over all of a sweep.
#pragma once

#include "host/plot/cells.hpp"
#include "host/plot/statistics.hpp"

namespace jostle::plot {

/// Whether the sweep crosses two or more axes that vary.
bool is_grid(const Study& study);

/// For a sweep that is zipped, or has one varying axis.
Chart profile(const View& view, const Measure& measure);

/// Over the two longest axes of a grid, with any others at their first values.
HeatMap grid_map(const View& view, const Measure& measure);

}  // namespace jostle::plot
