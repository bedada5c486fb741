#include "host/backends/cpu/compiler/stages.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "host/backends/cpu/compiler/step_order.hpp"

namespace jostle::cpu {
namespace {

/// Gives a tile to each value that one stage leaves for another.
class StageBuilder {
 public:
  StageBuilder(const std::vector<Node>& nodes, std::span<const Step> steps, int input_tiles, Workspace& workspace)
      : nodes_(nodes), steps_(steps), workspace_(workspace), values_(nodes.size()), work_tiles_(input_tiles) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      for (const int id : steps[i].reads(nodes)) values_[id].last_read = i;
    }
    if (input_tiles > 0) routine_.stages.push_back({Action::fill_inputs});
  }

  Routine build() && {
    for (std::size_t first = 0, end = 0; first < steps_.size(); first = end) {
      end = first + 1;
      if (steps_[first].is_in_chain) {
        while (end < steps_.size() && steps_[end].is_in_chain) ++end;
        add_chain(first, end);
      } else {
        add_stage(first);
      }
    }
    workspace_.work_tiles = std::max(workspace_.work_tiles, work_tiles_);
    return std::move(routine_);
  }

 private:
  struct Placement {
    std::size_t last_read = 0;
    std::optional<Operand> tile;
    bool is_temporary = false;
  };

  void add_chain(std::size_t first, std::size_t end) {
    ChainBuilder chain(workspace_.fixed, workspace_.instructions);
    std::map<int, int> computed;
    for (const Step& step : steps_.subspan(first, end - first)) {
      std::array in{-1, -1, -1};
      std::ranges::transform(step.reads(nodes_), in.begin(),
                             [&](int id) { return computed.contains(id) ? computed[id] : chain.load(place_of(id)); });
      if (step.action == Action::store) chain.store(in[0], step.tile);
      if (step.action == Action::add_to_sum) chain.add_to_sum(in[0], step.tile);
      if (step.action == Action::test_exit) chain.test_exit(in[0], step.index);
      if (step.action != Action::call) continue;
      computed[step.node] = chain.compute(nodes_[step.node].op, in);
      if (values_[step.node].last_read >= end) chain.store(computed[step.node], allocate(step.node));
    }
    // Not sooner, since a chain that meets an exit starts again on the same inputs.
    for (std::size_t i = first; i < end; ++i) release_inputs_of(i);
    routine_.stages.push_back({.index = static_cast<int>(workspace_.chains.size())});
    workspace_.chains.push_back(std::move(chain).finish());
  }

  void add_stage(std::size_t position) {
    const Step& step = steps_[position];
    Stage stage{.action = step.action, .op = nodes_[step.node].op, .out = step.tile, .index = step.index};
    std::ranges::transform(step.reads(nodes_), stage.in.begin(), [&](int id) { return as_tile(place_of(id)); });
    release_inputs_of(position);
    if (step.action == Action::store && stage.in[0] == stage.out) return;
    if (step.action == Action::call) {
      const Step& next = steps_[position + 1];
      if (next.action == Action::store && next.node == step.node) values_[step.node].tile = next.tile;
      stage.out = values_[step.node].tile ? next.tile : allocate(step.node);
    }
    routine_.stages.push_back(stage);
    if (step.action == Action::observe) routine_.update = routine_.stages.size();
  }

  Operand place_of(int id) {
    const Node& node = nodes_[id];
    const int scalar_offset = node.index * workspace_.fixed.real_bytes();
    switch (node.op) {
      case Op::state: return Operand::tile(Base::state, node.index);
      case Op::draw:
        return Operand::tile(
            workspace_.left_as_floats[node.index % workspace_.left_as_floats.size()] ? Base::floats : Base::noise,
            node.index);
      case Op::functor: return Operand::tile(Base::work, node.index);
      case Op::literal: return workspace_.fixed.literal(node.literal);
      case Op::shared: return {Base::fixed, scalar_offset};
      case Op::per_cell: return {Base::per_cell, scalar_offset};
      case Op::timed: return {Base::timed, scalar_offset};
      default: return values_[id].tile.value();
    }
  }

  Operand as_tile(Operand place) {
    if (!place.is_scalar()) return place;
    std::vector<Operand>& broadcast = workspace_.broadcast;
    const auto index = static_cast<int>(std::ranges::find(broadcast, place) - broadcast.begin());
    if (index == std::ssize(broadcast)) broadcast.push_back(place);
    return Operand::tile(Base::broadcast, index);
  }

  Operand allocate(int id) {
    if (free_.empty()) free_.push_back(Operand::tile(Base::work, work_tiles_++));
    const Operand tile = free_.back();
    free_.pop_back();
    values_[id].tile = tile;
    values_[id].is_temporary = true;
    return tile;
  }

  void release_inputs_of(std::size_t position) {
    for (const int id : steps_[position].reads(nodes_)) {
      Placement& value = values_[id];
      if (value.last_read == position && std::exchange(value.is_temporary, false)) free_.push_back(place_of(id));
    }
  }

  const std::vector<Node>& nodes_;
  std::span<const Step> steps_;
  Workspace& workspace_;
  Routine routine_;
  std::vector<Placement> values_;
  std::vector<Operand> free_;
  int work_tiles_;
};

}  // namespace

Routine schedule(std::vector<Node> nodes, std::vector<Effect> effects, int input_tiles, Workspace& workspace) {
  const auto copies_a_slot = [&](const Effect& effect) {
    return effect.stores_to(Base::state) && nodes[effect.node].op == Op::state;
  };
  std::erase_if(effects, [&](const Effect& effect) {
    return copies_a_slot(effect) && effect.tile == Operand::tile(Base::state, nodes[effect.node].index);
  });
  // Two slots may swap. Negating twice makes each old value a node of its own, and costs a chain nothing.
  for (Effect& effect : effects) {
    for (int negations = copies_a_slot(effect) ? 2 : 0; negations > 0; --negations) {
      nodes.push_back({.op = Op::neg, .operands = {effect.node, -1, -1}});
      effect.node = static_cast<int>(nodes.size()) - 1;
    }
  }
  return StageBuilder(nodes, order_steps(nodes, effects, workspace.instructions != InstructionSet::none), input_tiles,
                      workspace)
      .build();
}

}  // namespace jostle::cpu
