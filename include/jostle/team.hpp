// Several processes that run one study together. jostle/mpi.hpp is the implementation that users want.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "jostle/api.hpp"
#include "jostle/execution.hpp"
#include "jostle/result.hpp"
#include "jostle/study.hpp"

namespace jostle {

class JOSTLE_API Team {
 public:
  using Totals = std::array<double, 5>;

  virtual ~Team() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Among the members on this machine.
  [[nodiscard]] virtual int local_rank() const = 0;
  [[nodiscard]] virtual int local_size() const = 0;

  virtual void send(int to, const std::string& bytes) = 0;
  virtual std::string receive(int from) = 0;
  virtual void broadcast(int from, std::string& bytes) = 0;
  /// Starts a sum over all members, and returns at once.
  virtual void begin_sum(const Totals& mine) = 0;
  /// The sum, once every member has begun it.
  virtual std::optional<Totals> finish_sum(bool wait) = 0;
  /// Ends every member, after a failure that they could not be told of.
  virtual void abort(const std::string& message) = 0;
};

/// Every member calls this with the same study. Rank 0 gets the result. If any member fails, all throw its error.
JOSTLE_API std::optional<Result> simulate(const Study& study, const Execution& execution, Team& team);

}  // namespace jostle
