// From one node in each lane to one node for the warp.
#pragma once

#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

/// Eight columns wait in shared memory. Then each lane merges a quarter of one column, so that all 32 lanes work, where
/// a butterfly of shuffles would repeat every merge in each.
template <class Real>
struct Staging {
  static constexpr int kColumns = 8;
  struct alignas(2 * sizeof(Real)) Pair {
    Real mean, m2;
  };

  // The extra entry keeps the columns in different banks.
  Pair pairs[kColumns][kWarpSize + 1];
  unsigned char counts[kColumns][kWarpSize + 4];
};

/// With kEach above 0, every lane's node holds that many values, and the staged counts are not read.
template <int kEach, int kLanes, class Real>
static JOSTLE_DEVICE model::Moments<Real> merge_staged(const Staging<Real>& staging, int column, int lane) {
  if constexpr (kLanes == 1) {
    const auto pair = staging.pairs[column][lane];
    return {static_cast<Real>(kEach > 0 ? kEach : staging.counts[column][lane]), pair.mean, pair.m2};
  } else {
    const model::Moments<Real> lower = merge_staged<kEach, kLanes / 2>(staging, column, lane);
    const model::Moments<Real> upper = merge_staged<kEach, kLanes / 2>(staging, column, lane + kLanes / 2);
    return kEach > 0 ? model::merge_equal(lower, upper) : model::merge(lower, upper);
  }
}

/// Writes the warp's node for each of the first `columns` staged columns.
template <int kEach, class Real>
static JOSTLE_DEVICE void reduce_staged(const Staging<Real>& staging, int columns, Moments64* out) {
  constexpr int kColumns = Staging<Real>::kColumns;
  const int lane = static_cast<int>(index_in_block() % kWarpSize);
  sync_warp();
  model::Moments<Real> node = merge_staged<kEach, kColumns>(staging, lane % kColumns, lane - lane % kColumns);
  JOSTLE_UNROLL
  for (int distance = kColumns; distance < kWarpSize; distance *= 2) {
    const model::Moments<Real> upper{kEach > 0 ? node.count : from_lane_above(node.count, distance),
                                     from_lane_above(node.mean, distance), from_lane_above(node.m2, distance)};
    node = kEach > 0 ? model::merge_equal(node, upper) : model::merge(node, upper);
  }
  if (lane < columns) out[lane] = model::convert<double>(node);
  sync_warp();
}

/// Out of line, since it is large and the hottest loop does not use it.
template <int kEach, class Real>
static JOSTLE_DEVICE_CALL void reduce_staged_either(const Staging<Real>& staging, bool full, int columns,
                                                    Moments64* out) {
  if (full) {
    reduce_staged<kEach>(staging, columns, out);
  } else {
    reduce_staged<0>(staging, columns, out);
  }
}

}  // namespace jostle::cuda
