// Where a value is counted, for histograms and for quantiles. Counts are integers, so they merge in any order.
#pragma once

#include "jostle/model/math.hpp"

namespace jostle::model {

/// A histogram's counters: below its range, the bins, above its range, NaN.
constexpr int kOutsideCounters = 3;

/// Evenly spaced points, such as a sweep's values or a histogram's edges.
struct EvenPoints {
  double first, spacing;
  /// What is nearer to zero than this is zero but for rounding.
  double zero_within;
};

/// The point with the number `intervals` may miss `last` by rounding.
JOSTLE_INLINE EvenPoints even_points(double first, double last, double intervals) {
  const bool crosses_zero = (first < 0 && last > 0) || (first > 0 && last < 0);
  return {first, (last - first) / intervals, crosses_zero ? math::abs(first) * 0x1p-50 : 0};
}

JOSTLE_INLINE double point_at(EvenPoints points, double number) {
  const double point = math::fma(number, points.spacing, points.first);
  return math::abs(point) < points.zero_within ? 0 : point;
}

/// A share of the way from first to last, in equal ratios.
JOSTLE_INLINE double geometric_point(double first, double last, double share) {
  return first * math::pow(last / first, share);
}

struct BinRange {
  double low, high;
  /// Of the edges or, for a logarithmic histogram, of their shares from 0 to 1.
  EvenPoints edges;
  /// These place a value roughly among the edges; for a logarithmic histogram, by its logarithm.
  double origin, bins_per_unit;
};

/// Bins include their lower edge, and the last also its upper one.
JOSTLE_INLINE int counter_beside_edge(double value, BinRange range, double bins, double edge_number, double edge) {
  const double beside_inner = value >= edge ? edge_number + 1 : edge_number;
  const double beside_last = value > range.high ? bins + 1 : (value <= range.high ? bins : bins + 2);
  return static_cast<int>(edge_number < bins ? beside_inner : beside_last);
}

/// The number of an edge; that of the last for NaN.
JOSTLE_INLINE double nearest_edge(double position, double bins) {
  const double within = position < bins ? position : bins;
  return math::rint(within > 0 ? within : 0);
}

JOSTLE_INLINE int linear_counter(double value, BinRange range, int bins) {
  const double number = nearest_edge((value - range.origin) * range.bins_per_unit, bins);
  return counter_beside_edge(value, range, bins, number, point_at(range.edges, number));
}

/// Anything for NaN.
JOSTLE_INLINE int floor_within(double value, int least, int most) {
#ifdef __CUDA_ARCH__
  return min(max(__double2int_rd(value), least), most);
#else
  const double above = value > least ? value : least;
  return static_cast<int>(math::floor(above < most ? above : most));
#endif
}

/// A quicker way to linear_counter(): a position in fixed point settles all values but those next to an edge.
struct FixedPointBins {
  struct Found {
    int counter;
    bool is_settled;
  };

  int bins, fraction_bits;
  double low, scale;
  /// Otherwise the rounding of the edges themselves could reach the last place, and nothing is settled.
  bool is_fine_enough;
};

JOSTLE_INLINE FixedPointBins fixed_point_bins(const BinRange& range, int bins) {
  const int fraction_bits = bins < 1 << 10 ? 20 : 10;
  const double scale = range.bins_per_unit * (1 << fraction_bits);
  return {bins, fraction_bits, range.low, scale, (math::abs(range.low) + math::abs(range.high)) * scale < 0x1p48};
}

JOSTLE_INLINE FixedPointBins::Found rough_linear_counter(double value, FixedPointBins grid) {
  const int one_bin = 1 << grid.fraction_bits;
  const double position = (value - grid.low) * grid.scale;
  const int fixed = floor_within(position, -one_bin / 2, grid.bins * one_bin + one_bin / 2);
  const bool is_clear_of_edges = ((fixed + 1) & (one_bin - 2)) != 0;
  return {(fixed >> grid.fraction_bits) + 1, is_clear_of_edges && !math::is_nan(position)};
}

JOSTLE_INLINE double logarithmic_position(double value, BinRange range) {
  return (math::log(value < 0 ? 0.0 : value) - range.origin) * range.bins_per_unit;
}

/// The counter, or -1 for a value so near an edge that only the edge itself can tell, which is dear to work out.
JOSTLE_INLINE int rough_logarithmic_counter(double value, BinRange range, int bins) {
  const double position = logarithmic_position(value, range);
  const double number = nearest_edge(position, bins);
  const int counter =
      counter_beside_edge(value, range, bins, number, position > number ? value : math::infinity<double>());
  return math::abs(position - number) < 0x1p-36 * (range.bins_per_unit + bins) ? -1 : counter;
}

JOSTLE_INLINE int logarithmic_counter(double value, BinRange range, int bins) {
  if (const int counter = rough_logarithmic_counter(value, range, bins); counter >= 0) return counter;
  const double number = nearest_edge(logarithmic_position(value, range), bins);
  return counter_beside_edge(value, range, bins, number,
                             geometric_point(range.low, range.high, point_at(range.edges, number)));
}

/// Where the printed edges put a value.
JOSTLE_INLINE int counter_of(double value, BinRange range, int bins, bool logarithmic) {
  return logarithmic ? logarithmic_counter(value, range, bins) : linear_counter(value, range, bins);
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
  // Masks, since a branch on the sign would often be mispredicted.
  const u64 if_negative = (key >> 63) - 1;
  return bits_as<double>(((key ^ if_negative) - kSignBit) >> shift << shift | (if_negative & kSignBit));
}

/// Quantile buckets keep at least ten bits of a value's fraction.
constexpr int kCoarsestShift = 42;

/// The low bits that quantile buckets drop. A narrow sample keeps more, so that 2,048 buckets or more span it. The
/// shift depends on the extremes alone and never shrinks as they part, so any split of a sample ends with the same one.
JOSTLE_INLINE int bucket_shift(u64 lowest_key, u64 highest_key) {
  int shift = 0;
  for (int step = 32; step > 0; step /= 2)
    shift += ((highest_key - lowest_key) >> (shift + step - 1)) >= 4096 ? step : 0;
  return shift < kCoarsestShift ? shift : kCoarsestShift;
}

}  // namespace jostle::model
