#include "host/plot/density_panels.hpp"

#include <algorithm>
#include <numeric>

#include "host/plot/fitting.hpp"
#include "host/plot/scale.hpp"
#include "host/plot/statistics.hpp"
#include "host/support/text.hpp"

namespace jostle::plot {
namespace {

template <class T>
std::span<const T> part(const std::vector<T>& values, std::size_t index, std::size_t size) {
  return std::span(values).subspan(index * size, size);
}

double sum_of(std::span<const std::int64_t> counts) { return std::accumulate(counts.begin(), counts.end(), 0.0); }

/// Empty if it is too small to matter.
std::string remark_on_share_outside(double outside, double inside) {
  constexpr double kNoticeableShare = 0.001;
  const double share = outside / (outside + inside);
  return share >= kNoticeableShare ? fmt::format("{:.1f}% outside the bins", 100 * share) : "";
}

/// A staircase, whose area is the share of the values that lie in the bins.
Curve staircase(const View& view, std::size_t i, std::span<const double> edges, std::span<const std::int64_t> counts,
                std::int64_t outside) {
  const double inside = sum_of(counts);
  const std::vector<std::size_t> kept = spread_over(edges.size(), view.most_stretches / 2 + 1);
  Curve curve = curve_of_cell(view, i);
  for (std::size_t stair = 0; stair + 1 < kept.size(); ++stair) {
    const std::size_t from = kept[stair], to = kept[stair + 1];
    const double share = sum_of(counts.subspan(from, to - from)) / (inside + static_cast<double>(outside));
    for (const std::size_t edge : {from, to})
      curve.samples.push_back({edges[edge], {share / (edges[to] - edges[from])}});
  }
  curve.remark = remark_on_share_outside(static_cast<double>(outside), inside);
  return curve;
}

void fit_staircases(Chart& chart, const Choice& choice, bool has_log_bins) {
  const bool is_log = choice.log.value_or(has_log_bins);
  std::vector<double> edges, heights{0};
  for (Curve& curve : chart.curves) {
    for (Sample& sample : curve.samples) {
      if (is_log && sample.y.centre == 0) sample.y = {math::not_a_number<double>()};
      edges.push_back(sample.x);
      heights.push_back(sample.y.centre);
    }
  }
  chart.x = range_over(choice.log_x.value_or(has_log_bins) ? Spacing::log : Spacing::linear, edges);
  chart.y = range_over(is_log ? Spacing::log : Spacing::linear, heights);
}

std::size_t last_occupied_row(const Result& result, std::size_t cell) {
  std::size_t row = result.steps.size() - 1;
  while (row > 0 && result.count[cell * result.steps.size() + row] == 0) --row;
  return row;
}

HeatMap density_map(const View& view, const Density& density, Labels labels) {
  const HistogramSpec& x = density.spec.x;
  const HistogramSpec& y = density.spec.y.value();
  const std::size_t cell = view.cells.front();
  const std::span counts = part(density.counts, cell, x.bins * y.bins);
  const double inside = sum_of(counts);
  const auto outside = static_cast<double>(density.outside[cell]);
  for (const std::string& words :
       {cell_name(view.result.study, varying_axes(view.result.study), cell), remark_on_share_outside(outside, inside)})
    labels.caption += words.empty() ? "" : "; " + words;
  if (view.choice.log_x == true && density.edges.front() <= 0)
    refuse("a logarithmic axis needs bins of {} above 0", x.name);
  HeatMap map{.labels = {labels.title, labels.caption, x.name, y.name},
              .x = range_over(view.choice.log_x.value_or(x.log) ? Spacing::log : Spacing::linear, density.edges),
              .y = range_over(y.log ? Spacing::log : Spacing::linear, density.y_edges)};
  const std::vector<std::size_t> columns = spread_over(x.bins + 1, view.most_tiles + 1);
  const std::vector<std::size_t> rows = spread_over(y.bins + 1, view.most_tiles + 1);
  for (const std::size_t column : columns) map.x_edges.push_back(density.edges[column]);
  for (const std::size_t row : rows) map.y_edges.push_back(density.y_edges[row]);
  const bool is_log = view.choice.log == true;
  std::vector<double> heights{0};
  for (std::size_t row = 0; row + 1 < rows.size(); ++row) {
    for (std::size_t column = 0; column + 1 < columns.size(); ++column) {
      double count = 0;
      for (std::size_t bin = columns[column]; bin < columns[column + 1]; ++bin)
        count += sum_of(counts.subspan(bin * y.bins + rows[row], rows[row + 1] - rows[row]));
      const double area = (map.x_edges[column + 1] - map.x_edges[column]) * (map.y_edges[row + 1] - map.y_edges[row]);
      heights.push_back(is_log && count == 0 ? math::not_a_number<double>() : count / (inside + outside) / area);
      map.tiles.push_back({heights.back()});
    }
  }
  if (inside == 0) heights.push_back(1);
  // A density's peak is what it is drawn for, and must not saturate.
  map.colours = range_over(is_log ? Spacing::log : Spacing::linear, heights);
  if (view.choice.limits) fit_colours(map, is_log, view.choice.limits);
  return map;
}

}  // namespace

Chart histogram_chart(const View& view, const Histogram& histogram, bool with_earlier_steps) {
  const Result& result = view.result;
  std::size_t last = 0;
  for (const std::size_t cell : view.cells) last = std::max(last, last_occupied_row(result, cell));
  std::vector rows{view.choice.step ? row_of(result.steps, view.choice.step) : last};
  // Not the start, which is usually a spike that would flatten the rest.
  while (with_earlier_steps && view.cells.size() == 1 && rows.size() < 3 && rows.back() >= 3)
    rows.push_back(rows.back() / 3);

  Chart chart{.labels = {.title = title_of(result, "density of " + histogram.name), .x = histogram.name}};
  if (rows.size() == 1) chart.labels.caption = fmt::format("at step {}", result.steps[rows[0]]);
  for (std::size_t i = 0; i < view.cells.size(); ++i) {
    for (const std::size_t row : rows) {
      const std::size_t index = view.cells[i] * result.steps.size() + row;
      Curve curve = staircase(view, i, part(histogram.edges, view.cells[i], histogram.bins + 1),
                              part(histogram.counts, index, histogram.bins),
                              histogram.below[index] + histogram.above[index] + histogram.nan[index]);
      curve.colour = chart.curves.size();
      if (rows.size() > 1)
        curve.remark = fmt::format("step {}{}{}", result.steps[row], curve.remark.empty() ? "" : ", ", curve.remark);
      chart.curves.push_back(std::move(curve));
    }
  }
  fit_staircases(chart, view.choice, histogram.log);
  return chart;
}

Panel density_panel(const View& view, const Density& density) {
  const HistogramSpec& x = density.spec.x;
  const Labels labels{title_of(view.result, density.spec.y ? "density" : "density of " + x.name),
                      fmt::format("over steps {} to {}", view.result.study.burn_in + 1, view.result.steps.back()),
                      x.name};
  if (density.spec.y) return density_map(view, density, labels);
  Chart chart{labels};
  for (std::size_t i = 0; i < view.cells.size(); ++i) {
    const std::size_t cell = view.cells[i];
    chart.curves.push_back(staircase(view, i, part(density.edges, cell, x.bins + 1), part(density.counts, cell, x.bins),
                                     density.outside[cell]));
  }
  fit_staircases(chart, view.choice, x.log);
  return chart;
}

}  // namespace jostle::plot
