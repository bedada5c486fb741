#include <algorithm>
#include <cmath>

#include "host/expression/vectors.hpp"
#include "host/plan/table_values.hpp"
#include "host/result/notes.hpp"
#include "host/study/update_rule.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

/// Relative to a float32's size.
constexpr double kSpacing = 0x1p-23;
/// A change of fewer spacings is mostly rounding.
constexpr double kFewestSpacings = 4;

/// Over the cells, half way through the run. It is 0 where the study has no such setting, or it depends on x, or it is
/// a long vector.
std::vector<double> setting_of(const Plan& plan, std::string_view name, int coordinate) {
  const auto found = plan.recording.settings.find(name);
  if (found == plan.recording.settings.end()) return std::vector<double>(plan.cells);
  const Node& node = plan.recording.nodes[found->second[coordinate]];
  if (node.varies_by_trajectory() || node.length > 1) return std::vector<double>(plan.cells);
  return tabulate(plan, {&found->second[coordinate], 1}, {0, plan.cells},
                  {plan.study.steps / 2, plan.study.steps / 2 + 1});
}

Evidence::Sizes last_sizes(const Plan& plan, const Result& result, const Evidence& evidence, std::int64_t cell,
                           int coordinate) {
  const std::size_t sampled = cell * value_count(plan.recording.dimensions) + coordinate;
  Evidence::Sizes sizes =
      sampled < evidence.sampled_sizes.size() ? evidence.sampled_sizes[sampled] : Evidence::Sizes{0, 0};
  const std::int64_t last = (cell + 1) * plan.rows.count() - 1;
  if (const Series* x = series_of_state(plan, result, coordinate)) sizes.x = std::abs(x->mean[last]);
  if (const Series* v = series_of_state(plan, result, plan.recording.dimensions + coordinate);
      v != nullptr && plan.recording.has_v())
    sizes.v = std::sqrt(v->mean[last] * v->mean[last] + (result.count[last] > 1 ? v->var[last] : 0));
  return {std::isfinite(sizes.x) ? sizes.x : 0, sizes.v};
}

/// Whether what moves x in a step, the noise or else the drift, is within a few spacings of x.
bool is_swamped(const Plan& plan, double lr, double noise, double x0, Evidence::Sizes last) {
  const double smallest = kFewestSpacings * kSpacing * std::max(std::abs(x0), last.x);
  if (has_bounded_steps(plan.study)) return lr > 0 && lr < smallest;
  if (noise > 0) return lr > 0 && lr * noise < smallest;
  return lr * last.v > 0 && lr * last.v < last.x * kSpacing;
}

/// Of a factor 1 - decay.
bool is_lost(double decay) { return decay > 0 && decay < kFewestSpacings * kSpacing; }

}  // namespace

std::string note_on_rounding(const Plan& plan, const Result& result, const Evidence& evidence) {
  if (!plan.single || plan.study.steps == 0) return {};
  std::vector<bool> affected(plan.cells);
  std::vector<std::string_view> swamped;
  const auto add = [&](std::int64_t cell, std::string_view what) {
    affected[cell] = true;
    if (!std::ranges::contains(swamped, what)) swamped.push_back(what);
  };
  for (int i = 0; i < value_count(plan.recording.dimensions); ++i) {
    const auto of = [&](std::string_view name) { return setting_of(plan, name, i); };
    const std::vector<double> lr = of("lr"), noise = of("noise"), x0 = of("x0"), decay = of("weight_decay"),
                              beta = of("beta"), beta2 = of("beta2");
    for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
      if (result.diverged[cell] > 0) continue;
      if (is_swamped(plan, lr[cell], noise[cell], x0[cell], last_sizes(plan, result, evidence, cell, i)))
        add(cell, "the updates of x");
      if (plan.study.optimizer == Optimizer::adamw && is_lost(lr[cell] * decay[cell])) add(cell, "the weight decay");
      if (is_lost(1 - beta[cell])) add(cell, "1 - beta");
      if (is_lost(1 - beta2[cell])) add(cell, "1 - beta2");
    }
  }
  if (swamped.empty()) return {};
  return fmt::format("Rounding to single precision swamps {}{}. Use double precision.", fmt::join(swamped, " and "),
                     in_cells(plan, std::ranges::count(affected, true)));
}

}  // namespace jostle
