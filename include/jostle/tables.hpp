// Results as tidy tables: what the CSV files, the printed tables and Python's data frames hold.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/result.hpp"

namespace jostle {

/// Row i holds values[(i / repeat * stride) % size], so a column can repeat or interleave an array without copying it.
struct Column {
  std::string name;
  std::variant<std::span<const double>, std::span<const std::int64_t>, std::vector<double>, std::vector<std::int64_t>,
               std::vector<std::string>>
      values;
  std::size_t repeat = 1;
  std::size_t stride = 1;
};

/// It borrows from its result.
struct Table {
  /// Empty for the main table; otherwise "cells", or "histograms".
  std::string name;
  std::size_t rows = 0;
  std::vector<Column> columns{};
};

/// The main table comes first. "cells" is there if the study has a sweep, a stop or averages, or if any diverged.
JOSTLE_API std::vector<Table> tables(const Result& result);
JOSTLE_API std::vector<Table> tables(const Paths& paths);

}  // namespace jostle
