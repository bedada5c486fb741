#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>

#include "jostle/errors.hpp"

namespace jostle::python {

/// Releases the GIL for its lifetime. nanobind's guard aborts the process if a daemon thread leaves it while the
/// interpreter is exiting.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    unless_python_exits([&] { PyEval_RestoreThread(thread_); });
  }

  /// `action` must not throw.
  void while_held(auto action) {
    unless_python_exits([&] {
      PyEval_RestoreThread(thread_);
      action();
    });
    thread_ = PyEval_SaveThread();
  }

 private:
  /// Any Python code may let go of the GIL and ask for it again.
  static void unless_python_exits(auto needs_gil) noexcept {
    try {
      needs_gil();
    } catch (...) {
      // An exiting interpreter ends other threads by unwinding them. This one waits for the process to end instead.
      while (true) pause();
    }
  }

  PyThreadState* thread_;
};

using WithoutGil = nanobind::call_guard<ReleasedGil>;

/// Calls `work(check)` without the GIL. If a signal's handler raises, the work ends, and so does this with that error.
auto answering_signals(auto work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kBetweenChecks{50};
  try {
    ReleasedGil gil;
    Clock::time_point due = Clock::now() + kBetweenChecks;
    return work([&] {
      if (Clock::now() < due) return;
      bool has_raised = false;
      gil.while_held([&] { has_raised = PyErr_CheckSignals() != 0; });
      if (has_raised) throw Interrupted();
      due = Clock::now() + kBetweenChecks;
    });
  } catch (const Interrupted&) {
    throw nanobind::python_error();
  }
}

}  // namespace jostle::python
