// A panel of curves, each with an optional band.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/plot/axes.hpp"

namespace jostle::plot {

/// A value and the band around it. Whatever is not finite is left out of the picture.
struct Spread {
  double centre = 0;
  double low = centre, high = centre;
};

struct Sample {
  double x = 0;
  Spread y{};
};

struct Curve {
  std::vector<Sample> samples;
  Pen pen{};
  /// If not empty, it is listed inside the panel.
  std::string label{};
};

struct Chart {
  Labels labels;
  Scale x{};
  /// If absent, it is fitted to the curves.
  std::optional<Scale> y{};
  std::vector<Curve> curves{};
  /// Each sample is a cell of its own, so that one can blow up without the rest of its curve.
  bool across_cells = false;
  /// Ranges of x to mark as diverged.
  std::vector<std::pair<double, double>> diverged{};
};

/// All `count` samples or, if they are many, the two ends and the extremes of each of `stretches` stretches, so that
/// no spike is lost.
std::vector<Sample> thinned(std::size_t count, std::size_t stretches, const std::function<Sample(std::size_t)>& sample);

/// How many stretches each curve of a figure with this many may have.
std::size_t stretches_for(std::size_t curves);

void draw_panel(Svg& svg, Box panel, const Chart& chart);

}  // namespace jostle::plot
