// From syntax to values on a tape.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/expression/parser.hpp"
#include "host/expression/tape.hpp"

namespace jostle {

/// The names that an expression may use.
struct Scope {
  std::vector<std::string> names;
  /// Gets a token whose text is one of `names`.
  std::function<Value(const Syntax&, const Token&)> value_of;
};

/// One simplified, unfused value for each entry.
std::vector<Value> bind(const Syntax& syntax, const Scope& scope, Tape& tape);

/// A function, keyword or constant of the language.
bool is_built_in(std::string_view name);

}  // namespace jostle
