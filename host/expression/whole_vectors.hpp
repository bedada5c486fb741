// What the operations on whole vectors mean. The tables and `reference` are computed by these definitions.
#pragma once

#include <algorithm>
#include <span>

#include "host/expression/tape.hpp"
#include "jostle/model/reductions.hpp"

namespace jostle {

template <Op kOp, class Real>
Real reduce_one_by_one(std::span<const Real> a, std::span<const Real> b) {
  return model::reduce_in_runs<kOp>(a.data(), b.data(), static_cast<int>(a.size()),
                                    [](auto... run) { return model::reduce_run<kOp>(run...); });
}

/// Entry j is entry j + offset of `a`, or 0 where that has none. So it takes a slice, or puts one among zeros.
template <class Real>
void take_window(std::span<const Real> a, std::ptrdiff_t offset, std::span<Real> out) {
  const std::ptrdiff_t begin = std::clamp<std::ptrdiff_t>(-offset, 0, std::ssize(out));
  const std::ptrdiff_t end = std::clamp(std::ssize(a) - offset, begin, std::ssize(out));
  std::fill(out.begin(), out.begin() + begin, 0);
  std::copy_n(a.begin() + (begin + offset), end - begin, out.begin() + begin);
  std::fill(out.begin() + end, out.end(), 0);
}

/// `b` is a dot's second operand, or a product's matrix, row by row.
template <class Real>
void evaluate_whole(const Node& node, std::span<const Real> a, std::span<const Real> b, std::span<Real> out) {
  switch (node.op) {
    case Op::spread: std::ranges::fill(out, a[0]); break;
    case Op::window: take_window(a, node.offset, out); break;
    case Op::roll: std::ranges::rotate_copy(a, a.end() - node.offset, out.begin()); break;
    case Op::matrix_product:
      for (std::size_t row = 0; row < out.size(); ++row)
        out[row] = reduce_one_by_one<Op::dot>(b.subspan(row * a.size(), a.size()), a);
      break;
    case Op::transposed_product:
      std::ranges::fill(out, 0);
      for (std::size_t row = 0; row < a.size(); ++row) {
        for (std::size_t j = 0; j < out.size(); ++j) out[j] = math::fma(a[row], b[row * out.size() + j], out[j]);
      }
      break;
    case Op::smallest: out[0] = reduce_one_by_one<Op::smallest>(a, a); break;
    case Op::largest: out[0] = reduce_one_by_one<Op::largest>(a, a); break;
    case Op::dot: out[0] = reduce_one_by_one<Op::dot>(a, b); break;
    default: out[0] = reduce_one_by_one<Op::sum>(a, a);
  }
}

}  // namespace jostle
