// A chart as SVG.
#pragma once

#include "host/plot/axes.hpp"

namespace jostle::plot {

void draw_panel(Svg& svg, Box panel, const Chart& chart);

}  // namespace jostle::plot
