#pragma once

#include <string_view>

#include "host/expression/parser.hpp"
#include "host/study/option_table.hpp"

namespace jostle {

/// Checks all that can be checked without reading expressions, and fills in the defaults that depend on other fields,
/// apart from that of `noise`.
Study resolve(Study study);

/// Each with the name of its option.
std::vector<std::pair<std::string_view, std::string>> expressions_of(const Study& study);
Syntax parse_option(std::string_view option, std::string_view text);

bool has_values_of_data(const Study& study);
bool takes_all_rows(const Study& study);
bool has_batches_of_one(const Study& study);

/// The axis that sweeps this setting or param, or -1.
int axis_of(const Study& study, std::string_view name);

/// How many cells in a row have the same value of this axis.
std::int64_t cells_per_value(const Study& study, std::size_t axis);

/// Whether the study has a setting of this name, with a value of its own or from a sweep.
bool is_given(const Study& study, std::string_view name);
bool is_given(const Study& study, const StudyOption& option);

/// Whether some text that the user typed reads this name.
bool is_mentioned(const Study& study, std::string_view name);
bool is_zero_everywhere(const Study& study, std::string_view setting);

/// Why a state or a temporary cannot have this name, such as "a param"; empty if it can.
std::string_view meaning_of_taken_name(const Study& study, const std::string& name);

}  // namespace jostle
