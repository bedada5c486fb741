#include "host/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "host/support/suggestion.hpp"
#include "host/support/text.hpp"

namespace jostle::cli {
namespace {

using Kind = Option::Kind;

struct Subcommand {
  Command command;
  const char* name;
  const char* help;
};

constexpr Subcommand kSubcommands[] = {
    {Command::run, "run", "Simulate an ensemble, and give its statistics at each recorded step"},
    {Command::exact, "exact", "Give the closed-form moments of a linear study"},
    {Command::replay, "replay", "Give the paths of chosen trajectories"},
    {Command::validate, "validate", "Compare each back end's bytes with reference, and the statistics with exact"},
    {Command::merge, "merge", "Join the parts that 'run --shard' wrote"},
    {Command::devices, "devices", "List the processors and GPUs that can be used"},
    {Command::optimizers, "optimizers", "Print the built-in update rules, to copy and change"},
};

constexpr Option kOutput{"output", "FILE", "", "Write a .csv, .json, .npz, .txt or .svg file instead of printing",
                         Kind::repeated};
constexpr Option kFormat{"format", "table|csv|json", "table", "Print to standard output in this format"};
constexpr Option kPlot{"plot", "FILE.svg", "", "Draw the main statistics as curves, or a sweep as heat maps",
                       Kind::repeated};
constexpr Option kQuiet{"quiet", "", "false", "Leave out the progress and the closing line, but not notes", Kind::flag};
constexpr Option kShard{"shard", "I/N", "", "Run part I of N, from 0, and write it to a .json output"};
constexpr Option kMpi{"mpi", "", "false", "Spread the study over the ranks of mpirun", Kind::flag};
constexpr Option kTrajectory{"trajectory", "I,J,A:B", "the first 8", "Which ones, by absolute index; A:B is A to B - 1",
                             Kind::repeated};

void add_option(CLI::App& app, const Option& option, const char* group) {
  std::string help(option.help);
  if (option.kind == Kind::repeated) help += "; may be repeated";
  if (option.kind != Kind::flag && !option.default_value.empty()) help += fmt::format(" [{}]", option.default_value);
  CLI::Option* added = option.kind == Kind::flag
                           ? app.add_flag(with_dashes(option.name))
                           : app.add_option(with_dashes(option.name))->type_name(std::string(option.syntax));
  added->description(help)->group(group)->allow_extra_args(false)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_options(CLI::App& sub, const Subcommand& about, Arguments& arguments) {
  const std::vector<Option> study = study_options();
  for (const Option& option : options_of(about.command)) {
    add_option(sub, option, std::ranges::count(study, option.name, &Option::name) > 0 ? "Study" : "Running and output");
  }
  if (about.command == Command::merge) {
    sub.add_option("parts", arguments.parts, "Every part of one study, in any order")->required()->type_name("FILE");
  } else if (about.command != Command::devices && about.command != Command::optimizers) {
    sub.add_option("--config", arguments.config, "Read options from flat TOML; flags override it")->type_name("FILE");
    sub.footer(
        "A VALUE is a number, an expression, or a list with one for each coordinate: 0.05, 'if(t<10,0.05,0.005)', "
        "'[1,2]'.\n"
        "A COUNT may be written 1e9. Exit codes: 0 done, 1 failed, 2 bad input, 130 interrupted.");
  }
}

[[noreturn]] void refuse_extra(const CLI::App& app) {
  const std::vector<const CLI::App*> chosen = app.get_subcommands([](const CLI::App* sub) { return sub->parsed(); });
  const std::string extra = app.remaining(true).front();
  std::vector<std::string> known;
  if (chosen.empty()) {
    for (const Subcommand& about : kSubcommands) known.emplace_back(about.name);
    if (extra.starts_with('-')) refuse("a command comes first, as in 'jostle run {} ...'", excerpt(extra));
    refuse("there is no command '{}'{}", excerpt(extra), suggestion(extra, known));
  }
  if (!extra.starts_with('-')) refuse("'{}' belongs to no option; quote a value that has spaces", excerpt(extra));
  for (const CLI::Option* option : chosen[0]->get_options()) known.push_back(option->get_name());
  const std::string name = extra.substr(0, extra.find('='));
  const bool belongs_to_run = std::ranges::count(options_of(Command::run), name,
                                                 [](const Option& option) { return with_dashes(option.name); }) > 0;
  refuse("{} has no option {}{}", chosen[0]->get_name(), excerpt(name),
         belongs_to_run ? "; run has" : suggestion(name, known));
}

}  // namespace

std::string with_dashes(std::string_view name) {
  std::string flag = fmt::format("--{}", name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::vector<Option> options_of(Command command) {
  if (command == Command::devices || command == Command::optimizers) return {};
  if (command == Command::merge) return {kOutput, kFormat, kPlot, kQuiet};
  std::vector<Option> options = study_options();
  for (const Option& option : execution_options()) {
    if (command == Command::run || (option.places_work && command != Command::exact)) options.push_back(option);
  }
  if (command == Command::run) options.insert(options.end(), {kShard, kMpi});
  if (command == Command::replay) options.push_back(kTrajectory);
  if (command != Command::validate) options.insert(options.end(), {kOutput, kFormat, kPlot});
  options.push_back(kQuiet);
  return options;
}

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app(
      "Jostle simulates huge ensembles of noisy optimiser trajectories, with the same bytes on any CPU or GPU.",
      "jostle");
  app.set_version_flag("--version", fmt::format("jostle {} (numerics {})", version(), kNumericsVersion));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(38);
  for (const Subcommand& about : kSubcommands) {
    CLI::App& sub = *app.add_subcommand(about.name, about.help);
    // Adding those of every command would take a millisecond.
    if (std::ranges::contains(argv, argv + argc, std::string_view(about.name))) add_options(sub, about, arguments);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& shown) {
    app.exit(shown);
    return std::nullopt;
  } catch (const CLI::ExtrasError&) {
    refuse_extra(app);
  } catch (const CLI::ParseError& error) {
    refuse("{}", error.what());
  }
  const auto* chosen =
      std::ranges::find_if(kSubcommands, [&](const Subcommand& about) { return app.got_subcommand(about.name); });
  if (chosen == std::end(kSubcommands)) refuse("a command is needed\n\n{}", app.help());
  arguments.command = chosen->command;
  for (const Option& option : options_of(chosen->command)) {
    const std::vector<std::string>& texts =
        app.get_subcommand(chosen->name)->get_option(with_dashes(option.name))->results();
    if (texts.empty()) continue;
    arguments.settings[std::string(option.name)] = option.kind == Kind::repeated ? texts : std::vector{texts.back()};
    if (option.kind != Kind::repeated && std::ranges::count(texts, texts.back()) < std::ssize(texts))
      arguments.notes.push_back(
          fmt::format("{} is given more than once, so the last, {}, is used.", option.name, excerpt(texts.back())));
  }
  return arguments;
}

}  // namespace jostle::cli
