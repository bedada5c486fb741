#include "host/plan/program.hpp"

#include <algorithm>

#include "kernels/tables.hpp"

namespace jostle {
namespace {

class Splitter {
 public:
  explicit Splitter(const Recording& recording) : recording_(recording), moved_(recording.nodes.size(), -1) {
    program_.dimensions = recording.dimensions;
    program_.has_spread = !recording.spread.empty();
    program_.per_cell = recording.start;
    program_.per_cell.insert(program_.per_cell.end(), recording.spread.begin(), recording.spread.end());
  }

  Program split() && {
    if (recording_.stop >= 0) program_.stop = move({recording_.stop}).front();
    program_.averages = move(recording_.averages);
    program_.observables = move(recording_.observables);
    program_.observation_draws = !program_.draws.empty();
    program_.next = move(recording_.next);
    return std::move(program_);
  }

 private:
  std::vector<int> move(std::vector<int> outputs) {
    for (const int id : needed_by(recording_.nodes, outputs)) {
      Node node = recording_.nodes[id];
      if (!node.varies_by_trajectory() || moved_[id] >= 0) continue;
      for (std::size_t i = 0; i < node.used().size(); ++i) node.operands.at(i) = moved(node.operands.at(i));
      if (node.op == Op::draw) {
        program_.draws.push_back(recording_.draws[node.index]);
        node.index = static_cast<int>(program_.draws.size()) - 1;
      }
      add(id, node);
    }
    for (int& output : outputs) output = moved(output);
    return outputs;
  }

  /// What has not been moved by now is the same for all trajectories, and goes in a table.
  int moved(int id) {
    if (moved_[id] >= 0) return moved_[id];
    const Node& node = recording_.nodes[id];
    if (node.op == Op::literal) return add(id, node);
    const bool timed = (node.depends & kOnTime) != 0;
    const bool shared = node.depends == 0 && program_.shared.size() < kMostSharedValues;
    if (timed && (node.depends & kOnCell) != 0) program_.timed_varies_by_cell = true;
    std::vector<int>& table = timed ? program_.timed : (shared ? program_.shared : program_.per_cell);
    table.push_back(id);
    return add(id, {.op = timed ? Op::timed : (shared ? Op::shared : Op::per_cell),
                    .index = static_cast<int>(table.size()) - 1});
  }

  int add(int id, Node node) {
    if (node.op == Op::timed) node.depends = kOnTime;
    if (node.op == Op::per_cell) node.depends = kOnCell;
    for (const int operand : node.used()) node.depends |= program_.nodes[operand].depends;
    program_.nodes.push_back(node);
    return moved_[id] = static_cast<int>(program_.nodes.size()) - 1;
  }

  const Recording& recording_;
  Program program_;
  std::vector<int> moved_;
};

double cost_of(Op op) {
  switch (op) {
    case Op::draw: return Program::kDrawCost;
    case Op::functor: return 4;
    case Op::logaddexp:
    case Op::pow: return 2.5;
    case Op::div:
    case Op::mod:
    case Op::hypot:
    case Op::sqrt: return 0.3;
    default: return op >= Op::exp && op <= Op::tanh ? 1 : (op < Op::literal ? 0.05 : 0);
  }
}

}  // namespace

double Program::cost() const {
  double total = 0.1 * static_cast<double>(observables.size() + averages.size());
  for (const Node& node : nodes) total += cost_of(node.op);
  return total;
}

Program make_program(const Recording& recording) { return Splitter(recording).split(); }

}  // namespace jostle
