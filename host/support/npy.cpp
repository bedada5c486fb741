#include "host/support/npy.hpp"

#include <bit>

#include "host/support/encoding.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr u16 kZip64Version = 45, kNamesAreUtf8 = 1 << 11, kStored = 0, kZip64Field = 1;
/// Midnight on 1 January 1980, so that equal results are equal files.
constexpr u32 kFirstDate = 0x21'0000;
/// In place of a size or an offset, which is then in a zip64 record.
constexpr u32 kSeeZip64 = 0xffff'ffff;

std::string packed(std::unsigned_integral auto... fields) {
  static_assert(std::endian::native == std::endian::little);
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

}  // namespace

std::string npy_header(std::string_view type, std::span<const std::size_t> shape, std::string_view comment) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}{}", type,
                                 fmt::join(shape, ", "), shape.empty() ? "" : ",", comment);
  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  text.append(63 - (kMagic.size() + sizeof(u16) + text.size()) % 64, ' ').push_back('\n');
  return std::string(kMagic) + packed(static_cast<u16>(text.size())) + text;
}

void NpzWriter::add(std::string_view name, std::string_view type, std::span<const std::size_t> shape,
                    std::string_view bytes) {
  const std::string header = npy_header(type, shape);
  const std::string file = std::string(name) + ".npy";
  const u64 size = header.size() + bytes.size();
  const std::string description =
      packed(kZip64Version, kNamesAreUtf8, kStored, kFirstDate, checksum(bytes, checksum(header)), kSeeZip64, kSeeZip64,
             static_cast<u16>(file.size()));
  const auto zip64_field = [](auto... values) {
    return packed(kZip64Field, u16{sizeof...(values) * sizeof(u64)}, values...);
  };

  const std::string sizes = zip64_field(size, size);
  const std::string opening = "PK\3\4" + description + packed(static_cast<u16>(sizes.size())) + file + sizes + header;
  sink_(opening);
  sink_(bytes);

  const std::string sizes_and_offset = zip64_field(size, size, written_);
  // It has no comment, disk number or attributes.
  directory_ += "PK\1\2" + packed(kZip64Version) + description +
                packed(static_cast<u16>(sizes_and_offset.size()), u16{0}, u16{0}, u16{0}, u32{0}, kSeeZip64) + file +
                sizes_and_offset;
  written_ += opening.size() + bytes.size();
  ++entries_;
}

void NpzWriter::finish() const {
  const std::string totals =
      packed(kZip64Version, kZip64Version, u32{0}, u32{0}, entries_, entries_, u64{directory_.size()}, written_);
  const std::string zip64_end = "PK\6\6" + packed(u64{totals.size()}) + totals;
  const std::string locator = "PK\6\7" + packed(u32{0}, u64{written_ + directory_.size()}, u32{1});
  const std::string end = "PK\5\6" + packed(u32{0}, kSeeZip64, kSeeZip64, kSeeZip64, u16{0});
  sink_(directory_ + zip64_end + locator + end);
}

}  // namespace jostle
