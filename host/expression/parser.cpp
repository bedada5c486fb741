#include "host/expression/parser.hpp"

#include <algorithm>
#include <tao/pegtl.hpp>

#include "host/support/text.hpp"

namespace jostle {
namespace {

using namespace tao::pegtl;

// The grammar never backtracks over a token, so actions can emit postfix as they go. Where a rule must follow, the
// alternative is a Mistake, whose action throws.
template <const char* kMessage>
struct Mistake : success {};
template <class Rule, const char* kMessage>
struct Require : sor<Rule, Mistake<kMessage>> {};

constexpr char kNoValue[] = "expected a number, a name or '('";
constexpr char kNoParenthesis[] = "expected an operator or ')'";
constexpr char kNoBracket[] = "expected an operator, ',' or ']'";
constexpr char kNoIndex[] = "expected an index such as [0], or a slice such as [2:7] or [:]";
constexpr char kNoBody[] = "expected an operator or ','; let ends with the expression that is its value";
constexpr char kNoEnd[] = "expected an operator, such as * or ==, or the end";
constexpr char kNoStatement[] = "expected a statement, such as x -= lr*g";
constexpr char kNoAssignment[] = "expected one of = += -= *= /=";
constexpr char kNoEndOfStatement[] = "expected an operator, ';' or a new line";
constexpr char kChainedComparison[] = "comparisons do not chain; join them with 'and'";

template <class Rule>
struct Padded : seq<Rule, star<space>> {};

struct Expression;
struct Signed;
struct Negation;

struct Exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, plus<digit>> {};
struct Number : seq<sor<seq<plus<digit>, opt<one<'.'>, star<digit>>>, seq<one<'.'>, plus<digit>>>, opt<Exponent>> {};
struct Name : identifier {};
struct IndexDigits : seq<opt<one<'-'>>, rep_min_max<1, 9, digit>> {};
struct Colon : one<':'> {};
struct SliceEnd : seq<Padded<Colon>, opt<Padded<IndexDigits>>> {};
struct Selection : sor<SliceEnd, seq<Padded<IndexDigits>, opt<SliceEnd>>> {};
struct Index : seq<Padded<one<'['>>, Require<seq<Selection, one<']'>>, kNoIndex>> {};
struct Close : Require<one<')'>, kNoParenthesis> {};
struct FunctionName : identifier {};
struct Argument : seq<Expression> {};
struct Call : seq<at<Padded<identifier>, one<'('>>, Padded<FunctionName>, Padded<one<'('>>,
                  list<Argument, Padded<one<','>>>, Close> {};
struct BoundName : identifier {};
struct EqualsSign : seq<one<'='>, not_at<one<'='>>> {};
struct Binding : seq<at<Padded<identifier>, EqualsSign>, Padded<BoundName>, Padded<EqualsSign>, Expression,
                     Padded<Require<one<','>, kNoBody>>> {};
struct Let : seq<at<Padded<keyword<'l', 'e', 't'>>, one<'('>>, Padded<FunctionName>, Padded<one<'('>>, star<Binding>,
                 Argument, Close> {};
struct Open : one<'('> {};
struct Group : seq<Padded<Open>, Expression, Close> {};
struct Atom : Padded<Require<sor<Number, Let, Call, seq<Padded<Name>, opt<Index>>, Group>, kNoValue>> {};

template <class Rule>
struct Symbol : Rule {};
template <int kArguments, class Sign, class Operand>
struct Operation : seq<Padded<Symbol<Sign>>, Operand> {};

struct Power : seq<Atom, opt<Operation<2, sor<one<'^'>, two<'*'>>, Signed>>> {};
struct Signed : sor<Operation<1, one<'-', '+'>, Signed>, Power> {};
struct Product : seq<Signed, star<Operation<2, one<'*', '/', '@'>, Signed>>> {};
struct Sum : seq<Product, star<Operation<2, one<'+', '-'>, Product>>> {};
struct Relation : sor<seq<one<'<', '>'>, opt<one<'='>>>, seq<one<'=', '!'>, one<'='>>> {};
struct Comparison : seq<Sum, opt<Operation<2, Relation, Sum>, opt<at<Relation>, Mistake<kChainedComparison>>>> {};
struct Negation : sor<Operation<1, keyword<'n', 'o', 't'>, Negation>, Comparison> {};
struct Conjunction : seq<Negation, star<Operation<2, keyword<'a', 'n', 'd'>, Negation>>> {};
struct Expression : seq<Conjunction, star<Operation<2, keyword<'o', 'r'>, Conjunction>>> {};
struct Entry : seq<Expression> {};
struct List : seq<Padded<one<'['>>, list<Entry, Padded<one<','>>>, Padded<Require<one<']'>, kNoBracket>>> {};
struct Whole : seq<star<space>, sor<List, Entry>, Require<eof, kNoEnd>> {};

struct AssignmentSign : seq<opt<one<'+', '-', '*', '/'>>, one<'='>, not_at<one<'='>>> {};
struct Assignment : seq<Padded<Name>, opt<Padded<Index>>, Padded<Require<AssignmentSign, kNoAssignment>>, Expression> {
};
struct EndOfStatement : at<sor<one<';'>, eof>> {};
struct Statement
    : sor<EndOfStatement, seq<Require<Assignment, kNoStatement>, Require<EndOfStatement, kNoEndOfStatement>>> {};
struct Statements : seq<star<space>, list<Statement, Padded<one<';'>>>> {};

struct Parser {
  Syntax syntax;
  /// Operations and calls that wait for their operands.
  std::vector<Token> open{};
  /// The text that the grammar reads, which has the offsets of the user's.
  std::string source = syntax.text;

  template <class Input>
  [[nodiscard]] std::size_t offset(const Input& in) const {
    return static_cast<std::size_t>(in.begin() - source.data());
  }
  void begin(Token token) {
    if (open.size() >= kDeepestNesting) {
      syntax.refuse_at(token.offset, fmt::format("nesting passes the limit of {} levels", kDeepestNesting));
    }
    open.push_back(std::move(token));
  }
  void finish() {
    syntax.tokens.push_back(std::move(open.back()));
    open.pop_back();
  }
};

/// For text that starts with a sign of another language, or of a word processor.
std::optional<std::string> advice_on_spelling(const Syntax& syntax, std::size_t offset) {
  static const std::pair<std::string_view, std::string_view> kSpellings[] = {{"&&", "and"},
                                                                             {"&", "and"},
                                                                             {"||", "or"},
                                                                             {"|", "or', or 'abs(...)"},
                                                                             {"!", "not"},
                                                                             {"~", "not"},
                                                                             {"%", "mod(a,b)"},
                                                                             {"\u2212", "-"},
                                                                             {"\u2013", "-"},
                                                                             {"\u2014", "-"},
                                                                             {"\u00d7", "*"},
                                                                             {"\u00b7", "*"},
                                                                             {"\u22c5", "*"},
                                                                             {"\u00f7", "/"},
                                                                             {"\u00b2", "^2"},
                                                                             {"\u00b3", "^3"},
                                                                             {"\u2074", "^4"},
                                                                             {"\u03c0", "pi"},
                                                                             {"\u221a", "sqrt(...)"},
                                                                             {"\u221e", "inf"},
                                                                             {"\u2264", "<="},
                                                                             {"\u2265", ">="},
                                                                             {"\u2260", "!="},
                                                                             {"\u00a0", " "},
                                                                             {"?", "if(c,a,b)"},
                                                                             {"{", "("}};
  const std::string_view rest = std::string_view(syntax.text).substr(offset);
  for (const auto& [written, spelling] : kSpellings) {
    if (rest.starts_with(written) && !rest.starts_with("!="))
      return fmt::format("write '{}' for '{}'", spelling, written);
  }
  if (rest.starts_with(".T")) return "write 'x@A' for 'A.T@x'";
  for (const char* prefix : {"jnp.", "np.", "numpy.", "math.", "Math.", "torch.", "jax.", "scipy.", "F."}) {
    if (rest.starts_with('.') && syntax.text.substr(0, offset + 1).ends_with(prefix))
      return fmt::format("functions and constants have no prefix, so leave out '{}'", prefix);
  }
  return std::nullopt;
}

template <class Rule>
struct Action : nothing<Rule> {};

template <const char* kMessage>
struct Action<Mistake<kMessage>> {
  static void apply(const auto& in, Parser& p) {
    p.syntax.refuse_at(p.offset(in), advice_on_spelling(p.syntax, p.offset(in)).value_or(kMessage));
  }
};
template <>
struct Action<Number> {
  static void apply(const auto& in, Parser& p) {
    const std::optional<double> number = read_number(in.string_view());
    if (!number) p.syntax.refuse_at(p.offset(in), "this number is outside the range of float64");
    p.syntax.tokens.push_back({.offset = p.offset(in), .number = *number});
  }
};
template <>
struct Action<Name> {
  static void apply(const auto& in, Parser& p) {
    p.syntax.tokens.push_back({Token::Kind::name, p.offset(in), in.string()});
  }
};
template <>
struct Action<IndexDigits> {
  static void apply(const auto& in, Parser& p) {
    Token& name = p.syntax.tokens.back();
    (name.is_slice ? name.slice_end : name.index) = std::stoi(in.string());
  }
};
template <>
struct Action<Colon> {
  static void apply0(Parser& p) { p.syntax.tokens.back().is_slice = true; }
};
template <>
struct Action<AssignmentSign> {
  static void apply(const auto& in, Parser& p) {
    Token target = p.syntax.tokens.back();
    target.kind = Token::Kind::assignment;
    target.arguments = 1;
    p.begin(std::move(target));
    if (in.size() == 1) return p.syntax.tokens.pop_back();
    p.begin({.kind = Token::Kind::operation, .offset = p.offset(in), .text = in.string().substr(0, 1), .arguments = 2});
  }
};
template <>
struct Action<Assignment> {
  static void apply0(Parser& p) {
    while (!p.open.empty()) p.finish();
  }
};
template <>
struct Action<FunctionName> {
  static void apply(const auto& in, Parser& p) { p.begin({Token::Kind::function, p.offset(in), in.string()}); }
};
template <>
struct Action<Argument> {
  static void apply0(Parser& p) { ++p.open.back().arguments; }
};
template <>
struct Action<Call> {
  static void apply0(Parser& p) { p.finish(); }
};
template <>
struct Action<BoundName> {
  static void apply(const auto& in, Parser& p) {
    p.begin({.kind = Token::Kind::binding, .offset = p.offset(in), .text = in.string(), .arguments = 1});
  }
};
template <>
struct Action<Binding> : Action<Call> {};
template <>
struct Action<Let> : Action<Call> {};
template <class Sign>
struct Action<Symbol<Sign>> {
  static void apply(const auto& in, Parser& p) { p.begin({Token::Kind::operation, p.offset(in), in.string()}); }
};
template <int kArguments, class Sign, class Operand>
struct Action<Operation<kArguments, Sign, Operand>> {
  static void apply0(Parser& p) {
    p.open.back().arguments = kArguments;
    p.finish();
  }
};
template <>
struct Action<Open> {
  static void apply(const auto& in, Parser& p) { p.begin({.offset = p.offset(in)}); }
};
template <>
struct Action<Group> {
  static void apply0(Parser& p) { p.open.pop_back(); }
};
template <>
struct Action<Entry> {
  static void apply0(Parser& p) { ++p.syntax.entries; }
};
template <>
struct Action<List> {
  static void apply0(Parser& p) { p.syntax.is_list = true; }
};

/// Blanks out comments, and puts a ';' for each line end that is neither in brackets nor after an operator.
std::string with_explicit_statement_ends(std::string text) {
  int depth = 0;
  bool in_comment = false;
  char last = ';';
  for (char& c : text) {
    in_comment = c != '\n' && (in_comment || c == '#');
    if (in_comment) c = ' ';
    if (c == '(' || c == '[') ++depth;
    if (c == ')' || c == ']') --depth;
    if (c == '\n' && depth <= 0 && !std::string_view("+-*/@^=<>").contains(last)) c = ';';
    if (static_cast<unsigned char>(c) > ' ') last = c;
  }
  return text;
}

template <class Grammar>
Syntax parse_as(std::string_view option, std::string_view text) {
  if (text.size() > kLongestExpression) {
    refuse("{} has {} characters; the limit is {}", option, text.size(), kLongestExpression);
  }
  Parser parser{
      {.option = std::string(option), .text = std::string(text), .is_rule = std::same_as<Grammar, Statements>}};
  if (parser.syntax.is_rule) parser.source = with_explicit_statement_ends(parser.source);
  memory_input<tracking_mode::lazy> input(parser.source, "");
  parse<Grammar, Action>(input, parser);
  return std::move(parser.syntax);
}

}  // namespace

const Token* Syntax::find(Token::Kind kind, std::string_view name) const {
  const auto found =
      std::ranges::find_if(tokens, [&](const Token& token) { return token.kind == kind && token.text == name; });
  return found == tokens.end() ? nullptr : &*found;
}

void Syntax::refuse_at(std::size_t offset, std::string_view problem) const {
  constexpr std::size_t kLead = 50;
  const std::string_view before = std::string_view(text).substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t from = std::max(line_start, offset - std::min(offset, kLead));
  std::string shown = text.substr(from, text.find('\n', offset) - from);
  std::ranges::replace_if(shown, [](char c) { return c == '\r' || c == '\t'; }, ' ');
  const std::string line =
      is_rule || line_start > 0 ? fmt::format("line {}, ", std::ranges::count(before, '\n') + 1) : "";
  refuse("{}, {}column {}: {}\n  {}\n  {:>{}}", option, line, offset - line_start + 1, problem, excerpt(shown), '^',
         offset - from + 1);
}

Syntax parse_expression(std::string_view option, std::string_view text) { return parse_as<Whole>(option, text); }
Syntax parse_rule(std::string_view option, std::string_view text) { return parse_as<Statements>(option, text); }

}  // namespace jostle
