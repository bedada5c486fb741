// The syntax of the expression language. Names mean nothing yet: bind.hpp gives them values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jostle {

constexpr std::size_t kLongestExpression = 20'000;
constexpr int kDeepestNesting = 100;

struct Token {
  /// A binding is the `a =` of let(a = 1, ...), which takes one value and leaves none, as an assignment does.
  enum class Kind : std::uint8_t { number, name, function, operation, assignment, binding };
  Kind kind = Kind::number;
  /// Of its first character, from 0.
  std::size_t offset = 0;
  std::string text{};
  double number = 0;
  /// The 1 of x[1] or of x[1:7]. A negative one counts from the end.
  std::optional<int> index{};
  /// How many values a function or an operation takes.
  int arguments = 0;
  /// Written with a colon, as z[:] is.
  bool is_slice = false;
  /// The 7 of x[1:7].
  std::optional<int> slice_end{};

  [[nodiscard]] bool has_brackets() const { return index || is_slice; }
};

struct Syntax {
  /// The option that the text came from, for messages.
  std::string option;
  std::string text;
  /// In postfix order; a list leaves one value for each entry, and an assignment takes one and leaves none.
  std::vector<Token> tokens{};
  /// Written as [a, b, ...].
  bool is_list = false;
  int entries = 0;
  /// Statements, and not an expression.
  bool is_rule = false;

  /// The first such token, or null.
  [[nodiscard]] const Token* find(Token::Kind kind, std::string_view name) const;

  /// Throws InvalidInput, showing the text with a mark under the offset.
  [[noreturn]] void refuse_at(std::size_t offset, std::string_view problem) const;
};

Syntax parse_expression(std::string_view option, std::string_view text);
/// `a += b` comes out as `a = a + (b)`.
Syntax parse_rule(std::string_view option, std::string_view text);

}  // namespace jostle
