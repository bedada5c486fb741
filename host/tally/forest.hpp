#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "host/tally/subtree.hpp"
#include "host/tally/tally.hpp"

namespace jostle {

/// A partial result: for each cell, the roots of its complete subtrees. Threads, launches, shards, ranks and
/// checkpoints all add their work here, in any order, and siblings merge as they meet.
class Forest {
 public:
  struct Root {
    Subtree subtree;
    Tally tally;
  };

  explicit Forest(const Ensemble& ensemble)
      : ensemble_(&ensemble),
        whole_(Subtree::around(ensemble.trajectories, ensemble.lowest_level())),
        roots_(ensemble.cells) {}

  using CellSink = std::function<void(std::int64_t cell, const Tally&)>;

  /// From now on, a finished cell goes there instead of being kept.
  void send_finished_cells_to(CellSink on_cell_done) { on_cell_done_ = std::move(on_cell_done); }

  /// Safe to call from several threads.
  void add(std::int64_t cell, Root root, MergeNodes merge_nodes = merge_one_by_one);
  void add(Forest other);

  [[nodiscard]] const std::vector<Root>& roots(std::int64_t cell) const { return roots_[cell]; }
  std::span<Root> roots(std::int64_t cell) { return roots_[cell]; }
  [[nodiscard]] bool is_whole(Subtree subtree) const { return subtree == whole_; }
  /// Removes a cell's finished tally. Throws InvalidInput if trajectories are missing.
  Tally take(std::int64_t cell);

 private:
  /// Gives back the root's sibling if it is here, and otherwise keeps the root.
  std::optional<Root> pair_up(std::int64_t cell, Root& root);

  const Ensemble* ensemble_;
  Subtree whole_;
  CellSink on_cell_done_;
  std::vector<std::vector<Root>> roots_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
};

}  // namespace jostle
