// The order in which a long vector is reduced to one number. Every SIMD width and a warp can keep to it.
#pragma once

#include "jostle/model/operations.hpp"

namespace jostle::model {

/// Within a run, entry j goes to running total j % kTotals, and the totals are then folded by halves. The results of
/// several runs are combined by the same rule.
constexpr int kRunLength = 1024;
constexpr int kTotals = 32;

template <Op kOp, class Real>
JOSTLE_INLINE Real empty_total() {
  if constexpr (kOp == Op::smallest) return math::infinity<Real>();
  if constexpr (kOp == Op::largest) return -math::infinity<Real>();
  return 0;
}

template <Op kOp, class Real>
JOSTLE_INLINE Real combine_totals(Real a, Real b) {
  if constexpr (kOp == Op::smallest) return math::min(a, b);
  if constexpr (kOp == Op::largest) return math::max(a, b);
  return a + b;
}

/// Only a dot has a second entry.
template <Op kOp, class Real>
JOSTLE_INLINE Real add_to_total(Real total, Real entry, Real second_entry) {
  if constexpr (kOp == Op::dot) return math::fma(entry, second_entry, total);
  return combine_totals<kOp>(total, entry);
}

/// How the results of runs are reduced.
JOSTLE_INLINE constexpr Op reduction_of_runs(Op op) { return op == Op::dot ? Op::sum : op; }

template <Op kOp, class Real>
JOSTLE_INLINE Real reduce_run(const Real* a, const Real* b, int length) {
  Real totals[kTotals];
  for (Real& total : totals) total = empty_total<kOp, Real>();
  for (int first = 0; first < length; first += kTotals) {
    const int count = length - first < kTotals ? length - first : kTotals;
    for (int i = 0; i < count; ++i) totals[i] = add_to_total<kOp>(totals[i], a[first + i], b[first + i]);
  }
  for (int half = kTotals / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) totals[i] = combine_totals<kOp>(totals[i], totals[i + half]);
  }
  return totals[0];
}

/// Of up to kRunLength runs. `of_run(a, b, length)` gives the bits of reduce_run().
template <Op kOp, class Real, class OfRun>
JOSTLE_INLINE Real reduce_in_runs(const Real* a, const Real* b, int length, OfRun of_run) {
  if (length <= kRunLength) return of_run(a, b, length);
  Real results[kRunLength];
  int runs = 0;
  for (int first = 0; first < length; first += kRunLength)
    results[runs++] = of_run(a + first, b + first, length - first < kRunLength ? length - first : kRunLength);
  return reduce_run<reduction_of_runs(kOp)>(results, results, runs);
}

}  // namespace jostle::model
