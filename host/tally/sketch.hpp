// Integer counts from which quantiles are read. model/counting.hpp defines the buckets.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "jostle/model/counting.hpp"

namespace jostle {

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
  /// The smallest value that at least this share of the sample does not exceed, rounded towards zero to its bucket.
  [[nodiscard]] double quantile(double level) const;
};

Sketch sketch_of(std::span<const std::uint64_t> keys);
Sketch merge(const Sketch& a, const Sketch& b);

}  // namespace jostle
