#include "host/expression/algebra.hpp"

#include <cmath>

namespace jostle::algebra {
namespace {

constexpr double kLargestExpandedPower = 64;

/// factor * rest. A literal's rest is the literal 1.
struct ScaledValue {
  double factor;
  Value rest;
};

ScaledValue as_scaled(Value value) {
  if (value.is(Op::literal)) return {value.node().literal, value.tape->literal(1)};
  if (value.is(Op::mul) && value.operand(0).is(Op::literal)) return {value.operand(0).node().literal, value.operand(1)};
  return {1, value};
}

/// Gathering a more extreme factor could overflow float32 where the expression as written does not.
bool is_moderate(double factor) { return std::abs(factor) >= 0x1p-40 && std::abs(factor) <= 0x1p40; }

Value scaled(double factor, Value rest) {
  if (factor == 0) return rest.tape->literal(0);
  return factor == 1 ? rest : rest.tape->literal(factor) * rest;
}

Value simplified_product(Value a, Value b) {
  if (a.is_literal(0) || b.is_literal(0)) return a.tape->literal(0);
  const auto [left_factor, left] = as_scaled(a);
  const auto [right_factor, right] = as_scaled(b);
  const double factor = left_factor * right_factor;
  if (!is_moderate(factor) && std::abs(left_factor) != 1 && std::abs(right_factor) != 1) return a * b;
  if (left.is_literal(1)) return scaled(factor, right);
  if (right.is_literal(1)) return scaled(factor, left);
  return scaled(factor, left.id < right.id ? left * right : right * left);
}

Value simplified_sum(Value a, Value b) {
  if (a.is_literal(0)) return b;
  if (b.is_literal(0)) return a;
  const ScaledValue left = as_scaled(a);
  const ScaledValue right = as_scaled(b);
  return left.rest == right.rest ? scaled(left.factor + right.factor, left.rest) : a + b;
}

Value simplified_quotient(Value a, Value b) {
  if (b.is(Op::literal)) {
    // Only an exact quotient of factors is taken, so that floor(t/10) steps where it should.
    const ScaledValue term = as_scaled(a);
    const double factor = term.factor / b.node().literal;
    if (is_moderate(factor) && math::fma(factor, b.node().literal, -term.factor) == 0) return scaled(factor, term.rest);
    return a / b;
  }
  return a.is_literal(0) ? a : a / b;
}

Value whole_power(Value base, int exponent) {
  if (exponent == 0) return base.tape->literal(1);
  const Value half = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? simplified_product(half, half) : simplified_product(simplified_product(half, half), base);
}

Value power(Value base, Value exponent) {
  if (!exponent.is(Op::literal) || base.is(Op::literal)) return pow(base, exponent);
  const double n = exponent.node().literal;
  if (n == 0.5) return sqrt(base);
  if (n != std::floor(n) || std::abs(n) > kLargestExpandedPower) return pow(base, exponent);
  const Value positive = whole_power(base, static_cast<int>(std::abs(n)));
  return n < 0 ? 1 / positive : positive;
}

Value choice(Value condition, Value a, Value b) {
  if (condition.is(Op::literal)) return condition.is_literal(0) ? b : a;
  return a == b ? a : a.tape->record(Op::select, condition, a, b);
}

bool is_product(Value value) { return value.is(Op::mul) || (value.is(Op::neg) && value.operand(0).is(Op::mul)); }

Value fused_sum(Value a, Value b) {
  if (!is_product(a) && is_product(b)) std::swap(a, b);
  if (a.is(Op::mul)) return fma(a.operand(0), a.operand(1), b);
  if (is_product(a)) return fma(-a.operand(0).operand(0), a.operand(0).operand(1), b);
  if (b.is(Op::neg)) return a - b.operand(0);
  return a.is(Op::neg) ? b - a.operand(0) : a + b;
}

}  // namespace

Value build(Op op, Value a, Value b, Value c) {
  switch (op) {
    case Op::neg: return times(-1, a);
    case Op::add: return simplified_sum(a, b);
    case Op::sub: return simplified_sum(a, times(-1, b));
    case Op::mul: return simplified_product(a, b);
    case Op::div: return simplified_quotient(a, b);
    case Op::pow: return power(a, b);
    case Op::select: return choice(a, b, c);
    default: return a.tape->record(op, a, b, c);
  }
}

Value opaque(Value finished) {
  const Node node = finished.node();
  const bool is_input = node.op != Op::literal && node.used().empty();
  return is_input ? finished : finished.tape->input(Op::opaque, finished.id, node.depends, node.length);
}

Value fuse(Value expression) {
  bool has_opaque = false;
  const Value fused = transform(expression, [&](Value f, const Operands& operands) {
    const auto& [a, b, c] = operands;
    has_opaque |= f.is(Op::opaque);
    if (model::operand_count(f.node().op) == 0) return f;
    if (f.is(Op::add)) return fused_sum(a, b);
    if (is_plain_sum(f)) return a + c;
    if (f.is(Op::mul) && a.is_literal(-1)) return -b;
    // The factor that all trajectories share goes first, where a negation costs them nothing.
    if (f.is(Op::mul) && a.node().varies_by_trajectory() && !b.node().varies_by_trajectory()) return b * a;
    return f.tape->record_like(f.node(), a, b, c);
  });
  if (!has_opaque) return fused;
  return with_inputs(fused,
                     [](Value input) { return input.is(Op::opaque) ? Value{input.tape, input.node().index} : input; });
}

}  // namespace jostle::algebra
