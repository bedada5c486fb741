#include "host/expression/derivative.hpp"

#include <algorithm>
#include <numbers>
#include <stdexcept>

#include "host/expression/algebra.hpp"
#include "host/expression/ranges.hpp"

namespace jostle::algebra {
namespace {

Value chain_rule(Value f, const Operands& derivatives, bool share_ties) {
  const Value a = f.operand(0);
  const Value b = f.operand(1);
  const Value da = derivatives[0];
  const Value db = derivatives[1];
  const Value one = f.tape->literal(1);
  const auto of_branch_taken = [&](Value takes_a) {
    const Value taken = build(Op::select, takes_a, da, db);
    return share_ties && da != db ? build(Op::select, equal(a, b), times(0.5, sum(da, db)), taken) : taken;
  };
  switch (f.node().op) {
    case Op::sign:
    case Op::floor:
    case Op::rint:
    case Op::less:
    case Op::less_equal:
    case Op::equal:
    case Op::not_equal: return f.tape->literal(0);  // constant between its jumps
    case Op::add: return sum(da, db);
    case Op::sub: return difference(da, db);
    case Op::neg: return times(-1, da);
    case Op::mul: return sum(product(da, b), product(a, db));
    case Op::fma: return sum(sum(product(da, b), product(a, db)), derivatives[2]);
    case Op::div: return quotient(difference(da, product(f, db)), b);
    case Op::abs: return product(sign(a), da);
    case Op::sqrt: return quotient(times(0.5, da), f);
    case Op::exp: return product(f, da);
    case Op::expm1: return product(exp(a), da);
    case Op::log: return quotient(da, a);
    case Op::log1p: return quotient(da, sum(one, a));
    case Op::log2: return times(std::numbers::log2e, quotient(da, a));
    case Op::log10: return times(std::numbers::log10e, quotient(da, a));
    case Op::sigmoid: return product(product(f, build(Op::sigmoid, times(-1, a))), da);
    case Op::softplus: return product(build(Op::sigmoid, a), da);
    case Op::logaddexp:
      return sum(product(build(Op::sigmoid, difference(a, b)), da), product(build(Op::sigmoid, difference(b, a)), db));
    case Op::sin: return product(build(Op::cos, a), da);
    case Op::cos: return times(-1, product(build(Op::sin, a), da));
    case Op::tan: return product(sum(one, product(f, f)), da);
    case Op::atan: return product(quotient(one, sum(one, product(a, a))), da);
    case Op::sinh: return product(build(Op::cosh, a), da);
    case Op::cosh: return product(build(Op::sinh, a), da);
    case Op::log_cosh: return product(build(Op::tanh, a), da);
    case Op::tanh: return product(difference(one, product(f, f)), da);
    case Op::erf: return product(times(2 * std::numbers::inv_sqrtpi, exp(times(-1, product(a, a)))), da);
    case Op::hypot: return sum(product(quotient(a, f), da), product(quotient(b, f), db));
    case Op::mod: return difference(da, product(build(Op::rint, quotient(difference(a, f), b)), db));
    case Op::min: return of_branch_taken(less(a, b));
    case Op::max: return of_branch_taken(less(b, a));
    case Op::select: return build(Op::select, a, db, derivatives[2]);
    case Op::pow:
      return sum(product(product(b, build(Op::pow, a, difference(b, one))), da), product(product(f, log(a)), db));
    default: throw std::logic_error("there is no derivative rule for " + std::string(name_of(f.node().op)));
  }
}

}  // namespace

Value with_strong_zeros(Value slope, Value expression) {
  const std::vector<Range> ranges = ranges_of(slope.tape->nodes(), {&slope.id, 1});
  std::vector<bool> as_written(ranges.size());
  // Where one of these is 0 the expression itself is infinite, and a slope of 0 would hide that.
  std::vector<bool> is_pole(ranges.size());
  for (const int id : needed_by(slope.tape->nodes(), {&expression.id, 1})) {
    as_written[id] = true;
    const Node& node = slope.tape->nodes()[id];
    if (node.op == Op::div) is_pole[node.operands[1]] = true;
    if (node.op == Op::log || node.op == Op::log2 || node.op == Op::log10) is_pole[node.operands[0]] = true;
  }
  return transform(slope, [&](Value f, const Operands& operands) {
    if (as_written[f.id] || f.node().used().empty()) return f;
    const auto [a, b, c] = operands;
    const auto range = [&](int i) { return ranges[f.operand(i).id]; };
    const auto unless_zero = [&](Value zero, Value value) {
      return select(equal(zero, f.tape->literal(0)), f.tape->literal(1), value);
    };
    const auto may_cancel = [&](int zero, int infinite) {
      return range(zero).may_be_zero &&
             (range(infinite).has_pole || (range(infinite).may_overflow && range(zero).may_underflow));
    };
    if (f.is(Op::mul) && a != b) {
      // If both are 0, one must stay so.
      const Value left = may_cancel(1, 0) ? unless_zero(b, a) : a;
      return left * (may_cancel(0, 1) ? unless_zero(left, b) : b);
    }
    if (f.is(Op::div) && range(0).may_be_zero && range(1).may_be_zero && !is_pole[f.operand(1).id])
      return a / unless_zero(a, b);
    return f.tape->record_like(f.node(), a, b, c);
  });
}

Value derivative_by_entry(Value expression, Value source) {
  return transform(expression, [&](Value f, const Operands& derivatives) {
    const auto is_zero = [](Value slope) { return slope.tape == nullptr || slope.is_literal(0); };
    if (f == source || !model::works_by_entry(f.node().op) || std::ranges::all_of(derivatives, is_zero))
      return f.tape->literal(f == source ? 1 : 0);
    return chain_rule(f, derivatives, true);
  });
}

Value derivative(Value expression, Value input, int numerics) {
  const Value slope = transform(expression, [&](Value f, const Operands& derivatives) {
    if (f.node().used().empty()) return f.tape->literal(f == input ? 1 : 0);
    return chain_rule(f, derivatives, numerics > 1);
  });
  return numerics > 1 ? with_strong_zeros(slope, expression) : slope;
}

}  // namespace jostle::algebra
