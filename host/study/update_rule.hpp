// Which update rule a study has, and what can be told from its text.
#pragma once

#include <memory>
#include <string_view>

#include "host/expression/parser.hpp"
#include "jostle/optimizers.hpp"

namespace jostle {

/// Null if the study has an update of its own.
const Preset* preset_of(const Study& study);

const Syntax& syntax_of(const Preset& preset);
std::shared_ptr<const Syntax> rule_of(const Study& study);

/// Whether the rule reads the setting of this name. In a user's rule a param, a state or a temporary hides it.
bool rule_reads_setting(const Study& study, std::string_view name);

/// The names of the optimisers that use a setting or a flag, in any of their forms.
std::vector<std::string_view> optimizers_using(std::string_view option);

bool is_adam_or_adamw(const Study& study);
bool has_bounded_steps(const Study& study);

}  // namespace jostle
