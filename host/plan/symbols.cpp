#include "host/plan/symbols.hpp"

#include <algorithm>

#include "host/expression/algebra.hpp"
#include "host/study/limits.hpp"
#include "host/study/resolve.hpp"
#include "host/support/suggestion.hpp"
#include "host/support/text.hpp"
#include "jostle/compiled_gradient.hpp"

namespace jostle {

using model::Purpose;

Symbols::Symbols(const Study& study, Recording& recording) : study_(study), recording_(recording) {
  int& dimensions = recording.dimensions;
  for (const auto& [option, text] : expressions_of(study)) count_coordinates(syntax_of(option, text));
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
  if (study.dimensions > 0) {
    if (dimensions > study.dimensions)
      refuse("dimensions is {}, and the study's lists and indices need {}", study.dimensions, dimensions);
    if (study.functor && study.functor->dimensions != study.dimensions)
      refuse("dimensions is {}, and the functor has {}", study.dimensions, study.functor->dimensions);
    dimensions = static_cast<int>(study.dimensions);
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
    if (!is_given(study, axis.name)) params_.try_emplace(axis.name, number(0, axis_of(study, axis.name)));
  }
  for (int i = 0; i < dimensions; ++i) defined_["x"].push_back(tape_.input(Op::state, i, kOnState));
}

const Syntax& Symbols::syntax_of(std::string_view option, const std::string& text) {
  const auto key = std::pair(std::string(option), text);
  if (!parsed_.contains(key)) parsed_.emplace(key, parse_option(option, text));
  return parsed_.at(key);
}

void Symbols::count_coordinates(const Syntax& syntax) {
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

Value Symbols::draw(model::Law law, model::Purpose purpose, int index) {
  std::vector<model::Draw>& draws = recording_.draws;
  const model::u32 stream = model::stream_of(purpose, index);
  const auto position = std::ranges::find(draws, stream, &model::Draw::stream) - draws.begin();
  if (position == std::ssize(draws)) draws.push_back({law, stream});
  const bool of_start =
      purpose == Purpose::start || purpose == Purpose::normal_in_start || purpose == Purpose::uniform_in_start;
  return tape_.input(of_start ? Op::start_draw : Op::draw, static_cast<int>(position), of_start ? kOnStart : kOnDraws);
}

Value Symbols::number(double value, int axis) {
  recording_.numbers.push_back({value, axis});
  return tape_.input(Op::setting, static_cast<int>(recording_.numbers.size()) - 1, axis >= 0 ? kOnCell : 0);
}

void Symbols::check_length(std::string_view option, std::size_t entries) const {
  if (std::cmp_equal(entries, recording_.dimensions)) return;
  refuse("{} lists {} value{}, and the study has {} coordinates", option, entries, entries == 1 ? "" : "s",
         recording_.dimensions);
}

Coordinates Symbols::values_of(std::string_view name, const SettingField& field) {
  const Parameter::Value& value = (study_.*field.member).value();
  const auto everywhere = [&](Value one) { return Coordinates(recording_.dimensions, one); };
  if (const int axis = axis_of(study_, name); axis >= 0) return everywhere(number(0, axis));
  if (const auto* plain = std::get_if<double>(&value)) return everywhere(number(*plain, -1));
  if (const auto* list = std::get_if<std::vector<double>>(&value)) {
    check_length(name, list->size());
    Coordinates values;
    for (const double entry : *list) values.push_back(number(entry, -1));
    return values;
  }
  if (const auto* schedule = std::get_if<Parameter::Schedule>(&value)) {
    if (!field.in_time) refuse("{} cannot be a schedule; lr, beta, noise and temperature can", name);
    if (std::ssize(schedule->values) < std::max<std::int64_t>(study_.steps, 1)) {
      refuse("the schedule of {} has {} values, and the study has {} steps", name, schedule->values.size(),
             study_.steps);
    }
    recording_.schedules.push_back(schedule->values);
    const int index = static_cast<int>(recording_.schedules.size()) - 1;
    return everywhere(tape_.input(Op::schedule, index, kOnTime));
  }
  std::vector<std::string> names = given_settings();
  names.emplace_back("steps");
  if (field.in_time) names.emplace_back("t");
  if (field.in_position) names.emplace_back("x");
  if (field.is_start) names.insert(names.end(), {"z", "u"});
  const Syntax& syntax = syntax_of(name, std::get<std::string>(value));
  return spread(syntax, read(syntax, scope(std::move(names), field.is_start ? Place::start : Place::gradient)),
                recording_.dimensions);
}

Coordinates Symbols::setting(const std::string& name) {
  if (const auto known = recording_.settings.find(name); known != recording_.settings.end()) {
    Coordinates values;
    for (const int id : known->second) values.push_back({&tape_, id});
    return values;
  }
  if (!is_given(study_, name)) return {};
  const SettingField& field = *find_setting(name);
  being_read_.push_back(name);
  Coordinates values = values_of(name, field);
  being_read_.pop_back();
  for (Value& value : values) {
    value = algebra::fuse(value);
    const Node node = value.node();
    if ((node.depends & kOnTime) != 0 && !field.in_time)
      refuse("{} cannot change with t, and it uses a setting that does", name);
    if ((node.depends & kOnState) != 0 && !field.in_position)
      refuse("{} cannot change with x, and it uses a setting that does", name);
    if (!node.varies_by_trajectory())
      recording_.requirements.push_back({find_study_option(name)->about.name, field.rule, value.id});
    recording_.settings[name].push_back(value.id);
  }
  return values;
}

std::vector<std::string> Symbols::given_settings() const {
  std::vector<std::string> names;
  names.reserve(study_option_table().size());
  for (const StudyOption& option : study_option_table()) {
    if (is_given(study_, option)) names.emplace_back(option.about.name);
  }
  return names;
}

Quantity Symbols::look_up_draw(const Syntax& syntax, const Token& token, Place place) {
  const bool normal = token.text == "z";
  Purpose purpose = normal ? Purpose::normal_in_rule : Purpose::uniform_in_rule;
  if (place == Place::gradient) purpose = normal ? Purpose::normal_draw : Purpose::uniform_draw;
  if (place == Place::start) purpose = normal ? Purpose::normal_in_start : Purpose::uniform_in_start;
  const int first = token.index.value_or(0);
  if (first >= kMostDraws)
    syntax.refuse_at(token.offset, fmt::format("the limit is {} draws of each kind", kMostDraws));
  Quantity draws;
  for (int i = 0; i < (token.every_entry ? recording_.dimensions : 1); ++i)
    draws.entries.push_back(draw(normal ? model::Law::normal : model::Law::uniform, purpose, first + i));
  if (!token.index && !token.every_entry) draws.bare_draw = token.offset;
  return draws;
}

Quantity Symbols::look_up_setting(const Syntax& syntax, const Token& token, Place place) {
  const std::string& name = token.text;
  if (const auto first = std::ranges::find(being_read_, name); first != being_read_.end()) {
    syntax.refuse_at(token.offset, fmt::format("the settings go round in a circle: {} uses {}",
                                               fmt::join(first, being_read_.end(), " uses "), name));
  }
  Coordinates values = setting(name);
  if (place != Place::start &&
      std::ranges::any_of(values, [](Value value) { return (value.node().depends & kOnStart) != 0; })) {
    syntax.refuse_at(token.offset,
                     fmt::format("{0} is random, and is not kept; keep it in a state, as in start={0}", name));
  }
  const SettingField* user = find_setting(syntax.option);
  if (name == "x0" && (user == nullptr || user->in_position) && is_given(study_, "x0_spread") &&
      (study_.x0_spread != Parameter(0) || axis_of(study_, "x0_spread") >= 0) && recording_.numerics > 1) {
    syntax.refuse_at(token.offset,
                     "beside x0_spread, x0 could be the setting or this trajectory's own start; for the setting, use a "
                     "param in both places, and for the start a state, as in start=x");
  }
  const bool is_one_number = std::ranges::count(values, values.front()) == std::ssize(values);
  if (is_one_number && !token.index && !token.every_entry) values.resize(1);
  return indexed(syntax, token, {std::move(values)});
}

const Coordinates& Symbols::definition(const Syntax& syntax, const Token& token) const {
  const auto found = defined_.find(token.text);
  if (found == defined_.end()) syntax.refuse_at(token.offset, "a study that gives its gradient directly has no loss");
  return found->second;
}

Quantity Symbols::look_up(const Syntax& syntax, const Token& token, Place place) {
  const std::string& name = token.text;
  if (name == "z" || name == "u") return look_up_draw(syntax, token, place);
  if (name == "t" || (params_.contains(name) && place != Place::preset)) {
    if (token.index || token.every_entry) syntax.refuse_at(token.offset, name + " is one number, and takes no index");
    return {{name == "t" ? tape_.input(Op::time, 0, kOnTime) : params_.at(name)}};
  }
  if (is_given(study_, name)) return look_up_setting(syntax, token, place);
  if (name == "steps" && !defined_.contains(name)) define(name, {number(static_cast<double>(study_.steps), -1)});
  return indexed(syntax, token, {definition(syntax, token)});
}

Quantity Symbols::at_point(const Syntax& syntax, const Token& token, const Quantity& point) {
  Coordinates x = spread(syntax, point, recording_.dimensions);
  for (Value& entry : x) entry = algebra::fuse(entry);
  Quantity values{definition(syntax, token)};
  if (study_.functor && x != position())
    syntax.refuse_at(token.offset,
                     "a functor gives the gradient only where the step began; give a loss or a gradient as text");
  for (Value& entry : values.entries) entry = algebra::opaque(with_state(entry, x));
  return values;
}

Scope Symbols::scope(std::vector<std::string> names, Place place) {
  Scope scope{
      .value_of = [this, place](const Syntax& syntax, const Token& token) { return look_up(syntax, token, place); },
      .value_at = [this](const Syntax& syntax, const Token& token,
                         const Quantity& point) { return at_point(syntax, token, point); },
      .numerics = recording_.numerics,
      .single = study_.precision == Precision::float32,
      .dimensions = recording_.dimensions};
  for (const std::string_view name : {"g", "grad", "loss"}) {
    if (std::ranges::count(names, name) > 0) scope.functions_of_position.emplace_back(name);
  }
  for (const auto& [name, value] : params_) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  scope.names = std::move(names);
  return scope;
}

Quantity Symbols::read(const Syntax& syntax, const Scope& scope) {
  Quantity value = bind(syntax, scope, tape_);
  if (syntax.is_list) check_length(syntax.option, value.entries.size());
  return value;
}

Value Symbols::read_one(const Syntax& syntax, const Scope& scope) {
  if (syntax.is_list) syntax.refuse_at(syntax.text.find('['), "this takes one expression, not a list");
  const Quantity value = read(syntax, scope);
  if (value.entries.size() > 1) {
    syntax.refuse_at(0, fmt::format("this must be one number, and it has one for each of the {} coordinates; reduce "
                                    "it with sum, mean, dot or norm, or write x[0] to x[{}]",
                                    value.entries.size(), value.entries.size() - 1));
  }
  return value.entries.front();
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
