#include "host/backends/cpu/compiler/machine_code.hpp"

namespace jostle::cpu {

std::optional<MachineCode> assemble(std::span<const ChainLoop> /*loops*/, InstructionSet /*instructions*/,
                                    int /*real_bytes*/) {
  return std::nullopt;
}

}  // namespace jostle::cpu
