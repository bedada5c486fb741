#pragma once

#include <string>

#include "host/run/task.hpp"

namespace jostle {

/// Why work that was saved under numerics version 1 is not what this release would compute, or nothing if it is. Most
/// changes need an event, such as a tie, so it runs the first trajectories by both versions' rules and compares them.
std::string why_bits_have_changed(const Plan& plan, const Ledger& saved);

}  // namespace jostle
