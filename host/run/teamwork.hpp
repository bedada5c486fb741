// The steps that the members of a team take together. A lone process is a team of one.
#pragma once

#include <functional>
#include <optional>

#include "host/run/task.hpp"
#include "jostle/errors.hpp"
#include "jostle/team.hpp"

namespace jostle {

class Solo final : public Team {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  [[nodiscard]] int local_rank() const override { return 0; }
  [[nodiscard]] int local_size() const override { return 1; }
  void send(int /*to*/, const std::string& /*bytes*/) override {}
  std::string receive(int /*from*/) override { return {}; }
  void broadcast(int /*from*/, std::string& /*bytes*/) override {}
  void begin_sum(const Totals& mine) override { totals_ = mine; }
  std::optional<Totals> finish_sum(bool /*wait*/) override { return totals_; }
  void abort(const std::string& message) override { throw Failure(message); }

 private:
  Totals totals_{};
};

/// Every member runs `step`. If it throws for any, it throws for all, so that none is left waiting.
void together(Team& team, const std::function<void()>& step);

/// Rank 0 shares out its pending tasks.
void scatter(Team& team, Plan& plan, Ledger& ledger);
/// Moves everything in the members' ledgers to that of rank 0.
void gather(Team& team, Plan& plan, Ledger& ledger);

}  // namespace jostle
