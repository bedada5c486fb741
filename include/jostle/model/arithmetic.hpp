// The operations that IEEE 754 fixes to the bit, and selections built from them.
#pragma once

#include "jostle/model/config.hpp"

// Builtins rather than <cmath>, whose inline functions a consumer's copies could replace.
#ifdef __CUDA_ARCH__
#define JOSTLE_IEEE(function) ::function
#else
#define JOSTLE_IEEE(function) __builtin_##function
#endif

namespace jostle::math {

JOSTLE_INLINE double fma(double a, double b, double c) { return JOSTLE_IEEE(fma)(a, b, c); }
JOSTLE_INLINE float fma(float a, float b, float c) { return JOSTLE_IEEE(fmaf)(a, b, c); }
JOSTLE_INLINE double sqrt(double a) { return JOSTLE_IEEE(sqrt)(a); }
JOSTLE_INLINE float sqrt(float a) { return JOSTLE_IEEE(sqrtf)(a); }
JOSTLE_INLINE double abs(double a) { return JOSTLE_IEEE(fabs)(a); }
JOSTLE_INLINE float abs(float a) { return JOSTLE_IEEE(fabsf)(a); }
JOSTLE_INLINE double floor(double a) { return JOSTLE_IEEE(floor)(a); }
JOSTLE_INLINE float floor(float a) { return JOSTLE_IEEE(floorf)(a); }
JOSTLE_INLINE double rint(double a) { return JOSTLE_IEEE(rint)(a); }
JOSTLE_INLINE float rint(float a) { return JOSTLE_IEEE(rintf)(a); }

template <class Real>
JOSTLE_INLINE bool is_nan(Real a) {
  return a != a;
}

template <class Real>
JOSTLE_INLINE bool is_either_nan(Real a, Real b) {
#ifdef __CUDACC__
  return is_nan(a) || is_nan(b);
#else
  // One comparison, where g++ would vectorise the other form as two.
  return __builtin_isunordered(a, b);
#endif
}

/// `condition ? a : b`, in a form that the GPU's compiler cannot see through. It would turn `x < 0 ? x : 0` into its
/// own minimum, which treats -0 differently.
JOSTLE_INLINE double select(bool condition, double a, double b) {
#ifdef __CUDA_ARCH__
  double chosen;
  asm("{.reg .pred p; setp.ne.u32 p, %1, 0; selp.f64 %0, %2, %3, p;}"
      : "=d"(chosen)
      : "r"(condition ? 1U : 0U), "d"(a), "d"(b));
  return chosen;
#else
  return condition ? a : b;
#endif
}

JOSTLE_INLINE float select(bool condition, float a, float b) {
#ifdef __CUDA_ARCH__
  float chosen;
  asm("{.reg .pred p; setp.ne.u32 p, %1, 0; selp.f32 %0, %2, %3, p;}"
      : "=f"(chosen)
      : "r"(condition ? 1U : 0U), "f"(a), "f"(b));
  return chosen;
#else
  return condition ? a : b;
#endif
}

/// NaN if either argument is. Unlike fmin, it treats 0 and -0 alike in folded and in run-time code.
template <class Real>
JOSTLE_INLINE Real min(Real a, Real b) {
  return select(a < b || is_nan(a), a, b);
}

template <class Real>
JOSTLE_INLINE Real max(Real a, Real b) {
  return select(a > b || is_nan(a), a, b);
}

/// -1 or 1; zeros and NaN are returned as they are.
template <class Real>
JOSTLE_INLINE Real sign(Real a) {
  return a > 0 ? Real(1) : (a < 0 ? Real(-1) : a);
}

template <class Real>
JOSTLE_INLINE Real infinity() {
  return static_cast<Real>(model::bits_as<float>(0x7f800000U));
}

template <class Real>
JOSTLE_INLINE Real not_a_number() {
  return static_cast<Real>(model::bits_as<float>(0x7fc00000U));
}

template <class Real>
JOSTLE_INLINE bool is_finite(Real a) {
  return abs(a) < infinity<Real>();
}

/// Horner's rule; the highest power's coefficient comes first.
template <class Real, class... Rest>
JOSTLE_INLINE Real polynomial(Real x, Real highest, Rest... rest) {
  ((highest = fma(highest, x, rest)), ...);
  return highest;
}

}  // namespace jostle::math

#undef JOSTLE_IEEE
