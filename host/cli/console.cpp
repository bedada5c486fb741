#include "host/cli/console.hpp"

#include <fcntl.h>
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
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU}) {
    const auto before = std::signal(signal, [](int /*signal*/) { signalled = true; });
    // As under nohup.
    if (before == SIG_IGN && signal != SIGINT && signal != SIGTERM) std::signal(signal, SIG_IGN);
  }
  execution.warn = [this](const std::string& message) {
    clear_line();
    say_note(message);
  };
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
  say(fmt::format("\r[{:<{}}] {:5.1f}%  {} so far, {} left\033[K", done, kBar, 100 * progress.fraction,
                  duration_text(progress.seconds_elapsed), duration_text(progress.seconds_left)));
  line_in_use_ = true;
}

void Console::clear_line() {
  if (line_in_use_) say("\r\033[K");
  line_in_use_ = false;
}

void protect_from_broken_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Read only, so that writing to it still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

void say(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }
void say_note(std::string_view note) { say(fmt::format("note: {}\n", note)); }

void print_closing_line(const RunReport& report) {
  if (report.updates == 0) return say(fmt::format("jostle: {} in {}\n", report.backend, duration_text(report.seconds)));
  say(fmt::format("jostle: {:.3g} steps on {} in {}, {:.3g} G steps/s\n", report.updates, report.backend,
                  duration_text(report.seconds), report.updates / report.seconds / 1e9));
}

}  // namespace jostle::cli
