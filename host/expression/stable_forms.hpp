// Logarithms and ratios of sums of exponentials overflow as they are usually written, long before their values do.
#pragma once

#include "host/expression/tape.hpp"

namespace jostle::algebra {

/// build(), but such a form becomes softplus, sigmoid, logaddexp or log_cosh, or has its largest exponent taken out.
Value build_stable(Op op, Value a, Value b = {}, Value c = {});

}  // namespace jostle::algebra
