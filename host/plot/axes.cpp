#include "host/plot/axes.hpp"

#include <algorithm>
#include <cmath>

namespace jostle::plot {
namespace {

constexpr Pen kTickPen{.width = 0.8};

/// Every tick is drawn, and as many are labelled as have room.
void draw_x_ticks(Svg& svg, Box area, const std::vector<Tick>& ticks) {
  double closest = area.width();
  for (std::size_t i = 1; i < ticks.size(); ++i)
    closest = std::min(closest, (ticks[i].fraction - ticks[i - 1].fraction) * area.width());
  const auto stride = 1 + static_cast<std::size_t>((widest_label(ticks) + 2) / std::max(closest, 1.0));
  for (std::size_t i = 0; i < ticks.size(); ++i) {
    const Point at = area.at(ticks[i].fraction, 0);
    svg.line(at, {at.x, at.y + 4}, kTickPen);
    if (i % stride == 0) svg.text({at.x, at.y + 17}, ticks[i].label, {.anchor = Anchor::middle, .room = area.width()});
  }
}

}  // namespace

double widest_label(const std::vector<Tick>& ticks) {
  double widest = 0;
  for (const Tick& tick : ticks) widest = std::max(widest, text_width(tick.label));
  return std::ceil(widest);
}

Box data_area(Box panel, const Labels& labels, const Scale& y) {
  const double margin = std::max(58.0, widest_label(y.ticks()) + (labels.y.empty() ? 14 : 32));
  return {panel.left + margin, panel.top + 46, panel.right - 24, panel.bottom - 46};
}

void draw_axes(Svg& svg, Box panel, Box area, const Labels& labels, const Scale& x, const Scale& y) {
  const double room = panel.right - area.left;
  svg.text({area.left, area.top - 23}, labels.title, {.size = 13, .bold = true, .room = room});
  // A caption's warning comes last, and must not be cut off.
  const double size = std::clamp(std::floor(room / std::max(1.0, text_width(labels.caption, {.size = 1}))), 7.0, 10.0);
  svg.text({area.left, area.top - 8}, labels.caption, {.size = size, .colour = kFaintInk, .room = room});
  svg.outline(area);
  draw_x_ticks(svg, area, x.ticks());
  const std::vector<Tick> y_ticks = y.ticks();
  for (const Tick& tick : y_ticks) {
    const Point at = area.at(0, tick.fraction);
    svg.line(at, {at.x - 4, at.y}, kTickPen);
    svg.text({at.x - 7, at.y + 4}, tick.label, {.anchor = Anchor::end});
  }
  const Point centre = area.at(0.5, 0.5);
  svg.text({centre.x, area.bottom + 35}, labels.x, {.size = 12, .anchor = Anchor::middle, .room = area.width()});
  svg.text({area.left - widest_label(y_ticks) - 15, centre.y}, labels.y,
           {.size = 12, .anchor = Anchor::middle, .upwards = true, .room = area.height()});
}

}  // namespace jostle::plot
