#include "host/plot/chart.hpp"

#include <algorithm>

#include "jostle/model/arithmetic.hpp"

namespace jostle::plot {
namespace {

bool has_centre(const Sample& sample) { return math::is_finite(sample.y.centre); }
bool has_band(const Sample& sample) { return math::is_finite(sample.y.low) && math::is_finite(sample.y.high); }

/// Calls `visit` with each unbroken run of samples that pass the test.
void for_each_run(std::span<const Sample> samples, auto test, auto visit) {
  for (auto end = samples.begin(); end != samples.end();) {
    const auto begin = std::find_if(end, samples.end(), test);
    end = std::find_if_not(begin, samples.end(), test);
    if (begin != end) visit(std::span(begin, end));
  }
}

double peak_of(std::span<const Sample> samples) {
  double peak = 0;
  for (const Sample& sample : samples) {
    if (has_centre(sample)) peak = std::max(peak, math::abs(sample.y.centre));
  }
  return peak;
}

/// What has blown up runs off the frame, unless everything has.
Scale fitted_scale(const Chart& chart) {
  std::vector<std::span<const Sample>> groups;
  for (const Curve& curve : chart.curves) {
    if (!chart.across_cells) {
      groups.emplace_back(curve.samples);
      continue;
    }
    for (const Sample& sample : curve.samples) groups.emplace_back(&sample, 1);
  }
  std::vector<double> peaks(groups.size());
  std::ranges::transform(groups, peaks.begin(), peak_of);
  const double limit = runaway_limit(peaks);

  std::vector<double> reaches, extent;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (peaks[i] > limit) continue;
    for (const Sample& sample : groups[i]) {
      const auto [centre, low, high] = sample.y;
      // With its band, so that a mean which settles at zero does not pass for one that spans decades.
      reaches.push_back(has_band(sample) ? (centre < 0 ? low : high) : centre);
      extent.insert(extent.end(), {centre, low, high});
    }
  }
  return Scale(kind_for(reaches, 500), extent).padded(0.05);
}

/// Blanks what stays off the frame: a run that blows up while it alternates in sign would paint all over it.
std::vector<Sample> near_frame(const std::vector<Sample>& samples, const Scale& y) {
  const auto outside = [&](const Sample& sample) {
    const Spread reach = has_band(sample) ? sample.y : Spread{sample.y.centre};
    return y.fraction(reach.low) > 1 || y.fraction(reach.high) < 0;
  };
  std::vector<Sample> kept = samples;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto from = samples.begin() + (i > 0 ? i - 1 : 0);
    const auto to = samples.begin() + std::min(i + 2, samples.size());
    if (std::all_of(from, to, outside)) kept[i].y = {math::not_a_number<double>()};
  }
  return kept;
}

void draw_key(Svg& svg, Box area, const std::vector<Curve>& curves) {
  double widest = 0;
  for (const Curve& curve : curves) widest = std::max(widest, text_width(curve.label, {.size = 10}));
  Point at{area.right - widest - 6, area.top + 2};
  for (const Curve& curve : curves) {
    if (curve.label.empty()) continue;
    at.y += 14;
    svg.line({at.x - 22, at.y - 3}, {area.right - 2, at.y - 3}, {.colour = kWhite, .width = 14, .opacity = 0.8});
    svg.line({at.x - 19, at.y - 3}, {at.x - 5, at.y - 3}, {.colour = curve.pen.colour, .width = 2});
    svg.text(at, curve.label, {.size = 10});
  }
}

}  // namespace

std::size_t stretches_for(std::size_t curves) {
  return std::clamp<std::size_t>(8000 / std::max<std::size_t>(curves, 1), 12, 400);
}

std::vector<Sample> thinned(std::size_t count, std::size_t stretches,
                            const std::function<Sample(std::size_t)>& sample) {
  std::vector<Sample> kept;
  if (count <= 2 * stretches + 2) {
    for (std::size_t i = 0; i < count; ++i) kept.push_back(sample(i));
    return kept;
  }
  kept.push_back(sample(0));
  const auto start_of = [&](std::size_t stretch) { return 1 + stretch * (count - 2) / stretches; };
  for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
    Sample lowest = sample(start_of(stretch)), highest = lowest;
    for (std::size_t i = start_of(stretch) + 1; i < start_of(stretch + 1); ++i) {
      const Sample next = sample(i);
      if (!has_centre(next)) continue;
      if (!has_centre(lowest) || next.y.centre < lowest.y.centre) lowest = next;
      if (!has_centre(highest) || next.y.centre > highest.y.centre) highest = next;
    }
    if (lowest.x > highest.x) std::swap(lowest, highest);
    kept.push_back(lowest);
    if (lowest.x != highest.x) kept.push_back(highest);
  }
  kept.push_back(sample(count - 1));
  return kept;
}

void draw_panel(Svg& svg, Box panel, const Chart& chart) {
  const Scale y = chart.y ? *chart.y : fitted_scale(chart);
  const Box area = data_area(panel, chart.labels, y);
  const auto place = [&](double x, double value) { return area.at(chart.x.fraction(x), y.fraction(value)); };

  svg.begin_clip(area);
  for (const Tick& tick : y.ticks())
    svg.line(area.at(0, tick.fraction), area.at(1, tick.fraction), {.colour = 0xe8e8e8, .width = 0.7});
  std::vector<Box> diverged;
  for (const auto& [from, to] : chart.diverged)
    diverged.push_back({place(from, 0).x - 3, area.top, place(to, 0).x + 3, area.bottom});
  svg.hatch(diverged);

  std::vector<Curve> curves;
  for (const Curve& curve : chart.curves) curves.push_back({near_frame(curve.samples, y), curve.pen});
  for (const Curve& curve : curves) {
    for_each_run(curve.samples, has_band, [&](std::span<const Sample> run) {
      if (std::ranges::all_of(run, [](const Sample& sample) { return sample.y.low == sample.y.high; })) return;
      std::vector<Point> edge;
      for (const Sample& sample : run) edge.push_back(place(sample.x, sample.y.low));
      std::ranges::reverse(edge);
      for (const Sample& sample : run) edge.push_back(place(sample.x, sample.y.high));
      if (run.size() == 1) return svg.line(edge, curve.pen);
      svg.polygon(edge, curve.pen.colour, 0.2);
    });
  }
  bool empty = true;
  for (const Curve& curve : curves) {
    for_each_run(curve.samples, has_centre, [&](std::span<const Sample> run) {
      empty = false;
      std::vector<Point> points;
      for (const Sample& sample : run) points.push_back(place(sample.x, sample.y.centre));
      if (points.size() > 1) svg.line(points, curve.pen);
      const bool few_cells = chart.across_cells && curve.samples.size() <= 40;
      if (points.size() > 1 && !few_cells) return;
      for (const Point point : points) svg.dot(point, curve.pen.colour);
    });
  }
  svg.end_clip();

  if (empty) svg.text(area.at(0.5, 0.55), "no finite values", {.anchor = Anchor::middle, .colour = kFaintInk});
  draw_key(svg, area, chart.curves);
  Labels labels = chart.labels;
  const auto runs_off = [&](const Curve& curve) {
    return std::ranges::any_of(
        curve.samples, [&](const Sample& sample) { return math::abs(y.fraction(sample.y.centre) - 0.5) > 0.5; });
  };
  if (!chart.y && std::ranges::any_of(chart.curves, runs_off)) labels.caption += "; some run off the frame";
  draw_axes(svg, panel, area, labels, chart.x, y);
}

}  // namespace jostle::plot
