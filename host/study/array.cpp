#include "jostle/array.hpp"

#include <algorithm>
#include <cmath>

#include "host/study/array_files.hpp"
#include "host/study/limits.hpp"
#include "host/support/encoding.hpp"
#include "host/support/large_array.hpp"
#include "host/support/text.hpp"

namespace jostle {

void check_shape(const Array::Shape& shape) {
  if (shape.empty() || shape.size() > 2) refuse("it has {} dimensions, and must be a vector or a matrix", shape.size());
  if (std::ranges::contains(shape, 0)) refuse("it is empty");
  const std::size_t columns = shape.size() == 1 ? 1 : shape[1];
  if (shape[0] > kMostDataRows || columns > kMostDimensions || shape[0] * columns > kMostArrayEntries) {
    refuse("it has {} numbers; the limits are {} rows, {} columns and {} in all", fmt::join(shape, " x "),
           kMostDataRows, kMostDimensions, kMostArrayEntries);
  }
}

void check_finite(std::span<const double> values, std::size_t row, std::size_t first_column) {
  const auto bad = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
  if (bad == values.end()) return;
  refuse("row {}, column {}, counted from 0, is {}, and must be a finite number", row,
         first_column + (bad - values.begin()), *bad);
}

Array::Array(std::span<const double> values, Shape shape) : shape_(std::move(shape)) {
  check_shape(shape_);
  if (values.size() != rows() * columns())
    refuse("it has {} numbers, and its shape is {}", values.size(), fmt::join(shape_, " x "));
  for (std::size_t row = 0; row < rows(); ++row) check_finite(values.subspan(row * columns(), columns()), row, 0);
  values_ = padded_copy<double>(values);
  checksum_ = jostle::checksum({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

Array Array::without_values(Shape shape, std::uint32_t checksum) {
  check_shape(shape);
  Array array;
  array.shape_ = std::move(shape);
  array.checksum_ = checksum;
  return array;
}

}  // namespace jostle
