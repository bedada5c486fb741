// The values of a sweep's axes, and how cells are numbered.
#include <algorithm>

#include "host/study/limits.hpp"
#include "host/study/option_table.hpp"
#include "host/study/resolve.hpp"
#include "host/support/float_mode.hpp"
#include "jostle/model/counting.hpp"
#include "jostle/result.hpp"

namespace jostle {

std::vector<double> linear_range(double first, double last, std::int64_t count) {
  const StandardFloatMode mode;
  check_count("the count of a range", {nullptr, 1, kMostCells}, count);
  std::vector<double> values(count);
  const model::EvenPoints points = model::even_points(first, last, static_cast<double>(count - 1));
  for (std::int64_t i = 0; i < count; ++i) values[i] = model::point_at(points, static_cast<double>(i));
  values.back() = last;
  values.front() = first;
  return values;
}

std::vector<double> log_range(double first, double last, std::int64_t count) {
  const StandardFloatMode mode;
  std::vector<double> values = linear_range(0, 1, count);
  for (double& value : values) value = model::geometric_point(first, last, value);
  values.back() = last;
  values.front() = first;
  return values;
}

std::vector<std::size_t> sweep_shape(const Study& study) {
  std::vector<std::size_t> shape;
  for (const Axis& axis : study.sweep) {
    if (!study.zip || shape.empty()) shape.push_back(axis.values.size());
  }
  return shape;
}

std::size_t cell_count(const Study& study) {
  return std::ranges::fold_left(sweep_shape(study), 1UZ, std::multiplies{});
}

std::int64_t cells_per_value(const Study& study, std::size_t axis) {
  std::int64_t cells = 1;
  for (std::size_t later = axis + 1; later < study.sweep.size() && !study.zip; ++later)
    cells *= std::ssize(study.sweep[later].values);
  return cells;
}

double swept_value(const Study& study, std::size_t axis, std::size_t cell) {
  const std::vector<double>& values = study.sweep.at(axis).values;
  return values[cell / cells_per_value(study, axis) % values.size()];
}

}  // namespace jostle
