// What a study asks of its trajectories: its rows, observables, averages, counts and correlations.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jostle/study.hpp"

namespace jostle {

/// Also puts `record` in order, without repeats.
void check_questions(Study& study);

std::string name_of(const DensitySpec& density);
/// Those of each density in turn.
std::vector<HistogramSpec> density_axes_of(const Study& study);
/// What is taken at every step after the burn-in, each with its option: the quantities of the densities, and then those
/// of the correlations.
std::vector<std::pair<std::string_view, std::string>> traced_names(const Study& study);

}  // namespace jostle
