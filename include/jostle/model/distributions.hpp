// The laws of the additive noise other than the normal, as functions of uniform draws. Like the optimisers, they are
// templates over the number type, and reach the back ends by being recorded on a tape.
#pragma once

namespace jostle::model {

/// Centred, with variance 1.
template <class Real>
Real centred_uniform(Real u) {
  return (u - 0.5) * 3.4641016151377544;
}

/// Student's t, by Bailey's polar method (1994).
template <class Real>
Real student(Real dof, Real angle, Real radius) {
  return sqrt(dof * expm1(log(radius) * (-2 / dof))) * sin_pi(angle - 0.5);
}

/// Symmetric, with characteristic function exp(-|t|^alpha), by the method of Chambers, Mallows and Stuck (1976).
/// Cosines are sines of the distance to the nearer end of the angle's range, so they stay positive in float.
template <class Real>
Real stable(Real alpha, Real angle, Real radius) {
  const Real to_end = min(angle, 1 - angle);
  const Real skew = abs(1 - alpha);
  const Real turns = alpha * (0.5 - to_end);
  const Real sine = sin_pi(min(turns, fma(alpha, to_end, 1 - alpha * 0.5)));
  const Real ratio = sin_pi(fma(skew, to_end, 0.5 - skew * 0.5)) / -log(radius);
  const Real size = exp(fma(log(ratio), (1 - alpha) / alpha, log(sin_pi(to_end)) * (-1 / alpha)));
  return sign(angle - 0.5) * sine * size;
}

}  // namespace jostle::model
