#include "host/plan/requirements.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/plan/table_values.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

constexpr std::int64_t kCellsAtOnce = 1 << 12;
/// Of a larger schedule, some evenly spaced steps are checked at the start, and the rest as they are used.
constexpr std::int64_t kMostCheckedWhole = 1 << 14;
constexpr std::int64_t kSampledSteps = 32;
/// Relative to a schedule's size: 0.3 - t * 0.003 ends a little below 0.
constexpr double kRoundingAllowed = 0x1p-44;

bool is_scheduled(const Ensemble& ensemble, const Requirement& requirement) {
  return (ensemble.formulas.nodes[requirement.node].depends & kOnTime) != 0;
}

Rule rule_in_precision(const Ensemble& ensemble, Rule rule) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (!ensemble.single || std::isinf(rule.most)) return rule;
  return {rule.text, std::max(rule.least, -kLargest), std::min(rule.most, kLargest)};
}

[[noreturn]] void refuse_as_broken(const Requirement& requirement, double value, std::string_view where) {
  refuse_value(requirement.name, fmt::format("{}{}", value, where),
               requirement.rule.holds(value) ? "within the range of single precision" : requirement.rule.text);
}

/// Returns if the value is outside its rule only by rounding.
void refuse_unless_rounding(const Ensemble& ensemble, const Requirement& requirement, std::int64_t cell,
                            std::int64_t step) {
  const auto value_at = [&](std::int64_t t) {
    return tabulate(ensemble, {&requirement.node, 1}, {cell, cell + 1}, {t, t + 1})[0];
  };
  const double size = std::max(std::abs(value_at(0)), std::abs(value_at(ensemble.rows.steps / 2)));
  const auto is_allowed = [&, rule = rule_in_precision(ensemble, requirement.rule)](double value) {
    const double end = std::rint(value);
    return rule.holds(value) || (rule.holds(end) && std::abs(value - end) <= kRoundingAllowed * size);
  };
  if (is_allowed(value_at(step))) return;
  // The step where it goes wrong says more than one that happened to be checked.
  for (std::int64_t allowed = -1; step - allowed > 1;) {
    const std::int64_t middle = allowed + (step - allowed) / 2;
    (is_allowed(value_at(middle)) ? allowed : step) = middle;
  }
  refuse_as_broken(requirement, value_at(step), fmt::format(" at t = {}", step));
}

void check_fixed_values(const Ensemble& ensemble) {
  std::vector<Requirement> fixed = ensemble.formulas.requirements;
  std::erase_if(fixed, [&](const Requirement& requirement) { return is_scheduled(ensemble, requirement); });
  std::vector<int> nodes;
  for (const Requirement& requirement : fixed) nodes.push_back(requirement.node);
  for (std::int64_t cell = 0; cell < ensemble.cells; cell += kCellsAtOnce) {
    const std::vector<double> values = tabulate(ensemble, nodes, {cell, std::min(cell + kCellsAtOnce, ensemble.cells)});
    for (std::size_t first = 0; first < values.size(); first += fixed.size()) {
      for (std::size_t i = 0; i < fixed.size(); ++i) {
        if (!rule_in_precision(ensemble, fixed[i].rule).holds(values[first + i]))
          refuse_as_broken(fixed[i], values[first + i], "");
      }
    }
  }
}

}  // namespace

std::vector<int> scheduled_nodes(const Ensemble& ensemble) {
  std::vector<int> nodes;
  for (const Requirement& requirement : ensemble.formulas.requirements) {
    if (is_scheduled(ensemble, requirement) && !std::ranges::contains(nodes, requirement.node))
      nodes.push_back(requirement.node);
  }
  return nodes;
}

void check_scheduled_values(const Ensemble& ensemble, Span cells, Span ticks, std::span<const double> values) {
  const std::vector<int> nodes = scheduled_nodes(ensemble);
  const std::int64_t columns = std::ssize(values) / (cells.size() * ticks.size());
  // The last tick makes no update.
  const Span used = intersect(ticks, {0, std::max<std::int64_t>(ensemble.rows.steps, 1)});
  for (const Requirement& requirement : ensemble.formulas.requirements) {
    if (!is_scheduled(ensemble, requirement)) continue;
    const Rule rule = rule_in_precision(ensemble, requirement.rule);
    const std::int64_t column = columns - (nodes.end() - std::ranges::find(nodes, requirement.node));
    for (std::int64_t cell = 0; cell < cells.size(); ++cell) {
      for (std::int64_t i = 0; i < used.size(); ++i) {
        if (!rule.holds(values[(cell * ticks.size() + i) * columns + column]))
          refuse_unless_rounding(ensemble, requirement, cells.begin + cell, ticks.begin + i);
      }
    }
  }
}

void check_requirements(const Ensemble& ensemble) {
  check_fixed_values(ensemble);
  const std::vector<int> nodes = scheduled_nodes(ensemble);
  if (nodes.empty()) return;
  const bool by_cell =
      std::ranges::any_of(nodes, [&](int id) { return (ensemble.formulas.nodes[id].depends & kOnCell) != 0; });
  const std::int64_t cells = by_cell ? ensemble.cells : 1;
  const std::int64_t updates = std::max<std::int64_t>(ensemble.rows.steps, 1);
  const auto check = [&](Span some_cells, Span ticks) {
    check_scheduled_values(ensemble, some_cells, ticks, tabulate(ensemble, nodes, some_cells, ticks));
  };
  if (cells * updates <= kMostCheckedWhole) return check({0, cells}, {0, updates});
  const std::int64_t at_each_end = std::min(cells, kMostCheckedWhole / kSampledSteps / 2);
  for (std::int64_t sample = 0; sample <= kSampledSteps; ++sample) {
    const std::int64_t t = (updates - 1) * sample / kSampledSteps;
    check({0, at_each_end}, {t, t + 1});
    if (cells > at_each_end) check({cells - at_each_end, cells}, {t, t + 1});
  }
}

}  // namespace jostle
