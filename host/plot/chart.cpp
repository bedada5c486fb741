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

constexpr double kKeyLineHeight = 14;
constexpr double kKeySwatchWidth = 22;

/// In the corner that hides the fewest of these points.
Box box_of_key(Box area, const std::vector<Curve>& curves, std::span<const Point> drawn) {
  constexpr double kPadding = 4;
  double width = 0;
  double height = 0;
  for (const Curve& curve : curves) {
    width = std::max(width, kKeySwatchWidth + text_width(curve.remark, {.size = 10}) + kPadding);
    height += curve.remark.empty() ? 0 : kKeyLineHeight;
  }
  std::vector<Box> corners;
  for (const double top : {area.top + kPadding, area.bottom - kPadding - height}) {
    for (const double left : {area.right - kPadding - width, area.left + kPadding})
      corners.push_back({left, top, left + width, top + height});
  }
  return std::ranges::min(corners, {}, [&](Box box) {
    return std::ranges::count_if(drawn, [&](Point point) { return box.contains(point); });
  });
}

void draw_key(Svg& svg, Box box, const std::vector<Curve>& curves) {
  double middle = box.top - kKeyLineHeight / 2;
  for (const Curve& curve : curves) {
    if (curve.remark.empty()) continue;
    middle += kKeyLineHeight;
    const double start_of_text = box.left + kKeySwatchWidth;
    svg.line({box.left, middle}, {box.right, middle}, {.colour = kWhite, .width = kKeyLineHeight, .opacity = 0.8});
    svg.line({box.left + 3, middle}, {start_of_text - 5, middle}, {.colour = colour_of(curve.colour), .width = 2});
    svg.text({start_of_text, middle + 3}, curve.remark, {.size = 10});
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
  std::vector<Point> drawn;
  for (const Curve& curve : chart.curves) {
    for_each_run(curve.samples, has_centre, [&](std::span<const Sample> run) {
      std::vector<Point> points;
      for (const Sample& sample : run) points.push_back(place(sample.x, sample.y.centre));
      drawn.append_range(points);
      if (points.size() > 1) svg.line(points, pen_of(chart, curve));
      if (points.size() > 1 && !is_marked(curve)) return;
      for (const Point point : points) svg.dot(point, colour_of(curve.colour));
    });
  }
  for (const Sample& sample : chart.lower_bounds) svg.triangle(place(sample.x, sample.y.centre), 5);
  svg.end_clip();

  if (drawn.empty()) svg.text(area.at(0.5, 0.55), "no finite values", {.anchor = Anchor::middle, .colour = kFaintInk});
  draw_key(svg, box_of_key(area, chart.curves, drawn), chart.curves);
  draw_axes(svg, panel, area, chart.labels, x, y);
}

}  // namespace jostle::plot
