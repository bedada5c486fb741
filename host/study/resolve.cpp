#include "host/study/resolve.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/expression/bind.hpp"
#include "host/study/exits.hpp"
#include "host/study/limits.hpp"
#include "host/study/option_table.hpp"
#include "host/study/option_text.hpp"
#include "host/study/questions.hpp"
#include "host/study/update_rule.hpp"
#include "host/support/each_of.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

void check_spelling(std::string_view option, const std::string& name) {
  const auto is_letter = [](char c) { return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); };
  const auto is_letter_or_digit = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_letter_or_digit)) {
    refuse_value(fmt::format("the name in {}", option), name, "letters, digits and _, starting with a letter");
  }
}

void check_param_name(std::string_view option, const std::string& name) {
  check_spelling(option, name);
  static const std::set<std::string> variables{"x", "v", "t", "z", "u", "loss", "grad", "inf", "nan", "step", "count"};
  if (is_reserved(name) || variables.contains(name)) refuse("{} cannot name '{}', which is built in", option, name);
}

void check_params(const Study& study) {
  for (const auto& [name, value] : study.param) {
    check_param_name("param", name);
    if (const auto* number = std::get_if<double>(&value.value()); number != nullptr && !std::isfinite(*number))
      refuse_value("param " + name, fmt::to_string(*number), "a finite number");
    if (const auto* array = std::get_if<Array>(&value.value())) {
      check_count("the size of param " + name, {nullptr, 1, kMostParamEntries}, std::ssize(array->values()));
      check_count("the length of param " + name, {nullptr, 1, kMostDimensions},
                  static_cast<std::int64_t>(array->rows()));
    }
    if (name == "noise" || is_given(study, name)) {
      refuse("param cannot name '{}', which is a setting of this study", name);
    }
  }
}

void check_data(const Study& study) {
  if (study.data.empty() && (study.order != Order::replace || takes_all_rows(study)))
    refuse("{} applies only to a study with data", takes_all_rows(study) ? "a batch of all" : "order");
  if (study.data.empty()) return;
  if (study.loss.empty() && study.gradient.empty()) refuse("data needs a loss or a gradient that uses it");
  if (takes_all_rows(study) && study.order != Order::replace && study.order != Order::cyclic)
    refuse("a batch of all takes the rows as they stand, so it has no order");
  const auto& [first_name, first] = *study.data.begin();
  for (const auto& [name, array] : study.data) {
    check_param_name("data", name);
    if (name == "noise" || is_given(study, name) || study.param.contains(name) || axis_of(study, name) >= 0)
      refuse("data cannot name '{}', which is a setting or a param of this study", name);
    if (array.rows() != first.rows())
      refuse("data {} has {} rows, and {} has {}", first_name, first.rows(), name, array.rows());
  }
}

bool is_all(const Parameter& batch) {
  const auto* text = std::get_if<std::string>(&batch.value());
  return text != nullptr && lower_case(*text) == "all";
}

void check_axis(const Study& study, const Axis& axis) {
  if (axis.values.empty()) refuse("the sweep of {} has no values", excerpt(axis.name));
  if (std::ranges::count(study.sweep, axis.name, &Axis::name) > 1) refuse("{} is swept twice", excerpt(axis.name));
  if (study.zip && axis.values.size() != study.sweep[0].values.size()) {
    refuse("zip needs sweeps of one length, but {} has {} values and {} has {}", excerpt(study.sweep[0].name),
           study.sweep[0].values.size(), excerpt(axis.name), axis.values.size());
  }
  const SettingField* setting = is_given(study, axis.name) ? find_setting(axis.name) : nullptr;
  for (const double value : axis.values) {
    if (!std::isfinite(value) && (setting == nullptr || !setting->rule.holds(value)))
      refuse_value("swept " + excerpt(axis.name), fmt::to_string(value), "a finite number");
  }
  if (study.param.contains(axis.name) && !std::holds_alternative<double>(study.param.at(axis.name).value()))
    refuse("{} is swept, and is also an array or an expression; sweep a number that it is made from", axis.name);
  if (setting == nullptr) return check_param_name("sweep", axis.name);
  const Parameter& own = study.*setting->member;
  if (axis.name == "batch" && is_all(own)) return;
  if (own.is_set() && !std::holds_alternative<double>(own.value())) {
    refuse("{} is swept, and is also a list or an expression; put a param in it, and sweep that", axis.name);
  }
}

void check_sweep(const Study& study) {
  if (study.zip && study.sweep.empty()) refuse("zip pairs the axes of a sweep, and there is no sweep");
  if (study.independent && study.sweep.empty())
    refuse("independent parts the noise of a sweep's cells, and there is no sweep");
  double cells = 1;
  for (const Axis& axis : study.sweep) {
    check_axis(study, axis);
    cells = (study.zip ? 1 : cells) * static_cast<double>(axis.values.size());
  }
  if (cells > kMostCells) refuse("the sweep has {} cells; the limit is {}", cells, kMostCells);
}

void check_states(const Study& study) {
  check_count("the number of states", {nullptr, 0, kMostStates}, std::ssize(study.state));
  const Preset* preset = preset_of(study);
  for (const auto& [name, start] : study.state) {
    check_spelling("state", name);
    check_count("the length of a state's name", {nullptr, 1, kLongestStateName}, std::ssize(name));
    if (name == "x" || name == "v") refuse("state cannot name {0}, which is built in and starts at {0}0", name);
    std::string_view meaning = meaning_of_taken_name(study, name);
    if (name == "stop_step" || name == "exit") meaning = "a field of the final states";
    if (preset != nullptr && std::ranges::contains(preset->state, name)) meaning = "a state of the optimizer";
    if (!meaning.empty()) refuse("state cannot name {}, which is {}", name, meaning);
    if (std::ranges::count(study.state, name, &NamedExpression::name) > 1) refuse("state names {} twice", name);
  }
}

void check_exits(const Study& study) {
  const std::vector<NamedExpression> exits = exits_of(study);
  check_count("the number of exits", {nullptr, 0, kMostExits}, std::ssize(exits));
  for (const auto& [name, condition] : exits) {
    const bool is_variable = name == "x" || name == "v" || name.ends_with(']') || name.ends_with(')') ||
                             std::ranges::contains(study.state, name, &NamedExpression::name);
    const std::string_view meaning = is_variable ? "part of the model" : meaning_of_taken_name(study, name);
    if (!meaning.empty() && name != "stop") {
      refuse("stop cannot name an exit {0}, which is {1}; to test for equality, write {0}=={2}", excerpt(name), meaning,
             excerpt(condition));
    }
    check_spelling("stop", name);
    if (std::ranges::count(exits, name, &NamedExpression::name) > 1) refuse("stop names {} twice", excerpt(name));
  }
}

void check_rare(const Study& study) {
  if (study.rare.empty() && !study.score.empty()) refuse("score applies only to a rare exit; name one with rare");
  if (study.rare.empty()) return;
  if (study.stop.empty()) refuse("rare names an exit, and the study has no stop");
  if (rare_exit_of(study) < 0) {
    const std::vector<std::string> names = each_of(exits_of(study), &NamedExpression::name);
    refuse_value("rare", study.rare, fmt::format("the name of an exit: {}", fmt::join(names, ", ")));
  }
  if (study.trajectories < kFewestRepeats * kWalkers) {
    refuse_value("trajectories", std::to_string(study.trajectories),
                 fmt::format("at least {} under rare, whose standard error needs {} repeats of {} walkers",
                             kFewestRepeats * kWalkers, kFewestRepeats, kWalkers));
  }
  if (study.order != Order::replace)
    refuse("under rare, copies of a walker go on with new rows, so order must be replace");
  if (study.precision == Precision::float32 && study.steps > kMostRareStepsInSingle)
    refuse_value("steps", std::to_string(study.steps),
                 fmt::format("at most {} under rare in single precision", kMostRareStepsInSingle));
}

/// A study has one of these only if its rule reads it.
constexpr std::string_view kSettingsOfRules[] = {"dampening", "nu", "beta2", "eps", "temperature", "friction"};

/// Empty if the study can use the option, and otherwise what can.
std::string where_it_applies_instead(const Study& study, std::string_view name) {
  if (name == "curvature") {
    const bool built_in = study.loss.empty() && study.gradient.empty() && !study.functor;
    return built_in ? "" : "the built-in loss; with your own, use a param";
  }
  // A sweep of this name that the expressions read is a param, unless the study shows otherwise.
  if (name == "batch") return study.batch.is_set() || !study.data.empty() || !is_mentioned(study, name) ? "" : "data";
  if (name == "dof" || name == "alpha") {
    const Distribution law = name == "dof" ? Distribution::student : Distribution::stable;
    if (study.distribution == law) return {};
    return fmt::format("the distribution {}, and this study has {}", name_of(law), name_of(study.distribution));
  }
  if (name != "amsgrad" && !std::ranges::contains(kSettingsOfRules, name)) return {};
  const std::vector<std::string_view> users = optimizers_using(name);
  if (study.update.empty() ? std::ranges::contains(users, name_of(study.optimizer)) : rule_reads_setting(study, name))
    return {};
  return fmt::format("the optimizer{} {}, and this study has {}", users.size() > 1 ? "s" : "", fmt::join(users, ", "),
                     study.update.empty() ? name_of(study.optimizer) : "an update that does not read it");
}

void check_applies(const Study& study, std::string_view name) {
  const std::string where = where_it_applies_instead(study, name);
  if (!where.empty()) refuse("{} applies only to {}", name, where);
}

void fill_in_default(Study& study, std::string_view name) {
  if (is_given(study, name)) return;
  if (study.param.contains(std::string(name))) refuse("param cannot name '{}', which is a setting of this study", name);
  Parameter& value = study.*find_setting(name)->member;
  value = read_number(find_study_option(name)->about.default_value).value_or(0);
  if (const Preset* preset = preset_of(study)) {
    for (const auto& [setting, number] : preset->settings) {
      if (setting == name) value = number;
    }
  }
}

void complete_model(Study& study) {
  const int losses = (study.loss.empty() ? 0 : 1) + (study.gradient.empty() ? 0 : 1) + (study.functor ? 1 : 0);
  if (losses > 1) refuse("give only one of loss, gradient and a functor");
  if (!study.update.empty() && study.optimizer != Study{}.optimizer) refuse("give only one of optimizer and update");
  for (const StudyOption& option : study_option_table()) {
    const std::string_view name = option.about.name;
    const auto* field = std::get_if<SettingField>(&option.field);
    if (field == nullptr) continue;
    // Where there is no such setting, an expression that uses the name of a sweep means a param.
    if ((study.*field->member).is_set() || (axis_of(study, name) >= 0 && !is_mentioned(study, name)))
      check_applies(study, name);
  }
  if (study.amsgrad) check_applies(study, "amsgrad");

  if (losses == 0) fill_in_default(study, "curvature");
  const std::shared_ptr<const Syntax> rule = rule_of(study);
  std::set<std::string_view> read;
  for (const Token& token : rule->tokens) {
    const std::string_view name = token.text;
    if (name == "weight_decay" || std::ranges::contains(kSettingsOfRules, name)) read.insert(name);
  }
  for (const std::string_view name : read) {
    if (rule_reads_setting(study, name)) fill_in_default(study, name);
  }
  for (const auto& [law, shape] : {std::pair(Distribution::student, "dof"), std::pair(Distribution::stable, "alpha")}) {
    if (study.distribution == law && !is_given(study, shape))
      refuse("the distribution {} needs {}", name_of(law), shape);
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
  check_count("dimensions", {nullptr, 0, kMostDimensions}, study.dimensions);
  static const Study defaults;
  for (const auto member : {&Study::lr, &Study::beta, &Study::x0, &Study::v0}) {
    if (!(study.*member).is_set()) study.*member = defaults.*member;
  }
  check_sweep(study);
  check_params(study);
  complete_model(study);
  check_data(study);
  check_states(study);
  check_questions(study);
  check_exits(study);
  check_rare(study);
  return study;
}

std::vector<std::pair<std::string_view, std::string>> expressions_of(const Study& study) {
  std::vector<std::pair<std::string_view, std::string>> texts;
  for (const StudyOption& option : study_option_table()) {
    const auto* field = std::get_if<SettingField>(&option.field);
    if (field == nullptr || (field->member == &Study::batch && is_all(study.batch))) continue;
    if (const auto* text = std::get_if<std::string>(&(study.*field->member).value()))
      texts.emplace_back(option.about.name, *text);
  }
  for (const auto& [name, value] : study.param) {
    if (const auto* text = std::get_if<std::string>(&value.value())) texts.emplace_back("param", *text);
  }
  for (const auto& [option, text] : {std::pair("loss", &study.loss),
                                     {"gradient", &study.gradient},
                                     {"score", &study.score},
                                     {"update", &study.update}}) {
    if (!text->empty()) texts.emplace_back(option, *text);
  }
  for (const auto& [option, entries] : {std::pair("observe", &study.observe), {"average", &study.average}}) {
    for (const auto& [name, expression] : *entries) texts.emplace_back(option, expression.empty() ? name : expression);
  }
  for (const auto& [option, name] : traced_names(study)) {
    // The name of an observable, or of an entry of one, need not be an expression.
    const auto names_it = [&](const NamedExpression& each) {
      return !each.expression.empty() && (name == each.name || name.starts_with(each.name + "["));
    };
    if (std::ranges::none_of(study.observe, names_it) && !name.contains(")[")) texts.emplace_back(option, name);
  }
  for (const auto& [name, condition] : exits_of(study)) texts.emplace_back("stop", condition);
  for (const auto& [name, start] : study.state) {
    if (!start.empty()) texts.emplace_back("state", start);
  }
  return texts;
}

Syntax parse_option(std::string_view option, std::string_view text) {
  return option == "update" ? parse_rule(option, text) : parse_expression(option, text);
}

bool is_mentioned(const Study& study, std::string_view name) {
  return std::ranges::any_of(expressions_of(study), [&](const auto& entry) {
    return std::ranges::any_of(parse_option(entry.first, entry.second).tokens, [&](const Token& token) {
      return token.text == name && token.kind != Token::Kind::assignment;
    });
  });
}

bool has_values_of_data(const Study& study) {
  return std::ranges::none_of(study.data, [](const auto& entry) { return entry.second.values().empty(); });
}

bool takes_all_rows(const Study& study) {
  return is_all(study.batch) && !std::ranges::contains(study.sweep, "batch", &Axis::name);
}

bool has_batches_of_one(const Study& study) {
  return !is_given(study, "batch") || (study.batch == Parameter(1) && axis_of(study, "batch") < 0);
}

int axis_of(const Study& study, std::string_view name) {
  const auto found = std::ranges::find(study.sweep, name, &Axis::name);
  return found == study.sweep.end() ? -1 : static_cast<int>(found - study.sweep.begin());
}

bool is_zero_everywhere(const Study& study, std::string_view setting) {
  return axis_of(study, setting) < 0 && study.*find_setting(setting)->member == Parameter(0);
}

bool is_given(const Study& study, const StudyOption& option) {
  const auto* field = std::get_if<SettingField>(&option.field);
  if (field == nullptr) return false;
  if ((study.*field->member).is_set()) return true;
  // A param may borrow the name of a setting that the study does not use, such as alpha. A sweep then means the param.
  const std::string_view name = option.about.name;
  return axis_of(study, name) >= 0 && !study.param.contains(std::string(name)) &&
         where_it_applies_instead(study, name).empty();
}

bool is_given(const Study& study, std::string_view name) {
  const StudyOption* option = find_study_option(name);
  return option != nullptr && is_given(study, *option);
}

std::string_view meaning_of_taken_name(const Study& study, const std::string& name) {
  static const std::set<std::string> built_in{"t", "z", "u", "g", "grad", "loss", "steps", "inf", "nan"};
  if (is_reserved(name) || built_in.contains(name)) return "built in";
  if (is_given(study, name) || name == "noise") return "a setting of this study";
  if (study.param.contains(name)) return "a param";
  if (study.data.contains(name)) return "data";
  return axis_of(study, name) >= 0 ? "swept, and so a param" : "";
}

}  // namespace jostle
