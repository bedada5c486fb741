#include "host/plan/plan.hpp"

#include <algorithm>

#include "host/plan/requirements.hpp"
#include "host/plan/stage_plan.hpp"
#include "host/plan/table_values.hpp"
#include "host/study/exits.hpp"
#include "host/study/limits.hpp"
#include "host/study/resolve.hpp"
#include "host/study/update_rule.hpp"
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
        {static_cast<int>(found - names.begin()), static_cast<int>(spec.bins), plan.counters_per_row(), spec.log});
  }
}

void lay_out_traces(Plan& plan) {
  for (const auto& [x, y] : plan.study.density) {
    const int first_counter = plan.density_counters();
    const auto add = [&](const HistogramSpec& axis, bool is_last) {
      const auto bins = static_cast<int>(axis.bins);
      plan.density_axes.push_back(
          {bins, axis.log, is_last, first_counter, bin_range(axis.range.value(), bins, axis.log)});
    };
    add(x, !y);
    if (y) add(*y, true);
  }
  for (const CorrelationSpec& correlation : plan.study.correlate)
    plan.lags.push_back(static_cast<int>(correlation.lags));
}

void lay_out_rows(Plan& plan) {
  const Study& study = plan.study;
  plan.rows = {study.steps, std::min(study.record_every, study.steps + 1)};
  if (study.record.empty() || study.steps == 0) return;
  std::vector<i64> steps(std::from_range, study.record);
  if (steps.front() > 0) steps.insert(steps.begin(), 0);
  if (steps.back() < study.steps) steps.push_back(study.steps);
  // Evenly spaced rows have faster loops.
  plan.rows.every = steps[1];
  if (plan.rows.count() == std::ssize(steps) && std::ranges::equal(plan.recorded_steps(), steps)) return;
  plan.listed_rows = std::make_shared<const std::vector<i64>>(std::move(steps));
  plan.rows = {study.steps, 0, plan.listed_rows->data(), std::ssize(*plan.listed_rows)};
}

/// A reader of the tables could not tell two columns of one name apart.
void check_column_names(const Plan& plan) {
  const Recording& recording = plan.recording;
  if (plan.has_exit() && std::ranges::contains(recording.average_names, "stop_time"))
    refuse("an average cannot be named stop_time beside a stop, whose columns have that name");
  if (plan.study.sweep.empty()) return;
  std::vector<std::string> columns{"diverged"};
  if (plan.has_exit())
    columns.insert(columns.end(), {"stopped", "censored", "stop_time", "stop_time_is", "stop_time_sem"});
  if (lists_exits(plan.study)) {
    columns.insert(columns.end(), {"exit", "probability", "sem", "upper_bound", "time", "time_sem", "time_is", "method",
                                   "stages", "effective_repeats", "effective_ancestors", "inferred_rate",
                                   "inferred_rate_sem", "inferred_mean_time"});
  }
  if (!plan.histograms.empty()) columns.insert(columns.end(), {"observable", "bin_low", "bin_high"});
  if (!plan.density_axes.empty())
    columns.insert(columns.end(), {"observable", "bin_low", "bin_high", "y_low", "y_high", "density"});
  if (!plan.lags.empty())
    columns.insert(columns.end(), {"observable", "lag", "mean", "sem", "autocovariance", "autocorrelation"});
  for (const CorrelationSpec& correlation : plan.study.correlate)
    columns.push_back(correlation.name + "_integrated_time");
  for (const std::vector<std::string>* names : {&recording.observable_names, &recording.average_names}) {
    for (const std::string& name : *names) {
      for (const char* statistic : {"_mean", "_var", "_sem", "_q0", "_q1"}) columns.push_back(name + statistic);
    }
  }
  for (const Axis& axis : plan.study.sweep) {
    if (std::ranges::contains(columns, axis.name))
      refuse("a swept param cannot be named {}, as a column of the result is", axis.name);
  }
}

void check_size_of_stages(const Plan& plan) {
  constexpr int kMostStateOfAWalker = 4096;
  if (plan.state_size() > kMostStateOfAWalker) {
    refuse(
        "under rare, thousands of walkers are in memory together, so a state has at most {} numbers; this one has {}",
        kMostStateOfAWalker, plan.state_size());
  }
  const int timed_count = StagePlan(plan).timed_count;
  const std::int64_t most_steps = timed_count == 0 ? kMostSteps : kMostRareTimedValues / timed_count;
  if (plan.study.steps > most_steps) {
    refuse_value("steps", std::to_string(plan.study.steps),
                 fmt::format("at most {} under rare, which keeps a table of what depends on t", most_steps));
  }
}

int find_largest_batch(const Plan& plan) {
  if (plan.recording.batch < 0) return 1;
  const std::vector<double> sizes = tabulate(plan, {&plan.recording.batch, 1}, {0, plan.cells});
  const Rule rule = find_setting("batch")->rule;
  for (const double size : sizes) {
    if (!rule.holds(size) || size != std::floor(size)) refuse_value("batch", fmt::to_string(size), rule.text);
  }
  const auto largest = static_cast<int>(std::ranges::max(sizes));
  return plan.sampling.order == model::RowOrder::replace ? largest
                                                         : std::min<int>(largest, static_cast<int>(plan.sampling.rows));
}

/// A sample's number takes the step's place in the address of its draws.
void check_sample_numbers(const Plan& plan) {
  const std::int64_t most_steps = (kMostSteps + 1 - plan.sampling.rows) / plan.largest_batch - 1;
  if (plan.study.steps > most_steps)
    refuse_value("steps", std::to_string(plan.study.steps),
                 fmt::format("at most {} with batches of {}", most_steps, plan.largest_batch));
}

Plan plan_by_rules_of(const Study& study, int numerics) {
  Plan plan;
  plan.study = resolve(study);
  plan.recording = record(plan.study, numerics);
  plan.compile();
  plan.seed = study.seed;
  plan.cells = static_cast<std::int64_t>(cell_count(plan.study));
  for (std::size_t axis = 0; axis < study.sweep.size(); ++axis)
    plan.axes.push_back({study.sweep[axis].values, cells_per_value(study, axis)});
  plan.first_summed_tick = study.burn_in + 1;
  plan.quantile_levels = study.quantiles;
  plan.functor = study.functor;
  plan.trajectories = {study.first_trajectory, study.first_trajectory + study.trajectories};
  plan.has_seed_per_cell = study.independent;
  lay_out_rows(plan);
  if (!study.rare.empty()) plan.estimate_count = static_cast<int>(Estimate::count);
  plan.largest_batch = find_largest_batch(plan);
  lay_out_histograms(plan);
  lay_out_traces(plan);
  return plan;
}

}  // namespace

std::vector<std::int64_t> Plan::recorded_steps() const {
  std::vector<std::int64_t> steps(rows.count());
  for (std::int64_t row = 0; row < std::ssize(steps); ++row) steps[row] = rows.step_of(row);
  return steps;
}

std::span<const Variable> Plan::final_variables() const {
  // Adam's records had only x and v when they were released.
  return std::span(recording.variables)
      .first(is_adam_or_adamw(study) && study.state.empty() ? 2 : recording.variables.size());
}

int Plan::final_words() const {
  return final_variables().back().first_slot + final_variables().back().size + (tells_exits_apart(study) ? 2 : 1);
}

Plan make_plan(const Study& study) {
  Plan plan = plan_by_rules_of(study, kNumericsVersion);
  check_column_names(plan);
  check_sample_numbers(plan);
  if (!study.rare.empty()) check_size_of_stages(plan);
  check_requirements(plan);
  return plan;
}

bool is_default_program(const Program& program) {
  const auto program_for = [](int functor_size) -> Program {
    if (functor_size == 0) return make_plan({});
    return make_plan({.functor = std::make_shared<CompiledGradient>(CompiledGradient{.dimensions = functor_size})});
  };
  static const Program built_in = program_for(0);
  Program expected = program.functor_size == 0 ? built_in : program_for(program.functor_size);
  expected.single = program.single;
  return program == expected;
}

Plan plan_of_stored(const Study& study, int numerics) {
  Plan plan = plan_by_rules_of(study, numerics);
  plan.recording.requirements.clear();
  plan.formulas.requirements.clear();
  return plan;
}

}  // namespace jostle
