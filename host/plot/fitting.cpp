#include "host/plot/fitting.hpp"

#include <algorithm>
#include <limits>

#include "host/plot/scale.hpp"
#include "host/support/text.hpp"

namespace jostle::plot {
namespace {

/// Unless the user has chosen, it is logarithmic if the largest magnitude is over `ratio` times a typical small one.
Spacing spacing_for(std::span<const double> values, double ratio, std::optional<bool> log) {
  if (log == true && std::ranges::none_of(values, [](double value) { return value > 0; }))
    refuse("a logarithmic scale needs values above 0");
  if (log) return *log ? Spacing::log : Spacing::linear;
  std::vector<double> sizes;
  bool negative = false;
  for (const double value : values) {
    if (value != 0 && math::is_finite(value)) sizes.push_back(math::abs(value));
    negative = negative || value < 0;
  }
  std::ranges::sort(sizes);
  if (sizes.empty() || sizes.back() <= ratio * sizes[sizes.size() / 4]) return Spacing::linear;
  if (!negative) return Spacing::log;
  return sizes.back() > 1e4 ? Spacing::signed_log : Spacing::linear;
}

/// Given the largest magnitude of each curve or cell, the size past which one has blown up and would hide the rest. A
/// logarithmic scale that was asked for has room for much more.
double runaway_limit(std::span<const double> peaks, std::optional<bool> log) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  double smallest = kLargest;
  for (const double peak : peaks) {
    if (peak != 0) smallest = std::min(smallest, math::abs(peak));
  }
  return std::min(kLargest, (log == true ? 1e20 : 1e6) * std::max(1.0, smallest));
}

double peak_of(std::span<const Sample> samples) {
  double peak = 0;
  for (const Sample& sample : samples) {
    if (has_centre(sample)) peak = std::max(peak, math::abs(sample.y.centre));
  }
  return peak;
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

}  // namespace

void fit_y(Chart& chart, std::optional<bool> log) {
  constexpr double kWidestLinearRatio = 500;
  /// Beside a logarithmic x, a power law is then a straight line.
  constexpr double kWidestLinearRatioBesideLog = 10;
  std::vector<std::span<const Sample>> groups;
  for (const Curve& curve : chart.curves) {
    if (chart.style != Chart::Style::points) {
      groups.emplace_back(curve.samples);
      continue;
    }
    for (const Sample& sample : curve.samples) groups.emplace_back(&sample, 1);
  }
  std::vector<double> peaks(groups.size());
  std::ranges::transform(groups, peaks.begin(), peak_of);
  const double limit = runaway_limit(peaks, log);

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
  const double ratio = chart.x.spacing == Spacing::log ? kWidestLinearRatioBesideLog : kWidestLinearRatio;
  const Spacing spacing = spacing_for(reaches, ratio, log);
  // A band that nearly reaches 0 would take most of a logarithmic axis.
  for (std::size_t i = 0; i < extent.size() && spacing == Spacing::log; i += 3)
    extent[i + 1] = std::max(extent[i + 1], extent[i] / 2);
  chart.y = range_over(spacing, extent);

  const Scale y = Scale(chart.y).padded(kMarginOfY);
  const auto runs_off = [&](const Sample& sample) { return math::abs(y.fraction(sample.y.centre) - 0.5) > 0.5; };
  bool any_runs_off = false;
  for (Curve& curve : chart.curves) {
    any_runs_off = any_runs_off || std::ranges::any_of(curve.samples, runs_off);
    curve.samples = near_frame(curve.samples, y);
  }
  if (any_runs_off)
    chart.labels.caption += chart.labels.caption.empty() ? "some run off the frame" : "; some run off the frame";
}

void fit_colours(HeatMap& map, std::optional<bool> log, std::optional<Interval> limits) {
  constexpr double kWidestLinearRatio = 15;
  constexpr double kLeastShareOfBulk = 0.7;
  std::vector<double> values;
  for (const Tile& tile : map.tiles) {
    if (math::is_finite(tile.value)) values.push_back(tile.value);
  }
  const double limit = runaway_limit(values, log);
  std::erase_if(values, [&](double value) { return math::abs(value) > limit; });
  std::ranges::sort(values);
  const std::size_t tail = values.size() / 50;
  const std::span<const double> bulk = std::span(values).subspan(tail, values.size() - 2 * tail);
  const Spacing spacing = spacing_for(log ? values : bulk, kWidestLinearRatio, log);
  map.colours = range_over(spacing, values);
  const Scale whole(map.colours);
  if (!bulk.empty() && bulk.front() != bulk.back() &&
      whole.fraction(bulk.back()) - whole.fraction(bulk.front()) < kLeastShareOfBulk)
    map.colours = range_over(spacing, bulk);
  if (!limits) return;
  if (!(limits->low < limits->high) || (log == true && limits->low <= 0))
    refuse("limits must rise, and be above 0 on a logarithmic scale");
  map.colours = {limits->low <= 0 && spacing == Spacing::log ? Spacing::linear : spacing, limits->low, limits->high};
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

}  // namespace jostle::plot
