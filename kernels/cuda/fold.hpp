#pragma once

#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

template <int kLevel, class NodeOf>
static JOSTLE_DEVICE Moments64 fold_subtree(const FoldLaunch& fold, NodeOf node_of, int first) {
  if constexpr (kLevel == 0) {
    return node_of(first);
  } else {
    const Moments64 lower = fold_subtree<kLevel - 1>(fold, node_of, first);
    const Moments64 upper = fold_subtree<kLevel - 1>(fold, node_of, first + (1 << (kLevel - 1)));
    // Among few survivors, this saves most of the divisions.
    if (lower.count == 0 || upper.count == 0) return upper.count == 0 ? lower : upper;
    return model::merge_at_level(lower, upper, fold.level + kLevel, fold.single);
  }
}

/// Of the rows from `first_row` on, of which those from `begin` to `end` exist.
static JOSTLE_DEVICE Moments64 fold_values(const FoldLaunch& fold, i64 first_row, i64 column, int begin, int end) {
  u64 bits[FoldLaunch::kGroup];
  u64 common_bits = kAbsentValue;
  JOSTLE_UNROLL
  for (int i = 0; i < FoldLaunch::kGroup; ++i) {
    bits[i] = i >= begin && i < end ? fold.values[(first_row + i) * fold.columns + column] : kAbsentValue;
    common_bits &= bits[i];
  }
  if (common_bits == kAbsentValue) return {};
  return fold_subtree<FoldLaunch::kLevels>(
      fold, [&](int i) { return model::leaf(model::bits_as<double>(bits[i]), bits[i] != kAbsentValue); }, 0);
}

static JOSTLE_DEVICE Moments64 fold_group(const FoldLaunch& fold, i64 first_row, i64 column) {
  const int begin = first_row < 0 ? static_cast<int>(-first_row) : 0;
  const int end =
      fold.rows - first_row < FoldLaunch::kGroup ? static_cast<int>(fold.rows - first_row) : FoldLaunch::kGroup;
  const auto fold_those_that_exist = [&](auto node_of_row) {
    return fold_subtree<FoldLaunch::kLevels>(
        fold, [&](int i) { return i >= begin && i < end ? node_of_row(first_row + i) : Moments64{}; }, 0);
  };
  if (fold.in != nullptr) return fold_those_that_exist([&](i64 row) { return fold.in[row * fold.columns + column]; });
  if (fold.values != nullptr) return fold_values(fold, first_row, column, begin, end);
  const i64 cell = column / fold.endings.count();
  const auto ending = static_cast<int>(column % fold.endings.count());
  return fold_those_that_exist([&](i64 row) { return fold.endings.leaf(cell, ending, row); });
}

/// One thread for each node of the output.
static JOSTLE_DEVICE void fold_rows(const FoldLaunch& fold) {
  const i64 i = thread_index();
  if (i >= fold.rows_out() * fold.columns) return;
  fold.out[i] =
      fold_group(fold, i / fold.columns * FoldLaunch::kGroup - fold.first % FoldLaunch::kGroup, i % fold.columns);
}

}  // namespace jostle::cuda
