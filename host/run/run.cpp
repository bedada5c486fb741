#include "host/run/run.hpp"

#include "host/files/final_states.hpp"
#include "host/files/saved_work.hpp"
#include "host/run/crew.hpp"
#include "host/run/pilot.hpp"
#include "host/run/progress_meter.hpp"
#include "host/run/teamwork.hpp"
#include "host/study/option_table.hpp"
#include "host/support/text.hpp"
#include "jostle/files.hpp"

namespace jostle {
namespace {

/// What each member adds to the team's running sum.
enum Signal : std::uint8_t { kTicksDone, kBusy, kStopped, kWantsPause, kUnfinished };

class Run {
 public:
  Run(Plan& plan, Shard shard, const Execution& execution, Team& team)
      : plan_(plan),
        shard_(shard),
        execution_(execution),
        team_(team),
        own_(share_of(plan, shard)),
        ledger_{Forest(plan)} {}

  Outcome complete(const Hiring& hiring, const Forest::Harvest& harvest) && {
    ledger_.done.harvest_into(harvest);
    check_same_study();
    together(team_, [&] { begin(hiring); });
    const double total =
        static_cast<double>(plan_.cells) * static_cast<double>(own_.size()) * static_cast<double>(plan_.ticks());
    team_.begin_sum({ledger_.ticks_left(plan_)});
    const double to_do = team_.finish_sum(true).value_or(Team::Totals{})[0];
    ProgressMeter meter(execution_, total, total - to_do);

    Workforce workforce;
    together(team_, [&] {
      workforce = hiring(plan_, to_do / team_.size());
      if (to_do > 0 && team_.rank() != 0) final_.open_file();
    });
    Crew crew(plan_, std::move(workforce.runners), final_.sink());
    for (bool unfinished = to_do > 0; unfinished;) unfinished = run_round(crew, meter);
    together(team_, [&] {
      if (team_.rank() == 0) final_.finish_file();
      meter.finish();
    });
    const double updates = to_do / static_cast<double>(plan_.ticks()) * static_cast<double>(plan_.study.steps);
    if (to_do < total) workforce.description += fmt::format(", resumed at {:.0f}%,", 100 - 100 * to_do / total);
    if (team_.size() > 1)
      workforce.description = fmt::format("{} ranks, the first on {}", team_.size(), workforce.description);
    return {std::move(ledger_), final_.take_states(), {workforce.description, watch_.seconds(), updates}};
  }

 private:
  [[nodiscard]] bool has_checkpoint() const { return !execution_.checkpoint.empty(); }

  void check_same_study() {
    if (team_.size() == 1) return;
    const std::string mine = study_to_json(plan_.study) + execution_.final.string();
    std::string first = mine;
    team_.broadcast(0, first);
    together(team_, [&] {
      if (first != mine) refuse("its study is not that of rank 0");
    });
  }

  void begin(const Hiring& hiring) {
    check_execution(execution_);
    require_memory_for_result(plan_);
    if (execution_.keep_final && (has_checkpoint() || team_.size() > 1)) {
      refuse("final states cannot be kept in memory across checkpoints or ranks; give final a file name");
    }
    if (team_.rank() != 0) return;
    final_.check();
    if (has_checkpoint()) check_checkpoint_path(execution_);
    if (has_checkpoint() && std::filesystem::exists(execution_.checkpoint)) {
      const SavedWork saved = open_checkpoint(execution_, plan_, shard_);
      ledger_ = saved.ledger(plan_);
      final_.resume(saved.final_mark(), ledger_.pending.empty());
      return;
    }
    if (execution_.stop_token.stop_requested()) throw Interrupted();
    plan_.histogram_ranges = find_histogram_ranges(plan_, execution_, hiring);
    ledger_.pending = tasks_for(plan_, own_);
    final_.create();
  }

  /// Works until all is done or a checkpoint is due. Returns whether work remains.
  bool run_round(Crew& crew, ProgressMeter& meter) {
    scatter(team_, plan_, ledger_);
    const Stopwatch round;
    // The work is sound after the callback has thrown, so it is still saved.
    std::exception_ptr failure;
    std::exception_ptr callback_failure;
    const auto attempt = [](std::exception_ptr& caught, const std::function<void()>& step) {
      try {
        if (!caught) step();
      } catch (...) {
        caught = std::current_exception();
      }
    };
    const auto share = [&](const std::exception_ptr& caught) {
      together(team_, [&] {
        if (caught) std::rethrow_exception(caught);
      });
    };
    bool summing = false;
    Team::Totals totals{};
    // Members add up their state again and again, without waiting for one another, until none is busy.
    const auto confer = [&](bool busy) {
      attempt(callback_failure, [&] { meter.update(totals[kTicksDone]); });
      const bool due = has_checkpoint() && round.seconds() >= execution_.checkpoint_every;
      const bool stopped = execution_.stop_token.stop_requested();
      const bool pause = due || stopped || failure || callback_failure;
      const auto flag = [](bool set) { return set ? 1.0 : 0.0; };
      if (!summing) {
        team_.begin_sum(
            {crew.ticks_done(), flag(busy), flag(stopped), flag(pause), flag(busy || !ledger_.pending.empty())});
      }
      const std::optional<Team::Totals> sum = team_.finish_sum(!busy);
      summing = !sum;
      if (sum) totals = *sum;
      return !pause && totals[kWantsPause] == 0;
    };
    attempt(failure, [&] {
      crew.work(ledger_, [&] { return confer(true); });
      if (has_checkpoint() || team_.size() > 1) final_.flush();
    });
    do {
      confer(false);
    } while (totals[kBusy] > 0);

    share(failure);
    gather(team_, plan_, ledger_);
    together(team_, [&] {
      if (team_.rank() != 0 || !has_checkpoint()) return;
      save_checkpoint(execution_.checkpoint, plan_, shard_, final_.mark(ledger_.pending.empty()), ledger_);
      std::filesystem::remove(pilot_checkpoint(execution_));
      final_.keep_if_unfinished();
    });
    share(callback_failure);
    if (totals[kUnfinished] > 0 && totals[kStopped] > 0) {
      throw has_checkpoint()
          ? Interrupted(fmt::format("interrupted; the same command resumes from {}", execution_.checkpoint.string()))
          : Interrupted();
    }
    return totals[kUnfinished] > 0;
  }

  Stopwatch watch_;
  Plan& plan_;
  Shard shard_;
  const Execution& execution_;
  Team& team_;
  Span own_;
  Ledger ledger_;
  FinalStateWriter final_{plan_, shard_, execution_};
};

}  // namespace

Outcome run(Plan& plan, Shard shard, const Execution& execution, Team& team, const Hiring& hiring,
            const Forest::Harvest& harvest) {
  const Hiring as_asked = [&](const Plan& of, double ticks) { return hire(of, ticks, execution, team); };
  return Run(plan, shard, execution, team).complete(hiring ? hiring : as_asked, harvest);
}

}  // namespace jostle
