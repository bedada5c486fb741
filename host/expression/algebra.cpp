#include "host/expression/algebra.hpp"

#include <cmath>
#include <unordered_map>

namespace jostle::algebra {
namespace {

constexpr double kLargestExpandedPower = 64;

/// factor * rest. A literal's rest is the literal 1.
struct Term {
  double factor;
  Value rest;
};

Term as_term(Value value) {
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

Value product(Value a, Value b) {
  if (a.is_literal(0) || b.is_literal(0)) return a.tape->literal(0);
  const auto [left_factor, left] = as_term(a);
  const auto [right_factor, right] = as_term(b);
  const double factor = left_factor * right_factor;
  if (!is_moderate(factor) && std::abs(left_factor) != 1 && std::abs(right_factor) != 1) return a * b;
  if (left.is_literal(1)) return scaled(factor, right);
  if (right.is_literal(1)) return scaled(factor, left);
  return scaled(factor, left.id < right.id ? left * right : right * left);
}

Value times(double factor, Value value) { return product(value.tape->literal(factor), value); }

Value sum(Value a, Value b) {
  if (a.is_literal(0)) return b;
  if (b.is_literal(0)) return a;
  const Term left = as_term(a);
  const Term right = as_term(b);
  return left.rest == right.rest ? scaled(left.factor + right.factor, left.rest) : a + b;
}

Value difference(Value a, Value b) { return sum(a, times(-1, b)); }

Value quotient(Value a, Value b) {
  if (b.is(Op::literal)) {
    // Only an exact quotient of factors is taken, so that floor(t/10) steps where it should.
    const Term term = as_term(a);
    const double factor = term.factor / b.node().literal;
    if (is_moderate(factor) && math::fma(factor, b.node().literal, -term.factor) == 0) return scaled(factor, term.rest);
    return a / b;
  }
  return a.is_literal(0) ? a : a / b;
}

Value whole_power(Value base, int exponent) {
  if (exponent == 0) return base.tape->literal(1);
  const Value half = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? product(half, half) : product(product(half, half), base);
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

using Operands = std::array<Value, 3>;

/// Maps each node of an expression in turn: `rule` gets the node and what its operands were mapped to.
template <class Rule>
Value transform(Value expression, Rule rule) {
  Tape* tape = expression.tape;
  std::unordered_map<int, Value> mapped;
  for (const int id : needed_by(tape->nodes(), {&expression.id, 1})) {
    const Node node = tape->nodes()[id];
    Operands operands{};
    for (std::size_t i = 0; i < node.used().size(); ++i) operands.at(i) = mapped.at(node.operands.at(i));
    mapped[id] = rule(Value{tape, id}, operands);
  }
  return mapped.at(expression.id);
}

Value chain_rule(Value f, const Operands& derivatives) {
  const Value a = f.operand(0);
  const Value b = f.operand(1);
  const auto& [da, db, dc] = derivatives;
  const Value one = f.tape->literal(1);
  switch (f.node().op) {
    case Op::add: return sum(da, db);
    case Op::mul: return sum(product(da, b), product(a, db));
    case Op::div: return quotient(difference(da, product(f, db)), b);
    case Op::abs: return product(sign(a), da);
    case Op::sqrt: return quotient(times(0.5, da), f);
    case Op::exp: return product(f, da);
    case Op::log: return quotient(da, a);
    case Op::sin: return product(build(Op::cos, a), da);
    case Op::cos: return times(-1, product(build(Op::sin, a), da));
    case Op::tanh: return product(difference(one, product(f, f)), da);
    case Op::min: return choice(build(Op::less, a, b), da, db);
    case Op::max: return choice(build(Op::less, b, a), da, db);
    case Op::select: return choice(a, db, dc);
    case Op::pow: return sum(product(product(b, power(a, difference(b, one))), da), product(product(f, log(a)), db));
    default: return f.tape->literal(0);  // constant between its jumps
  }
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
    case Op::add: return sum(a, b);
    case Op::sub: return difference(a, b);
    case Op::mul: return product(a, b);
    case Op::div: return quotient(a, b);
    case Op::pow: return power(a, b);
    case Op::select: return choice(a, b, c);
    default: return a.tape->record(op, a, b, c);
  }
}

Value derivative(Value expression, Value input) {
  return transform(expression, [&](Value f, const Operands& derivatives) {
    if (model::operand_count(f.node().op) == 0) return f.tape->literal(f == input ? 1 : 0);
    return chain_rule(f, derivatives);
  });
}

Value fuse(Value expression) {
  return transform(expression, [](Value f, const Operands& operands) {
    const auto& [a, b, c] = operands;
    if (model::operand_count(f.node().op) == 0) return f;
    if (f.is(Op::add)) return fused_sum(a, b);
    if (f.is(Op::mul) && a.is_literal(-1)) return -b;
    return f.tape->record(f.node().op, a, b, c);
  });
}

}  // namespace jostle::algebra
