#pragma once

#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

template <int kLevel>
static JOSTLE_DEVICE Moments64 fold_subtree(const FoldLaunch& fold, i64 row, i64 column) {
  if constexpr (kLevel == 0) {
    if (row < 0 || row >= fold.rows) return {};
    if (fold.in != nullptr) return fold.in[row * fold.columns + column];
    if (fold.values != nullptr) {
      const u64 bits = fold.values[row * fold.columns + column];
      return model::leaf(model::bits_as<double>(bits), bits != kAbsentValue);
    }
    return fold.endings.leaf(column / fold.endings.count(), static_cast<int>(column % fold.endings.count()), row);
  } else {
    const Moments64 lower = fold_subtree<kLevel - 1>(fold, row, column);
    const Moments64 upper = fold_subtree<kLevel - 1>(fold, row + (1 << (kLevel - 1)), column);
    // Among few survivors, this saves most of the divisions.
    if (lower.count == 0 || upper.count == 0) return upper.count == 0 ? lower : upper;
    return model::merge_at_level(lower, upper, fold.level + kLevel, fold.single);
  }
}

/// One thread for each node of the output.
static JOSTLE_DEVICE void fold_rows(const FoldLaunch& fold) {
  constexpr i64 kGroup = 1 << FoldLaunch::kLevels;
  const i64 i = thread_index();
  if (i >= fold.rows_out() * fold.columns) return;
  fold.out[i] =
      fold_subtree<FoldLaunch::kLevels>(fold, i / fold.columns * kGroup - fold.first % kGroup, i % fold.columns);
}

}  // namespace jostle::cuda
