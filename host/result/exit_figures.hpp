// The figures of each exit: counted, or estimated by splitting.
#pragma once

#include <string>

#include "host/plan/plan.hpp"
#include "host/tally/tally.hpp"
#include "jostle/result.hpp"

namespace jostle {

/// The cell's passage must be in place.
void set_exits(Result& result, const Plan& plan, std::int64_t cell, const Tally& tally);
/// A lone exit has no moments of its own, since they follow from the passage.
void set_lone_exit(Result& result, std::int64_t cell);

std::vector<std::string> notes_on_exits(const Plan& plan, const Result& result);

}  // namespace jostle
