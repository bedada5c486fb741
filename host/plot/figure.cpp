#include "host/plot/figure.hpp"

#include <algorithm>
#include <cmath>

#include "host/plot/chart.hpp"
#include "host/plot/heat_map.hpp"

namespace jostle::plot {
namespace {

constexpr double kPanelWidth = 460;
constexpr double kPanelHeight = 330;
constexpr double kMargin = 16;
constexpr double kLineHeight = 17;

std::size_t columns_for(std::size_t panels) {
  if (panels == 3) return 3;
  std::size_t columns = 1;
  while (columns * columns < panels) ++columns;
  return columns;
}

struct LegendEntry {
  enum class Swatch : std::uint8_t { line, hatched, blank, triangle };
  std::string label;
  Swatch swatch = Swatch::line;
  Colour colour = kInk;
};

std::vector<LegendEntry> legend_of(const std::vector<Panel>& panels) {
  using Swatch = LegendEntry::Swatch;
  std::vector<LegendEntry> legend;
  const auto add_if = [&](bool is_shown, const std::string& label, Swatch swatch, Colour colour = kInk) {
    if (is_shown && !std::ranges::contains(legend, label, &LegendEntry::label))
      legend.push_back({label, swatch, colour});
  };
  for (const Panel& panel : panels) {
    if (const auto* chart = std::get_if<Chart>(&panel)) {
      for (const Curve& curve : chart->curves)
        add_if(!curve.name.empty(), curve.name, Swatch::line, colour_of(curve.colour));
      add_if(!chart->diverged.empty(), "diverged", Swatch::hatched);
      add_if(!chart->lower_bounds.empty(), "lower bound", Swatch::triangle);
      continue;
    }
    const std::vector<Tile>& tiles = std::get<HeatMap>(panel).tiles;
    const auto is_blank = [](const Tile& tile) { return !tile.diverged && !std::isfinite(tile.value); };
    add_if(std::ranges::any_of(tiles, &Tile::diverged), "diverged", Swatch::hatched);
    add_if(std::ranges::any_of(tiles, is_blank), "no value", Swatch::blank);
    add_if(std::ranges::any_of(tiles, &Tile::lower_bound), "lower bound", Swatch::triangle);
  }
  return legend;
}

/// Wraps at the page's width, and returns the last baseline.
double draw_legend(Svg& svg, const std::vector<LegendEntry>& legend, double above, double width) {
  constexpr double kSwatch = 24;
  Point at{width, above};
  for (const auto& [label, swatch, colour] : legend) {
    const double length = kSwatch + text_width(label);
    if (at.x + length > width - kMargin) at = {kMargin, at.y + kLineHeight};
    const Box box{at.x, at.y - 10, at.x + kSwatch - 6, at.y + 2};
    if (swatch == LegendEntry::Swatch::line) {
      svg.line(box.at(0, 0.5), box.at(1, 0.5), {.colour = colour, .width = 2.5});
    } else if (swatch == LegendEntry::Swatch::triangle) {
      svg.triangle(box.at(0.5, 0.5), 5);
    } else {
      svg.fill({&box, 1}, kBlank);
    }
    if (swatch == LegendEntry::Swatch::hatched) svg.hatch({&box, 1});
    svg.text({at.x + kSwatch, at.y}, label, {.room = width - at.x - kSwatch});
    at.x += length + 12;
  }
  return at.y;
}

}  // namespace

std::string to_svg(const Figure& figure) {
  const std::size_t columns = columns_for(figure.panels.size());
  const double width = kPanelWidth * static_cast<double>(columns);
  Svg svg;
  double top = 4;
  for (const std::string& line : figure.heading) {
    top += kLineHeight;
    svg.text({kMargin, top}, line, {.colour = kFaintInk, .room = width - kMargin});
  }
  top = draw_legend(svg, legend_of(figure.panels), top, width) + 4;
  double bottom = top;
  for (std::size_t i = 0; i < figure.panels.size(); ++i) {
    if (i % columns == 0) bottom += kPanelHeight;
    const double left = kPanelWidth * static_cast<double>(i % columns);
    const Box box{left, bottom - kPanelHeight, left + kPanelWidth, bottom};
    std::visit([&](const auto& panel) { draw_panel(svg, box, panel); }, figure.panels[i]);
  }
  return svg.document(width, bottom, figure.heading.front());
}

}  // namespace jostle::plot
