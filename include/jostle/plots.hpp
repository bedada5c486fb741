// What a picture shows, apart from how it is drawn. The SVG files and Python's matplotlib plots both render these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/result.hpp"

namespace jostle::plot {

enum class Spacing : std::uint8_t {
  linear,
  /// Linear, with ticks only at whole numbers.
  whole,
  log,
  /// sign(v) log(1 + |v|), for values of both signs that blow up.
  signed_log,
};

/// The values that an axis or a scale of colours must span, with no margin.
struct Range {
  Spacing spacing = Spacing::linear;
  double low = 0, high = 0;
  /// If there are any, they label the values 0, 1, 2...
  std::vector<std::string> names{};
};

struct Labels {
  std::string title;
  /// Says exactly what is drawn, and what any band or bar means.
  std::string caption{};
  std::string x{}, y{};
};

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
  /// Curves with the same number have the same colour.
  std::size_t colour = 0;
  /// For a legend, if not empty: which cell or trajectory it is, and what else to know of it.
  std::string name{}, remark{};
};

struct Chart {
  enum class Style : std::uint8_t {
    lines,
    /// Of single trajectories, which are many and thin.
    paths,
    /// Each sample is a cell of its own, so that one can blow up without the rest of its curve.
    points,
  };

  Labels labels;
  Style style = Style::lines;
  Range x{}, y{};
  std::vector<Curve> curves{};
  /// Of x.
  std::vector<Interval> diverged{};
  std::vector<Sample> lower_bounds{};
};

struct Tile {
  /// NaN if there is none to show.
  double value = 0;
  bool diverged = false;
  bool lower_bound = false;
};

struct HeatMap {
  Labels labels;
  Range x{}, y{}, colours{};
  std::vector<double> x_edges{}, y_edges{};
  /// [row][column], from the bottom left.
  std::vector<Tile> tiles{};
};

using Panel = std::variant<Chart, HeatMap>;

/// docs/plots.md says what each kind shows, and how the rest is chosen where it is left out.
struct Choice {
  enum class Kind : std::uint8_t { automatic, bands, survival, density, correlation, sweep, heat_map };

  Kind kind = Kind::automatic;
  std::string name{};
  /// One for each cell, in place of a name.
  std::vector<double> values{};
  /// Of a sweep or a heat map: mean, var, std or sem.
  std::string statistic{};
  /// Of bands: std, sem, quantiles or none.
  std::string band{};
  std::optional<std::int64_t> step{};
  /// The first is of the values, whether they are heights or colours.
  std::optional<bool> log{}, log_x{};
  /// Of the colours.
  std::optional<Interval> limits{};
};

/// These throw InvalidInput if there is no such picture of this study.
JOSTLE_API Panel panel(const Result& result, const Choice& choice = {});
JOSTLE_API Panel panel(const Paths& paths, const Choice& choice = {});

}  // namespace jostle::plot
