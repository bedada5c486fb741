#include "host/plan/symbols.hpp"

#include <algorithm>
#include <numeric>

#include "host/expression/algebra.hpp"
#include "host/expression/reductions.hpp"
#include "host/plan/dimensions.hpp"
#include "host/study/limits.hpp"
#include "host/study/resolve.hpp"
#include "host/support/each_of.hpp"
#include "host/support/suggestion.hpp"
#include "host/support/text.hpp"
#include "jostle/compiled_gradient.hpp"

namespace jostle {

using model::Purpose;

Symbols::Symbols(const Study& study, Recording& recording)
    : study_(study), recording_(recording), has_samples_(!study.data.empty() || !has_batches_of_one(study)) {
  const int dimensions = recording.dimensions = find_dimensions(
      study,
      [this](std::string_view option, const std::string& text) -> const Syntax& { return syntax_of(option, text); });
  for (const auto& [key, syntax] : parsed_) {
    for (const Token& token : syntax.tokens) {
      if (token.kind == Token::Kind::name) mentioned_.insert(token.text);
    }
  }
  for (const auto& [name, param] : study.param) {
    const auto* value = std::get_if<double>(&param.value());
    params_[name] =
        value == nullptr ? std::nullopt : std::optional<Quantity>({{constants_.number(*value, axis_of(study, name))}});
  }
  for (const Axis& axis : study.sweep) {
    if (!is_given(study, axis.name))
      params_.try_emplace(axis.name, Quantity{{constants_.number(0, axis_of(study, axis.name))}});
  }
  for (int i = 0; i < value_count(dimensions); ++i)
    defined_["x"].push_back(tape_.input(Op::state, i, kOnState, value_length(dimensions)));
}

const Syntax& Symbols::syntax_of(std::string_view option, const std::string& text) {
  const auto key = std::pair(std::string(option), text);
  if (!parsed_.contains(key)) parsed_.emplace(key, parse_option(option, text));
  return parsed_.at(key);
}

Value Symbols::draw(model::Law law, model::Purpose purpose, int index, int length) {
  std::vector<model::Draw>& draws = recording_.draws;
  const model::u32 stream = model::stream_of(purpose, index);
  const auto position = std::ranges::find(draws, stream, &model::Draw::stream) - draws.begin();
  if (position == std::ssize(draws)) draws.push_back({law, stream});
  const bool of_start =
      purpose == Purpose::start || purpose == Purpose::normal_in_start || purpose == Purpose::uniform_in_start;
  const bool of_sample = has_samples_ && (purpose == Purpose::normal_draw || purpose == Purpose::uniform_draw);
  return tape_.input(of_start ? Op::start_draw : Op::draw, static_cast<int>(position),
                     of_start ? kOnStart : kOnDraws | (of_sample ? kOnSample : 0), length);
}

void Symbols::require(std::string_view name, Rule rule, Value value) {
  if (value.node().varies_by_trajectory()) return;
  if (value.length() == 1) return recording_.requirements.push_back({std::string(name), rule, value.id});
  for (const Op extreme : {Op::smallest, Op::largest}) require(name, rule, algebra::reduce(extreme, value));
}

void Symbols::check_length(std::string_view option, std::size_t entries) const {
  if (std::cmp_equal(entries, recording_.dimensions)) return;
  refuse("{} lists {} value{}, and the study has {} coordinates", option, entries, entries == 1 ? "" : "s",
         recording_.dimensions);
}

Coordinates Symbols::values_of(std::string_view name, const SettingField& field) {
  const Parameter::Value& value = (study_.*field.member).value();
  const auto everywhere = [&](Value one) { return Coordinates(value_count(recording_.dimensions), one); };
  if (const int axis = axis_of(study_, name); axis >= 0) return everywhere(constants_.number(0, axis));
  if (name == "batch" && takes_all_rows(study_))
    return everywhere(number(static_cast<double>(study_.data.begin()->second.rows())));
  if (const auto* plain = std::get_if<double>(&value)) return everywhere(number(*plain));
  if (const auto* list = std::get_if<std::vector<double>>(&value)) {
    check_length(name, list->size());
    const auto bad = std::ranges::find_if_not(*list, [](double entry) { return std::isfinite(entry); });
    if (bad != list->end() && list->size() > kMostWrittenOut)
      refuse_value(fmt::format("entry {} of {}", bad - list->begin(), name), fmt::to_string(*bad), "a finite number");
    return constants_.vector(*list);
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
  const Quantity found = read(syntax, scope(std::move(names), field.is_start ? Place::start : Place::elsewhere));
  return found.length() == 1 && !found.bare_draw ? everywhere(found.entries[0])
                                                 : spread(syntax, found, recording_.dimensions);
}

Coordinates Symbols::setting(const std::string& name) {
  if (const auto known = recording_.settings.find(name); known != recording_.settings.end())
    return each_of(known->second, [&](int id) { return Value{&tape_, id}; });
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
    require(find_study_option(name)->about.name, field.rule, value);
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
  if (place == Place::sample) purpose = normal ? Purpose::normal_draw : Purpose::uniform_draw;
  if (place == Place::start) purpose = normal ? Purpose::normal_in_start : Purpose::uniform_in_start;
  // There are as many as are asked for, but an open end is that of x.
  const bool counts_from_end = token.index.value_or(0) < 0 || token.slice_end.value_or(0) < 0;
  const bool ends_with_x = counts_from_end || (token.is_slice && !token.slice_end);
  const Span picked = token.has_brackets()
                          ? picked_by(syntax, token, ends_with_x ? recording_.dimensions : kMostDimensions)
                          : Span{0, 1};
  const auto length = static_cast<int>(picked.size());
  Quantity draws;
  for (int i = 0; i < value_count(length); ++i) {
    draws.entries.push_back(draw(normal ? model::Law::normal : model::Law::uniform, purpose,
                                 static_cast<int>(picked.begin) + i, value_length(length)));
  }
  if (!token.has_brackets()) draws.bare_draw = token.offset;
  return draws;
}

void Symbols::refuse_circle(const Syntax& syntax, const Token& token) const {
  const auto first = std::ranges::find(being_read_, token.text);
  if (first == being_read_.end()) return;
  syntax.refuse_at(token.offset, fmt::format("the {} go round in a circle: {} uses {}",
                                             params_.contains(token.text) ? "params" : "settings",
                                             fmt::join(first, being_read_.end(), " uses "), token.text));
}

Quantity Symbols::param(const Syntax& syntax, const Token& token) {
  std::optional<Quantity>& known = params_.at(token.text);
  if (known) return *known;
  const Param::Value& value = study_.param.at(token.text).value();
  if (const auto* array = std::get_if<Array>(&value)) return known.emplace(constants_.of_param(*array));
  refuse_circle(syntax, token);
  being_read_.push_back(token.text);
  Quantity found = bind(syntax_of("param", std::get<std::string>(value)), scope({}), tape_);
  being_read_.pop_back();
  constexpr Rule kFinite{"finite", std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max()};
  for (Value& entry : found.entries) {
    entry = algebra::fuse(entry);
    require("param " + token.text, kFinite, entry);
    // So it gives the bits that an array of its values would.
    entry = algebra::opaque(entry);
  }
  return known.emplace(found);
}

Quantity Symbols::look_up_setting(const Syntax& syntax, const Token& token, Place place) {
  const std::string& name = token.text;
  refuse_circle(syntax, token);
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
  if (is_one_number && !token.has_brackets()) return {{values.front()}};
  return indexed(syntax, token, {spread(std::move(values), recording_.dimensions)});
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
    const Quantity whole = name == "t" ? Quantity{{tape_.input(Op::time, 0, kOnTime)}} : param(syntax, token);
    if (token.has_brackets() && !whole.matrix && whole.length() == 1)
      syntax.refuse_at(token.offset, name + " is one number, and takes no index");
    return indexed(syntax, token, whole);
  }
  if (study_.data.contains(name) && place != Place::preset) {
    if (place != Place::sample)
      syntax.refuse_at(token.offset, name + " is a row of data, which only the loss or the gradient can use");
    return indexed(syntax, token, {constants_.row_of(study_.data.at(name))});
  }
  if (name == "i" && !defined_.contains(name)) {
    std::vector<double> indices(recording_.dimensions);
    std::ranges::iota(indices, 0);
    define(name, constants_.vector(indices));
  }
  if (is_given(study_, name)) return look_up_setting(syntax, token, place);
  if (name == "steps" && !defined_.contains(name)) define(name, {number(static_cast<double>(study_.steps))});
  return indexed(syntax, token, {definition(syntax, token)});
}

Quantity Symbols::at_point(const Syntax& syntax, const Token& token, const Quantity& point) {
  Coordinates x = spread(syntax, point, recording_.dimensions, token.offset);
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
    if (std::ranges::contains(names, name)) scope.functions_of_position.emplace_back(name);
  }
  for (const auto& [name, value] : params_) {
    if (!std::ranges::contains(names, name)) names.push_back(name);
  }
  for (const auto& [name, array] : study_.data) names.push_back(name);
  if (!std::ranges::contains(names, "i")) names.emplace_back("i");
  scope.names = std::move(names);
  return scope;
}

Quantity Symbols::read(const Syntax& syntax, const Scope& scope) {
  Quantity value = bind(syntax, scope, tape_);
  if (syntax.is_list) check_length(syntax.option, value.length());
  return value;
}

Value Symbols::read_one(const Syntax& syntax, const Scope& scope) {
  if (syntax.is_list) syntax.refuse_at(syntax.text.find('['), "this takes one expression, not a list");
  const Quantity value = read(syntax, scope);
  if (value.length() > 1) {
    syntax.refuse_at(0, fmt::format("this must be one number, and it has one for each of the {} coordinates; reduce "
                                    "it with sum, mean, dot or norm, or write x[0] to x[{}]",
                                    value.length(), value.length() - 1));
  }
  return value.entries.front();
}

void Symbols::check_all_params_used() const {
  for (const auto& [name, array] : study_.data) {
    if (!mentioned_.contains(name)) refuse("data {} is in neither the loss nor the gradient", name);
  }
  for (const auto& [name, value] : params_) {
    if (mentioned_.contains(name)) continue;
    if (study_.param.contains(name)) refuse("param {} is in none of the study's expressions", name);
    if (std::ranges::contains(study_options(), name, &Option::name)) {
      refuse("{} cannot be swept; params can, and so can {}", name, fmt::join(setting_names(), ", "));
    }
    std::vector<std::string> known = setting_names();
    known.append_range(mentioned_);
    refuse("sweep names '{}', which is neither a setting of the model nor a param in an expression{}", excerpt(name),
           suggestion(name, known));
  }
}

}  // namespace jostle
