#pragma once

#include "host/expression/tape.hpp"

namespace jostle {

/// A fused expression in which a test of NaN is NaN, and so is an `if` on it. Otherwise a trajectory that has diverged
/// would pass for one that is not above 0, and also not below it. A value may still be compared with itself.
Value with_nan_passing_tests(Value expression);

}  // namespace jostle
