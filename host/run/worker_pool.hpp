#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "host/backends/interface/runner.hpp"
#include "host/run/splitting.hpp"
#include "host/run/stretches.hpp"

namespace jostle {

/// For runners that have this many cells times trajectories to do between them.
WorkerSizes sizes_of(const Plan& plan, std::span<const std::unique_ptr<Runner>> runners, double width);

/// Runners that work through a ledger, each on a thread of its own. Each takes its next task when it is free, so
/// unequal ones all stay busy.
class WorkerPool {
 public:
  /// Gets a finished task with its last state. Called from several threads.
  using FinalStateSink = std::function<void(const Task&, StateTable)>;

  explicit WorkerPool(const Plan& plan, FinalStateSink sink = {}) : plan_(plan), sink_(std::move(sink)) {}

  /// Returns when nothing is pending, or soon after `keep_going` returns false, with begun tasks back in the ledger.
  /// The calling thread is one of the workers, and asks `keep_going` between its slices. After a GpuFailure, and no
  /// other exception, the ledger still holds every task.
  void work(std::span<const std::unique_ptr<Runner>> runners, Ledger& ledger, const std::function<bool()>& keep_going);

  /// Over all calls of work(), times cells and trajectories.
  [[nodiscard]] double ticks_done() const { return ticks_done_; }

 private:
  struct Turn {
    Task task;
    /// That of the stretch, unless other tasks are to have a turn before then.
    std::int64_t end_tick;
  };

  void work_through_queue(std::span<const std::unique_ptr<Runner>> runners, const std::function<bool()>& keep_going);
  void work_as(Runner& runner, const std::function<bool()>& keep_going);
  std::optional<Turn> take(TaskSize size);
  /// Whether the tasks that would wait after the next are too few to give one to each worker.
  [[nodiscard]] bool is_last_wave(TaskSize size) const;
  /// Puts the task back if it pauses, reaches the end of its turn, or loses its GPU.
  void run(Runner& runner, Turn turn, const std::function<bool()>& keep_going);
  /// Runs slices until the task ends or must pause, and then brings its state to the host if that is needed.
  void advance(Runner& runner, Task& task, std::int64_t end_tick, const std::function<bool()>& keep_going);
  void split(Runner& runner, Task& task, const std::function<bool()>& keep_going);
  void put_back(Task task, std::vector<Task>& tasks);

  const Plan& plan_;
  FinalStateSink sink_;
  LevelPilots pilots_;
  Ledger* ledger_ = nullptr;
  /// The tasks of the stretch in hand. The next is the last.
  std::vector<Task> queue_;
  std::int64_t end_tick_ = 0;
  double share_ = 0;
  std::atomic<double> ticks_done_ = 0;
  std::atomic<bool> pausing_ = false;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::size_t workers_ = 0, working_ = 0;
  std::exception_ptr failure_, gpu_failure_;
};

}  // namespace jostle
