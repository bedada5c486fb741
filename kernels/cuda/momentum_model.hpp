// Plain momentum with Gaussian noise, observing x and v, for kernels that are compiled ahead of time.
#pragma once

#include "jostle/model/optimizers.hpp"
#include "kernels/cuda/steps.hpp"

namespace jostle::cuda {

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
    JOSTLE_UNROLL
    for (int i = 0; i < kDimensions; ++i) {
      const model::Point<Real> p = model::momentum<Real>({in.state[i], in.state[kDimensions + i]},
                                                         model::noisy_gradient(g[i], in.shared[kNoise], in.draw[i]),
                                                         {in.shared[kLr], in.shared[kBeta]});
      out[i] = p.x;
      out[kDimensions + i] = p.v;
    }
  }
};

struct QuadraticGradient {
  template <class Real>
  JOSTLE_DEVICE void operator()(const Real* shared, const Real* x, Real* g) const {
    g[0] = shared[kCurvature] * x[0];
  }
};

/// The second argument's bytes are those of the Gradient.
template <class Model, int K>
static JOSTLE_KERNEL(kBlocksPerMultiprocessor<K * Model::kState>) void momentum_kernel(const StepLaunch launch,
                                                                                       const Model model) {
  run_steps<K, 1>(launch, model);
}

}  // namespace jostle::cuda
