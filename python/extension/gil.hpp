#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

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

}  // namespace jostle::python
