// What can be told of a node's values without running it.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "host/expression/tape.hpp"

namespace jostle {

/// For inputs that are finite, and not so large that their powers overflow.
struct Range {
  double low = -math::infinity<double>(), high = math::infinity<double>();
  bool may_be_zero = true;
  /// It is infinite at some single points, as 1/x is.
  bool has_pole = false;
  /// It grows like exp(x).
  bool may_overflow = false;
  /// It shrinks like exp(-x), and so is 0 where its true value is not.
  bool may_underflow = false;
  /// It is 0 or 1.
  bool is_truth = false;

  static Range between(double low, double high) { return {low, high, low <= 0 && high >= 0}; }
  [[nodiscard]] bool is_bounded() const { return math::is_finite(low) && math::is_finite(high); }
};

/// By node, for those that the outputs need. An input may be any number unless `of_input` says more.
std::vector<Range> ranges_of(std::span<const Node> nodes, std::span<const int> outputs,
                             const std::function<Range(const Node&)>& of_input = {});
Range range_of(Value value);

}  // namespace jostle
