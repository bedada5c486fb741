#pragma once

#include <algorithm>
#include <cstdint>

namespace jostle {

/// The whole numbers from `begin` to `end` - 1.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] bool contains(std::int64_t i) const { return begin <= i && i < end; }
  bool operator==(const Span&) const = default;
};

inline Span intersect(Span a, Span b) {
  const std::int64_t begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

}  // namespace jostle
