// A page of panels as SVG, under a heading and a legend of what they show.
#pragma once

#include <string>
#include <vector>

#include "jostle/plots.hpp"

namespace jostle::plot {

struct Figure {
  /// One line each; the first is the document's title.
  std::vector<std::string> heading;
  std::vector<Panel> panels{};
};

std::string to_svg(const Figure& figure);

}  // namespace jostle::plot
