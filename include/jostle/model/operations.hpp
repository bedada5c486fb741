// What each operation of a tape means. Every back end evaluates through apply().
#pragma once

#include "jostle/model/loss_functions.hpp"

namespace jostle::model {

enum class Op : unsigned char {
  // One operand
  neg,
  abs,
  sign,
  sqrt,
  floor,
  rint,
  exp,
  expm1,
  log,
  sin,
  cos,
  sin_pi,
  log1p,
  log2,
  log10,
  sigmoid,
  softplus,
  sinh,
  cosh,
  log_cosh,
  tan,
  atan,
  erf,
  tanh,
  // Two
  add,
  sub,
  mul,
  div,
  min,
  max,
  hypot,
  mod,
  pow,
  logaddexp,
  less,
  less_equal,
  equal,
  not_equal,
  // Like their namesakes, but NaN if an operand is
  less_or_nan,
  less_equal_or_nan,
  equal_or_nan,
  // Three
  fma,
  select,
  // Inputs, which the host or a back end supplies
  literal,
  setting,
  time,
  schedule,
  shared,
  per_cell,
  timed,
  state,
  draw,
  start_draw,
  functor,
  array,
  datum,
  // The node with this index, hidden from the simplifier. No program has one.
  opaque,
  // Of a whole vector or batch: one operand, and two for the last. host/expression/whole_vectors.hpp defines them.
  spread,
  window,
  roll,
  matrix_product,
  transposed_product,
  batch_mean,
  data_mean,
  sum,
  smallest,
  largest,
  dot,
};

constexpr int kOperationCount = static_cast<int>(Op::literal);

JOSTLE_INLINE constexpr int operand_count(Op op) {
  if (op > Op::opaque) return op == Op::dot ? 2 : 1;
  return op < Op::add ? 1 : (op < Op::fma ? 2 : (op < Op::literal ? 3 : 0));
}

JOSTLE_INLINE constexpr bool works_by_entry(Op op) { return op < Op::literal; }
JOSTLE_INLINE constexpr bool is_reduction(Op op) { return op >= Op::sum; }
JOSTLE_INLINE constexpr bool is_mean_of_samples(Op op) { return op == Op::batch_mean || op == Op::data_mean; }

JOSTLE_INLINE constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::equal_or_nan; }

template <class Real>
JOSTLE_INLINE Real unless_nan(Real a, Real b, Real value) {
  return math::is_either_nan(a, b) ? math::not_a_number<Real>() : value;
}

template <Op kOp, class Real>
JOSTLE_INLINE Real apply(Real a, Real b = 0, Real c = 0) {
  if constexpr (kOp == Op::neg) return -a;
  if constexpr (kOp == Op::abs) return math::abs(a);
  if constexpr (kOp == Op::sign) return math::sign(a);
  if constexpr (kOp == Op::sqrt) return math::sqrt(a);
  if constexpr (kOp == Op::floor) return math::floor(a);
  if constexpr (kOp == Op::rint) return math::rint(a);
  if constexpr (kOp == Op::exp) return math::exp(a);
  if constexpr (kOp == Op::expm1) return math::expm1(a);
  if constexpr (kOp == Op::log) return math::log(a);
  if constexpr (kOp == Op::sin) return math::sin(a);
  if constexpr (kOp == Op::cos) return math::cos(a);
  if constexpr (kOp == Op::sin_pi) return math::sin_pi(a);
  if constexpr (kOp == Op::log1p) return math::log1p(a);
  if constexpr (kOp == Op::log2) return math::log2(a);
  if constexpr (kOp == Op::log10) return math::log10(a);
  if constexpr (kOp == Op::sigmoid) return math::sigmoid(a);
  if constexpr (kOp == Op::softplus) return math::softplus(a);
  if constexpr (kOp == Op::sinh) return math::sinh(a);
  if constexpr (kOp == Op::cosh) return math::cosh(a);
  if constexpr (kOp == Op::log_cosh) return math::log_cosh(a);
  if constexpr (kOp == Op::tan) return math::tan(a);
  if constexpr (kOp == Op::atan) return math::atan(a);
  if constexpr (kOp == Op::erf) return math::erf(a);
  if constexpr (kOp == Op::tanh) return math::tanh(a);
  if constexpr (kOp == Op::add) return a + b;
  if constexpr (kOp == Op::sub) return a - b;
  if constexpr (kOp == Op::mul) return a * b;
  if constexpr (kOp == Op::div) return a / b;
  if constexpr (kOp == Op::min) return math::min(a, b);
  if constexpr (kOp == Op::max) return math::max(a, b);
  if constexpr (kOp == Op::pow) return math::pow(a, b);
  if constexpr (kOp == Op::hypot) return math::hypot(a, b);
  if constexpr (kOp == Op::mod) return math::mod(a, b);
  if constexpr (kOp == Op::logaddexp) return math::logaddexp(a, b);
  if constexpr (kOp == Op::less) return a < b ? Real(1) : Real(0);
  if constexpr (kOp == Op::less_equal) return a <= b ? Real(1) : Real(0);
  if constexpr (kOp == Op::equal) return a == b ? Real(1) : Real(0);
  if constexpr (kOp == Op::not_equal) return a != b ? Real(1) : Real(0);
  if constexpr (kOp == Op::less_or_nan) return unless_nan(a, b, apply<Op::less>(a, b));
  if constexpr (kOp == Op::less_equal_or_nan) return unless_nan(a, b, apply<Op::less_equal>(a, b));
  if constexpr (kOp == Op::equal_or_nan) return unless_nan(a, b, apply<Op::equal>(a, b));
  if constexpr (kOp == Op::fma) return math::fma(a, b, c);
  if constexpr (kOp == Op::select) return math::select(a != 0, b, c);
}

}  // namespace jostle::model
