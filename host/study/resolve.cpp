#include "host/study/resolve.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/expression/bind.hpp"
#include "host/study/limits.hpp"
#include "host/study/option_table.hpp"
#include "host/study/option_text.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

void check_param_name(std::string_view option, const std::string& name) {
  const auto is_letter = [](char c) { return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); };
  const auto is_letter_or_digit = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_letter_or_digit)) {
    refuse_value(fmt::format("the name in {}", option), name, "letters, digits and _, starting with a letter");
  }
  static const std::set<std::string> variables{"x", "v", "t", "z", "u", "loss", "grad", "inf", "nan", "step", "count"};
  if (is_reserved(name) || variables.contains(name)) refuse("{} cannot name '{}', which is built in", option, name);
}

void check_params(const Study& study) {
  for (const auto& [name, value] : study.param) {
    check_param_name("param", name);
    if (!std::isfinite(value)) refuse_value("param " + name, fmt::to_string(value), "a finite number");
    if (name == "noise" || (find_setting(name) != nullptr && is_given(study, name))) {
      refuse("param cannot name '{}', which is a setting of this study", name);
    }
  }
}

void check_axis(const Study& study, const Axis& axis) {
  if (axis.values.empty()) refuse("the sweep of {} has no values", excerpt(axis.name));
  if (std::ranges::count(study.sweep, axis.name, &Axis::name) > 1) refuse("{} is swept twice", excerpt(axis.name));
  if (study.zip && axis.values.size() != study.sweep[0].values.size()) {
    refuse("zip needs sweeps of one length, but {} has {} values and {} has {}", excerpt(study.sweep[0].name),
           study.sweep[0].values.size(), excerpt(axis.name), axis.values.size());
  }
  const SettingField* setting = find_setting(axis.name);
  for (const double value : axis.values) {
    if (!std::isfinite(value) && (setting == nullptr || !setting->rule.holds(value)))
      refuse_value("swept " + excerpt(axis.name), fmt::to_string(value), "a finite number");
  }
  if (setting == nullptr) return check_param_name("sweep", axis.name);
  const Parameter& own = study.*setting->member;
  if (own.is_set() && !std::holds_alternative<double>(own.value())) {
    refuse("{} is swept, and is also a list or an expression; put a param in it, and sweep that", axis.name);
  }
}

void check_sweep(const Study& study) {
  if (study.zip && study.sweep.empty()) refuse("zip pairs the axes of a sweep, and there is no sweep");
  double cells = 1;
  for (const Axis& axis : study.sweep) {
    check_axis(study, axis);
    cells = (study.zip ? 1 : cells) * static_cast<double>(axis.values.size());
  }
  if (cells > kMostCells) refuse("the sweep has {} cells; the limit is {}", cells, kMostCells);
}

void check_names(std::string_view option, const std::vector<NamedExpression>& entries) {
  for (const auto& [name, expression] : entries) {
    const bool ambiguous =
        name.find('=') != std::string::npos || name.ends_with('<') || name.ends_with('>') || name.ends_with('!');
    if (name.empty() || !is_printable(name) || trim(name) != name || (ambiguous && !expression.empty())) {
      refuse_value(fmt::format("the name in {}", option), name, "one line of UTF-8 text with no '='");
    }
  }
}

void check_histograms(const Study& study) {
  for (const HistogramSpec& histogram : study.histogram) {
    check_count("a histogram's number of bins", {nullptr, 1, kMostBins}, histogram.bins);
    if (!histogram.range) continue;
    const auto [low, high] = *histogram.range;
    if (!(low < high) || !std::isnormal(high - low) || (histogram.log && low <= 0)) {
      refuse_value("histogram", to_text(histogram),
                   histogram.log ? "finite, with 0 < LO < HI" : "finite, with LO < HI");
    }
  }
}

void check_statistics(const Study& study) {
  check_names("observe", study.observe);
  check_names("average", study.average);
  check_histograms(study);
  check_count("the number of quantiles", {nullptr, 0, kMostQuantiles}, std::ssize(study.quantiles));
  for (const double level : study.quantiles) {
    if (std::isnan(level) || level < 0 || level > 1)
      refuse_value("a level in quantiles", fmt::to_string(level), "from 0 to 1");
    if (std::ranges::count(study.quantiles, level) > 1) refuse("quantiles lists {} twice", level);
  }
  if (study.average.empty() && study.burn_in > 0) refuse("burn_in applies to time averages, and there is no average");
  if (!study.average.empty() && study.burn_in >= study.steps) {
    refuse_value("burn_in", std::to_string(study.burn_in),
                 fmt::format("below steps, {}, to leave something to average", study.steps));
  }
}

bool is_mentioned(const Study& study, std::string_view name) {
  return std::ranges::any_of(expressions_of(study), [&](const auto& entry) {
    const std::vector<Token> tokens = parse_expression(entry.first, entry.second).tokens;
    return std::ranges::any_of(
        tokens, [&](const Token& token) { return token.kind == Token::Kind::name && token.text == name; });
  });
}

/// A setting that only some studies use: it gets its default there, and is an error elsewhere.
void apply_default(Study& study, std::string_view name, bool applies, std::string_view where, Parameter fallback = {}) {
  // Where there is no such setting, an expression that uses the name of a sweep means a param.
  if (const int axis = axis_of(study, name); !applies && axis >= 0 && is_mentioned(study, name))
    study.param.try_emplace(std::string(name), study.sweep[axis].values[0]);
  if (!applies && is_given(study, name)) refuse("{} applies only to {}", name, where);
  if (applies && !is_given(study, name) && fallback.is_set()) {
    if (study.param.contains(std::string(name)))
      refuse("param cannot name '{}', which is a setting of this study", name);
    study.*find_setting(name)->member = std::move(fallback);
  }
}

void complete_model(Study& study) {
  const int losses = (study.loss.empty() ? 0 : 1) + (study.gradient.empty() ? 0 : 1) + (study.functor ? 1 : 0);
  if (losses > 1) refuse("give only one of loss, gradient and a functor");
  apply_default(study, "curvature", losses == 0, "the built-in loss; with your own, use a param", 2.0);

  const auto not_to = [](std::string_view allowed, std::string_view chosen) {
    return fmt::format("{}, and this study has {}", allowed, chosen);
  };
  const std::string_view optimizer = name_of(study.optimizer);
  const std::string adams = not_to("the optimizers adam and adamw", optimizer);
  apply_default(study, "dampening", study.optimizer == Optimizer::momentum,
                not_to("the optimizer momentum", optimizer));
  apply_default(study, "nu", study.optimizer == Optimizer::qhm, not_to("the optimizer qhm", optimizer), 0.7);
  apply_default(study, "beta2", is_adam(study), adams, 0.999);
  apply_default(study, "eps", is_adam(study), adams, 1e-8);
  if (study.optimizer == Optimizer::adamw) apply_default(study, "weight_decay", true, "", 0.01);
  if (study.amsgrad && !is_adam(study)) refuse("amsgrad applies only to {}", adams);

  for (const auto& [law, shape] : {std::pair(Distribution::student, "dof"), std::pair(Distribution::stable, "alpha")}) {
    const bool chosen = study.distribution == law;
    apply_default(study, shape, chosen,
                  not_to(fmt::format("the distribution {}", name_of(law)), name_of(study.distribution)));
    if (chosen && !is_given(study, shape)) refuse("the distribution {} needs {}", name_of(law), shape);
  }
  if (study.bounds && !(study.bounds->low < study.bounds->high)) {
    refuse_value("bounds", to_text(*study.bounds), "LO:HI with LO below HI");
  }
}

}  // namespace

Study resolve(Study study) {
  for (const StudyOption& option : study_option_table()) {
    if (const auto* count = std::get_if<CountField>(&option.field)) {
      check_count(option.about.name, *count, study.*count->member);
    }
  }
  const Study defaults;
  for (const auto member : {&Study::lr, &Study::beta, &Study::x0, &Study::v0}) {
    if (!(study.*member).is_set()) study.*member = defaults.*member;
  }
  check_sweep(study);
  check_params(study);
  complete_model(study);
  check_statistics(study);
  return study;
}

std::vector<std::pair<std::string_view, std::string>> expressions_of(const Study& study) {
  std::vector<std::pair<std::string_view, std::string>> texts;
  for (const StudyOption& option : study_option_table()) {
    const auto* field = std::get_if<SettingField>(&option.field);
    if (field == nullptr) continue;
    if (const auto* text = std::get_if<std::string>(&(study.*field->member).value()))
      texts.emplace_back(option.about.name, *text);
  }
  for (const auto& [option, text] :
       {std::pair("loss", &study.loss), {"gradient", &study.gradient}, {"stop", &study.stop}}) {
    if (!text->empty()) texts.emplace_back(option, *text);
  }
  for (const auto& [option, entries] : {std::pair("observe", &study.observe), {"average", &study.average}}) {
    for (const auto& [name, expression] : *entries) texts.emplace_back(option, expression.empty() ? name : expression);
  }
  return texts;
}

int axis_of(const Study& study, std::string_view name) {
  const auto found = std::ranges::find(study.sweep, name, &Axis::name);
  return found == study.sweep.end() ? -1 : static_cast<int>(found - study.sweep.begin());
}

bool is_given(const Study& study, std::string_view setting) {
  // A param may borrow the name of a setting that the study does not use, such as alpha. A sweep then means the param.
  const bool swept = axis_of(study, setting) >= 0 && !study.param.contains(std::string(setting));
  return swept || (study.*find_setting(setting)->member).is_set();
}

bool is_adam(const Study& study) { return study.optimizer == Optimizer::adam || study.optimizer == Optimizer::adamw; }

}  // namespace jostle
