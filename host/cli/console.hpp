// What a person at the terminal sees on stderr, and their Ctrl-C.
#pragma once

#include <stop_token>

#include "jostle/jostle.hpp"

namespace jostle::cli {

class Console {
 public:
  /// From now on Ctrl-C and a scheduler's signals stop the execution, and its warnings and progress show.
  Console(Execution& execution, bool quiet);
  ~Console() { clear_line(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

 private:
  void show(const Progress& progress);
  void clear_line();

  std::stop_source stop_;
  bool visible_;
  bool line_in_use_ = false;
};

/// A closed standard stream would give its number to the next file that is opened, and a closed pipe or a limit on
/// files' sizes would end the process before its other outputs are written.
void protect_from_broken_streams();

/// To standard error, whose failure must not end a run.
void say(std::string_view text);
void say_note(std::string_view note);
void print_closing_line(const RunReport& report);

}  // namespace jostle::cli
