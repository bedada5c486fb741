// How the ranks on one machine divide its cores and cards. Each rank works out the same division from all their lists.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace jostle {

/// By local rank, the names of the cores or cards that it may use.
using ResourceLists = std::vector<std::vector<std::string>>;

/// The positions in its own list of those that a rank gets. The ranks take turns, so that none goes to two ranks, and
/// some ranks get nothing if there are too few. A name that a rank lists twice counts as two.
std::vector<std::size_t> share_of_machine(const ResourceLists& lists, std::size_t rank);

}  // namespace jostle
