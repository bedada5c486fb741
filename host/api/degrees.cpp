#include "host/api/degrees.hpp"

#include <algorithm>

namespace jostle {
namespace {

Degree of_product(Degree a, Degree b) {
  return static_cast<Degree>(std::min(static_cast<int>(a) + static_cast<int>(b), static_cast<int>(Degree::other)));
}

Degree of_operation(const Node& node, const std::vector<Degree>& degrees) {
  const auto of = [&](int i) { return node.operands.at(i) < 0 ? Degree::fixed : degrees[node.operands.at(i)]; };
  const Degree highest = std::max({of(0), of(1), of(2)});
  switch (node.op) {
    case Op::neg:
    case Op::add:
    case Op::sub: return highest;
    case Op::mul:
    case Op::fma: return std::max(of_product(of(0), of(1)), of(2));
    case Op::div: return of(1) == Degree::fixed ? highest : Degree::other;
    case Op::select: return of(0) == Degree::fixed ? highest : Degree::other;
    case Op::draw:
    case Op::start_draw: return Degree::linear;
    case Op::functor: return Degree::other;
    default: return highest == Degree::fixed ? highest : Degree::other;
  }
}

}  // namespace

std::vector<Degree> degrees_of(const Program& program) {
  std::vector<Degree> degrees(program.nodes.size());
  // A slot is random once its start or its next value is, so this goes round until no more become so.
  for (std::vector<Degree> before; degrees != before;) {
    before = degrees;
    for (std::size_t id = 0; id < degrees.size(); ++id) {
      const Node& node = program.nodes[id];
      if (node.op == Op::state) {
        const Slot slot = program.slots[node.index];
        degrees[id] = std::min(std::max(degrees[slot.start], degrees[slot.next]), Degree::linear);
      } else {
        degrees[id] = of_operation(node, degrees);
      }
    }
  }
  return degrees;
}

}  // namespace jostle
