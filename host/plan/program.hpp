// The part of a recording that differs between trajectories, which is all that a back end computes. The host works
// out the rest in float64, and shares it over in three tables (plan/uniforms.hpp).
#pragma once

#include <vector>

#include "host/plan/recording.hpp"

namespace jostle {

/// At step t a trajectory tests `stop`, adds to its averages and is observed. Then it is updated, unless t is the last
/// step. That round is a tick: a study has steps + 1 of them.
struct Program {
  /// Its inputs are literal, shared, per_cell, timed, state, draw and functor.
  std::vector<Node> nodes;
  std::vector<model::Draw> draws;
  int dimensions = 1;
  int stop = -1;
  std::vector<int> averages, observables, next;

  /// The recording's nodes behind each table. `per_cell` begins with the starting state, and then its spread.
  std::vector<int> shared, per_cell, timed;
  bool has_spread = false;
  bool timed_varies_by_cell = false;
  /// The last tick needs draws too.
  bool observation_draws = false;

  [[nodiscard]] int state_size() const { return static_cast<int>(next.size()); }
  /// The time that a tick takes, in ticks of the reference problem. A rough figure, for sizing slices.
  [[nodiscard]] double cost() const;
  /// What each draw adds to that.
  static constexpr double kDrawCost = 0.6;
};

Program make_program(const Recording& recording);

}  // namespace jostle
