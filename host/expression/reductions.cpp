#include "host/expression/reductions.hpp"

#include <bit>
#include <limits>

#include "host/expression/algebra.hpp"

namespace jostle::algebra {
namespace {

Value sum_of_squares(std::vector<Value> entries) {
  for (Value& entry : entries) entry = product(entry, entry);
  return sum_of(std::move(entries));
}

}  // namespace

Value sum_of(std::vector<Value> entries) {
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
  if (entries.size() == 1) return abs(entries.front());
  const auto [shrink, restore] = rescaling_for(sum_of_squares(entries), single);
  for (Value& entry : entries) entry = product(entry, shrink);
  return product(sqrt(sum_of_squares(std::move(entries))), restore);
}

}  // namespace jostle::algebra
