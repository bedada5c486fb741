#include "host/tally/forest.hpp"

#include <algorithm>

#include "host/support/text.hpp"

namespace jostle {

void Forest::add(std::int64_t cell, Root root, MergeNodes merge_nodes) {
  while (true) {
    // A sibling outside the study is empty, so the root is its own parent.
    while (!is_whole(root.subtree) && intersect(root.subtree.sibling().span(), ensemble_->trajectories).empty()) {
      root.subtree = root.subtree.parent();
    }
    if (is_whole(root.subtree)) root.tally.thin_sketches(*ensemble_, {0, ensemble_->rows.count()});
    if (is_whole(root.subtree) && on_cell_done_) return on_cell_done_(cell, root.tally);
    std::optional<Root> sibling = pair_up(cell, root);
    if (!sibling) return;
    // Merging outside the lock lets many threads do it at once.
    if (sibling->subtree.start < root.subtree.start) std::swap(root, *sibling);
    root.subtree = root.subtree.parent();
    const bool is_in_float32 = ensemble_->single && root.subtree.level <= model::kSinglePrecisionLevels;
    root.tally.merge_with(std::move(sibling->tally), merge_nodes, is_in_float32 ? ensemble_->columns() : 0);
  }
}

void Forest::add(Forest other) {
  for (std::int64_t cell = 0; cell < ensemble_->cells; ++cell) {
    for (Root& root : other.roots_[cell]) add(cell, std::move(root));
  }
}

std::optional<Forest::Root> Forest::pair_up(std::int64_t cell, Root& root) {
  const std::scoped_lock lock(*mutex_);
  std::vector<Root>& roots = roots_[cell];
  for (const Root& other : roots) {
    const Span twice = intersect(intersect(other.subtree.span(), root.subtree.span()), ensemble_->trajectories);
    if (!twice.empty()) refuse("trajectories {} to {} occur twice", twice.begin, twice.end - 1);
  }
  const auto found =
      is_whole(root.subtree) ? roots.end() : std::ranges::find(roots, root.subtree.sibling(), &Root::subtree);
  if (found == roots.end()) {
    roots.push_back(std::move(root));
    return std::nullopt;
  }
  Root sibling = std::move(*found);
  roots.erase(found);
  return sibling;
}

Tally Forest::take(std::int64_t cell) {
  std::vector<Root> roots = std::move(roots_[cell]);
  if (roots.size() != 1 || !is_whole(roots[0].subtree)) refuse("some trajectories of cell {} are missing", cell);
  return std::move(roots[0].tally);
}

}  // namespace jostle
