// From syntax to values on a tape.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/expression/parser.hpp"
#include "host/expression/tape.hpp"
#include "jostle/version.hpp"

namespace jostle {

/// The names that an expression may use.
struct Scope {
  std::vector<std::string> names;
  /// Gets a token whose text is one of `names`.
  std::function<Value(const Syntax&, const Token&)> value_of;
  int numerics = kNumericsVersion;
};

/// One simplified, unfused value for each entry.
std::vector<Value> bind(const Syntax& syntax, const Scope& scope, Tape& tape);

/// A number, or an expression of numbers alone such as 1/3 or -pi.
std::optional<double> read_constant(std::string_view text);

/// A function, keyword or constant whose name no param may take.
bool is_reserved(std::string_view name);

}  // namespace jostle
