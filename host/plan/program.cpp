#include "host/plan/program.hpp"

namespace jostle {
namespace {

constexpr double kDrawCost = 0.6;

double cost_of(Op op) {
  switch (op) {
    case Op::draw: return kDrawCost;
    case Op::functor: return 4;
    case Op::logaddexp:
    case Op::pow: return 2.5;
    case Op::div:
    case Op::mod:
    case Op::hypot:
    case Op::sqrt: return 0.3;
    default: return op >= Op::exp && op <= Op::tanh ? 1 : (op < Op::literal ? 0.05 : 0);
  }
}

std::vector<int> each_of(const std::vector<Slot>& slots, int Slot::* member) {
  std::vector<int> nodes;
  for (const Slot& slot : slots) nodes.push_back(slot.*member);
  return nodes;
}

}  // namespace

std::vector<int> Program::starts() const { return each_of(slots, &Slot::start); }
std::vector<int> Program::nexts() const { return each_of(slots, &Slot::next); }

std::vector<int> Program::watched_slots() const {
  std::vector<int> watched;
  for (int slot = 0; slot < state_size(); ++slot) {
    if (slots[slot].is_watched) watched.push_back(slot);
  }
  return watched;
}

double Program::cost() const {
  double total = 0.1 * static_cast<double>(observed.size() + summed.size());
  for (const Node& node : nodes) total += (node.depends & kOnStart) != 0 ? 0 : cost_of(node.op);
  return total;
}

double Program::cost_without_draws() const { return cost() - kDrawCost * static_cast<double>(draws.size()); }

}  // namespace jostle
