// From a vector to one number. The order of the additions decides the bits, and the simplifier keeps it.
#pragma once

#include <vector>

#include "host/expression/tape.hpp"

namespace jostle::algebra {

// A vector is one value for each entry or, if it is long, one value for all.

Value sum_of(std::vector<Value> entries);
Value dot_of(std::vector<Value> a, const std::vector<Value>& b);

/// The sum of a few values, each of which may be a long vector.
Value fold_by_halves(std::vector<Value> entries);

/// Of a long vector.
Value reduce(Op op, Value a, Value b = {});
Value log_sum_exp(Value a);

/// It does not overflow unless its value does. `single` says which precision it will run in.
Value norm_of(std::vector<Value> entries, bool single);

/// What keeps a sum of squares finite: the entries are multiplied by `shrink`, and the root by `restore`. Both are 1
/// unless `squares` has overflowed.
struct Rescaling {
  Value shrink, restore;
};
Rescaling rescaling_for(Value squares, bool single);

}  // namespace jostle::algebra
