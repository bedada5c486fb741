#pragma once

#include "host/run/run.hpp"

namespace jostle {

/// What every run that gives a result, or a part of one, refuses or warns of. `study` is as the user gave it.
void check_before_result(const Study& study, const Plan& plan, const Execution& execution);

/// simulate() on runners of the caller's choice.
Result simulate_with(const Study& study, const Execution& execution, const RunnerFactory& factory);

}  // namespace jostle
