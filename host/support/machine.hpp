// What this process may use of its machine.
#pragma once

#include <vector>

namespace jostle {

/// From the affinity mask, where a cluster's scheduler puts its allocation.
std::vector<int> allowed_cores();
int usable_cores();

}  // namespace jostle
