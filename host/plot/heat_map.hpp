// A panel of coloured tiles, with its colour bar.
#pragma once

#include <vector>

#include "host/plot/axes.hpp"

namespace jostle::plot {

/// The colour of a tile that has no value to show.
constexpr Colour kBlank = 0xe0e0e0;

struct Tile {
  double value = 0;
  bool diverged = false;
  /// Drawn with a mark.
  bool lower_bound = false;
};

struct HeatMap {
  Labels labels;
  Scale x{}, y{};
  /// Of the columns and the rows, as fractions from 0 to 1.
  std::vector<double> x_edges{}, y_edges{};
  /// [row][column], from the bottom left.
  std::vector<Tile> tiles{};
};

void draw_panel(Svg& svg, Box panel, const HeatMap& map);

}  // namespace jostle::plot
