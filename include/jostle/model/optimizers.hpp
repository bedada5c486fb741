// One coordinate's update under each optimiser, with torch.optim's meaning. Real is a float, a double, or the
// recorder that writes these same operations on a tape. There, whatever does not depend on the trajectory is
// computed in float64 and rounded once.
#pragma once

#include "jostle/model/math.hpp"

namespace jostle::model {

using math::fma;

template <class Real>
struct Point {
  Real x, v;
};

template <class Real>
struct Rates {
  Real lr, beta;
};

template <class Real>
JOSTLE_INLINE Real noisy_gradient(Real gradient, Real noise, Real draw) {
  return fma(noise, draw, gradient);
}

template <class Real>
JOSTLE_INLINE Point<Real> momentum(Point<Real> p, Real g, Rates<Real> rates) {
  const Real v = fma(rates.beta, p.v, g);
  return {fma(-rates.lr, v, p.x), v};
}

template <class Real>
JOSTLE_INLINE Point<Real> nesterov(Point<Real> p, Real g, Rates<Real> rates) {
  const Real v = fma(rates.beta, p.v, g);
  return {fma(-rates.lr, fma(rates.beta, v, g), p.x), v};
}

template <class Real>
JOSTLE_INLINE Real moving_average(Real average, Real beta, Real sample) {
  return fma(beta, average, (1 - beta) * sample);
}

template <class Real>
JOSTLE_INLINE Point<Real> quasi_hyperbolic(Point<Real> p, Real g, Rates<Real> rates, Real nu) {
  const Real v = moving_average(p.v, rates.beta, g);
  return {fma(-rates.lr, moving_average(v, nu, g), p.x), v};
}

template <class Real>
struct AdamRates {
  Real beta2, eps, updates_made;
};

/// `second` is the moving average of g^2 with this g in it or, for AMSGrad, the largest such average so far.
template <class Real>
JOSTLE_INLINE Point<Real> adam(Point<Real> p, Real g, Real second, Rates<Real> rates, AdamRates<Real> adam) {
  const Real v = moving_average(p.v, rates.beta, g);
  const Real step = rates.lr / (1 - pow(rates.beta, adam.updates_made + 1));
  const Real correction = 1 / sqrt(1 - pow(adam.beta2, adam.updates_made + 1));
  return {fma(-step, v / fma(sqrt(second), correction, adam.eps), p.x), v};
}

}  // namespace jostle::model
