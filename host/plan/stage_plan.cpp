#include "host/plan/stage_plan.hpp"

#include "host/study/exits.hpp"
#include "host/study/limits.hpp"

namespace jostle {

StagePlan::StagePlan(const Plan& plan)
    : Plan(plan),
      level_slot(plan.state_size() + 1),
      best_slot(plan.state_size() + 2),
      ancestor_slot(plan.state_size() + 3),
      rare_exit(rare_exit_of(plan.study)),
      level_exit(static_cast<int>(plan.exits.size()) + 1) {
  Tape tape(recording.nodes);
  const Value score{&tape, recording.score};
  const Value step = recording.add_state(tape);
  recording.next.back() = (step + 1).id;
  const Value level = recording.add_state(tape);
  const Value best = recording.add_state(tape);
  recording.next.back() = select(less(best, score), score, best).id;
  recording.add_state(tape);
  recording.exits.push_back(tape.record(Op::less_equal, tape.literal(static_cast<double>(study.steps)), step).id);
  recording.exits.push_back(tape.record(Op::less_equal, level, score).id);
  // A stage never reaches a row, but every program has a column.
  recording.observables = {step.id};
  recording.averages.clear();
  recording.requirements.clear();
  recording.nodes = tape.nodes();
  drop_counts_and_traces();
  compile();
  clock = plan.state_size();
  last_clock = study.steps;
  estimate_count = 0;
  // Each stage of each cell is given a seed of its own.
  has_seed_per_cell = false;
  rows = {kFirstTick + study.steps + 1, kMostSteps * 2};
}

}  // namespace jostle
