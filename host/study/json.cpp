#include "host/study/json.hpp"

#include <algorithm>
#include <cmath>

#include "host/study/limits.hpp"
#include "host/study/option_table.hpp"
#include "host/support/encoding.hpp"
#include "host/support/file_io.hpp"
#include "jostle/compiled_gradient.hpp"
#include "jostle/files.hpp"

namespace jostle {
namespace {

struct ToJson {
  Json operator()(std::monostate /*unset*/) const { return nullptr; }
  Json operator()(const Parameter::Schedule& schedule) const { return {{"schedule", schedule.values}}; }
  /// JSON has no infinity, and the text of one reads back as the number.
  Json operator()(double value) const { return std::isfinite(value) ? Json(value) : Json(fmt::to_string(value)); }
  Json operator()(const std::vector<double>& values) const {
    const bool finite = std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
    return finite ? Json(values) : Json(fmt::format("[{}]", fmt::join(values, ",")));
  }
  Json operator()(const std::map<std::string, Array>& data) const {
    Json tables;
    for (const auto& [name, array] : data) tables[name] = {{"shape", array.shape()}, {"checksum", array.checksum()}};
    return tables;
  }
  Json operator()(const auto& value) const { return value; }
};

Json functor_json(const CompiledGradient& functor) {
  const std::string_view bytes(reinterpret_cast<const char*>(functor.bytes.data()), functor.bytes.size());
  return {{"name", functor.name}, {"dimensions", functor.dimensions}, {"bytes", to_base64(bytes)}};
}

/// It identifies the functor, and cannot be run.
std::shared_ptr<const CompiledGradient> functor_from(const Json& json) {
  const std::string bytes = from_base64(json.at("bytes").get<std::string>());
  const auto raw = std::as_bytes(std::span(bytes));
  check_count("the functor's dimensions", {nullptr, 1, kMostFunctorDimensions},
              json.at("dimensions").get<std::int64_t>());
  return std::make_shared<CompiledGradient>(
      CompiledGradient{json.at("name"), json.at("dimensions"), {raw.begin(), raw.end()}, {}, {}});
}

}  // namespace

Json to_json(const Study& study) {
  Json json = Json::object();
  for (const StudyOption& option : study_option_table()) {
    Json value = std::visit(ToJson{}, value_of(option, study));
    if (!value.is_null()) json[std::string(option.about.name)] = std::move(value);
  }
  if (study.functor) json["functor"] = functor_json(*study.functor);
  return json;
}

std::string study_to_json(const Study& study) { return to_json(study).dump(); }

Study study_from_json(const Json& json) {
  Study study;
  Execution ignored;
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    if (name == "functor") {
      study.functor = functor_from(value);
    } else if (name == "data") {
      for (const auto& [table, about] : value.items())
        study.data.emplace(table, Array::without_values(about.at("shape"), about.at("checksum")));
    } else if (value.is_object()) {
      set_parameter(study, name, Parameter::schedule(value.at("schedule")));
    } else if (value.is_array() && value.at(0).is_string()) {
      for (const Json& entry : value) set_option(study, ignored, name, entry.get<std::string>());
    } else {
      set_option(study, ignored, name, value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
  return study;
}

Json file_header(std::string_view kind, const Study& study, int numerics) {
  return {{"format", fmt::format("jostle-{}", kind)},
          {"format_version", kFormatVersion},
          {"numerics_version", numerics},
          {"study", to_json(study)}};
}

bool is_file_of_kind(const std::filesystem::path& path, std::string_view kind) {
  const std::string opening = fmt::format(R"({{"format":"jostle-{}")", kind);
  return read_opening(path, opening.size()) == opening;
}

Json parse_json(std::string_view text, const InterruptCheck& check) {
  constexpr int kEventsBetweenChecks = 1 << 14;
  std::int64_t events = 0;
  return Json::parse(text, [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    // The library recurses when it copies or prints a value, so a file of nothing but brackets would overflow the
    // stack.
    if (depth > 16) refuse("it is nested too deeply");
    if (check && ++events % kEventsBetweenChecks == 0) check();
    return true;
  });
}

void require_kind(const Json& json, std::string_view kind) {
  const std::string format = json.is_object() ? json.value("format", "") : "";
  if (!format.starts_with("jostle-")) refuse("it is not a file that Jostle wrote");
  if (format.substr(7) != kind) {
    refuse("it is a {} file, and a {} file is needed{}", excerpt(format.substr(7)), kind,
           format == "jostle-part" && kind == "result" ? "; merge the parts first" : "");
  }
  if (json.at("format_version") != kFormatVersion) {
    refuse("its format version is {}, and this release reads {}; use a newer Jostle",
           excerpt(json["format_version"].dump()), kFormatVersion);
  }
}

}  // namespace jostle
