#include "host/plot/figure.hpp"

#include <algorithm>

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

Pen pen_of(std::size_t index) {
  // Okabe and Ito's colours for colour-blind readers, with an olive for their yellow, which is faint on white.
  constexpr Colour kColours[kMostColours] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
                                             0xe69f00, 0x56b4e9, 0x999933, 0x000000};
  return {.colour = kColours[index % kMostColours], .width = 1.6};
}

std::string to_svg(const Figure& figure) {
  const std::size_t columns = columns_for(figure.panels.size());
  const double width = kPanelWidth * static_cast<double>(columns);
  Svg svg;
  double top = 4;
  for (const std::string& line : figure.heading) {
    top += kLineHeight;
    svg.text({kMargin, top}, line, {.colour = kFaintInk, .room = width - kMargin});
  }
  top = draw_legend(svg, figure.legend, top, width) + 4;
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
