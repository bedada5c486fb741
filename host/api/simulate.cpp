#include "jostle/simulate.hpp"

#include "host/result/summary.hpp"
#include "host/run/run.hpp"
#include "host/run/teamwork.hpp"
#include "host/support/float_mode.hpp"

namespace jostle {
namespace {

Result result_of(const Plan& plan, Outcome outcome) {
  Result result = summarise(plan, outcome.ledger.done);
  result.final = std::move(outcome.final);
  result.report = std::move(outcome.report);
  return result;
}

}  // namespace

std::string version() { return JOSTLE_VERSION; }

Result simulate_with(const Study& study, const Execution& execution, const Hiring& hiring) {
  const StandardFloatMode mode;
  Plan plan = make_plan(study);
  Solo solo;
  return result_of(plan, run(plan, {}, execution, solo, hiring));
}

Result simulate(const Study& study, const Execution& execution) { return simulate_with(study, execution, {}); }

std::optional<Result> simulate(const Study& study, const Execution& execution, Team& team) {
  const StandardFloatMode mode;
  Plan plan;
  together(team, [&] { plan = make_plan(study); });
  Outcome outcome = run(plan, {}, execution, team);
  if (team.rank() != 0) return std::nullopt;
  return result_of(plan, std::move(outcome));
}

}  // namespace jostle
