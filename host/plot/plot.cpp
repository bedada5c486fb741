// Which panels a result gets.
#include "host/plot/plot.hpp"

#include <algorithm>

#include "host/plot/cell_panels.hpp"
#include "host/plot/cells.hpp"
#include "host/plot/sweep_panels.hpp"
#include "host/study/exits.hpp"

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

void add_survival_and_densities(Figure& figure, const Result& result, Cells cells) {
  if (result.passage && has_history(result)) figure.panels.emplace_back(survival(result, cells));
  for (const Histogram& histogram : result.histograms) figure.panels.emplace_back(densities(result, histogram, cells));
}

void add_each_cell(Figure& figure, const Result& result) {
  const std::vector<std::size_t> cells = spread_over(result.cells(), kMostColours);
  add_cell_legend(figure, result.study, cells);
  for (const std::size_t cell : cells) {
    if (result.diverged[cell] == 0) continue;
    (cells.size() == 1 ? figure.heading.front() : figure.legend[cell].label) +=
        " (" + trajectories_text(result.diverged[cell]) + " diverged)";
  }
  for (const Measure& measure : exit_probabilities(result))
    figure.panels.emplace_back(side_by_side(result, measure, cells));
  add_survival_and_densities(figure, result, cells);
  for (const Series& average : result.averages)
    figure.panels.emplace_back(side_by_side(result, time_average(result, average), cells));
  if (!has_history(result) && result.study.observe.empty()) return;
  for (const Series& observable : result.observables) figure.panels.emplace_back(history(result, observable, cells));
}

void add_whole_sweep(Figure& figure, const Result& result) {
  std::vector<Measure> measures = exit_probabilities(result);
  // Where nearly none stops, their time and survival show nothing.
  const bool shows_passage = result.passage && (!result.rare || result.exits.size() > 1);
  if (shows_passage) measures.push_back(stopping_time(*result.passage));
  for (const Series& average : result.averages) measures.push_back(time_average(result, average));
  // The default observables would only crowd out what the study asked for.
  if (measures.empty() || !result.study.observe.empty()) {
    for (const Series& observable : result.observables) measures.push_back(final_value(result, observable));
  }
  const bool grid = !result.study.zip && varying_axes(result.study).size() > 1;
  (grid ? add_heat_maps : add_profiles)(figure, result, measures);

  if (result.histograms.empty() && (grid || !shows_passage || !has_history(result))) return;
  const std::vector<std::size_t> cells = spread_over(result.cells(), 5);
  add_cell_legend(figure, result.study, cells);
  add_survival_and_densities(figure, result, cells);
}

Figure figure_of(const Result& result) {
  Figure figure{
      {result.exact ? "Exact moments" : trajectories_text(result.study.trajectories) + seed_text(result.study)}};
  (result.cells() <= kMostColours ? add_each_cell : add_whole_sweep)(figure, result);
  return figure;
}

Figure figure_of(const Paths& paths) {
  const std::vector<std::size_t> cells = spread_over(cell_count(paths.study), kMostColours);
  const std::size_t replayed = paths.trajectories.size();
  const std::size_t most_per_panel = std::clamp<std::size_t>(1024 / paths.observables.size(), kMostColours, 64);
  const std::size_t shown = std::min(replayed, most_per_panel / cells.size());
  const bool colour_by_path = cells.size() == 1 && shown <= kMostColours;

  Figure figure{{(shown < replayed ? "The first " + std::to_string(shown) + " of " : "") +
                 trajectories_text(std::ssize(paths.trajectories)) + seed_text(paths.study)}};
  add_cell_legend(figure, paths.study, cells);
  for (std::size_t path = 0; path < shown && colour_by_path; ++path) {
    figure.legend.push_back(
        {.label = "trajectory " + std::to_string(paths.trajectories[path]), .colour = pen_of(path).colour});
  }

  const std::size_t rows = paths.steps.size();
  const std::size_t stretches = stretches_for(paths.observables.size() * cells.size() * shown);
  for (const Paths::Observable& observable : paths.observables) {
    Chart chart = chart_over(paths.steps, observable.name, "sample paths");
    for (std::size_t i = 0; i < cells.size(); ++i) {
      for (std::size_t path = 0; path < shown; ++path) {
        const double* values = &observable.values[(cells[i] * replayed + path) * rows];
        const auto sample = [&](std::size_t row) {
          return Sample{static_cast<double>(paths.steps[row]), {values[row]}};
        };
        const Pen pen{pen_of(colour_by_path ? path : i).colour, 1, colour_by_path || shown == 1 ? 0.9 : 0.55};
        chart.curves.push_back({thinned(rows, stretches, sample), pen});
      }
    }
    figure.panels.emplace_back(std::move(chart));
  }
  return figure;
}

}  // namespace
}  // namespace plot

std::string draw(const Result& result) { return plot::to_svg(plot::figure_of(result)); }
std::string draw(const Paths& paths) { return plot::to_svg(plot::figure_of(paths)); }

}  // namespace jostle
