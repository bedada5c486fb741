#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "jostle/api.hpp"

namespace jostle {

/// A vector or a matrix of finite numbers, for a param or for data. It takes a copy, which its own copies share.
class JOSTLE_API Array {
 public:
  /// One length, or the rows and the columns.
  using Shape = std::vector<std::size_t>;

  /// These throw InvalidInput, naming the row and the column of a number that is not finite.
  Array(std::span<const double> values) : Array(values, {values.size()}) {}
  Array(const std::vector<double>& values) : Array(std::span(values)) {}
  /// Row by row.
  Array(std::span<const double> values, Shape shape);

  /// FILE, FILE:COLUMN or FILE:FIRST:LAST, of a .npy or a CSV file.
  static Array read(std::string_view source);
  /// What a stored study keeps of its data. It has no values, so it cannot be run.
  static Array without_values(Shape shape, std::uint32_t checksum);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t rows() const { return shape_[0]; }
  [[nodiscard]] std::size_t columns() const { return shape_.size() == 1 ? 1 : shape_[1]; }
  [[nodiscard]] std::span<const double> values() const { return {values_.get(), values_ ? rows() * columns() : 0}; }
  /// The CRC-32 of the values.
  [[nodiscard]] std::uint32_t checksum() const { return checksum_; }

  bool operator==(const Array& other) const { return shape_ == other.shape_ && checksum_ == other.checksum_; }

 private:
  Array() = default;

  Shape shape_;
  std::shared_ptr<const double> values_;
  std::uint32_t checksum_ = 0;
};

}  // namespace jostle
