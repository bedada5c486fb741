#include "host/expression/nan_tests.hpp"

#include "host/expression/ranges.hpp"

namespace jostle {

Value with_nan_passing_tests(Value expression) {
  if (expression.node().used().empty()) return expression;
  Tape& tape = *expression.tape;
  const std::vector<Range> ranges = ranges_of(tape.nodes(), {&expression.id, 1});
  return transform(expression, [&](Value f, const Operands& operands) {
    if (f.node().used().empty() || !f.node().varies_by_trajectory()) return f;
    const auto [a, b, c] = operands;
    const Op op = f.node().op;
    if (op == Op::less) return tape.record(Op::less_or_nan, a, b);
    if (op == Op::less_equal) return tape.record(Op::less_equal_or_nan, a, b);
    if (op == Op::equal && a != b) return tape.record(Op::equal_or_nan, a, b);
    if (op == Op::not_equal && a != b) return 1 - tape.record(Op::equal_or_nan, a, b);
    if (op == Op::select) return select(is_nan(a), tape.literal(math::not_a_number<double>()), select(a, b, c));
    if ((op == Op::min || op == Op::max) && ranges[f.id].is_truth) {
      // One side may settle `and` or `or` alone, as in `x>0 and log(x)>1`.
      const Value settles = tape.literal(op == Op::min ? 0 : 1);
      return select(max(equal(a, settles), equal(b, settles)), settles, tape.record(op, a, b));
    }
    return tape.record_like(f.node(), a, b, c);
  });
}

}  // namespace jostle
