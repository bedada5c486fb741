#include "jostle/simulate.hpp"

#include <numeric>

#include "host/result/summary.hpp"
#include "host/run/collective.hpp"
#include "host/run/run.hpp"
#include "host/support/float_mode.hpp"

namespace jostle {
namespace {

Result with_outcome(Result result, Outcome& outcome) {
  result.final = std::move(outcome.final);
  result.report = std::move(outcome.report);
  if (result.passage && result.study.steps > 0) {
    const std::vector<double>& lifetimes = result.passage->restricted_mean;
    result.report.updates *= std::reduce(lifetimes.begin(), lifetimes.end()) / static_cast<double>(lifetimes.size()) /
                             static_cast<double>(result.study.steps);
  }
  return result;
}

}  // namespace

std::string version() { return JOSTLE_VERSION; }

Result simulate_with(const Study& study, const Execution& execution, const RunnerFactory& factory) {
  const StandardFloatMode mode;
  Plan plan = make_plan(study);
  SingleProcess process;
  if (!execution.checkpoint.empty()) {
    Outcome outcome = run(plan, {}, execution, process, factory);
    return with_outcome(summarise(plan, outcome.ledger.done), outcome);
  }
  // With nothing to save, the workers write each cell into the result as it finishes.
  require_memory_for_result(plan);
  Summary summary(plan);
  Outcome outcome = run(plan, {}, execution, process, factory,
                        [&](std::int64_t cell, const Tally& tally) { summary.add(cell, tally); });
  return with_outcome(std::move(summary).finish(), outcome);
}

Result simulate(const Study& study, const Execution& execution) { return simulate_with(study, execution, {}); }

std::optional<Result> simulate(const Study& study, const Execution& execution, Communicator& ranks) {
  const StandardFloatMode mode;
  Plan plan;
  collectively(ranks, [&] { plan = make_plan(study); });
  Outcome outcome = run(plan, {}, execution, ranks);
  if (ranks.rank() != 0) return std::nullopt;
  return with_outcome(summarise(plan, outcome.ledger.done), outcome);
}

}  // namespace jostle
