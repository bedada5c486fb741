// The frame of a panel, with its ticks and headings.
#pragma once

#include <string>
#include <vector>

#include "host/plot/scale.hpp"
#include "host/plot/svg.hpp"

namespace jostle::plot {

/// The part of a panel that is left for the data.
Box data_area(Box panel, const Labels& labels, const Scale& y);

void draw_axes(Svg& svg, Box panel, Box area, const Labels& labels, const Scale& x, const Scale& y);

double widest_label(const std::vector<Tick>& ticks);

}  // namespace jostle::plot
