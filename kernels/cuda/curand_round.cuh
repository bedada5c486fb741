#pragma once

#include <curand_kernel.h>

#include "jostle/model/philox.hpp"

namespace jostle::cuda {

/// model::philox_round, by cuRAND. Kernels call its round rather than curand4, so that the first two rounds can be
/// hoisted out of their loops. The qualifiers are those of cuRAND, which a test widens to the host.
// NOLINTNEXTLINE(misc-use-anonymous-namespace): the qualifiers hold the `static`
QUALIFIERS model::Words curand_round(model::Words w, model::u64 seed, model::u32 round) {
  const uint2 key{static_cast<model::u32>(seed) + round * PHILOX_W32_0,
                  static_cast<model::u32>(seed >> 32) + round * PHILOX_W32_1};
  const uint4 next = _philox4x32round({w.a, w.b, w.c, w.d}, key);
  return {next.x, next.y, next.z, next.w};
}

}  // namespace jostle::cuda
