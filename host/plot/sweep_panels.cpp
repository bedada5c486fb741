#include "host/plot/sweep_panels.hpp"

#include <algorithm>
#include <numeric>

#include "host/plot/fitting.hpp"
#include "host/plot/scale.hpp"
#include "host/study/resolve.hpp"
#include "host/support/text.hpp"

namespace jostle::plot {
namespace {

/// A figure gives the first colours to single cells.
constexpr std::size_t kColourOfNoCell = 7;

/// An axis of the sweep with its values in ascending order.
struct SortedAxis {
  std::string name;
  std::vector<double> values;
  /// What each value adds to a cell's number.
  std::vector<std::size_t> offsets;

  [[nodiscard]] bool has_repeats() const { return std::ranges::adjacent_find(values) != values.end(); }
  [[nodiscard]] bool is_even_on(Spacing spacing) const {
    return Scale(range_over(spacing, values)).spaces_evenly(values);
  }
};

SortedAxis sorted_axis(const Study& study, std::size_t axis) {
  const std::vector<double>& values = study.sweep[axis].values;
  const std::size_t stride = cells_per_value(study, axis);
  std::vector<std::size_t> order(values.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  SortedAxis sorted{study.sweep[axis].name, {}, {}};
  for (const std::size_t i : order) {
    sorted.values.push_back(values[i]);
    sorted.offsets.push_back(i * stride);
  }
  return sorted;
}

/// The first axis whose values tell the cells apart, or else the cells' numbers.
SortedAxis profile_axis(const Study& study) {
  for (const std::size_t axis : varying_axes(study)) {
    SortedAxis sorted = sorted_axis(study, axis);
    if (!sorted.has_repeats()) return sorted;
  }
  Study numbered{.sweep = {{"cell", std::vector<double>(cell_count(study))}}};
  std::ranges::iota(numbered.sweep[0].values, 0);
  return sorted_axis(numbered, 0);
}

Range profile_range(const SortedAxis& axis, std::optional<bool> log_x) {
  if (log_x == true && axis.values.front() <= 0) refuse("a logarithmic axis needs values of {} above 0", axis.name);
  const bool wide = axis.values.front() > 0 && axis.values.back() >= 100 * axis.values.front();
  const bool log = !axis.is_even_on(Spacing::linear) && (wide || axis.is_even_on(Spacing::log));
  return range_over(log_x.value_or(log) ? Spacing::log : Spacing::linear, axis.values);
}

/// Those too close to tell apart are joined.
std::vector<Interval> diverged_ranges(const Result& result, const SortedAxis& axis) {
  std::vector<Interval> ranges;
  std::size_t last = 0;
  for (std::size_t i = 0; i < axis.values.size(); ++i) {
    if (result.diverged[axis.offsets[i]] == 0) continue;
    if (ranges.empty() || i - last > 1 + axis.values.size() / 100) ranges.push_back({axis.values[i], 0});
    ranges.back().high = axis.values[i];
    last = i;
  }
  return ranges;
}

/// Gives each value an equal slot. The slots are labelled one by one unless they make a linear or a log axis.
Range slot_range(const SortedAxis& axis) {
  for (const Spacing spacing : {Spacing::linear, Spacing::log}) {
    if (axis.values.size() < 3 || !axis.is_even_on(spacing)) continue;
    const Scale scale(range_over(spacing, axis.values));
    const double half_slot = 0.5 / static_cast<double>(axis.values.size() - 1);
    return {spacing, scale.value_at(-half_slot), scale.value_at(1 + half_slot)};
  }
  std::vector<std::string> names;
  for (const double value : axis.values) names.push_back(number_text(value));
  return range_of_names(std::move(names));
}

/// `slots` are the numbers of those that begin a tile, and then of the end.
std::vector<double> edges_of(const Range& range, const std::vector<std::size_t>& slots) {
  const Scale scale(range);
  std::vector<double> edges;
  for (const std::size_t slot : slots)
    edges.push_back(scale.value_at(static_cast<double>(slot) / static_cast<double>(slots.back())));
  return edges;
}

/// The middle cell stands for the block, but no cell that diverged or was censored goes unmarked.
Tile tile_of(const Result& result, const Measure& measure, std::span<const std::size_t> across,
             std::span<const std::size_t> up) {
  Tile tile{measure.of(across[across.size() / 2] + up[up.size() / 2]).centre};
  for (const std::size_t row : up) {
    for (const std::size_t column : across) {
      tile.diverged = tile.diverged || result.diverged[row + column] > 0;
      tile.lower_bound = tile.lower_bound || (!measure.censored.empty() && measure.censored[row + column] > 0);
    }
  }
  if (tile.diverged || !math::is_finite(tile.value)) tile.value = math::not_a_number<double>();
  return tile;
}

}  // namespace

bool is_grid(const Study& study) { return !study.zip && varying_axes(study).size() > 1; }

Chart profile(const View& view, const Measure& measure) {
  const Study& study = view.result.study;
  const SortedAxis axis = profile_axis(study);
  Chart chart{.labels = {measure.title, measure.centre_name + measure.band_name, axis.name},
              .style = Chart::Style::points,
              .x = profile_range(axis, view.choice.log_x),
              .diverged = diverged_ranges(view.result, axis)};
  const char* joiner = ", paired with ";
  for (const std::size_t other : varying_axes(study)) {
    if (study.sweep[other].name != axis.name) chart.labels.x += std::exchange(joiner, ", ") + study.sweep[other].name;
  }
  const auto sample = [&](std::size_t i) { return Sample{axis.values[i], measure.of(axis.offsets[i])}; };
  chart.curves.push_back({thinned(axis.values.size(), view.most_stretches, sample), kColourOfNoCell});
  for (const std::size_t i : spread_over(measure.censored.size(), view.most_stretches)) {
    if (measure.censored[axis.offsets[i]] > 0) chart.lower_bounds.push_back(sample(i));
  }
  fit_y(chart, view.choice.log ? view.choice.log : measure.is_logarithmic);
  return chart;
}

HeatMap grid_map(const View& view, const Measure& measure) {
  const Study& study = view.result.study;
  std::vector<std::size_t> axes = varying_axes(study);
  std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return study.sweep[axis].values.size(); });
  const SortedAxis across = sorted_axis(study, std::min(axes[0], axes[1]));
  const SortedAxis up = sorted_axis(study, std::max(axes[0], axes[1]));
  HeatMap map{{measure.title, measure.centre_name, across.name, up.name}, slot_range(across), slot_range(up)};
  if (axes.size() > 2) map.labels.caption += "; slice at " + cell_name(study, std::span(axes).subspan(2), 0);
  if (std::max(across.values.size(), up.values.size()) > view.most_tiles)
    map.labels.caption += "; the middle cell of each block";

  const std::vector<std::size_t> columns = spread_over(across.values.size() + 1, view.most_tiles + 1);
  const std::vector<std::size_t> rows = spread_over(up.values.size() + 1, view.most_tiles + 1);
  map.x_edges = edges_of(map.x, columns);
  map.y_edges = edges_of(map.y, rows);
  const auto block = [](const SortedAxis& axis, const std::vector<std::size_t>& edges, std::size_t i) {
    return std::span(axis.offsets).subspan(edges[i], edges[i + 1] - edges[i]);
  };
  for (std::size_t row = 0; row + 1 < rows.size(); ++row) {
    for (std::size_t column = 0; column + 1 < columns.size(); ++column)
      map.tiles.push_back(tile_of(view.result, measure, block(across, columns, column), block(up, rows, row)));
  }
  fit_colours(map, view.choice.log ? view.choice.log : measure.is_logarithmic, view.choice.limits);
  return map;
}

}  // namespace jostle::plot
