// Reading numbers from text, and wording refusals.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jostle/errors.hpp"

namespace jostle {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InvalidInput(fmt::format(message, std::forward<Args>(args)...));
}

/// The one form that a bad setting's message takes.
[[noreturn]] void refuse_value(std::string_view name, std::string_view value, std::string_view rule);

/// Its position among the names, in any case of letters. Refuses any other text, naming the option.
std::size_t read_choice(std::string_view option, std::string_view text, std::span<const std::string_view> names);
bool read_flag(std::string_view option, std::string_view text);

/// Short and printable, for quoting users' text in a message.
std::string excerpt(std::string_view text);

std::string_view trim(std::string_view text);
/// The pieces are trimmed.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Correctly rounded. Accepts "inf" and "nan", and underscores between digits.
std::optional<double> read_number(std::string_view text);
/// A whole number that may be written like 1e9, 2.5e3 or 0xff. It never passes through a double.
std::optional<std::uint64_t> read_whole(std::string_view text);

/// Of the ASCII letters.
std::string lower_case(std::string_view text);

/// Valid UTF-8 with no control characters.
bool is_printable(std::string_view text);

}  // namespace jostle
