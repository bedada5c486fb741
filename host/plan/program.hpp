// A closed state machine: all that a back end computes. What is the same for every trajectory is worked out by the
// host, in float64, and reaches it through three tables.
#pragma once

#include <vector>

#include "host/expression/tape.hpp"
#include "jostle/model/noise.hpp"
#include "jostle/model/sampling.hpp"
#include "kernels/tables.hpp"

namespace jostle {

/// One number of a trajectory's state, or one long vector. Both are nodes.
struct Slot {
  int start, next;
  /// A trajectory has diverged if such a slot is not finite. One that starts at inf, as a running minimum does, is not.
  bool is_watched = true;
  /// Where its numbers are in a state table. The first is the index of the nodes that read it.
  int first = 0, length = 1;
  bool operator==(const Slot&) const = default;
};

/// A tick tests the exits, feeds the sinks and, unless it is the last, advances the slots. Equal programs can share a
/// kernel, whatever numbers are in their tables.
struct Program {
  /// Its inputs are literal, shared, per_cell, timed, state, draw, start_draw, functor, array and datum.
  std::vector<Node> nodes;
  /// A start takes its draws at tick 0.
  std::vector<model::Draw> draws, start_draws;
  std::vector<Slot> slots;
  /// A trajectory leaves at the first tick where one of these nodes is not 0, and by the first such.
  std::vector<int> exits;
  /// If not -1, trajectories differ in their step, and this slot says which row of the timed table each reads.
  int clock = -1;
  /// The node that holds the size of a batch, or -1 if each step has one sample.
  int batch = -1;
  model::Sampling sampling;
  /// It has long vectors, batches or data, and so needs loops within a tick.
  bool has_loops = false;

  // The sinks.
  /// Their moments are taken at each row.
  std::vector<int> observed;
  /// Of some of those, at each row.
  std::vector<HistogramLayout> histograms;
  /// Each is added up along a trajectory in float64, and the moments of its mean are taken at the end.
  std::vector<int> summed;
  /// Taken at each tick after the burn-in, for densities and correlations.
  std::vector<int> traced;

  /// The lengths of the tables. Entry i of `per_cell` starts slot i, if that start is the same for all trajectories and
  /// there are no loops.
  int shared_count = 0, per_cell_count = 0, timed_count = 0;
  /// The inputs of kind Op::functor are this many, and are a function of as many of the first slots.
  int functor_size = 0;
  bool single = false;
  /// The last tick needs draws too.
  bool sinks_use_draws = false;

  bool operator==(const Program&) const = default;

  [[nodiscard]] int state_size() const { return slots.back().first + slots.back().length; }
  [[nodiscard]] int slot_at(int first) const;
  [[nodiscard]] std::int64_t observable_count() const { return std::ssize(observed); }
  [[nodiscard]] bool has_exit() const { return !exits.empty(); }
  [[nodiscard]] std::vector<int> starts() const;
  [[nodiscard]] std::vector<int> nexts() const;
  [[nodiscard]] std::vector<int> watched_slots() const;
  /// The nodes of a tick with a row, or without.
  [[nodiscard]] std::vector<int> outputs(bool has_row) const;
  /// What a mean of samples computes for each, in order.
  [[nodiscard]] std::vector<int> nodes_of_sample(int mean) const;
  [[nodiscard]] model::Draw draw_of(const Node& node) const {
    return (node.op == Op::draw ? draws : start_draws)[node.index];
  }
};

}  // namespace jostle
