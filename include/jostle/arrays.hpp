// A result as a list of named arrays with named dimensions, for code that treats all of them alike.
#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "jostle/result.hpp"

namespace jostle {

/// It borrows from its result.
struct NamedArray {
  /// Its place in the structs and in the JSON, as in "observables", "x" and "mean". The first two may be empty.
  std::string group, entry, field;
  /// One name for it in a flat list, such as "x_mean".
  std::string label;
  /// Those that follow the axes of the sweep, with their lengths.
  std::vector<std::pair<std::string, std::size_t>> dimensions;
  std::variant<std::span<const double>, std::span<const std::int64_t>> values;
};

JOSTLE_API std::vector<NamedArray> arrays(const Result& result);
JOSTLE_API std::vector<NamedArray> arrays(const Paths& paths);

}  // namespace jostle
