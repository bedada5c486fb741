// Arrays are written straight to the text, since a JSON tree of a large result would take ten times its memory.
#include "host/files/result_json.hpp"

#include <cmath>

#include "host/files/text_buffer.hpp"
#include "host/result/summary.hpp"
#include "host/study/json.hpp"
#include "host/support/float_mode.hpp"
#include "jostle/files.hpp"

namespace jostle {
namespace {

/// Calls `visit(name, array, entries per cell)` for each array, so that writing and reading share one list.
void for_each_array(auto& series, std::int64_t rows, std::int64_t levels, auto visit) {
  visit("mean", series.mean, rows);
  visit("var", series.var, rows);
  visit("sem", series.sem, rows);
  if (levels > 0) visit("quantiles", series.quantiles, rows * levels);
}

void for_each_histogram_array(auto& histogram, std::int64_t rows, auto visit) {
  visit("edges", histogram.edges, histogram.bins + 1);
  visit("counts", histogram.counts, rows * histogram.bins);
  visit("below", histogram.below, rows);
  visit("above", histogram.above, rows);
  visit("nan", histogram.nan, rows);
}

void for_each_passage_array(auto& passage, auto visit) {
  visit("stopped", passage.stopped, 1);
  visit("censored", passage.censored, 1);
  visit("restricted_mean", passage.restricted_mean, 1);
  visit("sem", passage.sem, 1);
}

class JsonWriter {
 public:
  JsonWriter(const TextSink& sink, std::string_view kind, const Study& study, int numerics = kNumericsVersion)
      : out_(sink) {
    out_.text("{");
    const Json header = file_header(kind, study, numerics);
    for (const auto& [name, value] : header.items()) field(name, value);
    field("shape", sweep_shape(study));
    list("axes", study.sweep, [&](const Axis& axis) { array("values", axis.values); });
  }

  void field(std::string_view name, const Json& value) {
    key(name);
    out_.text(value.dump());
  }

  template <class Number>
  void array(std::string_view name, const std::vector<Number>& values) {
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

void read_array(const Json& json, std::vector<std::int64_t>& values) {
  for (const Json& entry : json) {
    if (!entry.is_number_unsigned()) refuse("a count is not a whole number");
    values.push_back(entry);
  }
}

void read_array(const Json& json, std::vector<double>& values) {
  for (const Json& entry : json) {
    const std::optional<double> value =
        entry.is_string() ? read_number(entry.get_ref<const std::string&>()) : entry.get<double>();
    if (!value) refuse("{} is not a number", excerpt(entry.dump()));
    values.push_back(*value);
  }
}

Result read_result(std::string_view text) {
  const StandardFloatMode mode;
  const Json json = parse_file(text, "result");
  const Plan plan = plan_of_stored(study_from_json(json.at("study")), json.at("numerics_version"));
  const std::int64_t rows = plan.rows.count();
  const auto from = [&](const Json& object) {
    return [&](const char* name, auto& values, std::int64_t per_cell) {
      read_array(object.at(name), values);
      if (std::ssize(values) != plan.cells * per_cell)
        refuse("its '{}' has {} entries, and needs {}", name, values.size(), plan.cells * per_cell);
    };
  };
  // Checked first, so that a small file cannot ask for a large allocation.
  std::vector<std::int64_t> count;
  from(json)("count", count, rows);
  Result result = empty_result(plan);
  result.count = std::move(count);
  result.exact = json.at("exact");
  result.notes = json.at("notes");
  from(json)("diverged", result.diverged, 1);
  for (std::size_t i = 0; i < result.observables.size(); ++i) {
    for_each_array(result.observables[i], rows, std::ssize(plan.study.quantiles), from(json.at("observables").at(i)));
  }
  for (std::size_t i = 0; i < result.averages.size(); ++i)
    for_each_array(result.averages[i], 1, 0, from(json.at("averages").at(i)));
  for (std::size_t i = 0; i < result.histograms.size(); ++i)
    for_each_histogram_array(result.histograms[i], rows, from(json.at("histograms").at(i)));
  if (result.passage) for_each_passage_array(*result.passage, from(json.at("passage")));
  return result;
}

}  // namespace

void write_json(const Result& result, const TextSink& write) {
  JsonWriter out(write, "result", result.study, result.numerics_version);
  const auto array = [&](const char* name, const auto& values, std::int64_t /*per_cell*/) { out.array(name, values); };
  out.field("exact", result.exact);
  out.field("notes", result.notes);
  out.array("steps", result.steps);
  out.array("count", result.count);
  out.array("diverged", result.diverged);
  out.list("observables", result.observables,
           [&](const Series& s) { for_each_array(s, 0, std::ssize(result.study.quantiles), array); });
  out.list("averages", result.averages, [&](const Series& s) { for_each_array(s, 0, 0, array); });
  out.list("histograms", result.histograms, [&](const Histogram& histogram) {
    out.field("bins", histogram.bins);
    out.field("log", histogram.log);
    for_each_histogram_array(histogram, 0, array);
  });
  if (result.passage) {
    out.key("passage");
    out.object([&] {
      for_each_passage_array(*result.passage, array);
      Json is_lower_bound = Json::array();
      for (const std::int64_t censored : result.passage->censored) is_lower_bound.push_back(censored > 0);
      out.field("is_lower_bound", is_lower_bound);
    });
  }
  out.finish();
}

void write_json(const Paths& paths, const TextSink& write) {
  JsonWriter out(write, "paths", paths.study);
  out.array("trajectories", paths.trajectories);
  out.array("steps", paths.steps);
  out.array("stop_step", paths.stop_step);
  out.list("observables", paths.observables,
           [&](const Paths::Observable& observable) { out.array("values", observable.values); });
  out.finish();
}

Result parse_result(std::string_view json) {
  return reading("the result", [&] { return read_result(json); });
}

Result load(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  const std::string extension = lower_extension(path);
  if (extension != ".json" && !extension.empty() && !trim(text).starts_with('{'))
    refuse("cannot load {}: only JSON results load, so write the result to a .json file too", path.string());
  return reading(path.string(), [&] { return read_result(text); });
}

}  // namespace jostle
