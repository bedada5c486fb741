#include "host/expression/bind.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "host/expression/algebra.hpp"
#include "host/expression/reductions.hpp"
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
constexpr Spelling kFunctions[] = {{"abs", Op::abs},
                                   {"sign", Op::sign},
                                   {"min", Op::min},
                                   {"max", Op::max},
                                   {"sqrt", Op::sqrt},
                                   {"exp", Op::exp},
                                   {"log", Op::log},
                                   {"sin", Op::sin},
                                   {"cos", Op::cos},
                                   {"tanh", Op::tanh},
                                   {"floor", Op::floor},
                                   {"pow", Op::pow},
                                   {"if", Op::select},
                                   {"where", Op::select},
                                   {"round", Op::rint},
                                   {"expm1", Op::expm1},
                                   {"log1p", Op::log1p},
                                   {"log2", Op::log2},
                                   {"log10", Op::log10},
                                   {"sigmoid", Op::sigmoid},
                                   {"softplus", Op::softplus},
                                   {"logaddexp", Op::logaddexp},
                                   {"sinh", Op::sinh},
                                   {"cosh", Op::cosh},
                                   {"tan", Op::tan},
                                   {"atan", Op::atan},
                                   {"erf", Op::erf},
                                   {"hypot", Op::hypot},
                                   {"mod", Op::mod},
                                   {"fma", Op::fma},
                                   {"relu", Op::max},
                                   {"ceil", Op::floor},
                                   {"logsumexp", Op::logaddexp}};
/// Of a whole vector, as min, max and logsumexp are when they have one argument.
constexpr std::string_view kReductions[] = {"sum", "mean", "dot", "norm"};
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

void check_arguments(const Syntax& syntax, const Token& token, int needed) {
  if (token.arguments == needed) return;
  syntax.refuse_at(token.offset, fmt::format("{} takes {} argument{}, not {}", token.text, needed,
                                             needed == 1 ? "" : "s", token.arguments));
}

[[noreturn]] void refuse_function(const Syntax& syntax, const Token& token) {
  std::vector<std::string> known(std::begin(kReductions), std::end(kReductions));
  for (const Spelling& function : kFunctions) known.emplace_back(function.text);
  const std::string hint = suggestion(token.text, known);
  syntax.refuse_at(token.offset,
                   fmt::format("unknown function '{}'{}", excerpt(token.text),
                               hint.empty() ? fmt::format("; there are {}", fmt::join(known, ", ")) : hint));
}

void refuse_bare_draw(const Syntax& syntax, const Quantity& quantity, std::size_t size_of_vector) {
  if (!quantity.bare_draw || size_of_vector == 1) return;
  syntax.refuse_at(*quantity.bare_draw,
                   fmt::format("beside a vector, write {0}[:] for a draw in each coordinate, or {0}[0] for one draw "
                               "that all of them share",
                               syntax.text[*quantity.bare_draw]));
}

Value fold(Op op, std::span<const Value> values, Builder build_operation) {
  return std::accumulate(values.begin() + 1, values.end(), values[0],
                         [&](Value total, Value next) { return build_operation(op, total, next, {}); });
}

Value apply_function(const Syntax& syntax, const Token& token, std::vector<Value> arguments, Builder build_operation) {
  const std::optional<Op> op = find(kFunctions, token.text);
  if (!op) refuse_function(syntax, token);
  if (token.text == "logsumexp") return fold(*op, arguments, build_operation);
  check_arguments(syntax, token, token.text == "relu" ? 1 : model::operand_count(*op));
  if (token.text == "relu") return build(*op, arguments[0], arguments[0].tape->literal(0));
  if (token.text == "ceil") return build(Op::neg, build(*op, build(Op::neg, arguments[0])));
  arguments.resize(3);
  return build_operation(*op, arguments[0], arguments[1], arguments[2]);
}

class Binder {
 public:
  Binder(const Syntax& syntax, const Scope& scope, Tape& tape) : syntax_(syntax), scope_(scope), tape_(tape) {}

  Quantity bind() && {
    std::vector<Quantity> stack;
    stack.reserve(syntax_.tokens.size());
    for (const Token& token : syntax_.tokens) {
      Quantity value = evaluate(token, std::span(stack).last(token.arguments));
      stack.resize(stack.size() - token.arguments);
      if (token.kind != Token::Kind::assignment) stack.push_back(std::move(value));
    }
    if (stack.size() == 1 && !syntax_.is_list) return std::move(stack.front());
    Quantity list;
    for (const Quantity& entry : stack) {
      if (entry.entries.size() > 1)
        syntax_.refuse_at(syntax_.text.find('['), "an entry of this list is a vector; pick one number, as x[0] does");
      list.entries.push_back(entry.entries.front());
    }
    return list;
  }

 private:
  Quantity evaluate(const Token& token, std::span<Quantity> arguments) {
    switch (token.kind) {
      case Token::Kind::number: return {{tape_.literal(token.number)}};
      case Token::Kind::name: return value_of_name(token);
      case Token::Kind::function: return call(token, arguments);
      case Token::Kind::operation:
        return by_entry(arguments, [&](const std::vector<Value>& values) {
          return apply_operator(token, values.front(), values.back(), build_);
        });
      case Token::Kind::assignment: scope_.assign(token, std::move(arguments.front()));
    }
    return {};
  }

  Quantity by_entry(std::span<Quantity> arguments, const auto& apply) {
    std::size_t size = 1;
    Quantity result;
    for (const Quantity& argument : arguments) {
      size = std::max(size, argument.entries.size());
      if (argument.bare_draw) result.bare_draw = argument.bare_draw;
    }
    for (Quantity& argument : arguments) argument = {spread(syntax_, std::move(argument), size)};
    values_.resize(arguments.size());
    for (std::size_t i = 0; i < size; ++i) {
      std::ranges::transform(arguments, values_.begin(), [&](const Quantity& argument) { return argument.entries[i]; });
      arguments.front().entries[i] = apply(values_);
    }
    result.entries = std::move(arguments.front().entries);
    return result;
  }

  Quantity call(const Token& token, std::span<Quantity> arguments) {
    const std::string& name = token.text;
    if (std::ranges::count(scope_.functions_of_position, name) > 0) {
      check_arguments(syntax_, token, 1);
      return scope_.value_at(syntax_, token, arguments.front());
    }
    if (std::ranges::count(kReductions, name) > 0) return {{reduce(token, arguments)}};
    const bool folds =
        name == "logsumexp" || ((name == "min" || name == "max") && arguments.front().entries.size() > 1);
    if (folds && token.arguments == 1) return {{fold(*find(kFunctions, name), arguments.front().entries, build_)}};
    return by_entry(arguments,
                    [&](const std::vector<Value>& values) { return apply_function(syntax_, token, values, build_); });
  }

  Value reduce(const Token& token, std::span<Quantity> arguments) {
    check_arguments(syntax_, token, token.text == "dot" ? 2 : 1);
    for (const Quantity& argument : arguments) refuse_bare_draw(syntax_, argument, scope_.dimensions);
    if (token.text == "dot") {
      const auto multiply = [](const std::vector<Value>& values) { return algebra::product(values[0], values[1]); };
      return algebra::sum_of(by_entry(arguments, multiply).entries);
    }
    const std::vector<Value>& entries = arguments.front().entries;
    if (token.text == "norm") return algebra::norm_of(entries, scope_.single);
    const Value sum = algebra::sum_of(entries);
    return token.text == "sum" ? sum : algebra::quotient(sum, tape_.literal(static_cast<double>(entries.size())));
  }

  Quantity value_of_name(const Token& token) {
    if (token.text == "pi" && !token.index) return {{tape_.literal(std::numbers::pi)}};
    if (token.text == "inf" && !token.index) return {{tape_.literal(math::infinity<double>())}};
    if (std::ranges::count(scope_.names, token.text) > 0) return scope_.value_of(syntax_, token);
    if (find(kFunctions, token.text) || std::ranges::count(kReductions, token.text) > 0)
      syntax_.refuse_at(token.offset, token.text + " is a function, and needs (...)");
    std::vector<std::string> known = scope_.names;
    known.emplace_back("pi");
    const std::string hint = suggestion(token.text, known);
    syntax_.refuse_at(token.offset,
                      fmt::format("unknown name '{}'{} The names here are {}; param and state define more",
                                  excerpt(token.text), hint.empty() ? "." : hint, fmt::join(known, ", ")));
  }

  const Syntax& syntax_;
  const Scope& scope_;
  Tape& tape_;
  std::vector<Value> values_;
  Builder build_ = scope_.numerics > 1 ? algebra::build_stable : build;
};

}  // namespace

Quantity bind(const Syntax& syntax, const Scope& scope, Tape& tape) { return Binder(syntax, scope, tape).bind(); }

Quantity indexed(const Syntax& syntax, const Token& token, Quantity whole) {
  if (!token.index) return whole;
  if (*token.index >= std::ssize(whole.entries))
    syntax.refuse_at(token.offset, fmt::format("the last index of {} is {}", token.text, whole.entries.size() - 1));
  return {{whole.entries[*token.index]}};
}

std::vector<Value> spread(const Syntax& syntax, Quantity quantity, std::size_t size) {
  refuse_bare_draw(syntax, quantity, size);
  quantity.entries.resize(size, Value(quantity.entries.front()));
  return std::move(quantity.entries);
}

std::optional<double> read_constant(std::string_view text) {
  if (const std::optional<double> number = read_number(text)) return number;
  try {
    Tape tape;
    const Syntax syntax = parse_expression("", text);
    if (!syntax.is_list) return bind(syntax, {}, tape).entries.front().node().literal;
  } catch (const InvalidInput&) {  // NOLINT(bugprone-empty-catch): the caller says what it wanted
  }
  return std::nullopt;
}

bool is_reserved(std::string_view name) { return std::ranges::count(kReserved, name) > 0; }

}  // namespace jostle
