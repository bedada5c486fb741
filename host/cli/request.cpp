#include "host/cli/request.hpp"

#include <algorithm>

#include "host/cli/config.hpp"
#include "host/support/file_io.hpp"
#include "host/support/table_source.hpp"
#include "host/support/text.hpp"

namespace jostle::cli {
namespace {

void set(Request& request, const std::string& name, const std::string& text) {
  if (name == "output" || name == "plot") {
    if (name == "plot" && lower_extension(text) != ".svg") refuse_value(name, text, "a .svg file");
    request.files.emplace_back(text);
  } else if (name == "format") {
    request.format =
        static_cast<Format>(read_choice(name, text, std::array<std::string_view, 3>{"table", "csv", "json"}));
  } else if (name == "quiet" || name == "mpi") {
    (name == "quiet" ? request.quiet : request.mpi) = read_flag(name, text);
  } else if (name == "shard") {
    request.shard = parse_shard(text);
  } else if (name == "trajectory") {
    const std::vector<std::int64_t> indices = parse_indices(text);
    request.trajectories.insert(request.trajectories.end(), indices.begin(), indices.end());
  } else {
    set_option(request.study, request.execution, name, text);
    const bool has_name = name == "data" || name == "param";
    const std::string_view value = trim(std::string_view(text).substr(has_name ? text.find('=') + 1 : 0));
    if (name == "data" || value.starts_with('@'))
      request.tables.push_back(TableSource(value.substr(value.starts_with('@') ? 1 : 0)).file);
  }
}

void let_flags_replace_sweeps(const Settings& flags, Request& request) {
  Request typed;
  for (const std::string& text : flags.contains("param") ? flags.at("param") : std::vector<std::string>()) {
    const Params earlier = typed.study.param;
    set(typed, "param", text);
    if (typed.study.param.size() == earlier.size() && typed.study.param != earlier)
      request.notes.push_back(fmt::format("A param is given more than once, so the last, {}, is used.", excerpt(text)));
  }
  if (flags.contains("sweep")) return;
  const auto has_flag = [&](const Axis& axis) {
    return flags.contains(axis.name) || typed.study.param.contains(axis.name);
  };
  if (std::erase_if(request.study.sweep, has_flag) == 0 || !request.study.sweep.empty()) return;
  for (const char* option_of_sweeps : {"zip", "independent"}) {
    if (!flags.contains(option_of_sweeps)) set(request, option_of_sweeps, "false");
  }
}

}  // namespace

Request understand(const Arguments& arguments) {
  Settings settings = arguments.config.empty() ? Settings{} : read_config(arguments.config, arguments.command);
  constexpr std::pair<const char*, const char*> kAlternatives[] = {{"update", "optimizer"}, {"record", "record_every"}};
  for (const auto& [one, other] : kAlternatives) {
    if (arguments.settings.contains(one)) settings.erase(other);
    if (arguments.settings.contains(other)) settings.erase(one);
  }
  for (const auto& [name, texts] : arguments.settings) {
    // A flag replaces the file's entries, except that params, states and data are replaced one by one.
    if (name == "state" || name == "data") {
      const auto name_in = [](std::string_view entry) { return trim(entry.substr(0, entry.find('='))); };
      std::erase_if(settings[name], [&, &typed = texts](const std::string& entry) {
        return std::ranges::count(typed, name_in(entry), name_in) > 0;
      });
    } else if (name != "param") {
      settings[name].clear();
    }
    settings[name].insert(settings[name].end(), texts.begin(), texts.end());
  }
  Request request;
  for (const auto& [name, texts] : settings) {
    for (const std::string& text : texts) set(request, name, text);
  }
  request.notes = arguments.notes;
  let_flags_replace_sweeps(arguments.settings, request);
  if (request.shard) {
    if (request.mpi) refuse("give shard or mpi, not both");
    if (request.files.size() != 1 || request.format)
      refuse("a shard writes one part, so give it one output, a .json file; merge takes format and plot");
  } else if (!settings.contains("output") && !request.format) {
    request.format = Format::table;
  }
  if (arguments.command == Command::replay && request.trajectories.empty())
    request.trajectories = trajectories_to_replay(request.study, arguments.settings.contains("trajectories"));
  return request;
}

void check_files(const Request& request, const Arguments& arguments) {
  std::vector<std::filesystem::path> needed = arguments.parts;
  needed.insert(needed.end(), {arguments.config, request.execution.checkpoint});
  for (const std::filesystem::path& table : request.tables) {
    const auto is_table = [&](const std::filesystem::path& file) { return is_same_file(file, table); };
    if (std::ranges::any_of(request.files, is_table) || is_table(request.execution.final))
      refuse("the study reads {}, which its output would overwrite; give the output another name", table.string());
  }
  for (const std::filesystem::path& file : request.files) {
    if (std::ranges::any_of(needed, [&](const std::filesystem::path& other) { return is_same_file(file, other); })) {
      refuse("the output {} would overwrite a part, the checkpoint or the config file; give it another name",
             file.string());
    }
    if (!request.shard) check_output(file);
  }
}

}  // namespace jostle::cli
