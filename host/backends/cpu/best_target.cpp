#include <cstdlib>
#include <string_view>

#include "host/backends/cpu/targets.hpp"
#include "host/support/text.hpp"

namespace jostle::cpu {

const Target& best_target() {
  const std::span<const Target> targets = supported_targets();
  const char* wanted = std::getenv("JOSTLE_CPU_TARGET");
  if (wanted == nullptr || *wanted == '\0') return targets.front();
  std::vector<std::string_view> names;
  for (const Target& target : targets) {
    if (names.emplace_back(target.name) == wanted) return target;
  }
  refuse_value("JOSTLE_CPU_TARGET", wanted, fmt::format("one that this processor has: {}", fmt::join(names, ", ")));
}

}  // namespace jostle::cpu
