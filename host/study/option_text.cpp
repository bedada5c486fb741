#include "host/study/option_text.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/expression/bind.hpp"
#include "host/study/limits.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

using Text = std::string_view;

/// Around the first '=' that is no part of a comparison or of a let.
std::optional<std::pair<Text, Text>> split_assignment(Text text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    depth += text[i] == '(' ? 1 : (text[i] == ')' ? -1 : 0);
    if (depth > 0 && text.substr(0, i).contains("let")) continue;
    const bool comparison = text.substr(i).starts_with("==") || (i > 0 && Text("<>!=").contains(text[i - 1]));
    if (text[i] == '=' && !comparison) return std::pair(trim(text.substr(0, i)), trim(text.substr(i + 1)));
  }
  return std::nullopt;
}

double number_or_throw(Text text, const char* rule) {
  const std::optional<double> number = read_constant(text);
  if (!number) throw BadText{rule};
  return *number;
}

Text without_brackets(Text text) {
  text = trim(text);
  return text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text;
}

std::optional<std::vector<double>> try_numbers(Text text, std::optional<double> (*read)(Text) = read_constant) {
  std::vector<double> numbers;
  for (const Text piece : split(without_brackets(text), ',')) {
    const std::optional<double> number = read(piece);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

/// An expression, such as 10^6, is worked out in float64, so it must stay below where that skips whole numbers.
std::optional<std::uint64_t> read_whole_constant(Text text) {
  if (read_number(text) || read_whole(text)) return read_whole(text);
  const double value = read_constant(text).value_or(-1);
  if (value < 0 || value >= 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

/// Written [[a, b], [c, d]].
Array read_matrix(Text rows) {
  std::vector<double> values;
  Array::Shape shape{0, 0};
  for (rows = trim(without_brackets(rows)); !rows.empty(); ++shape[0]) {
    const std::size_t end = std::min(rows.find(']'), rows.size() - 1) + 1;
    const std::optional<std::vector<double>> row = try_numbers(rows.substr(0, end));
    if (!rows.starts_with('[') || !row) refuse("row {} of the matrix is not numbers in brackets", shape[0]);
    if (shape[0] > 0 && row->size() != shape[1])
      refuse("row {} of the matrix has {} numbers, and row 0 has {}", shape[0], row->size(), shape[1]);
    shape[1] = row->size();
    values.append_range(*row);
    rows = trim(rows.substr(end));
    if (rows.starts_with(',')) rows = trim(rows.substr(1));
  }
  return {values, shape};
}

struct Range {
  Interval ends;
  std::int64_t count;
  bool log;
};

/// a:b:n or a:b:n:log
Range read_range(Text text, std::int64_t most, const std::string& rule) {
  const std::vector<Text> parts = split(text, ':');
  if (parts.size() != 3 && (parts.size() != 4 || parts[3] != "log")) throw BadText{rule};
  const std::uint64_t count = read_whole_constant(parts[2]).value_or(0);
  if (count < 1 || std::cmp_greater(count, most)) throw BadText{rule + ", whose count is " + count_rule(1, most)};
  return {{number_or_throw(parts[0], rule.c_str()), number_or_throw(parts[1], rule.c_str())},
          static_cast<std::int64_t>(count),
          parts.size() == 4};
}

/// a,b,c or a range.
std::vector<double> read_values(Text text, std::int64_t most_in_range, const std::string& rule) {
  if (std::optional<std::vector<double>> values = try_numbers(text)) return std::move(*values);
  const auto [ends, count, log] = read_range(without_brackets(text), most_in_range, rule);
  if (log && (ends.low <= 0 || ends.high <= 0)) throw BadText{"between ends above 0, to be logarithmic"};
  return (log ? log_range : linear_range)(ends.low, ends.high, count);
}

/// Those inside brackets belong to an expression.
std::vector<Text> split_at_outer_commas(Text text) {
  std::vector<Text> parts{text};
  int depth = 0;
  for (const char& c : text) {
    depth += Text("([").contains(c) ? 1 : (Text(")]").contains(c) ? -1 : 0);
    if (c != ',' || depth > 0) continue;
    const Text rest = text.substr(&c + 1 - text.data());
    parts.back().remove_suffix(rest.size() + 1);
    parts.push_back(rest);
  }
  return parts;
}

}  // namespace

std::string count_rule(std::int64_t least, std::int64_t most) {
  return fmt::format("a whole number from {} to {}", least, most);
}

std::int64_t read_count(Text text, std::int64_t least, std::int64_t most) {
  const std::optional<std::uint64_t> count = read_whole_constant(text);
  if (!count || std::cmp_less(*count, least) || std::cmp_greater(*count, most)) throw BadText{count_rule(least, most)};
  return static_cast<std::int64_t>(*count);
}

std::filesystem::path read_path(Text text) {
  if (text.empty() || text.contains('\0')) throw BadText{"the name of a file"};
  return text;
}

Devices read_devices(Text text) {
  if (trim(text) == "all") return Devices::all();
  Devices devices;
  for (const Text piece : split(without_brackets(text), ',')) {
    const std::optional<std::uint64_t> number = read_whole(piece);
    if (!number || *number > INT16_MAX) throw BadText{"'all', or device numbers such as 0,1"};
    devices.numbers.push_back(static_cast<int>(*number));
  }
  return devices;
}

std::vector<double> read_numbers(Text text) {
  std::optional<std::vector<double>> numbers = try_numbers(text);
  if (!numbers) throw BadText{"numbers with commas between them"};
  return std::move(*numbers);
}

Interval read_interval(Text text) {
  constexpr const char* kRule = "two numbers, written LO:HI";
  const std::vector<Text> parts = split(without_brackets(text), trim(text).starts_with('[') ? ',' : ':');
  if (parts.size() != 2) throw BadText{kRule};
  return {number_or_throw(parts[0], kRule), number_or_throw(parts[1], kRule)};
}

std::pair<const std::string, Param> read_param(Text text) {
  const auto sides = split_assignment(text);
  if (!sides || sides->second.empty()) throw BadText{"written NAME=VALUE"};
  return {std::string(sides->first), std::string(sides->second)};
}

std::pair<std::string, Array> read_data(Text text) {
  const std::size_t sign = text.find('=');
  if (sign == Text::npos || trim(text.substr(sign + 1)).empty()) throw BadText{"written NAME=FILE"};
  const Text source = trim(text.substr(sign + 1));
  return {std::string(trim(text.substr(0, sign))), Array::read(source.substr(source.starts_with('@') ? 1 : 0))};
}

std::vector<double> read_vector_file(Text text) {
  const Array array = Array::read(trim(text).substr(1));
  if (array.rows() > 1 && array.columns() > 1)
    throw BadText{fmt::format("a vector, and this has {} rows of {}", array.rows(), array.columns())};
  return {array.values().begin(), array.values().end()};
}

NamedExpression read_named_expression(Text text) {
  const auto sides = split_assignment(text);
  if (!sides) return {std::string(trim(text))};
  if (sides->first.empty() || sides->second.empty())
    throw BadText{"written NAME=EXPR, with neither side empty, or with no '='"};
  return {std::string(sides->first), std::string(sides->second)};
}

Axis read_axis(Text text) {
  const std::string rule = "over numbers, written NAME=a,b,c or NAME=a:b:n or NAME=a:b:n:log";
  const auto sides = split_assignment(text);
  if (!sides) throw BadText{rule};
  std::string name(sides->first);
  std::ranges::replace(name, '-', '_');
  return {name, read_values(sides->second, kMostCells, rule)};
}

HistogramSpec read_histogram(Text text) {
  const auto sides = split_assignment(text);
  if (!sides) return {std::string(trim(text))};
  HistogramSpec histogram{std::string(sides->first)};
  const std::string rule = "written NAME or NAME=LO:HI:BINS or NAME=LO:HI:BINS:log, where LO:HI may be 'auto'";
  const bool automatic = sides->second.starts_with("auto:");
  const Range range = read_range(automatic ? fmt::format("0:0{}", sides->second.substr(4)) : std::string(sides->second),
                                 kMostBins, rule);
  if (!automatic) histogram.range = range.ends;
  histogram.bins = range.count;
  histogram.log = range.log;
  return histogram;
}

std::vector<std::int64_t> read_steps(Text text) {
  std::vector<std::int64_t> steps;
  for (const double value : read_values(text, kMostListedRows, "steps, written a,b,c or a:b:n or a:b:n:log")) {
    if (std::isnan(value) || value < 0 || value > kMostSteps)
      throw BadText{fmt::format("steps from 0 to {}", kMostSteps)};
    steps.push_back(std::llround(value));
  }
  return steps;
}

DensitySpec read_density(Text text) {
  const std::string rule = "written NAME=LO:HI:BINS or NAME=LO:HI:BINS:log, or two of those with a comma between them";
  std::vector<HistogramSpec> axes;
  for (const Text part : split_at_outer_commas(text)) {
    const auto sides = split_assignment(part);
    if (!sides || axes.size() == 2) throw BadText{rule};
    const auto [ends, bins, log] = read_range(sides->second, kMostBins, rule);
    axes.push_back({std::string(sides->first), ends, bins, log});
  }
  return {axes.front(), axes.size() > 1 ? std::optional(axes.back()) : std::nullopt};
}

CorrelationSpec read_correlation(Text text) {
  const auto sides = split_assignment(text);
  const std::uint64_t lags = sides ? read_whole_constant(sides->second).value_or(0) : 0;
  if (!sides || lags < 1 || lags > kMostLags)
    throw BadText{"written NAME=LAGS, where LAGS is " + count_rule(1, kMostLags)};
  return {std::string(sides->first), static_cast<std::int64_t>(lags)};
}

std::string to_text(Interval interval) { return fmt::format("{}:{}", interval.low, interval.high); }

std::string to_text(const std::pair<const std::string, Param>& param) {
  const auto& [name, value] = param;
  if (const auto* text = std::get_if<std::string>(&value.value())) return name + "=" + *text;
  const auto* array = std::get_if<Array>(&value.value());
  if (array == nullptr) return fmt::format("{}={}", name, std::get<double>(value.value()));
  if (array->shape().size() == 1) return fmt::format("{}=[{}]", name, fmt::join(array->values(), ","));
  std::vector<std::string> rows;
  for (const auto row : array->values() | std::views::chunk(array->columns()))
    rows.push_back(fmt::to_string(fmt::join(row.begin(), row.end(), ",")));
  return fmt::format("{}=[[{}]]", name, fmt::join(rows, "],["));
}

std::string to_text(const NamedExpression& named) {
  return named.expression.empty() ? named.name : fmt::format("{}={}", named.name, named.expression);
}

std::string to_text(const Axis& axis) { return fmt::format("{}={}", axis.name, fmt::join(axis.values, ",")); }

std::string to_text(const HistogramSpec& histogram) {
  return fmt::format("{}={}:{}{}", histogram.name, histogram.range ? to_text(*histogram.range) : "auto", histogram.bins,
                     histogram.log ? ":log" : "");
}

std::string to_text(const DensitySpec& density) {
  return to_text(density.x) + (density.y ? "," + to_text(*density.y) : "");
}

std::string to_text(const CorrelationSpec& correlation) {
  return fmt::format("{}={}", correlation.name, correlation.lags);
}

Parameter::Value Parameter::from_text(const std::string& text) {
  const StandardFloatMode mode;
  if (const std::optional<double> number = read_number(text)) return *number;
  if (trim(text).starts_with('[')) {
    if (std::optional<std::vector<double>> numbers = try_numbers(text, read_number)) return std::move(*numbers);
  }
  return std::string(trim(text));
}

Param::Value Param::from_text(const std::string& text) {
  const StandardFloatMode mode;
  const Text trimmed = trim(text);
  if (trimmed.starts_with('@')) return Array::read(trimmed.substr(1));
  if (trimmed.starts_with('[') && trimmed.ends_with(']')) {
    if (trim(trimmed.substr(1)).starts_with('[')) return read_matrix(trimmed);
    if (const std::optional<std::vector<double>> numbers = try_numbers(trimmed)) return Array(*numbers);
  }
  if (const std::optional<double> number = read_constant(trimmed)) return *number;
  return std::string(trimmed);
}

Shard parse_shard(Text text) {
  const std::vector<Text> parts = split(text, '/');
  const std::uint64_t index = read_whole(parts.front()).value_or(UINT64_MAX);
  const std::uint64_t count = read_whole(parts.back()).value_or(0);
  if (parts.size() != 2 || index >= count || count > kMostShards) {
    refuse_value("shard", text, fmt::format("written I/N, with I from 0 to N - 1 and N at most {}", kMostShards));
  }
  return {static_cast<std::int64_t>(index), static_cast<std::int64_t>(count)};
}

std::vector<std::int64_t> parse_indices(Text text) {
  std::vector<std::int64_t> indices;
  for (const Text piece : split(without_brackets(text), ',')) {
    const std::vector<Text> ends = split(piece, ':');
    const std::uint64_t first = read_whole_constant(ends.front()).value_or(UINT64_MAX);
    const std::uint64_t end = ends.size() == 1 ? first + 1 : read_whole_constant(ends.back()).value_or(0);
    if (ends.size() > 2 || first >= end || end > INT64_MAX || indices.size() + (end - first) > kMostReplayed) {
      refuse_value("trajectory", text,
                   fmt::format("indices such as 0,7,100:110, and at most {} of them", kMostReplayed));
    }
    for (std::uint64_t i = first; i < end; ++i) indices.push_back(static_cast<std::int64_t>(i));
  }
  return indices;
}

}  // namespace jostle
