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

/// One number, or one for each coordinate.
struct Quantity {
  std::vector<Value> entries;
  /// Where it has a z or u with no index. That is one number, and is easily taken for one for each coordinate.
  std::optional<std::size_t> bare_draw{};
};

/// The names that a text may use.
struct Scope {
  std::vector<std::string> names;
  /// Gets a token whose text is one of `names`.
  std::function<Quantity(const Syntax&, const Token&)> value_of;
  /// Those of them that can be taken at another point, as in g(p).
  std::vector<std::string> functions_of_position{};
  std::function<Quantity(const Syntax&, const Token&, const Quantity& point)> value_at{};
  std::function<void(const Token&, Quantity)> assign{};
  int numerics = kNumericsVersion;
  bool single = false;
  int dimensions = 1;
};

/// The simplified, unfused value of an expression or a list. A rule has none, and works through `scope.assign`.
Quantity bind(const Syntax& syntax, const Scope& scope, Tape& tape);

/// The entry that the token's index picks, or all if it has none.
Quantity indexed(const Syntax& syntax, const Token& token, Quantity whole);

/// Repeats a scalar. Refuses to repeat a bare draw.
std::vector<Value> spread(const Syntax& syntax, Quantity quantity, std::size_t size);

/// A number, or an expression of numbers alone such as 1/3 or -pi.
std::optional<double> read_constant(std::string_view text);

/// A function, keyword or constant whose name no param may take.
bool is_reserved(std::string_view name);

}  // namespace jostle
