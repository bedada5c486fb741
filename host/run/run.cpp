#include "host/run/run.hpp"

#include <algorithm>

#include "host/run/collective.hpp"
#include "host/run/final_states.hpp"
#include "host/run/memory_guard.hpp"
#include "host/run/progress_meter.hpp"
#include "host/run/rounds.hpp"
#include "host/run/saved_work.hpp"
#include "host/study/option_table.hpp"
#include "host/study/unused_options.hpp"
#include "host/support/text.hpp"
#include "jostle/files.hpp"

namespace jostle {
namespace {

/// Such as "3 ranks (1 on cuda (H100); 2 on cpu (AVX3, 8 threads))".
std::string describe_ranks(const std::vector<std::string>& each) {
  if (each.size() <= 1) return each.empty() ? "" : each[0];
  std::vector<std::string> kinds;
  for (auto text = each.begin(); text != each.end(); ++text) {
    if (std::ranges::find(each, *text) != text) continue;
    const std::string_view kind = text->ends_with(',') ? std::string_view(*text).substr(0, text->size() - 1) : *text;
    kinds.push_back(fmt::format("{} on {}", std::ranges::count(each, *text), kind));
  }
  return fmt::format("{} ranks ({})", each.size(), fmt::join(kinds, "; "));
}

class Run {
 public:
  Run(Plan& plan, const Execution& execution, Communicator& ranks, const RunSetup& setup)
      : plan_(plan),
        shard_(setup.shard),
        execution_(execution),
        ranks_(ranks),
        setup_(setup),
        own_(share_of(plan, shard_)),
        ledger_{Forest(plan)} {}

  Outcome complete() && {
    check_same_study();
    collectively(ranks_, [&] { begin(); });
    const double total = static_cast<double>(plan_.cells) * static_cast<double>(own_.size()) *
                         static_cast<double>(plan_.ticks_of_work());
    const double to_do = sum_over_ranks(ranks_, ledger_.ticks_left(plan_));
    ProgressMeter meter(execution_, total, total - to_do);

    Runners runners = setup_.factory ? setup_.factory(plan_, to_do)
                                     : choose_runners({plan_, to_do / ranks_.size()}, execution_, ranks_);
    std::string partial_file = final_.partial_file();
    ranks_.broadcast(0, partial_file);
    collectively(ranks_, [&] {
      if (to_do > 0 && !runners.all.empty()) check_memory(runners);
      if (to_do > 0 && ranks_.rank() != 0) final_.open_file(partial_file);
    });
    if (!holds_cells()) ledger_.done.send_finished_cells_to(setup_.on_cell_done);
    Rounds rounds(plan_, execution_, ranks_, std::move(runners), final_.sink(), meter);
    for (bool unfinished = to_do > 0; unfinished;) unfinished = run_round(rounds);
    collectively(ranks_, [&] {
      if (ranks_.rank() == 0) final_.finish_file();
      meter.finish();
    });
    for (std::int64_t cell = 0; cell < plan_.cells && holds_cells() && setup_.on_cell_done && ranks_.rank() == 0;
         ++cell)
      setup_.on_cell_done(cell, ledger_.done.take(cell));
    const double updates = to_do / static_cast<double>(plan_.ticks_of_work()) * static_cast<double>(plan_.study.steps);
    std::string description = describe_ranks(gather_texts(ranks_, rounds.description()));
    if (to_do < total)
      description +=
          fmt::format("{} resumed at {:.0f}%,", description.ends_with(',') ? "" : ",", 100 - 100 * to_do / total);
    return {std::move(ledger_), final_.take_states(), {description, watch_.seconds(), updates}};
  }

 private:
  [[nodiscard]] bool has_checkpoint() const { return !execution_.checkpoint.empty(); }

  /// With nothing to save or to send, the workers hand over each cell as it finishes.
  [[nodiscard]] bool holds_cells() const { return has_checkpoint() || ranks_.size() > 1 || !setup_.on_cell_done; }

  void check_memory(const Runners& runners) const {
    // A rank's share begins and ends inside a cell.
    const std::int64_t split_between_ranks = ranks_.size() > 1 ? std::min<std::int64_t>(plan_.cells, 2) : 0;
    require_memory_for_run(plan_, {.workers = sizes_of(plan_, runners.all,
                                                       static_cast<double>(plan_.cells) *
                                                           static_cast<double>(own_.size()) / ranks_.size()),
                                   .trajectories = own_.size(),
                                   .unfinished_cells = own_ == plan_.trajectories ? split_between_ranks : plan_.cells,
                                   .holds_cells = holds_cells(),
                                   .keeps_final = execution_.keep_final});
  }

  void check_same_study() {
    if (ranks_.size() == 1) return;
    const std::string mine = study_to_json(plan_.study) + execution_.final.string();
    std::string first = mine;
    ranks_.broadcast(0, first);
    collectively(ranks_, [&] {
      if (first != mine) refuse("its study is not that of rank 0");
    });
  }

  void begin() {
    check_execution(execution_);
    if (execution_.keep_final && (has_checkpoint() || ranks_.size() > 1)) {
      refuse("final states cannot be kept in memory across checkpoints or ranks; give final a file name");
    }
    if (ranks_.rank() != 0) return;
    final_.check();
    if (has_checkpoint()) check_checkpoint_path(execution_);
    checkpoint_lock_.emplace(execution_.checkpoint);
    final_lock_.emplace(execution_.final);
    if (has_checkpoint() && std::filesystem::exists(execution_.checkpoint)) {
      const SavedWork saved = open_checkpoint(execution_, plan_, shard_);
      ledger_ = saved.ledger(plan_);
      saved.require_todays_bits(plan_, ledger_);
      final_.resume(saved.final_mark(), ledger_.pending.empty());
      return;
    }
    if (execution_.stop_token.stop_requested()) throw Interrupted();
    if (setup_.find_ranges) plan_.histogram_ranges = setup_.find_ranges();
    ledger_.pending = tasks_for(plan_, own_);
    final_.create();
  }

  /// Returns whether work remains.
  bool run_round(Rounds& rounds) {
    scatter(ranks_, plan_, ledger_, rounds.speed());
    const Rounds::End end = rounds.run(ledger_);
    collectively(ranks_, [&] {
      if (end.failure) std::rethrow_exception(end.failure);
      if (has_checkpoint() || ranks_.size() > 1) final_.flush();
    });
    gather(ranks_, plan_, ledger_);
    collectively(ranks_, [&] {
      if (ranks_.rank() == 0 && has_checkpoint()) save();
      if (end.interruption) std::rethrow_exception(end.interruption);
    });
    if (end.unfinished && end.stop_requested) {
      if (!has_checkpoint()) throw Interrupted();
      throw Interrupted(
          save_failed_ ? "interrupted, and the work since the last good checkpoint could not be saved"
                       : fmt::format("interrupted; the same command resumes from {}", execution_.checkpoint.string()));
    }
    return end.unfinished;
  }

  /// A checkpoint only insures the run, so the run goes on without it.
  void save() {
    const FinalMark mark = final_.mark(ledger_.pending.empty());
    try {
      save_work(execution_.checkpoint, SavedWork::Kind::checkpoint, plan_, shard_, mark, ledger_);
    } catch (const Failure& failure) {
      if (!std::exchange(save_failed_, true))
        warn(execution_, fmt::format("The checkpoint was not saved: {}.", failure.what()));
      return;
    }
    save_failed_ = false;
    std::error_code ignored;
    std::filesystem::remove(pilot_checkpoint(execution_), ignored);
    final_.keep_if_unfinished();
  }

  Stopwatch watch_;
  Plan& plan_;
  Shard shard_;
  const Execution& execution_;
  Communicator& ranks_;
  const RunSetup& setup_;
  std::optional<FileLock> checkpoint_lock_, final_lock_;
  bool save_failed_ = false;
  Span own_;
  Ledger ledger_;
  FinalStateWriter final_{plan_, shard_, execution_};
};

}  // namespace

Outcome run(Plan& plan, const Execution& execution, Communicator& ranks, const RunSetup& setup) {
  return Run(plan, execution, ranks, setup).complete();
}

std::filesystem::path pilot_checkpoint(const Execution& execution) {
  return execution.checkpoint.empty() ? "" : execution.checkpoint.string() + ".pilot";
}

}  // namespace jostle
