// The extension jostle._core. It shares over flat arrays and takes text; python/jostle gives them their shapes.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <vector>

#include "jostle/jostle.hpp"

namespace jostle::python {

namespace nb = nanobind;

/// What the keywords of one call add up to.
struct Request {
  Study study;
  Execution execution;
  /// Gets the text of each warning.
  nb::object on_warning = nb::none();
};

template <class Number>
using InputArray = nb::ndarray<const Number, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class Number>
std::vector<Number> to_vector(const InputArray<Number>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class Number>
nb::ndarray<nb::numpy, Number, nb::ndim<1>> to_array(std::vector<Number> values) {
  auto held = std::make_unique<std::vector<Number>>(std::move(values));
  const nb::capsule owner(held.get(), [](void* vector) noexcept { delete static_cast<std::vector<Number>*>(vector); });
  std::vector<Number>& kept = *held.release();
  return {kept.data(), {kept.size()}, owner};
}

void bind_options(nb::module_& module);
void bind_results(nb::module_& module);
void bind_plots(nb::module_& module);
void bind_runs(nb::module_& module);

}  // namespace jostle::python
