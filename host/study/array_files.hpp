// Arrays from users' files. Their messages leave it to the caller to name the file.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "host/support/span.hpp"
#include "jostle/array.hpp"

namespace jostle {

void check_shape(const Array::Shape& shape);
/// Of some adjacent values in one row.
void check_finite(std::span<const double> values, std::size_t row, std::size_t first_column);

/// None, one, or a first and a last, each by name or by number from 0.
using ColumnChoice = std::span<const std::string_view>;
Span choose_columns(ColumnChoice choice, std::span<const std::string> names, std::size_t count);
/// A single column is a vector.
Array array_of_columns(std::span<const double> values, std::size_t columns);

Array read_npy(const std::filesystem::path& path, ColumnChoice choice);
Array read_csv(const std::filesystem::path& path, ColumnChoice choice);

}  // namespace jostle
