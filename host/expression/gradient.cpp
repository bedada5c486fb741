// Reverse mode, from each operation on a whole vector to those before it. The arithmetic between two of them is
// differentiated forwards, as that of a short vector is, so an `if` keeps the NaN of its other branch to itself.
#include "host/expression/gradient.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "host/expression/algebra.hpp"
#include "host/expression/derivative.hpp"
#include "host/expression/reductions.hpp"
#include "host/support/each_of.hpp"

namespace jostle::algebra {
namespace {

bool uses(Value value, std::initializer_list<Op> ops) {
  const std::vector<Node>& nodes = value.tape->nodes();
  return std::ranges::any_of(needed_by(nodes, {&value.id, 1}),
                             [&](int id) { return std::ranges::contains(ops, nodes[id].op); });
}

Value sum_over(Value value, int length) { return value.length() == 1 ? times(length, value) : reduce(Op::sum, value); }

class ReverseSweep {
 public:
  ReverseSweep(Value loss, const Entries& inputs) : tape_(*loss.tape), is_moving_(tape_.nodes().size()) {
    for (const Value input : inputs) is_moving_[input.id] = true;
    std::vector<int> order = needed_by(tape_.nodes(), {&loss.id, 1});
    std::ranges::sort(order);
    for (const int id : order) {
      for (const int operand : tape_.nodes()[id].used()) is_moving_[id] = is_moving_[id] || is_moving_[operand];
    }
    pass_back(loss, tape_.literal(1));
    for (const int id : std::views::reverse(order)) {
      const Value f{&tape_, id};
      if (!f.node().used().empty() && !slope_of(f).is_literal(0)) pass_through(f, slope_of(f));
    }
  }

  /// Where it is the same for each entry of a vector, it may be one number.
  [[nodiscard]] Value slope_of(Value source) const {
    return slopes_.contains(source.id) ? slopes_.at(source.id) : tape_.literal(0);
  }

 private:
  /// The inputs and the operations on whole vectors that a value is computed from, entry by entry.
  [[nodiscard]] std::set<int> sources_of(Value value) const {
    std::set<int> sources;
    for (std::set<int> waiting{value.id}; !waiting.empty();) {
      const int id = waiting.extract(std::prev(waiting.end())).value();
      if (!is_moving_[id]) continue;
      const Node& node = tape_.nodes()[id];
      if (model::works_by_entry(node.op)) {
        waiting.insert_range(node.used());
      } else {
        sources.insert(id);
      }
    }
    return sources;
  }

  /// `slope` is that of the loss along `value`.
  void pass_back(Value value, Value slope) {
    for (const int id : sources_of(value)) {
      const Value source{&tape_, id};
      const Value local = derivative_by_entry(value, source);
      Value term = product(slope, local);
      // A whole sum may be undefined in the branch that is not taken.
      if (uses(slope, {Op::select}) && uses(local, {Op::sqrt, Op::log, Op::pow}))
        term = build(Op::select, equal(slope, tape_.literal(0)), tape_.literal(0), term);
      slopes_[id] = sum(slope_of(source), source.length() < value.length() ? sum_over(term, value.length()) : term);
    }
  }

  void pass_through(Value f, Value slope) {
    Node node = f.node();
    const Value a = f.operand(0);
    switch (node.op) {
      case Op::spread: return pass_back(a, sum_over(slope, node.length));
      case Op::window: return pass_back(a, window(spread(slope, node.length), -node.offset, a.length()));
      case Op::roll: return pass_back(a, slope.length() == 1 ? slope : rolled({slope}, -node.offset)[0]);
      case Op::matrix_product:
      case Op::transposed_product:
        node.op = node.op == Op::matrix_product ? Op::transposed_product : Op::matrix_product;
        node.length = a.length();
        return pass_back(a, tape_.record_like(node, spread(slope, f.length())));
      case Op::smallest:
      case Op::largest: return pass_back(a, product(quotient(slope, reduce(Op::sum, equal(a, f))), equal(a, f)));
      case Op::dot: pass_back(a, product(slope, f.operand(1))); return pass_back(f.operand(1), product(slope, a));
      default: return pass_back(a, slope);
    }
  }

  Tape& tape_;
  /// By node of the loss: whether it depends on the inputs.
  std::vector<bool> is_moving_;
  std::map<int, Value> slopes_;
};

}  // namespace

Entries gradient(Value loss, const Entries& inputs, int numerics) {
  const auto is_long = [&](int id) { return loss.tape->nodes()[id].length > 1; };
  if (inputs[0].length() == 1 && std::ranges::none_of(needed_by(loss.tape->nodes(), {&loss.id, 1}), is_long)) {
    // Each is fused before the next is begun, since the order of the tape decides the order of factors.
    return each_of(inputs, [&](Value input) { return fuse(derivative(loss, input, numerics)); });
  }
  const ReverseSweep sweep(loss, inputs);
  return each_of(inputs, [&](Value input) {
    return fuse(spread(with_strong_zeros(sweep.slope_of(input), loss), input.length()));
  });
}

Entries gradient_of_polynomial(Value polynomial, const Entries& inputs) {
  const ReverseSweep sweep(polynomial, inputs);
  return each_of(inputs, [&](Value input) { return sweep.slope_of(input); });
}

}  // namespace jostle::algebra
