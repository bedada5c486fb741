// A program, compiled for tiles.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "host/backends/cpu/compiler/machine_code.hpp"
#include "host/backends/cpu/compiler/stages.hpp"
#include "host/plan/program.hpp"

namespace jostle::cpu {

struct TileProgram {
  /// What depends on the draws alone is computed once for all cells. Its results follow the draws' tiles.
  Routine noise;
  /// A tick without a row, and one with.
  Routine quiet, recorded;
  /// Chains of several ticks, which store the state less often. Each is empty where it would gain nothing. A block
  /// leaves its observed values in the first work tiles, as [tick][value].
  Routine two_quiet, recorded_block;
  /// Of each tick. It leaves its traced values in the last of them, so that a chain can run on to the next tick.
  int noise_tiles = 0, first_traced_tile = 0;
  /// For each of those, whether it is read through Base::floats.
  std::vector<bool> left_as_floats;
  int work_tiles = 0;
  /// Behind Base::fixed, after the shared values.
  std::vector<double> literals;
  /// The scalars that fill the tiles of Base::broadcast.
  std::vector<Operand> broadcast;
  MachineCode code;
};

/// `shared` has the program's shared values. Recent programs are remembered, so that a small call need not compile.
std::shared_ptr<const TileProgram> compile_for_tiles(const Program& program, std::span<const double> shared,
                                                     bool has_several_cells, InstructionSet instructions);

}  // namespace jostle::cpu
