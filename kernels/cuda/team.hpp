// A team is the threads that share one trajectory's long vectors. Entry j belongs to member j % kSize, as its k-th.
// Every member computes every number.
#pragma once

#include "jostle/model/reductions.hpp"
#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

using model::Op;

/// Two entries of a dot, or one entry twice.
template <class Real>
struct Terms {
  Real first, second;
};

template <int kSize, class Real>
struct Team {
  /// Of the part of the team that can exchange registers.
  static constexpr int kLanes = kSize < kWarpSize ? kSize : kWarpSize;
  static constexpr int kWarps = kSize / kLanes;

  static JOSTLE_DEVICE int member() { return static_cast<int>(index_in_block() % kSize); }
  static JOSTLE_DEVICE int lane() { return static_cast<int>(index_in_block() % kLanes); }
  static JOSTLE_DEVICE void sync() {
    if constexpr (kSize > 1) sync_group(kSize);
  }

  /// Calls `visit(k, j)` for this member's entries. k means nothing where there are too many for registers.
  template <int kLength, class Visit>
  static JOSTLE_DEVICE void for_each(Visit visit) {
    if constexpr (kLength == 1) {
      visit(0, 0);
    } else if constexpr (kLength <= kMostPrivateEntries * kSize) {
      JOSTLE_UNROLL
      for (int k = 0; k * kSize < kLength; ++k) {
        if ((k + 1) * kSize <= kLength || k * kSize + member() < kLength) visit(k, k * kSize + member());
      }
    } else {
      for (int j = member(); j < kLength; j += kSize) visit(0, j);
    }
  }

  /// Of `terms(k, j)`. A team of several warps needs them in memory, and room for one result of each run.
  template <Op kOp, int kLength, class TermsOf>
  static JOSTLE_DEVICE Real reduce(TermsOf terms, Real* results) {
    if constexpr (kWarps == 1) {
      return reduce_run<kOp, kLength>(terms, 0, kLength);
    } else {
      constexpr int kRuns = (kLength + model::kRunLength - 1) / model::kRunLength;
      for (int run = member() / kLanes; run < kRuns; run += kWarps) {
        const Real result = reduce_numbered_run<kOp, kLength>(terms, run);
        if (lane() == 0) results[run] = result;
      }
      sync();
      const auto result_of_run = [&](int /*k*/, int run) { return Terms<Real>{results[run], 0}; };
      return kRuns == 1 ? results[0] : reduce_run<model::reduction_of_runs(kOp), kRuns>(result_of_run, 0, kRuns);
    }
  }

  /// Each warp takes rows in turn.
  template <int kRows, int kColumns, class EntryOf>
  static JOSTLE_DEVICE void multiply(const Real* matrix, EntryOf entry, Real* out) {
    constexpr int kRuns = (kColumns + model::kRunLength - 1) / model::kRunLength;
    for (int row = member() / kLanes; row < kRows; row += kWarps) {
      const auto terms = [&](int /*k*/, int j) { return Terms<Real>{matrix[i64{row} * kColumns + j], entry(j)}; };
      Real total = 0;
      for (int run = 0; run < kRuns; ++run) {
        const Real result = reduce_numbered_run<Op::dot, kColumns>(terms, run);
        total = kRuns == 1 ? result : (run % kLanes == lane() ? total + result : total);
      }
      if constexpr (kRuns > 1) total = fold_lanes<Op::sum>(total);
      if (lane() == 0) out[row] = total;
    }
  }

  template <int kRows, int kColumns, class EntryOf>
  static JOSTLE_DEVICE void multiply_transposed(const Real* matrix, EntryOf entry, Real* out) {
    for (int j = member(); j < kColumns; j += kSize) {
      Real total = 0;
      for (int row = 0; row < kRows; ++row) total = math::fma(entry(row), matrix[i64{row} * kColumns + j], total);
      out[j] = total;
    }
  }

 private:
  template <Op kOp>
  static JOSTLE_DEVICE Real fold_lanes(Real total) {
    JOSTLE_UNROLL
    for (int half = kLanes / 2; half > 0; half /= 2) {
      const Real other = from_member(kLanes, total, lane() ^ half);
      // A sum is the same either way round, and the least of 0 and -0 is not.
      const bool is_lower = kOp == Op::sum || kOp == Op::dot || (lane() & half) == 0;
      total = model::combine_totals<kOp>(is_lower ? total : other, is_lower ? other : total);
    }
    return total;
  }

  template <Op kOp, int kLength, class TermsOf>
  static JOSTLE_DEVICE Real reduce_numbered_run(TermsOf terms, int run) {
    constexpr int kLongest = kLength < model::kRunLength ? kLength : model::kRunLength;
    const int first = run * model::kRunLength;
    return reduce_run<kOp, kLongest>(
        terms, first, kLength % kLongest == 0 || kLength - first > kLongest ? kLongest : kLength - first);
  }

  /// model::reduce_run, for every lane.
  template <Op kOp, int kLongest, class TermsOf>
  static JOSTLE_DEVICE Real reduce_run(TermsOf terms, int first, int length) {
    constexpr int kOwn = model::kTotals / kLanes;
    Real totals[kOwn];
    JOSTLE_UNROLL
    for (int i = 0; i < kOwn; ++i) totals[i] = model::empty_total<kOp, Real>();
    JOSTLE_UNROLL
    for (int k = 0; k * kLanes < kLongest; ++k) {
      if ((k + 1) * kLanes > length && k * kLanes + lane() >= length) continue;
      const Terms<Real> found = terms(k, first + k * kLanes + lane());
      totals[k % kOwn] = model::add_to_total<kOp>(totals[k % kOwn], found.first, found.second);
    }
    JOSTLE_UNROLL
    for (int half = kOwn / 2; half > 0; half /= 2) {
      JOSTLE_UNROLL
      for (int i = 0; i < half; ++i) totals[i] = model::combine_totals<kOp>(totals[i], totals[i + half]);
    }
    return fold_lanes<kOp>(totals[0]);
  }
};

}  // namespace jostle::cuda
