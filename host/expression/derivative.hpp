#pragma once

#include "host/expression/tape.hpp"

namespace jostle::algebra {

/// Of an expression that build() made, with respect to an input. A tie takes half of each branch, and a slope of zero
/// times an infinite one is zero. Numerics version 1 had neither rule.
Value derivative(Value expression, Value input, int numerics);

}  // namespace jostle::algebra
