// Each value that a setting takes must obey that setting's rule.
#pragma once

#include "host/plan/ensemble.hpp"

namespace jostle {

/// Of every cell's fixed values, and of as much of the schedules as is quick. These throw InvalidInput.
void check_requirements(const Ensemble& ensemble);

/// The nodes of the settings that change with t.
std::vector<int> scheduled_nodes(const Ensemble& ensemble);
/// `values` is [cell][tick][column], and its last columns are those of scheduled_nodes().
void check_scheduled_values(const Ensemble& ensemble, Span cells, Span ticks, std::span<const double> values);

}  // namespace jostle
