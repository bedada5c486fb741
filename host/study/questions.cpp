#include "host/study/questions.hpp"

#include <algorithm>
#include <cmath>

#include "host/study/limits.hpp"
#include "host/study/option_table.hpp"
#include "host/study/option_text.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

void check_names(std::string_view option, const std::vector<NamedExpression>& entries) {
  for (const auto& [name, expression] : entries) {
    const bool ambiguous = name.contains('=') || name.ends_with('<') || name.ends_with('>') || name.ends_with('!');
    if (name.empty() || !is_printable(name) || trim(name) != name || (ambiguous && !expression.empty())) {
      refuse_value(fmt::format("the name in {}", option), name, "one line of UTF-8 text with no '='");
    }
  }
}

void check_bins(std::string_view option, const HistogramSpec& histogram) {
  check_count(fmt::format("a {}'s number of bins", option), {nullptr, 1, kMostBins}, histogram.bins);
  if (!histogram.range) return;
  const auto [low, high] = *histogram.range;
  if (!(low < high) || !std::isnormal(high - low) || (histogram.log && low <= 0))
    refuse_value(option, to_text(histogram), histogram.log ? "finite, with 0 < LO < HI" : "finite, with LO < HI");
}

void check_quantiles(const Study& study) {
  check_count("the number of quantiles", {nullptr, 0, kMostQuantiles}, std::ssize(study.quantiles));
  for (const double level : study.quantiles) {
    if (std::isnan(level) || level < 0 || level > 1)
      refuse_value("a level in quantiles", fmt::to_string(level), "from 0 to 1");
    if (std::ranges::count(study.quantiles, level) > 1) refuse("quantiles lists {} twice", level);
  }
}

void check_record(Study& study) {
  if (study.record.empty()) return;
  if (study.record_every != 1) refuse("give only one of record and record_every");
  std::ranges::sort(study.record);
  study.record.erase(std::ranges::unique(study.record).begin(), study.record.end());
  check_count("the number of steps in record", {nullptr, 1, kMostListedRows}, std::ssize(study.record));
  for (const std::int64_t step : {study.record.front(), study.record.back()}) {
    if (step < 0 || step > study.steps)
      refuse_value("a step in record", std::to_string(step), fmt::format("from 0 to steps, which is {}", study.steps));
  }
}

void check_densities(const Study& study) {
  check_count("the number of densities", {nullptr, 0, kMostDensities}, std::ssize(study.density));
  for (const HistogramSpec& axis : density_axes_of(study)) {
    if (!axis.range) refuse("the density of {} needs a range", excerpt(axis.name));
    check_bins("density", axis);
  }
  for (const DensitySpec& density : study.density) {
    if (density.y) check_count("a density's number of bins", {nullptr, 1, kMostBins}, density.x.bins * density.y->bins);
    if (std::ranges::count(study.density, name_of(density), [](const DensitySpec& each) { return name_of(each); }) > 1)
      refuse("density names '{}' twice", excerpt(name_of(density)));
  }
}

void check_correlations(const Study& study) {
  check_count("the number of correlations", {nullptr, 0, kMostObservables}, std::ssize(study.correlate));
  std::int64_t all_lags = 0;
  for (const auto& [name, lags] : study.correlate) {
    check_count("the lags of " + excerpt(name), {nullptr, 1, kMostLags}, lags);
    if (lags >= study.steps - study.burn_in) {
      refuse("correlate asks for a lag of {}, which needs more steps than that after burn_in; this study has {}", lags,
             study.steps - study.burn_in);
    }
    if (std::ranges::count(study.correlate, name, &CorrelationSpec::name) > 1)
      refuse("correlate names '{}' twice", excerpt(name));
    all_lags += lags;
  }
  check_count("the lags of all correlations together", {nullptr, 0, kMostLags}, all_lags);
}

void check_burn_in(const Study& study) {
  const bool is_used = !study.average.empty() || !study.density.empty() || !study.correlate.empty();
  if (!is_used && study.burn_in > 0)
    refuse("burn_in applies to time averages, densities and correlations, and there is no average or either of those");
  if (is_used && study.burn_in >= study.steps) {
    refuse_value("burn_in", std::to_string(study.burn_in),
                 fmt::format("below steps, {}, to leave something to average", study.steps));
  }
}

}  // namespace

void check_questions(Study& study) {
  check_names("observe", study.observe);
  check_names("average", study.average);
  for (const auto& [option, name] : traced_names(study)) check_names(option, {{name}});
  for (const HistogramSpec& histogram : study.histogram) check_bins("histogram", histogram);
  check_quantiles(study);
  check_record(study);
  check_burn_in(study);
  check_densities(study);
  check_correlations(study);
}

std::string name_of(const DensitySpec& density) { return density.x.name + (density.y ? "," + density.y->name : ""); }

std::vector<HistogramSpec> density_axes_of(const Study& study) {
  std::vector<HistogramSpec> axes;
  for (const auto& [x, y] : study.density) {
    axes.push_back(x);
    if (y) axes.push_back(*y);
  }
  return axes;
}

std::vector<std::pair<std::string_view, std::string>> traced_names(const Study& study) {
  std::vector<std::pair<std::string_view, std::string>> names;
  for (const HistogramSpec& axis : density_axes_of(study)) names.emplace_back("density", axis.name);
  for (const CorrelationSpec& correlation : study.correlate) names.emplace_back("correlate", correlation.name);
  return names;
}

}  // namespace jostle
