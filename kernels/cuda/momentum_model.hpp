// The default study's program, for kernels that are compiled ahead of time, with a gradient of any kind.
#pragma once

#include "kernels/cuda/steps.hpp"

namespace jostle::cuda {

/// The shared table has the gradient's own values, and then the noise, beta and -lr.
/// Base supplies Philox's round. Gradient is called with the shared values, x and the place for its result.
template <class RealType, int kCoordinates, class Gradient, class Base = ModelDefaults>
struct MomentumModel : Base {
  using Real = RealType;
  static constexpr int kDimensions = kCoordinates, kDraws = kDimensions;
  static constexpr int kState = 2 * kDimensions, kObservables = kState, kPerCell = kState;

  Gradient gradient;

  static JOSTLE_DEVICE model::Draw draw(int i) {
    return {model::Law::normal, model::stream_of(model::Purpose::gradient_noise, i)};
  }

  JOSTLE_DEVICE void observed(Inputs<Real> in, Real* out) const {
    JOSTLE_UNROLL
    for (int i = 0; i < kState; ++i) out[i] = in.state[i];
  }

  JOSTLE_DEVICE void updated(Inputs<Real> in, Real* out) const {
    Real g[kDimensions];
    gradient(in.shared, in.state, g);
    const Real* settings = in.shared + Gradient::kSharedValues;
    JOSTLE_UNROLL
    for (int i = 0; i < kDimensions; ++i) {
      const Real v = math::fma(settings[1], in.state[kDimensions + i], math::fma(settings[0], in.draw[i], g[i]));
      out[i] = math::fma(settings[2], v, in.state[i]);
      out[kDimensions + i] = v;
    }
  }
};

struct QuadraticGradient {
  static constexpr int kSharedValues = 1;

  template <class Real>
  JOSTLE_DEVICE void operator()(const Real* shared, const Real* x, Real* g) const {
    g[0] = shared[0] * x[0];
  }
};

/// The second argument's bytes are those of the Gradient.
template <class Model, int K>
static JOSTLE_KERNEL(blocks_per_multiprocessor(Model::kState* K,
                                               Model::kDraws* K)) void momentum_kernel(const StepLaunch launch,
                                                                                       const Model model) {
  run_steps<K, 1>(launch, model);
}

}  // namespace jostle::cuda
