#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jostle {

std::string to_base64(std::string_view bytes);
/// Throws InvalidInput for any other text.
std::string from_base64(std::string_view text);

/// CRC-32, as zlib computes it, continuing from `crc`.
std::uint32_t checksum(std::string_view bytes, std::uint32_t crc = 0);

}  // namespace jostle
