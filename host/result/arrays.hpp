// The one list of a result's arrays. Allocating, JSON, cell() and Python all loop over it.
#pragma once

#include <array>

#include "host/study/exits.hpp"
#include "jostle/arrays.hpp"

namespace jostle {

struct Dimension {
  std::string_view name;
  std::size_t size = 1;
};

struct ArrayDescription {
  /// As in NamedArray.
  std::string_view group, entry, field;
  /// After the cell. Unused ones have no name, and one that starts with '_' follows the entry's name.
  std::array<Dimension, 2> dimensions;
  /// Where its name in a flat list is not ENTRY_FIELD, or the field alone, what replaces the field.
  std::string_view label{};

  [[nodiscard]] std::size_t size_per_cell() const { return dimensions[0].size * dimensions[1].size; }
};

/// Calls `visit(description, vector)` in the order of the JSON. The names, the steps and the study must be in place.
template <class R>
  requires std::same_as<std::remove_const_t<R>, Result>
void for_each_array(R& result, auto visit) {
  using D = ArrayDescription;
  const Dimension step{"step", result.steps.size()};
  visit(D{"", "", "count", {step}}, result.count);
  visit(D{"", "", "diverged"}, result.diverged);
  for (auto& series : result.observables) {
    visit(D{"observables", series.name, "mean", {step}}, series.mean);
    visit(D{"observables", series.name, "var", {step}}, series.var);
    visit(D{"observables", series.name, "sem", {step}}, series.sem);
    if (!result.study.quantiles.empty())
      visit(D{"observables", series.name, "quantiles", {step, {"level", result.study.quantiles.size()}}},
            series.quantiles);
  }
  for (auto& series : result.averages) {
    visit(D{"averages", series.name, "mean", {}, "average_mean"}, series.mean);
    visit(D{"averages", series.name, "var", {}, "average_var"}, series.var);
    visit(D{"averages", series.name, "sem", {}, "average_sem"}, series.sem);
  }
  for (auto& histogram : result.histograms) {
    const auto bins = static_cast<std::size_t>(histogram.bins);
    visit(D{"histograms", histogram.name, "edges", {Dimension{"_edge", bins + 1}}}, histogram.edges);
    visit(D{"histograms", histogram.name, "counts", {step, {"_bin", bins}}}, histogram.counts);
    visit(D{"histograms", histogram.name, "below", {step}}, histogram.below);
    visit(D{"histograms", histogram.name, "above", {step}}, histogram.above);
    visit(D{"histograms", histogram.name, "nan", {step}}, histogram.nan);
  }
  if (auto& passage = result.passage) {
    visit(D{"passage", "", "stopped"}, passage->stopped);
    visit(D{"passage", "", "censored"}, passage->censored);
    visit(D{"passage", "", "restricted_mean", {}, "stop_time"}, passage->restricted_mean);
    visit(D{"passage", "", "sem", {}, "stop_time_sem"}, passage->sem);
  }
  for (auto& exit : result.exits) {
    visit(D{"exits", exit.name, "count", {}, "exit_count"}, exit.count);
    visit(D{"exits", exit.name, "probability", {}, "exit_probability"}, exit.probability);
    visit(D{"exits", exit.name, "sem", {}, "exit_sem"}, exit.sem);
    visit(D{"exits", exit.name, "upper_bound", {}, "exit_upper_bound"}, exit.upper_bound);
    visit(D{"exits", exit.name, "time", {}, "exit_time"}, exit.time);
    visit(D{"exits", exit.name, "time_sem", {}, "exit_time_sem"}, exit.time_sem);
  }
  if (auto& rare = result.rare) {
    visit(D{"rare", "", "stages"}, rare->stages);
    visit(D{"rare", "", "died_out", {}, "repeats_died_out"}, rare->died_out);
    visit(D{"rare", "", "stalled", {}, "score_stalled"}, rare->stalled);
    visit(D{"rare", "", "effective_repeats"}, rare->effective_repeats);
    visit(D{"rare", "", "effective_ancestors"}, rare->effective_ancestors);
    visit(D{"rare", "", "inferred_rate"}, rare->inferred_rate);
    visit(D{"rare", "", "inferred_rate_sem"}, rare->inferred_rate_sem);
    visit(D{"rare", "", "inferred_mean_time"}, rare->inferred_mean_time);
    visit(D{"rare", "", "updates", {}, "splitting_updates"}, rare->updates);
  }
  for (auto& density : result.densities) {
    const auto& [x, y] = density.spec;
    const Dimension bins{"_density_bin", static_cast<std::size_t>(x.bins)};
    const Dimension y_bins = y ? Dimension{"_density_y_bin", static_cast<std::size_t>(y->bins)} : Dimension{};
    visit(D{"densities", density.name, "edges", {Dimension{"_density_edge", bins.size + 1}}, "density_edges"},
          density.edges);
    if (y)
      visit(D{"densities", density.name, "y_edges", {Dimension{"_density_y_edge", y_bins.size + 1}}, "density_y_edges"},
            density.y_edges);
    visit(D{"densities", density.name, "counts", {bins, y_bins}, "density_counts"}, density.counts);
    visit(D{"densities", density.name, "density", {bins, y_bins}}, density.density);
    visit(D{"densities", density.name, "outside", {}, "density_outside"}, density.outside);
  }
  for (auto& correlation : result.correlations) {
    const Dimension lag{"_lag", static_cast<std::size_t>(correlation.lags + 1)};
    visit(D{"correlations", correlation.name, "mean", {lag}, "correlation_mean"}, correlation.mean);
    visit(D{"correlations", correlation.name, "sem", {lag}, "correlation_sem"}, correlation.sem);
    visit(D{"correlations", correlation.name, "autocovariance", {lag}}, correlation.autocovariance);
    visit(D{"correlations", correlation.name, "autocorrelation", {lag}}, correlation.autocorrelation);
    visit(D{"correlations", correlation.name, "integrated_time"}, correlation.integrated_time);
  }
  if (auto& final = result.final) {
    const Dimension trajectory{"trajectory", static_cast<std::size_t>(result.study.trajectories)};
    const auto visit_state = [&](std::string_view name, std::int64_t size, auto& values) {
      visit(D{"final", "", name, {trajectory, {size > 1 ? "coordinate" : "", static_cast<std::size_t>(size)}}}, values);
    };
    visit_state("x", final->dimensions, final->x);
    if (final->has_v) visit_state("v", final->dimensions, final->v);
    for (auto& state : final->states) visit_state(state.name, state.size, state.values);
    visit(D{"final", "", "stop_step", {trajectory}}, final->stop_step);
    if (tells_exits_apart(result.study)) visit(D{"final", "", "exit", {trajectory}}, final->exit);
  }
}

template <class P>
  requires std::same_as<std::remove_const_t<P>, Paths>
void for_each_array(P& paths, auto visit) {
  const Dimension trajectory{"trajectory", paths.trajectories.size()};
  visit(ArrayDescription{"", "", "stop_step", {trajectory}}, paths.stop_step);
  if (tells_exits_apart(paths.study)) visit(ArrayDescription{"", "", "exit", {trajectory}}, paths.exit);
  for (auto& observable : paths.observables)
    visit(ArrayDescription{"observables", observable.name, "values", {trajectory, {"step", paths.steps.size()}}},
          observable.values);
}

}  // namespace jostle
