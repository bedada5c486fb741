#pragma once

#include <bit>
#include <cstdint>

#include "host/support/span.hpp"

namespace jostle {

/// An aligned range of 2^level trajectory indices: one node of the tree that defines every statistic.
struct Subtree {
  std::int64_t start = 0;
  int level = 0;

  /// The smallest that holds these indices, of those from this level up.
  static Subtree around(Span indices, int lowest_level) {
    const auto differing = static_cast<std::uint64_t>(indices.begin ^ (indices.end - 1));
    const int level = std::max<int>(lowest_level, std::bit_width(differing));
    return {indices.begin >> level << level, level};
  }

  /// Index 2^63 - 1 is in no study, so the end can stay below 2^63.
  [[nodiscard]] Span span() const {
    const std::uint64_t end = static_cast<std::uint64_t>(start) + (std::uint64_t{1} << level);
    return {start, static_cast<std::int64_t>(std::min<std::uint64_t>(end, INT64_MAX))};
  }
  [[nodiscard]] Subtree lower() const { return {start, level - 1}; }
  [[nodiscard]] Subtree upper() const { return lower().sibling(); }
  [[nodiscard]] Subtree sibling() const { return {start ^ (std::int64_t{1} << level), level}; }
  [[nodiscard]] Subtree parent() const { return {start & ~(std::int64_t{1} << level), level + 1}; }
  bool operator==(const Subtree&) const = default;
};

}  // namespace jostle
