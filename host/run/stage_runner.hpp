// One stage of multilevel splitting: walkers run until each reaches its level or fails, and those that passed are
// copied.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "host/backends/interface/runner.hpp"
#include "host/plan/stage_plan.hpp"

namespace jostle {

/// A level that no score reaches, so that only the rare exit passes.
inline const double kNoLevel = math::not_a_number<double>();

/// Those of some repeats in one cell, part of the way through a stage.
struct Walkers {
  std::int64_t cell = 0;
  Span indices;
  bool is_pilot = false;
  std::int64_t stage = 0;
  std::int64_t tick = StagePlan::kFirstTick;
  /// A StateTable.
  std::vector<double> state{};
};

class StageRunner {
 public:
  /// It runs on the hardware of `like`, whose state it spoils.
  StageRunner(const Plan& plan, const Runner& like) : plan_(plan), runner_(like.another_for(plan_)) {}

  [[nodiscard]] const StagePlan& plan() const { return plan_; }
  [[nodiscard]] StateTable table_of(Walkers& walkers) const {
    return plan_.state_table(walkers.state.data(), walkers.indices.size());
  }

  void start(Walkers& walkers);
  void set_level(Walkers& walkers, double level) const;
  /// Returns whether all have stopped, or false soon after `keep_going` does.
  bool run(Walkers& walkers, const std::function<bool()>& keep_going);
  /// Goes on to the next stage, with copies of those that passed. Returns the share that did in each repeat.
  std::vector<double> copy_those_that_passed(Walkers& walkers) const;

 private:
  [[nodiscard]] std::uint64_t seed_of(const Walkers& walkers) const;

  StagePlan plan_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace jostle
