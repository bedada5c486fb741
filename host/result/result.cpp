#include "jostle/result.hpp"

#include <algorithm>

#include "host/study/option_table.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

template <class Entry>
const Entry& named(const std::vector<Entry>& entries, std::string_view name, std::string_view kind) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found != entries.end()) return *found;
  std::vector<std::string_view> names;
  for (const Entry& entry : entries) names.push_back(entry.name);
  refuse("there is no {} named '{}'; there {}{}", kind, excerpt(name), names.empty() ? "are none" : "is ",
         fmt::join(names, ", "));
}

Study study_of_cell(const Study& whole, std::size_t cell) {
  Study study = whole;
  study.sweep.clear();
  study.zip = false;
  for (std::size_t axis = 0; axis < whole.sweep.size(); ++axis) {
    const std::string& name = whole.sweep[axis].name;
    if (find_setting(name) != nullptr && !study.param.contains(name)) {
      set_parameter(study, name, swept_value(whole, axis, cell));
    } else {
      study.param[name] = swept_value(whole, axis, cell);
    }
  }
  return study;
}

}  // namespace

const Series& Result::operator[](std::string_view observable) const {
  return named(observables, observable, "observable");
}
const Series& Result::average(std::string_view name) const { return named(averages, name, "average"); }
const Histogram& Result::histogram(std::string_view name) const { return named(histograms, name, "histogram"); }

const std::vector<double>& Paths::operator[](std::string_view observable) const {
  return named(observables, observable, "observable").values;
}

Result Result::cell(std::size_t index) const {
  if (index >= cells()) refuse_value("the cell", std::to_string(index), fmt::format("below {}", cells()));
  const auto part = [&]<class T>(const std::vector<T>& all) {
    const std::size_t size = all.size() / cells();
    return std::vector<T>(all.begin() + index * size, all.begin() + (index + 1) * size);
  };
  const auto parts = [&](const std::vector<Series>& all) {
    std::vector<Series> list;
    for (const Series& s : all) list.push_back({s.name, part(s.mean), part(s.var), part(s.sem), part(s.quantiles)});
    return list;
  };
  Result one{.study = study_of_cell(study, index),
             .exact = exact,
             .steps = steps,
             .count = part(count),
             .observables = parts(observables),
             .diverged = part(diverged),
             .averages = parts(averages),
             .numerics_version = numerics_version};
  if (passage)
    one.passage = {part(passage->stopped), part(passage->censored), part(passage->restricted_mean), part(passage->sem)};
  for (const Histogram& h : histograms) {
    one.histograms.push_back(
        {h.name, h.bins, h.log, part(h.edges), part(h.counts), part(h.below), part(h.above), part(h.nan)});
  }
  if (final) one.final = {final->dimensions, part(final->x), part(final->v), part(final->stop_step)};
  return one;
}

}  // namespace jostle
