// The products of a correlation. A thread has a block of lags of one trajectory, and slides a window of its past values
// through its registers, so that it loads two values for all of a tick's products.
#pragma once

#include "kernels/cuda/warp.hpp"
#include "kernels/lags.hpp"

namespace jostle::cuda {

constexpr int kLagsInAThread = 16;

JOSTLE_INLINE i64 lag_blocks(const LagSlice& slice) { return slice.lags / kLagsInAThread + 1; }
JOSTLE_INLINE i64 warps_of_trajectories(const LagSlice& slice) {
  return (slice.state.trajectories - 1) / kWarpSize + 1;
}
JOSTLE_INLINE i64 threads_for_products(const LagSlice& slice) {
  return slice.cells * warps_of_trajectories(slice) * lag_blocks(slice) * kWarpSize;
}

/// Successive warps have the same trajectories, whose values they then find in the cache.
static JOSTLE_DEVICE void add_lag_products(const LagSlice& slice) {
  const i64 warp = thread_index() / kWarpSize;
  const auto first_lag = static_cast<int>(warp % lag_blocks(slice)) * kLagsInAThread;
  const i64 cell = warp / lag_blocks(slice) / warps_of_trajectories(slice);
  const i64 trajectory =
      warp / lag_blocks(slice) % warps_of_trajectories(slice) * kWarpSize + thread_index() % kWarpSize;
  if (cell >= slice.cells || trajectory >= slice.state.trajectories ||
      slice.state.stop_step(cell, trajectory) != StateTable::kRunning)
    return;

  double sums[kLagsInAThread];
  double window[kLagsInAThread];
  JOSTLE_UNROLL
  for (int i = 0; i < kLagsInAThread; ++i) {
    const bool is_used = first_lag + i <= slice.lags;
    sums[i] = is_used ? slice.state.at(cell, slice.product_slot(first_lag + i), trajectory) : 0;
    window[-i & (kLagsInAThread - 1)] = is_used ? slice.value(cell, -first_lag - i, trajectory) : 0;
  }
  const i64 stride = slice.traces.tick_stride();
  i64 earlier_stride = slice.state.trajectories;
  const auto ticks = static_cast<int>(slice.traces.ticks);
  const double* const first_value = &slice.value(cell, 0, trajectory);
  const double* later = first_value;
  const double* earlier = &slice.value(cell, -first_lag, trajectory);
  JOSTLE_NO_UNROLL
  for (int first_tick = 0; first_tick < ticks; first_tick += kLagsInAThread) {
    // The earlier values pass from the trajectory's memory to this slice's traces.
    if (first_tick == first_lag) {
      earlier = first_value;
      earlier_stride = stride;
    }
    JOSTLE_UNROLL
    for (int tick = 0; tick < kLagsInAThread; ++tick, later += stride, earlier += earlier_stride) {
      if (first_tick + tick >= ticks) break;
      const double value = *later;
      window[tick] = *earlier;
      JOSTLE_UNROLL
      for (int i = 0; i < kLagsInAThread; ++i)
        sums[i] = math::fma(value, window[(tick - i) & (kLagsInAThread - 1)], sums[i]);
    }
  }
  JOSTLE_UNROLL
  for (int i = 0; i < kLagsInAThread; ++i) {
    if (first_lag + i <= slice.lags) slice.state.at(cell, slice.product_slot(first_lag + i), trajectory) = sums[i];
  }
}

/// One thread for each trajectory of each cell.
static JOSTLE_DEVICE void finish_lags(const LagSlice& slice) {
  const i64 cell = thread_index() / slice.state.trajectories;
  const i64 trajectory = thread_index() % slice.state.trajectories;
  if (cell < slice.cells && slice.state.stop_step(cell, trajectory) == StateTable::kRunning)
    slice.finish(cell, trajectory, 1);
}

}  // namespace jostle::cuda
