#pragma once

#include "host/support/canonical.hpp"
#include "host/tally/forest.hpp"
#include "jostle/result.hpp"

namespace jostle {

/// Builds a result from its cells' tallies, in any order.
class Summary {
 public:
  explicit Summary(const Plan& plan);
  /// Safe to call from several threads.
  void add(std::int64_t cell, const Tally& tally);
  Result finish() &&;

 private:
  const Plan& plan_;
  Result result_;
};

/// Empties the forest, which must hold every trajectory.
Result summarise(const Plan& plan, Forest& forest);

/// A result with its study, steps and names, and no figures yet.
Result empty_result(const Plan& plan);

/// What a reader should know before trusting the figures.
std::vector<std::string> notes_on(const Plan& plan, const Result& result);

}  // namespace jostle
