// A table of numbers as spreadsheets save it. libcsv finds the cells, and this decides what they mean.
#include <csv.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <ranges>
#include <utility>

#include "host/study/array_files.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

using Row = std::vector<std::string>;

/// Calls back from C, so it only collects.
class CellFinder {
 public:
  explicit CellFinder(char delimiter) {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser_, delimiter);
    csv_set_space_func(&parser_, [](unsigned char c) { return c == ' ' ? 1 : 0; });
  }
  ~CellFinder() { csv_free(&parser_); }
  CellFinder(const CellFinder&) = delete;
  CellFinder& operator=(const CellFinder&) = delete;

  /// The rows that end in this text. No text stands for the file's end.
  std::vector<Row> rows_in(std::string_view text) {
    const bool is_sound = text.empty()
                              ? csv_fini(&parser_, add_cell, end_row, this) == 0
                              : csv_parse(&parser_, text.data(), text.size(), add_cell, end_row, this) == text.size();
    if (!is_sound) refuse("row {}, column {} has a quotation mark out of place", rows_found_ + 1, row_.size());
    return std::exchange(rows_, {});
  }

 private:
  static void add_cell(void* text, std::size_t size, void* finder) {
    static_cast<CellFinder*>(finder)->row_.emplace_back(static_cast<char*>(text), size);
  }

  static void end_row(int ending, void* address) {
    CellFinder& finder = *static_cast<CellFinder*>(address);
    const bool follows_return = std::exchange(finder.last_ending_, ending) == '\r';
    if (finder.row_.empty() && ending == '\n' && follows_return) return;
    finder.rows_.push_back(std::exchange(finder.row_, {}));
    ++finder.rows_found_;
  }

  csv_parser parser_{};
  Row row_;
  std::vector<Row> rows_;
  std::int64_t rows_found_ = 0;
  int last_ending_ = 0;
};

class NumberTable {
 public:
  NumberTable(ColumnChoice choice, char delimiter) : choice_(choice), delimiter_(delimiter) {}

  void add(const Row& row) {
    ++row_number_;
    if (std::ranges::all_of(row, &std::string::empty)) {
      if (first_blank_ == 0 && width_ > 0) first_blank_ = row_number_;
      return;
    }
    if (first_blank_ > 0) refuse("row {} is empty, and no row is skipped; remove it", first_blank_);
    if (width_ == 0 && begin_with(row)) return;
    if (row.size() != width_) {
      refuse("row {} has {} cells, and the first row has {}{}", row_number_, row.size(), width_,
             width_ == 1 && delimiter_ == ',' ? "; if its comma is a decimal mark, begin the file with the line sep=;"
                                              : "");
    }
    if (!values_.empty() && std::exchange(began_by_counting_, false) && std::ranges::all_of(row, has_point))
      refuse_counting();
    if (std::ranges::contains(std::array{"total", "grand total"}, lower_case(row[0])))
      refuse("row {} is a total, which is no sample; remove it", row_number_);
    for (std::size_t column = used_width_; column < width_ && choice_.empty(); ++column) {
      if (!row[column].empty())
        refuse("row {}, column {} has a value, and the first row has none there", row_number_, column);
    }
    for (std::int64_t column = chosen_.begin; column < chosen_.end; ++column) values_.push_back(number_in(row, column));
    check_shape({values_.size() / chosen_.size(), static_cast<std::size_t>(chosen_.size())});
  }

  [[nodiscard]] Array finish() const {
    if (values_.empty()) refuse("it has no row of numbers");
    return array_of_columns(values_, chosen_.size());
  }

 private:
  static bool has_point(std::string_view cell) { return cell.contains('.'); }

  /// These are the names that pandas gives to columns that have none.
  static bool counts_from_zero(std::span<const std::string> cells) {
    return std::ranges::equal(cells, std::views::iota(0UZ, cells.size()), {}, {},
                              [](std::size_t i) { return std::to_string(i); });
  }

  [[noreturn]] static void refuse_counting() {
    refuse("its first row counts from 0, and may be names; give the columns words for names, or write 0 as 0.0");
  }

  /// Where cells are not parted by commas, a comma is the decimal mark.
  [[nodiscard]] std::optional<double> read_cell(std::string cell) const {
    if (delimiter_ == ';') std::ranges::replace(cell, ',', '.');
    const std::string word = lower_case(cell);
    if (word == "true" || word == "false") return word == "true" ? 1 : 0;
    return cell.contains('_') ? std::nullopt : read_number(cell);
  }

  /// Returns whether it is a row of names. One that mixes numbers and words is so only if a name is asked for, since
  /// it might as well be data with a bad cell.
  bool begin_with(const Row& row) {
    width_ = row.size();
    // A spreadsheet also saves columns that were once in use.
    used_width_ = std::ranges::find_last_if_not(row, &std::string::empty).begin() + 1 - row.begin();
    const auto is_word = [&](const std::string& cell) {
      constexpr std::array kMissing{"na", "n/a", "#n/a", "null", "none", "?", "-"};
      return !read_cell(cell) && !std::ranges::contains(kMissing, lower_case(cell));
    };
    const bool asks_for_name = std::ranges::any_of(choice_, [](std::string_view text) { return !read_whole(text); });
    if (asks_for_name ? std::ranges::any_of(row, is_word) : std::ranges::all_of(row, is_word)) names_ = row;
    // NumPy's savetxt makes a comment of the names.
    if (!names_.empty() && names_[0].starts_with("# ")) names_[0].erase(0, 2);
    chosen_ = choose_columns(choice_, names_, choice_.empty() ? used_width_ : width_);
    if (!names_.empty() && names_[chosen_.begin].empty() && choice_.empty())
      refuse("its first column has no name, as an index has none; choose the others, as in FILE:1:{}", width_ - 1);
    began_by_counting_ = counts_from_zero(row);
    const bool follows_index = row[0].empty() && counts_from_zero(std::span(row).subspan(1));
    if (names_.empty() && ((began_by_counting_ && width_ > 2) || follows_index)) refuse_counting();
    return !names_.empty();
  }

  double number_in(const Row& row, std::int64_t column) {
    const std::optional<double> number = read_cell(row[column]);
    has_points_ = has_points_ || has_point(row[column]);
    has_commas_ = has_commas_ || row[column].contains(',');
    if (number && has_points_ && has_commas_) {
      refuse("by row {} its numbers have both points and commas; save them with no marks between thousands",
             row_number_);
    }
    if (number && std::isfinite(*number)) return *number;
    refuse("row {}, column {}{} is {}, and must be a finite number{}", row_number_, column,
           names_.empty() ? "" : fmt::format(" ({})", excerpt(names_[column])),
           row[column].empty() ? "empty" : fmt::format("'{}'", excerpt(row[column])),
           width_ == 1 && row[0].contains(' ') ? "; part the cells with commas or tabs, not spaces" : "");
  }

  ColumnChoice choice_;
  char delimiter_;
  Row names_;
  Span chosen_;
  std::size_t width_ = 0, used_width_ = 0;
  std::int64_t row_number_ = 0, first_blank_ = 0;
  bool began_by_counting_ = false, has_points_ = false, has_commas_ = false;
  std::vector<double> values_;
};

/// A semicolon or a tab outside quotation marks in the first row, and otherwise a comma.
char delimiter_of(std::string_view text) {
  bool is_quoted = false;
  for (const char c : text.substr(std::min(text.find_first_not_of("\r\n"), text.size()))) {
    is_quoted = is_quoted != (c == '"');
    if (is_quoted) continue;
    if (c == ';' || c == '\t') return c;
    if (c == '\n' || c == '\r') break;
  }
  return ',';
}

std::string_view without_preamble(std::string_view text) {
  if (text.starts_with("PK\3\4")) refuse("it is a workbook or an archive; save the table as CSV or .npy");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.contains('\0'))
    refuse("it is neither UTF-8 text nor a .npy file; if it is UTF-16, save it again as CSV UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return text;
}

}  // namespace

Array read_csv(const std::filesystem::path& path, ColumnChoice choice) {
  std::ifstream file(path, std::ios::binary);
  std::string room(1 << 20, '\0');
  const auto next_piece = [&] {
    return std::string_view(room.data(), file.read(room.data(), std::ssize(room)).gcount());
  };
  std::string_view piece = without_preamble(next_piece());
  const char delimiter = delimiter_of(piece);
  // Excel's way to name the delimiter.
  if (piece.starts_with("sep=") && piece.contains('\n')) piece.remove_prefix(piece.find('\n'));
  CellFinder finder(delimiter);
  NumberTable table(choice, delimiter);
  for (bool has_ended = false; !has_ended; piece = next_piece()) {
    has_ended = piece.empty();
    for (const Row& row : finder.rows_in(piece)) table.add(row);
  }
  if (file.bad()) refuse("reading it failed");
  return table.finish();
}

}  // namespace jostle
