// A statistic is a pairwise merge over the trajectory index. These are the nodes of that tree, and their merges.
#pragma once

#include "jostle/model/arithmetic.hpp"

namespace jostle::model {

/// In single precision, nodes that span up to 2^8 indices merge in float32.
constexpr int kSinglePrecisionLevels = 8;

/// The count is a whole number, which Real holds exactly. An empty node is all zeros.
template <class Real>
struct Moments {
  Real count, mean, m2;
};

template <class To, class From>
JOSTLE_INLINE Moments<To> convert(Moments<From> node) {
  return {static_cast<To>(node.count), static_cast<To>(node.mean), static_cast<To>(node.m2)};
}

template <class Real>
JOSTLE_INLINE Moments<Real> leaf(Real value, bool present) {
  return {present ? Real(1) : Real(0), present ? value : Real(0), 0};
}

template <class Real>
JOSTLE_INLINE Moments<Real> merge_by_share(Moments<Real> lower, Moments<Real> upper, Real share) {
  const Real d = upper.mean - lower.mean;
  return {lower.count + upper.count, math::fma(d, share, lower.mean),
          math::fma(d * (lower.count * share), d, lower.m2 + upper.m2)};
}

template <class Real>
JOSTLE_INLINE Moments<Real> merge(Moments<Real> lower, Moments<Real> upper) {
  const Moments<Real> both = merge_by_share(lower, upper, upper.count / (lower.count + upper.count));
  return {both.count, upper.count == 0 ? lower.mean : (lower.count == 0 ? upper.mean : both.mean),
          upper.count == 0 ? lower.m2 : (lower.count == 0 ? upper.m2 : both.m2)};
}

/// The bits of merge() without its division, for two sides that hold equally many values.
template <class Real>
JOSTLE_INLINE Moments<Real> merge_equal(Moments<Real> lower, Moments<Real> upper) {
  return merge_by_share(lower, upper, Real(0.5));
}

/// The node that spans 2^level indices, from its halves.
JOSTLE_INLINE Moments<double> merge_at_level(Moments<double> lower, Moments<double> upper, int level, bool single) {
  if (single && level <= kSinglePrecisionLevels) {
    return convert<double>(merge(convert<float>(lower), convert<float>(upper)));
  }
  return merge(lower, upper);
}

/// The node over kCount values that are all present and lie kStride apart.
template <int kCount, int kStride = 1, class Real>
JOSTLE_INLINE Moments<Real> full_tree(const Real* values) {
  if constexpr (kCount == 1) {
    return {1, values[0], 0};
  } else if constexpr (kCount == 2) {
    const Real d = values[kStride] - values[0];
    return {2, math::fma(d, Real(0.5), values[0]), (d * Real(0.5)) * d};
  } else {
    return merge_equal(full_tree<kCount / 2, kStride>(values),
                       full_tree<kCount / 2, kStride>(values + kCount / 2 * kStride));
  }
}

/// The same where only the values whose `present` is 1 count; it is 0 for the others.
template <int kCount, int kStride = 1, class Real>
JOSTLE_INLINE Moments<Real> masked_tree(const Real* values, const Real* present) {
  if constexpr (kCount == 1) {
    return leaf(values[0], present[0] != 0);
  } else if constexpr (kCount == 2) {
    const Real count = present[0] + present[kStride];
    const Moments<Real> both = full_tree<2, kStride>(values);
    const Real alone = present[0] != 0 ? values[0] : leaf(values[kStride], present[kStride] != 0).mean;
    return {count, count == 2 ? both.mean : alone, count == 2 ? both.m2 : Real(0)};
  } else {
    constexpr int kUpper = kCount / 2 * kStride;
    return merge(masked_tree<kCount / 2, kStride>(values, present),
                 masked_tree<kCount / 2, kStride>(values + kUpper, present + kUpper));
  }
}

}  // namespace jostle::model
