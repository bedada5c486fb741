#pragma once

#include "host/expression/tape.hpp"

namespace jostle::algebra {

/// Of an expression that build() made, with respect to an input. A tie takes half of each branch, and a slope of zero
/// times an infinite one is zero. Numerics version 1 had neither rule.
Value derivative(Value expression, Value input, int numerics);

/// Of each entry of an expression by the same entry of `source`. Any other operation on a whole vector counts as fixed.
Value derivative_by_entry(Value expression, Value source);

/// Makes 0 * inf and 0 / 0 give 0 in the products that the chain rule wrote. It changes only their operands, and only
/// where the result was NaN, so every other bit stays. Products that can never meet that case are left alone.
Value with_strong_zeros(Value slope, Value expression);

}  // namespace jostle::algebra
