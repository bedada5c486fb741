#include "host/support/encoding.hpp"

#include <zlib.h>

#include <array>

#include "host/support/text.hpp"

namespace jostle {
namespace {

constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

constexpr auto kValues = [] {
  std::array<std::int8_t, 256> values{};
  values.fill(-1);
  for (std::size_t i = 0; i < kDigits.size(); ++i) values.at(kDigits[i]) = static_cast<std::int8_t>(i);
  return values;
}();

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::string_view group = bytes.substr(i, 3);
    std::uint32_t bits = 0;
    for (std::size_t j = 0; j < group.size(); ++j)
      bits |= std::uint32_t{static_cast<unsigned char>(group[j])} << (16 - 8 * j);
    for (std::size_t j = 0; j <= group.size(); ++j) text[i / 3 * 4 + j] = kDigits[bits >> (18 - 6 * j) & 63];
  }
  return text;
}

std::string from_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  std::string bytes(text.size() * 3 / 4, '\0');
  std::uint32_t bits = 0;
  for (std::size_t i = 0, size = 0; i < text.size(); ++i) {
    const std::int8_t value = kValues[static_cast<unsigned char>(text[i])];
    if (value < 0) refuse("its data is not base64");
    bits = bits << 6 | static_cast<std::uint8_t>(value);
    if (i % 4 != 0) bytes[size++] = static_cast<char>(bits >> (6 - 2 * (i % 4)));
  }
  return bytes;
}

std::uint32_t checksum(std::string_view bytes, std::uint32_t crc) {
  return static_cast<std::uint32_t>(crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace jostle
