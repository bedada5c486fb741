// From a recording to a program: what differs between trajectories stays as nodes, and the rest goes into tables.
#include "host/plan/plan.hpp"

namespace jostle {
namespace {

class ProgramBuilder {
 public:
  ProgramBuilder(const Recording& recording, Ensemble& ensemble)
      : recording_(recording), ensemble_(ensemble), moved_(recording.nodes.size(), -1) {}

  void build() && {
    ensemble_.per_cell = recording_.start;
    ensemble_.exits = move(recording_.exits);
    ensemble_.summed = move(recording_.averages);
    ensemble_.observed = move(recording_.observables);
    ensemble_.sinks_use_draws = !ensemble_.draws.empty();
    const std::vector<int> next = move(recording_.next);
    for (std::size_t slot = 0; slot < next.size(); ++slot) {
      const int start = recording_.start[slot];
      const bool varies = recording_.nodes[start].varies_by_trajectory();
      if (varies) ensemble_.per_cell[slot] = recording_.zero;
      ensemble_.slots.push_back(
          {varies ? move({start}).front() : add({.op = Op::per_cell, .index = static_cast<int>(slot)}), next[slot],
           !recording_.starts_infinite(slot)});
    }
    ensemble_.shared_count = static_cast<int>(ensemble_.shared.size());
    ensemble_.per_cell_count = static_cast<int>(ensemble_.per_cell.size());
    ensemble_.timed_count = static_cast<int>(ensemble_.timed.size());
  }

 private:
  std::vector<int> move(std::vector<int> outputs) {
    for (const int id : needed_by(recording_.nodes, outputs)) {
      Node node = recording_.nodes[id];
      if (!node.varies_by_trajectory() || moved_[id] >= 0) continue;
      for (std::size_t i = 0; i < node.used().size(); ++i) node.operands.at(i) = moved(node.operands.at(i));
      if (node.op == Op::draw || node.op == Op::start_draw) {
        std::vector<model::Draw>& draws = node.op == Op::draw ? ensemble_.draws : ensemble_.start_draws;
        draws.push_back(recording_.draws[node.index]);
        node.index = static_cast<int>(draws.size()) - 1;
      }
      moved_[id] = add(node);
    }
    for (int& output : outputs) output = moved(output);
    return outputs;
  }

  /// What has not been moved by now is the same for all trajectories, and goes in a table.
  int moved(int id) {
    if (moved_[id] >= 0) return moved_[id];
    const Node& node = recording_.nodes[id];
    if (node.op == Op::literal) return moved_[id] = add(node);
    const bool timed = (node.depends & kOnTime) != 0;
    const bool shared = node.depends == 0 && ensemble_.shared.size() < kMostSharedValues;
    if (timed && (node.depends & kOnCell) != 0) ensemble_.timed_varies_by_cell = true;
    std::vector<int>& table = timed ? ensemble_.timed : (shared ? ensemble_.shared : ensemble_.per_cell);
    table.push_back(id);
    return moved_[id] = add({.op = timed ? Op::timed : (shared ? Op::shared : Op::per_cell),
                             .index = static_cast<int>(table.size()) - 1});
  }

  int add(Node node) {
    if (node.op == Op::timed) node.depends = kOnTime;
    if (node.op == Op::per_cell) node.depends = kOnCell;
    for (const int operand : node.used()) node.depends |= ensemble_.nodes[operand].depends;
    ensemble_.nodes.push_back(node);
    return static_cast<int>(ensemble_.nodes.size()) - 1;
  }

  const Recording& recording_;
  Ensemble& ensemble_;
  std::vector<int> moved_;
};

}  // namespace

void Plan::compile() {
  static_cast<Program&>(*this) = {.histograms = std::move(histograms),
                                  .functor_size = study.functor ? recording.dimensions : 0,
                                  .single = study.precision == Precision::float32};
  shared = timed = {};
  timed_varies_by_cell = false;
  formulas = recording;
  nodes.reserve(recording.nodes.size());
  ProgramBuilder(recording, *this).build();
}

}  // namespace jostle
