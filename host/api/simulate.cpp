#include "jostle/simulate.hpp"

#include <numeric>

#include "host/api/conclude.hpp"
#include "host/api/pilot.hpp"
#include "host/api/simulate.hpp"
#include "host/plan/unused_states.hpp"
#include "host/run/collective.hpp"
#include "host/run/memory_guard.hpp"
#include "host/study/unused_options.hpp"
#include "host/support/float_mode.hpp"

namespace jostle {
namespace {

std::optional<Result> simulate_on(const Study& study, const Execution& execution, Communicator& ranks,
                                  const RunnerFactory& factory) {
  const StandardFloatMode mode;
  Plan plan;
  std::optional<Summary> summary;
  collectively(ranks, [&] {
    plan = make_plan(study);
    if (ranks.rank() != 0) return check_all_states_used(plan, execution);
    check_before_result(study, plan, execution);
    summary.emplace(plan);
  });
  Outcome outcome = run(plan, execution, ranks,
                        {.factory = factory,
                         .find_ranges = [&] { return find_histogram_ranges(plan, execution, factory); },
                         .on_cell_done = [&](std::int64_t cell, const Tally& tally) { summary->add(cell, tally); }});
  if (!summary) return std::nullopt;
  Result result = conclude(plan, std::move(*summary));
  result.final = std::move(outcome.final);
  result.report = std::move(outcome.report);
  if (result.passage && result.study.steps > 0) {
    const double share_not_resumed = result.report.updates / static_cast<double>(plan.cells) /
                                     static_cast<double>(plan.trajectories.size()) /
                                     static_cast<double>(result.study.steps);
    const std::vector<double>& lifetimes = result.passage->restricted_mean;
    result.report.updates *= std::reduce(lifetimes.begin(), lifetimes.end()) / static_cast<double>(lifetimes.size()) /
                             static_cast<double>(result.study.steps);
    if (result.rare)
      result.report.updates +=
          share_not_resumed * std::reduce(result.rare->updates.begin(), result.rare->updates.end());
  }
  return result;
}

}  // namespace

std::string version() { return JOSTLE_VERSION; }

void check_before_result(const Study& study, const Plan& plan, const Execution& execution) {
  check_all_states_used(plan, execution);
  warn_of_unused_options(study, execution);
  require_memory_for_result(plan);
}

Result simulate_with(const Study& study, const Execution& execution, const RunnerFactory& factory) {
  SingleProcess process;
  return *simulate_on(study, execution, process, factory);
}

Result simulate(const Study& study, const Execution& execution) { return simulate_with(study, execution, {}); }

std::optional<Result> simulate(const Study& study, const Execution& execution, Communicator& ranks) {
  return simulate_on(study, execution, ranks, {});
}

}  // namespace jostle
