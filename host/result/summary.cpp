#include "host/result/summary.hpp"

#include <algorithm>
#include <cmath>

#include "host/result/arrays.hpp"
#include "host/result/exit_figures.hpp"
#include "host/result/trace_figures.hpp"
#include "host/study/questions.hpp"
#include "host/support/large_array.hpp"

namespace jostle {
namespace {

using Moments = model::Moments<double>;

struct Figures {
  double mean, var, sem;
};

Figures figures_of(Moments node) {
  const auto nan = math::not_a_number<double>();
  const double variance = node.count > 1 ? node.m2 / (node.count - 1) : nan;
  return {node.count > 0 ? canonical(node.mean) : nan, canonical(variance), canonical(sem_of(node))};
}

void set(Series& series, std::int64_t at, Moments node) {
  const Figures figures = figures_of(node);
  series.mean[at] = figures.mean;
  series.var[at] = figures.var;
  series.sem[at] = figures.sem;
}

void set_histogram(Histogram& histogram, const Plan& plan, std::int64_t cell, std::size_t index, const Tally& tally) {
  const HistogramLayout& layout = plan.histograms[index];
  const Interval range = plan.histogram_ranges[cell * plan.histograms.size() + index];
  set_edges(std::span(histogram.edges).subspan(cell * (layout.bins + 1), layout.bins + 1), range, layout.logarithmic);
  const std::int64_t rows = plan.rows.count();
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto counters = tally.counters.begin() + row * plan.counters_per_row() + layout.offset;
    const std::int64_t at = cell * rows + row;
    histogram.below[at] = counters[0];
    std::copy_n(counters + 1, layout.bins, histogram.counts.begin() + at * layout.bins);
    histogram.above[at] = counters[layout.bins + 1];
    histogram.nan[at] = counters[layout.bins + 2];
  }
}

std::optional<Evidence::CoarseQuantile> coarse_in_last_row(const Plan& plan, const Tally& tally) {
  constexpr double kBucketsBetweenQuartiles = 20;
  for (std::int64_t i = 0; i < plan.observable_count(); ++i) {
    const Sketch& sketch = tally.sketches[plan.columns() - plan.observable_count() + i];
    const double spread = sketch.quantile(0.75) - sketch.quantile(0.25);
    for (const double level : plan.study.quantiles) {
      const double value = sketch.quantile(level);
      if (sketch.shift() == 0 || !std::isnormal(value) || model::ordered_key(value) == sketch.lowest ||
          model::ordered_key(value) == sketch.highest)
        continue;
      const double bucket = std::ldexp(0x1p-52, std::ilogb(value) + sketch.shift());
      const bool in_bulk = std::abs(value - sketch.quantile(0.25)) <= 4 * (spread + bucket);
      if (in_bulk && bucket > spread / kBucketsBetweenQuartiles) return {{i, bucket, value}};
    }
  }
  return std::nullopt;
}

}  // namespace

double sem_of(Moments node) {
  return node.count > 1 ? std::sqrt(node.m2 / (node.count - 1) / node.count) : math::not_a_number<double>();
}

void set_edges(std::span<double> edges, Interval range, bool logarithmic) {
  std::ranges::transform((logarithmic ? log_range : linear_range)(range.low, range.high, std::ssize(edges)),
                         edges.begin(), canonical);
}

Result empty_result(const Plan& plan) {
  Result result{.study = plan.study, .steps = plan.recorded_steps(), .numerics_version = plan.recording.numerics};
  for (const std::string& name : plan.recording.observable_names) result.observables.push_back({name});
  for (const std::string& name : plan.recording.average_names) result.averages.push_back({name});
  for (const HistogramSpec& spec : plan.study.histogram) result.histograms.push_back({spec.name, spec.bins, spec.log});
  if (plan.has_exit()) result.passage.emplace();
  for (const NamedExpression& exit : exits_of(plan.study)) result.exits.push_back({exit.name});
  if (!plan.study.rare.empty()) result.rare.emplace();
  for (const DensitySpec& spec : plan.study.density) result.densities.push_back({name_of(spec), spec});
  for (const auto& [name, lags] : plan.study.correlate) result.correlations.push_back({name, lags});
  return result;
}

Summary::Summary(const Plan& plan) : plan_(plan), result_(empty_result(plan)) {
  for_each_array(result_, [&]<class T>(const ArrayDescription& array, std::vector<T>& values) {
    values = large_array<T>(plan.cells * array.size_per_cell());
  });
  if (plan.has_quantiles()) coarse_by_cell_.resize(plan.cells);
}

void Summary::add(std::int64_t cell, const Tally& tally) {
  const std::int64_t rows = plan_.rows.count();
  const std::int64_t observables = plan_.observable_count();
  const std::int64_t levels = std::ssize(plan_.study.quantiles);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t at = cell * rows + row;
    result_.count[at] = static_cast<std::int64_t>(tally.moments[row * observables].count);
    for (std::int64_t i = 0; i < observables; ++i) {
      Series& series = result_.observables[i];
      set(series, at, tally.moments[row * observables + i]);
      for (std::int64_t level = 0; level < levels; ++level) {
        const std::int64_t column = row * observables + i;
        series.quantiles[at * levels + level] =
            canonical(tally.sketches.empty() ? tally.quantiles[column * levels + level]
                                             : tally.sketches[column].quantile(plan_.study.quantiles[level]));
      }
    }
  }
  for (std::size_t i = 0; i < plan_.histograms.size(); ++i) set_histogram(result_.histograms[i], plan_, cell, i, tally);
  for (std::size_t i = 0; i < result_.averages.size(); ++i)
    set(result_.averages[i], cell, tally.moments[plan_.columns() + i]);
  set_densities(result_, plan_, cell, tally);
  if (!result_.correlations.empty()) set_correlations(result_, plan_, cell, tally);
  result_.diverged[cell] = tally.diverged;
  if (!tally.sketches.empty()) coarse_by_cell_[cell] = coarse_in_last_row(plan_, tally);
  if (result_.passage) {
    Passage& passage = *result_.passage;
    const Figures time = figures_of(tally.moments[plan_.columns() + result_.averages.size()]);
    passage.censored[cell] = result_.count[(cell + 1) * rows - 1];
    passage.stopped[cell] = plan_.trajectories.size() - passage.censored[cell];
    passage.restricted_mean[cell] = time.mean;
    passage.sem[cell] = time.sem;
    set_exits(result_, plan_, cell, tally);
  }
}

std::optional<Evidence::CoarseQuantile> Summary::coarse_quantile() const {
  const auto found = std::ranges::find_if(coarse_by_cell_, [](const auto& coarse) { return coarse.has_value(); });
  return found == coarse_by_cell_.end() ? std::nullopt : *found;
}

}  // namespace jostle
