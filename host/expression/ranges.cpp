#include "host/expression/ranges.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace jostle {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// exp of anything larger overflows in single precision.
constexpr double kLargestExponent = 80;

Range spanning(std::initializer_list<double> values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return {};
  return Range::between(std::min(values), std::max(values));
}

Range of_magnitude(const Range& a) { return Range::between(std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)); }

Range of_product(const Range& a, const Range& b) {
  const auto times = [](double p, double q) { return p == 0 || q == 0 ? 0 : p * q; };
  return spanning({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
}

Range of_reciprocal(const Range& a) {
  if (a.low < 0 && a.high > 0) return {};
  return a.low >= 0 ? spanning({1 / a.high, 1 / std::abs(a.low)}) : spanning({-1 / std::abs(a.high), 1 / a.low});
}

Range of_rising_function(Op op, const Range& a, double domain_begins = -kInfinity) {
  return spanning({evaluate(op, std::max(a.low, domain_begins), 0.0, 0.0), evaluate(op, a.high, 0.0, 0.0)});
}

Range bounds_of(const Node& node, const Range& a, const Range& b, const Range& c) {
  const auto factors = [&] {
    return node.operands[0] == node.operands[1] ? of_product(of_magnitude(a), of_magnitude(a)) : of_product(a, b);
  };
  switch (node.op) {
    case Op::neg: return Range::between(-a.high, -a.low);
    case Op::abs: return of_magnitude(a);
    case Op::sign:
    case Op::floor:
    case Op::rint:
    case Op::exp:
    case Op::expm1:
    case Op::sigmoid:
    case Op::softplus:
    case Op::sinh:
    case Op::atan:
    case Op::erf:
    case Op::tanh: return of_rising_function(node.op, a);
    case Op::sqrt:
    case Op::log:
    case Op::log2:
    case Op::log10: return of_rising_function(node.op, a, 0);
    case Op::log1p: return of_rising_function(node.op, a, -1);
    case Op::cosh:
    case Op::log_cosh: return of_rising_function(node.op, of_magnitude(a));
    case Op::sin:
    case Op::cos:
    case Op::sin_pi: return Range::between(-1, 1);
    case Op::add: return spanning({a.low + b.low, a.high + b.high});
    case Op::sub: return spanning({a.low - b.high, a.high - b.low});
    case Op::mul: return factors();
    case Op::fma: return spanning({factors().low + c.low, factors().high + c.high});
    case Op::div: return of_product(a, of_reciprocal(b));
    case Op::min: return Range::between(std::min(a.low, b.low), std::min(a.high, b.high));
    case Op::max: return Range::between(std::max(a.low, b.low), std::max(a.high, b.high));
    case Op::hypot: return Range::between(std::max(of_magnitude(a).low, of_magnitude(b).low), kInfinity);
    case Op::mod: return spanning({0, b.low, b.high});
    case Op::pow: return a.low >= 0 ? Range::between(0, kInfinity) : Range{};
    case Op::select: return spanning({b.low, b.high, c.low, c.high});
    case Op::spread:
    case Op::roll:
    case Op::batch_mean:
    case Op::data_mean:
    case Op::smallest:
    case Op::largest: return Range::between(a.low, a.high);
    case Op::window: return spanning({0, a.low, a.high});
    case Op::sum: return of_product(a, Range::between(1, kLongestVector));
    case Op::dot: return of_product(factors(), Range::between(1, kLongestVector));
    default: return model::is_comparison(node.op) ? Range::between(0, 1) : Range{};
  }
}

Range range_of_operation(const Node& node, const Range& a, const Range& b, const Range& c) {
  Range range = bounds_of(node, a, b, c);
  if (model::is_comparison(node.op)) {
    range.is_truth = true;
    return range;
  }
  const std::array<const Range*, 3> all{&a, &b, &c};
  for (const Range* operand : std::span(all).first(node.used().size()).subspan(node.op == Op::select ? 1 : 0)) {
    range.has_pole |= operand->has_pole;
    range.may_overflow |= operand->may_overflow;
    range.may_underflow |= operand->may_underflow;
  }
  switch (node.op) {
    case Op::exp:
    case Op::expm1:
    case Op::sigmoid:
    case Op::softplus:
    case Op::tanh:
    case Op::erf:
      range.may_overflow |= (node.op == Op::exp || node.op == Op::expm1) && a.high > kLargestExponent;
      range.may_underflow = true;
      break;
    case Op::sinh:
    case Op::cosh: range.may_overflow |= of_magnitude(a).high > kLargestExponent; break;
    case Op::log:
    case Op::log2:
    case Op::log10: range.has_pole |= a.may_be_zero; break;
    case Op::log1p: range.has_pole |= a.low <= -1; break;
    case Op::div:
      range.has_pole |= b.may_be_zero;
      range.may_underflow |= b.may_overflow;
      range.may_be_zero = a.may_be_zero || b.has_pole || b.may_overflow;
      break;
    case Op::pow:
      range.has_pole |= a.may_be_zero && b.low < 0;
      range.may_underflow |= a.may_overflow || !b.is_bounded();
      range.may_be_zero = a.may_be_zero || a.has_pole || range.may_underflow;
      break;
    case Op::mul: range.may_be_zero = a.may_be_zero || b.may_be_zero; [[fallthrough]];
    case Op::min:
    case Op::max: range.is_truth = a.is_truth && b.is_truth; break;
    case Op::sub: range.is_truth = a.low == 1 && a.high == 1 && b.is_truth; break;
    case Op::select: range.is_truth = b.is_truth && c.is_truth; break;
    default: break;
  }
  if (range.is_bounded() && node.op != Op::mul && node.op != Op::div) range.has_pole = range.may_overflow = false;
  return range;
}

Range range_of_literal(double number) {
  Range range = spanning({number});
  range.has_pole = std::isinf(number);
  // NaN stands for a truth that is not known, and bounds nothing.
  if (std::isnan(number)) range = Range::between(0, 0);
  range.is_truth = number == 0 || number == 1 || std::isnan(number);
  return range;
}

}  // namespace

std::vector<Range> ranges_of(std::span<const Node> nodes, std::span<const int> outputs,
                             const std::function<Range(const Node&)>& of_input) {
  std::vector<Range> ranges(nodes.size());
  for (const int id : needed_by(nodes, outputs)) {
    const Node& node = nodes[id];
    const auto operand = [&](int i) { return ranges[std::max(node.operands.at(i), 0)]; };
    if (node.op == Op::literal) {
      ranges[id] = range_of_literal(node.literal);
    } else if (!node.used().empty()) {
      ranges[id] = range_of_operation(node, operand(0), operand(1), operand(2));
    } else if (of_input) {
      ranges[id] = of_input(node);
    }
  }
  return ranges;
}

Range range_of(Value value) { return ranges_of(value.tape->nodes(), {&value.id, 1})[value.id]; }

}  // namespace jostle
