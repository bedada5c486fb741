// Each option, described once. Flags, config keys, JSON and Python all come from this table.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "host/support/span.hpp"
#include "jostle/options.hpp"

namespace jostle {

/// What a number must be: from `least` to `most`, both included.
struct Rule {
  std::string_view text;
  double least, most;

  [[nodiscard]] constexpr bool holds(double value) const { return value >= least && value <= most; }
};

constexpr double kLargestBelowOne = 1 - 0x1p-53;

/// A Parameter of the model, which can also be swept.
struct SettingField {
  Parameter Study::* member;
  Rule rule;
  /// What an expression for it may use, besides params.
  bool in_time = false;
  bool in_position = false;
  /// It may use draws.
  bool is_start = false;
};

struct CountField {
  std::int64_t Study::* member;
  std::int64_t least, most;
};

/// What an option holds, as JSON shows it. Setting the option from each entry's text gives it back.
using OptionValue = std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<double>,
                                 std::vector<std::int64_t>, std::vector<std::string>, Parameter::Schedule,
                                 std::map<std::string, Array>>;

struct OtherField {
  void (*set)(Study&, std::string_view text, std::string_view option);
  OptionValue (*get)(const Study&);
};

struct StudyOption {
  Option about;
  std::variant<SettingField, CountField, OtherField> field;
};

std::span<const StudyOption> study_option_table();
OptionValue value_of(const StudyOption& option, const Study& study);

const StudyOption* find_study_option(std::string_view name);
/// Null if no Parameter has this name.
const SettingField* find_setting(std::string_view name);
std::vector<std::string> setting_names();

/// Throw InvalidInput unless the value is in the field's range.
void check_count(std::string_view name, const CountField& field, std::int64_t value);
void check_execution(const Execution& execution);

std::string_view name_of(Optimizer optimizer);
std::string_view name_of(Distribution distribution);

}  // namespace jostle
