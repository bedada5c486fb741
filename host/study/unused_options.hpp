#pragma once

#include <string>

#include "jostle/execution.hpp"
#include "jostle/study.hpp"

namespace jostle {

/// Through Execution::warn.
void warn(const Execution& execution, const std::string& message);

/// Of options that are valid, but that others make void.
void warn_of_unused_options(const Study& study, const Execution& execution);

}  // namespace jostle
