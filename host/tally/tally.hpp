#pragma once

#include <cstdint>
#include <vector>

#include "host/plan/ensemble.hpp"
#include "host/tally/sketch.hpp"

namespace jostle {

/// Merges each of `upper` into its `lower`.
using MergeNodes = void (*)(model::Moments<double>* lower, const model::Moments<double>* upper, std::int64_t count);
void merge_one_by_one(model::Moments<double>* lower, const model::Moments<double>* upper, std::int64_t count);

/// All that is known of one cell from the trajectories of one subtree. It starts out empty.
struct Tally {
  Tally() = default;
  explicit Tally(const Ensemble& ensemble);

  /// [row][observable], then the endings, and then the estimates of a rare exit.
  std::vector<model::Moments<double>> moments;
  /// [row][counter], and then those of the densities.
  std::vector<std::int64_t> counters;
  std::int64_t diverged = 0;
  /// [row][observable]
  std::vector<Sketch> sketches;
  /// [row][observable][level]. Files of numerics version 1 have these in place of the sketches of a finished cell.
  std::vector<double> quantiles;

  /// Becomes the parent of this subtree and its upper sibling. That many of the first moments merge in float32.
  void merge_with(Tally upper, MergeNodes merge_nodes, std::int64_t in_float32 = 0);
  /// For rows that have all of the cell's trajectories.
  void thin_sketches(const Ensemble& ensemble, Span rows);
};

}  // namespace jostle
