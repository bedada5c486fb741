#include "host/support/text.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace jostle {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Without the outer spaces, plus sign and digit separators that from_chars would not take.
std::string plain_digits(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool between_digits = i > 0 && i + 1 < text.size() && is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (text[i] != '_' || !between_digits) plain += text[i];
  }
  return plain;
}

template <class Number, class... Base>
std::optional<Number> read_all(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

/// The bytes in the character that starts `text`; 0 if it is a control character, or not one that XML allows.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::uint32_t kSmallest[] = {0, 0, 0xa0, 0x800, 0x10000};
  const bool reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
  return code >= kSmallest[length] && !reserved ? length : 0;
}

}  // namespace

void refuse_value(std::string_view name, std::string_view value, std::string_view rule) {
  refuse("{} is {}; it must be {}", name, value.empty() ? "empty" : excerpt(value), rule);
}

std::size_t read_choice(std::string_view option, std::string_view text, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(trim(text)));
  if (found == names.end()) refuse_value(option, text, fmt::format("one of {}", fmt::join(names, ", ")));
  return static_cast<std::size_t>(found - names.begin());
}

bool read_flag(std::string_view option, std::string_view text) {
  constexpr std::string_view kNames[] = {"false", "true"};
  return read_choice(option, text, kNames) == 1;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string shown;
  while (!text.empty() && shown.size() < kLongest) {
    const std::size_t length = printable_length(text);
    shown += length > 0 ? text.substr(0, length) : "?";
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text.empty() ? shown : shown + "...";
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::optional<double> read_number(std::string_view text) { return read_all<double>(plain_digits(text)); }

std::optional<std::uint64_t> read_whole(std::string_view text) {
  std::string digits = plain_digits(text);
  if (digits.starts_with("0x")) return read_all<std::uint64_t>(std::string_view(digits).substr(2), 16);
  std::int64_t exponent = 0;
  if (const std::size_t e = digits.find_first_of("eE"); e != std::string::npos) {
    const auto written = read_all<std::int16_t>(plain_digits(digits.substr(e + 1)));
    if (!written) return std::nullopt;
    exponent = *written;
    digits.erase(e);
  }
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<std::int64_t>(digits.size() - point);
  }
  if (digits.empty()) return std::nullopt;
  for (; exponent < 0; ++exponent) {
    if (digits.back() != '0') return std::nullopt;
    if (digits.size() > 1) digits.pop_back();
  }
  return read_all<std::uint64_t>(digits.append(exponent, '0'));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | ' ') : c; });
  return lower;
}

bool is_printable(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace jostle
