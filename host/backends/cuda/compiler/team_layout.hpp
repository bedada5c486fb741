// Where a kernel with loops keeps its vectors.
#pragma once

#include <map>

#include "host/backends/interface/passes.hpp"
#include "host/plan/ensemble.hpp"

namespace jostle::cuda {

struct TeamLayout {
  /// A vector is in its members' registers unless it is too long for them, or a member reads another's entries.
  struct Home {
    enum class Memory : std::uint8_t { registers, shared, global };
    Memory memory = Memory::registers;
    std::int64_t offset = 0;
  };

  TeamLayout(const Ensemble& ensemble, int team_size);

  Passes passes;
  int team, threads_per_block;
  std::vector<Home> buffers;
  /// By node, for one block of each.
  std::map<int, Home> draws;
  /// Of the runs of a reduction.
  Home results;
  /// Of one team.
  std::int64_t shared_bytes = 0, global_bytes = 0;
};

/// In entries: where each of the ensemble's matrices begins on the device, and then where they end.
std::vector<std::int64_t> matrix_offsets(const Ensemble& ensemble);

/// Those that all cells share come first, and then each cell's own.
struct ArrayOffsets {
  explicit ArrayOffsets(const Ensemble& ensemble);

  std::vector<std::int64_t> firsts;
  std::int64_t shared_entries = 0, entries_per_cell = 0;

  [[nodiscard]] std::int64_t cell_stride(int array) const {
    return firsts[array] < shared_entries ? 0 : entries_per_cell;
  }
};

}  // namespace jostle::cuda
