#include "host/plot/sweep_panels.hpp"

#include <algorithm>
#include <numeric>

#include "host/plot/cells.hpp"
#include "jostle/model/arithmetic.hpp"

namespace jostle::plot {
namespace {

/// An axis of the sweep with its values in ascending order.
struct SortedAxis {
  std::string name;
  std::vector<double> values;
  /// What each value adds to a cell's number.
  std::vector<std::size_t> offsets;

  [[nodiscard]] bool has_repeats() const { return std::ranges::adjacent_find(values) != values.end(); }
  [[nodiscard]] bool is_even_on(Scale::Kind kind) const { return Scale(kind, values).spaces_evenly(values); }
};

SortedAxis sorted_axis(const Study& study, std::size_t axis) {
  const std::vector<double>& values = study.sweep[axis].values;
  std::size_t stride = 1;
  for (std::size_t later = axis + 1; later < study.sweep.size() && !study.zip; ++later)
    stride *= study.sweep[later].values.size();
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

Scale profile_scale(const SortedAxis& axis) {
  const bool wide = axis.values.front() > 0 && axis.values.back() >= 100 * axis.values.front();
  const bool log = !axis.is_even_on(Scale::Kind::linear) && (wide || axis.is_even_on(Scale::Kind::log));
  return Scale(log ? Scale::Kind::log : Scale::Kind::linear, axis.values).padded(0.03);
}

/// Those too close to tell apart are joined.
std::vector<std::pair<double, double>> diverged_ranges(const Result& result, const SortedAxis& axis) {
  std::vector<std::pair<double, double>> ranges;
  std::size_t last = 0;
  for (std::size_t i = 0; i < axis.values.size(); ++i) {
    if (result.diverged[axis.offsets[i]] == 0) continue;
    if (ranges.empty() || i - last > 1 + axis.values.size() / 100) ranges.emplace_back(axis.values[i], 0);
    ranges.back().second = axis.values[i];
    last = i;
  }
  return ranges;
}

/// Gives each value an equal slot. The slots are labelled one by one unless they make a linear or a log axis.
Scale slot_scale(const SortedAxis& axis) {
  for (const Scale::Kind kind : {Scale::Kind::linear, Scale::Kind::log}) {
    if (axis.values.size() > 6 && axis.is_even_on(kind))
      return Scale(kind, axis.values).padded(0.5 / static_cast<double>(axis.values.size() - 1));
  }
  std::vector<std::string> names;
  for (const double value : axis.values) names.push_back(number_text(value));
  return Scale(std::move(names));
}

std::vector<double> as_fractions(const std::vector<std::size_t>& edges) {
  std::vector<double> fractions;
  for (const std::size_t edge : edges)
    fractions.push_back(static_cast<double>(edge) / static_cast<double>(edges.back()));
  return fractions;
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
  return tile;
}

}  // namespace

void add_profiles(Figure& figure, const Result& result, std::span<const Measure> measures) {
  const SortedAxis axis = profile_axis(result.study);
  Chart blank{.labels = {.title = "", .x = axis.name},
              .x = profile_scale(axis),
              .across_cells = true,
              .diverged = diverged_ranges(result, axis)};
  const char* joiner = ", paired with ";
  for (const std::size_t other : varying_axes(result.study)) {
    const std::string& name = result.study.sweep[other].name;
    if (name != axis.name) blank.labels.x += std::exchange(joiner, ", ") + name;
  }
  if (!blank.diverged.empty()) figure.legend.push_back({"diverged", LegendEntry::Swatch::hatched});
  for (const Measure& measure : measures) {
    Chart chart = blank;
    chart.y = scale_of(measure, axis.offsets);
    chart.labels.title = measure.title;
    chart.labels.caption = measure.centre_name + measure.band_name;
    const auto sample = [&](std::size_t i) { return Sample{axis.values[i], measure.of(axis.offsets[i])}; };
    chart.curves.push_back({thinned(axis.values.size(), stretches_for(measures.size()), sample), {.width = 1.4}});
    figure.panels.emplace_back(std::move(chart));
  }
}

void add_heat_maps(Figure& figure, const Result& result, std::span<const Measure> measures) {
  const Study& study = result.study;
  std::vector<std::size_t> axes = varying_axes(study);
  std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return study.sweep[axis].values.size(); });
  const SortedAxis across = sorted_axis(study, std::min(axes[0], axes[1]));
  const SortedAxis up = sorted_axis(study, std::max(axes[0], axes[1]));
  if (axes.size() > 2)
    figure.heading.push_back("Maps show the slice at " + cell_name(study, std::span(axes).subspan(2), 0));

  const auto most = static_cast<std::size_t>(std::min(128.0, math::sqrt(4e4 / static_cast<double>(measures.size()))));
  const std::vector<std::size_t> columns = spread_over(across.values.size() + 1, most + 1);
  const std::vector<std::size_t> rows = spread_over(up.values.size() + 1, most + 1);
  if (std::max(across.values.size(), up.values.size()) > most)
    figure.heading.emplace_back("A tile shows the middle one of a block of cells");
  const auto block = [](const SortedAxis& axis, const std::vector<std::size_t>& edges, std::size_t i) {
    return std::span(axis.offsets).subspan(edges[i], edges[i + 1] - edges[i]);
  };

  const HeatMap blank{{}, slot_scale(across), slot_scale(up), as_fractions(columns), as_fractions(rows)};
  bool any_diverged = false, any_missing = false;
  for (const Measure& measure : measures) {
    HeatMap map = blank;
    map.labels = {measure.title, measure.centre_name, across.name, up.name};
    for (std::size_t row = 0; row + 1 < rows.size(); ++row) {
      for (std::size_t column = 0; column + 1 < columns.size(); ++column) {
        const Tile tile = tile_of(result, measure, block(across, columns, column), block(up, rows, row));
        any_diverged = any_diverged || tile.diverged;
        any_missing = any_missing || (!tile.diverged && !math::is_finite(tile.value));
        map.tiles.push_back(tile);
      }
    }
    if (std::ranges::any_of(map.tiles, &Tile::lower_bound))
      map.labels.caption += "; dots mark cells with censored runs";
    figure.panels.emplace_back(std::move(map));
  }
  if (any_diverged) figure.legend.push_back({"diverged", LegendEntry::Swatch::hatched});
  if (any_missing) figure.legend.push_back({"no finite value", LegendEntry::Swatch::blank});
}

}  // namespace jostle::plot
