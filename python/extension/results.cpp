// The way out: results as read-only views of the library's arrays, as text, as files and as tables.
#include <memory>
#include <sstream>

#include "python/extension/bindings.hpp"
#include "python/extension/gil.hpp"

namespace jostle::python {
namespace {

/// As a property, the array keeps its owner alive.
template <class Owner, class Number>
auto view_of(std::vector<Number> Owner::* member) {
  return [member](const Owner& owner) {
    return nb::ndarray<nb::numpy, const Number, nb::ndim<1>>((owner.*member).data(), {(owner.*member).size()});
  };
}

template <class Number>
nb::object to_python(std::vector<Number> values) {
  return nb::cast(to_array(std::move(values)));
}

nb::object to_python(const std::vector<std::string>& values) { return nb::cast(values); }

nb::object expand(const Column& column, std::size_t rows) {
  return std::visit(
      [&]<class Values>(const Values& values) {
        std::vector<typename Values::value_type> expanded(rows);
        for (std::size_t i = 0; i < rows; ++i)
          expanded[i] = values[(i / column.repeat * column.stride) % values.size()];
        return to_python(std::move(expanded));
      },
      column.values);
}

template <class Data>
std::vector<std::pair<std::string, nb::object>> columns_of(const Data& data, std::string_view table_name) {
  std::vector<std::pair<std::string, nb::object>> columns;
  for (const Table& table : tables(data)) {
    if (table.name != table_name) continue;
    for (const Column& column : table.columns) columns.emplace_back(column.name, expand(column, table.rows));
  }
  return columns;
}

template <class Data>
auto printer(Format format) {
  return [format](const Data& data) {
    std::ostringstream text;
    print(text, data, format);
    return std::move(text).str();
  };
}

using ArrayEntry = std::tuple<std::string, std::string, std::string, std::string, std::vector<std::string>, nb::object>;

/// For each: its group, entry, field and label, the names of its dimensions after the sweep's, and a view that keeps
/// the owner alive.
template <class Data>
std::vector<ArrayEntry> arrays_of(nb::pointer_and_handle<Data> owner) {
  std::vector<ArrayEntry> entries;
  for (const NamedArray& array : arrays(*owner.p)) {
    std::vector<std::size_t> shape = sweep_shape(owner.p->study);
    std::vector<std::string> dimensions;
    for (const auto& [name, size] : array.dimensions) {
      dimensions.push_back(name);
      shape.push_back(size);
    }
    const auto view = [&]<class Number>(std::span<const Number> values) {
      return nb::cast(nb::ndarray<nb::numpy, const Number>(values.data(), shape.size(), shape.data(), owner.h));
    };
    entries.emplace_back(array.group, array.entry, array.field, array.label, dimensions,
                         std::visit(view, array.values));
  }
  return entries;
}

/// What results and paths have in common.
template <class Data>
nb::class_<Data> bind_record(nb::module_& module, const char* name) {
  return nb::class_<Data>(module, name)
      .def_ro("study", &Data::study)
      .def_prop_ro("steps", view_of(&Data::steps))
      .def("arrays", arrays_of<Data>)
      .def("columns", columns_of<Data>)
      .def("to_json", printer<Data>(Format::json), WithoutGil())
      .def("save", [](const Data& data, const std::filesystem::path& path) {
        answering_signals([&](const InterruptCheck& check) { save(data, path, check); });
      });
}

void bind_study(nb::module_& module) {
  nb::class_<Axis>(module, "Axis").def_ro("name", &Axis::name).def_prop_ro("values", view_of(&Axis::values));
  nb::class_<Array>(module, "Array")
      .def_prop_ro("shape", &Array::shape)
      .def_prop_ro("checksum", &Array::checksum)
      .def_prop_ro("values", [](const Array& array) {
        return nb::ndarray<nb::numpy, const double, nb::ndim<1>>(array.values().data(), {array.values().size()});
      });
  nb::class_<Study>(module, "Study")
      .def_ro("trajectories", &Study::trajectories)
      .def_ro("first_trajectory", &Study::first_trajectory)
      .def_ro("sweep", &Study::sweep)
      .def_ro("zip", &Study::zip)
      .def_prop_ro("quantiles", view_of(&Study::quantiles))
      .def_prop_ro("shape", sweep_shape)
      .def_prop_ro("param",
                   [](const Study& study) {
                     std::map<std::string, Param::Value> values;
                     for (const auto& [name, param] : study.param) values[name] = param.value();
                     return values;
                   })
      .def_ro("data", &Study::data)
      .def("to_json", study_to_json);
}

/// For unpickling.
Paths assemble_paths(const Study& study, const InputArray<std::int64_t>& trajectories,
                     const InputArray<std::int64_t>& steps, const InputArray<std::int64_t>& stop_step,
                     const std::vector<std::pair<std::string, InputArray<double>>>& observables,
                     const std::vector<std::int64_t>& exit) {
  Paths paths{.study = study,
              .trajectories = to_vector(trajectories),
              .steps = to_vector(steps),
              .stop_step = to_vector(stop_step),
              .exit = exit};
  for (const auto& [name, values] : observables) paths.observables.push_back({name, to_vector(values)});
  return paths;
}

}  // namespace

void bind_results(nb::module_& module) {
  bind_study(module);
  nb::class_<RunReport>(module, "RunReport")
      .def_ro("backend", &RunReport::backend)
      .def_ro("seconds", &RunReport::seconds)
      .def_ro("updates", &RunReport::updates);
  bind_record<Result>(module, "Result")
      .def_ro("exact", &Result::exact)
      .def_ro("notes", &Result::notes)
      .def_ro("report", &Result::report)
      .def_prop_ro("has_final", [](const Result& result) { return result.final.has_value(); })
      .def("is_logarithmic", [](const Result& result, std::string_view name) { return result.histogram(name).log; })
      .def("cell", &Result::cell);
  module.def("parse_result", parse_result, WithoutGil());

  bind_record<Paths>(module, "Paths").def_prop_ro("trajectories", view_of(&Paths::trajectories));
  module.def("load", [](const std::filesystem::path& path) {
    return answering_signals([&](const InterruptCheck& check) { return load_either(path, check); });
  });
  module.def("assemble_paths", assemble_paths);
}

}  // namespace jostle::python
