#include "host/run/level_pilot.hpp"

#include <algorithm>
#include <chrono>

#include "host/study/limits.hpp"

namespace jostle {
namespace {

constexpr std::int64_t kPassing = kWalkers / 5;
/// With fewer at the exit, the last stage's count is too small to go by.
constexpr std::int64_t kFewestArriving = kWalkers / 100;
/// Enough for a probability of 1e-100.
constexpr std::size_t kMostStages = 150;

}  // namespace

LevelPilot::LevelPilot(std::int64_t cell) : at_start_{cell, {0, kWalkers}, true} {}

const Levels* LevelPilot::find(StageRunner& runner, const std::function<bool()>& keep_going) {
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(10))) {
    if (!keep_going()) return nullptr;
  }
  if (!is_done() && at_start_.state.empty()) runner.start(at_start_);
  while (!is_done()) {
    const bool explores = std::ssize(levels_.values) == at_start_.stage;
    if (!under_way_) runner.set_level(under_way_.emplace(at_start_), explores ? kNoLevel : levels_.values.back());
    if (!runner.run(*under_way_, keep_going)) return nullptr;
    if (explores) {
      choose_level(runner.plan(), runner.table_of(*under_way_));
    } else {
      runner.copy_those_that_passed(*under_way_);
      at_start_ = std::move(*under_way_);
    }
    under_way_.reset();
    if (!is_done() && !keep_going()) return nullptr;
  }
  at_start_.state = std::vector<double>();
  return &levels_;
}

void LevelPilot::choose_level(const StagePlan& plan, StateTable explored) {
  const auto infinity = math::infinity<double>();
  std::vector<double> best;
  std::int64_t arrived = 0;
  for (std::int64_t i = 0; i < kWalkers; ++i) {
    const bool has_arrived = explored.exit_taken(0, i) == plan.rare_exit;
    arrived += has_arrived ? 1 : 0;
    best.push_back(has_arrived ? infinity : explored.at(0, plan.best_slot, i));
  }
  std::ranges::sort(best);
  auto level = best.end() - kPassing;
  // Where most share one score, as they may at the start, it would hardly thin them out.
  const bool is_common = best[kWalkers / 2] == *level || (!levels_.values.empty() && *level <= levels_.values.back());
  if (is_common) level = std::ranges::upper_bound(best, *level);
  const bool is_last = level == best.end() || *level == infinity || levels_.values.size() + 1 == kMostStages;
  levels_.values.push_back(is_last ? kNoLevel : *level);
  levels_.stalled = is_last && arrived < kFewestArriving;
}

}  // namespace jostle
