// Which GPU architecture to compile for. 90 stands for compute capability 9.0.
#pragma once

#include <optional>
#include <span>

namespace jostle::cuda {

struct CompileTarget {
  int architecture;
  /// Machine code serves only its own generation, so a later one gets PTX for its driver to compile.
  bool as_ptx;
  bool operator==(const CompileTarget&) const = default;
};

/// The newest of a compiler's architectures whose code runs on the card, or nothing if the card is older than all.
inline std::optional<CompileTarget> choose_target(int card, std::span<const int> supported) {
  int newest = 0;
  for (const int architecture : supported) {
    if (architecture <= card && architecture > newest) newest = architecture;
  }
  if (newest == 0) return std::nullopt;
  return CompileTarget{newest, newest / 10 != card / 10};
}

}  // namespace jostle::cuda
