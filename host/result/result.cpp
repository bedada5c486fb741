#include "jostle/result.hpp"

#include <algorithm>

#include "host/result/arrays.hpp"
#include "host/study/resolve.hpp"
#include "host/support/each_of.hpp"
#include "host/support/text.hpp"
#include "jostle/model/philox.hpp"

namespace jostle {
namespace {

template <class Entry>
const Entry& named(const std::vector<Entry>& entries, std::string_view name, std::string_view kind) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found != entries.end()) return *found;
  refuse("there is no {} named '{}'; there {}{}", kind, excerpt(name), entries.empty() ? "are none" : "is ",
         fmt::join(each_of(entries, &Entry::name), ", "));
}

Study study_of_cell(const Study& whole, std::size_t cell) {
  Study study = whole;
  study.sweep.clear();
  study.zip = study.independent = false;
  if (whole.independent) study.seed = model::derived_seed(whole.seed, static_cast<model::u32>(cell));
  for (std::size_t axis = 0; axis < whole.sweep.size(); ++axis) {
    const std::string& name = whole.sweep[axis].name;
    if (is_given(whole, name)) {
      set_parameter(study, name, swept_value(whole, axis, cell));
    } else {
      study.param[name] = swept_value(whole, axis, cell);
    }
  }
  return study;
}

Result without_figures(const Result& whole) {
  Result result{.exact = whole.exact, .steps = whole.steps, .numerics_version = whole.numerics_version};
  for (const Series& series : whole.observables) result.observables.push_back({series.name});
  for (const Series& series : whole.averages) result.averages.push_back({series.name});
  for (const Histogram& histogram : whole.histograms)
    result.histograms.push_back({histogram.name, histogram.bins, histogram.log});
  if (whole.passage) result.passage.emplace();
  for (const Exit& exit : whole.exits) result.exits.push_back({exit.name});
  if (whole.rare) result.rare.emplace();
  for (const Density& density : whole.densities) result.densities.push_back({density.name, density.spec});
  for (const Correlation& each : whole.correlations) result.correlations.push_back({each.name, each.lags});
  if (whole.final) {
    result.final = {.dimensions = whole.final->dimensions, .has_v = whole.final->has_v};
    for (const FinalStates::State& state : whole.final->states)
      result.final->states.push_back({state.name, state.size});
  }
  return result;
}

std::vector<NamedArray> list_arrays(const auto& data) {
  std::vector<NamedArray> list;
  for_each_array(data, [&](const ArrayDescription& array, const auto& values) {
    const std::string entry(array.entry);
    const std::string last(array.label.empty() ? array.field : array.label);
    std::string label = entry.empty() ? last : (last == "values" ? entry : fmt::format("{}_{}", entry, last));
    if (array.group == "final" && last != "stop_step") label.insert(0, "final_");
    list.push_back({std::string(array.group), entry, std::string(array.field), label, {}, std::span(values)});
    for (const auto& [name, size] : array.dimensions) {
      if (!name.empty())
        list.back().dimensions.emplace_back(std::string(name.starts_with('_') ? entry : "").append(name), size);
    }
  });
  return list;
}

}  // namespace

const Series& Result::operator[](std::string_view observable) const {
  return named(observables, observable, "observable");
}
const Series& Result::average(std::string_view name) const { return named(averages, name, "average"); }
const Histogram& Result::histogram(std::string_view name) const { return named(histograms, name, "histogram"); }
const Exit& Result::exit(std::string_view name) const { return named(exits, name, "exit"); }
const Density& Result::density(std::string_view name) const { return named(densities, name, "density"); }
const Correlation& Result::correlation(std::string_view name) const { return named(correlations, name, "correlation"); }

const std::vector<double>& Paths::operator[](std::string_view observable) const {
  return named(observables, observable, "observable").values;
}

Result Result::cell(std::size_t index) const {
  if (index >= cells()) refuse_value("the cell", std::to_string(index), fmt::format("below {}", cells()));
  Result one = without_figures(*this);
  one.study = study_of_cell(study, index);
  const std::vector<NamedArray> all = arrays(*this);
  auto next = all.begin();
  for_each_array(one, [&]<class T>(const ArrayDescription& array, std::vector<T>& values) {
    const std::span own =
        std::get<std::span<const T>>(next++->values).subspan(index * array.size_per_cell(), array.size_per_cell());
    values.assign(own.begin(), own.end());
  });
  return one;
}

std::vector<NamedArray> arrays(const Result& result) { return list_arrays(result); }
std::vector<NamedArray> arrays(const Paths& paths) { return list_arrays(paths); }

}  // namespace jostle
