// The calls that take time. They run without the GIL, and answer signals.
#include <exception>
#include <stop_token>

#include "python/extension/bindings.hpp"
#include "python/extension/gil.hpp"

namespace jostle::python {
namespace {

/// Calls `work(execution)`. A signal handler or `on_progress` that raises stops the run through its token, and not by
/// unwinding it, so that the checkpoint is saved first. With `on_progress` None, only a warning takes the GIL back.
auto supervised(const Request& request, nb::handle on_progress, auto work) {
  std::stop_source stop;
  std::exception_ptr raised;
  Execution execution = request.execution;
  execution.stop_token = stop.get_token();
  const auto call_python = [&](const auto& call) {
    try {
      call();
    } catch (const std::exception&) {
      if (!raised) raised = std::current_exception();
      stop.request_stop();
    }
  };
  const auto tell_python = [&](const Progress& progress) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    on_progress(progress.fraction, progress.seconds_elapsed, progress.seconds_left);
  };
  std::optional<decltype(work(execution))> answer;
  try {
    ReleasedGil gil;
    if (!on_progress.is_none()) {
      execution.progress = [&](const Progress& progress) {
        if (!raised) gil.while_held([&] { call_python([&] { tell_python(progress); }); });
      };
    }
    execution.warn = [&](const std::string& text) {
      gil.while_held([&] { call_python([&] { request.on_warning(nb::bytes(text.data(), text.size())); }); });
    };
    answer = work(execution);
  } catch (const Interrupted&) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
  return std::move(*answer);
}

template <class Answer>
auto supervising(Answer (*function)(const Study&, const Execution&)) {
  return [function](const Request& request, nb::handle on_progress) {
    return supervised(request, on_progress,
                      [&](const Execution& execution) { return function(request.study, execution); });
  };
}

Paths run_replay(const Request& request, nb::handle on_progress, std::optional<std::string_view> indices, bool all) {
  return supervised(request, on_progress, [&](const Execution& execution) {
    return replay(request.study, indices ? parse_indices(*indices) : trajectories_to_replay(request.study, all),
                  execution);
  });
}

ShardReport run_shard(const Request& request, nb::handle on_progress, std::string_view shard,
                      const std::filesystem::path& part) {
  return supervised(request, on_progress, [&](const Execution& execution) {
    return simulate_shard(request.study, parse_shard(shard), part, execution);
  });
}

void bind_reports(nb::module_& module) {
  nb::class_<ShardReport>(module, "ShardReport")
      .def_ro("first_trajectory", &ShardReport::first_trajectory)
      .def_ro("trajectories", &ShardReport::trajectories)
      .def_ro("report", &ShardReport::report);
  nb::enum_<Check::Outcome>(module, "Outcome")
      .value("passed", Check::Outcome::passed)
      .value("failed", Check::Outcome::failed)
      .value("skipped", Check::Outcome::skipped);
  nb::class_<Check>(module, "Check")
      .def_ro("name", &Check::name)
      .def_ro("outcome", &Check::outcome)
      .def_ro("detail", &Check::detail);
  nb::class_<Validation>(module, "Validation")
      .def_ro("checks", &Validation::checks)
      .def_ro("passed", &Validation::passed);
  nb::class_<Gpu>(module, "Gpu")
      .def_ro("number", &Gpu::number)
      .def_ro("name", &Gpu::name)
      .def_ro("architecture", &Gpu::architecture)
      .def_ro("multiprocessors", &Gpu::multiprocessors)
      .def_ro("memory_bytes", &Gpu::memory_bytes);
  nb::class_<Machine>(module, "Machine")
      .def_ro("threads", &Machine::threads)
      .def_ro("simd_targets", &Machine::simd_targets)
      .def_ro("gpus", &Machine::gpus)
      .def_ro("why_no_gpu", &Machine::why_no_gpu);
}

}  // namespace

void bind_runs(nb::module_& module) {
  using namespace nb::literals;
  bind_reports(module);
  module.def("simulate", supervising<Result>(simulate), "request"_a, "on_progress"_a.none());
  module.def("exact", supervising(exact), "request"_a, "on_progress"_a.none());
  module.def("validate", supervising(validate), "request"_a, "on_progress"_a.none());
  module.def("replay", run_replay, "request"_a, "on_progress"_a.none(), "indices"_a.none(), "all"_a);
  module.def("simulate_shard", run_shard, "request"_a, "on_progress"_a.none(), "shard"_a, "part"_a);
  module.def("merge", [](const std::vector<std::filesystem::path>& parts) {
    return answering_signals([&](const InterruptCheck& check) { return merge(parts, check); });
  });
  module.def("devices", devices, WithoutGil());
}

}  // namespace jostle::python
