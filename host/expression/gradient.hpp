#pragma once

#include "host/expression/vectors.hpp"

namespace jostle::algebra {

/// Of one number that build() made, with respect to each of these inputs. It is fused.
Entries gradient(Value loss, const Entries& inputs, int numerics);

/// Of a polynomial in long vectors. It has no tests for 0 times infinity, so it can be differentiated again.
Entries gradient_of_polynomial(Value polynomial, const Entries& inputs);

}  // namespace jostle::algebra
