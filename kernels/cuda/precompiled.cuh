// The kernels that are compiled ahead of time.
#pragma once

#include "kernels/cuda/launches.hpp"

namespace jostle::cuda {

const void* precompiled_quadratic(bool single, bool wide);
/// Takes a FoldLaunch.
const void* precompiled_fold();
/// Takes a SketchLaunch.
const void* precompiled_sketch();
/// These take a LagSlice.
const void* precompiled_lag_products();
const void* precompiled_finish_lags();
/// Takes a u64*, to which each of 2^24 threads adds the wrong roots among its 256 radius words.
const void* precompiled_square_root_check();

}  // namespace jostle::cuda
