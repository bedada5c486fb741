// From a vector to one number. The order of the additions decides the bits, and the simplifier keeps it.
#pragma once

#include <vector>

#include "host/expression/tape.hpp"

namespace jostle::algebra {

Value sum_of(std::vector<Value> entries);

/// It does not overflow unless its value does. `single` says which precision it will run in.
Value norm_of(std::vector<Value> entries, bool single);

/// What keeps a sum of squares finite: the entries are multiplied by `shrink`, and the root by `restore`. Both are 1
/// unless `squares` has overflowed.
struct Rescaling {
  Value shrink, restore;
};
Rescaling rescaling_for(Value squares, bool single);

}  // namespace jostle::algebra
