// One correlation's work on one slice. Each trajectory keeps, in its state table, a sum of products and a sum of pairs
// for each lag, its last values, and their running total. All start at 0.
#pragma once

#include "kernels/traces.hpp"

namespace jostle {

struct LagSlice {
  StateTable state;
  Traces traces;
  i64 cells;
  int series, lags;
  /// The first slots of its figures and of its memory.
  int figures, memory;
  /// Of the ticks that are correlated: the first, and how many there are in all slices together.
  i64 first_tick, total;

  [[nodiscard]] JOSTLE_HOST_DEVICE int product_slot(int lag) const { return figures + lag; }
  [[nodiscard]] JOSTLE_HOST_DEVICE int pair_slot(int lag) const { return figures + lags + 1 + lag; }
  [[nodiscard]] JOSTLE_HOST_DEVICE int total_slot() const { return memory + lags; }

  /// `tick` counts from the first of the slice's traces, and may go back by as many as there are lags.
  [[nodiscard]] JOSTLE_HOST_DEVICE double& value(i64 cell, i64 tick, i64 trajectory) const {
    return tick >= 0 ? traces.at(cell, series, traces.first_tick + tick, trajectory)
                     : state.at(cell, static_cast<int>(memory + lags + tick), trajectory);
  }

  /// Comes after the products have been added, in the order of the ticks, each with one fma. It leaves the memory ready
  /// for the next slice or, after the last, turns the sums into means. The trajectories are of one run.
  JOSTLE_HOST_DEVICE void finish(i64 cell, i64 first, i64 count) const {
    const auto slot = [&](int number) { return &state.at(cell, number, first); };
    double* sums = slot(total_slot());
    i64 taken = traces.first_tick - first_tick;
    const double* values = &value(cell, 0, first);
    for (i64 tick = 0; tick < traces.ticks; ++tick, values += traces.tick_stride()) {
      for (i64 i = 0; i < count; ++i) sums[i] += values[i];
      ++taken;
      // The later members of a lag's pairs lack the first values, and the earlier ones the last.
      for (i64 i = 0; taken <= lags && i < count; ++i) slot(pair_slot(static_cast<int>(taken)))[i] -= sums[i];
      for (i64 i = 0; total - taken <= lags && i < count; ++i)
        slot(pair_slot(static_cast<int>(total - taken)))[i] += sums[i];
    }
    for (i64 tick = -lags; tick < 0 && taken < total; ++tick) {
      double* kept = &value(cell, tick, first);
      const double* later = &value(cell, tick + traces.ticks, first);
      for (i64 i = 0; i < count; ++i) kept[i] = later[i];
    }
    for (int lag = 0; lag <= lags && taken == total; ++lag) {
      const auto pairs = static_cast<double>(total - lag);
      double* products = slot(product_slot(lag));
      double* members = slot(pair_slot(lag));
      for (i64 i = 0; i < count; ++i) {
        products[i] /= pairs;
        members[i] = (members[i] + sums[i]) / (2 * pairs);
      }
    }
  }
};

}  // namespace jostle
