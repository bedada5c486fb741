#include "host/plan/unused_states.hpp"

#include <algorithm>

#include "host/expression/vectors.hpp"
#include "host/study/update_rule.hpp"
#include "host/support/text.hpp"

namespace jostle {

void check_all_states_used(const Plan& plan, const Execution& execution) {
  const Study& study = plan.study;
  const Recording& recording = plan.recording;
  if ((study.state.empty() && study.update.empty()) || execution.keep_final || !execution.final.empty()) return;
  std::vector<int> outputs(recording.next.begin(), recording.next.begin() + value_count(recording.dimensions));
  for (const std::vector<int>* sinks :
       {&recording.observables, &recording.averages, &recording.traced, &recording.exits})
    outputs.append_range(*sinks);
  if (recording.score >= 0) outputs.push_back(recording.score);
  std::vector<bool> used(recording.next.size());
  for (std::size_t seen = 0; seen < outputs.size();) {
    seen = outputs.size();
    for (const int id : needed_by(recording.nodes, outputs)) {
      if (recording.nodes[id].op != Op::state) continue;
      const auto slot = std::ranges::find(recording.state, id) - recording.state.begin();
      if (!used[slot]) outputs.push_back(recording.next[slot]);
      used[slot] = true;
    }
  }
  // A state that is always assigned before it is read is used through its next value.
  const std::vector<int> needed = needed_by(recording.nodes, outputs);
  for (std::size_t slot = 0; slot < used.size(); ++slot)
    used[slot] = used[slot] || std::ranges::contains(needed, recording.next[slot]);
  for (const Variable& variable :
       std::span(recording.variables)
           .last(study.update.empty() ? study.state.size() : recording.variables.size() - 1)) {
    const auto is_first = [&](int id) { return recording.nodes[id].index == variable.first_slot; };
    const auto first = used.begin() + (std::ranges::find_if(recording.state, is_first) - recording.state.begin());
    if (std::count(first, first + value_count(variable.size), true) > 0) continue;
    const std::string problem =
        fmt::format("the state {} is never used: x does not depend on it, and nothing observes it", variable.name);
    const std::shared_ptr<const Syntax> rule = rule_of(study);
    const Token* assigned = study.update.empty() ? nullptr : rule->find(Token::Kind::assignment, variable.name);
    if (assigned != nullptr) rule->refuse_at(assigned->offset, problem);
    Syntax{.option = "state", .text = variable.name, .is_rule = true}.refuse_at(0, problem);
  }
}

}  // namespace jostle
