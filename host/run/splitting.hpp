// The estimate of a rare exit, which a task makes after its trajectories have run. Repeat r is a leaf of the merge, at
// the index of the study's trajectory number 4096 r, so it divides among threads, shards and ranks as that does.
#pragma once

#include "host/run/level_pilot.hpp"
#include "host/run/task.hpp"

namespace jostle {

class Splitting {
 public:
  Splitting(const Plan& plan, const Runner& like, LevelPilots& pilots)
      : plan_(plan), stages_(plan, like), pilots_(pilots) {}

  /// Moves the task's tick towards the end of its work, and keeps in its state how far it has come.
  void advance(Task& task, const std::function<bool()>& keep_going);

 private:
  /// Of the cell in hand.
  struct Progress {
    std::int64_t cells_done = 0;
    /// For each repeat, over the stages so far.
    std::vector<double> probabilities{}, updates{};
    Walkers walkers{};
  };

  [[nodiscard]] Progress progress_of(const Task& task, Span walkers) const;
  static std::vector<double> as_state(const Progress& progress);
  /// Returns whether it finished the cell.
  bool run_stages(Progress& progress, const Levels& levels, const std::function<bool()>& keep_going);
  void write_estimates(Progress& progress, const Levels& levels, Tally& tally) const;

  const Plan& plan_;
  StageRunner stages_;
  LevelPilots& pilots_;
};

}  // namespace jostle
