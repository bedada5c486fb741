// Gives a chain's values registers, for several vectors at once, since one alone would wait for its own results.
#pragma once

#include <span>
#include <vector>

#include "host/backends/cpu/compiler/chain.hpp"

namespace jostle::cpu {

constexpr int kMostWays = 8;

struct RegisterFile {
  int vector_bytes, real_bytes;
  int vectors;
  /// Their numbers follow those of the vectors. With none, masks are vectors.
  int masks;
};

/// An instruction whose inputs are registers, but for at most one: the last, or any of an fma.
struct PlacedInstruction : Instruction {
  /// The input that is at `place`.
  static constexpr int kMemory = -2;

  /// An fma overwrites one of its inputs, and_or_where its first, and a sum takes this as scratch.
  int out = -1;
  /// Which of the vectors.
  int way = 0;
};

struct PlacedChain {
  int ways = 1;
  /// Of the scalars that keep a register for a whole pass.
  std::vector<PlacedInstruction> resident_loads{};
  std::vector<PlacedInstruction> body{};
  int spill_bytes = 0;
};

PlacedChain allocate_registers(std::span<const Instruction> chain, const RegisterFile& file, int most_ways);

}  // namespace jostle::cpu
