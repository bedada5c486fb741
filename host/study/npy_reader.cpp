// NumPy's .npy format, versions 1 to 3.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <map>
#include <utility>

#include "host/study/array_files.hpp"
#include "host/support/machine.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

using Convert = double (*)(const char*);

template <class Number>
double from_bytes(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return static_cast<double>(number);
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
  const auto size = static_cast<std::size_t>(opening[6] == 1 ? from_bytes<std::uint16_t>(read_bytes(file, 2).data())
                                                             : from_bytes<std::uint32_t>(read_bytes(file, 4).data()));
  if (size > kLongestHeader) refuse_as_damaged();
  const std::string text = read_bytes(file, size);

  static const std::map<std::string_view, Convert> kTypes{
      {"f8", from_bytes<double>},        {"f4", from_bytes<float>},         {"f2", from_bytes<_Float16>},
      {"i8", from_bytes<std::int64_t>},  {"i4", from_bytes<std::int32_t>},  {"i2", from_bytes<std::int16_t>},
      {"i1", from_bytes<std::int8_t>},   {"u8", from_bytes<std::uint64_t>}, {"u4", from_bytes<std::uint32_t>},
      {"u2", from_bytes<std::uint16_t>}, {"u1", from_bytes<std::uint8_t>},  {"b1", from_bytes<std::uint8_t>}};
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
  std::string bytes = read_bytes(file, rows * columns * header.entry_bytes);
  std::vector<double> values;
  values.reserve(rows * chosen.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (auto column = static_cast<std::size_t>(chosen.begin); std::cmp_less(column, chosen.end); ++column) {
      char* entry = &bytes[(header.is_by_columns ? column * rows + row : row * columns + column) * header.entry_bytes];
      if (header.is_big_endian) std::reverse(entry, entry + header.entry_bytes);
      values.push_back(header.convert(entry));
      if (!std::isfinite(values.back()))
        refuse("row {}, column {}, counted from 0, is {}, and must be a finite number", row, column, values.back());
    }
  }
  return choice.empty() ? Array(values, header.shape) : array_of_columns(values, chosen.size());
}

}  // namespace jostle
