#include "host/tally/tally.hpp"

namespace jostle {

void merge_one_by_one(model::Moments<double>* lower, const model::Moments<double>* upper, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) lower[i] = model::merge(lower[i], upper[i]);
}

Tally::Tally(const Plan& plan)
    : moments(plan.columns() + plan.ending_count()),
      counters(plan.rows.count() * plan.counters_per_row),
      sketches(plan.has_quantiles() ? plan.columns() : 0) {}

void Tally::merge_with(const Tally& upper, MergeNodes merge_nodes) {
  merge_nodes(moments.data(), upper.moments.data(), std::ssize(moments));
  for (std::size_t i = 0; i < counters.size(); ++i) counters[i] += upper.counters[i];
  for (std::size_t i = 0; i < sketches.size(); ++i) sketches[i] = merge(sketches[i], upper.sketches[i]);
  diverged += upper.diverged;
}

void Tally::settle(const Plan& plan) {
  for (const Sketch& sketch : sketches) {
    for (const double level : plan.study.quantiles) quantiles.push_back(sketch.quantile(level));
  }
  sketches = std::vector<Sketch>();
}

}  // namespace jostle
