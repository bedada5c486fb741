#include "host/run/run.hpp"

#include <algorithm>

#include "host/run/collective.hpp"
#include "host/run/final_states.hpp"
#include "host/run/pilot.hpp"
#include "host/run/progress_meter.hpp"
#include "host/run/rounds.hpp"
#include "host/run/saved_work.hpp"
#include "host/study/option_table.hpp"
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
  Run(Plan& plan, Shard shard, const Execution& execution, Communicator& ranks)
      : plan_(plan),
        shard_(shard),
        execution_(execution),
        ranks_(ranks),
        own_(share_of(plan, shard)),
        ledger_{Forest(plan)} {}

  Outcome complete(const RunnerFactory& factory, const Forest::CellSink& on_cell_done) && {
    ledger_.done.send_finished_cells_to(on_cell_done);
    check_same_study();
    collectively(ranks_, [&] { begin(factory); });
    const double total =
        static_cast<double>(plan_.cells) * static_cast<double>(own_.size()) * static_cast<double>(plan_.ticks());
    const double to_do = sum_over_ranks(ranks_, ledger_.ticks_left(plan_));
    ProgressMeter meter(execution_, total, total - to_do);

    Runners runners =
        factory ? factory(plan_, to_do) : choose_runners({plan_, to_do / ranks_.size()}, execution_, ranks_);
    collectively(ranks_, [&] {
      if (to_do > 0 && ranks_.rank() != 0) final_.open_file();
    });
    Rounds rounds(plan_, execution_, ranks_, std::move(runners), final_.sink(), meter);
    for (bool unfinished = to_do > 0; unfinished;) unfinished = run_round(rounds);
    collectively(ranks_, [&] {
      if (ranks_.rank() == 0) final_.finish_file();
      meter.finish();
    });
    const double updates = to_do / static_cast<double>(plan_.ticks()) * static_cast<double>(plan_.study.steps);
    std::string description = describe_ranks(gather_texts(ranks_, rounds.description()));
    if (to_do < total)
      description +=
          fmt::format("{} resumed at {:.0f}%,", description.ends_with(',') ? "" : ",", 100 - 100 * to_do / total);
    return {std::move(ledger_), final_.take_states(), {description, watch_.seconds(), updates}};
  }

 private:
  [[nodiscard]] bool has_checkpoint() const { return !execution_.checkpoint.empty(); }

  void check_same_study() {
    if (ranks_.size() == 1) return;
    const std::string mine = study_to_json(plan_.study) + execution_.final.string();
    std::string first = mine;
    ranks_.broadcast(0, first);
    collectively(ranks_, [&] {
      if (first != mine) refuse("its study is not that of rank 0");
    });
  }

  void begin(const RunnerFactory& factory) {
    check_execution(execution_);
    require_memory_for_result(plan_);
    if (execution_.keep_final && (has_checkpoint() || ranks_.size() > 1)) {
      refuse("final states cannot be kept in memory across checkpoints or ranks; give final a file name");
    }
    if (ranks_.rank() != 0) return;
    final_.check();
    if (has_checkpoint()) check_checkpoint_path(execution_);
    if (has_checkpoint() && std::filesystem::exists(execution_.checkpoint)) {
      const SavedWork saved = open_checkpoint(execution_, plan_, shard_);
      ledger_ = saved.ledger(plan_);
      final_.resume(saved.final_mark(), ledger_.pending.empty());
      return;
    }
    if (execution_.stop_token.stop_requested()) throw Interrupted();
    plan_.histogram_ranges = find_histogram_ranges(plan_, execution_, factory);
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
      throw has_checkpoint()
          ? Interrupted(fmt::format("interrupted; the same command resumes from {}", execution_.checkpoint.string()))
          : Interrupted();
    }
    return end.unfinished;
  }

  void save() {
    save_checkpoint(execution_.checkpoint, plan_, shard_, final_.mark(ledger_.pending.empty()), ledger_);
    std::filesystem::remove(pilot_checkpoint(execution_));
    final_.keep_if_unfinished();
  }

  Stopwatch watch_;
  Plan& plan_;
  Shard shard_;
  const Execution& execution_;
  Communicator& ranks_;
  Span own_;
  Ledger ledger_;
  FinalStateWriter final_{plan_, shard_, execution_};
};

}  // namespace

Outcome run(Plan& plan, Shard shard, const Execution& execution, Communicator& ranks, const RunnerFactory& factory,
            const Forest::CellSink& on_cell_done) {
  return Run(plan, shard, execution, ranks).complete(factory, on_cell_done);
}

}  // namespace jostle
