// The fixed rules by which users' expressions are simplified, differentiated and fused. They decide the bits of a
// result, so each looks only at the expression in hand: adding an observable never changes a trajectory.
#pragma once

#include "host/expression/tape.hpp"

namespace jostle::algebra {

/// Records an operation with literal factors gathered in front of products, like terms added, and small whole powers
/// multiplied out. Differences and negations become factors of -1, until fuse() restores them.
Value build(Op op, Value a, Value b = {}, Value c = {});

/// Of an expression that build() made, with respect to an input.
Value derivative(Value expression, Value input);

/// The finished form, with each a*b + c as one fma.
Value fuse(Value expression);

}  // namespace jostle::algebra
