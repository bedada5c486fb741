#include "host/cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>

namespace jostle::cli {
namespace {

std::atomic<bool> signalled = false;

std::string duration_text(double seconds) {
  if (!std::isfinite(seconds)) return "?";
  if (seconds < 1) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 100) return fmt::format("{:.3g} s", seconds);
  if (seconds < 6000) return fmt::format("{:.3g} min", seconds / 60);
  return seconds < 172800 ? fmt::format("{:.3g} h", seconds / 3600) : fmt::format("{:.0f} days", seconds / 86400);
}

}  // namespace

Console::Console(Execution& execution, bool quiet) : visible_(!quiet && isatty(STDERR_FILENO) != 0) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int /*signal*/) { signalled = true; });
  execution.stop_token = stop_.get_token();
  // A signal handler may do no more than set a flag, so the progress callback passes it on.
  execution.progress = [this](const Progress& progress) {
    if (signalled) stop_.request_stop();
    if (visible_) show(progress);
  };
}

void Console::show(const Progress& progress) {
  constexpr int kBar = 30;
  if (progress.fraction >= 1) return clear_line();
  if (progress.seconds_elapsed < 0.5) return;
  const std::string done(static_cast<std::size_t>(progress.fraction * kBar), '#');
  fmt::print(stderr, "\r[{:<{}}] {:5.1f}%  {} so far, {} left\033[K", done, kBar, 100 * progress.fraction,
             duration_text(progress.seconds_elapsed), duration_text(progress.seconds_left));
  line_in_use_ = true;
}

void Console::clear_line() {
  if (line_in_use_) std::fputs("\r\033[K", stderr);
  line_in_use_ = false;
}

void print_closing_line(const RunReport& report) {
  if (report.updates == 0)
    return fmt::print(stderr, "jostle: {} in {}\n", report.backend, duration_text(report.seconds));
  fmt::print(stderr, "jostle: {:.3g} steps on {} in {}, {:.3g} G steps/s\n", report.updates, report.backend,
             duration_text(report.seconds), report.updates / report.seconds / 1e9);
}

}  // namespace jostle::cli
