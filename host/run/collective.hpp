// The steps that all ranks take together. A process without MPI is the only rank.
#pragma once

#include <functional>
#include <optional>

#include "host/run/task.hpp"
#include "jostle/communicator.hpp"
#include "jostle/errors.hpp"

namespace jostle {

class SingleProcess final : public Communicator {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  [[nodiscard]] int local_rank() const override { return 0; }
  void send(int /*to*/, const std::string& /*bytes*/) override {}
  std::string receive(int /*from*/) override { return {}; }
  void broadcast(int /*from*/, std::string& /*bytes*/) override {}
  std::vector<std::string> gather_on_machine(const std::string& mine) override { return {mine}; }
  void begin_sum(std::vector<double> mine) override { totals_ = std::move(mine); }
  std::optional<std::vector<double>> finish_sum(bool /*wait*/) override { return totals_; }
  void abort(const std::string& message) override { throw Failure(message); }

 private:
  std::vector<double> totals_;
};

/// Every rank runs `step`. If it throws for any, it throws for all, so that none is left waiting.
void collectively(Communicator& ranks, const std::function<void()>& step);

double sum_over_ranks(Communicator& ranks, double mine);
/// Rank 0 gets every rank's text, and the others nothing.
std::vector<std::string> gather_texts(Communicator& ranks, const std::string& mine);

/// Rank 0 shares out its pending tasks, in proportion to the speed that each rank gives.
void scatter(Communicator& ranks, Plan& plan, Ledger& ledger, double speed);
/// Moves everything in the ranks' ledgers to that of rank 0.
void gather(Communicator& ranks, Plan& plan, Ledger& ledger);

/// What a rank tells the others while it works. In a sum over the ranks, each flag becomes a count.
struct RankStatus {
  double ticks_done = 0;
  double busy = 0;
  /// It could work, and has nothing left.
  double idle = 0;
  double stop_requested = 0;
  double wants_pause = 0;
  double unfinished = 0;
};

/// Adds up the ranks' status again and again. A busy rank never waits for it, and sees the last complete sum.
class StatusExchange {
 public:
  explicit StatusExchange(Communicator& ranks) : ranks_(ranks) {}
  void forget_flags() { totals_ = {totals_.ticks_done}; }
  void update(const RankStatus& mine);
  [[nodiscard]] const RankStatus& totals() const { return totals_; }

 private:
  Communicator& ranks_;
  RankStatus totals_;
  bool summing_ = false;
};

}  // namespace jostle
