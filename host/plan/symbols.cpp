#include "host/plan/symbols.hpp"

#include <algorithm>

#include "host/expression/algebra.hpp"
#include "host/study/limits.hpp"
#include "host/study/resolve.hpp"
#include "host/support/suggestion.hpp"
#include "host/support/text.hpp"
#include "jostle/compiled_gradient.hpp"

namespace jostle {

Symbols::Symbols(const Study& study, Recording& recording) : study_(study), recording_(recording) {
  int& dimensions = recording.dimensions;
  for (const auto& [option, text] : expressions_of(study)) count_coordinates(option, text);
  for (const StudyOption& option : study_option_table()) {
    const auto* field = std::get_if<SettingField>(&option.field);
    if (field == nullptr) continue;
    const Parameter::Value& value = (study.*field->member).value();
    if (const auto* list = std::get_if<std::vector<double>>(&value)) {
      if (list->size() > kMostDimensions) {
        refuse("{} lists {} values, one for each coordinate, and the limit is {} coordinates{}", option.about.name,
               list->size(), kMostDimensions, field->in_time ? "; for one at each step, use a Schedule" : "");
      }
      dimensions = std::max(dimensions, static_cast<int>(list->size()));
    }
  }
  if (study.functor) {
    if (dimensions > study.functor->dimensions) {
      refuse("the study has {} coordinates, and its functor has {}", dimensions, study.functor->dimensions);
    }
    dimensions = study.functor->dimensions;
  }
  if (dimensions > kMostDimensions)
    refuse("the study has {} coordinates; the limit is {}", dimensions, kMostDimensions);

  for (const auto& [name, value] : study.param) params_[name] = number(value, axis_of(study, name));
  for (const Axis& axis : study.sweep) {
    if (find_setting(axis.name) == nullptr) params_.try_emplace(axis.name, number(0, axis_of(study, axis.name)));
  }
  define("x", state(0));
  define("v", state(1));
}

const Syntax& Symbols::syntax_of(std::string_view option, const std::string& text) {
  const auto key = std::pair(std::string(option), text);
  if (!parsed_.contains(key)) parsed_.emplace(key, parse_expression(option, text));
  return parsed_.at(key);
}

void Symbols::count_coordinates(std::string_view option, const std::string& text) {
  const Syntax& syntax = syntax_of(option, text);
  recording_.dimensions = std::max(recording_.dimensions, syntax.entries);
  for (const Token& token : syntax.tokens) {
    if (token.kind == Token::Kind::name) mentioned_.insert(token.text);
    if (token.text != "x" || !token.index) continue;
    if (*token.index >= kMostDimensions) {
      syntax.refuse_at(token.offset,
                       fmt::format("the limit is {} coordinates, x[0] to x[{}]", kMostDimensions, kMostDimensions - 1));
    }
    recording_.dimensions = std::max(recording_.dimensions, *token.index + 1);
  }
}

Coordinates Symbols::state(int group) {
  Coordinates values;
  for (int i = 0; i < recording_.dimensions; ++i) {
    values.push_back(tape_.input(Op::state, group * recording_.dimensions + i, kOnState));
  }
  return values;
}

Value Symbols::draw(model::Law law, model::Purpose purpose, int index) {
  std::vector<model::Draw>& draws = recording_.draws;
  const model::u32 stream = model::stream_of(purpose, index);
  const auto position = std::ranges::find(draws, stream, &model::Draw::stream) - draws.begin();
  if (position == std::ssize(draws)) draws.push_back({law, stream});
  const bool of_start = purpose == model::Purpose::start;
  return tape_.input(of_start ? Op::start_draw : Op::draw, static_cast<int>(position), of_start ? kOnStart : kOnDraws);
}

Value Symbols::number(double value, int axis) {
  recording_.numbers.push_back({value, axis});
  return tape_.input(Op::setting, static_cast<int>(recording_.numbers.size()) - 1, axis >= 0 ? kOnCell : 0);
}

Coordinates Symbols::for_each_coordinate(std::string_view option, std::vector<Value> entries, bool is_list) const {
  if (is_list && std::ssize(entries) != recording_.dimensions) {
    refuse("{} lists {} value{}, and the study has {} coordinates", option, entries.size(),
           entries.size() == 1 ? "" : "s", recording_.dimensions);
  }
  entries.resize(recording_.dimensions, Value(entries.front()));
  return entries;
}

Coordinates Symbols::values_of(std::string_view name, const SettingField& field) {
  const Parameter::Value& value = (study_.*field.member).value();
  if (const int axis = axis_of(study_, name); axis >= 0) return for_each_coordinate(name, {number(0, axis)}, false);
  if (const auto* plain = std::get_if<double>(&value)) return for_each_coordinate(name, {number(*plain, -1)}, false);
  if (const auto* list = std::get_if<std::vector<double>>(&value)) {
    Coordinates values;
    for (const double entry : *list) values.push_back(number(entry, -1));
    return for_each_coordinate(name, values, true);
  }
  if (const auto* schedule = std::get_if<Parameter::Schedule>(&value)) {
    if (!field.in_time) refuse("{} cannot be a schedule; lr, beta and noise can", name);
    if (std::ssize(schedule->values) < std::max<std::int64_t>(study_.steps, 1)) {
      refuse("the schedule of {} has {} values, and the study has {} steps", name, schedule->values.size(),
             study_.steps);
    }
    recording_.schedules.push_back(schedule->values);
    const int index = static_cast<int>(recording_.schedules.size()) - 1;
    return for_each_coordinate(name, {tape_.input(Op::schedule, index, kOnTime)}, false);
  }
  std::vector<std::string> names = given_settings();
  names.emplace_back("steps");
  if (field.in_time) names.emplace_back("t");
  if (field.in_position) names.emplace_back("x");
  return read_coordinates(name, std::get<std::string>(value), names);
}

Coordinates Symbols::setting(const std::string& name) {
  if (!is_given(study_, name)) return {};
  if (settings_.contains(name)) return settings_[name];
  const SettingField& field = *find_setting(name);
  being_read_.push_back(name);
  Coordinates values = values_of(name, field);
  being_read_.pop_back();
  for (Value& value : values) {
    value = algebra::fuse(value);
    const Node node = value.node();
    if ((node.depends & kOnTime) != 0 && !field.in_time)
      refuse("{} cannot change with t, and it uses a setting that does", name);
    if (node.varies_by_trajectory() && !field.in_position)
      refuse("{} cannot change with x, and it uses a setting that does", name);
    if (!node.varies_by_trajectory())
      recording_.requirements.push_back({find_study_option(name)->about.name, field.rule, value.id});
    recording_.settings[name].push_back(value.id);
  }
  return settings_[name] = values;
}

std::vector<std::string> Symbols::given_settings() const {
  std::vector<std::string> names = setting_names();
  std::erase_if(names, [&](const std::string& name) { return !is_given(study_, name); });
  return names;
}

void Symbols::check_use_of_setting(const Syntax& syntax, const Token& token) const {
  if (const auto first = std::ranges::find(being_read_, token.text); first != being_read_.end()) {
    syntax.refuse_at(token.offset, fmt::format("the settings go round in a circle: {} uses {}",
                                               fmt::join(first, being_read_.end(), " uses "), token.text));
  }
  const bool has_spread =
      is_given(study_, "x0_spread") && (study_.x0_spread != Parameter(0) || axis_of(study_, "x0_spread") >= 0);
  if (token.text == "x0" && has_spread && find_setting(syntax.option) == nullptr && recording_.numerics > 1) {
    syntax.refuse_at(token.offset,
                     "beside x0_spread, x0 could be the setting or this trajectory's own start; for the setting, use a "
                     "param in both places");
  }
}

Value Symbols::look_up(const Syntax& syntax, const Token& token) {
  const std::string& name = token.text;
  const int index = token.index.value_or(0);
  if (name == "z" || name == "u") {
    if (index >= kMostDraws)
      syntax.refuse_at(token.offset, fmt::format("the limit is {} draws of each kind", kMostDraws));
    return name == "z" ? draw(model::Law::normal, model::Purpose::normal_draw, index)
                       : draw(model::Law::uniform, model::Purpose::uniform_draw, index);
  }
  if (name == "t" || params_.contains(name)) {
    if (token.index) syntax.refuse_at(token.offset, name + " is one number, and takes no index");
    return name == "t" ? time() : params_.at(name);
  }
  if (name == "steps") {
    if (!defined_.contains(name)) define(name, {number(static_cast<double>(study_.steps), -1)});
  } else if (find_setting(name) != nullptr) {
    check_use_of_setting(syntax, token);
    define(name, setting(name));
  }
  if (!defined_.contains(name)) syntax.refuse_at(token.offset, "a study that gives its gradient directly has no loss");
  const Coordinates& values = defined_.at(name);
  if (index >= std::ssize(values)) {
    syntax.refuse_at(token.offset, fmt::format("the last index of {} is {}", name, values.size() - 1));
  }
  const bool alike = name != "grad" && std::ranges::count(values, values[0]) == std::ssize(values);
  if (!token.index && values.size() > 1 && !alike) {
    syntax.refuse_at(token.offset, fmt::format("the study has {0} coordinates, so write {1}[0] to {1}[{2}]",
                                               values.size(), name, values.size() - 1));
  }
  return values[index];
}

std::vector<Value> Symbols::read(std::string_view option, const std::string& text, std::vector<std::string> names) {
  for (const auto& [name, value] : params_) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  const Scope scope{std::move(names),
                    [this](const Syntax& syntax, const Token& token) { return look_up(syntax, token); },
                    recording_.numerics};
  return bind(syntax_of(option, text), scope, tape_);
}

Coordinates Symbols::read_coordinates(std::string_view option, const std::string& text,
                                      std::vector<std::string> names) {
  return for_each_coordinate(option, read(option, text, std::move(names)), syntax_of(option, text).is_list);
}

Value Symbols::read_one(std::string_view option, const std::string& text, std::vector<std::string> names) {
  const Syntax& syntax = syntax_of(option, text);
  if (syntax.is_list) syntax.refuse_at(text.find('['), "this takes one expression, not a list");
  return read(option, text, std::move(names)).front();
}

void Symbols::check_all_params_used() const {
  for (const auto& [name, value] : params_) {
    if (mentioned_.contains(name)) continue;
    if (study_.param.contains(name)) refuse("param {} is in none of the study's expressions", name);
    if (std::ranges::count(study_options(), name, &Option::name) > 0) {
      refuse("{} cannot be swept; params can, and so can {}", name, fmt::join(setting_names(), ", "));
    }
    std::vector<std::string> known = setting_names();
    known.insert(known.end(), mentioned_.begin(), mentioned_.end());
    refuse("sweep names '{}', which is neither a setting of the model nor a param in an expression{}", excerpt(name),
           suggestion(name, known));
  }
}

}  // namespace jostle
