// Results as text, files and pictures. docs/files.md describes the formats.
#pragma once

#include <cstdint>
#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <variant>

#include "jostle/api.hpp"
#include "jostle/errors.hpp"
#include "jostle/result.hpp"

namespace jostle {

enum class Format : std::uint8_t { table, csv, json };

/// Writes every table, or the JSON, or as CSV the main table alone.
JOSTLE_API void print(std::ostream& out, const Result& result, Format format);
JOSTLE_API void print(std::ostream& out, const Paths& paths, Format format);

/// The extension picks the format: .csv, .json, .npz, .txt for the table, or .svg for the picture that fits. Further
/// CSV tables go beside the file, as run.histograms.csv does beside run.csv. A file is replaced only by a complete one.
JOSTLE_API void save(const Result& result, const std::filesystem::path& path, const InterruptCheck& check = {});
JOSTLE_API void save(const Paths& paths, const std::filesystem::path& path, const InterruptCheck& check = {});

/// Throws the InvalidInput that save() would, so that a long run need not end in it.
JOSTLE_API void check_output(const std::filesystem::path& path);

/// These read the JSON of a result, of paths, or of either.
JOSTLE_API Result load(const std::filesystem::path& path, const InterruptCheck& check = {});
JOSTLE_API Paths load_paths(const std::filesystem::path& path, const InterruptCheck& check = {});
JOSTLE_API std::variant<Result, Paths> load_either(const std::filesystem::path& path, const InterruptCheck& check = {});
JOSTLE_API Result parse_result(std::string_view json);

/// The "study" object of that JSON.
JOSTLE_API std::string study_to_json(const Study& study);

}  // namespace jostle
