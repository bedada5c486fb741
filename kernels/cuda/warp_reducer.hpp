// From one node in each lane to one node for the warp.
#pragma once

#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

template <class Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real mean, m2;
};

/// Eight columns wait in shared memory. Then each lane merges a quarter of one column, so that all 32 lanes work, where
/// a butterfly of shuffles would repeat every merge in each.
template <class Real>
struct Staging {
  static constexpr int kColumns = 8;
  // The extra entry keeps the columns in different banks.
  Pair<Real> pairs[kColumns][kWarpSize + 1];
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

/// What a merge takes from its two counts. A warp at the edge of the ensemble has the same at every row, and so divides
/// only once.
template <class Real>
struct Weights {
  Real share, lower_count_times_share;
  bool has_lower, has_upper;

  static JOSTLE_DEVICE Weights of(Real lower, Real upper) {
    const Real share = upper == 0 ? 0 : upper / (lower + upper);
    return {share, lower * share, lower != 0, upper != 0};
  }

  /// The bits of model::merge(). A side that is empty may hold anything.
  [[nodiscard]] JOSTLE_DEVICE Pair<Real> merge(Pair<Real> lower, Pair<Real> upper) const {
    const Real d = upper.mean - lower.mean;
    const Pair<Real> both{math::fma(d, share, lower.mean),
                          math::fma(d * lower_count_times_share, d, lower.m2 + upper.m2)};
    return has_upper ? (has_lower ? both : upper) : lower;
  }
};

/// Of the tree over kLeaves nodes. A merge is at the first leaf of its upper side.
template <int kLeaves, class Real>
struct TreeWeights {
  Weights<Real> at[kLeaves];

  /// Returns the count of the whole.
  template <int kSize = kLeaves, class CountOf>
  JOSTLE_DEVICE Real weigh(CountOf count_of, int first = 0) {
    if constexpr (kSize == 1) {
      return count_of(first);
    } else {
      const Real lower = weigh<kSize / 2>(count_of, first);
      const Real upper = weigh<kSize / 2>(count_of, first + kSize / 2);
      at[first + kSize / 2] = Weights<Real>::of(lower, upper);
      return lower + upper;
    }
  }

  template <int kSize = kLeaves, class PairOf>
  [[nodiscard]] JOSTLE_DEVICE Pair<Real> merge(PairOf pair_of, int first = 0) const {
    if constexpr (kSize == 1) {
      return pair_of(first);
    } else {
      return at[first + kSize / 2].merge(merge<kSize / 2>(pair_of, first),
                                         merge<kSize / 2>(pair_of, first + kSize / 2));
    }
  }
};

/// Reduces for a warp that lacks some of its trajectories, and always the same ones.
template <int K, class Real>
class RaggedReducer {
  static constexpr int kColumns = Staging<Real>::kColumns;

 public:
  static constexpr bool kIsFull = false;

  /// Bit k of `present` is for this lane's trajectory k. Nothing may be staged.
  JOSTLE_DEVICE RaggedReducer(Staging<Real>& staging, u32 present) {
    const int lane = static_cast<int>(index_in_block() % kWarpSize);
    const Real own = in_lane_.weigh([&](int k) { return static_cast<Real>(present >> k & 1); });
    staging.counts[0][lane] = static_cast<unsigned char>(own);
    sync_warp();
    const int first = lane - lane % kColumns;
    u32 occupied = 0;
    JOSTLE_UNROLL
    for (int i = 0; i < kColumns; ++i) occupied |= staging.counts[0][first + i] != 0 ? 1U << i : 0;
    JOSTLE_UNROLL
    for (int i = 0; i < kColumns; ++i) sources_[i] = first + leaf_with_empty_sides_last(i, occupied);
    count_ = in_quarter_.weigh([&](int i) { return static_cast<Real>(staging.counts[0][sources_[i]]); });
    // As constants, these let the compiler drop half of the selections.
    JOSTLE_UNROLL
    for (int i = 1; i < kColumns; ++i) in_quarter_.at[i].has_lower = true;
    JOSTLE_UNROLL
    for (int level = 0; level < 2; ++level) {
      const Real upper = from_lane_above(count_, kColumns << level);
      across_[level] = Weights<Real>::of(count_, upper);
      count_ += upper;
    }
    sync_warp();
  }

  [[nodiscard]] JOSTLE_DEVICE Pair<Real> node_of_lane(const Real* values) const {
    return in_lane_.merge([&](int k) { return Pair<Real>{values[k], 0}; });
  }

  JOSTLE_DEVICE void reduce(const Staging<Real>& staging, int columns, Moments64* out) const {
    const int lane = static_cast<int>(index_in_block() % kWarpSize);
    sync_warp();
    Pair<Real> node = in_quarter_.merge([&](int i) { return staging.pairs[lane % kColumns][sources_[i]]; });
    JOSTLE_UNROLL
    for (int level = 0; level < 2; ++level) {
      node = across_[level].merge(
          node, {from_lane_above(node.mean, kColumns << level), from_lane_above(node.m2, kColumns << level)});
    }
    if (lane < columns) out[lane] = {count_, node.mean, node.m2};
    sync_warp();
  }

 private:
  /// Where leaf i comes from, once each empty lower side has changed places with its upper side. That changes no bit.
  static JOSTLE_DEVICE int leaf_with_empty_sides_last(int i, u32 occupied) {
    int leaf = 0;
    JOSTLE_UNROLL
    for (int half = kColumns / 2; half > 0; half /= 2) {
      const bool is_swapped = (occupied >> leaf & ((1U << half) - 1)) == 0;
      leaf += ((i & half) != 0) != is_swapped ? half : 0;
    }
    return leaf;
  }

  /// The lanes whose nodes this one merges.
  int sources_[kColumns];
  TreeWeights<K, Real> in_lane_;
  TreeWeights<kColumns, Real> in_quarter_;
  Weights<Real> across_[2];
  Real count_;
};

/// The same for a warp that has all of its trajectories.
template <int K, class Real>
struct FullReducer {
  static constexpr bool kIsFull = true;

  [[nodiscard]] JOSTLE_DEVICE Pair<Real> node_of_lane(const Real* values) const {
    const model::Moments<Real> node = model::full_tree<K>(values);
    return {node.mean, node.m2};
  }
  JOSTLE_DEVICE void reduce(const Staging<Real>& staging, int columns, Moments64* out) const {
    reduce_staged<K>(staging, columns, out);
  }
};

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
