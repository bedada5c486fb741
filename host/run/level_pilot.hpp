// Places the levels of one cell's splitting, on streams of its own. Every process that needs them finds the same ones.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "host/run/stage_runner.hpp"

namespace jostle {

struct Levels {
  /// One for each stage. The last is kNoLevel.
  std::vector<double> values;
  /// The score stopped rising short of the exit.
  bool stalled = false;
};

class LevelPilot {
 public:
  explicit LevelPilot(std::int64_t cell);

  /// Null if it had to pause. Any thread may go on from there.
  const Levels* find(StageRunner& runner, const std::function<bool()>& keep_going);

 private:
  [[nodiscard]] bool is_done() const { return !levels_.values.empty() && math::is_nan(levels_.values.back()); }
  void choose_level(const StagePlan& plan, StateTable explored);

  std::timed_mutex mutex_;
  Levels levels_;
  /// A stage runs twice on the same draws: to see how far its walkers get, and then to the level that this suggests.
  Walkers at_start_;
  std::optional<Walkers> under_way_;
};

/// Safe to use from several threads.
class LevelPilots {
 public:
  LevelPilot& of_cell(std::int64_t cell) {
    const std::scoped_lock lock(mutex_);
    return pilots_.try_emplace(cell, cell).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::int64_t, LevelPilot> pilots_;
};

}  // namespace jostle
