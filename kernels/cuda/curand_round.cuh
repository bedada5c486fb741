#pragma once

#include <curand_kernel.h>

#include "jostle/model/philox.hpp"

namespace jostle::cuda {

/// model::random_words, by cuRAND. These two calls compile to the bare generator. The qualifiers are those of cuRAND,
/// which a test widens to the host.
QUALIFIERS model::Words curand_words(model::u64 seed, model::u64 trajectory, model::u32 stream, model::u32 block) {
  curandStatePhilox4_32_10_t state;
  curand_init(seed, trajectory, 4 * (model::u64{stream} << 32 | block), &state);
  const uint4 words = curand4(&state);
  return {words.x, words.y, words.z, words.w};
}

}  // namespace jostle::cuda
