#include "host/study/array_files.hpp"

#include <algorithm>

#include "host/support/file_io.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/suggestion.hpp"
#include "host/support/table_source.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

std::int64_t column_called(std::string_view text, std::span<const std::string> names, std::size_t count) {
  if (std::ranges::count(names, text) > 1) refuse("several columns are named '{}'; give a number", excerpt(text));
  if (const auto named = std::ranges::find(names, text); named != names.end()) return named - names.begin();
  const std::optional<std::uint64_t> number = read_whole(text);
  if (number && *number < count) return static_cast<std::int64_t>(*number);
  const std::string hint = suggestion(text, std::vector(names.begin(), names.end()));
  refuse("it has no column '{}'{} Its columns are 0 to {}{}", excerpt(text), hint.empty() ? "." : hint, count - 1,
         names.empty() ? ", and have no names" : ": " + excerpt(fmt::to_string(fmt::join(names, ", "))));
}

}  // namespace

Span choose_columns(ColumnChoice choice, std::span<const std::string> names, std::size_t count) {
  if (choice.empty()) return {0, static_cast<std::int64_t>(count)};
  const Span columns{column_called(choice.front(), names, count), column_called(choice.back(), names, count) + 1};
  if (columns.empty()) refuse("column '{}' comes after '{}'", excerpt(choice.front()), excerpt(choice.back()));
  return columns;
}

Array array_of_columns(std::span<const double> values, std::size_t columns) {
  return columns == 1 ? Array(values) : Array(values, {values.size() / columns, columns});
}

Array Array::read(std::string_view source) {
  const StandardFloatMode mode;
  const auto [path, choice] = TableSource(source);
  check_readable(path);
  try {
    return lower_extension(path) == ".npy" ? read_npy(path, choice) : read_csv(path, choice);
  } catch (const InvalidInput& error) {
    refuse("cannot use {}: {}", path.string(), error.what());
  }
}

}  // namespace jostle
