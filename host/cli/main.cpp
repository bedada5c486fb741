#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <iostream>
#include <random>

#include "host/cli/console.hpp"
#include "host/cli/core_binding.hpp"
#include "host/cli/mpi_job.hpp"
#include "host/cli/request.hpp"
#include "host/support/file_io.hpp"

namespace jostle::cli {
namespace {

/// For the exception in flight.
int report_failure() {
  const auto tell = [](std::string_view message, int code) {
    say(fmt::format("jostle: {}\n", message));
    return code;
  };
  try {
    throw;
  } catch (const InvalidInput& error) {
    return tell(error.what(), 2);
  } catch (const Interrupted& error) {
    return tell(error.what(), 130);
  } catch (const std::bad_alloc&) {
    return tell("out of memory; raise record_every, or use fewer cells or threads", 1);
  } catch (const std::exception& error) {
    return tell(error.what(), 1);
  }
}

/// A reader that has gone, as `head` does, ends the command in silence.
void print_out(const std::function<void()>& write) {
  std::signal(SIGPIPE, SIG_DFL);
  write();
  if (!std::cout.flush()) throw Failure("cannot write to standard output");
}

/// Returns what to add to the failure's message.
template <class Data>
std::string save_elsewhere(const Data& data) {
  try {
    const auto spare =
        std::filesystem::temp_directory_path() / fmt::format("jostle-{:08x}.json", std::random_device()());
    save(data, spare);
    return fmt::format("; the result is in {} instead", spare.string());
  } catch (const std::exception&) {
    return {};
  }
}

/// An output that fails does not cost the others, and if no figures could be written they go to a temporary file.
template <class Data>
void deliver(const Data& data, const Request& request) {
  std::vector<std::string> failures;
  bool kept = request.format.has_value();
  for (const std::filesystem::path& file : request.files) {
    try {
      save(data, file);
      kept = kept || lower_extension(file) != ".svg";
    } catch (const std::exception& error) {
      failures.emplace_back(error.what());
    }
  }
  if (request.format) print_out([&] { print(std::cout, data, *request.format); });
  if (!failures.empty())
    throw Failure(fmt::format("{}{}", fmt::join(failures, "; "), kept ? "" : save_elsewhere(data)));
}

void conclude(const Result& result, const Request& request) {
  deliver(result, request);
  for (const std::string& note : result.notes) say_note(note);
  if (request.format == Format::csv && request.files.empty() &&
      (result.passage || !result.averages.empty() || !result.histograms.empty() || !result.densities.empty() ||
       !result.correlations.empty())) {
    say_note(
        "Stopping times, averages, histograms, densities and correlations are not in this table; --output FILE.csv "
        "writes them beside it.");
  }
  if (!request.quiet) print_closing_line(result.report);
}

void run_shard(const Request& request, Shard shard) {
  const ShardReport done = simulate_shard(request.study, shard, request.files[0], request.execution);
  if (request.quiet) return;
  say(fmt::format("jostle: shard {}/{} has {} trajectories, from index {}\n", shard.index, shard.count,
                  done.trajectories, done.first_trajectory));
  print_closing_line(done.report);
}

int print_validation(const Validation& validation) {
  constexpr std::array kWords{"ok", "FAILED", "skipped"};
  print_out([&] {
    for (const Check& check : validation.checks)
      std::cout << fmt::format("{:8}{}: {}\n", kWords.at(static_cast<std::size_t>(check.outcome)), check.name,
                               check.detail);
  });
  return validation.passed ? 0 : 1;
}

void print_devices() {
  const Machine machine = devices();
  std::cout << fmt::format("cpu   {} threads; instruction sets {}\n", machine.threads,
                           fmt::join(machine.simd_targets, ", "));
  if (machine.gpus.empty()) std::cout << fmt::format("cuda  none: {}\n", machine.why_no_gpu);
  for (const Gpu& gpu : machine.gpus) {
    std::cout << fmt::format("cuda  device {}: {}, sm_{}, {} multiprocessors, {} MiB\n", gpu.number, gpu.name,
                             gpu.architecture, gpu.multiprocessors, gpu.memory_bytes >> 20);
  }
}

void print_optimizers() {
  for (const Preset& preset : optimizers()) {
    std::cout << fmt::format("{}{}{}: {}\n ", preset.name, preset.with_option.empty() ? "" : " with --",
                             preset.with_option, preset.about);
    for (const std::string_view name : preset.state) std::cout << fmt::format(" --state {}=0", name);
    for (const auto& [name, value] : preset.settings) std::cout << fmt::format(" {} {}", with_dashes(name), value);
    std::cout << fmt::format(" --update '{}'\n", preset.update);
  }
}

void prepare(const Request& request, const Arguments& arguments) {
  check_files(request, arguments);
  for (const std::string& note : request.notes) say_note(note);
}

int execute(const Arguments& arguments) {
  Request request = understand(arguments);
  if (request.mpi) {
    return run_mpi_job(
        [&](Communicator& ranks) {
          if (ranks.rank() == 0) prepare(request, arguments);
          const Console console(request.execution, request.quiet || ranks.rank() != 0);
          if (const std::optional<Result> result = simulate(request.study, request.execution, ranks))
            conclude(*result, request);
        },
        report_failure);
  }
  prepare(request, arguments);
  std::optional<Console> console;
  if (arguments.command != Command::merge) console.emplace(request.execution, request.quiet);
  switch (arguments.command) {
    case Command::run:
      if (request.shard) {
        run_shard(request, *request.shard);
      } else {
        conclude(simulate(request.study, request.execution), request);
      }
      break;
    case Command::exact: conclude(exact(request.study, request.execution), request); break;
    case Command::replay: deliver(replay(request.study, request.trajectories, request.execution), request); break;
    case Command::validate: return print_validation(validate(request.study, request.execution));
    case Command::merge: conclude(merge(arguments.parts), request); break;
    case Command::devices: print_out(print_devices); break;
    case Command::optimizers: print_out(print_optimizers); break;
  }
  return 0;
}

}  // namespace
}  // namespace jostle::cli

int main(int argc, char** argv) {
  try {
    jostle::cli::protect_from_broken_streams();
    jostle::cli::undo_default_core_binding();
    const std::optional<jostle::cli::Arguments> arguments = jostle::cli::parse_arguments(argc, argv);
    if (arguments) return jostle::cli::execute(*arguments);
    jostle::cli::print_out([] {});
    return 0;
  } catch (...) {
    return jostle::cli::report_failure();
  }
}
