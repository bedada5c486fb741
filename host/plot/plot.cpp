// Which panels a result gets.
#include "host/plot/plot.hpp"

#include <algorithm>
#include <cmath>

#include "host/plot/cell_panels.hpp"
#include "host/plot/density_panels.hpp"
#include "host/plot/figure.hpp"
#include "host/plot/svg.hpp"
#include "host/plot/sweep_panels.hpp"
#include "host/study/exits.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace plot {
namespace {

std::string trajectories_text(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (std::ptrdiff_t at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits + (count == 1 ? " trajectory" : " trajectories");
}

std::string seed_text(const Study& study) { return ", seed " + std::to_string(study.seed); }

/// A study of its exits often has no rows but the first and the last, and a line between those would mislead.
bool has_history(const Result& result) { return result.steps.size() > 2 || !lists_exits(result.study); }

/// How many stretches each curve of a figure with this many may have.
std::size_t stretches_for(std::size_t curves) { return std::clamp<std::size_t>(8000 / curves, 12, 400); }

/// Up to this many of the cells, evenly spaced.
std::vector<std::size_t> choose_cells(Figure& figure, const Study& study, std::size_t most) {
  if (cell_count(study) > most)
    figure.heading.push_back(fmt::format("Coloured curves show {} of {} cells", most, cell_count(study)));
  return spread_over(cell_count(study), most);
}

std::vector<Measure> exit_probabilities(const Result& result) {
  std::vector<Measure> measures;
  for (std::size_t i = 0; i < result.exits.size() && lists_exits(result.study); ++i)
    measures.push_back(exit_probability(result, result.exits[i]));
  return measures;
}

void add_survival_and_counts(Figure& figure, const View& view) {
  const Result& result = view.result;
  if (result.passage && has_history(result)) figure.panels.emplace_back(survival(view));
  for (const Histogram& histogram : result.histograms)
    figure.panels.emplace_back(histogram_chart(view, histogram, true));
  for (const Density& density : result.densities) {
    View one = view;
    for (std::size_t i = 0; i < (density.spec.y ? view.cells.size() : 1); ++i) {
      if (density.spec.y) one.cells = {view.cells[i]};
      figure.panels.push_back(density_panel(one, density));
    }
  }
  for (const Correlation& correlation : result.correlations)
    figure.panels.emplace_back(autocorrelation(view, correlation));
}

void add_each_cell(Figure& figure, View view) {
  const Result& result = view.result;
  view.cells = spread_over(result.cells(), kMostColours);
  if (result.cells() == 1 && result.diverged[0] > 0)
    figure.heading.front() += " (" + trajectories_text(result.diverged[0]) + " diverged)";
  for (const Measure& measure : exit_probabilities(result)) figure.panels.emplace_back(side_by_side(view, measure));
  add_survival_and_counts(figure, view);
  for (const Series& average : result.averages)
    figure.panels.emplace_back(side_by_side(view, time_average(result, average)));
  const bool has_traces = !result.densities.empty() || !result.correlations.empty();
  if (result.study.observe.empty() && (!has_history(result) || (has_traces && result.steps.size() == 2))) return;
  view.most_stretches = stretches_for(view.cells.size() * result.observables.size());
  for (const Series& observable : result.observables) figure.panels.emplace_back(history(view, observable));
}

void add_whole_sweep(Figure& figure, View view) {
  constexpr double kMostTilesInAll = 4e4;
  const Result& result = view.result;
  std::vector<Measure> measures = exit_probabilities(result);
  // Where nearly none stops, their time and survival show nothing.
  const bool shows_passage = result.passage && (!result.rare || result.exits.size() > 1);
  if (shows_passage) measures.push_back(stopping_time(*result.passage));
  for (const Series& average : result.averages) measures.push_back(time_average(result, average));
  for (const Correlation& correlation : result.correlations) measures.push_back(integrated_time(result, correlation));
  // The default observables would only crowd out what the study asked for.
  if (measures.empty() || !result.study.observe.empty()) {
    for (const Series& observable : result.observables)
      measures.push_back(value_at_row(result, observable, result.steps.size() - 1));
  }
  view.most_stretches = stretches_for(measures.size());
  view.most_tiles = std::min<std::size_t>(
      view.most_tiles, std::lround(std::sqrt(kMostTilesInAll / static_cast<double>(measures.size()))));
  const bool grid = is_grid(result.study);
  for (const Measure& measure : measures)
    figure.panels.push_back(grid ? Panel(grid_map(view, measure)) : profile(view, measure));

  const bool has_counts = !result.histograms.empty() || !result.densities.empty() || !result.correlations.empty();
  if (!has_counts && (grid || !shows_passage || !has_history(result))) return;
  view.cells = choose_cells(figure, result.study, 5);
  add_survival_and_counts(figure, view);
}

Figure figure_of(const Result& result) {
  Figure figure{
      {result.exact ? "Exact moments" : trajectories_text(result.study.trajectories) + seed_text(result.study)}};
  (result.cells() <= kMostColours ? add_each_cell : add_whole_sweep)(
      figure, {.result = result, .most_stretches = stretches_for(1), .most_tiles = 128});
  return figure;
}

Figure figure_of(const Paths& paths) {
  Figure figure{{trajectories_text(std::ssize(paths.trajectories)) + seed_text(paths.study)}};
  const std::vector<std::size_t> cells = choose_cells(figure, paths.study, kMostColours);
  const std::size_t most_per_panel = std::clamp<std::size_t>(1024 / paths.observables.size(), kMostColours, 64);
  const std::size_t shown = std::min(paths.trajectories.size(), most_per_panel / cells.size());
  if (shown < paths.trajectories.size()) figure.heading.front().insert(0, fmt::format("The first {} of ", shown));
  const std::size_t stretches = stretches_for(paths.observables.size() * cells.size() * shown);
  for (const Paths::Observable& observable : paths.observables)
    figure.panels.emplace_back(sample_paths(paths, {.name = observable.name}, cells, shown, stretches));
  return figure;
}

}  // namespace
}  // namespace plot

std::string draw(const Result& result) { return plot::to_svg(plot::figure_of(result)); }
std::string draw(const Paths& paths) { return plot::to_svg(plot::figure_of(paths)); }

}  // namespace jostle
