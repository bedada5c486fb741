// The state of a study, with its starts, and the statements that advance it.
#pragma once

#include "host/plan/symbols.hpp"

namespace jostle {

/// Fills in the recording's variables, `start` and `next`, and makes the variables' names known. `g` must be known.
void record_rule(const Study& study, Symbols& symbols, Recording& recording);

}  // namespace jostle
