#include "host/expression/vectors.hpp"

#include <algorithm>

#include "host/expression/algebra.hpp"

namespace jostle {

Value spread(Value value, int length) {
  return value.length() == length ? value : value.tape->record_like({.op = Op::spread, .length = length}, value);
}

Entries spread(Entries value, int length) {
  if (length_of(value) != length) value.assign(value_count(length), spread(value[0], value_length(length)));
  return value;
}

Value window(Value vector, int offset, int length) {
  if (offset == 0 && length == vector.length()) return vector;
  return vector.tape->record_like({.op = Op::window, .length = length, .offset = offset}, vector);
}

Entries joined(Entries numbers) {
  const int length = static_cast<int>(numbers.size());
  if (length <= kMostWrittenOut) return numbers;
  Value vector = window(numbers[0], 0, length);
  for (int j = 1; j < length; ++j) vector = algebra::plain_sum(vector, window(numbers[j], -j, length));
  return {vector};
}

Entries slice_of(const Entries& vector, int first, int length) {
  if (vector[0].length() == 1) return {vector.begin() + first, vector.begin() + first + length};
  Entries slice;
  for (int j = 0; j < value_count(length); ++j) slice.push_back(window(vector[0], first + j, value_length(length)));
  return slice;
}

Entries with_slice(Entries vector, int first, const Entries& slice) {
  const int length = length_of(vector);
  for (const Value part : slice) {
    if (length <= kMostWrittenOut) {
      vector[first] = part;
    } else {
      const Value is_inside = window(spread(part.tape->literal(1), part.length()), -first, length);
      vector[0] = select(is_inside, part.length() == 1 ? part : window(part, -first, length), vector[0]);
    }
    ++first;
  }
  return vector;
}

Entries rolled(Entries vector, std::int64_t shift) {
  const int length = length_of(vector);
  const auto offset = static_cast<int>((shift % length + length) % length);
  if (length > kMostWrittenOut)
    return {vector[0].tape->record_like({.op = Op::roll, .length = length, .offset = offset}, vector[0])};
  std::ranges::rotate(vector, vector.end() - offset);
  return vector;
}

Value mean_of_samples(Op op, Value value) {
  return value.node().varies_by_sample() ? value.tape->record_like({.op = op, .length = value.length()}, value) : value;
}

}  // namespace jostle
