#include "host/plot/chart.hpp"

#include <algorithm>

#include "host/plot/fitting.hpp"

namespace jostle::plot {
namespace {

/// More points than these would run into each other, and are left as a line in a band.
constexpr std::size_t kMostMarkedPoints = 40;

/// Calls `visit` with each unbroken run of samples that pass the test.
void for_each_run(std::span<const Sample> samples, auto test, auto visit) {
  for (auto end = samples.begin(); end != samples.end();) {
    const auto begin = std::find_if(end, samples.end(), test);
    end = std::find_if_not(begin, samples.end(), test);
    if (begin != end) visit(std::span(begin, end));
  }
}

void draw_key(Svg& svg, Box area, const std::vector<Curve>& curves) {
  double widest = 0;
  for (const Curve& curve : curves) widest = std::max(widest, text_width(curve.remark, {.size = 10}));
  Point at{area.right - widest - 6, area.top + 2};
  for (const Curve& curve : curves) {
    if (curve.remark.empty()) continue;
    at.y += 14;
    svg.line({at.x - 22, at.y - 3}, {area.right - 2, at.y - 3}, {.colour = kWhite, .width = 14, .opacity = 0.8});
    svg.line({at.x - 19, at.y - 3}, {at.x - 5, at.y - 3}, {.colour = colour_of(curve.colour), .width = 2});
    svg.text(at, curve.remark, {.size = 10});
  }
}

Pen pen_of(const Chart& chart, const Curve& curve) {
  if (chart.style != Chart::Style::paths) return {.colour = colour_of(curve.colour), .width = 1.6};
  return {.colour = colour_of(curve.colour), .width = 1, .opacity = chart.curves.size() <= kMostColours ? 0.9 : 0.55};
}

}  // namespace

void draw_panel(Svg& svg, Box panel, const Chart& chart) {
  const bool has_points = chart.style == Chart::Style::points;
  const Scale x = Scale(chart.x).padded(has_points && chart.x.names.empty() ? 0.03 : 0);
  const Scale y = Scale(chart.y).padded(kMarginOfY);
  const Box area = data_area(panel, chart.labels, y);
  const auto place = [&](double across, double up) { return area.at(x.fraction(across), y.fraction(up)); };
  const auto is_marked = [&](const Curve& curve) { return has_points && curve.samples.size() <= kMostMarkedPoints; };

  svg.begin_clip(area);
  for (const Tick& tick : y.ticks())
    svg.line(area.at(0, tick.fraction), area.at(1, tick.fraction), {.colour = 0xe8e8e8, .width = 0.7});
  std::vector<Box> diverged;
  for (const auto& [from, to] : chart.diverged)
    diverged.push_back({place(from, 0).x - 3, area.top, place(to, 0).x + 3, area.bottom});
  svg.hatch(diverged);

  for (const Curve& curve : chart.curves) {
    for_each_run(curve.samples, has_band, [&](std::span<const Sample> run) {
      if (std::ranges::all_of(run, [](const Sample& sample) { return sample.y.low == sample.y.high; })) return;
      if (run.size() == 1 || is_marked(curve)) {
        for (const Sample& sample : run)
          svg.line(place(sample.x, sample.y.low), place(sample.x, sample.y.high), pen_of(chart, curve));
        return;
      }
      std::vector<Point> edge;
      for (const Sample& sample : run) edge.push_back(place(sample.x, sample.y.low));
      std::ranges::reverse(edge);
      for (const Sample& sample : run) edge.push_back(place(sample.x, sample.y.high));
      svg.polygon(edge, colour_of(curve.colour), 0.2);
    });
  }
  bool empty = true;
  for (const Curve& curve : chart.curves) {
    for_each_run(curve.samples, has_centre, [&](std::span<const Sample> run) {
      empty = false;
      std::vector<Point> points;
      for (const Sample& sample : run) points.push_back(place(sample.x, sample.y.centre));
      if (points.size() > 1) svg.line(points, pen_of(chart, curve));
      if (points.size() > 1 && !is_marked(curve)) return;
      for (const Point point : points) svg.dot(point, colour_of(curve.colour));
    });
  }
  for (const Sample& sample : chart.lower_bounds) svg.triangle(place(sample.x, sample.y.centre), 5);
  svg.end_clip();

  if (empty) svg.text(area.at(0.5, 0.55), "no finite values", {.anchor = Anchor::middle, .colour = kFaintInk});
  draw_key(svg, area, chart.curves);
  draw_axes(svg, panel, area, chart.labels, x, y);
}

}  // namespace jostle::plot
