// The values that are the same for every trajectory: settings, schedules and what is computed from them alone.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "host/plan/ensemble.hpp"
#include "host/support/large_array.hpp"

namespace jostle {

/// Nodes of the recording, in float64, as [cell][tick][node].
std::vector<double> tabulate(const Ensemble& ensemble, std::span<const int> nodes, Span cells, Span ticks = {0, 1},
                             ApplyToLanes apply = apply_one_by_one);

/// Of one node of the recording that may be a long vector, or come from one, and does not change with t.
std::vector<double> entries_of(const Ensemble& ensemble, int vector, std::int64_t cell,
                               ApplyToLanes apply = apply_one_by_one);

/// The program's timed table. Throws InvalidInput if a schedule breaks its setting's rule at any of these ticks.
std::vector<double> tabulate_timed(const Ensemble& ensemble, Span cells, Span ticks, ApplyToLanes apply);

/// A program's three tables for some cells and ticks, each value rounded once.
template <class Real>
struct TableValues {
  TableValues(const Ensemble& ensemble, Span cells, Span ticks_of_slice, ApplyToLanes apply = apply_one_by_one)
      : cells(cells),
        ticks(ensemble.timed_rows(ticks_of_slice)),
        shared(rounded(tabulate(ensemble, ensemble.shared, {0, 1}, {0, 1}, apply))),
        per_cell(rounded(tabulate(ensemble, ensemble.per_cell, cells, {0, 1}, apply))),
        timed(rounded(tabulate_timed(ensemble, cells, ticks, apply))),
        timed_cell_stride(ensemble.timed_varies_by_cell ? ticks.size() * std::ssize(ensemble.timed) : 0) {}

  /// The ticks are those of `timed`.
  Span cells, ticks;
  std::vector<Real> shared;
  /// [cell][value]
  std::vector<Real> per_cell;
  /// [cell][tick][value]
  std::vector<Real> timed;
  std::int64_t timed_cell_stride;

 private:
  static std::vector<Real> rounded(const std::vector<double>& values) { return {values.begin(), values.end()}; }
};

/// The vectors behind a program's Op::array, for some cells. One that all cells share is computed once.
template <class Real>
class ArrayValues {
 public:
  void prepare(const Ensemble& ensemble, Span cells, ApplyToLanes apply = apply_one_by_one) {
    if (std::exchange(cells_, cells) == cells) return;
    values_.resize(ensemble.arrays.size());
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const bool is_shared = ensemble.formulas.nodes[ensemble.arrays[i]].depends == 0;
      if (is_shared && !values_[i].empty()) continue;
      values_[i].clear();
      for (std::int64_t cell = cells.begin; cell < (is_shared ? cells.begin + 1 : cells.end); ++cell)
        values_[i].push_back(padded_copy<Real>(entries_of(ensemble, ensemble.arrays[i], cell, apply)));
    }
  }

  /// The cell counts from the first of those.
  [[nodiscard]] const Real* of(int index, std::int64_t cell) const {
    return values_[index][values_[index].size() == 1 ? 0 : cell].get();
  }

 private:
  Span cells_;
  std::vector<std::vector<std::shared_ptr<const Real>>> values_;
};

/// Successive slices often need the same tables.
template <class Real>
class LastTableValues {
 public:
  const TableValues<Real>& of(const Ensemble& ensemble, Span cells, Span ticks, ApplyToLanes apply) {
    if (last_ && last_->cells == cells && last_->ticks == ensemble.timed_rows(ticks)) return *last_;
    return last_.emplace(ensemble, cells, ticks, apply);
  }

 private:
  std::optional<TableValues<Real>> last_;
};

}  // namespace jostle
