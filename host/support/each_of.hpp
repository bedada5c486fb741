#pragma once

#include <ranges>
#include <vector>

namespace jostle {

/// A vector of what a function, or a pointer to a member, gives for each entry. It is called once for each, in order.
auto each_of(const std::ranges::input_range auto& entries, auto function) {
  return entries | std::views::transform(function) | std::ranges::to<std::vector>();
}

}  // namespace jostle
