// The arguments of the kernels. Pointers are to device memory.
#pragma once

#include "jostle/model/counting.hpp"
#include "kernels/tables.hpp"

namespace jostle::cuda {

using Moments64 = model::Moments<double>;

/// A thread carries `trajectories` adjacent trajectories in each of `cells` cells. This cannot change a result.
struct Shape {
  int trajectories;
  int cells;
};

/// In a wide thread of a kernel that is compiled ahead of time. With several coordinates, one is work enough.
JOSTLE_INLINE constexpr int wide_trajectories(int dimensions) { return dimensions == 1 ? 8 : 1; }

/// A tile is the trajectories of one warp, and a group is its cells.
struct StepLaunch {
  u64 seed;
  i64 first_trajectory;
  i64 first_tile;
  u32 tiles;
  u32 warps;
  i64 cells;

  i64 first_tick, end_tick;
  /// Starts the trajectories instead of reading `state`.
  bool fresh;
  bool keep_state;
  i64 first_summed_tick;
  Rows rows;
  /// The slice's rows, which its outputs are laid out by, and the first one from `first_tick` on.
  i64 first_row, row_count, next_row;

  /// Of Real: [cell][value], and [cell][tick - first_tick][value].
  const void* per_cell;
  const void* timed;
  i64 timed_cell_stride;
  /// Of Real, from a functor: [cell][coordinate][trajectory].
  void* gradient;
  StateTable state;

  /// [tile][group][row][cell in group][observable]
  Moments64* nodes;
  /// [cell]
  u64* diverged;
  u64* warps_running;
  /// [cell][row][counter]
  u64* counters;
  i64 counters_per_row;
  const HistogramLayout* histograms;
  /// [cell][histogram]
  const model::BinRange* bin_ranges;
  /// [cell][row][observable][trajectory]
  u64* keys;

  union {
    double float64[kMostSharedValues];
    float float32[kMostSharedValues];
  } shared;
};

/// Merges a table's rows sixteen at a time, in aligned groups.
struct FoldLaunch {
  static constexpr int kLevels = 4;

  /// If null, the rows are the leaves of `endings`, and the columns are [cell][ending].
  const Moments64* in;
  Endings endings;
  Moments64* out;
  /// The absolute number of the first row, among the nodes of its level.
  i64 first;
  i64 rows, columns;
  int level;
  bool single;

  [[nodiscard]] JOSTLE_HOST_DEVICE i64 rows_out() const {
    return ((first + rows - 1) >> kLevels) - (first >> kLevels) + 1;
  }
};

}  // namespace jostle::cuda
