// The order in which a routine computes its nodes and has its effects.
#pragma once

#include <span>
#include <vector>

#include "host/backends/cpu/compiler/stages.hpp"

namespace jostle::cpu {

/// An effect, or with Action::call the computing of a node.
struct Step : Effect {
  bool is_in_chain = false;

  [[nodiscard]] std::span<const int> reads(const std::vector<Node>& nodes) const {
    return action == Action::call ? nodes[node].used() : std::span(&node, 1);
  }
};

/// Calls that do not depend on each other come together, so that there are few chains between them.
std::vector<Step> order_steps(const std::vector<Node>& nodes, std::span<const Effect> effects, bool has_chains);

}  // namespace jostle::cpu
