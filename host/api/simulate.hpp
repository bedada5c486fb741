#pragma once

#include "host/run/run.hpp"

namespace jostle {

/// simulate() on runners of the caller's choice.
Result simulate_with(const Study& study, const Execution& execution, const RunnerFactory& factory);

}  // namespace jostle
