// The settings by name and as text: what flags, config files, JSON and Python all go through.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/execution.hpp"
#include "jostle/shards.hpp"
#include "jostle/study.hpp"

namespace jostle {

struct Option {
  enum class Kind : std::uint8_t {
    single,
    /// Each use adds one entry.
    repeated,
    /// true or false.
    flag,
  };

  /// With underscores.
  std::string_view name;
  /// What the text looks like, such as "LO:HI".
  std::string_view syntax;
  std::string_view default_value;
  std::string_view help;
  Kind kind = Kind::single;
  /// Of an option of the execution: replay and validate take it too, since it only says where the work runs.
  bool places_work = false;
};

JOSTLE_API std::vector<Option> study_options();
JOSTLE_API std::vector<Option> execution_options();

/// Throws InvalidInput, naming the option, the value and the rule. An unknown name gets suggest_option()'s hint.
JOSTLE_API void set_option(Study& study, Execution& execution, std::string_view name, std::string_view text);

/// "; did you mean 'lr'?" for a near miss or a synonym of an option's name, and otherwise nothing.
JOSTLE_API std::string suggest_option(std::string_view name);

/// Gives the setting of this name, such as "lr", any kind of Parameter.
JOSTLE_API void set_parameter(Study& study, std::string_view name, Parameter value);

/// "I/N"
JOSTLE_API Shard parse_shard(std::string_view text);

/// Trajectory indices such as "0,7,1e9", where "a:b" is a to b - 1.
JOSTLE_API std::vector<std::int64_t> parse_indices(std::string_view text);

}  // namespace jostle
