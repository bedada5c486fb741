#include "host/backends/cpu/compiler/step_order.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "host/support/each_of.hpp"

namespace jostle::cpu {
namespace {

/// The operands of more calls than this would push each other out of the L1 cache.
constexpr int kMostCallsTogether = 8;

/// Each node as near to its first use as can be, and each effect as early as can be.
std::vector<Step> in_depth_first_order(const std::vector<Node>& nodes, std::span<const Effect> effects) {
  std::multimap<int, Step> steps;
  std::vector<int> position_of(nodes.size());
  std::map<Operand, int> last_read;
  int position = 0;
  for (const int id : needed_by(nodes, each_of(effects, &Effect::node))) {
    if (nodes[id].used().empty()) continue;
    position_of[id] = ++position;
    steps.emplace(position, Step{{Action::call, id}});
    for (const int operand : nodes[id].used()) {
      if (nodes[operand].op == Op::state) last_read[Operand::tile(Base::state, nodes[operand].index)] = position;
    }
  }
  int last_sink = 0;
  for (const Effect& effect : effects) {
    position = std::max(last_sink, position_of[effect.node]);
    if (!effect.stores_to(Base::state)) last_sink = position;
    steps.emplace(effect.action == Action::store ? std::max(position, last_read[effect.tile]) : position, Step{effect});
  }
  return {std::from_range, std::views::values(steps)};
}

bool is_call(const Step& step) { return step.action == Action::call && !step.is_in_chain; }

/// Sorts steps into rounds, each of one chain and then what cannot be in it. A call comes in the first round that it
/// can, and arithmetic in the last, which leaves the fewest values to pass between them.
void sort_into_rounds(const std::vector<Node>& nodes, std::span<Step> steps) {
  std::vector<int> rounds;
  std::map<int, int> ready_in;
  int after_all = 0;
  for (const Step& step : steps) {
    int round = step.action == Action::call ? 0 : after_all;
    for (const int id : step.reads(nodes)) round = std::max(round, ready_in[id]);
    rounds.push_back(round);
    if (step.action == Action::call) ready_in[step.node] = round + (is_call(step) ? 1 : 0);
    after_all = std::max(after_all, round + (is_call(step) ? 1 : 0));
  }
  if (after_all == 0 && std::ranges::all_of(steps, &Step::is_in_chain)) return;

  std::map<int, int> needed_in;
  int next_store = after_all;
  std::multimap<std::pair<int, bool>, Step> sorted;
  for (auto i = std::ssize(steps) - 1; i >= 0; --i) {
    const Step& step = steps[i];
    if (step.action == Action::store) next_store = rounds[i];
    if (step.action == Action::call && step.is_in_chain)
      rounds[i] = std::min(needed_in.emplace(step.node, after_all).first->second, next_store);
    for (const int id : step.reads(nodes)) {
      int& needed = needed_in.emplace(id, rounds[i]).first->second;
      needed = std::min(needed, rounds[i]);
    }
  }
  for (std::size_t i = 0; i < steps.size(); ++i) sorted.emplace(std::pair(rounds[i], !steps[i].is_in_chain), steps[i]);
  std::ranges::transform(sorted, steps.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace

std::vector<Step> order_steps(const std::vector<Node>& nodes, std::span<const Effect> effects, bool has_chains) {
  std::vector<Step> steps = in_depth_first_order(nodes, effects);
  if (!has_chains) return steps;
  for (Step& step : steps) {
    step.is_in_chain =
        step.action == Action::call ? ChainBuilder::can_compute(nodes[step.node].op) : step.action != Action::observe;
  }
  const auto last_observed = std::ranges::find(steps.rbegin(), steps.rend(), Action::observe, &Step::action).base();
  auto first = steps.begin();
  int calls = 0;
  for (auto next = first; next != steps.end(); ++next) {
    calls += is_call(*next) ? 1 : 0;
    if (next != last_observed && calls <= kMostCallsTogether) continue;
    sort_into_rounds(nodes, {first, next});
    first = next;
    calls = is_call(*next) ? 1 : 0;
  }
  sort_into_rounds(nodes, {first, steps.end()});
  return steps;
}

}  // namespace jostle::cpu
