// What a person at the terminal sees on stderr, and their Ctrl-C.
#pragma once

#include <stop_token>

#include "jostle/jostle.hpp"

namespace jostle::cli {

class Console {
 public:
  /// From now on SIGINT and SIGTERM stop the execution, and a terminal shows its progress.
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

void print_closing_line(const RunReport& report);

}  // namespace jostle::cli
