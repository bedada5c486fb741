// From a recording to a program: what differs between trajectories stays as nodes, and the rest goes into tables.
#include "host/plan/plan.hpp"
#include "host/support/large_array.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

class ProgramBuilder {
 public:
  ProgramBuilder(const Recording& recording, Ensemble& ensemble)
      : recording_(recording), ensemble_(ensemble), moved_(recording.nodes.size(), -1) {}

  void build() && {
    ensemble_.has_loops = has_loops();
    ensemble_.per_cell = ensemble_.has_loops ? std::vector<int>() : recording_.start;
    ensemble_.sampling = recording_.sampling;
    if (recording_.batch >= 0) ensemble_.batch = moved(recording_.batch);
    ensemble_.exits = move(recording_.exits);
    ensemble_.summed = move(recording_.averages);
    ensemble_.traced = move(recording_.traced);
    ensemble_.observed = move(recording_.observables);
    ensemble_.sinks_use_draws = !ensemble_.draws.empty();
    const std::vector<int> next = move(recording_.next);
    for (std::size_t slot = 0; slot < next.size(); ++slot) {
      const int start = recording_.start[slot];
      const bool varies = ensemble_.has_loops || recording_.nodes[start].varies_by_trajectory();
      if (varies && !ensemble_.has_loops) ensemble_.per_cell[slot] = recording_.zero;
      const Node& state = recording_.nodes[recording_.state[slot]];
      ensemble_.slots.push_back(
          {varies ? move({start}).front() : add({.op = Op::per_cell, .index = static_cast<int>(slot)}), next[slot],
           !recording_.starts_infinite(slot), state.index, state.length});
    }
    ensemble_.shared_count = static_cast<int>(ensemble_.shared.size());
    ensemble_.per_cell_count = static_cast<int>(ensemble_.per_cell.size());
    ensemble_.timed_count = static_cast<int>(ensemble_.timed.size());
  }

 private:
  /// What only the host computes does not count.
  [[nodiscard]] bool has_loops() const {
    const auto needs_loop = [&](const Node& node) {
      return node.varies_by_trajectory() && (node.length > 1 || node.varies_by_sample());
    };
    return std::ranges::any_of(recording_.nodes, needs_loop);
  }

  /// These two only pass their operand on, and a product by 1 costs nothing.
  void replace_by_product(Node& node) {
    if (node.op != Op::spread && (node.op != Op::batch_mean || recording_.batch >= 0)) return;
    node.op = Op::mul;
    node.operands[1] = add({.literal = 1});
  }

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
      replace_by_product(node);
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
    if (node.length > 1) {
      ensemble_.arrays.push_back(id);
      return moved_[id] = add({.op = Op::array,
                               .index = static_cast<int>(ensemble_.arrays.size()) - 1,
                               .depends = node.depends,
                               .length = node.length});
    }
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
    for (const int operand : node.used()) node.depends |= ensemble_.nodes[operand].depends & ~kOnSample;
    ensemble_.nodes.push_back(node);
    return static_cast<int>(ensemble_.nodes.size()) - 1;
  }

  const Recording& recording_;
  Ensemble& ensemble_;
  std::vector<int> moved_;
};

/// In double precision they are the study's own.
std::vector<std::shared_ptr<const void>> matrices_of(const Ensemble& ensemble) {
  std::vector<std::shared_ptr<const void>> matrices(ensemble.formulas.arrays.size());
  for (const Node& node : ensemble.nodes) {
    const bool reads_matrix =
        node.op == Op::datum || node.op == Op::matrix_product || node.op == Op::transposed_product;
    if (!reads_matrix || matrices[node.index]) continue;
    const auto array = std::make_shared<Array>(ensemble.formulas.arrays[node.index]);
    matrices[node.index] = ensemble.single ? std::shared_ptr<const void>(padded_copy<float>(array->values()))
                                           : std::shared_ptr<const void>(array, array->values().data());
  }
  return matrices;
}

}  // namespace

void Plan::drop_counts_and_traces() {
  histograms.clear();
  quantile_levels.clear();
  recording.traced.clear();
  density_axes.clear();
  lags.clear();
}

void Plan::compile() {
  static_cast<Program&>(*this) = {.histograms = std::move(histograms),
                                  .functor_size = study.functor ? recording.dimensions : 0,
                                  .single = study.precision == Precision::float32};
  shared = timed = arrays = {};
  timed_varies_by_cell = false;
  formulas = recording;
  nodes.reserve(recording.nodes.size());
  ProgramBuilder(recording, *this).build();
  matrices = matrices_of(*this);
  if (has_loops && study.functor)
    refuse("a study with a functor cannot use vectors of more than {} entries", kMostWrittenOut);
}

}  // namespace jostle
