// Highway includes this file once for each target. Everything that is not target-specific comes before
// foreach_target.h, so that model/ is compiled for the baseline and is inlined into each target's loops.
#include "host/backends/cpu/targets.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

#include "host/backends/cpu/compiler/tile_program.hpp"
#include "host/backends/cpu/loops/stepper.hpp"
#include "host/backends/interface/host_runner.hpp"
#include "host/plan/table_values.hpp"
#include "jostle/compiled_gradient.hpp"
#include "jostle/model/reductions.hpp"

/// Before a loop whose iterations are independent. Unrolling it first would keep g++ from vectorising it.
#ifdef __clang__
#define JOSTLE_VECTORISE _Pragma("clang loop vectorize(assume_safety)")
#else
#define JOSTLE_VECTORISE _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

#define JOSTLE_INLINE_LAMBDA __attribute__((always_inline))

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/targets.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// clang-format off
#include "kernels/cpu/tile-inl.hpp"
#include "kernels/cpu/noise-inl.hpp"
#include "kernels/cpu/calls-inl.hpp"
#include "kernels/cpu/lags-inl.hpp"
#include "kernels/cpu/reduce-inl.hpp"
#include "kernels/cpu/survivors-inl.hpp"
#include "kernels/cpu/bin_counts-inl.hpp"
#include "kernels/cpu/bin_finder-inl.hpp"
#include "kernels/cpu/sketches-inl.hpp"
#include "kernels/cpu/cell_tile-inl.hpp"
#include "kernels/cpu/value_counter-inl.hpp"
#include "kernels/cpu/tracer-inl.hpp"
#include "kernels/cpu/stepper-inl.hpp"
#include "kernels/cpu/loop_draws-inl.hpp"
#include "kernels/cpu/loop_sums-inl.hpp"
#include "kernels/cpu/loop_runner-inl.hpp"
#include "kernels/cpu/runner-inl.hpp"
// clang-format on

#if HWY_ONCE
namespace jostle::cpu {

std::span<const Target> supported_targets() {
  static const std::vector<Target> supported = [] {
    std::vector<Target> targets;
    // Highway's own detection would need its library, which spends milliseconds on timing the clock as it loads.
#if HWY_TARGETS & HWY_AVX3 & ~HWY_STATIC_TARGET
    if (__builtin_cpu_supports("x86-64-v4")) targets.push_back(N_AVX3::describe_target());
#endif
#if HWY_TARGETS & HWY_AVX2 & ~HWY_STATIC_TARGET
    if (__builtin_cpu_supports("x86-64-v3")) targets.push_back(N_AVX2::describe_target());
#endif
    targets.push_back(HWY_STATIC_DISPATCH(describe_target)());
    return targets;
  }();
  return supported;
}

}  // namespace jostle::cpu
#endif
