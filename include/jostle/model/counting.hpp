// Where a value is counted, for histograms and for quantiles. Counts are integers, so they merge in any order.
#pragma once

#include "jostle/model/math.hpp"

namespace jostle::model {

/// A histogram's counters: below its range, the bins, above its range, NaN.
constexpr int kOutsideCounters = 3;

/// For a logarithmic histogram, these describe the logarithms.
struct BinRange {
  double low, high, bins_per_unit;
};

/// The last bin includes the range's upper end.
JOSTLE_INLINE int counter_of(double value, BinRange range, int bins, bool logarithmic) {
  const double position = logarithmic ? math::log(value < 0 ? 0.0 : value) : value;
  const double inside = math::min(math::floor((position - range.low) * range.bins_per_unit) + 1, bins + 0.0);
  const double beyond = position > range.high ? bins + 1.0 : bins + 2.0;
  return static_cast<int>(position < range.low ? 0.0 : (position <= range.high ? inside : beyond));
}

constexpr u64 kSignBit = u64{1} << 63;

/// Stands for a trajectory that has stopped, where keys are stored. It sorts after every key.
constexpr u64 kAbsentKey = ~u64{0};

/// Unsigned keys in the order of their values, with one zero, and one NaN that comes last.
JOSTLE_INLINE u64 ordered_key(double value) {
  const u64 magnitude = bits_as<u64>(math::is_nan(value) ? math::not_a_number<double>() : math::abs(value));
  return value < 0 ? ~magnitude - kSignBit : magnitude + kSignBit;
}

/// Of the values whose keys differ from this one only in the last `shift` bits, the one nearest to zero.
JOSTLE_INLINE double value_of_key(u64 key, int shift = 0) {
  const bool negative = key < kSignBit;
  const double magnitude = bits_as<double>(((negative ? ~key : key) - kSignBit) >> shift << shift);
  return negative ? -magnitude : magnitude;
}

/// Quantile buckets keep at least ten bits of a value's fraction.
constexpr int kCoarsestShift = 42;

/// The low bits that quantile buckets drop. A narrow sample keeps more, so that 2,048 buckets or more span it. The
/// shift depends on the extremes alone and never shrinks as they part, so any split of a sample ends with the same one.
JOSTLE_INLINE int bucket_shift(u64 lowest_key, u64 highest_key) {
  int shift = 0;
  while (shift < kCoarsestShift && ((highest_key - lowest_key) >> shift) >= 4096) ++shift;
  return shift;
}

}  // namespace jostle::model
