#include "host/run/machine_share.hpp"

#include <algorithm>
#include <map>

namespace jostle {

std::vector<std::size_t> share_of_machine(const ResourceLists& lists, std::size_t rank) {
  std::map<std::string, std::ptrdiff_t> taken;
  std::vector<std::size_t> next(lists.size());
  std::vector<std::size_t> mine;
  while (next[rank] < lists[rank].size()) {
    for (std::size_t turn = 0; turn < lists.size(); ++turn) {
      const std::vector<std::string>& list = lists[turn];
      std::size_t& at = next[turn];
      const auto is_free = [&] { return std::count(list.data(), &list[at] + 1, list[at]) > taken[list[at]]; };
      while (at < list.size() && !is_free()) ++at;
      if (at == list.size()) continue;
      ++taken[list[at]];
      if (turn == rank) mine.push_back(at);
      ++at;
    }
  }
  return mine;
}

}  // namespace jostle
