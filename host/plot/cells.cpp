#include "host/plot/cells.hpp"

#include <algorithm>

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

void add_cell_legend(Figure& figure, const Study& study, std::span<const std::size_t> cells) {
  const std::vector<std::size_t> axes = varying_axes(study);
  if (axes.empty()) return;
  if (cells.size() < cell_count(study)) {
    figure.heading.push_back("Coloured curves show " + std::to_string(cells.size()) + " of " +
                             std::to_string(cell_count(study)) + " cells");
  }
  for (std::size_t i = 0; i < cells.size(); ++i)
    figure.legend.push_back({.label = cell_name(study, axes, cells[i]), .colour = pen_of(i).colour});
}

Chart chart_over(std::span<const std::int64_t> steps, std::string title, std::string caption) {
  const double ends[] = {static_cast<double>(steps.front()), static_cast<double>(steps.back())};
  return {.labels = {std::move(title), std::move(caption), "step"}, .x = Scale(Scale::Kind::whole, ends)};
}

}  // namespace jostle::plot
