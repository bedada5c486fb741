// From syntax to values on a tape.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/expression/parser.hpp"
#include "host/expression/vectors.hpp"
#include "host/support/span.hpp"
#include "jostle/version.hpp"

namespace jostle {

/// One number, a vector, or a matrix, which has no entries and can only multiply a vector.
struct Quantity {
  struct Matrix {
    int rows, columns;
    std::function<Entries(const Entries& vector, bool is_transposed)> times;
    /// Of its name in the text.
    std::size_t offset = 0;
  };

  Entries entries;
  /// Where it has a z or u with no index. That is one number, and is easily taken for one for each coordinate.
  std::optional<std::size_t> bare_draw{};
  std::optional<Matrix> matrix{};

  [[nodiscard]] int length() const { return length_of(entries); }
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

/// What the token's brackets pick of a vector of this length: all of it, if there are none.
Span picked_by(const Syntax& syntax, const Token& token, int length);
Quantity indexed(const Syntax& syntax, const Token& token, Quantity whole);

/// Repeats a scalar. Refuses a bare draw, and, at this offset of the text, a vector of another length.
Entries spread(const Syntax& syntax, Quantity quantity, int length, std::size_t offset = 0);

/// A number, or an expression of numbers alone such as 1/3 or -pi.
std::optional<double> read_constant(std::string_view text);

/// A function, keyword or constant whose name no param may take.
bool is_reserved(std::string_view name);

}  // namespace jostle
