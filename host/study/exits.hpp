// The exits that a study's `stop` holds.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jostle/study.hpp"

namespace jostle {

/// The text of each, as it was given.
std::vector<std::string> stop_entries(const Study& study);
/// Those that have no name are called stop, or stop1, stop2...
std::vector<NamedExpression> exits_of(const Study& study);

/// A study with a lone unnamed stop does not: its files have nothing of the exit taken.
bool tells_exits_apart(const Study& study);
/// Whether its tables and its JSON list the exits.
inline bool lists_exits(const Study& study) { return !study.rare.empty() || tells_exits_apart(study); }

/// The place of the rare one among the exits, or -1.
int rare_exit_of(const Study& study);

}  // namespace jostle
