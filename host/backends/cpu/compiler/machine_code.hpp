// Chains as functions. Their memory is written first and made executable afterwards, and is never both.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "host/backends/cpu/compiler/chain.hpp"

namespace jostle::cpu {

struct ChainLoop {
  std::span<const Instruction> chain;
  /// How far these move from one pass to the next.
  int noise_bytes = 0, timed_bytes = 0;
  /// If not 0, each pass is over a long vector in place of a tile, and takes no more bytes at a time than this.
  int entry_bytes_at_once = 0;
};

struct MachineCode {
  std::vector<ChainFunction> functions;
  /// What Base::spill must have room for.
  int spill_bytes = 0;
  /// Owns the functions.
  std::shared_ptr<const void> memory;
};

/// Nothing where the system does not let a process make memory executable.
std::optional<MachineCode> assemble(std::span<const ChainLoop> loops, InstructionSet instructions, int real_bytes);

}  // namespace jostle::cpu
