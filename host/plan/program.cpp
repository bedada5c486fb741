#include "host/plan/program.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "host/support/each_of.hpp"

namespace jostle {

std::vector<int> Program::starts() const { return each_of(slots, &Slot::start); }
std::vector<int> Program::nexts() const { return each_of(slots, &Slot::next); }

std::vector<int> Program::watched_slots() const {
  std::vector<int> watched;
  for (const Slot& slot : slots) {
    if (slot.is_watched) watched.append_range(std::views::iota(slot.first, slot.first + slot.length));
  }
  return watched;
}

int Program::slot_at(int first) const {
  return static_cast<int>(std::ranges::lower_bound(slots, first, {}, &Slot::first) - slots.begin());
}

std::vector<int> Program::outputs(bool has_row) const {
  std::vector<int> all = exits;
  all.append_range(summed);
  all.append_range(traced);
  if (has_row) all.append_range(observed);
  all.append_range(nexts());
  return all;
}

std::vector<int> Program::nodes_of_sample(int mean) const {
  std::set<int> found;
  for (std::vector<int> waiting{nodes[mean].operands[0]}; !waiting.empty();) {
    const int id = waiting.back();
    waiting.pop_back();
    if (nodes[id].varies_by_sample() && found.insert(id).second) waiting.append_range(nodes[id].used());
  }
  return {found.begin(), found.end()};
}

}  // namespace jostle
