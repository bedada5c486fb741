// The fixed rules by which users' expressions are simplified, differentiated and fused. They decide the bits of a
// result, so each looks only at the expression in hand: adding an observable never changes a trajectory.
#pragma once

#include "host/expression/tape.hpp"

namespace jostle::algebra {

/// Records an operation with literal factors gathered in front of products, like terms added, and small whole powers
/// multiplied out. Differences and negations become factors of -1, until fuse() restores them.
Value build(Op op, Value a, Value b = {}, Value c = {});

inline Value sum(Value a, Value b) { return build(Op::add, a, b); }
inline Value difference(Value a, Value b) { return build(Op::sub, a, b); }
inline Value product(Value a, Value b) { return build(Op::mul, a, b); }
inline Value times(double factor, Value a) { return product(a.tape->literal(factor), a); }
inline Value quotient(Value a, Value b) { return build(Op::div, a, b); }

/// a + b as it stands: it is neither simplified nor fused.
inline Value plain_sum(Value a, Value b) { return fma(a, a.tape->literal(1), b); }
inline bool is_plain_sum(Value value) { return value.is(Op::fma) && value.operand(1).is_literal(1); }

/// Stands for a finished value, which no rule looks into. fuse() puts the value back.
Value opaque(Value finished);

/// The finished form, with each a*b + c as one fma.
Value fuse(Value expression);

}  // namespace jostle::algebra
