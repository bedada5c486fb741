#include "host/expression/bind.hpp"

#include <algorithm>
#include <map>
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
constexpr std::string_view kOfWholeVectors[] = {"sum", "mean", "dot", "norm", "roll"};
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
  std::vector<std::string> known(std::begin(kOfWholeVectors), std::end(kOfWholeVectors));
  for (const Spelling& function : kFunctions) known.emplace_back(function.text);
  const std::string hint = suggestion(token.text, known);
  syntax.refuse_at(token.offset,
                   fmt::format("unknown function '{}'{}", excerpt(token.text),
                               hint.empty() ? fmt::format("; there are {}", fmt::join(known, ", ")) : hint));
}

void refuse_bare_draw(const Syntax& syntax, const Quantity& quantity, int size_of_vector) {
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
      const std::span arguments = std::span(stack).last(token.arguments);
      if (token.text != "@") refuse_matrices(arguments);
      Quantity value = evaluate(token, arguments);
      stack.resize(stack.size() - token.arguments);
      if (token.kind < Token::Kind::assignment) stack.push_back(std::move(value));
    }
    refuse_matrices(stack);
    if (stack.size() == 1 && !syntax_.is_list) return std::move(stack.front());
    Quantity list;
    for (const Quantity& entry : stack) {
      if (entry.length() > 1)
        syntax_.refuse_at(syntax_.text.find('['), "an entry of this list is a vector; pick one number, as x[0] does");
      list.entries.push_back(entry.entries.front());
    }
    return {joined(std::move(list.entries))};
  }

 private:
  void refuse_matrices(std::span<const Quantity> quantities) const {
    for (const Quantity& quantity : quantities) {
      if (quantity.entries.empty())
        syntax_.refuse_at(quantity.matrix->offset, "a matrix only multiplies a vector, as in A@x or x@A");
    }
  }

  Quantity evaluate(const Token& token, std::span<Quantity> arguments) {
    switch (token.kind) {
      case Token::Kind::number: return {{tape_.literal(token.number)}};
      case Token::Kind::name: return value_of_name(token);
      case Token::Kind::function: return call(token, arguments);
      case Token::Kind::operation:
        if (token.text == "@") return matrix_product(token, arguments);
        return by_entry(token, arguments, [&](const std::vector<Value>& values) {
          return apply_operator(token, values.front(), values.back(), build_);
        });
      case Token::Kind::assignment: scope_.assign(token, std::move(arguments.front())); break;
      case Token::Kind::binding: add_binding(token, arguments.front());
    }
    return {};
  }

  void add_binding(const Token& token, const Quantity& value) {
    const bool is_taken =
        is_reserved(token.text) || token.text == "inf" || std::ranges::contains(scope_.names, token.text);
    if (is_taken || !bindings_.try_emplace(token.text, token.offset, value).second)
      syntax_.refuse_at(token.offset, fmt::format("let cannot name {}, which has a meaning here already", token.text));
  }

  /// The length of the vectors among the arguments, or 1.
  [[nodiscard]] int common_length(const Token& token, std::span<const Quantity> arguments) const {
    int length = 1;
    for (const Quantity& argument : arguments) {
      if (length > 1 && argument.length() > 1 && argument.length() != length) {
        syntax_.refuse_at(token.offset, fmt::format("{} needs vectors of one length, and these have {} and {} entries",
                                                    token.text, length, argument.length()));
      }
      length = std::max(length, argument.length());
    }
    for (const Quantity& argument : arguments) refuse_bare_draw(syntax_, argument, length);
    return length;
  }

  Quantity by_entry(const Token& token, std::span<Quantity> arguments, const auto& apply) {
    const int length = common_length(token, arguments);
    Quantity result;
    for (const Quantity& argument : arguments) {
      if (argument.bare_draw) result.bare_draw = argument.bare_draw;
    }
    values_.resize(arguments.size());
    for (int i = 0; i < value_count(length); ++i) {
      std::ranges::transform(arguments, values_.begin(),
                             [&](const Quantity& argument) { return argument.entries[i % argument.entries.size()]; });
      // The simplifier may leave a number, as it does of 0*x.
      result.entries.push_back(spread(apply(values_), value_length(length)));
    }
    return result;
  }

  Quantity call(const Token& token, std::span<Quantity> arguments) {
    const std::string& name = token.text;
    if (std::ranges::contains(scope_.functions_of_position, name)) {
      check_arguments(syntax_, token, 1);
      return scope_.value_at(syntax_, token, arguments.front());
    }
    if (name == "let") {
      std::erase_if(bindings_, [&](const auto& entry) { return entry.second.offset > token.offset; });
      return std::move(arguments.front());
    }
    if (name == "roll") return roll(token, arguments);
    if (std::ranges::contains(kOfWholeVectors, name)) return {{reduce(token, arguments)}};
    const bool folds = name == "logsumexp" || ((name == "min" || name == "max") && arguments.front().length() > 1);
    if (folds && token.arguments == 1) return {{fold_vector(*find(kFunctions, name), arguments.front().entries)}};
    return by_entry(token, arguments,
                    [&](const std::vector<Value>& values) { return apply_function(syntax_, token, values, build_); });
  }

  [[nodiscard]] Value fold_vector(Op op, const Entries& entries) const {
    if (entries[0].length() == 1) return fold(op, entries, build_);
    if (op == Op::logaddexp) return algebra::log_sum_exp(entries[0]);
    return algebra::reduce(op == Op::min ? Op::smallest : Op::largest, entries[0]);
  }

  [[nodiscard]] Quantity roll(const Token& token, std::span<Quantity> arguments) const {
    check_arguments(syntax_, token, 2);
    refuse_bare_draw(syntax_, arguments[0], scope_.dimensions);
    const Node shift = arguments[1].entries[0].node();
    if (shift.op != Op::literal || shift.literal != std::floor(shift.literal) || std::abs(shift.literal) > 0x1p53)
      syntax_.refuse_at(token.offset, "roll shifts by a whole number that is written out, as in roll(x,-1)");
    return {rolled(std::move(arguments[0].entries), static_cast<std::int64_t>(shift.literal))};
  }

  [[nodiscard]] Value dot(const Token& token, std::span<Quantity> arguments) const {
    const int count = value_count(common_length(token, arguments));
    for (Quantity& argument : arguments) argument.entries.resize(count, Value(argument.entries[0]));
    return algebra::dot_of(std::move(arguments[0].entries), arguments[1].entries);
  }

  [[nodiscard]] Value reduce(const Token& token, std::span<Quantity> arguments) const {
    check_arguments(syntax_, token, token.text == "dot" ? 2 : 1);
    for (const Quantity& argument : arguments) refuse_bare_draw(syntax_, argument, scope_.dimensions);
    if (token.text == "dot") return dot(token, arguments);
    const Entries& entries = arguments.front().entries;
    if (token.text == "norm") return algebra::norm_of(entries, scope_.single);
    const Value sum = algebra::sum_of(entries);
    return token.text == "sum" ? sum : algebra::quotient(sum, tape_.literal(length_of(entries)));
  }

  [[nodiscard]] Quantity matrix_product(const Token& token, std::span<Quantity> arguments) const {
    const bool is_transposed = !arguments[0].matrix;
    const std::optional<Quantity::Matrix>& matrix = arguments[is_transposed ? 1 : 0].matrix;
    const Quantity& vector = arguments[is_transposed ? 0 : 1];
    refuse_matrices({&vector, 1});
    if (!matrix) return {{dot(token, arguments)}};
    const int needed = is_transposed ? matrix->rows : matrix->columns;
    refuse_bare_draw(syntax_, vector, needed);
    if (vector.length() != needed) {
      syntax_.refuse_at(token.offset, fmt::format("the matrix has {} {}, and the vector has {} entries", needed,
                                                  is_transposed ? "rows" : "columns", vector.length()));
    }
    return {matrix->times(vector.entries, is_transposed)};
  }

  Quantity value_of_name(const Token& token) {
    if (bindings_.contains(token.text)) return indexed(syntax_, token, bindings_.at(token.text).value);
    if (token.text == "pi" && !token.has_brackets()) return {{tape_.literal(std::numbers::pi)}};
    if (token.text == "inf" && !token.has_brackets()) return {{tape_.literal(math::infinity<double>())}};
    if (std::ranges::contains(scope_.names, token.text)) return scope_.value_of(syntax_, token);
    if (find(kFunctions, token.text) || std::ranges::contains(kOfWholeVectors, token.text))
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
  struct Binding {
    std::size_t offset;
    Quantity value;
  };
  std::map<std::string, Binding> bindings_;
  std::vector<Value> values_;
  Builder build_ = scope_.numerics > 1 ? algebra::build_stable : build;
};

}  // namespace

Quantity bind(const Syntax& syntax, const Scope& scope, Tape& tape) { return Binder(syntax, scope, tape).bind(); }

Span picked_by(const Syntax& syntax, const Token& token, int length) {
  if (!token.has_brackets()) return {0, length};
  const auto from_start = [&](int index) { return index < 0 ? index + length : index; };
  const int first = from_start(token.index.value_or(0));
  const int end = token.is_slice ? from_start(token.slice_end.value_or(length)) : first + 1;
  if (first < 0 || first >= length || end > length)
    syntax.refuse_at(token.offset, fmt::format("the last index of {} is {}", token.text, length - 1));
  if (end <= first) syntax.refuse_at(token.offset, fmt::format("this slice of {} is empty", token.text));
  return {first, end};
}

Quantity indexed(const Syntax& syntax, const Token& token, Quantity whole) {
  if (whole.matrix) whole.matrix->offset = token.offset;
  if (!token.has_brackets() || (token.is_slice && !token.index && !token.slice_end)) return whole;
  if (whole.entries.empty()) syntax.refuse_at(token.offset, token.text + " is a matrix, and takes no index");
  const Span picked = picked_by(syntax, token, whole.length());
  return {slice_of(whole.entries, static_cast<int>(picked.begin), static_cast<int>(picked.size()))};
}

Entries spread(const Syntax& syntax, Quantity quantity, int length, std::size_t offset) {
  refuse_bare_draw(syntax, quantity, length);
  if (quantity.length() > 1 && quantity.length() != length)
    syntax.refuse_at(offset, fmt::format("{} entries are needed here, and this has {}", length, quantity.length()));
  return spread(std::move(quantity.entries), length);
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

bool is_reserved(std::string_view name) { return std::ranges::contains(kReserved, name); }

}  // namespace jostle
