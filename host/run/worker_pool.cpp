#include "host/run/worker_pool.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>
#include <utility>

#include "host/support/float_mode.hpp"

namespace jostle {

namespace {

double share_of_each(std::size_t runners, double width) {
  return runners == 1 ? std::numeric_limits<double>::infinity() : width / static_cast<double>(runners);
}

double width_of(const Plan& plan, const std::vector<Task>& tasks) {
  double width = 0;
  for (const Task& task : tasks) width += task.width(plan);
  return width;
}

}  // namespace

WorkerSizes sizes_of(const Plan& plan, std::span<const std::unique_ptr<Runner>> runners, double width) {
  const Budget budget = runners[0]->budget();
  return {static_cast<int>(runners.size()), budget, task_size(plan, budget, share_of_each(runners.size(), width))};
}

void WorkerPool::work(std::span<const std::unique_ptr<Runner>> runners, Ledger& ledger,
                      const std::function<bool()>& keep_going) {
  if (runners.empty()) return;
  ledger_ = &ledger;
  pausing_ = false;
  const double width = width_of(plan_, ledger.pending);
  share_ = share_of_each(runners.size(), width);
  const StretchSize size = choose_stretch_size(plan_, plan_.trajectories.size(), sizes_of(plan_, runners, width));
  while (!ledger.pending.empty() && !pausing_) {
    const Stretch stretch = next_stretch(plan_, ledger, size);
    queue_ = take_tasks(plan_, ledger, stretch);
    end_tick_ = stretch.ticks.end;
    work_through_queue(runners, keep_going);
    // Those that were begun come next, so that few hold state.
    ledger.pending.insert(ledger.pending.begin(), std::move_iterator(queue_.begin()), std::move_iterator(queue_.end()));
    if (failure_) std::rethrow_exception(failure_);
    if (end_tick_ < plan_.ticks()) finish_rows(plan_, ledger, stretch, static_cast<int>(runners.size()));
  }
  if (gpu_failure_) std::rethrow_exception(std::exchange(gpu_failure_, {}));
}

void WorkerPool::work_through_queue(std::span<const std::unique_ptr<Runner>> runners,
                                    const std::function<bool()>& keep_going) {
  workers_ = working_ = runners.size();
  const auto keep_all_going = [&] {
    if (!keep_going()) pausing_ = true;
    return !pausing_;
  };
  std::vector<std::jthread> helpers;
  try {
    for (std::size_t i = 1; i < runners.size(); ++i) {
      helpers.emplace_back([this, runners, i] { work_as(*runners[i], [this] { return !pausing_; }); });
    }
    work_as(*runners[0], keep_all_going);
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
}

void WorkerPool::work_as(Runner& runner, const std::function<bool()>& keep_going) {
  const StandardFloatMode mode;
  std::exception_ptr failure;
  try {
    const TaskSize size = task_size(plan_, runner.budget(), share_);
    while (std::optional<Turn> turn = take(size)) {
      run(runner, std::move(*turn), keep_going);
      if (pausing_ || !keep_going()) break;
    }
  } catch (const GpuFailure&) {
    const std::scoped_lock lock(mutex_);
    gpu_failure_ = std::current_exception();
    pausing_ = true;
  } catch (...) {
    failure = std::current_exception();
    pausing_ = true;
  }
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = failure;
  --working_;
  finished_.notify_one();
}

bool WorkerPool::is_last_wave(TaskSize size) const {
  return width_of(plan_, queue_) < static_cast<double>(workers_ + 1) * static_cast<double>(size.trajectories);
}

std::optional<WorkerPool::Turn> WorkerPool::take(TaskSize size) {
  const std::scoped_lock lock(mutex_);
  std::vector<Task>& pending = queue_;
  if (pending.empty()) return std::nullopt;
  const bool takes_turns = size.ticks_per_turn > 0 && is_last_wave(size);
  // The longest goes first, so that all end together.
  if (takes_turns) std::ranges::sort(pending, {}, [&](const Task& task) { return task.ticks_left(plan_); });
  Task task = std::move(pending.back());
  pending.pop_back();
  // Cells first, so that each finishes, and frees its partial results, before many others start.
  if (task.cells.size() > size.cells) pending.push_back(task.split_cells(plan_, size.cells));
  while (task.trajectories(plan_).size() > size.trajectories) pending.push_back(task.split_trajectories(plan_));
  const std::int64_t end_tick =
      takes_turns && !pending.empty() ? std::min(task.tick + size.ticks_per_turn, end_tick_) : end_tick_;
  return Turn{std::move(task), end_tick};
}

void WorkerPool::put_back(Task task, std::vector<Task>& tasks) {
  const std::scoped_lock lock(mutex_);
  tasks.push_back(std::move(task));
}

void WorkerPool::advance(Runner& runner, Task& task, std::int64_t end_tick, const std::function<bool()>& keep_going) {
  const Span trajectories = task.trajectories(plan_);
  if (task.tick > 0) runner.set_state(std::move(task.state));
  while (std::ssize(task.tallies) < task.cells.size()) task.tallies.emplace_back(plan_);
  SlicePacer pacer(plan_, runner.budget(), task.cells.size(), trajectories.size());
  const auto slice_from = [&](std::int64_t tick) {
    const Span ticks = pacer.next({tick, end_tick});
    return Slice{task.cells, trajectories, ticks, ticks.end < plan_.ticks() || sink_ || plan_.ending_count() > 0};
  };
  bool last = false;
  bool next_is_queued = false;
  do {
    const Slice slice = slice_from(task.tick);
    const Span ticks = slice.ticks;
    last = ticks.end == plan_.ticks();
    // A GPU works on the next slice while the host takes in this one.
    next_is_queued = (next_is_queued || runner.queue(slice)) && ticks.end < end_tick && keep_going() &&
                     runner.queue(slice_from(ticks.end));
    const std::int64_t survivors = runner.run(slice, task.tallies, {});
    pacer.note_survivors(ticks, survivors);
    if (trajectories == plan_.trajectories) {
      for (Tally& tally : task.tallies) tally.thin_sketches(plan_, plan_.rows_in(ticks));
    }
    // Once all have stopped, only the last tick is left to run, for its endings.
    task.tick = survivors > 0 || last ? ticks.end : plan_.study.steps;
    ticks_done_ += task.width(plan_) * static_cast<double>(task.tick - ticks.begin);
  } while (next_is_queued || (task.tick < end_tick && keep_going()));
  if (!last || sink_) task.state = runner.state();
  if (!last) return;
  if (sink_) sink_(task, plan_.state_table(task.state.data(), trajectories.size()));
  task.state = std::vector<double>();
}

void WorkerPool::split(Runner& runner, Task& task, const std::function<bool()>& keep_going) {
  const double before = task.ticks_left(plan_);
  Splitting(plan_, runner, pilots_).advance(task, keep_going);
  ticks_done_ += before - task.ticks_left(plan_);
}

void WorkerPool::run(Runner& runner, Turn turn, const std::function<bool()>& keep_going) {
  Task& task = turn.task;
  std::optional<Task> as_taken = runner.may_fail() ? std::optional(task) : std::nullopt;
  try {
    if (task.tick < plan_.ticks()) advance(runner, task, turn.end_tick, keep_going);
    if (task.tick >= plan_.ticks() && task.tick < plan_.ticks_of_work()) split(runner, task, keep_going);
  } catch (const GpuFailure&) {
    ticks_done_ -= as_taken.value().ticks_left(plan_) - task.ticks_left(plan_);
    put_back(std::move(*as_taken), ledger_->pending);
    throw;
  }
  if (turn.end_tick < end_tick_) return put_back(std::move(task), queue_);
  if (task.tick < plan_.ticks_of_work()) return put_back(std::move(task), ledger_->pending);
  for (std::int64_t cell = task.cells.begin; cell < task.cells.end; ++cell) {
    ledger_->done.add(cell, {task.subtree, std::move(task.tallies[cell - task.cells.begin])}, runner.merge_function());
  }
}

}  // namespace jostle
