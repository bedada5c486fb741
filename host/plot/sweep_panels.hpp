// Panels that show a measure over all of a large sweep. Each function adds one for each measure.
#pragma once

#include <span>

#include "host/plot/figure.hpp"
#include "host/plot/statistics.hpp"

namespace jostle::plot {

/// For a sweep that is zipped, or has one varying axis.
void add_profiles(Figure& figure, const Result& result, std::span<const Measure> measures);

/// Over the two longest axes of a grid, with any others at their first values.
void add_heat_maps(Figure& figure, const Result& result, std::span<const Measure> measures);

}  // namespace jostle::plot
