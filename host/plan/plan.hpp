// A validated study: what back ends run, with the names that results need.
#pragma once

#include "host/plan/ensemble.hpp"
#include "host/plan/recording.hpp"
#include "jostle/study.hpp"

namespace jostle {

struct Plan : Ensemble {
  /// With its defaults filled in.
  Study study;
  Recording recording;

  [[nodiscard]] std::vector<std::int64_t> recorded_steps() const;
  /// The first variables of the state, which the final states hold.
  [[nodiscard]] std::span<const Variable> final_variables() const;
  /// The length of a record of them, with its stopping step and any exit.
  [[nodiscard]] int final_words() const;
  /// Where a task's count of ticks ends. Those after the last real one stand for the splitting of a rare exit.
  [[nodiscard]] std::int64_t ticks_of_work() const {
    constexpr std::int64_t kRunsInASplitting = 8;
    return ticks() * (estimate_count > 0 ? 1 + kRunsInASplitting : 1);
  }
  /// For a run that serves another purpose than the study's own statistics. It must be compiled again.
  void drop_counts_and_traces();
  /// Makes the program and its tables of the recording, as that is now. The histograms stay as they are.
  void compile();
};

/// Throws InvalidInput for any study that cannot be run.
Plan make_plan(const Study& study);

/// Whether it equals the program of a study that sets nothing but a functor and the precision.
bool is_default_program(const Program& program);

/// Of a study in a file, as the release that wrote it understood it. Later releases may refuse more.
Plan plan_of_stored(const Study& study, int numerics);

}  // namespace jostle
