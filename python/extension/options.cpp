// The way in: the table of options, and studies built from text.
#include "python/extension/bindings.hpp"

namespace jostle::python {

void bind_options(nb::module_& module) {
  nb::class_<Option>(module, "Option")
      .def_ro("name", &Option::name)
      .def_ro("syntax", &Option::syntax)
      .def_ro("places_work", &Option::places_work)
      .def_prop_ro("is_repeated", [](const Option& option) { return option.kind == Option::Kind::repeated; })
      .def_ro("default", &Option::default_value)
      .def_ro("help", &Option::help);
  nb::class_<Preset>(module, "Preset")
      .def_ro("name", &Preset::name)
      .def_ro("update", &Preset::update)
      .def_ro("state", &Preset::state)
      .def_ro("settings", &Preset::settings)
      .def_ro("with_option", &Preset::with_option);
  module.def("optimizers", [] { return std::vector(optimizers().begin(), optimizers().end()); });
  module.def("study_options", study_options);
  module.def("execution_options", execution_options);
  module.def("suggestion", suggest_option);

  nb::class_<Request>(module, "Request")
      .def(nb::init<>())
      .def("set_option",
           [](Request& request, std::string_view name, const nb::bytes& text) {
             set_option(request.study, request.execution, name, {text.c_str(), text.size()});
           })
      .def("set_schedule",
           [](Request& request, std::string_view name, const InputArray<double>& values) {
             set_parameter(request.study, name, Parameter::schedule(to_vector(values)));
           })
      .def("set_vector",
           [](Request& request, std::string_view name, const InputArray<double>& values) {
             set_parameter(request.study, name, to_vector(values));
           })
      .def("set_array",
           [](Request& request, std::string_view option, const std::string& name,
              const nb::ndarray<const double, nb::c_contig, nb::device::cpu>& values) {
             const Array array({values.data(), values.size()},
                               Array::Shape(values.shape_ptr(), values.shape_ptr() + values.ndim()));
             if (option == "data") request.study.data.insert_or_assign(name, array);
             if (option == "param") request.study.param[name] = array;
           })
      .def("keep_final", [](Request& request) { request.execution.keep_final = true; })
      .def_rw("on_warning", &Request::on_warning)
      .def_ro("study", &Request::study);
}

}  // namespace jostle::python
