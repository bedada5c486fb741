#include "host/run/rounds.hpp"

#include <algorithm>

namespace jostle {
namespace {

/// Roughly how long a slice that uses a whole budget takes.
constexpr double kSliceSeconds = 0.01;
/// A shorter round says little about a rank's speed, and is not worth ending early.
constexpr double kLeastMeasuredSeconds = 0.5;

double flag(bool set) { return set ? 1 : 0; }

}  // namespace

Rounds::Rounds(const Plan& plan, const Execution& execution, Communicator& ranks, Runners runners,
               WorkerPool::FinalStateSink sink, ProgressMeter& meter)
    : plan_(plan),
      execution_(execution),
      runners_(std::move(runners)),
      pool_(plan, std::move(sink)),
      meter_(meter),
      status_(ranks) {
  estimate_speed();
}

void Rounds::estimate_speed() {
  speed_ = 0;
  for (const auto& runner : runners_.all) speed_ += runner->budget().work / kSliceSeconds / plan_.cost();
}

Rounds::End Rounds::run(Ledger& ledger) {
  since_round_began_ = {};
  status_.forget_flags();
  ticks_before_round_ = pool_.ticks_done();
  ticks_in_round_ = ledger.ticks_left(plan_);
  try {
    work(ledger);
  } catch (const GpuFailure&) {
    end_.interruption = std::current_exception();
  } catch (...) {
    end_.failure = std::current_exception();
  }
  do {
    report(false, !ledger.pending.empty());
  } while (status_.totals().busy > 0);
  end_.unfinished = status_.totals().unfinished > 0;
  end_.stop_requested = status_.totals().stop_requested > 0;
  return end_;
}

void Rounds::work(Ledger& ledger) {
  while (true) {
    const Stopwatch watch;
    const double before = pool_.ticks_done();
    try {
      pool_.work(runners_.all, ledger, [&] { return report(true, true); });
      if (watch.seconds() > kLeastMeasuredSeconds) speed_ = (pool_.ticks_done() - before) / watch.seconds();
      return;
    } catch (const GpuFailure& failure) {
      recover(runners_, failure);
      estimate_speed();
    }
  }
}

/// Ranks differ in speed, most of all where only some have a GPU. A round lasts at least as long as all before it, so
/// that work which cannot be divided causes only a few meetings.
bool Rounds::should_share_work_again() const {
  if (status_.totals().idle == 0) return false;
  const double seconds = since_round_began_.seconds();
  const double done = pool_.ticks_done() - ticks_before_round_;
  const bool far_from_done = (ticks_in_round_ - done) * seconds > done * std::max(kLeastMeasuredSeconds, seconds / 10);
  return far_from_done && seconds > std::max(kLeastMeasuredSeconds, since_start_.seconds() - seconds);
}

bool Rounds::report(bool busy, bool has_tasks) {
  try {
    if (!end_.interruption) meter_.update(status_.totals().ticks_done);
  } catch (...) {
    end_.interruption = std::current_exception();
  }
  const bool checkpoint_due =
      !execution_.checkpoint.empty() && since_round_began_.seconds() >= execution_.checkpoint_every;
  const bool stop_requested = execution_.stop_token.stop_requested();
  const bool pause =
      checkpoint_due || stop_requested || end_.failure || end_.interruption || (busy && should_share_work_again());
  status_.update({.ticks_done = pool_.ticks_done(),
                  .busy = flag(busy),
                  .idle = flag(!has_tasks && !runners_.all.empty()),
                  .stop_requested = flag(stop_requested),
                  .wants_pause = flag(pause),
                  .unfinished = flag(has_tasks)});
  return !pause && status_.totals().wants_pause == 0;
}

}  // namespace jostle
