#include "host/plan/plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "host/plan/uniforms.hpp"
#include "host/study/resolve.hpp"
#include "host/support/text.hpp"
#include "jostle/result.hpp"

namespace jostle {
namespace {

constexpr std::int64_t kChecksAtOnce = 1 << 12;
constexpr std::int64_t kMostScheduleChecks = 1'000'000;

void check_requirements_in(const Plan& plan, Span cells, Span ticks, std::uint8_t depends) {
  std::vector<const Requirement*> requirements;
  std::vector<int> nodes;
  for (const Requirement& requirement : plan.recording.requirements) {
    if ((plan.recording.nodes[requirement.node].depends & kOnTime) != depends) continue;
    requirements.push_back(&requirement);
    nodes.push_back(requirement.node);
  }
  const std::vector<double> values = evaluate_uniforms(plan, nodes, cells, ticks);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Requirement& requirement = *requirements[i % nodes.size()];
    const double value = values[i];
    const bool fits = !plan.single() || std::isfinite(static_cast<float>(value));
    if (requirement.rule.holds(value) && fits) continue;
    const auto step = ticks.begin + static_cast<std::int64_t>(i / nodes.size()) % ticks.size();
    refuse_value(requirement.name, depends == 0 ? fmt::to_string(value) : fmt::format("{} at t = {}", value, step),
                 requirement.rule.holds(value) ? "within the range of single precision" : requirement.rule.text);
  }
}

/// Of a very long schedule, only the start and the last update are checked, so that a refusal stays quick.
void check_requirements(const Plan& plan) {
  const auto depends_on = [&](int mask) {
    return std::ranges::any_of(plan.recording.requirements, [&](const Requirement& r) {
      return (plan.recording.nodes[r.node].depends & mask) == mask;
    });
  };
  for (std::int64_t cell = 0; cell < plan.cells; cell += kChecksAtOnce) {
    check_requirements_in(plan, {cell, std::min(cell + kChecksAtOnce, plan.cells)}, {0, 1}, 0);
  }
  const std::int64_t cells = depends_on(kOnTime | kOnCell) ? plan.cells : (depends_on(kOnTime) ? 1 : 0);
  const std::int64_t updates = std::max<std::int64_t>(plan.study.steps, 1);
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    const std::int64_t checked = std::min(updates, kMostScheduleChecks / cells);
    for (std::int64_t t = 0; t < checked; t += kChecksAtOnce)
      check_requirements_in(plan, {cell, cell + 1}, {t, std::min(t + kChecksAtOnce, checked)}, kOnTime);
    if (checked < updates) check_requirements_in(plan, {cell, cell + 1}, {updates - 1, updates}, kOnTime);
  }
}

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
    ranges.push_back({low, high, math::min(layout.bins / (high - low), 0x1p1023)});
  }
  return ranges;
}

std::vector<std::int64_t> Plan::recorded_steps() const {
  std::vector<std::int64_t> steps(rows.count());
  for (std::int64_t row = 0; row < std::ssize(steps); ++row) steps[row] = rows.step_of(row);
  return steps;
}

Plan make_plan(const Study& study) {
  Plan plan;
  plan.study = resolve(study);
  plan.recording = record(plan.study);
  plan.program = make_program(plan.recording);
  plan.cells = static_cast<std::int64_t>(cell_count(plan.study));
  plan.trajectories = {study.first_trajectory, study.first_trajectory + study.trajectories};
  plan.rows = {study.steps, std::min(study.record_every, study.steps + 1)};
  lay_out_histograms(plan);
  check_requirements(plan);
  return plan;
}

void require_memory(double bytes, std::string_view what, std::string_view way_out) {
  static const double available =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes > available) {
    refuse("{} would need about {:.3g} GB of memory, and this machine has {:.3g} GB; {}", what, bytes / 1e9,
           available / 1e9, way_out);
  }
}

void require_memory_for_result(const Plan& plan) {
  // Partial results, the result and its text are all held at the end.
  constexpr double kCopies = 4;
  const auto words_per_row =
      static_cast<double>(1 + plan.observables() * (3 + std::ssize(plan.study.quantiles)) + plan.counters_per_row);
  require_memory(
      kCopies * 8 * words_per_row * static_cast<double>(plan.rows.count()) * static_cast<double>(plan.cells),
      fmt::format("a result of {} rows in {} cell{}", plan.rows.count(), plan.cells, plan.cells == 1 ? "" : "s"),
      "raise record_every, or use fewer cells, observables or bins");
}

}  // namespace jostle
