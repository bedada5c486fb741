// A gradient written in C++. Link jostle::functor, which carries the flags that keep the bits.
//
//     struct DoubleWell {
//       double depth;
//       template <class Real>
//       JOSTLE_HOST_DEVICE Real gradient(Real x) const { return Real(depth) * x * jostle::math::fma(x, x, Real(-1)); }
//     };
//     jostle::simulate({.x0 = -1, .functor = jostle::functor(DoubleWell{1})});
//
// With several coordinates, a functor has `static constexpr int dimensions` and `void gradient(const Real* x, Real*
// g)`.
#pragma once

#include <concepts>
#include <cstring>
#include <memory>
#include <type_traits>
#include <typeinfo>

#include "jostle/compiled_gradient.hpp"
#include "jostle/jostle.hpp"
#include "jostle/model/loss_functions.hpp"

#ifdef __CUDACC__
#include "kernels/cuda/functor_kernels.hpp"
#endif

#ifdef __FAST_MATH__
#error "-ffast-math would change a functor's bits; link jostle::functor, which turns it off"
#endif

namespace jostle {

template <class F, class Real>
concept ScalarGradient = requires(const F f, Real x) {
  { f.gradient(x) } -> std::convertible_to<Real>;
};

template <class F, class Real>
concept VectorGradient = requires(const F f, const Real* x, Real* g) {
  { F::dimensions } -> std::convertible_to<int>;
  f.gradient(x, g);
};

/// It is copied as bytes, to other threads and to the GPU, as a kernel's argument.
template <class F>
concept Gradient = std::is_trivially_copyable_v<F> && sizeof(F) <= 3072 && alignof(F) <= 16 &&
                   (ScalarGradient<F, double> || (VectorGradient<F, double> && VectorGradient<F, float>));

// Internal linkage, so that a .cpp file's copy never replaces that of a .cu file, which has kernels too.
namespace {

template <class F>
struct FunctorCall {
  static constexpr int kDimensions = [] {
    if constexpr (ScalarGradient<F, double>) {
      return 1;
    } else {
      return F::dimensions;
    }
  }();
  static constexpr int kSharedValues = 0;

  F functor;

  template <class Real>
  JOSTLE_HOST_DEVICE void operator()(const Real* /*settings*/, const Real* x, Real* g) const {
    if constexpr (ScalarGradient<F, double>) {
      g[0] = static_cast<Real>(functor.gradient(x[0]));
    } else {
      functor.gradient(x, g);
    }
  }
};

/// The clones give the loop the vector instructions, and the fma, that the processor has.
template <class F, class Real>
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif
void gradients_on_host(const void* bytes, const Real* __restrict x, const Real* present, Real* __restrict gradient,
                       int count) {
  constexpr int kDimensions = FunctorCall<F>::kDimensions;
  const auto& call = *static_cast<const FunctorCall<F>*>(bytes);
  const auto at_point = [&](int point) {
    Real position[kDimensions];
    Real g[kDimensions];
    for (int i = 0; i < kDimensions; ++i) position[i] = x[i * count + point];
    call(x, position, g);
    for (int i = 0; i < kDimensions; ++i) gradient[i * count + point] = g[i];
  };
  if (present == nullptr) {
    for (int point = 0; point < count; ++point) at_point(point);
  } else {
    for (int point = 0; point < count; ++point) {
      if (present[point] != 0) at_point(point);
    }
  }
}

template <class F, class Real>
CompiledGradient::Entries<Real> functor_entries() {
#ifdef __CUDACC__
  return {gradients_on_host<F, Real>, cuda::find_functor_kernel<Real, FunctorCall<F>>};
#else
  return {gradients_on_host<F, Real>, nullptr};
#endif
}

}  // namespace

/// For Study::functor. Called in a .cu file, it can also run on the GPU.
template <Gradient F>
static std::shared_ptr<const CompiledGradient> functor(F gradient) {
  auto compiled = std::make_shared<CompiledGradient>(
      CompiledGradient{typeid(F).name(), FunctorCall<F>::kDimensions, std::vector<std::byte>(sizeof(F)),
                       functor_entries<F, double>(), functor_entries<F, float>()});
  // The bytes identify the study, so padding must not differ between equal runs.
#if __has_builtin(__builtin_clear_padding) && !defined(__CUDACC__)
  __builtin_clear_padding(&gradient);
#endif
  if constexpr (!std::is_empty_v<F>) std::memcpy(compiled->bytes.data(), &gradient, sizeof(F));
  return compiled;
}

}  // namespace jostle
