#pragma once

#include "host/cli/arguments.hpp"

namespace jostle::cli {

/// What the command line and the config file ask for together.
struct Request {
  Study study;
  Execution execution;
  std::vector<std::filesystem::path> files;
  /// That data, params and settings are read from.
  std::vector<std::filesystem::path> tables;
  /// Absent if nothing goes to standard output.
  std::optional<Format> format;
  std::optional<Shard> shard;
  std::vector<std::int64_t> trajectories;
  /// Of what was asked for, and is not used.
  std::vector<std::string> notes;
  bool quiet = false;
  bool mpi = false;
};

/// Throws InvalidInput.
Request understand(const Arguments& arguments);

/// Throws InvalidInput if a file could not be written, or would overwrite one that the command needs.
void check_files(const Request& request, const Arguments& arguments);

}  // namespace jostle::cli
