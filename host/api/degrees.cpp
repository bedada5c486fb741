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
    case Op::sub:
    case Op::spread:
    case Op::window:
    case Op::roll:
    case Op::matrix_product:
    case Op::transposed_product:
    case Op::sum: return highest;
    case Op::dot:
    case Op::mul:
    case Op::fma: return std::max(of_product(of(0), of(1)), of(2));
    case Op::div: return of(1) == Degree::fixed ? highest : Degree::other;
    case Op::select: return of(0) == Degree::fixed ? highest : Degree::other;
    case Op::draw:
    case Op::start_draw: return Degree::linear;
    case Op::datum:
    case Op::functor: return Degree::other;
    default: return highest == Degree::fixed ? highest : Degree::other;
  }
}

std::vector<Degree> degrees_of(std::span<const Node> nodes, const auto& slot_of) {
  std::vector<Degree> degrees(nodes.size());
  // A slot is random once its start or its next value is, so this goes round until no more become so.
  for (std::vector<Degree> before; degrees != before;) {
    before = degrees;
    for (std::size_t id = 0; id < degrees.size(); ++id) {
      const Node& node = nodes[id];
      if (node.op == Op::state) {
        const Slot slot = slot_of(static_cast<int>(id));
        degrees[id] = std::min(std::max(degrees[slot.start], degrees[slot.next]), Degree::linear);
      } else {
        degrees[id] = of_operation(node, degrees);
      }
    }
  }
  return degrees;
}

}  // namespace

std::vector<Degree> degrees_of(const Program& program) {
  return degrees_of(program.nodes, [&](int id) { return program.slots[program.slot_at(program.nodes[id].index)]; });
}

std::vector<Degree> degrees_of(const Recording& recording, std::span<const Node> nodes) {
  return degrees_of(nodes, [&](int id) {
    // The tape may also have states that were given up when their lengths became known.
    const auto slot = std::ranges::find(recording.state, id) - recording.state.begin();
    return slot < std::ssize(recording.state) ? Slot{recording.start[slot], recording.next[slot]} : Slot{id, id};
  });
}

}  // namespace jostle
