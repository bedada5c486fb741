// From tallies to a result with its notes.
#pragma once

#include "host/result/summary.hpp"
#include "host/tally/forest.hpp"
#include "jostle/errors.hpp"

namespace jostle {

/// For some notes it runs a small sample of the study again.
Result conclude(const Plan& plan, Summary summary);
/// Empties the forest, which must hold every trajectory.
Result summarise(const Plan& plan, Forest& forest, const InterruptCheck& check = {});

}  // namespace jostle
