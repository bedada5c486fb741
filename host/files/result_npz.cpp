#include <set>

#include "host/files/writers.hpp"
#include "host/support/npy.hpp"
#include "host/support/text.hpp"
#include "jostle/arrays.hpp"
#include "jostle/files.hpp"

namespace jostle {
namespace {

class ArrayFile {
 public:
  explicit ArrayFile(const TextSink& sink) : writer_(sink) {}

  template <class T>
  void add(const std::string& name, std::span<const T> values, std::span<const std::size_t> shape) {
    writer_.add(unique(name), std::is_integral_v<T> ? "'<i8'" : "'<f8'", shape,
                {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  template <class T>
  void add_list(const std::string& name, const std::vector<T>& values) {
    add(name, std::span(values), std::array{values.size()});
  }

  /// As UTF-8 bytes, which NumPy reads without pickle.
  void add_text(const std::string& name, std::string_view text) {
    if (!text.empty()) writer_.add(unique(name), fmt::format("'|S{}'", text.size()), {}, text);
  }

  void add_arrays_of(const auto& data) {
    add_text("study", study_to_json(data.study));
    add_list("step", data.steps);
    for (const Axis& axis : data.study.sweep) add_list(axis.name, axis.values);
    for (const NamedArray& array : arrays(data)) {
      std::vector<std::size_t> shape = sweep_shape(data.study);
      for (const auto& [name, size] : array.dimensions) shape.push_back(size);
      std::visit([&](auto values) { add(array.label, values, shape); }, array.values);
    }
    writer_.finish();
  }

 private:
  /// A user's name may be one of Jostle's own, and NumPy would show only the later array.
  std::string unique(std::string name) {
    while (!names_.insert(name).second) name += '_';
    return name;
  }

  NpzWriter writer_;
  std::set<std::string> names_;
};

}  // namespace

void write_npz(const Result& result, const TextSink& sink) {
  ArrayFile file(sink);
  file.add_text("notes", fmt::to_string(fmt::join(result.notes, "\n")));
  if (!result.study.quantiles.empty()) file.add_list("level", result.study.quantiles);
  file.add_arrays_of(result);
}

void write_npz(const Paths& paths, const TextSink& sink) {
  ArrayFile file(sink);
  file.add_list("trajectory", paths.trajectories);
  file.add_arrays_of(paths);
}

}  // namespace jostle
