#include "jostle/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "host/study/exits.hpp"
#include "host/support/each_of.hpp"
#include "jostle/model/arithmetic.hpp"

namespace jostle {
namespace {

template <class Number>
Column borrowed(std::string name, const std::vector<Number>& values, std::size_t repeat = 1) {
  return {std::move(name), std::span<const Number>(values), repeat};
}

/// A table that opens with the swept values.
Table table_over_cells(std::string name, const Study& study, std::size_t rows_per_cell) {
  Table table{std::move(name), cell_count(study) * rows_per_cell};
  std::size_t repeat = table.rows;
  for (const Axis& axis : study.sweep) {
    repeat = study.zip ? rows_per_cell : repeat / axis.values.size();
    table.columns.push_back(borrowed(axis.name, axis.values, repeat));
  }
  return table;
}

void add_series(Table& table, const Series& series, std::span<const double> levels) {
  table.columns.push_back(borrowed(series.name + "_mean", series.mean));
  table.columns.push_back(borrowed(series.name + "_var", series.var));
  table.columns.push_back(borrowed(series.name + "_sem", series.sem));
  for (std::size_t i = 0; i < levels.size(); ++i) {
    table.columns.push_back(
        {fmt::format("{}_q{}", series.name, levels[i]), std::span(series.quantiles).subspan(i), 1, levels.size()});
  }
}

Table main_table(const Result& result) {
  Table table = table_over_cells("", result.study, result.steps.size());
  table.columns.push_back(borrowed("step", result.steps));
  table.columns.push_back(borrowed("count", result.count));
  for (const Series& series : result.observables) add_series(table, series, result.study.quantiles);
  return table;
}

Table cells_table(const Result& result) {
  Table table = table_over_cells("cells", result.study, 1);
  table.columns.push_back({"count", std::span(result.count).subspan(result.steps.size() - 1), 1, result.steps.size()});
  table.columns.push_back(borrowed("diverged", result.diverged));
  if (result.passage) {
    std::vector<std::string> kinds;
    for (const std::int64_t censored : result.passage->censored)
      kinds.emplace_back(censored > 0 ? "lower bound" : "mean");
    table.columns.insert(table.columns.end(), {borrowed("stopped", result.passage->stopped),
                                               borrowed("censored", result.passage->censored),
                                               borrowed("stop_time", result.passage->restricted_mean),
                                               {"stop_time_is", kinds},
                                               borrowed("stop_time_sem", result.passage->sem)});
  }
  if (const std::optional<Rare>& rare = result.rare) {
    table.columns.insert(
        table.columns.end(),
        {borrowed("stages", rare->stages), borrowed("effective_repeats", rare->effective_repeats),
         borrowed("effective_ancestors", rare->effective_ancestors), borrowed("inferred_rate", rare->inferred_rate),
         borrowed("inferred_rate_sem", rare->inferred_rate_sem),
         borrowed("inferred_mean_time", rare->inferred_mean_time)});
  }
  for (const Series& series : result.averages) add_series(table, series, {});
  for (const Correlation& each : result.correlations)
    table.columns.push_back(borrowed(each.name + "_integrated_time", each.integrated_time));
  return table;
}

Table exits_table(const Result& result) {
  const auto over_cells_and_exits = [&]<class Number>(std::vector<Number> Exit::* member) {
    std::vector<Number> values;
    for (std::size_t cell = 0; cell < result.cells(); ++cell) {
      for (const Exit& exit : result.exits) values.push_back((exit.*member)[cell]);
    }
    return values;
  };
  const std::vector<std::string> names = each_of(result.exits, &Exit::name);
  std::vector<std::string> methods;
  std::vector<std::string> kinds;
  for (const std::string& name : names) methods.emplace_back(name == result.study.rare ? "splitting" : "counting");
  for (const std::int64_t censored : result.passage.value().censored)
    kinds.emplace_back(censored > 0 ? "conditional" : "mean");
  Table table = table_over_cells("exits", result.study, names.size());
  table.columns.insert(table.columns.end(), {{"exit", names},
                                             {"count", over_cells_and_exits(&Exit::count)},
                                             {"probability", over_cells_and_exits(&Exit::probability)},
                                             {"sem", over_cells_and_exits(&Exit::sem)},
                                             {"upper_bound", over_cells_and_exits(&Exit::upper_bound)},
                                             {"time", over_cells_and_exits(&Exit::time)},
                                             {"time_sem", over_cells_and_exits(&Exit::time_sem)},
                                             {"time_is", kinds, names.size()},
                                             {"method", methods}});
  return table;
}

/// Besides its bins, each histogram has a row for the values below them, for those above, and for NaN.
Table histograms_table(const Result& result) {
  const auto infinity = math::infinity<double>();
  const auto nan = math::not_a_number<double>();
  std::vector<std::string> names;
  std::vector<double> low;
  std::vector<double> high;
  std::vector<std::int64_t> counts;
  for (const Histogram& histogram : result.histograms) names.insert(names.end(), histogram.bins + 3, histogram.name);
  for (std::size_t row = 0; row < result.count.size(); ++row) {
    for (const Histogram& h : result.histograms) {
      const auto edges = std::span(h.edges).subspan(row / result.steps.size() * (h.bins + 1), h.bins + 1);
      const auto inside = std::span(h.counts).subspan(row * h.bins, h.bins);
      low.push_back(-infinity);
      low.append_range(edges);
      low.push_back(nan);
      high.append_range(edges);
      high.insert(high.end(), {infinity, nan});
      counts.push_back(h.below[row]);
      counts.append_range(inside);
      counts.insert(counts.end(), {h.above[row], h.nan[row]});
    }
  }
  Table table = table_over_cells("histograms", result.study, result.steps.size() * names.size());
  table.columns.push_back(borrowed("step", result.steps, names.size()));
  table.columns.push_back({"observable", std::move(names)});
  table.columns.push_back({"bin_low", std::move(low)});
  table.columns.push_back({"bin_high", std::move(high)});
  table.columns.push_back({"count", std::move(counts)});
  return table;
}

/// Each density ends in a row without edges, for the values outside its bins.
Table densities_table(const Result& result) {
  const auto nan = math::not_a_number<double>();
  std::vector<std::string> names;
  std::vector<double> low, high, y_low, y_high, heights;
  std::vector<std::int64_t> counts;
  for (const Density& density : result.densities) {
    const auto& [x, y] = density.spec;
    for (std::int64_t bin = 0; bin < x.bins; ++bin) {
      for (std::int64_t y_bin = 0; y_bin < (y ? y->bins : 1); ++y_bin) {
        low.push_back(density.edges[bin]);
        high.push_back(density.edges[bin + 1]);
        y_low.push_back(y ? density.y_edges[y_bin] : nan);
        y_high.push_back(y ? density.y_edges[y_bin + 1] : nan);
      }
    }
    for (std::vector<double>* edges : {&low, &high, &y_low, &y_high}) edges->push_back(nan);
    names.resize(low.size(), density.name);
  }
  for (std::size_t cell = 0; cell < result.cells(); ++cell) {
    for (const Density& density : result.densities) {
      const std::size_t bins = density.counts.size() / result.cells();
      counts.append_range(std::span(density.counts).subspan(cell * bins, bins));
      counts.push_back(density.outside[cell]);
      heights.append_range(std::span(density.density).subspan(cell * bins, bins));
      heights.push_back(nan);
    }
  }
  Table table = table_over_cells("densities", result.study, names.size());
  table.columns.insert(table.columns.end(), {{"observable", names}, {"bin_low", low}, {"bin_high", high}});
  if (std::ranges::any_of(result.densities, [](const Density& density) { return density.spec.y.has_value(); }))
    table.columns.insert(table.columns.end(), {{"y_low", y_low}, {"y_high", y_high}});
  table.columns.push_back({"count", std::move(counts)});
  table.columns.push_back({"density", std::move(heights)});
  return table;
}

Table correlations_table(const Result& result) {
  const auto over_cells_and_lags = [&](std::vector<double> Correlation::* member) {
    std::vector<double> values;
    for (std::size_t cell = 0; cell < result.cells(); ++cell) {
      for (const Correlation& each : result.correlations)
        values.append_range(std::span(each.*member).subspan(cell * (each.lags + 1), each.lags + 1));
    }
    return values;
  };
  std::vector<std::string> names;
  std::vector<std::int64_t> lags;
  for (const Correlation& each : result.correlations) {
    lags.append_range(std::views::iota(0, each.lags + 1));
    names.resize(lags.size(), each.name);
  }
  Table table = table_over_cells("correlations", result.study, names.size());
  table.columns.insert(table.columns.end(), {{"observable", names},
                                             {"lag", lags},
                                             {"mean", over_cells_and_lags(&Correlation::mean)},
                                             {"sem", over_cells_and_lags(&Correlation::sem)},
                                             {"autocovariance", over_cells_and_lags(&Correlation::autocovariance)},
                                             {"autocorrelation", over_cells_and_lags(&Correlation::autocorrelation)}});
  return table;
}

}  // namespace

std::vector<Table> tables(const Result& result) {
  std::vector<Table> all{main_table(result)};
  const bool diverged = std::ranges::any_of(result.diverged, [](std::int64_t count) { return count > 0; });
  if (!result.study.sweep.empty() || result.passage || !result.averages.empty() || !result.correlations.empty() ||
      diverged)
    all.push_back(cells_table(result));
  if (lists_exits(result.study)) all.push_back(exits_table(result));
  if (!result.histograms.empty()) all.push_back(histograms_table(result));
  if (!result.densities.empty()) all.push_back(densities_table(result));
  if (!result.correlations.empty()) all.push_back(correlations_table(result));
  return all;
}

std::vector<Table> tables(const Paths& paths) {
  Table table = table_over_cells("", paths.study, paths.trajectories.size() * paths.steps.size());
  table.columns.push_back(borrowed("trajectory", paths.trajectories, paths.steps.size()));
  table.columns.push_back(borrowed("step", paths.steps));
  if (!paths.study.stop.empty()) table.columns.push_back(borrowed("stop_step", paths.stop_step, paths.steps.size()));
  if (!paths.exit.empty()) {
    const std::vector<NamedExpression> exits = exits_of(paths.study);
    const auto name_of_exit = [&](std::int64_t exit) { return exit < 0 ? "" : exits.at(exit).name; };
    table.columns.push_back({"exit", each_of(paths.exit, name_of_exit), paths.steps.size()});
  }
  for (const Paths::Observable& observable : paths.observables) {
    std::string name = observable.name;
    while (std::ranges::contains(table.columns, name, &Column::name)) name += "_value";
    table.columns.push_back(borrowed(name, observable.values));
  }
  return {table};
}

}  // namespace jostle
