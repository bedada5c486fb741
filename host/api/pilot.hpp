#pragma once

#include "host/run/run.hpp"

namespace jostle {

/// [cell][histogram]. A histogram with no range of its own gets one from trajectories 0 to 4095, so that the range is
/// the same however the study's work is split.
std::vector<Interval> find_histogram_ranges(const Plan& plan, const Execution& execution, const RunnerFactory& factory);

}  // namespace jostle
