// The arguments of the kernels. Pointers are to device memory.
#pragma once

#include "jostle/model/counting.hpp"
#include "jostle/model/philox.hpp"
#include "kernels/traces.hpp"

namespace jostle::cuda {

using Moments64 = model::Moments<double>;

/// A thread carries `trajectories` adjacent trajectories in each of `cells` cells. This cannot change a result.
struct Shape {
  int trajectories;
  int cells;
};

/// In a wide thread of a kernel that is compiled ahead of time. With several coordinates, one is work enough.
JOSTLE_INLINE constexpr int wide_trajectories(int dimensions) { return dimensions == 1 ? 8 : 1; }

/// A wider thread has no registers to spare for the loop of a ragged warp.
constexpr int kMostRaggedTrajectories = 4;
/// Rows that are no further apart leave few whole blocks of steps between them.
constexpr int kWidestSpacing = 8;

/// Of densities, which a block keeps in what its warps leave of shared memory.
constexpr int kMostBlockCounters = 6144;

/// Among `values`, for a trajectory that has stopped. Its bytes are all alike, and no value has it.
constexpr u64 kAbsentValue = ~u64{0};
JOSTLE_INLINE u64 bits_of_value(double value) {
  return model::bits_as<u64>(math::is_nan(value) ? math::not_a_number<double>() : value);
}

/// A thread holds up to this many entries of a long vector in registers.
constexpr int kMostPrivateEntries = 8;

/// A tile is the trajectories of one warp, and a group is its cells.
struct StepLaunch {
  u64 seed;
  /// The hot loops read these as operands, and would otherwise work them out in each pass.
  u64 round_keys[model::kPhiloxRounds];
  i64 first_trajectory;
  i64 first_tile;
  u32 tiles;
  u32 warps;
  /// The first counts among the study's, for where each has a seed of its own.
  i64 first_cell, cells;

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

  /// A packed kernel has one thread for each of these, which are cell * trajectories + trajectory. Null stands for all.
  const u32* survivors;
  u32 survivor_count;
  /// What it writes in place of nodes: the bits of doubles, as [trajectory][cell][row][observable].
  u64* values;
  /// [tile][group][row][cell in group][observable]
  Moments64* nodes;
  /// [cell]
  u64* diverged;
  u64* survivor_total;
  /// [cell][row][counter]
  u64* counters;
  /// [cell][histogram]
  const model::BinRange* bin_ranges;
  /// [cell][row][observable][trajectory]
  u64* keys;
  TraceSinks trace_sinks;
  /// [cell][counter]
  u64* density_counters;

  /// Of a kernel with loops, in which a team of threads has each survivor. Otherwise 0.
  u32 threads_per_block;
  /// Of Real: the data and the matrices, and the long vectors that the host computes.
  const void *matrices, *arrays;
  /// [survivor][byte], for what shared memory has no room for.
  unsigned char* team_memory;

  union {
    double float64[kMostSharedValues];
    float float32[kMostSharedValues];
  } shared;
};

/// Merges a table's rows sixteen at a time, in aligned groups.
struct FoldLaunch {
  static constexpr int kLevels = 4, kGroup = 1 << kLevels;

  /// If null, the rows are leaves: of `values` or, if that is null too, of `endings`, whose columns are [cell][ending].
  const Moments64* in;
  const u64* values;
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

/// One of three passes over the keys, which are [column][trajectory]. All that it writes starts as zeros, except
/// `buckets`.
struct SketchLaunch {
  static constexpr i64 kKeysPerWarp = 1024;
  enum class Pass : unsigned char { extremes, count, collect };
  struct Extremes {
    u64 inverted_lowest, highest;
  };
  struct Bucket {
    /// The offset counts from the bucket of the column's lowest key.
    u32 column, offset, slot_then_count;
  };

  Pass pass = Pass::extremes;
  const u64* keys;
  i64 columns, trajectories;
  u32 warps_per_column;
  int table_bits;
  u32 hash_multiplier;
  u64* bucket_count;
  /// [column]
  Extremes* extremes;
  /// [column][slot]
  u32 *tags, *counts;
  /// In any order.
  Bucket* buckets;

  [[nodiscard]] JOSTLE_HOST_DEVICE i64 threads() const { return columns * warps_per_column * 32; }
};

}  // namespace jostle::cuda
