// Integer counts from which quantiles are read. model/counting.hpp defines the buckets.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "jostle/model/counting.hpp"

namespace jostle {

/// The place, from 1, of the smallest of `count` values that at least this share of them does not exceed. A level such
/// as 0.07 stands for the fraction that rounds to it.
std::int64_t rank_of_quantile(double level, std::int64_t count);

/// Of those levels, the quartiles and the last value, in order.
std::vector<std::int64_t> ranks_to_keep(std::span<const double> levels, std::int64_t count);

struct Sketch {
  struct Bucket {
    /// A key without its last shift() bits.
    std::uint64_t prefix;
    std::int64_t count;
  };

  std::uint64_t lowest = model::kAbsentKey;
  std::uint64_t highest = 0;
  /// The occupied ones, in order.
  std::vector<Bucket> buckets{};

  [[nodiscard]] int shift() const { return model::bucket_shift(lowest, highest); }
  [[nodiscard]] std::int64_t count() const;
  /// Rounded towards zero to its bucket.
  [[nodiscard]] double quantile(double level) const;
  /// For a sample that is complete. It keeps only the buckets that give these quantiles and the quartiles, and each
  /// takes over the counts of those below it.
  void thin(std::span<const double> levels);
};

/// The definition, by sorting.
Sketch sketch_of(std::span<const std::uint64_t> keys);
/// From buckets in any order, whose prefixes count from that of the lowest key.
Sketch sketch_of_unordered(std::uint64_t lowest, std::uint64_t highest, std::span<const Sketch::Bucket> buckets);
/// These leave the sketches that they take empty.
Sketch merge(Sketch&& a, Sketch&& b);
Sketch merge(std::span<Sketch* const> sketches);

/// What the sketch of so many values takes, if they lie on both sides of zero.
double sketch_bytes(double values);

}  // namespace jostle
