// Arrays are written straight to the text, since a JSON tree of a large result would take ten times its memory.
#include <cmath>

#include "host/files/text_buffer.hpp"
#include "host/files/writers.hpp"
#include "host/result/arrays.hpp"
#include "host/result/exit_figures.hpp"
#include "host/result/summary.hpp"
#include "host/study/json.hpp"
#include "host/support/float_mode.hpp"
#include "jostle/files.hpp"

namespace jostle {
namespace {

class JsonWriter {
 public:
  JsonWriter(const TextSink& sink, std::string_view kind, const Study& study, int numerics = kNumericsVersion)
      : out_(sink) {
    out_.text("{");
    const Json header = file_header(kind, study, numerics);
    for (const auto& [name, value] : header.items()) field(name, value);
    field("shape", sweep_shape(study));
    list("axes", study.sweep, [&](const Axis& axis) { array<double>("values", axis.values); });
  }

  void field(std::string_view name, const Json& value) {
    key(name);
    out_.text(value.dump());
  }

  template <class Number>
  void array(std::string_view name, std::span<const Number> values) {
    key(name);
    out_.text("[");
    for (std::size_t i = 0; i < values.size(); ++i) {
      // JSON has no NaN or infinity, so those are strings.
      const bool quoted = !std::isfinite(values[i]);
      if (i > 0) out_.text(",");
      if (quoted) out_.text("\"");
      out_.number(values[i]);
      if (quoted) out_.text("\"");
    }
    out_.text("]");
  }

  /// All those of one entry, or of a group that has no entries.
  void arrays_of(const std::vector<NamedArray>& all, std::string_view group, std::string_view entry = "") {
    for (const NamedArray& one : all) {
      if (one.group == group && one.entry == entry)
        std::visit([&](auto values) { this->array(one.field, values); }, one.values);
    }
  }

  void object(auto write_fields) {
    out_.text("{");
    first_ = true;
    write_fields();
    out_.text("}");
    first_ = false;
  }

  void list(std::string_view name, const auto& entries, auto write_entry) {
    key(name);
    out_.text("[");
    for (const auto& entry : entries) {
      if (&entry != entries.data()) out_.text(",\n");
      object([&] {
        field("name", entry.name);
        write_entry(entry);
      });
    }
    out_.text("]");
  }

  void key(std::string_view name) {
    out_.text(fmt::format("{}\"{}\":", std::exchange(first_, false) ? "" : ",\n", name));
  }

  void finish() {
    out_.text("}\n");
    out_.flush();
  }

 private:
  TextBuffer out_;
  bool first_ = true;
};

void read_array(const Json& json, std::vector<std::int64_t>& values, std::int64_t least) {
  for (const Json& entry : json) {
    if (!entry.is_number_integer() || entry.get<std::int64_t>() < least) refuse("a count is not a whole number");
    values.push_back(entry);
  }
}

void read_array(const Json& json, std::vector<double>& values, std::int64_t /*least*/) {
  for (const Json& entry : json) {
    const std::optional<double> value =
        entry.is_string() ? read_number(entry.get_ref<const std::string&>()) : entry.get<double>();
    if (!value) refuse("{} is not a number", excerpt(entry.dump()));
    values.push_back(*value);
  }
}

template <class Number>
void read_named_array(const Json& json, const ArrayDescription& array, std::int64_t cells,
                      std::vector<Number>& values) {
  const Json* place = array.group.empty() ? &json : &json.at(array.group);
  if (!array.entry.empty()) {
    const auto entry =
        std::find_if(place->begin(), place->end(), [&](const Json& each) { return each.at("name") == array.entry; });
    if (entry == place->end()) refuse("its {} lack '{}'", array.group, excerpt(array.entry));
    place = &*entry;
  }
  read_array(place->at(array.field), values, array.field == "stop_step" || array.field == "exit" ? -1 : 0);
  if (const std::size_t needed = cells * array.size_per_cell(); values.size() != needed)
    refuse("its '{}' has {} entries, and needs {}", array.field, values.size(), needed);
}

Paths read_paths(const Json& json) {
  require_kind(json, "paths");
  const Plan plan = plan_of_stored(study_from_json(json.at("study")), json.at("numerics_version"));
  if (std::ssize(json.at("steps")) != plan.rows.count()) refuse("its 'steps' are not those of its study");
  Paths paths{.study = plan.study, .steps = plan.recorded_steps()};
  read_array(json.at("trajectories"), paths.trajectories, 0);
  if (paths.trajectories.empty()) refuse("it has no trajectories");
  for (const std::string& name : plan.recording.observable_names) paths.observables.push_back({name});
  for_each_array(
      paths, [&](const ArrayDescription& array, auto& values) { read_named_array(json, array, plan.cells, values); });
  return paths;
}

Result read_result(const Json& json) {
  require_kind(json, "result");
  const Plan plan = plan_of_stored(study_from_json(json.at("study")), json.at("numerics_version"));
  // Checked first, so that a small file cannot ask for a large allocation.
  if (std::ssize(json.at("count")) / plan.cells < plan.rows.count()) refuse("its 'count' has too few entries");
  Result result = empty_result(plan);
  result.exact = json.at("exact");
  result.notes = json.at("notes");
  for_each_array(result, [&](const ArrayDescription& array, auto& values) {
    if (array.group == "exits" && !lists_exits(result.study)) return values.resize(plan.cells);
    read_named_array(json, array, plan.cells, values);
  });
  const bool has_lone_stop = plan.has_exit() && !lists_exits(result.study);
  for (std::int64_t cell = 0; cell < plan.cells && has_lone_stop; ++cell) set_lone_exit(result, cell);
  return result;
}

auto load_with(const std::filesystem::path& path, const InterruptCheck& check, auto read) {
  const StandardFloatMode mode;
  const std::string text = read_file(path);
  const std::string extension = lower_extension(path);
  if (extension != ".json" && !extension.empty() && !trim(text).starts_with('{'))
    refuse("cannot load {}: only JSON results load, so write the result to a .json file too", path.string());
  return reading(path.string(), [&] { return read(parse_json(text, check)); });
}

}  // namespace

void write_json(const Result& result, const TextSink& write) {
  JsonWriter out(write, "result", result.study, result.numerics_version);
  const std::vector<NamedArray> all = arrays(result);
  out.field("exact", result.exact);
  out.field("notes", result.notes);
  out.array<std::int64_t>("steps", result.steps);
  out.arrays_of(all, "");
  out.list("observables", result.observables,
           [&](const Series& series) { out.arrays_of(all, "observables", series.name); });
  out.list("averages", result.averages, [&](const Series& series) { out.arrays_of(all, "averages", series.name); });
  out.list("histograms", result.histograms, [&](const Histogram& histogram) {
    out.field("bins", histogram.bins);
    out.field("log", histogram.log);
    out.arrays_of(all, "histograms", histogram.name);
  });
  if (result.passage) {
    out.key("passage");
    out.object([&] {
      out.arrays_of(all, "passage");
      Json is_lower_bound = Json::array();
      for (const std::int64_t censored : result.passage->censored) is_lower_bound.push_back(censored > 0);
      out.field("is_lower_bound", is_lower_bound);
    });
  }
  if (lists_exits(result.study))
    out.list("exits", result.exits, [&](const Exit& exit) { out.arrays_of(all, "exits", exit.name); });
  if (result.rare) {
    out.key("rare");
    out.object([&] { out.arrays_of(all, "rare"); });
  }
  if (!result.densities.empty())
    out.list("densities", result.densities, [&](const Density& each) { out.arrays_of(all, "densities", each.name); });
  if (!result.correlations.empty())
    out.list("correlations", result.correlations,
             [&](const Correlation& each) { out.arrays_of(all, "correlations", each.name); });
  out.finish();
}

void write_json(const Paths& paths, const TextSink& write) {
  JsonWriter out(write, "paths", paths.study);
  const std::vector<NamedArray> all = arrays(paths);
  out.array<std::int64_t>("trajectories", paths.trajectories);
  out.array<std::int64_t>("steps", paths.steps);
  out.arrays_of(all, "");
  out.list("observables", paths.observables,
           [&](const Paths::Observable& each) { out.arrays_of(all, "observables", each.name); });
  out.finish();
}

Result parse_result(std::string_view json) {
  const StandardFloatMode mode;
  return reading("the result", [&] { return read_result(parse_json(json)); });
}

Result load(const std::filesystem::path& path, const InterruptCheck& check) {
  return load_with(path, check, read_result);
}

Paths load_paths(const std::filesystem::path& path, const InterruptCheck& check) {
  return load_with(path, check, read_paths);
}

std::variant<Result, Paths> load_either(const std::filesystem::path& path, const InterruptCheck& check) {
  return load_with(path, check, [](const Json& json) -> std::variant<Result, Paths> {
    if (json.is_object() && json.value("format", "") == "jostle-paths") return read_paths(json);
    return read_result(json);
  });
}

}  // namespace jostle
