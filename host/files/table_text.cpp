#include <fmt/format.h>

#include "host/files/text_buffer.hpp"
#include "host/files/writers.hpp"

namespace jostle {
namespace {

auto visit_entry(const Column& column, std::size_t row, auto visit) {
  return std::visit(
      [&](const auto& values) { return visit(values[row / column.repeat * column.stride % values.size()]); },
      column.values);
}

/// Quoted where CSV needs it. The apostrophe keeps a spreadsheet from running a name such as -x as a formula.
std::string csv_field(const std::string& text) {
  std::string field = text.find_first_of("=+-@") == 0 ? "'" : "";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return text.find_first_of(",\";") == std::string::npos ? field : '"' + field + '"';
}

std::string short_text(const Column& column, std::size_t row) {
  return visit_entry(column, row, []<class T>(const T& value) {
    return fmt::format(std::is_same_v<T, double> ? "{:.6g}" : "{}", value);
  });
}

void write_aligned(const Table& table, TextBuffer& out) {
  std::vector<std::size_t> widths;
  for (const Column& column : table.columns) {
    widths.push_back(column.name.size());
    for (std::size_t row = 0; row < table.rows; row += column.repeat)
      widths.back() = std::max(widths.back(), short_text(column, row).size());
  }
  for (std::size_t line = 0; line <= table.rows; ++line) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      out.text(fmt::format("{:>{}}", line == 0 ? table.columns[i].name : short_text(table.columns[i], line - 1),
                           widths[i] + (i == 0 ? 0 : 2)));
    }
    out.text("\n");
  }
}

}  // namespace

void write_csv(const Table& table, const TextSink& write) {
  TextBuffer out(write);
  const auto end_field = [&](const Column& column) { out.text(&column == &table.columns.back() ? "\n" : ","); };
  for (const Column& column : table.columns) {
    out.text(csv_field(column.name));
    end_field(column);
  }
  for (std::size_t row = 0; row < table.rows; ++row) {
    for (const Column& column : table.columns) {
      visit_entry(column, row, [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::string>) {
          out.text(csv_field(value));
        } else {
          out.number(value);
        }
      });
      end_field(column);
    }
  }
  out.flush();
}

void write_aligned(const std::vector<Table>& tables, const TextSink& write) {
  TextBuffer out(write);
  for (const Table& table : tables) {
    if (!table.name.empty()) out.text(fmt::format("\n{}\n", table.name));
    write_aligned(table, out);
  }
  out.flush();
}

}  // namespace jostle
