#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jostle/jostle.hpp"

namespace jostle::cli {

enum class Command : std::uint8_t { run, exact, replay, validate, merge, devices, optimizers };

/// Each option's texts, by its name with underscores.
using Settings = std::map<std::string, std::vector<std::string>>;

/// The command line, read but not yet understood.
struct Arguments {
  Command command = Command::run;
  Settings settings;
  std::string config;
  std::vector<std::filesystem::path> parts;
  /// Of what was typed, and is not used.
  std::vector<std::string> notes;
};

/// Gives nothing if it has printed the help or the version. Throws InvalidInput.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

/// The options that a command takes as flags. It ignores the other commands' keys in a config file.
std::vector<Option> options_of(Command command);

/// An option's name as a flag.
std::string with_dashes(std::string_view name);

}  // namespace jostle::cli
