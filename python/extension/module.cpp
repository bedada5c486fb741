#include <cstring>

#include "python/extension/bindings.hpp"

namespace jostle::python {
namespace {

/// A message may quote a file name, which need not be UTF-8.
void raise(PyObject* type, const std::exception& error) {
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "replace"));
  PyErr_SetObject(type, message.ptr());
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const InvalidInput& error) {
    raise(PyExc_ValueError, error);
  } catch (const Failure& error) {
    raise(PyExc_RuntimeError, error);
  }
}

}  // namespace
}  // namespace jostle::python

NB_MODULE(_core, module) {
  using namespace jostle::python;
  // Notebooks and tracebacks hold on to results until the interpreter is gone.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = jostle::version();
  module.attr("numerics_version") = jostle::kNumericsVersion;
  bind_options(module);
  bind_results(module);
  bind_plots(module);
  bind_runs(module);
}
