// A round is the work between two meetings of the ranks: for a checkpoint, to share the rest out again, or at the end.
#pragma once

#include <exception>

#include "host/run/collective.hpp"
#include "host/run/placement.hpp"
#include "host/run/progress_meter.hpp"
#include "host/run/worker_pool.hpp"

namespace jostle {

/// One rank's side of the rounds.
class Rounds {
 public:
  struct End {
    /// Over all ranks.
    bool unfinished, stop_requested;
    /// What ends the run on this rank, but has left its ledger whole and worth saving.
    std::exception_ptr interruption;
    /// What has not.
    std::exception_ptr failure;
  };

  Rounds(const Plan& plan, const Execution& execution, Communicator& ranks, Runners runners,
         WorkerPool::FinalStateSink sink, ProgressMeter& meter);

  /// Works on this rank's ledger until all ranks have finished or paused. Every rank calls it.
  End run(Ledger& ledger);

  /// In ticks a second: as measured in the last round, or else as estimated.
  [[nodiscard]] double speed() const { return speed_; }
  [[nodiscard]] const std::string& description() const { return runners_.description; }

 private:
  void work(Ledger& ledger);
  void estimate_speed();
  /// Tells the other ranks and the callback how this one is doing, and returns whether to go on.
  bool report(bool busy, bool has_tasks);
  [[nodiscard]] bool should_share_work_again() const;

  const Plan& plan_;
  const Execution& execution_;
  Runners runners_;
  WorkerPool pool_;
  ProgressMeter& meter_;
  StatusExchange status_;
  Stopwatch since_start_, since_round_began_;
  double speed_ = 0;
  double ticks_before_round_ = 0, ticks_in_round_ = 0;
  End end_{};
};

}  // namespace jostle
