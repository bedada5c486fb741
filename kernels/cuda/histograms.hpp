// Finding and adding to a histogram's counters.
#pragma once

#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

template <int K, class T>
struct Several {
  T at[K];
};

/// Out of line, since few values of a linear histogram need it.
template <int K, class Real>
static JOSTLE_DEVICE_CALL Several<K, int> exact_counters(Several<K, Real> values, const model::BinRange* range,
                                                         int bins, bool logarithmic) {
  Several<K, int> counters;
  JOSTLE_NO_UNROLL
  for (int k = 0; k < K; ++k) counters.at[k] = model::counter_of(values.at[k], *range, bins, logarithmic);
  return counters;
}

/// model::counter_of for each value.
template <int K, class Real>
static JOSTLE_DEVICE Several<K, int> find_counters(Several<K, Real> values, const model::BinRange* range,
                                                   model::FixedPointBins grid, bool logarithmic) {
  Several<K, int> counters{};
  bool is_settled = !logarithmic;
  if (is_settled) {
    is_settled = grid.is_fine_enough;
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) {
      const model::FixedPointBins::Found found = model::rough_linear_counter(values.at[k], grid);
      is_settled &= found.is_settled;
      counters.at[k] = found.counter;
    }
  }
  return is_settled ? counters : exact_counters(values, range, grid.bins, logarithmic);
}

/// One row's counters for one warp, in shared memory, so that a bin costs one global atomic however many values it
/// gets. They are all 0 between rows.
template <u32 kCounters>
struct WarpCounters {
  u32 counts[kCounters];

  JOSTLE_DEVICE void clear() {
    for (u32 i = index_in_block() % kWarpSize; i < kCounters; i += kWarpSize) counts[i] = 0;
    sync_warp();
  }

  JOSTLE_DEVICE void move_to(u64* totals) {
    sync_warp();
    JOSTLE_UNROLL
    for (u32 first = 0; first < kCounters; first += kWarpSize) {
      const u32 i = first + index_in_block() % kWarpSize;
      if (i >= kCounters || counts[i] == 0) continue;
      add_atomically(totals + i, counts[i]);
      counts[i] = 0;
    }
    sync_warp();
  }
};

}  // namespace jostle::cuda
