#include "host/expression/reductions.hpp"

#include <bit>
#include <limits>

#include "host/expression/algebra.hpp"

namespace jostle::algebra {

Value reduce(Op op, Value a, Value b) { return a.tape->record_like({op}, a, b); }

Value log_sum_exp(Value a) {
  // A whole number has no slope, so the derivative is the softmax alone.
  const Value largest = build(Op::floor, reduce(Op::largest, a));
  const Value shift =
      select(less(abs(largest), a.tape->literal(math::infinity<double>())), largest, a.tape->literal(0));
  return sum(shift, log(reduce(Op::sum, exp(difference(a, shift)))));
}

Value dot_of(std::vector<Value> a, const std::vector<Value>& b) {
  if (a[0].length() > 1 && b[0].length() > 1) return reduce(Op::dot, a[0], b[0]);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = product(a[i], b[i]);
  return sum_of(std::move(a));
}

Value sum_of(std::vector<Value> entries) {
  return entries[0].length() > 1 ? reduce(Op::sum, entries[0]) : fold_by_halves(std::move(entries));
}

Value fold_by_halves(std::vector<Value> entries) {
  for (std::size_t half = std::bit_ceil(entries.size()) / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i + half < entries.size(); ++i) entries[i] = plain_sum(entries[i], entries[i + half]);
    entries.resize(half);
  }
  return entries.front();
}

Rescaling rescaling_for(Value squares, bool single) {
  Tape& tape = *squares.tape;
  const double largest = single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const double shrink = single ? 0x1p-67 : 0x1p-520;
  const Value overflows = less(tape.literal(largest), squares);
  return {build(Op::select, overflows, tape.literal(shrink), tape.literal(1)),
          build(Op::select, overflows, tape.literal(1 / shrink), tape.literal(1))};
}

Value norm_of(std::vector<Value> entries, bool single) {
  if (entries.size() == 1 && entries[0].length() == 1) return abs(entries.front());
  const auto [shrink, restore] = rescaling_for(dot_of(entries, entries), single);
  for (Value& entry : entries) entry = product(entry, shrink);
  return product(sqrt(dot_of(entries, entries)), restore);
}

}  // namespace jostle::algebra
