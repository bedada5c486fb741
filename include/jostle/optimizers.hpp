// The built-in optimisers, as text in the language of `Study::update`.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/study.hpp"

namespace jostle {

/// A study that is given its state, update and settings in place of its name has the same bytes and speed.
struct Preset {
  Optimizer optimizer;
  std::string_view name;
  std::string_view about;
  std::string_view update;
  /// Its memory besides x and v. Each starts at 0.
  std::vector<std::string_view> state{};
  /// Those whose defaults differ from the options' own.
  std::vector<std::pair<std::string_view, double>> settings{};
  /// If not empty, this is the form of the optimiser for studies that give this option.
  std::string_view with_option{};
  /// A step is about lr at most, however large the gradient.
  bool has_bounded_steps = false;
};

JOSTLE_API std::span<const Preset> optimizers();

}  // namespace jostle
