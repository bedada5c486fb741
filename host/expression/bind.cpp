#include "host/expression/bind.hpp"

#include <algorithm>
#include <numbers>

#include "host/expression/algebra.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

using algebra::build;

struct Spelling {
  std::string_view text;
  Op op;
};

constexpr Spelling kFunctions[] = {{"abs", Op::abs},   {"sign", Op::sign}, {"min", Op::min},     {"max", Op::max},
                                   {"sqrt", Op::sqrt}, {"exp", Op::exp},   {"log", Op::log},     {"sin", Op::sin},
                                   {"cos", Op::cos},   {"tanh", Op::tanh}, {"floor", Op::floor}, {"pow", Op::pow},
                                   {"if", Op::select}};
constexpr Spelling kOperators[] = {{"+", Op::add},    {"-", Op::sub},       {"*", Op::mul},  {"/", Op::div},
                                   {"^", Op::pow},    {"**", Op::pow},      {"<", Op::less}, {"<=", Op::less_equal},
                                   {"==", Op::equal}, {"!=", Op::not_equal}};

std::optional<Op> find(std::span<const Spelling> table, std::string_view text) {
  const auto found = std::ranges::find(table, text, &Spelling::text);
  return found == table.end() ? std::nullopt : std::optional(found->op);
}

/// 0 or 1.
Value truth(Value value) {
  const Op op = value.node().op;
  return op >= Op::less && op <= Op::not_equal ? value : build(Op::not_equal, value, value.tape->literal(0));
}

Value apply_operator(const Token& token, Value a, Value b) {
  const std::string& sign = token.text;
  if (sign == "not") return build(Op::equal, a, a.tape->literal(0));
  if (token.arguments == 1) return sign == "-" ? build(Op::neg, a) : a;
  if (const std::optional<Op> op = find(kOperators, sign)) return build(*op, a, b);
  if (sign == ">") return build(Op::less, b, a);
  if (sign == ">=") return build(Op::less_equal, b, a);
  return build(sign == "and" ? Op::min : Op::max, truth(a), truth(b));
}

Op function_of(const Syntax& syntax, const Token& token) {
  const std::optional<Op> op = find(kFunctions, token.text);
  if (!op) {
    std::vector<std::string> known;
    for (const Spelling& function : kFunctions) known.emplace_back(function.text);
    syntax.refuse_at(token.offset,
                     fmt::format("unknown function '{}'{}", excerpt(token.text), suggestion(token.text, known)));
  }
  const int needed = model::operand_count(*op);
  if (token.arguments != needed) {
    syntax.refuse_at(token.offset, fmt::format("{} takes {} argument{}, not {}", token.text, needed,
                                               needed == 1 ? "" : "s", token.arguments));
  }
  return *op;
}

Value value_of_name(const Syntax& syntax, const Token& token, const Scope& scope, Tape& tape) {
  if (token.text == "pi" && !token.index) return tape.literal(std::numbers::pi);
  if (std::ranges::count(scope.names, token.text) > 0) return scope.value_of(syntax, token);
  if (find(kFunctions, token.text)) syntax.refuse_at(token.offset, token.text + " is a function, and needs (...)");
  std::vector<std::string> known = scope.names;
  known.emplace_back("pi");
  syntax.refuse_at(token.offset,
                   fmt::format("unknown name '{}'{} The names here are {}; param defines more", excerpt(token.text),
                               suggestion(token.text, known), fmt::join(known, ", ")));
}

}  // namespace

std::vector<Value> bind(const Syntax& syntax, const Scope& scope, Tape& tape) {
  std::vector<Value> stack;
  for (const Token& token : syntax.tokens) {
    const Op function = token.kind == Token::Kind::function ? function_of(syntax, token) : Op::literal;
    std::array<Value, 3> arguments{};
    std::copy(stack.end() - token.arguments, stack.end(), arguments.begin());
    stack.resize(stack.size() - token.arguments);
    const auto [a, b, c] = arguments;
    switch (token.kind) {
      case Token::Kind::number: stack.push_back(tape.literal(token.number)); break;
      case Token::Kind::name: stack.push_back(value_of_name(syntax, token, scope, tape)); break;
      case Token::Kind::function: stack.push_back(build(function, a, b, c)); break;
      case Token::Kind::operation: stack.push_back(apply_operator(token, a, b)); break;
    }
  }
  return stack;
}

bool is_built_in(std::string_view name) {
  return find(kFunctions, name) || name == "pi" || name == "and" || name == "or" || name == "not";
}

}  // namespace jostle
