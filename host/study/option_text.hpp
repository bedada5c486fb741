// The small notations that options are written in, such as a:b:n:log.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jostle/options.hpp"

namespace jostle {

/// What the readers here throw. The caller knows the option's name, and words the message.
struct BadText : std::exception {
  explicit BadText(std::string broken) : rule(std::move(broken)) {}
  std::string rule;
};

std::string count_rule(std::int64_t least, std::int64_t most);
std::int64_t read_count(std::string_view text, std::int64_t least, std::int64_t most);
std::filesystem::path read_path(std::string_view text);
Devices read_devices(std::string_view text);
/// Separated by commas, in brackets or not.
std::vector<double> read_numbers(std::string_view text);

Interval read_interval(std::string_view text);
std::pair<const std::string, Param> read_param(std::string_view text);
std::pair<std::string, Array> read_data(std::string_view text);
/// Of a text that begins with @.
std::vector<double> read_vector_file(std::string_view text);
NamedExpression read_named_expression(std::string_view text);
Axis read_axis(std::string_view text);
HistogramSpec read_histogram(std::string_view text);
/// Rounded to whole steps.
std::vector<std::int64_t> read_steps(std::string_view text);
DensitySpec read_density(std::string_view text);
CorrelationSpec read_correlation(std::string_view text);

std::string to_text(Interval interval);
std::string to_text(const std::pair<const std::string, Param>& param);
std::string to_text(const NamedExpression& named);
std::string to_text(const Axis& axis);
std::string to_text(const HistogramSpec& histogram);
std::string to_text(const DensitySpec& density);
std::string to_text(const CorrelationSpec& correlation);

}  // namespace jostle
