#pragma once

#include <string_view>

#include "jostle/study.hpp"

namespace jostle {

/// Checks all that can be checked without reading expressions, and fills in the defaults that depend on other fields,
/// apart from that of `noise`.
Study resolve(Study study);

/// Each with the name of its option.
std::vector<std::pair<std::string_view, std::string>> expressions_of(const Study& study);

/// The axis that sweeps this setting or param, or -1.
int axis_of(const Study& study, std::string_view name);

/// How many cells in a row have the same value of this axis.
std::int64_t cells_per_value(const Study& study, std::size_t axis);

/// Whether a setting has a value, of its own or from a sweep.
bool is_given(const Study& study, std::string_view setting);

bool is_adam(const Study& study);

}  // namespace jostle
