#include "host/study/option_table.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "host/expression/bind.hpp"
#include "host/study/exits.hpp"
#include "host/study/limits.hpp"
#include "host/study/option_text.hpp"
#include "host/support/each_of.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/suggestion.hpp"
#include "host/support/text.hpp"
#include "jostle/optimizers.hpp"

namespace jostle {
namespace {

using Kind = Option::Kind;
using Text = std::string_view;

using Limits = std::numeric_limits<double>;

constexpr Rule kFinite{"a finite number", Limits::lowest(), Limits::max()};
constexpr Rule kNotNegative{"a finite number, 0 or more", 0, Limits::max()};
constexpr Rule kPositive{"a finite number above 0", Limits::denorm_min(), Limits::max()};
constexpr Rule kLimit{"a number above 0, or inf", Limits::denorm_min(), Limits::infinity()};
constexpr Rule kFraction{"a number from 0 to 1", 0, 1};
constexpr Rule kBelowOne{"a number from 0 to below 1", 0, kLargestBelowOne};
constexpr Rule kBatchSize{"a whole number from 1 to 16777216, or all", 1, kMostDataRows};
constexpr Rule kStableIndex{"a number above 0 and at most 2", Limits::denorm_min(), 2};

constexpr std::array<Text, 2> kPrecisions{"double", "single"};
constexpr std::array<Text, 4> kDistributions{"normal", "uniform", "student", "stable"};
constexpr std::array<Text, 4> kOrders{"replace", "reshuffle", "once", "cyclic"};
constexpr std::array<Text, 4> kBackends{"auto", "reference", "cpu", "cuda"};

// The text given to an OtherField is refused by throwing BadText, and set_option() adds the option's name.

template <auto kMember, const auto& kNames>
constexpr OtherField kChoice{
    [](Study& s, Text text, [[maybe_unused]] Text option) {
      s.*kMember = static_cast<std::decay_t<decltype(s.*kMember)>>(read_choice(option, text, kNames));
    },
    [](const Study& s) -> OptionValue { return std::string(kNames.at(static_cast<std::size_t>(s.*kMember))); }};

template <auto kMember>
constexpr OtherField kFlag{
    [](Study& s, Text text, [[maybe_unused]] Text option) { s.*kMember = read_flag(option, text); },
    [](const Study& s) -> OptionValue { return s.*kMember; }};

template <auto kMember>
constexpr OtherField kExpression{
    [](Study& s, Text text, [[maybe_unused]] Text option) {
      if (trim(text).empty()) throw BadText{"an expression"};
      s.*kMember = trim(text);
    },
    [](const Study& s) { return (s.*kMember).empty() ? OptionValue{} : OptionValue{s.*kMember}; }};

template <auto kMember, auto kRead>
constexpr OtherField kEntries{
    [](Study& s, Text text, [[maybe_unused]] Text option) { (s.*kMember).insert((s.*kMember).end(), kRead(text)); },
    [](const Study& s) {
      const std::vector<std::string> texts = each_of(s.*kMember, [](const auto& entry) { return to_text(entry); });
      return texts.empty() ? OptionValue{} : OptionValue{texts};
    }};

template <auto kMember, auto kRead>
constexpr OtherField kNumbers{
    [](Study& s, Text text, [[maybe_unused]] Text option) { (s.*kMember).append_range(kRead(text)); },
    [](const Study& s) { return (s.*kMember).empty() ? OptionValue{} : OptionValue{s.*kMember}; }};

constexpr OtherField kStop{[](Study& s, Text text, [[maybe_unused]] Text option) {
                             if (trim(text).empty()) throw BadText{"an expression"};
                             s.stop.append(s.stop.empty() ? "" : "; ").append(trim(text));
                           },
                           [](const Study& s) {
                             const std::vector<std::string> entries = stop_entries(s);
                             if (entries.size() > 1) return OptionValue{entries};
                             return entries.empty() ? OptionValue{} : OptionValue{entries[0]};
                           }};

constexpr OtherField kRare{[](Study& s, Text text, [[maybe_unused]] Text option) {
                             if (trim(text).empty()) throw BadText{"the name of an exit"};
                             s.rare = trim(text);
                           },
                           kExpression<&Study::rare>.get};

/// Several updates are the lines of one.
constexpr OtherField kUpdate{[](Study& s, Text text, [[maybe_unused]] Text option) {
                               if (trim(text).empty()) throw BadText{"statements, such as x -= lr*g"};
                               s.update.append(s.update.empty() ? "" : "\n").append(trim(text));
                             },
                             kExpression<&Study::update>.get};

/// In the order of the enum.
const std::vector<Text>& optimizer_names() {
  static const std::vector<Text> names = [] {
    std::vector<Text> found;
    for (const Preset& preset : optimizers()) {
      found.resize(std::max(found.size(), static_cast<std::size_t>(preset.optimizer) + 1));
      found[static_cast<std::size_t>(preset.optimizer)] = preset.name;
    }
    return found;
  }();
  return names;
}

constexpr OtherField kOptimizer{
    [](Study& s, Text text, Text option) {
      s.optimizer = static_cast<Optimizer>(read_choice(option, text, optimizer_names()));
    },
    [](const Study& s) { return s.update.empty() ? OptionValue{std::string(name_of(s.optimizer))} : OptionValue{}; }};

constexpr OtherField kDimensions{
    [](Study& s, Text text, [[maybe_unused]] Text option) { s.dimensions = read_count(text, 1, kMostDimensions); },
    [](const Study& s) { return s.dimensions == 0 ? OptionValue{} : OptionValue{s.dimensions}; }};

constexpr OtherField kParams{[](Study& s, Text text, [[maybe_unused]] Text option) {
                               const auto [name, value] = read_param(text);
                               s.param[name] = value;
                             },
                             kEntries<&Study::param, read_param>.get};

constexpr OtherField kData{[](Study& s, Text text, [[maybe_unused]] Text option) {
                             const auto [name, array] = read_data(text);
                             s.data.insert_or_assign(name, array);
                           },
                           [](const Study& s) { return s.data.empty() ? OptionValue{} : OptionValue{s.data}; }};

constexpr OtherField kOrder{kChoice<&Study::order, kOrders>.set, [](const Study& s) {
                              return s.order == Order::replace ? OptionValue{} : kChoice<&Study::order, kOrders>.get(s);
                            }};

constexpr OtherField kSeed{[](Study& s, Text text, [[maybe_unused]] Text option) {
                             const auto seed = read_whole(text);
                             if (!seed) throw BadText{"a whole number from 0 to 18446744073709551615, written out"};
                             s.seed = *seed;
                           },
                           [](const Study& s) -> OptionValue { return std::to_string(s.seed); }};

constexpr OtherField kBounds{[](Study& s, Text text, [[maybe_unused]] Text option) { s.bounds = read_interval(text); },
                             [](const Study& s) { return s.bounds ? OptionValue{to_text(*s.bounds)} : OptionValue{}; }};

constexpr OtherField kIndependent{kFlag<&Study::independent>.set,
                                  [](const Study& s) { return s.independent ? OptionValue{true} : OptionValue{}; }};

constexpr StudyOption kStudyOptions[] = {
    {{"lr", "VALUE", "0.05", "Learning rate; may be a schedule in t"}, SettingField{&Study::lr, kNotNegative, true}},
    {{"beta", "VALUE", "0.9", "Momentum, or Adam's beta 1; may be a schedule in t"},
     SettingField{&Study::beta, kFraction, true}},
    {{"noise", "VALUE", "0.5, or 0 if the gradient or the rule uses z, u or data",
      "Scale of the additive gradient noise; may use t and x"},
     SettingField{&Study::noise, kNotNegative, true, true}},
    {{"x0", "VALUE", "5", "Starting position; may use z and u"},
     SettingField{.member = &Study::x0, .rule = kFinite, .is_start = true}},
    {{"v0", "VALUE", "0", "Starting momentum buffer; may use z and u"},
     SettingField{.member = &Study::v0, .rule = kFinite, .is_start = true}},
    {{"curvature", "VALUE", "2", "Of the built-in loss, curvature*x^2/2"}, SettingField{&Study::curvature, kFinite}},
    {{"steps", "COUNT", "50", "Updates in each trajectory"}, CountField{&Study::steps, 0, kMostSteps}},
    {{"trajectories", "COUNT", "1e6", "Size of the ensemble"}, CountField{&Study::trajectories, 1, kMostTrajectories}},
    {{"first_trajectory", "INDEX", "0", "Index of the first trajectory"},
     CountField{&Study::first_trajectory, 0, kHighestFirstTrajectory}},
    {{"seed", "SEED", "0", "Key of all the noise, below 2^64"}, kSeed},
    {{"record_every", "COUNT", "1", "Steps between rows; the first and last steps always have one"},
     CountField{&Study::record_every, 1, kHighestFirstTrajectory}},
    {{"precision", "double|single", "double", "Of the state and the arithmetic"},
     kChoice<&Study::precision, kPrecisions>},
    {{"loss", "EXPR", "", "A loss in x, which is differentiated for you"}, kExpression<&Study::loss>},
    {{"gradient", "EXPR", "", "The gradient itself, or a list [g0,g1,...]"}, kExpression<&Study::gradient>},
    {{"param", "NAME=VALUE", "", "A named constant: a number, a list, @FILE, or an expression in i", Kind::repeated},
     kParams},
    {{"x0_spread", "VALUE", "0", "Standard deviation of a Gaussian start"},
     SettingField{&Study::x0_spread, kNotNegative}},
    {{"optimizer", "", "momentum", "A built-in update rule"}, kOptimizer},
    {{"dampening", "VALUE", "0", "For momentum"}, SettingField{&Study::dampening, kFraction}},
    {{"weight_decay", "VALUE", "0", "L2 penalty; for adamw it is decoupled, and 0.01 by default"},
     SettingField{&Study::weight_decay, kNotNegative}},
    {{"nu", "VALUE", "0.7", "For qhm: the weight of the buffer"}, SettingField{&Study::nu, kFraction}},
    {{"beta2", "VALUE", "0.999", "For adam and adamw; for rmsprop and lion it is 0.99 by default"},
     SettingField{&Study::beta2, kBelowOne}},
    {{"eps", "VALUE", "1e-8", "For adam, adamw and rmsprop"}, SettingField{&Study::eps, kNotNegative}},
    {{"amsgrad", "", "false", "For adam and adamw: divide by the largest second moment so far", Kind::flag},
     kFlag<&Study::amsgrad>},
    {{"clip", "VALUE", "", "Limit on the norm of the noisy gradient"}, SettingField{&Study::clip, kLimit}},
    {{"bounds", "LO:HI", "", "Project x onto this range after each update"}, kBounds},
    {{"distribution", "normal|uniform|student|stable", "normal", "Law of the additive noise"},
     kChoice<&Study::distribution, kDistributions>},
    {{"dof", "VALUE", "", "For student: degrees of freedom"}, SettingField{&Study::dof, kPositive}},
    {{"alpha", "VALUE", "", "For stable: the tail index"}, SettingField{&Study::alpha, kStableIndex}},
    {{"observe", "[NAME=]EXPR", "x and v", "What to take statistics of", Kind::repeated},
     kEntries<&Study::observe, read_named_expression>},
    {{"sweep", "NAME=VALUES", "", "Vary a setting or param over a,b,c or a:b:n or a:b:n:log", Kind::repeated},
     kEntries<&Study::sweep, read_axis>},
    {{"zip", "", "false", "Pair the sweeps' values instead of crossing them", Kind::flag}, kFlag<&Study::zip>},
    {{"stop", "[NAME=]EXPR", "", "An exit: remove a trajectory at the first step where this holds", Kind::repeated},
     kStop},
    {{"histogram", "NAME[=LO:HI:BINS[:log]]", "", "Count an observable at each recorded step", Kind::repeated},
     kEntries<&Study::histogram, read_histogram>},
    {{"quantiles", "P,P,...", "", "Quantiles of each observable at each recorded step", Kind::repeated},
     kNumbers<&Study::quantiles, read_numbers>},
    {{"average", "[NAME=]EXPR", "", "Average this along each trajectory", Kind::repeated},
     kEntries<&Study::average, read_named_expression>},
    {{"burn_in", "COUNT", "0", "Steps that averages, densities and correlations leave out"},
     CountField{&Study::burn_in, 0, kMostSteps}},
    {{"state", "NAME=START", "", "A variable that is kept from step to step", Kind::repeated},
     kEntries<&Study::state, read_named_expression>},
    {{"update", "RULE", "", "Your own update rule, such as 'v = beta*v + g; x -= lr*v'", Kind::repeated}, kUpdate},
    {{"dimensions", "COUNT", "what the arrays and indices need", "Length of x"}, kDimensions},
    {{"temperature", "VALUE", "1", "For langevin and baoab; may be a schedule in t"},
     SettingField{&Study::temperature, kNotNegative, true}},
    {{"friction", "VALUE", "1", "For baoab"}, SettingField{&Study::friction, kNotNegative}},
    {{"rare", "EXIT", "", "Estimate this exit's probability by splitting, however small it is"}, kRare},
    {{"score", "EXPR", "a-b, for an exit a>=b", "For rare: how near a trajectory is to the exit"},
     kExpression<&Study::score>},
    {{"data", "NAME=FILE[:COLUMN[:LAST]]", "", "A .npy or CSV table; in the loss, the name is one row", Kind::repeated},
     kData},
    {{"batch", "VALUE", "1", "Samples that each gradient is the mean of, or all"},
     SettingField{&Study::batch, kBatchSize}},
    {{"order", "replace|reshuffle|once|cyclic", "replace", "How batches take the rows of the data"}, kOrder},
    {{"record", "STEPS", "", "The steps that have a row, as a,b,c or a:b:n or a:b:n:log", Kind::repeated},
     kNumbers<&Study::record, read_steps>},
    {{"density", "NAME=LO:HI:BINS[:log][,...]", "",
      "Count one quantity, or two together, over every step after burn_in", Kind::repeated},
     kEntries<&Study::density, read_density>},
    {{"correlate", "NAME=LAGS", "", "Correlate a quantity with its own past, up to this many steps back",
      Kind::repeated},
     kEntries<&Study::correlate, read_correlation>},
    {{"independent", "", "false", "Give each cell of a sweep its own noise", Kind::flag}, kIndependent},
};

struct ExecutionOption {
  Option about;
  void (*set)(Execution&, Text);
};

constexpr ExecutionOption kExecutionOptions[] = {
    {{"backend", "auto|reference|cpu|cuda", "auto", "Where to run; every choice gives the same bytes", Kind::single,
      true},
     [](Execution& e, Text text) { e.backend = static_cast<Backend>(read_choice("backend", text, kBackends)); }},
    {{"threads", "COUNT", "0", "CPU threads; 0 uses every core", Kind::single, true},
     [](Execution& e, Text text) { e.threads = static_cast<int>(read_count(text, 0, kMostThreads)); }},
    {{"device", "N,N,...|all", "the first that works", "The GPUs to use", Kind::single, true},
     [](Execution& e, Text text) { e.device = read_devices(text); }},
    {{"checkpoint", "FILE", "", "Save work here, and resume from it"},
     [](Execution& e, Text text) { e.checkpoint = read_path(text); }},
    {{"checkpoint_every", "SECONDS", "60", "Time between checkpoints"},
     [](Execution& e, Text text) {
       e.checkpoint_every = read_constant(text).value_or(0);
       if (!kPositive.holds(e.checkpoint_every)) throw BadText{std::string(kPositive.text)};
     }},
    {{"final", "FILE.npy", "", "Write each trajectory's last state and stopping step"},
     [](Execution& e, Text text) { e.final = read_path(text); }},
};

template <class Entry>
const Entry* find(std::span<const Entry> table, Text name) {
  // Planning asks this dozens of times, which shows in a small call.
  const auto found = std::ranges::find_if(table, [&](const Entry& entry) {
    return !name.empty() && entry.about.name.front() == name.front() && entry.about.name == name;
  });
  return found == table.end() ? nullptr : &*found;
}

void set_field(const StudyOption& option, Study& study, Text text) {
  if (const auto* setting = std::get_if<SettingField>(&option.field)) {
    const bool decimal_comma = read_number(split(text, ',').front()) && !read_number(text);
    if (decimal_comma) throw BadText{"one number, with a point for decimals, or a list in brackets such as [1,2]"};
    study.*setting->member = trim(text).starts_with('@') ? Parameter(read_vector_file(text)) : std::string(text);
  } else if (const auto* count = std::get_if<CountField>(&option.field)) {
    study.*count->member = read_count(text, count->least, count->most);
  } else {
    std::get<OtherField>(option.field).set(study, text, option.about.name);
  }
}

}  // namespace

std::span<const StudyOption> study_option_table() { return kStudyOptions; }

std::vector<Option> study_options() {
  static const std::string choices = fmt::to_string(fmt::join(optimizer_names(), "|"));
  std::vector<Option> options = each_of(kStudyOptions, &StudyOption::about);
  std::ranges::find(options, "optimizer", &Option::name)->syntax = choices;
  return options;
}

std::vector<Option> execution_options() { return each_of(kExecutionOptions, &ExecutionOption::about); }

void set_option(Study& study, Execution& execution, Text name, Text text) {
  const StandardFloatMode mode;
  try {
    if (const auto* option = find<StudyOption>(kStudyOptions, name)) return set_field(*option, study, text);
    if (const auto* option = find<ExecutionOption>(kExecutionOptions, name)) return option->set(execution, text);
  } catch (const BadText& bad) {
    refuse_value(name, text, bad.rule);
  }
  refuse("there is no option '{}'{}", excerpt(name), suggest_option(name));
}

std::string suggest_option(Text name) {
  std::vector<std::string> known;
  for (const auto& options : {study_options(), execution_options()}) {
    for (const Option& option : options) known.emplace_back(option.name);
  }
  return suggestion(name, known);
}

void set_parameter(Study& study, Text name, Parameter value) {
  const SettingField* setting = find_setting(name);
  if (setting == nullptr) refuse("'{}' is not one of the settings {}", excerpt(name), fmt::join(setting_names(), ", "));
  study.*setting->member = std::move(value);
}

OptionValue value_of(const StudyOption& option, const Study& study) {
  if (const auto* setting = std::get_if<SettingField>(&option.field)) {
    return std::visit([](const auto& value) { return OptionValue{value}; }, (study.*setting->member).value());
  }
  if (const auto* count = std::get_if<CountField>(&option.field)) return study.*count->member;
  return std::get<OtherField>(option.field).get(study);
}

const StudyOption* find_study_option(Text name) { return find<StudyOption>(kStudyOptions, name); }

const SettingField* find_setting(Text name) {
  const StudyOption* option = find_study_option(name);
  return option == nullptr ? nullptr : std::get_if<SettingField>(&option->field);
}

std::vector<std::string> setting_names() {
  std::vector<std::string> names;
  for (const StudyOption& option : kStudyOptions) {
    if (std::holds_alternative<SettingField>(option.field)) names.emplace_back(option.about.name);
  }
  return names;
}

void check_count(Text name, const CountField& field, std::int64_t value) {
  if (value < field.least || value > field.most) {
    refuse_value(name, std::to_string(value), count_rule(field.least, field.most));
  }
}

void check_execution(const Execution& execution) {
  check_count("threads", {nullptr, 0, kMostThreads}, execution.threads);
  if (!kPositive.holds(execution.checkpoint_every)) {
    refuse_value("checkpoint_every", fmt::to_string(execution.checkpoint_every), kPositive.text);
  }
}

Text name_of(Optimizer optimizer) { return optimizer_names().at(static_cast<std::size_t>(optimizer)); }
Text name_of(Distribution distribution) { return kDistributions.at(static_cast<std::size_t>(distribution)); }

}  // namespace jostle
