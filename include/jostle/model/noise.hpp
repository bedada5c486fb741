// From random words to random numbers. The operations and constants here fix the bits of every result.
#pragma once

#include "jostle/model/math.hpp"
#include "jostle/model/philox.hpp"

namespace jostle::model {

/// Correctly rounded for the radii that occur, which are never zero or subnormal. On the device it leaves out the
/// range branch of __fsqrt_rn and starts from an approximation, so `jostle validate` checks it on the card at hand.
JOSTLE_INLINE float radius_sqrt(float a) {
#ifdef __CUDA_ARCH__
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(a));
  const float r = a * y;
  return math::fma(math::fma(-r, r, a), 0.5F * y, r);
#else
  return math::sqrt(a);
#endif
}

/// -2 log u, for the uniform u in (0, 1] that cuRAND makes of a word. Never zero.
JOSTLE_INLINE float squared_radius(u32 word) {
  const float u = math::fma(static_cast<float>(word), 0x1p-32F, 0x1p-33F);
  const int e = (bits_as<int>(u) - 0x3f3504f3) & static_cast<int>(0xff800000);
  const float f = bits_as<float>(bits_as<int>(u) - e) - 1.0F;
  const float p = math::polynomial(f, -0.242403492F, 0.37863934F, -0.410318464F, 0.497483641F, -0.666220546F,
                                   1.0000459F, -2.00000262F);
  return math::fma(p, f, math::fma(static_cast<float>(e), -0x1.62e430p-23F, 0x1p-80F));
}

struct NormalPair {
  float first, second;
};

/// Box-Muller as cuRAND defines it, to within 5e-6.
JOSTLE_INLINE NormalPair normal_pair(float radius_squared, u32 angle_word) {
  const float r = radius_sqrt(radius_squared);
  // Read as signed, the word is an angle in [-pi, pi), and its magnitude is pi (h + 1/2).
  const float h = math::fma(math::abs(static_cast<float>(static_cast<int>(angle_word))), 0x1p-31F, -0.5F);
  const float q = h * h;
  const float s = math::polynomial(q, -0.0773086101F, 0.59809792F, -2.55004215F, 5.16770792F, -3.1415925F);
  const float c = math::polynomial(q, 0.220080167F, -1.33209372F, 4.05845118F, -4.93479538F, 1.0F);
  return {bits_as<float>(bits_as<u32>(r * c) ^ (angle_word & 0x80000000U)), (r * h) * s};
}

/// In (0, 1), ends excluded.
template <class Real>
JOSTLE_INLINE Real uniform(u32 word) {
  if constexpr (sizeof(Real) == sizeof(float)) {
    const float u = math::fma(static_cast<float>(word), 0x1p-32F, 0x1p-33F);
    return u < 1 ? u : 0x1.fffffep-1F;
  } else {
    // Exact either way, and a signed word converts in one instruction.
    return math::fma(static_cast<double>(static_cast<int>(word ^ 0x80000000U)), 0x1p-32, 0.5 + 0x1p-33);
  }
}

enum class Law : unsigned char { normal, uniform };

struct Draw {
  Law law;
  u32 stream;
  bool operator==(const Draw&) const = default;
};

/// The draws of four successive steps.
template <class Real>
struct Block {
  Real at[kStepsPerBlock];
};

template <class Real>
JOSTLE_INLINE Block<Real> draw_block(Law law, Words w) {
  if (law == Law::uniform) return {{uniform<Real>(w.a), uniform<Real>(w.b), uniform<Real>(w.c), uniform<Real>(w.d)}};
  const NormalPair early = normal_pair(squared_radius(w.a), w.b);
  const NormalPair late = normal_pair(squared_radius(w.c), w.d);
  return {{early.first, early.second, late.first, late.second}};
}

}  // namespace jostle::model
