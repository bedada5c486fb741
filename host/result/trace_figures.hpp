// The figures of densities and correlations.
#pragma once

#include <string>
#include <vector>

#include "host/plan/plan.hpp"
#include "host/tally/tally.hpp"
#include "jostle/result.hpp"

namespace jostle {

void set_densities(Result& result, const Plan& plan, std::int64_t cell, const Tally& tally);
void set_correlations(Result& result, const Plan& plan, std::int64_t cell, const Tally& tally);
std::vector<std::string> notes_on_traces(const Plan& plan, const Result& result);

}  // namespace jostle
