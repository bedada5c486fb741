// Everything under model/ is compiled by the host compiler, by nvcc and by NVRTC, so it includes nothing from outside.
#pragma once

// Internal linkage: the linker must never swap in a copy that a consumer built with other floating-point flags.
#ifdef __CUDACC__
#define JOSTLE_HOST_DEVICE __host__ __device__
#define JOSTLE_INLINE static __host__ __device__ __forceinline__
#else
#define JOSTLE_HOST_DEVICE
#define JOSTLE_INLINE static inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define JOSTLE_UNROLL _Pragma("unroll")
#define JOSTLE_NO_UNROLL _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define JOSTLE_UNROLL
#define JOSTLE_NO_UNROLL
#else
#define JOSTLE_UNROLL _Pragma("GCC unroll 16")
#define JOSTLE_NO_UNROLL _Pragma("GCC unroll 1")
#endif

namespace jostle::model {

using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

template <class To, class From>
JOSTLE_INLINE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC_RTC__
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

/// The double or the float, whichever is Real: for constants that differ by more than rounding.
template <class Real>
JOSTLE_INLINE constexpr Real by_precision(double wide, float narrow) {
  return sizeof(Real) == sizeof(double) ? static_cast<Real>(wide) : static_cast<Real>(narrow);
}

}  // namespace jostle::model
