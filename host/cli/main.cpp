#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "host/cli/console.hpp"
#include "host/cli/core_binding.hpp"
#include "host/cli/mpi_job.hpp"
#include "host/cli/request.hpp"

namespace jostle::cli {
namespace {

/// For the exception in flight.
int report_failure() {
  const auto tell = [](std::string_view message, int code) {
    fmt::print(stderr, "jostle: {}\n", message);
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

/// An output that fails does not cost the others.
template <class Data>
void deliver(const Data& data, const Request& request) {
  std::exception_ptr failure;
  for (const std::filesystem::path& file : request.files) {
    try {
      save(data, file);
    } catch (const std::exception& error) {
      failure = std::make_exception_ptr(Failure(error.what()));
    }
  }
  if (request.format) print(std::cout, data, *request.format);
  if (failure) std::rethrow_exception(failure);
  if (!std::cout.flush()) throw Failure("cannot write to standard output");
}

void conclude(const Result& result, const Request& request) {
  deliver(result, request);
  for (const std::string& note : result.notes) fmt::print(stderr, "note: {}\n", note);
  if (request.format == Format::csv && request.files.empty() &&
      (result.passage || !result.averages.empty() || !result.histograms.empty())) {
    fmt::print(stderr,
               "note: Stopping times, averages and histograms are not in this table; --output FILE.csv writes them "
               "beside it.\n");
  }
  if (!request.quiet) print_closing_line(result.report);
}

void run_shard(const Request& request, Shard shard) {
  const ShardReport done = simulate_shard(request.study, shard, request.files[0], request.execution);
  if (request.quiet) return;
  fmt::print(stderr, "jostle: shard {}/{} has {} trajectories, from index {}\n", shard.index, shard.count,
             done.trajectories, done.first_trajectory);
  print_closing_line(done.report);
}

int print_validation(const Validation& validation) {
  constexpr std::array kWords{"ok", "FAILED", "skipped"};
  for (const Check& check : validation.checks)
    fmt::print("{:8}{}: {}\n", kWords.at(static_cast<std::size_t>(check.outcome)), check.name, check.detail);
  return validation.passed ? 0 : 1;
}

void print_devices() {
  const Machine machine = devices();
  fmt::print("cpu   {} threads; instruction sets {}\n", machine.threads, fmt::join(machine.simd_targets, ", "));
  if (machine.gpus.empty()) fmt::print("cuda  none: {}\n", machine.why_no_gpu);
  for (const Gpu& gpu : machine.gpus) {
    fmt::print("cuda  device {}: {}, sm_{}, {} multiprocessors, {} MiB\n", gpu.number, gpu.name, gpu.architecture,
               gpu.multiprocessors, gpu.memory_bytes >> 20);
  }
}

int execute(const Arguments& arguments) {
  Request request = understand(arguments);
  if (request.mpi) {
    return run_mpi_job(
        [&](Communicator& ranks) {
          if (ranks.rank() == 0) check_files(request, arguments);
          const Console console(request.execution, request.quiet || ranks.rank() != 0);
          if (const std::optional<Result> result = simulate(request.study, request.execution, ranks))
            conclude(*result, request);
        },
        report_failure);
  }
  check_files(request, arguments);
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
    case Command::devices: print_devices(); break;
  }
  return 0;
}

}  // namespace
}  // namespace jostle::cli

int main(int argc, char** argv) {
  try {
    jostle::cli::undo_default_core_binding();
    const std::optional<jostle::cli::Arguments> arguments = jostle::cli::parse_arguments(argc, argv);
    return arguments ? jostle::cli::execute(*arguments) : 0;
  } catch (...) {
    return jostle::cli::report_failure();
  }
}
