// The one panel that a caller asks for.
#include <algorithm>

#include "host/plot/cell_panels.hpp"
#include "host/plot/density_panels.hpp"
#include "host/plot/svg.hpp"
#include "host/plot/sweep_panels.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/text.hpp"
#include "jostle/plots.hpp"

namespace jostle::plot {
namespace {

using Kind = Choice::Kind;

/// The first if there is no name, and null if there is no such entry.
template <class Entry>
const Entry* find(const std::vector<Entry>& entries, std::string_view name) {
  const auto found = name.empty() ? entries.begin() : std::ranges::find(entries, name, &Entry::name);
  return found == entries.end() ? nullptr : &*found;
}

const Series& observable_of(const Result& result, std::string_view name) {
  return name.empty() ? result.observables.front() : result[name];
}

/// By default, the rare one or the last of several.
const Exit* exit_of(const Result& result, std::string_view name) {
  if (!name.empty()) return find(result.observables, name) == nullptr ? find(result.exits, name) : nullptr;
  if (result.rare) return &result.exit(result.study.rare);
  return result.exits.size() > 1 ? &result.exits.back() : nullptr;
}

Measure measure_of(const Result& result, const Choice& choice) {
  const std::string& name = choice.name;
  if (!choice.values.empty()) {
    if (choice.values.size() != result.cells())
      refuse("there are {} values for {} cells", choice.values.size(), result.cells());
    return {.title = "", .of = [&choice](std::size_t cell) { return Spread{choice.values[cell]}; }};
  }
  const auto as_it_is = [&](const Measure& measure) {
    if (choice.step || (!choice.statistic.empty() && choice.statistic != "mean"))
      refuse("the {} is one figure; name an observable to choose a statistic or a step", measure.title);
    return measure;
  };
  if (const Exit* exit = exit_of(result, name)) return as_it_is(exit_probability(result, *exit));
  if (result.passage && (name.empty() || name == "stop_time")) return as_it_is(stopping_time(*result.passage));
  if (const Series* average = find(result.averages, name); average != nullptr && !choice.step)
    return time_average(result, *average, choice.statistic);
  for (const Correlation& correlation : result.correlations) {
    if (name == correlation.name + "_integrated_time" || (name.empty() && !choice.step && choice.statistic.empty()))
      return as_it_is(integrated_time(result, correlation));
  }
  return value_at_row(result, observable_of(result, name), row_of(result.steps, choice.step), choice.statistic);
}

Kind kind_that_fits(const Result& result, const Choice& choice) {
  const std::string& name = choice.name;
  const bool is_counted = find(result.densities, name) != nullptr || find(result.histograms, name) != nullptr;
  const bool is_correlated = find(result.correlations, name) != nullptr;
  const bool is_observed = find(result.observables, name) != nullptr;
  const bool has_curves = name.empty() ? exit_of(result, name) == nullptr : is_observed || is_counted || is_correlated;
  const bool is_crowded = result.cells() > kMostColours && (is_observed || find(result.averages, name) != nullptr);
  if (result.cells() > 1 && (is_crowded || !has_curves)) return is_grid(result.study) ? Kind::heat_map : Kind::sweep;
  if (result.passage && (name.empty() || name == "stop_time" || exit_of(result, name) != nullptr))
    return Kind::survival;
  if (is_counted) return Kind::density;
  if (is_correlated) return Kind::correlation;
  return has_curves ? Kind::bands : Kind::sweep;
}

Panel counts_panel(const View& view) {
  const Result& result = view.result;
  const std::string& name = view.choice.name;
  const Histogram* histogram = find(result.histograms, name);
  const Density* density = find(result.densities, name);
  if (histogram != nullptr && (density == nullptr || view.choice.step)) return histogram_chart(view, *histogram, false);
  if (result.densities.empty() && result.histograms.empty())
    refuse("a density needs a study with a histogram or a density, such as histogram='x'");
  if (density == nullptr) {
    std::vector<std::string_view> names;
    for (const Density& each : result.densities) names.push_back(each.name);
    for (const Histogram& each : result.histograms) names.push_back(each.name);
    refuse("there is no density or histogram named '{}'; there is '{}'", excerpt(name), fmt::join(names, "', '"));
  }
  if (view.choice.step) refuse("a density counts all steps together; for one step, give the study a histogram");
  return density_panel(view, *density);
}

}  // namespace

Panel panel(const Result& result, const Choice& choice) {
  const StandardFloatMode mode;
  const View view{result, choice, spread_over(result.cells(), result.cells())};
  switch (choice.kind == Kind::automatic ? kind_that_fits(result, choice) : choice.kind) {
    case Kind::survival: return survival(view);
    case Kind::density: return counts_panel(view);
    case Kind::correlation:
      if (result.correlations.empty())
        refuse("an autocorrelation needs a study with correlate, such as correlate={{'x': 100}}");
      return autocorrelation(view, choice.name.empty() ? result.correlations.front() : result.correlation(choice.name));
    case Kind::sweep:
      if (is_grid(result.study))
        refuse("this plot needs a sweep that varies along one axis; for more, draw a heat map");
      return (result.cells() == 1 ? side_by_side : profile)(view, measure_of(result, choice));
    case Kind::heat_map:
      if (!is_grid(result.study)) refuse("a heat map needs a sweep that varies along two axes or more");
      return grid_map(view, measure_of(result, choice));
    default: return history(view, observable_of(result, choice.name));
  }
}

Panel panel(const Paths& paths, const Choice& choice) {
  const StandardFloatMode mode;
  const std::size_t cells = cell_count(paths.study);
  return sample_paths(paths, choice, spread_over(cells, cells), paths.trajectories.size(), paths.steps.size());
}

}  // namespace jostle::plot
