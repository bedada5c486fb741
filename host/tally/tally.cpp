#include "host/tally/tally.hpp"

namespace jostle {

void merge_one_by_one(model::Moments<double>* lower, const model::Moments<double>* upper, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) lower[i] = model::merge(lower[i], upper[i]);
}

Tally::Tally(const Ensemble& ensemble)
    : moments(ensemble.moment_count()),
      counters(ensemble.row_counters() + ensemble.density_counters()),
      sketches(ensemble.has_quantiles() ? ensemble.columns() : 0) {}

void Tally::merge_with(Tally upper, MergeNodes merge_nodes, std::int64_t in_float32) {
  for (std::int64_t i = 0; i < in_float32; ++i) {
    // Rows from before a task was split are those of a higher level, and must pass an empty side unrounded.
    moments[i] = model::merge_at_level(moments[i], upper.moments[i], 0, upper.moments[i].count > 0);
  }
  merge_nodes(moments.data() + in_float32, upper.moments.data() + in_float32, std::ssize(moments) - in_float32);
  for (std::size_t i = 0; i < counters.size(); ++i) counters[i] += upper.counters[i];
  for (std::size_t i = 0; i < sketches.size(); ++i)
    sketches[i] = merge(std::move(sketches[i]), std::move(upper.sketches[i]));
  diverged += upper.diverged;
}

void Tally::thin_sketches(const Ensemble& ensemble, Span rows) {
  if (sketches.empty()) return;
  for (Sketch& sketch :
       std::span(sketches).subspan(rows.begin * ensemble.observable_count(), rows.size() * ensemble.observable_count()))
    sketch.thin(ensemble.quantile_levels);
}

}  // namespace jostle
