// A page of panels, under a heading and a legend.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "host/plot/chart.hpp"
#include "host/plot/heat_map.hpp"

namespace jostle::plot {

struct LegendEntry {
  enum class Swatch : std::uint8_t { line, hatched, blank };
  std::string label;
  Swatch swatch = Swatch::line;
  Colour colour = kInk;
};

struct Figure {
  /// One line each; the first is the document's title.
  std::vector<std::string> heading;
  std::vector<LegendEntry> legend{};
  std::vector<std::variant<Chart, HeatMap>> panels{};
};

/// How many curves can be told apart by colour.
constexpr std::size_t kMostColours = 8;
Pen pen_of(std::size_t index);

std::string to_svg(const Figure& figure);

}  // namespace jostle::plot
