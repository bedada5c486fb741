// A validated study, in the form that back ends run.
#pragma once

#include <cstdint>
#include <vector>

#include "host/plan/program.hpp"
#include "host/plan/recording.hpp"
#include "host/support/span.hpp"
#include "jostle/model/counting.hpp"
#include "jostle/study.hpp"
#include "kernels/tables.hpp"

namespace jostle {

struct Plan {
  /// With its defaults filled in.
  Study study;
  Recording recording;
  Program program;
  std::int64_t cells = 1;
  Span trajectories;
  Rows rows{};
  std::vector<HistogramLayout> histograms;
  std::int64_t counters_per_row = 0;
  /// [cell][histogram]. A pilot run may be needed for these, so whoever starts or resumes a run fills them in.
  std::vector<Interval> histogram_ranges;

  [[nodiscard]] bool single() const { return study.precision == Precision::float32; }
  [[nodiscard]] bool has_stop() const { return program.stop >= 0; }
  [[nodiscard]] bool has_quantiles() const { return !study.quantiles.empty(); }
  [[nodiscard]] std::int64_t ticks() const { return study.steps + 1; }
  [[nodiscard]] std::int64_t observables() const { return std::ssize(program.observables); }
  [[nodiscard]] Span rows_in(Span ticks) const { return {rows.before(ticks.begin), rows.before(ticks.end)}; }
  /// The statistics of one cell that are taken row by row.
  [[nodiscard]] std::int64_t columns() const { return rows.count() * observables(); }

  [[nodiscard]] StateTable state_table(double* data, std::int64_t trajectories) const;
  [[nodiscard]] int state_slots() const { return state_table(nullptr, 0).slots(); }
  [[nodiscard]] Endings endings(StateTable state) const;
  [[nodiscard]] int ending_count() const { return state_slots() - program.state_size(); }
  /// [cell][histogram]
  [[nodiscard]] std::vector<model::BinRange> bin_ranges(Span cells) const;
  [[nodiscard]] std::vector<std::int64_t> recorded_steps() const;
};

/// Throws InvalidInput for any study that cannot be run.
Plan make_plan(const Study& study);

/// Of a study in a file, as the release that wrote it understood it. Later releases may refuse more.
Plan plan_of_stored(const Study& study, int numerics);

}  // namespace jostle
