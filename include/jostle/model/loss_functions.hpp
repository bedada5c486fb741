// The further functions that losses are made of, built like those of math.hpp. None overflows before its result does.
#pragma once

#include "jostle/model/math.hpp"

namespace jostle::math {
namespace detail {

template <class Real>
JOSTLE_INLINE Real with_sign_of(Real x, Real magnitude) {
  return select(x < 0, -magnitude, magnitude);
}

/// exp(|x|) / 2
template <class Real>
JOSTLE_INLINE Real half_exponential(Real x) {
  const Exponential<Real> e = split_exponential<Real>({abs(x), 0});
  return join<Real>({e.exponent - 1, e.excess});
}

template <class Real>
JOSTLE_INLINE Real scaled_log(Real x, Pair<Real> factor) {
  const Pair<Real> logarithm = extended_log(x);
  return special_log(x, fma(logarithm.high, factor.high, fma(logarithm.high, factor.low, logarithm.low * factor.high)));
}

constexpr double kLogOfTwo = 0x1.62e42fefa39efp-1;
/// From here on, exp(-x) is lost beside exp(x).
constexpr double kOneSidedExponential = 20;

}  // namespace detail

/// log(1 + x), accurate near zero.
template <class Real>
JOSTLE_INLINE Real log1p(Real x) {
  const Real sum = 1 + x;
  const detail::Pair<Real> logarithm = detail::extended_log(sum);
  return detail::special_log(sum, logarithm.high + (logarithm.low + (x - (sum - 1)) / sum));
}

template <class Real>
JOSTLE_INLINE Real log2(Real x) {
  return detail::scaled_log<Real>(
      x, {static_cast<Real>(0x1.71547652b82fep+0), model::by_precision<Real>(0x1.777d0ffda0d24p-56, 0x1.4ae0cp-26F)});
}

template <class Real>
JOSTLE_INLINE Real log10(Real x) {
  return detail::scaled_log<Real>(
      x, {static_cast<Real>(0x1.bcb7b1526e50ep-2), model::by_precision<Real>(0x1.95355baaafad3p-57, -0x1.5b235ep-27F)});
}

/// 1 / (1 + exp(-x))
template <class Real>
JOSTLE_INLINE Real sigmoid(Real x) {
  const Real small = exp(-abs(x));
  return (x < 0 ? small : Real(1)) / (1 + small);
}

/// log(1 + exp(x))
template <class Real>
JOSTLE_INLINE Real softplus(Real x) {
  return max(x, Real(0)) + log1p(exp(-abs(x)));
}

/// log(exp(a) + exp(b))
template <class Real>
JOSTLE_INLINE Real logaddexp(Real a, Real b) {
  // Equal infinities have no difference.
  return max(a, b) + log1p(exp(a == b ? Real(0) : -abs(a - b)));
}

template <class Real>
JOSTLE_INLINE Real sinh(Real x) {
  const Real e = expm1(abs(x));
  const Real magnitude =
      abs(x) < Real(detail::kOneSidedExponential) ? (e + e / (e + 1)) / 2 : detail::half_exponential(x);
  return detail::with_sign_of(x, magnitude);
}

template <class Real>
JOSTLE_INLINE Real cosh(Real x) {
  const Real half = detail::half_exponential(x);
  return half + Real(0.25) / half;
}

/// log(cosh(x))
template <class Real>
JOSTLE_INLINE Real log_cosh(Real x) {
  const Real e = expm1(abs(x));
  return abs(x) < Real(detail::kOneSidedExponential) ? log1p(e * e / (2 * (e + 1)))
                                                     : abs(x) - static_cast<Real>(detail::kLogOfTwo);
}

template <class Real>
JOSTLE_INLINE Real tan(Real x) {
  return sin(x) / cos(x);
}

template <class Real>
JOSTLE_INLINE Real atan(Real x) {
  // The angle is a whole number of eighths of a turn, and a rest whose tangent is r.
  const Real size = abs(x);
  const bool low = size < Real(0.41421356);
  const bool high = size > Real(2.4142136);
  const Real eighths = low ? Real(0) : (high ? Real(2) : Real(1));
  const Real r = (low ? size : (high ? Real(-1) : size - 1)) / (low ? Real(1) : (high ? size : size + 1));
  const Real q = r * r;
  Real series;
  if constexpr (sizeof(Real) == sizeof(double)) {
    series = polynomial(q, -0x1.3a27dd63af0a7p-6, 0x1.415ebcba15fd3p-5, -0x1.a09838b71a7cfp-5, 0x1.dfe60585956a5p-5,
                        -0x1.10fa73c8057afp-4, 0x1.3b1262bf324fdp-4, -0x1.745d0b25982f3p-4, 0x1.c71c71852a359p-4,
                        -0x1.2492492436016p-3, 0x1.9999999999349p-3, -0x1.5555555555555p-2);
  } else {
    series = polynomial(q, -0x1.0841e6p-4F, 0x1.b80f24p-4F, -0x1.242028p-3F, 0x1.99973p-3F, -0x1.555554p-2F);
  }
  const Real rest =
      r + fma(r * q, series, eighths * model::by_precision<Real>(0x1.1a62633145c07p-55, -0x1.777a5cp-26F));
  return detail::with_sign_of(x, fma(eighths, static_cast<Real>(0x1.921fb54442d18p-1), rest));
}

template <class Real>
JOSTLE_INLINE Real erf(Real x) {
  // Below 1 it is x times a series in x^2. Above, 1 - erf is exp(-x^2) times one in u, until it is lost beside 1.
  const Real size = min(abs(x), model::by_precision<Real>(6, 4));
  const Real q = size * size;
  const Real u = (size - Real(2.5)) / (size + Real(2.5));
  Real near;
  Real far;
  if constexpr (sizeof(Real) == sizeof(double)) {
    near = polynomial(q, 0x1.05ffd737fb32ep-34, -0x1.389d4f2641625p-30, 0x1.f7b4bf3b13964p-27, -0x1.5f1ecb6f0764cp-23,
                      0x1.b9df224ca4b97p-20, -0x1.f4d1e3183f7aep-17, 0x1.f9a321d5b8e1ep-14, -0x1.c02db3dac435fp-11,
                      0x1.565bcd0dbaa38p-8, -0x1.b82ce31284ep-6, 0x1.ce2f21a042b3p-4, -0x1.812746b0379e6p-2,
                      0x1.06eba8214db69p-3);
    far = polynomial(u, -0x1.aa2d5ed17d342p-20, -0x1.2bb032d568eep-19, 0x1.f74c7792ffaecp-18, 0x1.38006c5e8491ep-16,
                     -0x1.1eafcc284801bp-15, -0x1.0e4525f30bfc3p-13, 0x1.def28f2749997p-13, 0x1.cb3b5c1d1aec7p-11,
                     -0x1.5a5716b1b771fp-9, -0x1.05bb2fdf6af31p-8, 0x1.470ba1f67a1a9p-5, -0x1.001154371791p-3,
                     0x1.01c11a735cd9p-2, -0x1.7ca88dec2179fp-2, 0x1.afbb3f3b7343bp-3);
  } else {
    near = polynomial(q, 0x1.4a569p-14F, -0x1.a45088p-11F, 0x1.54127p-8F, -0x1.b7fabap-6F, 0x1.ce2d1p-4F,
                      -0x1.81273ep-2F, 0x1.06eba8p-3F);
    far = polynomial(u, -0x1.986692p-9F, -0x1.053fdcp-8F, 0x1.476364p-5F, -0x1.000fd2p-3F, 0x1.01c0d8p-2F,
                     -0x1.7ca892p-2F, 0x1.afbb4p-3F);
  }
  return detail::with_sign_of(x, size < 1 ? fma(size, near, size) : fma(-exp(-q), far, Real(1)));
}

template <class Real>
JOSTLE_INLINE Real hypot(Real a, Real b) {
  const Real limit = model::by_precision<Real>(0x1p500, 0x1p60F);
  const Real shift = model::by_precision<Real>(0x1p600, 0x1p90F);
  const Real larger = max(abs(a), abs(b));
  const Real scale = larger > limit ? 1 / shift : (larger < 1 / limit ? shift : Real(1));
  const Real undo = larger > limit ? shift : (larger < 1 / limit ? 1 / shift : Real(1));
  return sqrt(fma(a * scale, a * scale, (b * scale) * (b * scale))) * undo;
}

/// With the sign of b, as in Python. NaN where a / b is too large to have a fraction.
template <class Real>
JOSTLE_INLINE Real mod(Real a, Real b) {
  const Real whole = floor(a / b);
  const Real rest = fma(-whole, b, a);
  // The quotient may have been rounded up to a whole number.
  const bool overshot = (b > 0 ? rest : -rest) < 0;
  return abs(whole) < detail::Format<Real>::kUnitSpacing ? rest + (overshot ? b : Real(0)) : not_a_number<Real>();
}

}  // namespace jostle::math
