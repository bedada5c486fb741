#include "host/plot/cell_panels.hpp"

#include <algorithm>
#include <numeric>

#include "host/plot/cells.hpp"
#include "host/support/span.hpp"

namespace jostle::plot {
namespace {

Curve curve_over_steps(const Result& result, std::size_t cell, std::size_t curves, auto value_at) {
  const std::size_t rows = result.steps.size();
  return {thinned(rows, stretches_for(curves), [&](std::size_t row) {
    return Sample{static_cast<double>(result.steps[row]), value_at(cell * rows + row)};
  })};
}

/// The number of rows before the last trajectory stopped, and at least one.
std::size_t occupied_rows(const Result& result, std::size_t cell) {
  std::size_t rows = result.steps.size();
  while (rows > 1 && result.count[cell * result.steps.size() + rows - 1] == 0) --rows;
  return rows;
}

/// A staircase whose area is the share of trajectories in the histogram's range. Bins too fine to see are joined.
std::vector<Sample> staircase(const Result& result, const Histogram& histogram, std::size_t cell, std::size_t row) {
  const std::size_t index = cell * result.steps.size() + row;
  const std::int64_t* counts = &histogram.counts[index * histogram.bins];
  const double* edges = &histogram.edges[cell * (histogram.bins + 1)];
  const std::int64_t joined = divide_up(histogram.bins, 200);
  std::vector<Sample> samples;
  for (std::int64_t from = 0; from < histogram.bins; from += joined) {
    const std::int64_t to = std::min(from + joined, histogram.bins);
    const double share = std::accumulate(counts + from, counts + to, 0.0) / static_cast<double>(result.count[index]);
    for (const std::int64_t edge : {from, to}) samples.push_back({edges[edge], {share / (edges[to] - edges[from])}});
  }
  return samples;
}

}  // namespace

Chart history(const Result& result, const Series& observable, Cells cells) {
  const Summary summary(result.study.quantiles);
  Chart chart =
      chart_over(result.steps, title_of(result, observable.name), summary.centre_name() + summary.band_name());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    chart.curves.push_back(curve_over_steps(result, cells[i], cells.size() * result.observables.size(),
                                            [&](std::size_t index) { return summary.of(observable, index); }));
    chart.curves.back().pen = pen_of(i);
  }
  return chart;
}

Chart survival(const Result& result, Cells cells) {
  const Passage& passage = *result.passage;
  Chart chart = chart_over(result.steps, "survival", "share that has not yet met " + result.study.stop);
  constexpr double kShares[] = {0, 1};
  chart.y = Scale(Scale::Kind::linear, kShares).padded(0.03);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t cell = cells[i];
    const auto all = static_cast<double>(passage.stopped[cell] + passage.censored[cell]);
    Curve curve = curve_over_steps(result, cell, cells.size(), [&](std::size_t index) {
      return Spread{static_cast<double>(result.count[index]) / all};
    });
    const std::string mean = number_text(passage.restricted_mean[cell], 5);
    curve.label = passage.censored[cell] > 0 ? "mean ≥ " + mean + " (lower bound)" : "mean " + mean;
    if (passage.censored[cell] == 0 && passage.sem[cell] > 0)
      curve.label += ", s.e. " + number_text(passage.sem[cell], 2);
    curve.pen = pen_of(i);
    chart.curves.push_back(std::move(curve));
  }
  return chart;
}

Chart densities(const Result& result, const Histogram& histogram, Cells cells) {
  Chart chart{.labels = {.title = title_of(result, "density of " + histogram.name), .x = histogram.name}};
  double most_outside = 0;
  const auto add = [&](std::size_t cell, std::size_t row) {
    const bool labelled = cells.size() == 1 || row + 1 < result.steps.size();
    chart.curves.push_back({staircase(result, histogram, cell, row), pen_of(chart.curves.size()),
                            labelled ? "step " + std::to_string(result.steps[row]) : ""});
    const std::size_t index = cell * result.steps.size() + row;
    const auto outside = static_cast<double>(histogram.below[index] + histogram.above[index] + histogram.nan[index]);
    most_outside = std::max(most_outside, outside / static_cast<double>(result.count[index]));
  };
  for (const std::size_t cell : cells) add(cell, occupied_rows(result, cell) - 1);
  if (cells.size() == 1) {
    // Not the start, which is usually a spike that would flatten the rest.
    for (std::size_t row = (occupied_rows(result, cells[0]) - 1) / 3; row > 0 && chart.curves.size() < 3; row /= 3)
      add(cells[0], row);
  } else {
    chart.labels.caption = "at step " + std::to_string(result.steps.back()) + "; ";
  }
  chart.labels.caption +=
      most_outside > 0 ? "up to " + number_text(100 * most_outside, 3) + "% out of range" : "none out of range";

  std::vector<double> edges, heights{0};
  for (const Curve& curve : chart.curves) {
    for (const Sample& sample : curve.samples) {
      edges.push_back(sample.x);
      heights.push_back(sample.y.centre);
    }
  }
  const Scale::Kind kind = histogram.log ? Scale::Kind::log : Scale::Kind::linear;
  chart.x = Scale(kind, edges);
  chart.y = Scale(kind, heights).padded(0.04);
  return chart;
}

Chart side_by_side(const Result& result, const Measure& measure, Cells cells) {
  Chart chart{.labels = {measure.title, measure.centre_name + measure.band_name}, .across_cells = true};
  std::vector<std::string> names(cells.size());
  for (const std::size_t axis : varying_axes(result.study)) {
    const char* separator = chart.labels.x.empty() ? "" : ", ";
    chart.labels.x += separator + result.study.sweep[axis].name;
    for (std::size_t i = 0; i < cells.size(); ++i)
      names[i] += separator + number_text(swept_value(result.study, axis, cells[i]));
  }
  if (cells.size() == 1) names[0] = number_text(measure.of(cells[0]).centre, 6);
  chart.x = Scale(std::move(names));
  chart.y = scale_of(measure, cells);
  for (std::size_t i = 0; i < cells.size(); ++i)
    chart.curves.push_back({{{static_cast<double>(i), measure.of(cells[i])}}, pen_of(i)});
  return chart;
}

}  // namespace jostle::plot
