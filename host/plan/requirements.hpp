// Each value that a setting takes must obey that setting's rule.
#pragma once

#include "host/plan/plan.hpp"

namespace jostle {

/// Of every cell's fixed values, and of as much of the schedules as is quick. These throw InvalidInput.
void check_requirements(const Plan& plan);

/// The nodes of the settings that change with t.
std::vector<int> scheduled_nodes(const Plan& plan);
/// `values` is [cell][tick][column], and its last columns are those of scheduled_nodes().
void check_scheduled_values(const Plan& plan, Span cells, Span ticks, std::span<const double> values);

}  // namespace jostle
