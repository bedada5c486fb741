// A density is counted at every tick, so a block counts in shared memory, and adds to the totals once.
#pragma once

#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

/// The counters are those of the cells of the block's first thread, numbered on from cell to cell. If they are too
/// many, it keeps the middle ones, where most of a density lies.
template <int kCounters>
struct BlockDensities {
  static constexpr int kKept = kCounters < kMostBlockCounters ? kCounters : kMostBlockCounters;
  static constexpr int kFirstKept = (kCounters - kKept) / 2;

  u32 counts[kKept > 0 ? kKept : 1];
  i64 first_cell;

  /// The whole block calls these two.
  JOSTLE_DEVICE void open(i64 own_first_cell) {
    for (auto i = static_cast<int>(index_in_block()); i < kKept; i += kThreadsPerBlock) counts[i] = 0;
    if (index_in_block() == 0) first_cell = own_first_cell;
    sync_group(kThreadsPerBlock);
  }

  JOSTLE_DEVICE void close(u64* totals, int counters_per_cell) {
    sync_group(kThreadsPerBlock);
    for (auto i = static_cast<int>(index_in_block()); i < kKept; i += kThreadsPerBlock) {
      if (counts[i] > 0) add_atomically(totals + first_cell * counters_per_cell + kFirstKept + i, counts[i]);
    }
  }

  /// `totals` are those of the thread's own first cell.
  JOSTLE_DEVICE void count(int counter, bool has_cells_of_block, u64* totals) {
    if (has_cells_of_block && (kKept == kCounters || static_cast<u32>(counter - kFirstKept) < kKept)) {
      add_atomically(&counts[counter - kFirstKept], 1U);
    } else {
      add_atomically(totals + counter, 1);
    }
  }
};

}  // namespace jostle::cuda
