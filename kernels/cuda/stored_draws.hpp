// Normal draws wait as the bits of floats, and uniform ones as their words: half the registers that float64 would take.
#pragma once

#include "jostle/model/noise.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

static JOSTLE_DEVICE model::Words as_stored(model::Law law, model::Words words) {
  if (law == model::Law::uniform) return words;
  const model::Block<float> z = model::draw_block<float>(law, words);
  return {model::bits_as<u32>(z.at[0]), model::bits_as<u32>(z.at[1]), model::bits_as<u32>(z.at[2]),
          model::bits_as<u32>(z.at[3])};
}

template <class Real>
static JOSTLE_DEVICE Real draw_from_stored(model::Law law, u32 word) {
  return law == model::Law::normal ? model::bits_as<float>(word) : model::uniform<Real>(word);
}

}  // namespace jostle::cuda
