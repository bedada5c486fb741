#include "host/run/memory_guard.hpp"

#include <algorithm>
#include <cmath>

#include "host/support/machine.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

/// Tallies that go to a file or a rank are also there as bytes and as text.
constexpr double kCopiesToSave = 3.5;

struct Need {
  double bytes;
  std::string_view what, way_out;
};

Need need_of_result(const Plan& plan) {
  const auto words_per_row = static_cast<double>(1 + plan.observable_count() * (3 + std::ssize(plan.study.quantiles)) +
                                                 4 * plan.counters_per_row());
  // A histogram's table spells out each count's edges. Twice the whole leaves room to write it or to copy it.
  const double words_per_cell = words_per_row * static_cast<double>(plan.rows.count()) + 8.0 * plan.density_counters() +
                                4.0 * plan.ending_count();
  return {2 * 8 * words_per_cell * static_cast<double>(plan.cells), "a result",
          "raise record_every, or use fewer cells, observables, bins or lags"};
}

Need need_of_buckets(double bytes) {
  return {bytes, "quantiles", "raise record_every, use fewer observables, or use histogram instead of quantiles"};
}

double unthinned_bytes(const Plan& plan, std::int64_t cells, std::int64_t trajectories) {
  if (!plan.has_quantiles()) return 0;
  return static_cast<double>(cells) * static_cast<double>(plan.columns()) *
         sketch_bytes(static_cast<double>(trajectories));
}

void require_all(const Plan& plan, std::initializer_list<Need> needs) {
  double total = 0;
  for (const Need& need : needs) total += need.bytes;
  if (has_memory_for(total)) return;
  const Need largest = std::ranges::max(needs, {}, &Need::bytes);
  require_memory(total,
                 fmt::format("{} of {} rows in {} cell{}", largest.what, plan.rows.count(), plan.cells,
                             plan.cells == 1 ? "" : "s"),
                 largest.way_out);
}

}  // namespace

void require_memory_for_result(const Plan& plan) { require_all(plan, {need_of_result(plan)}); }

void require_memory_for_run(const Plan& plan, const MemoryUse& use) {
  const double working = choose_stretch_size(plan, use.trajectories, use.workers).bytes;
  const double held =
      use.holds_cells ? kCopiesToSave * (static_cast<double>(plan.cells) * tally_bytes(plan) + working) : 0;
  const double unfinished = kCopiesToSave * unthinned_bytes(plan, use.unfinished_cells, use.trajectories);
  const double final_words = use.keeps_final ? plan.final_words() : 0;
  require_all(plan, {need_of_result(plan),
                     plan.has_quantiles() ? need_of_buckets(working + held + unfinished)
                                          : Need{working + held, "the partial results",
                                                 "raise record_every, or use fewer threads, observables or bins"},
                     {8 * final_words * static_cast<double>(plan.cells) * static_cast<double>(use.trajectories),
                      "the final states", "give final a file name instead"}});
}

void require_memory_for_merge(const Plan& plan, std::int64_t parts) {
  // Parts that come in order leave one waiting at each level of the tree.
  const double waiting = kCopiesToSave + std::log2(static_cast<double>(parts));
  const double each = static_cast<double>(plan.cells) * tally_bytes(plan) +
                      unthinned_bytes(plan, parts > 1 ? plan.cells : 0, plan.trajectories.size() / parts);
  require_all(plan, {need_of_result(plan), {waiting * each, "merging parts", "merge them on a machine with more"}});
}

}  // namespace jostle
