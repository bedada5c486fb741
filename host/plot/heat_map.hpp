// A heat map as SVG, with its colour bar.
#pragma once

#include "host/plot/axes.hpp"

namespace jostle::plot {

/// The colour of a tile that has no value to show.
constexpr Colour kBlank = 0xe0e0e0;

void draw_panel(Svg& svg, Box panel, const HeatMap& map);

}  // namespace jostle::plot
