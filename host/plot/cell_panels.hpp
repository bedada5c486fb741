// Panels that give each of a view's cells a colour, in the order that they are listed.
#pragma once

#include "host/plot/cells.hpp"
#include "host/plot/statistics.hpp"

namespace jostle::plot {

Chart history(const View& view, const Series& observable);
Chart survival(const View& view);
Chart autocorrelation(const View& view, const Correlation& correlation);
Chart side_by_side(const View& view, const Measure& measure);
/// The first of each cell's paths.
Chart sample_paths(const Paths& paths, const Choice& choice, std::span<const std::size_t> cells, std::size_t shown,
                   std::size_t most_stretches);

}  // namespace jostle::plot
