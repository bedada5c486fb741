#include "host/expression/stable_forms.hpp"

#include <algorithm>
#include <numbers>
#include <optional>
#include <unordered_map>

#include "host/expression/algebra.hpp"
#include "host/expression/ranges.hpp"
#include "host/expression/reductions.hpp"

namespace jostle::algebra {
namespace {

/// weight * exp(exponent). The exponent of a term with no exponential is the literal 0.
struct Term {
  Value weight, exponent;
};
using Terms = std::vector<Term>;

/// Beyond this many, a sum is left as it is written.
constexpr std::size_t kMostTerms = 256;

bool has_exponential(const Terms& terms) {
  return std::ranges::any_of(terms, [](const Term& term) { return !term.exponent.is_literal(0); });
}

Terms terms_of(Value value) {
  Tape& tape = *value.tape;
  std::unordered_map<int, Terms> found;
  const auto terms_at = [&](Value v) { return found.contains(v.id) ? found[v.id] : Terms{{v, tape.literal(0)}}; };
  for (const int id : needed_by(tape.nodes(), {&value.id, 1})) {
    const Value f{&tape, id};
    if (f.is(Op::exp)) found[id] = {{tape.literal(1), f.operand(0)}};
    if (f.node().used().size() != 2 && !is_plain_sum(f)) continue;
    const Value second = f.operand(is_plain_sum(f) ? 2 : 1);
    if (!found.contains(f.operand(0).id) && !found.contains(second.id)) continue;
    Terms left = terms_at(f.operand(0));
    const Terms right = terms_at(second);
    if ((f.is(Op::add) || is_plain_sum(f)) && left.size() + right.size() <= kMostTerms) {
      left.insert(left.end(), right.begin(), right.end());
      found[id] = left;
    } else if (f.is(Op::mul) && (left.size() == 1 || right.size() == 1)) {
      for (const Term& a : left) {
        for (const Term& b : right) found[id].push_back({product(a.weight, b.weight), sum(a.exponent, b.exponent)});
      }
    } else if (f.is(Op::div) && right.size() == 1) {
      for (const Term& a : left)
        found[id].push_back({quotient(a.weight, right[0].weight), difference(a.exponent, right[0].exponent)});
    }
  }
  return terms_at(value);
}

bool has_moving_weight(const Term& term) { return (term.weight.node().depends & kOnState) != 0; }

/// The terms of a sum of exponentials, if it can overflow, or underflow to 0.
std::optional<Terms> unsafe_sum(Value value) {
  Terms terms = terms_of(value);
  if (!has_exponential(terms)) return std::nullopt;
  const bool has_constant = std::ranges::any_of(terms, [](const Term& term) { return term.exponent.is_literal(0); });
  if (std::ranges::any_of(terms, has_moving_weight) && (has_constant || terms.size() == 1)) return std::nullopt;
  const Range range = range_of(value);
  if (has_constant && !range.may_overflow && !(range.has_pole && range.may_underflow)) return std::nullopt;
  return terms;
}

bool has_positive_literal_weights(const Terms& terms) {
  return std::ranges::all_of(
      terms, [](const Term& term) { return term.weight.is(Op::literal) && term.weight.node().literal > 0; });
}

Value log_of(const Term& term) { return sum(term.exponent, log(term.weight)); }

/// A term whose weight is 0, as at the end of a sweep, must neither set the shift nor overflow.
Value exponent_unless_absent(const Term& term) {
  if (term.weight.is(Op::literal) || has_moving_weight(term)) return term.exponent;
  Tape& tape = *term.weight.tape;
  return sum(term.exponent,
             select(equal(term.weight, tape.literal(0)), tape.literal(-math::infinity<double>()), tape.literal(0)));
}

Value largest_exponent(const Terms& terms) {
  Value largest = exponent_unless_absent(terms[0]);
  for (const Term& term : std::span(terms).subspan(1)) largest = max(largest, exponent_unless_absent(term));
  return largest;
}

Value shifted_sum(const Terms& terms, Value shift) {
  Value total = shift.tape->literal(0);
  for (const Term& term : terms)
    total = sum(total, product(term.weight, exp(difference(exponent_unless_absent(term), shift))));
  return total;
}

Value log_add_exp(Value a, Value b) {
  if (a.is_literal(0) || b.is_literal(0)) return build(Op::softplus, a.is_literal(0) ? b : a);
  return build(Op::logaddexp, a, b);
}

/// The argument of a sigmoid, for it or for 1 less it.
std::optional<Value> logit_of(Value value) {
  if (value.is(Op::sigmoid)) return value.operand(0);
  if (!value.is(Op::add)) return std::nullopt;
  const Value rest = times(-1, value.operand(value.operand(0).is_literal(1) ? 1 : 0));
  const bool from_one = value.operand(0).is_literal(1) || value.operand(1).is_literal(1);
  return from_one && rest.is(Op::sigmoid) ? std::optional(times(-1, rest.operand(0))) : std::nullopt;
}

std::optional<Value> stable_log(Value a) {
  if (a.is(Op::sum) && a.operand(0).is(Op::exp)) return log_sum_exp(a.operand(0).operand(0));
  if (a.is(Op::cosh)) return build(Op::log_cosh, a.operand(0));
  if (const std::optional<Value> logit = logit_of(a)) return times(-1, build(Op::softplus, times(-1, *logit)));
  if (a.is(Op::div) && unsafe_sum(a.operand(1))) {
    if (const std::optional<Value> above = stable_log(a.operand(0)))
      return difference(*above, *stable_log(a.operand(1)));
  }
  const std::optional<Terms> terms = unsafe_sum(a);
  if (a.is(Op::mul) && !terms) {
    // A factor that is never negative leaves the other with the product's sign.
    for (const int side : {0, 1}) {
      const std::optional<Value> factor =
          range_of(a.operand(side)).low >= 0 ? stable_log(a.operand(side)) : std::nullopt;
      if (!factor) continue;
      return a.operand(0) == a.operand(1) ? times(2, *factor)
                                          : sum(*factor, build_stable(Op::log, a.operand(1 - side)));
    }
  }
  if (!terms) return std::nullopt;
  if (terms->size() > 1 && !has_positive_literal_weights(*terms)) {
    const Value shift = largest_exponent(*terms);
    return sum(shift, log(shifted_sum(*terms, shift)));
  }
  Value total = log_of(terms->front());
  for (const Term& term : std::span(*terms).subspan(1)) total = log_add_exp(total, log_of(term));
  return total;
}

/// Where each term above is a multiple of one of the two below.
std::optional<Value> as_sigmoids(const Terms& above, const Terms& below) {
  if (below.size() != 2 || !has_positive_literal_weights(below)) return std::nullopt;
  Value total = below[0].weight.tape->literal(0);
  for (const Term& term : above) {
    const auto own = std::ranges::find(below, term.exponent, &Term::exponent);
    if (own == below.end()) return std::nullopt;
    const Term& other = below[own == below.begin() ? 1 : 0];
    total = sum(total, product(quotient(term.weight, own->weight),
                               build(Op::sigmoid, difference(log_of(*own), log_of(other)))));
  }
  return total;
}

std::optional<Value> stable_quotient(Value a, Value b) {
  if (b.is(Op::mul) && b.operand(0) == b.operand(1)) {
    const std::optional<Value> once = stable_quotient(a, b.operand(0));
    if (once) return product(*once, build_stable(Op::div, a.tape->literal(1), b.operand(0)));
  }
  const std::optional<Terms> below = unsafe_sum(b);
  if (!below || std::ranges::any_of(*below, has_moving_weight)) return std::nullopt;
  const Terms above = terms_of(a);
  if (below->size() == 1 && !has_exponential(above)) return std::nullopt;
  if (const std::optional<Value> sigmoids = as_sigmoids(above, *below)) return sigmoids;
  const Value shift = largest_exponent(*below);
  return quotient(shifted_sum(above, shift), shifted_sum(*below, shift));
}

}  // namespace

Value build_stable(Op op, Value a, Value b, Value c) {
  std::optional<Value> stable;
  if (op == Op::log) stable = stable_log(a);
  if (op == Op::log1p) stable = stable_log(sum(a.tape->literal(1), a));
  if (op == Op::log2 || op == Op::log10) {
    stable = stable_log(a);
    if (stable) stable = times(op == Op::log2 ? std::numbers::log2e : std::numbers::log10e, *stable);
  }
  if (op == Op::div) stable = stable_quotient(a, b);
  if (op == Op::pow && b.is(Op::literal) && b.node().literal < 0) {
    stable = stable_quotient(a.tape->literal(1), a);
    if (stable) stable = build(Op::pow, *stable, times(-1, b));
  }
  if (op == Op::logaddexp) stable = log_add_exp(a, b);
  return stable ? *stable : build(op, a, b, c);
}

}  // namespace jostle::algebra
