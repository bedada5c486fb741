// NumPy's .npy format, versions 1 to 3.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

#include "host/study/array_files.hpp"
#include "host/support/large_array.hpp"
#include "host/support/machine.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

/// Fills the values from entries that lie `stride` bytes apart.
using Convert = void (*)(const char* first, std::size_t stride, std::span<double> values);

template <class Number>
Number from_bytes(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

template <class Number>
void convert(const char* first, std::size_t stride, std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(from_bytes<Number>(first + i * stride));
}

struct Header {
  Convert convert;
  std::size_t entry_bytes;
  bool is_big_endian, is_by_columns;
  Array::Shape shape;
};

[[noreturn]] void refuse_as_damaged() { refuse("it is truncated, damaged or not a .npy file"); }

std::string read_bytes(std::istream& file, std::size_t count) {
  std::string bytes(count, '\0');
  if (!file.read(bytes.data(), std::ssize(bytes))) refuse_as_damaged();
  return bytes;
}

/// Of the header's Python dictionary: from a key's value to the end.
std::string_view after_key(std::string_view text, std::string_view key) {
  const std::size_t colon = text.find(':', text.find(key));
  if (colon == std::string_view::npos) refuse_as_damaged();
  return trim(text.substr(colon + 1));
}

Header read_header(std::istream& file) {
  constexpr std::size_t kLongestHeader = 1 << 20;
  const std::string opening = read_bytes(file, 8);
  if (!opening.starts_with("\x93NUMPY")) refuse_as_damaged();
  const std::size_t size = opening[6] == 1 ? from_bytes<std::uint16_t>(read_bytes(file, 2).data())
                                           : from_bytes<std::uint32_t>(read_bytes(file, 4).data());
  if (size > kLongestHeader) refuse_as_damaged();
  const std::string text = read_bytes(file, size);

  static const std::map<std::string_view, Convert> kTypes{
      {"f8", convert<double>},        {"f4", convert<float>},         {"f2", convert<_Float16>},
      {"i8", convert<std::int64_t>},  {"i4", convert<std::int32_t>},  {"i2", convert<std::int16_t>},
      {"i1", convert<std::int8_t>},   {"u8", convert<std::uint64_t>}, {"u4", convert<std::uint32_t>},
      {"u2", convert<std::uint16_t>}, {"u1", convert<std::uint8_t>},  {"b1", convert<std::uint8_t>}};
  // Such as '<f8', with its quotes.
  const std::string_view type = after_key(text, "descr");
  if (type.size() < 5 || type[4] != type[0] || !kTypes.contains(type.substr(2, 2))) {
    refuse("its type is {}, and must be real numbers, integers or booleans; save it again after astype(float)",
           type.starts_with('[') ? "a record" : excerpt(type.substr(0, type.find(','))));
  }
  Header header{kTypes.at(type.substr(2, 2)), static_cast<std::size_t>(type[3] - '0'), type[1] == '>',
                after_key(text, "fortran_order").starts_with("True")};
  const std::string_view shape = after_key(text, "shape");
  if (!shape.starts_with('(')) refuse_as_damaged();
  for (const std::string_view length : split(shape.substr(1, shape.find(')') - 1), ',')) {
    if (!length.empty()) header.shape.push_back(read_whole(length).value_or(0));
  }
  check_shape(header.shape);
  return header;
}

}  // namespace

Array read_npy(const std::filesystem::path& path, ColumnChoice choice) {
  std::ifstream file(path, std::ios::binary);
  const Header header = read_header(file);
  const std::size_t rows = header.shape[0];
  const std::size_t columns = header.shape.size() == 1 ? 1 : header.shape[1];
  const Span chosen = choose_columns(choice, {}, columns);
  require_memory(3.0 * sizeof(double) * static_cast<double>(rows * columns), "its numbers", "use fewer rows");
  std::vector<char> bytes = large_array<char>(rows * columns * header.entry_bytes);
  if (!file.read(bytes.data(), std::ssize(bytes))) refuse_as_damaged();
  for (std::size_t at = 0; header.is_big_endian && at < bytes.size(); at += header.entry_bytes)
    std::ranges::reverse(std::span(bytes).subspan(at, header.entry_bytes));

  const std::size_t to_next_row = header.entry_bytes * (header.is_by_columns ? 1 : columns);
  const std::size_t to_next_column = header.entry_bytes * (header.is_by_columns ? rows : 1);
  std::vector<double> values = large_array<double>(rows * chosen.size());
  for (std::size_t row = 0; row < rows; ++row) {
    const std::span of_row = std::span(values).subspan(row * chosen.size(), chosen.size());
    header.convert(&bytes[row * to_next_row + chosen.begin * to_next_column], to_next_column, of_row);
    check_finite(of_row, row, chosen.begin);
  }
  return choice.empty() ? Array(values, header.shape) : array_of_columns(values, chosen.size());
}

}  // namespace jostle
