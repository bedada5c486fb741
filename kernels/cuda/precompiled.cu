#include "kernels/cuda/precompiled.cuh"

#include "kernels/cuda/curand_round.cuh"
#include "kernels/cuda/fold.hpp"
#include "kernels/cuda/lag_products.hpp"
#include "kernels/cuda/momentum_model.hpp"
#include "kernels/cuda/sketching.hpp"

namespace jostle::cuda {
namespace {

struct OnCurand : ModelDefaults {
  static JOSTLE_DEVICE model::Words philox_round(model::Words w, u64 seed, u32 round) {
    return curand_round(w, seed, round);
  }
};

template <class Real>
const void* quadratic(bool wide) {
  using Model = MomentumModel<Real, 1, QuadraticGradient, OnCurand>;
  return reinterpret_cast<const void*>(wide ? momentum_kernel<Model, wide_trajectories(1)> : momentum_kernel<Model, 1>);
}

JOSTLE_KERNEL(1) void fold_kernel(const FoldLaunch fold) { fold_rows(fold); }

JOSTLE_KERNEL(1) void sketch_kernel(const SketchLaunch launch) { run_sketch_pass(launch); }

JOSTLE_KERNEL(4) void lag_products_kernel(const LagSlice slice) { add_lag_products(slice); }

JOSTLE_KERNEL(1) void finish_lags_kernel(const LagSlice slice) { finish_lags(slice); }

JOSTLE_KERNEL(1) void square_root_check(u64* wrong) {
  for (u32 low = 0; low < 256; ++low) {
    const float square = model::squared_radius(static_cast<u32>(thread_index()) << 8 | low);
    if (model::radius_sqrt(square) != __fsqrt_rn(square)) add_atomically(wrong, 1);
  }
}

}  // namespace

const void* precompiled_quadratic(bool single, bool wide) {
  return single ? quadratic<float>(wide) : quadratic<double>(wide);
}
const void* precompiled_fold() { return reinterpret_cast<const void*>(fold_kernel); }
const void* precompiled_sketch() { return reinterpret_cast<const void*>(sketch_kernel); }
const void* precompiled_lag_products() { return reinterpret_cast<const void*>(lag_products_kernel); }
const void* precompiled_finish_lags() { return reinterpret_cast<const void*>(finish_lags_kernel); }
const void* precompiled_square_root_check() { return reinterpret_cast<const void*>(square_root_check); }

}  // namespace jostle::cuda
