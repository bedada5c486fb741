// What Jostle's JSON files have in common.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

#include "host/support/text.hpp"
#include "jostle/study.hpp"
#include "jostle/version.hpp"

namespace jostle {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

/// The opening fields of a file of this kind, such as "result".
Json file_header(std::string_view kind, const Study& study, int numerics = kNumericsVersion);
Json parse_json(std::string_view text, const InterruptCheck& check = {});
/// Checks the kind and the format version. This and the readers below throw InvalidInput.
void require_kind(const Json& json, std::string_view kind);

/// By its first bytes alone.
bool is_file_of_kind(const std::filesystem::path& path, std::string_view kind);

Json to_json(const Study& study);
Study study_from_json(const Json& json);

/// Runs a reader, and words any failure as a fault of the file with this name.
template <class Read>
auto reading(std::string_view name, Read read) {
  try {
    return read();
  } catch (const Json::parse_error& error) {
    refuse("cannot use {}: it is truncated, damaged or not JSON (at byte {})", name, error.byte);
  } catch (const Json::exception& error) {
    refuse("cannot use {}: it is damaged ({})", name, excerpt(error.what()));
  } catch (const InvalidInput& error) {
    refuse("cannot use {}: {}", name, error.what());
  }
}

}  // namespace jostle
