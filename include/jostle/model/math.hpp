// Transcendental functions for float and double, made of IEEE operations alone, so that every processor gives the
// same bits. They select instead of branching, so that the CPU vectorises them. docs/models.md states their errors.
#pragma once

#include "jostle/model/arithmetic.hpp"

namespace jostle::math {
namespace detail {

using model::bits_as;
using model::by_precision;

template <class Real>
struct Format {
  using Bits = model::u64;
  static constexpr int kFractionBits = 52;
  static constexpr int kBias = 1023;
  static constexpr double kUnitSpacing = 0x1p52;  // from here up, the last bit is worth 1
  static constexpr double kSmallestNormal = 0x1p-1022;
};

template <>
struct Format<float> {
  using Bits = model::u32;
  static constexpr int kFractionBits = 23;
  static constexpr int kBias = 127;
  static constexpr float kUnitSpacing = 0x1p23F;
  static constexpr float kSmallestNormal = 0x1p-126F;
};

/// An unevaluated sum that carries more digits than one Real.
template <class Real>
struct Pair {
  Real high, low;
};

/// log 2, with enough trailing zeros in `high` that its product with any exponent is exact.
template <class Real>
JOSTLE_INLINE Pair<Real> log_of_two() {
  return {by_precision<Real>(0x1.62e42fefa2p-1, 0x1.62e4p-1F),
          by_precision<Real>(0x1.9ef35793c7673p-41, 0x1.7f7d1cp-20F)};
}

/// 2^k for a whole k in the normal range. AVX2 cannot convert doubles to integers, so an addition places the bits.
template <class Real>
JOSTLE_INLINE Real power_of_two(Real k) {
  using F = Format<Real>;
  return bits_as<Real>(bits_as<typename F::Bits>(k + (F::kUnitSpacing + F::kBias)) << F::kFractionBits);
}

/// exp(x) as 2^exponent * (1 + excess).
template <class Real>
struct Exponential {
  Real exponent, excess;
};

template <class Real>
JOSTLE_INLINE Exponential<Real> split_bounded_exponential(Pair<Real> x) {
  const Real k = rint(x.high * static_cast<Real>(0x1.71547652b82fep+0));
  const Pair<Real> ln2 = log_of_two<Real>();
  const Real r = fma(-k, ln2.high, x.high) + fma(-k, ln2.low, x.low);
  if constexpr (sizeof(Real) == sizeof(double)) {
    return {
        k, fma(r * r,
               polynomial(r, 0x1.1f7315649f2d7p-29, 0x1.af4e092e1705bp-26, 0x1.27e4db5bb725ap-22, 0x1.71de02225a2f3p-19,
                          0x1.a01a01a6db488p-16, 0x1.a01a01abeccc3p-13, 0x1.6c16c16c162cfp-10, 0x1.11111111100d3p-7,
                          0x1.5555555555556p-5, 0x1.5555555555557p-3, 0.5),
               r)};
  } else {
    return {
        k,
        fma(r * r,
            polynomial(r, 0x1.a12516p-13F, 0x1.6d434ep-10F, 0x1.1110e0p-7F, 0x1.5554e8p-5F, 0x1.555556p-3F, 0.5F), r)};
  }
}

template <class Real>
JOSTLE_INLINE Exponential<Real> split_exponential(Pair<Real> x) {
  const Real limit = by_precision<Real>(750, 110);
  const bool beyond = abs(x.high) > limit;
  return split_bounded_exponential<Real>({beyond ? (x.high < 0 ? -limit : limit) : x.high, beyond ? Real(0) : x.low});
}

/// Scales in two halves, so that overflow and subnormal results each round once.
template <class Real>
JOSTLE_INLINE Real join(Exponential<Real> e) {
  const Real half = rint(e.exponent * Real(0.5));
  return ((1 + e.excess) * power_of_two(half)) * power_of_two(e.exponent - half);
}

/// A number as 2^exponent (1 + f), where log(1 + f) = 2 atanh(s).
template <class Real>
struct Logarithm {
  Real exponent, f, s;
};

/// Of x / 2^scaled_by, for a positive and normal x.
template <class Real>
JOSTLE_INLINE Logarithm<Real> split_for_log(Real x, Real scaled_by) {
  using F = Format<Real>;
  using Bits = typename F::Bits;
  const Bits root_half = bits_as<Bits>(static_cast<Real>(0x1.6a09e667f3bcdp-1));
  const Bits shifted = bits_as<Bits>(x) + (bits_as<Bits>(Real(1)) - root_half);
  const Real exponent = bits_as<Real>(bits_as<Bits>(F::kUnitSpacing) | (shifted >> F::kFractionBits)) -
                        (F::kUnitSpacing + F::kBias) - scaled_by;
  const Real f = bits_as<Real>((shifted & ((Bits{1} << F::kFractionBits) - 1)) + root_half) - 1;
  return {exponent, f, f / (2 + f)};
}

/// The logarithm, with some seven extra bits.
template <class Real>
JOSTLE_INLINE Pair<Real> join(Real exponent, Real f, Real s) {
  const Real twice_remainder = fma(-s, f, fma(Real(-2), s, f)) * (1 - s);
  const Real q = s * s;
  Real series;
  if constexpr (sizeof(Real) == sizeof(double)) {
    series = polynomial(q, 0x1.0c044ccf380aap-3, 0x1.0fbe84f5caccap-3, 0x1.3b1c35fbecd93p-3, 0x1.745cf90196560p-3,
                        0x1.c71c720160332p-3, 0x1.2492492476c8bp-2, 0x1.9999999999a38p-2, 0x1.5555555555555p-1);
  } else {
    series = polynomial(q, 0x1.ddcf66p-3F, 0x1.245c40p-2F, 0x1.9999ecp-2F, 0x1.555556p-1F);
  }
  const Pair<Real> ln2 = log_of_two<Real>();
  const Real whole = exponent * ln2.high;
  const Real lead = fma(Real(2), s, whole);
  const Real rest =
      fma(q, fma(s, series, twice_remainder), fma(exponent, ln2.low, twice_remainder)) + fma(Real(2), s, whole - lead);
  const Real high = lead + rest;
  return {high, (lead - high) + rest};
}

/// For a positive and finite x.
template <class Real>
JOSTLE_INLINE Pair<Real> extended_log(Real x) {
  using F = Format<Real>;
  const bool subnormal = x < F::kSmallestNormal;
  Logarithm<Real> parts =
      split_for_log(subnormal ? x * F::kUnitSpacing : x, subnormal ? Real(F::kFractionBits) : Real(0));
  return join(parts.exponent, parts.f, parts.s);
}

/// The logarithm of what extended_log cannot take; `otherwise` for the rest.
template <class Real>
JOSTLE_INLINE Real special_log(Real x, Real otherwise) {
  const Real not_positive = x == 0 ? -infinity<Real>() : not_a_number<Real>();
  return x > 0 ? (x < infinity<Real>() ? otherwise : x) : not_positive;
}

template <class Real>
JOSTLE_INLINE bool is_odd(Real whole) {
  return rint(whole * Real(0.5)) * 2 != whole;
}

/// x / pi less an even whole number, which leaves sines and cosines as they are, however large x is.
template <class Real>
JOSTLE_INLINE Pair<Real> half_turns(Real x) {
  const Real lead = by_precision<Real>(0x1.45f306dc9c883p-2, 0x1.45f306p-2F);
  const Real high = x * lead;
  const Real low = fma(x, by_precision<Real>(-0x1.6b01ec5417056p-56, 0x1.b9391p-27F), fma(x, lead, -high));
  return {fma(Real(-2), rint(high * Real(0.5)), high), fma(Real(-2), rint(low * Real(0.5)), low)};
}

}  // namespace detail

template <class Real>
JOSTLE_INLINE Real start_of_peak() {
  return Real(0.5) - model::by_precision<Real>(0x1p-27, 0x1p-13F);
}

// These two give the bits of their namesakes over most of the range, and select nothing.

/// For |x| below 700, or 80 in float.
template <class Real>
JOSTLE_INLINE Real exp_of_moderate(Real x) {
  const detail::Exponential<Real> e = detail::split_bounded_exponential<Real>({x, 0});
  return (1 + e.excess) * detail::power_of_two(e.exponent);
}

/// For |f| up to start_of_peak().
template <class Real>
JOSTLE_INLINE Real sin_pi_below_peak(Real f) {
  const Real q = f * f;
  Real series;
  if constexpr (sizeof(Real) == sizeof(double)) {
    series = polynomial(q, 0x1.9ec493ab55890p-21, -0x1.6f8663768f69fp-16, 0x1.e8f3afe997786p-12, -0x1.e3074ee58f54dp-8,
                        0x1.50783486f10fcp-4, -0x1.32d2cce62adafp-1, 0x1.466bc6775aad6p+1, -0x1.4abbce625be53p+2,
                        0x1.1a62633145c07p-53);
  } else {
    series = polynomial(q, -0x1.d0481ep-8F, 0x1.5036f8p-4F, -0x1.32d212p-1F, 0x1.466bc6p+1F, -0x1.4abbcep+2F,
                        -0x1.777a5cp-24F);
  }
  return fma(f, static_cast<Real>(0x1.921fb54442d18p+1), f * series);
}

template <class Real>
JOSTLE_INLINE Real exp(Real x) {
  return detail::join(detail::split_exponential<Real>({x, 0}));
}

/// exp(x) - 1, accurate near zero.
template <class Real>
JOSTLE_INLINE Real expm1(Real x) {
  const detail::Exponential<Real> e = detail::split_exponential<Real>({x, 0});
  const Real scale = detail::power_of_two(e.exponent);
  return abs(e.exponent) < 20 ? fma(scale, e.excess, scale - 1) : detail::join(e) - 1;
}

template <class Real>
JOSTLE_INLINE Real log(Real x) {
  return detail::special_log(x, detail::extended_log(x).high);
}

template <class Real>
JOSTLE_INLINE Real tanh(Real x) {
  const Real e = expm1(min(2 * abs(x), Real(40)));
  const Real magnitude = e / (e + 2);
  return x < 0 ? -magnitude : magnitude;
}

/// sin(pi f), for f from -1/2 to 1/2.
template <class Real>
JOSTLE_INLINE Real sin_pi(Real f) {
  const Real sine = sin_pi_below_peak(f);
  // Exactly 1 at the peak, and never more.
  return abs(f) > start_of_peak<Real>() ? (f < 0 ? Real(-1) : Real(1)) : sine;
}

template <class Real>
JOSTLE_INLINE Real sin(Real x) {
  const detail::Pair<Real> turns = detail::half_turns(x);
  const Real k = rint(turns.high + turns.low);
  const Real sine = sin_pi((turns.high - k) + turns.low);
  return abs(k) == 1 ? -sine : sine;
}

template <class Real>
JOSTLE_INLINE Real cos(Real x) {
  const detail::Pair<Real> turns = detail::half_turns(x);
  const Real k = rint(turns.high + turns.low + Real(0.5));
  const Real sine = sin_pi((turns.high - (k - Real(0.5))) + turns.low);
  return abs(k) == 1 ? -sine : sine;
}

/// Special values are those of C's pow, except that -0 counts as 0.
template <class Real>
JOSTLE_INLINE Real pow(Real x, Real y) {
  const detail::Pair<Real> logarithm = detail::extended_log(abs(x));
  const Real lead = detail::special_log(abs(x), logarithm.high);
  const Real high = y * lead;
  const Real magnitude =
      detail::join(detail::split_exponential<Real>({high, fma(y, logarithm.low, fma(y, lead, -high))}));
  const Real unless_zeroth = y == 0 ? Real(1) : magnitude;
  const Real power = lead == 0 ? Real(1) : unless_zeroth;
  // Numbers and not conditions, which g++ would merge into branches that it cannot vectorise.
  const Real sign_if_whole = detail::is_odd(y) ? Real(-1) : Real(1);
  const Real sign_if_not = is_finite(x) ? not_a_number<Real>() : Real(1);
  const Real sign_if_negative = rint(y) == y ? sign_if_whole : sign_if_not;
  return power * (x < 0 ? sign_if_negative : Real(1));
}

}  // namespace jostle::math
