// Several processes that run one study together. jostle/mpi.hpp is the implementation that users want.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/execution.hpp"
#include "jostle/result.hpp"
#include "jostle/study.hpp"

namespace jostle {

class JOSTLE_API Communicator {
 public:
  virtual ~Communicator() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Among the ranks on this machine.
  [[nodiscard]] virtual int local_rank() const = 0;

  virtual void send(int to, const std::string& bytes) = 0;
  virtual std::string receive(int from) = 0;
  virtual void broadcast(int from, std::string& bytes) = 0;
  /// The text that each rank on this machine gave, by local rank.
  virtual std::vector<std::string> gather_on_machine(const std::string& mine) = 0;
  /// Starts a sum over all ranks, and returns at once.
  virtual void begin_sum(std::vector<double> mine) = 0;
  /// The sum, once every rank has begun it.
  virtual std::optional<std::vector<double>> finish_sum(bool wait) = 0;
  /// Ends every rank, after a failure that they could not be told of.
  virtual void abort(const std::string& message) = 0;
};

/// Every rank calls this with the same study. Rank 0 gets the result. If any rank fails, all throw its error.
JOSTLE_API std::optional<Result> simulate(const Study& study, const Execution& execution, Communicator& ranks);

}  // namespace jostle
