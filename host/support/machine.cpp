#include "host/support/machine.hpp"

#include <sched.h>

#include <algorithm>
#include <array>

namespace jostle {
namespace {

struct AffinityMask {
  AffinityMask() { sched_getaffinity(0, sizeof sets, sets.data()); }
  std::array<cpu_set_t, 16> sets{};
};

}  // namespace

std::vector<int> allowed_cores() {
  const AffinityMask mask;
  std::vector<int> cores;
  for (int core = 0; core < std::ssize(mask.sets) * CPU_SETSIZE; ++core) {
    if (CPU_ISSET_S(core, sizeof mask.sets, mask.sets.data())) cores.push_back(core);
  }
  return cores;
}

int usable_cores() {
  const AffinityMask mask;
  return std::max(CPU_COUNT_S(sizeof mask.sets, mask.sets.data()), 1);
}

}  // namespace jostle
