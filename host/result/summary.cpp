#include "host/result/summary.hpp"

#include <cmath>

namespace jostle {
namespace {

using Moments = model::Moments<double>;

/// Appends `count` nodes that lie `stride` apart.
void append(Series& series, const Moments* nodes, std::int64_t count = 1, std::int64_t stride = 1) {
  const double nan = math::not_a_number<double>();
  for (std::int64_t i = 0; i < count; ++i) {
    const Moments node = nodes[i * stride];
    const double variance = node.count > 1 ? node.m2 / (node.count - 1) : nan;
    series.mean.push_back(node.count > 0 ? canonical(node.mean) : nan);
    series.var.push_back(canonical(variance));
    series.sem.push_back(canonical(std::sqrt(variance / node.count)));
  }
}

void append_histogram(Histogram& histogram, const Plan& plan, const HistogramLayout& layout, Interval range,
                      const Tally& tally) {
  const std::vector<double> edges =
      (layout.logarithmic ? log_range : linear_range)(range.low, range.high, layout.bins + 1);
  for (const double edge : edges) histogram.edges.push_back(canonical(edge));
  for (std::int64_t row = 0; row < plan.rows.count(); ++row) {
    const auto counters = tally.counters.begin() + row * plan.counters_per_row + layout.offset;
    histogram.below.push_back(counters[0]);
    histogram.counts.insert(histogram.counts.end(), counters + 1, counters + 1 + layout.bins);
    histogram.above.push_back(counters[layout.bins + 1]);
    histogram.nan.push_back(counters[layout.bins + 2]);
  }
}

void append_cell(Result& result, const Plan& plan, std::int64_t cell, const Tally& tally) {
  const std::int64_t rows = plan.rows.count();
  const std::int64_t observables = plan.observables();
  const std::int64_t levels = std::ssize(plan.study.quantiles);
  for (std::int64_t row = 0; row < rows; ++row)
    result.count.push_back(static_cast<std::int64_t>(tally.moments[row * observables].count));
  for (std::int64_t i = 0; i < observables; ++i) {
    Series& series = result.observables[i];
    append(series, &tally.moments[i], rows, observables);
    for (std::int64_t row = 0; row < rows && levels > 0; ++row) {
      for (std::int64_t level = 0; level < levels; ++level) {
        series.quantiles.push_back(canonical(tally.quantiles[(row * observables + i) * levels + level]));
      }
    }
  }
  for (std::size_t i = 0; i < plan.histograms.size(); ++i) {
    append_histogram(result.histograms[i], plan, plan.histograms[i],
                     plan.histogram_ranges[cell * plan.histograms.size() + i], tally);
  }
  for (std::size_t i = 0; i < result.averages.size(); ++i)
    append(result.averages[i], &tally.moments[plan.columns() + i]);
  result.diverged.push_back(tally.diverged);
  if (result.passage) {
    Series time;
    append(time, &tally.moments.back());
    result.passage->censored.push_back(result.count.back());
    result.passage->stopped.push_back(plan.trajectories.size() - result.count.back());
    result.passage->restricted_mean.push_back(time.mean[0]);
    result.passage->sem.push_back(time.sem[0]);
  }
}

}  // namespace

Result empty_result(const Plan& plan) {
  Result result{.study = plan.study, .steps = plan.recorded_steps()};
  const std::int64_t size = plan.cells * plan.rows.count();
  result.count.reserve(size);
  for (const std::string& name : plan.recording.observable_names) {
    Series& series = result.observables.emplace_back(Series{name});
    for (std::vector<double>* column : {&series.mean, &series.var, &series.sem}) column->reserve(size);
  }
  for (const std::string& name : plan.recording.average_names) result.averages.push_back({name});
  for (const HistogramSpec& spec : plan.study.histogram) result.histograms.push_back({spec.name, spec.bins, spec.log});
  if (plan.has_stop()) result.passage.emplace();
  return result;
}

Result summarise(const Plan& plan, Forest& forest) {
  Result result = empty_result(plan);
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) append_cell(result, plan, cell, forest.take(cell));
  result.notes = notes_on(plan, result);
  return result;
}

}  // namespace jostle
