// Vectors on a tape, and moving their entries about. A short one has a value for each entry, and a long one is one
// value.
#pragma once

#include <span>
#include <vector>

#include "host/expression/tape.hpp"

namespace jostle {

using Entries = std::vector<Value>;

inline int length_of(const Entries& vector) {
  return vector.size() == 1 ? vector[0].length() : static_cast<int>(vector.size());
}

/// How many values stand for a vector of this length, and the length of each.
inline int value_count(int length) { return length > kMostWrittenOut ? 1 : length; }
inline int value_length(int length) { return length > kMostWrittenOut ? length : 1; }

/// A number in each entry of a long vector. A vector is returned as it is.
Value spread(Value value, int length);
Entries spread(Entries value, int length);
/// Entry j is entry j + offset, or 0 where there is none.
Value window(Value vector, int offset, int length);

/// Of any number of numbers.
Entries joined(Entries numbers);
Entries slice_of(const Entries& vector, int first, int length);
Entries with_slice(Entries vector, int first, const Entries& slice);
/// Entry j goes to place j + shift, round and round.
Entries rolled(Entries vector, std::int64_t shift);

/// Of a value that varies within a batch, and otherwise the value itself.
Value mean_of_samples(Op op, Value value);

}  // namespace jostle
