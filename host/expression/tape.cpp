#include "host/expression/tape.hpp"

#include <bit>
#include <utility>

#include "host/support/text.hpp"

namespace jostle {
namespace {

template <class Real, std::size_t... kOps>
constexpr auto operation_table(std::index_sequence<kOps...> /*ops*/) {
  return std::array<Real (*)(Real, Real, Real), sizeof...(kOps)>{
      [](Real a, Real b, Real c) { return model::apply<static_cast<Op>(kOps)>(a, b, c); }...};
}

template <class Real>
constexpr auto kOperations = operation_table<Real>(std::make_index_sequence<model::kOperationCount>{});

}  // namespace

std::vector<int> needed_by(std::span<const Node> nodes, std::span<const int> outputs) {
  if (outputs.empty()) return {};
  std::vector<int> order;
  std::vector<char> seen(nodes.size());
  // A node and its next operand. A sum of thousands of terms would be too deep for recursion.
  std::vector<std::pair<int, std::size_t>> path;
  constexpr std::size_t kUsualSize = 64;
  order.reserve(kUsualSize);
  path.reserve(kUsualSize);
  const auto visit = [&](int id) {
    if (std::exchange(seen[id], 1) != 0) return;
    if (nodes[id].used().empty()) return order.push_back(id);
    path.emplace_back(id, 0);
  };
  for (const int output : outputs) {
    visit(output);
    while (!path.empty()) {
      const auto [id, next] = path.back();
      if (next < nodes[id].used().size()) {
        ++path.back().second;
        visit(nodes[id].operands.at(next));
      } else {
        order.push_back(id);
        path.pop_back();
      }
    }
  }
  return order;
}

double evaluate(Op op, double a, double b, double c) { return kOperations<double>[static_cast<int>(op)](a, b, c); }
float evaluate(Op op, float a, float b, float c) { return kOperations<float>[static_cast<int>(op)](a, b, c); }

void apply_one_by_one(Op op, double* out, const double* a, const double* b, const double* c, int count) {
  for (int i = 0; i < count; ++i) out[i] = evaluate(op, a[i], b == nullptr ? 0 : b[i], c == nullptr ? 0 : c[i]);
}

std::string_view name_of(Op op) {
  constexpr std::array kNames{
      "neg",          "abs",       "sign",  "sqrt",       "floor", "rint",      "exp",         "expm1",
      "log",          "sin",       "cos",   "sin_pi",     "log1p", "log2",      "log10",       "sigmoid",
      "softplus",     "sinh",      "cosh",  "log_cosh",   "tan",   "atan",      "erf",         "tanh",
      "add",          "sub",       "mul",   "div",        "min",   "max",       "hypot",       "mod",
      "pow",          "logaddexp", "less",  "less_equal", "equal", "not_equal", "less_or_nan", "less_equal_or_nan",
      "equal_or_nan", "fma",       "select"};
  static_assert(kNames.size() == model::kOperationCount);
  constexpr std::array kReductions{"sum", "smallest", "largest", "dot"};
  if (model::is_reduction(op)) return kReductions.at(static_cast<std::size_t>(op) - static_cast<std::size_t>(Op::sum));
  return kNames.at(static_cast<std::size_t>(op));
}

Value transform(Value expression, const std::function<Value(Value, const Operands&)>& rule) {
  Tape* tape = expression.tape;
  if (expression.node().used().empty()) return rule(expression, {});
  std::vector<int> mapped(expression.id + 1);
  for (const int id : needed_by(tape->nodes(), {&expression.id, 1})) {
    const Node node = tape->nodes()[id];
    Operands operands{};
    for (std::size_t i = 0; i < node.used().size(); ++i) operands.at(i) = {tape, mapped[node.operands.at(i)]};
    mapped[id] = rule(Value{tape, id}, operands).id;
  }
  return {tape, mapped.back()};
}

Value with_inputs(Value expression, const std::function<Value(Value)>& replacement) {
  return transform(expression, [&](Value f, const Operands& operands) {
    return f.node().used().empty() ? replacement(f)
                                   : f.tape->record_like(f.node(), operands[0], operands[1], operands[2]);
  });
}

Value with_state(Value expression, std::span<const Value> slots) {
  return with_inputs(expression, [&](Value input) {
    return input.is(Op::state) && input.node().index < std::ssize(slots) ? slots[input.node().index] : input;
  });
}

Tape::Tape(std::span<const Node> nodes) {
  for (const Node& node : nodes) intern(node);
}

Value Tape::literal(double number) { return intern({.literal = number}); }

Value Tape::input(Op kind, int index, std::uint8_t depends, int length, int offset) {
  return intern({.op = kind, .index = index, .depends = depends, .length = length, .offset = offset});
}

Value Tape::record(Op op, Value a, Value b, Value c) { return record_like({op}, a, b, c); }

Value Tape::record_like(const Node& form, Value a, Value b, Value c) {
  const Op op = form.op;
  const bool by_entry = model::works_by_entry(op);
  Node node{op, {a.id, b.id, c.id}, form.index, 0, 0, by_entry ? 1 : form.length, form.offset};
  std::array<double, 3> literals{};
  bool all_literal = by_entry;
  for (std::size_t i = 0; i < node.used().size(); ++i) {
    const Node& operand = nodes_[node.operands.at(i)];
    node.depends |= operand.depends;
    if (by_entry) node.length = std::max(node.length, operand.length);
    literals.at(i) = operand.literal;
    all_literal = all_literal && operand.op == Op::literal;
  }
  if (node.length > 1 && (node.depends & kOnTime) != 0) node.depends |= kOnTimeByEntry;
  if (model::is_mean_of_samples(op))
    node.depends = (node.depends & ~kOnSample) | (op == Op::batch_mean ? kOnDraws : kOnState);
  return all_literal ? literal(evaluate(op, literals[0], literals[1], literals[2])) : intern(node);
}

int& Tape::id_of(const Node& node) {
  constexpr std::uint64_t kMixer = 0x9E3779B97F4A7C15;
  auto hash = std::bit_cast<std::uint64_t>(node.literal);
  for (const int part :
       {static_cast<int>(node.op), node.operands[0], node.operands[1], node.operands[2], node.index + node.offset})
    hash = (std::rotl(hash, 23) + static_cast<std::uint32_t>(part)) * kMixer;
  for (std::size_t at = hash >> 32;; ++at) {
    int& id = ids_[at & (ids_.size() - 1)];
    if (id < 0 || nodes_[id] == node) return id;
  }
}

Value Tape::intern(const Node& node) {
  if (const int id = id_of(node); id >= 0) return {this, id};
  if (nodes_.size() == kMostNodes)
    refuse("the study's expressions and their derivatives pass {} operations", kMostNodes);
  if (2 * nodes_.size() >= ids_.size()) {
    ids_.assign(4 * ids_.size(), -1);
    for (int id = 0; id < std::ssize(nodes_); ++id) id_of(nodes_[id]) = id;
  }
  nodes_.push_back(node);
  return {this, id_of(node) = static_cast<int>(nodes_.size()) - 1};
}

}  // namespace jostle
