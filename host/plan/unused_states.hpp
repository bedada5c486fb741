#pragma once

#include "host/plan/plan.hpp"
#include "jostle/execution.hpp"

namespace jostle {

/// Refuses a user's state that reaches neither x, nor anything that is observed, nor the final states.
void check_all_states_used(const Plan& plan, const Execution& execution);

}  // namespace jostle
