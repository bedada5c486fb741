// A straight-line record of arithmetic, in which equal subexpressions are one node.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "jostle/model/operations.hpp"

namespace jostle {

using model::Op;

/// What a node's value changes with.
enum Dependence : std::uint8_t {
  kOnCell = 1,
  kOnTime = 2,
  kOnDraws = 4,
  kOnState = 8,
  kOnStart = 16,
  /// Within a batch.
  kOnSample = 32,
  /// A long vector that changes with t is too large for a table, so each trajectory computes it.
  kOnTimeByEntry = 64,
};

/// A vector of up to this many entries is written out, with a node for each. A longer one is one node.
constexpr int kMostWrittenOut = 16;
constexpr int kLongestVector = 1 << 20;

/// Operands come before the nodes that use them.
struct Node {
  Op op = Op::literal;
  std::array<int, 3> operands{-1, -1, -1};
  /// Which one, for an input.
  int index = 0;
  double literal = 0;
  std::uint8_t depends = 0;
  /// An operation by entry repeats any operand whose length is 1.
  int length = 1;
  /// Of a window or a roll, or the first column of a datum.
  int offset = 0;

  [[nodiscard]] std::span<const int> used() const {
    return {operands.data(), static_cast<std::size_t>(model::operand_count(op))};
  }
  /// By its literal's bits, so that NaN equals itself and -0 is not 0.
  bool operator==(const Node& other) const {
    return op == other.op && operands == other.operands && index == other.index && length == other.length &&
           offset == other.offset && model::bits_as<model::u64>(literal) == model::bits_as<model::u64>(other.literal);
  }
  [[nodiscard]] bool varies_by_trajectory() const { return (depends & ~(kOnCell | kOnTime)) != 0; }
  [[nodiscard]] bool varies_by_sample() const { return (depends & kOnSample) != 0; }
};

/// The nodes that the outputs need, each after its operands and as near to its first use as can be.
std::vector<int> needed_by(std::span<const Node> nodes, std::span<const int> outputs);

/// model::apply for an operation that is known only at run time.
double evaluate(Op op, double a, double b, double c);
float evaluate(Op op, float a, float b, float c);

/// One operation on `count` lanes. Operands that it does not take may be null.
using ApplyToLanes = void (*)(Op op, double* out, const double* a, const double* b, const double* c, int count);
void apply_one_by_one(Op op, double* out, const double* a, const double* b, const double* c, int count);

/// As it is spelt in model::Op.
std::string_view name_of(Op op);

class Tape;

/// A number or a long vector on a tape. Its operators record exactly what is written, and fold nothing but literals.
struct Value {
  Tape* tape = nullptr;
  int id = -1;

  /// A copy, since recording moves the tape's nodes.
  [[nodiscard]] Node node() const;
  [[nodiscard]] Value operand(int i) const { return {tape, node().operands.at(i)}; }
  [[nodiscard]] int length() const { return node().length; }
  [[nodiscard]] bool is(Op op) const { return node().op == op; }
  [[nodiscard]] bool is_literal(double number) const { return is(Op::literal) && node().literal == number; }
  bool operator==(const Value&) const = default;
};

class Tape {
 public:
  static constexpr std::size_t kMostNodes = 100'000;

  Tape() { nodes_.reserve(ids_.size() / 2); }
  /// Goes on with the nodes of another.
  explicit Tape(std::span<const Node> nodes);

  Value literal(double number);
  Value input(Op kind, int index, std::uint8_t depends, int length = 1, int offset = 0);
  /// An operation by entry.
  Value record(Op op, Value a, Value b = {}, Value c = {});
  /// Any operation, with the index and the offset of `form`, and also its length unless it works by entry.
  Value record_like(const Node& form, Value a, Value b = {}, Value c = {});

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  Value intern(const Node& node);
  int& id_of(const Node& node);

  std::vector<Node> nodes_;
  /// Open addressing, at most half full; -1 is empty.
  std::vector<int> ids_ = std::vector<int>(128, -1);
};

inline Node Value::node() const { return tape->nodes()[id]; }

using Operands = std::array<Value, 3>;

/// Maps each node of an expression in turn: `rule` gets the node and what its operands were mapped to.
Value transform(Value expression, const std::function<Value(Value, const Operands&)>& rule);

/// The same operations on other inputs.
Value with_inputs(Value expression, const std::function<Value(Value)>& replacement);
/// With these values in place of x.
Value with_state(Value expression, std::span<const Value> slots);

inline Value operator+(Value a, Value b) { return a.tape->record(Op::add, a, b); }
inline Value operator-(Value a, Value b) { return a.tape->record(Op::sub, a, b); }
inline Value operator*(Value a, Value b) { return a.tape->record(Op::mul, a, b); }
inline Value operator/(Value a, Value b) { return a.tape->record(Op::div, a, b); }
inline Value operator+(Value a, double b) { return a + a.tape->literal(b); }
inline Value operator-(Value a, double b) { return a - a.tape->literal(b); }
inline Value operator*(Value a, double b) { return a * a.tape->literal(b); }
inline Value operator-(double a, Value b) { return b.tape->literal(a) - b; }
inline Value operator/(double a, Value b) { return b.tape->literal(a) / b; }
inline Value operator-(Value a) { return a.tape->record(Op::neg, a); }
inline Value abs(Value a) { return a.tape->record(Op::abs, a); }
inline Value sign(Value a) { return a.tape->record(Op::sign, a); }
inline Value sqrt(Value a) { return a.tape->record(Op::sqrt, a); }
inline Value exp(Value a) { return a.tape->record(Op::exp, a); }
inline Value expm1(Value a) { return a.tape->record(Op::expm1, a); }
inline Value log(Value a) { return a.tape->record(Op::log, a); }
inline Value sin_pi(Value a) { return a.tape->record(Op::sin_pi, a); }
inline Value min(Value a, Value b) { return a.tape->record(Op::min, a, b); }
inline Value max(Value a, Value b) { return a.tape->record(Op::max, a, b); }
inline Value pow(Value a, Value b) { return a.tape->record(Op::pow, a, b); }
inline Value less(Value a, Value b) { return a.tape->record(Op::less, a, b); }
inline Value equal(Value a, Value b) { return a.tape->record(Op::equal, a, b); }
inline Value is_nan(Value a) { return a.tape->record(Op::not_equal, a, a); }
inline Value select(Value condition, Value a, Value b) { return a.tape->record(Op::select, condition, a, b); }
inline Value fma(Value a, Value b, Value c) { return a.tape->record(Op::fma, a, b, c); }

}  // namespace jostle
