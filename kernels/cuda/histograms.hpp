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

/// model::counter_of for each value. A position in fixed point settles all but those that are next to an edge.
template <int K, class Real>
static JOSTLE_DEVICE Several<K, int> find_counters(Several<K, Real> values, const model::BinRange* range,
                                                   HistogramLayout layout) {
  Several<K, int> counters{};
  bool is_settled = !layout.logarithmic;
  if (is_settled) {
    const int fraction_bits = layout.bins < 1 << 10 ? 20 : 10;
    const int one_bin = 1 << fraction_bits;
    const double scale = range->bins_per_unit * one_bin;
    // Beyond this, the rounding of the edges themselves could reach the last place.
    is_settled = (math::abs(range->low) + math::abs(range->high)) * scale < 0x1p48;
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) {
      const double position = (values.at[k] - range->low) * scale;
      const int fixed = floor_within(position, -one_bin / 2, layout.bins * one_bin + one_bin / 2);
      is_settled &= !math::is_nan(position) & (((fixed + 1) & (one_bin - 2)) != 0);
      counters.at[k] = (fixed >> fraction_bits) + 1;
    }
  }
  return is_settled ? counters : exact_counters(values, range, layout.bins, layout.logarithmic);
}

/// One row's counters for one warp, in shared memory, so that a bin costs one global atomic however many values it
/// gets. They are all 0 between rows.
template <int kCounters>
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
