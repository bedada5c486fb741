// A program with the numbers that it runs on. Back ends see this, and never a Study.
#pragma once

#include <memory>
#include <vector>

#include "host/plan/formulas.hpp"
#include "host/plan/program.hpp"
#include "host/support/span.hpp"
#include "jostle/compiled_gradient.hpp"
#include "kernels/lags.hpp"

namespace jostle {

struct Ensemble : Program {
  /// Cell c has the value with the index c / repeat, counted round and round.
  struct Axis {
    std::vector<double> values;
    std::int64_t repeat;
  };

  std::uint64_t seed = 0;
  /// Otherwise the cells share their draws.
  bool has_seed_per_cell = false;
  std::int64_t cells = 1;
  Span trajectories;
  Rows rows{};
  /// Holds the list that `rows` may point to.
  std::shared_ptr<const std::vector<i64>> listed_rows;
  /// Of the sums and of the traces.
  std::int64_t first_summed_tick = 1;
  /// One for each of the first traced values, and then the longest lag of each of the others.
  std::vector<DensityAxis> density_axes;
  std::vector<int> lags;
  /// The highest that the program's clock can show.
  std::int64_t last_clock = 0;
  /// Moments that a tally has after its endings, and that no back end writes.
  int estimate_count = 0;
  std::vector<double> quantile_levels;
  std::shared_ptr<const CompiledGradient> functor;
  /// [cell][histogram]. A pilot run may be needed for these, so whoever starts or resumes a run fills them in.
  std::vector<Interval> histogram_ranges;

  /// The tables are made of these nodes of the formulas.
  Formulas formulas;
  std::vector<Axis> axes;
  std::vector<int> shared, per_cell, timed;
  bool timed_varies_by_cell = false;
  /// The long vectors behind Op::array.
  std::vector<int> arrays;
  /// The formulas' arrays in the program's precision, where it reads them as data or as matrices.
  std::vector<std::shared_ptr<const void>> matrices;
  /// Over the cells.
  int largest_batch = 1;

  /// The time that a tick takes, in ticks of the reference problem. A rough figure, for sizing slices.
  [[nodiscard]] double cost() const;
  /// Of one more cell on the same draws.
  [[nodiscard]] double cost_without_draws() const;
  /// Work divides no finer than a subtree of this level.
  [[nodiscard]] int lowest_level() const { return has_loops ? 0 : model::kSinglePrecisionLevels; }
  [[nodiscard]] std::int64_t smallest_subtree() const { return std::int64_t{1} << lowest_level(); }
  template <class Real>
  [[nodiscard]] std::span<const Real> matrix(int index) const {
    return {static_cast<const Real*>(matrices[index].get()), formulas.arrays[index].values().size()};
  }

  [[nodiscard]] std::uint64_t seed_of(std::int64_t cell) const {
    return has_seed_per_cell ? model::derived_seed(seed, static_cast<u32>(cell)) : seed;
  }
  [[nodiscard]] bool cells_share_draws() const { return cells > 1 && !has_seed_per_cell; }

  [[nodiscard]] bool has_quantiles() const { return !quantile_levels.empty(); }
  [[nodiscard]] std::int64_t ticks() const { return rows.steps + 1; }
  [[nodiscard]] Span rows_in(Span ticks) const { return {rows.before(ticks.begin), rows.before(ticks.end)}; }
  /// The statistics of one cell that are taken row by row.
  [[nodiscard]] std::int64_t columns() const { return rows.count() * observable_count(); }
  [[nodiscard]] std::int64_t counters_per_row() const {
    return histograms.empty() ? 0 : histograms.back().offset + histograms.back().bins + model::kOutsideCounters;
  }
  /// In a tally, those of the densities follow those of all rows.
  [[nodiscard]] std::int64_t row_counters() const { return rows.count() * counters_per_row(); }
  [[nodiscard]] int density_counters() const;

  [[nodiscard]] StateTable state_table(double* data, std::int64_t size) const;
  /// Without their memory.
  [[nodiscard]] Traces traces_of(Span ticks, std::int64_t size) const;
  /// One for each correlation, unless the traces are empty.
  [[nodiscard]] std::vector<LagSlice> lag_slices(StateTable state, Traces traces, std::int64_t cell_count) const;
  [[nodiscard]] int state_slots() const { return state_table(nullptr, 0).slots(); }
  [[nodiscard]] Endings endings(StateTable state) const {
    return {state, static_cast<double>(rows.steps), static_cast<double>(ticks() - first_summed_tick)};
  }
  [[nodiscard]] int ending_count() const { return endings(state_table(nullptr, 0)).count(); }
  [[nodiscard]] std::int64_t first_moment_of_lags() const {
    return columns() + endings(state_table(nullptr, 0)).first_of_lags();
  }
  /// Of one cell's tally.
  [[nodiscard]] std::int64_t moment_count() const { return columns() + ending_count() + estimate_count; }
  /// The rows of the timed table that a slice reads.
  [[nodiscard]] Span timed_rows(Span ticks) const {
    if (timed.empty()) return {};
    return clock < 0 ? ticks : Span{0, last_clock + 1};
  }
  /// [cell][histogram]
  [[nodiscard]] std::vector<model::BinRange> bin_ranges(Span some_cells) const;
};

model::BinRange bin_range(Interval range, int bins, bool logarithmic);

}  // namespace jostle
