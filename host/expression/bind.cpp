#include "host/expression/bind.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "host/expression/algebra.hpp"
#include "host/expression/stable_forms.hpp"
#include "host/support/suggestion.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

using algebra::build;

struct Spelling {
  std::string_view text;
  Op op;
};

/// apply_function() adds what the last three need.
constexpr Spelling kFunctions[] = {{"abs", Op::abs},           {"sign", Op::sign},
                                   {"min", Op::min},           {"max", Op::max},
                                   {"sqrt", Op::sqrt},         {"exp", Op::exp},
                                   {"log", Op::log},           {"sin", Op::sin},
                                   {"cos", Op::cos},           {"tanh", Op::tanh},
                                   {"floor", Op::floor},       {"pow", Op::pow},
                                   {"if", Op::select},         {"where", Op::select},
                                   {"round", Op::rint},        {"expm1", Op::expm1},
                                   {"log1p", Op::log1p},       {"log2", Op::log2},
                                   {"log10", Op::log10},       {"sigmoid", Op::sigmoid},
                                   {"softplus", Op::softplus}, {"logaddexp", Op::logaddexp},
                                   {"sinh", Op::sinh},         {"cosh", Op::cosh},
                                   {"tan", Op::tan},           {"atan", Op::atan},
                                   {"erf", Op::erf},           {"hypot", Op::hypot},
                                   {"mod", Op::mod},           {"relu", Op::max},
                                   {"ceil", Op::floor},        {"logsumexp", Op::logaddexp}};
/// A param may have the name of any other function.
constexpr std::string_view kReserved[] = {"abs",  "sign",  "min", "max", "sqrt", "exp", "log", "sin", "cos",
                                          "tanh", "floor", "pow", "if",  "pi",   "and", "or",  "not"};
constexpr Spelling kOperators[] = {{"+", Op::add},    {"-", Op::sub},       {"*", Op::mul},  {"/", Op::div},
                                   {"^", Op::pow},    {"**", Op::pow},      {"<", Op::less}, {"<=", Op::less_equal},
                                   {"==", Op::equal}, {"!=", Op::not_equal}};

std::optional<Op> find(std::span<const Spelling> table, std::string_view text) {
  const auto found = std::ranges::find(table, text, &Spelling::text);
  return found == table.end() ? std::nullopt : std::optional(found->op);
}

using Builder = Value (*)(Op, Value, Value, Value);

/// 0 or 1.
Value truth(Value value) {
  return model::is_comparison(value.node().op) ? value : build(Op::not_equal, value, value.tape->literal(0));
}

Value apply_operator(const Token& token, Value a, Value b, Builder build_operation) {
  const std::string& sign = token.text;
  if (sign == "not") return build(Op::equal, a, a.tape->literal(0));
  if (token.arguments == 1) return sign == "-" ? build(Op::neg, a) : a;
  if (const std::optional<Op> op = find(kOperators, sign)) return build_operation(*op, a, b, {});
  if (sign == ">") return build(Op::less, b, a);
  if (sign == ">=") return build(Op::less_equal, b, a);
  return build(sign == "and" ? Op::min : Op::max, truth(a), truth(b));
}

Value apply_function(const Syntax& syntax, const Token& token, std::vector<Value> arguments, Builder build_operation) {
  const std::optional<Op> op = find(kFunctions, token.text);
  if (!op) {
    std::vector<std::string> known;
    for (const Spelling& function : kFunctions) known.emplace_back(function.text);
    const std::string hint = suggestion(token.text, known);
    syntax.refuse_at(token.offset,
                     fmt::format("unknown function '{}'{}", excerpt(token.text),
                                 hint.empty() ? fmt::format("; there are {}", fmt::join(known, ", ")) : hint));
  }
  if (token.text == "logsumexp") {
    return std::accumulate(arguments.begin() + 1, arguments.end(), arguments[0],
                           [&](Value total, Value next) { return build_operation(*op, total, next, {}); });
  }
  const int needed = token.text == "relu" ? 1 : model::operand_count(*op);
  if (token.arguments != needed) {
    syntax.refuse_at(token.offset, fmt::format("{} takes {} argument{}, not {}", token.text, needed,
                                               needed == 1 ? "" : "s", token.arguments));
  }
  if (token.text == "relu") return build(*op, arguments[0], arguments[0].tape->literal(0));
  if (token.text == "ceil") return build(Op::neg, build(*op, build(Op::neg, arguments[0])));
  arguments.resize(3);
  return build_operation(*op, arguments[0], arguments[1], arguments[2]);
}

Value value_of_name(const Syntax& syntax, const Token& token, const Scope& scope, Tape& tape) {
  if (token.text == "pi" && !token.index) return tape.literal(std::numbers::pi);
  if (token.text == "inf" && !token.index) return tape.literal(math::infinity<double>());
  if (std::ranges::count(scope.names, token.text) > 0) return scope.value_of(syntax, token);
  if (find(kFunctions, token.text)) syntax.refuse_at(token.offset, token.text + " is a function, and needs (...)");
  std::vector<std::string> known = scope.names;
  known.emplace_back("pi");
  const std::string hint = suggestion(token.text, known);
  syntax.refuse_at(token.offset, fmt::format("unknown name '{}'{} The names here are {}; param defines more",
                                             excerpt(token.text), hint.empty() ? "." : hint, fmt::join(known, ", ")));
}

}  // namespace

std::vector<Value> bind(const Syntax& syntax, const Scope& scope, Tape& tape) {
  const Builder build_operation = scope.numerics > 1 ? algebra::build_stable : build;
  std::vector<Value> stack;
  for (const Token& token : syntax.tokens) {
    const std::vector<Value> arguments(stack.end() - token.arguments, stack.end());
    stack.resize(stack.size() - token.arguments);
    switch (token.kind) {
      case Token::Kind::number: stack.push_back(tape.literal(token.number)); break;
      case Token::Kind::name: stack.push_back(value_of_name(syntax, token, scope, tape)); break;
      case Token::Kind::function: stack.push_back(apply_function(syntax, token, arguments, build_operation)); break;
      case Token::Kind::operation:
        stack.push_back(apply_operator(token, arguments.front(), arguments.back(), build_operation));
        break;
    }
  }
  return stack;
}

std::optional<double> read_constant(std::string_view text) {
  if (const std::optional<double> number = read_number(text)) return number;
  try {
    Tape tape;
    const Syntax syntax = parse_expression("", text);
    if (!syntax.is_list) return bind(syntax, {}, tape).front().node().literal;
  } catch (const InvalidInput&) {  // NOLINT(bugprone-empty-catch): the caller says what it wanted
  }
  return std::nullopt;
}

bool is_reserved(std::string_view name) { return std::ranges::count(kReserved, name) > 0; }

}  // namespace jostle
