#pragma once

#include "host/support/stopwatch.hpp"
#include "jostle/execution.hpp"

namespace jostle {

/// Turns counts of work into calls of the progress callback, some ten a second.
class ProgressMeter {
 public:
  ProgressMeter(const Execution& execution, double total, double done_before)
      : execution_(execution), total_(total), done_before_(done_before) {}

  /// `done` leaves out what was done before.
  void update(double done) {
    const double now = watch_.seconds();
    if (!execution_.progress || now < next_ || done <= 0 || done_before_ + done >= total_) return;
    next_ = now + kInterval;
    execution_.progress({(done_before_ + done) / total_, now, now * (total_ - done_before_ - done) / done});
  }

  void finish() const {
    if (execution_.progress) execution_.progress({1, watch_.seconds(), 0});
  }

 private:
  static constexpr double kInterval = 0.1;
  const Execution& execution_;
  double total_, done_before_;
  double next_ = kInterval;
  Stopwatch watch_;
};

}  // namespace jostle
