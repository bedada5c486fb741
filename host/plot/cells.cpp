#include "host/plot/cells.hpp"

#include <algorithm>
#include <cmath>

#include "host/plot/scale.hpp"
#include "host/support/text.hpp"

namespace jostle::plot {

std::vector<std::size_t> spread_over(std::size_t count, std::size_t most) {
  std::vector<std::size_t> chosen(std::min(count, most));
  for (std::size_t i = 1; i < chosen.size(); ++i) chosen[i] = i * (count - 1) / (chosen.size() - 1);
  return chosen;
}

std::vector<std::size_t> varying_axes(const Study& study) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < study.sweep.size(); ++axis) {
    if (study.sweep[axis].values.size() > 1) axes.push_back(axis);
  }
  return axes;
}

std::string cell_name(const Study& study, std::span<const std::size_t> axes, std::size_t cell) {
  std::string name;
  for (const std::size_t axis : axes)
    name +=
        (name.empty() ? "" : ", ") + study.sweep[axis].name + " = " + number_text(swept_value(study, axis, cell), 6);
  return name;
}

std::string name_in_legend(const Study& study, std::span<const std::size_t> cells, std::size_t i) {
  constexpr std::size_t kMostNamed = 10;
  return std::ranges::contains(spread_over(cells.size(), kMostNamed), i)
             ? cell_name(study, varying_axes(study), cells[i])
             : "";
}

Curve curve_of_cell(const View& view, std::size_t i) {
  Curve curve{.samples = {}, .colour = i, .name = name_in_legend(view.result.study, view.cells, i)};
  const std::int64_t diverged = view.result.diverged[view.cells[i]];
  if (diverged > 0 && !curve.name.empty()) curve.name += fmt::format(" ({} diverged)", diverged);
  return curve;
}

Chart chart_over(std::span<const std::int64_t> steps, std::optional<bool> log_x, Labels labels) {
  constexpr std::size_t kFewestRowsInRatios = 5;
  const bool in_ratios = steps.size() >= kFewestRowsInRatios && 10 * steps[steps.size() / 2] <= steps.back();
  const bool is_log = log_x.value_or(in_ratios);
  if (is_log && steps.size() < 2) refuse("a logarithmic axis needs steps above 0");
  labels.x = "step";
  return {.labels = std::move(labels),
          .x = {is_log ? Spacing::log : Spacing::whole, static_cast<double>(steps[is_log ? 1 : 0]),
                static_cast<double>(steps.back())}};
}

std::size_t first_row_of(const Chart& chart) { return chart.x.spacing == Spacing::log ? 1 : 0; }

std::size_t row_of(std::span<const std::int64_t> steps, std::optional<std::int64_t> step) {
  if (!step) return steps.size() - 1;
  const auto distance = [&](std::int64_t each) {
    return std::abs(static_cast<double>(each) - static_cast<double>(*step));
  };
  const auto nearest = std::ranges::min_element(steps, {}, distance);
  if (*nearest != *step) refuse("step {} is not recorded; the nearest is {}", *step, *nearest);
  return nearest - steps.begin();
}

}  // namespace jostle::plot
