#include "host/plot/cell_panels.hpp"

#include <algorithm>

#include "host/plot/fitting.hpp"
#include "host/plot/scale.hpp"
#include "host/plot/svg.hpp"
#include "host/support/text.hpp"

namespace jostle::plot {
namespace {

std::vector<Sample> samples_over_rows(const Chart& chart, std::span<const std::int64_t> steps,
                                      std::size_t most_stretches, auto value_at) {
  const std::size_t first = first_row_of(chart);
  return thinned(steps.size() - first, most_stretches,
                 [&](std::size_t i) { return Sample{static_cast<double>(steps[first + i]), value_at(first + i)}; });
}

/// `value_at` gets an index over [cell][row].
Chart chart_of_cells(const View& view, Labels labels, auto value_at) {
  const std::vector<std::int64_t>& steps = view.result.steps;
  Chart chart = chart_over(steps, view.choice.log_x, std::move(labels));
  for (std::size_t i = 0; i < view.cells.size(); ++i) {
    chart.curves.push_back(curve_of_cell(view, i));
    chart.curves.back().samples = samples_over_rows(chart, steps, view.most_stretches, [&](std::size_t row) {
      return value_at(view.cells[i] * steps.size() + row);
    });
  }
  return chart;
}

}  // namespace

Chart history(const View& view, const Series& observable) {
  const Band band = band_named(view.choice.band, view.result.study);
  Chart chart = chart_of_cells(view, {title_of(view.result, observable.name), band.centre_name + band.band_name},
                               [&](std::size_t index) { return band.of(observable, index); });
  fit_y(chart, view.choice.log);
  return chart;
}

Chart survival(const View& view) {
  const Result& result = view.result;
  if (!result.passage) refuse("a survival curve needs a study with a stop, such as stop='x >= 0'");
  const Passage& passage = *result.passage;
  const bool is_log = view.choice.log == true;
  Chart chart =
      chart_of_cells(view, {"survival", "share that has not yet met " + result.study.stop}, [&](std::size_t index) {
        const double share = static_cast<double>(result.count[index]) / static_cast<double>(result.study.trajectories);
        return Spread{is_log && share == 0 ? math::not_a_number<double>() : share};
      });
  for (std::size_t i = 0; i < view.cells.size() && view.cells.size() <= kMostColours; ++i) {
    const std::size_t cell = view.cells[i];
    const std::string mean = number_text(passage.restricted_mean[cell], 5);
    std::string& remark = chart.curves[i].remark;
    remark = passage.censored[cell] > 0 ? "mean ≥ " + mean + ", a lower bound" : "mean " + mean;
    if (passage.censored[cell] == 0 && passage.sem[cell] > 0) remark += ", s.e. " + number_text(passage.sem[cell], 2);
  }
  chart.y = {Spacing::linear, 0, 1};
  if (is_log) fit_y(chart, true);
  return chart;
}

Chart autocorrelation(const View& view, const Correlation& correlation) {
  const bool is_log = view.choice.log_x == true;
  const std::size_t first = is_log ? 1 : 0;
  const auto size = static_cast<std::size_t>(correlation.lags + 1);
  Chart chart{
      .labels = {title_of(view.result, "autocorrelation of " + correlation.name),
                 fmt::format("over steps {} to {}", view.result.study.burn_in + 1, view.result.steps.back()), "lag"},
      .x = {is_log ? Spacing::log : Spacing::whole, static_cast<double>(first), static_cast<double>(correlation.lags)}};
  for (std::size_t i = 0; i < view.cells.size(); ++i) {
    Curve curve = curve_of_cell(view, i);
    const double* values = &correlation.autocorrelation[view.cells[i] * size + first];
    curve.samples = thinned(size - first, view.most_stretches,
                            [&](std::size_t k) { return Sample{static_cast<double>(first + k), {values[k]}}; });
    curve.remark = "integrated time " + number_text(correlation.integrated_time[view.cells[i]], 3);
    chart.curves.push_back(std::move(curve));
  }
  fit_y(chart, view.choice.log == true);
  return chart;
}

Chart side_by_side(const View& view, const Measure& measure) {
  const Study& study = view.result.study;
  const std::vector<std::size_t>& cells = view.cells;
  Chart chart{.labels = {measure.title, measure.centre_name + measure.band_name}, .style = Chart::Style::points};
  std::vector<std::string> names(cells.size());
  for (const std::size_t axis : varying_axes(study)) {
    const char* separator = chart.labels.x.empty() ? "" : ", ";
    chart.labels.x += separator + study.sweep[axis].name;
    for (std::size_t i = 0; i < cells.size(); ++i)
      names[i] += separator + number_text(swept_value(study, axis, cells[i]));
  }
  if (cells.size() == 1) names[0] = number_text(measure.of(cells[0]).centre, 6);
  chart.x = range_of_names(std::move(names));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    chart.curves.push_back(curve_of_cell(view, i));
    chart.curves.back().samples = {{static_cast<double>(i), measure.of(cells[i])}};
    if (!measure.censored.empty() && measure.censored[cells[i]] > 0)
      chart.lower_bounds.push_back(chart.curves.back().samples[0]);
  }
  fit_y(chart, view.choice.log ? view.choice.log : measure.is_logarithmic);
  return chart;
}

Chart sample_paths(const Paths& paths, const Choice& choice, std::span<const std::size_t> cells, std::size_t shown,
                   std::size_t most_stretches) {
  const std::string& name = choice.name.empty() ? paths.observables.front().name : choice.name;
  const std::vector<double>& values = paths[name];
  const bool colour_by_path = cells.size() == 1 && shown <= kMostColours;
  Chart chart = chart_over(paths.steps, choice.log_x, {name, "sample paths"});
  chart.style = Chart::Style::paths;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (std::size_t path = 0; path < shown; ++path) {
      const double* own = &values[(cells[i] * paths.trajectories.size() + path) * paths.steps.size()];
      Curve curve{
          samples_over_rows(chart, paths.steps, most_stretches, [&](std::size_t row) { return Spread{own[row]}; }),
          colour_by_path ? path : i};
      if (colour_by_path) curve.name = fmt::format("trajectory {}", paths.trajectories[path]);
      if (!colour_by_path && path == 0) curve.name = name_in_legend(paths.study, cells, i);
      chart.curves.push_back(std::move(curve));
    }
  }
  fit_y(chart, choice.log);
  return chart;
}

}  // namespace jostle::plot
