#include "host/plan/plan.hpp"

#include <algorithm>

#include "host/plan/requirements.hpp"
#include "host/study/resolve.hpp"
#include "host/support/text.hpp"
#include "jostle/result.hpp"

namespace jostle {
namespace {

void lay_out_histograms(Plan& plan) {
  const std::vector<std::string>& names = plan.recording.observable_names;
  for (const HistogramSpec& spec : plan.study.histogram) {
    const auto found = std::ranges::find(names, spec.name);
    if (found == names.end()) {
      refuse("histogram names '{}', which is not observed; the observables are {}", excerpt(spec.name),
             fmt::join(names, ", "));
    }
    if (std::ranges::count(plan.study.histogram, spec.name, &HistogramSpec::name) > 1) {
      refuse("histogram names '{}' twice", excerpt(spec.name));
    }
    plan.histograms.push_back(
        {static_cast<int>(found - names.begin()), static_cast<int>(spec.bins), plan.counters_per_row, spec.log});
    plan.counters_per_row += spec.bins + model::kOutsideCounters;
  }
}

/// A reader of the tables could not tell two columns of one name apart.
void check_column_names(const Plan& plan) {
  const Recording& recording = plan.recording;
  if (plan.has_stop() && std::ranges::count(recording.average_names, "stop_time") > 0)
    refuse("an average cannot be named stop_time beside a stop, whose columns have that name");
  if (plan.study.sweep.empty()) return;
  std::vector<std::string> columns{"diverged"};
  if (plan.has_stop())
    columns.insert(columns.end(), {"stopped", "censored", "stop_time", "stop_time_is", "stop_time_sem"});
  if (!plan.histograms.empty()) columns.insert(columns.end(), {"observable", "bin_low", "bin_high"});
  for (const std::vector<std::string>* names : {&recording.observable_names, &recording.average_names}) {
    for (const std::string& name : *names) {
      for (const char* statistic : {"_mean", "_var", "_sem", "_q0", "_q1"}) columns.push_back(name + statistic);
    }
  }
  for (const Axis& axis : plan.study.sweep) {
    if (std::ranges::count(columns, axis.name) > 0)
      refuse("a swept param cannot be named {}, as a column of the result is", axis.name);
  }
}

Plan plan_by_rules_of(const Study& study, int numerics) {
  Plan plan;
  plan.study = resolve(study);
  plan.recording = record(plan.study, numerics);
  plan.program = make_program(plan.recording);
  plan.cells = static_cast<std::int64_t>(cell_count(plan.study));
  plan.trajectories = {study.first_trajectory, study.first_trajectory + study.trajectories};
  plan.rows = {study.steps, std::min(study.record_every, study.steps + 1)};
  lay_out_histograms(plan);
  return plan;
}

}  // namespace

StateTable Plan::state_table(double* data, std::int64_t trajectories) const {
  return {data, trajectories, program.state_size(), static_cast<int>(program.averages.size()), has_stop()};
}

Endings Plan::endings(StateTable state) const {
  return {state, static_cast<double>(study.steps), static_cast<double>(study.steps - study.burn_in)};
}

std::vector<model::BinRange> Plan::bin_ranges(Span cells) const {
  std::vector<model::BinRange> ranges;
  for (std::int64_t i = cells.begin * std::ssize(histograms); i < cells.end * std::ssize(histograms); ++i) {
    const HistogramLayout& layout = histograms[i % histograms.size()];
    const Interval range = histogram_ranges.at(i);
    const double low = layout.logarithmic ? math::log(range.low) : range.low;
    const double high = layout.logarithmic ? math::log(range.high) : range.high;
    const model::EvenPoints edges =
        layout.logarithmic ? model::even_points(0, 1, layout.bins) : model::even_points(low, high, layout.bins);
    ranges.push_back({range.low, range.high, edges, low, math::min(layout.bins / (high - low), 0x1p1023)});
  }
  return ranges;
}

std::vector<std::int64_t> Plan::recorded_steps() const {
  std::vector<std::int64_t> steps(rows.count());
  for (std::int64_t row = 0; row < std::ssize(steps); ++row) steps[row] = rows.step_of(row);
  return steps;
}

Plan make_plan(const Study& study) {
  Plan plan = plan_by_rules_of(study, kNumericsVersion);
  check_column_names(plan);
  check_requirements(plan);
  return plan;
}

Plan plan_of_stored(const Study& study, int numerics) {
  Plan plan = plan_by_rules_of(study, numerics);
  plan.recording.requirements.clear();
  return plan;
}

}  // namespace jostle
