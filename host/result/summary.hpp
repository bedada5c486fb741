#pragma once

#include "host/result/notes.hpp"
#include "host/support/canonical.hpp"
#include "host/tally/tally.hpp"
#include "jostle/result.hpp"

namespace jostle {

/// The standard error of the mean: NaN below two values.
double sem_of(model::Moments<double> node);

void set_edges(std::span<double> edges, Interval range, bool logarithmic);

/// Builds a result from its cells' tallies, in any order.
class Summary {
 public:
  explicit Summary(const Plan& plan);
  /// Safe to call from several threads.
  void add(std::int64_t cell, const Tally& tally);
  /// Without its notes.
  Result finish() && { return std::move(result_); }
  /// That of the first cell that has one.
  [[nodiscard]] std::optional<Evidence::CoarseQuantile> coarse_quantile() const;

 private:
  const Plan& plan_;
  Result result_;
  std::vector<std::optional<Evidence::CoarseQuantile>> coarse_by_cell_;
};

/// A result with its study, steps and names, and no figures yet.
Result empty_result(const Plan& plan);

}  // namespace jostle
