#pragma once

#include <string>

#include "host/cli/arguments.hpp"

namespace jostle::cli {

/// The settings in a flat TOML file that this command takes. Throws InvalidInput.
Settings read_config(const std::string& path, Command command);

}  // namespace jostle::cli
