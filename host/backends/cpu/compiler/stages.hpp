// Divides a tick into stages over a tile: chains, which become machine code, and what has to happen between them.
#pragma once

#include <vector>

#include "host/backends/cpu/compiler/chain.hpp"

namespace jostle::cpu {

/// Without machine code there are no chains, and each operation is a call.
enum class Action : std::uint8_t { chain, call, store, test_exit, add_to_sum, observe, fill_inputs };

struct Stage {
  Action action = Action::chain;
  Op op = Op::literal;
  Operand out{};
  std::array<Operand, 3> in{};
  /// Which chain, exit or observable.
  int index = 0;
};

struct Routine {
  std::vector<Stage> stages;
  /// If it observes, the last tick ends here, before the update.
  std::size_t update = 0;

  [[nodiscard]] bool is_one_chain() const { return stages.size() == 1 && stages[0].action == Action::chain; }
};

/// What a routine is to do with a node.
struct Effect {
  Action action;
  int node;
  /// Of a store or a sum.
  Operand tile{};
  /// Of an exit or an observable.
  int index = 0;

  [[nodiscard]] bool stores_to(Base base) const { return action == Action::store && tile.base == base; }
};

/// What the routines of one program share.
struct Workspace {
  InstructionSet instructions;
  FixedNumbers fixed;
  std::vector<std::vector<Instruction>> chains{};
  /// The scalars that stages need as whole tiles, behind Base::broadcast.
  std::vector<Operand> broadcast{};
  /// Those that Action::fill_inputs fills come first.
  int work_tiles = 0;
  /// For each draw, whether it is behind Base::floats.
  std::vector<bool> left_as_floats{};
};

/// Nodes of kind Op::functor stand for the first `input_tiles` work tiles. The effects come in the order of a tick,
/// with the stores to the state last. A store waits for the last use of what it overwrites.
Routine schedule(std::vector<Node> nodes, std::vector<Effect> effects, int input_tiles, Workspace& workspace);

}  // namespace jostle::cpu
