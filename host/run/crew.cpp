#include "host/run/crew.hpp"

#include <chrono>
#include <limits>
#include <thread>

#include "host/support/float_mode.hpp"

namespace jostle {

Crew::Crew(const Plan& plan, std::vector<std::unique_ptr<Runner>> runners, FinalStateSink sink)
    : plan_(plan), runners_(std::move(runners)), sink_(std::move(sink)) {}

void Crew::work(Ledger& ledger, const std::function<bool()>& keep_going) {
  ledger_ = &ledger;
  pausing_ = false;
  working_ = runners_.size();
  share_ = runners_.size() == 1 ? std::numeric_limits<double>::infinity() : 0;
  for (const Task& task : ledger.pending) share_ += task.width(plan_) / static_cast<double>(runners_.size());

  const auto keep_all_going = [&] {
    if (!keep_going()) pausing_ = true;
    return !pausing_;
  };
  std::vector<std::jthread> helpers;
  try {
    for (std::size_t i = 1; i < runners_.size(); ++i) {
      helpers.emplace_back([this, i] { work_as(*runners_[i], [this] { return !pausing_; }); });
    }
    work_as(*runners_[0], keep_all_going);
    std::unique_lock lock(mutex_);
    while (!finished_.wait_for(lock, std::chrono::milliseconds(10), [&] { return working_ == 0; })) {
      lock.unlock();
      keep_all_going();
      lock.lock();
    }
  } catch (...) {
    pausing_ = true;
    throw;
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Crew::work_as(Runner& runner, const std::function<bool()>& keep_going) {
  const StandardFloatMode mode;
  std::exception_ptr failure;
  try {
    const TaskSize size = task_size(plan_, runner.budget(), share_);
    while (std::optional<Task> task = take(size)) {
      if (!run(runner, *task, keep_going) || !keep_going()) break;
    }
  } catch (...) {
    failure = std::current_exception();
    pausing_ = true;
  }
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = failure;
  --working_;
  finished_.notify_one();
}

std::optional<Task> Crew::take(TaskSize size) {
  const std::scoped_lock lock(mutex_);
  std::vector<Task>& pending = ledger_->pending;
  if (pending.empty()) return std::nullopt;
  Task task = std::move(pending.back());
  pending.pop_back();
  // Cells first, so that each finishes, and frees its partial results, before many others start.
  if (task.cells.size() > size.cells) pending.push_back(task.split_cells(plan_, size.cells));
  while (task.trajectories(plan_).size() > size.trajectories) pending.push_back(task.split_trajectories(plan_));
  return task;
}

bool Crew::run(Runner& runner, Task& task, const std::function<bool()>& keep_going) {
  const Span trajectories = task.trajectories(plan_);
  if (task.tick > 0) runner.set_state(std::move(task.state));
  while (std::ssize(task.tallies) < task.cells.size()) task.tallies.emplace_back(plan_);
  const std::int64_t stride =
      ticks_per_slice(plan_, runner.budget(), task.cells.size(), trajectories.size(), plan_.has_quantiles());
  while (true) {
    const Span ticks{task.tick, std::min(task.tick + stride, plan_.ticks())};
    const bool last = ticks.end == plan_.ticks();
    const bool any_running =
        runner.run({task.cells, trajectories, ticks, !last || sink_ || plan_.ending_count() > 0}, task.tallies, {});
    // Once all have stopped, only the last tick is left to run, for its endings.
    task.tick = any_running || last ? ticks.end : plan_.study.steps;
    ticks_done_ += task.width(plan_) * static_cast<double>(task.tick - ticks.begin);
    if (last) break;
    if (!keep_going()) {
      task.state = runner.state();
      const std::scoped_lock lock(mutex_);
      ledger_->pending.push_back(std::move(task));
      return false;
    }
  }
  if (sink_) {
    std::vector<double> state = runner.state();
    sink_(task, plan_.state_table(state.data(), trajectories.size()));
  }
  for (std::int64_t cell = task.cells.begin; cell < task.cells.end; ++cell) {
    ledger_->done.add(cell, {task.subtree, std::move(task.tallies[cell - task.cells.begin])});
  }
  return true;
}

}  // namespace jostle
