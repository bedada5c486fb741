#include "host/backends/cuda/compiler/kernel_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

/// In ticks of the reference problem. Above this, unrolling costs more in compile time than it gains.
constexpr double kMostUnrolledCost = 24;

/// By its bits, which no locale can change.
std::string literal_text(double value) {
  return fmt::format("static_cast<Real>(model::bits_as<double>({:#x}ULL))", std::bit_cast<std::uint64_t>(value));
}

std::string node_text(const jostle::Node& node) {
  switch (node.op) {
    case Op::literal: return literal_text(node.literal);
    case Op::shared: return fmt::format("in.shared[{}]", node.index);
    case Op::per_cell: return fmt::format("in.per_cell[{}]", node.index);
    case Op::timed: return fmt::format("in.timed[{}]", node.index);
    case Op::state: return fmt::format("in.state[{}]", node.index);
    case Op::draw: return fmt::format("in.draw[{}]", node.index);
    case Op::functor: return fmt::format("in.functor[{}]", node.index);
    default: return fmt::format("model::apply<Op::{}>(n{})", name_of(node.op), fmt::join(node.used(), ", n"));
  }
}

std::string statements(const Program& program, const std::vector<int>& outputs) {
  std::string text;
  for (const int id : needed_by(program.nodes, outputs))
    text += fmt::format("    const Real n{} = {};\n", id, node_text(program.nodes[id]));
  return text;
}

/// Nothing is stored until all is computed, since `out` may be the state that is read.
std::string function_text(std::string_view name, const Program& program, const std::vector<int>& outputs) {
  std::string text = fmt::format("  static JOSTLE_DEVICE void {}(Inputs<Real> in, Real* out) {{\n", name) +
                     statements(program, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) text += fmt::format("    out[{}] = n{};\n", i, outputs[i]);
  return text + "  }\n";
}

/// A function from 0, 1, 2... to these values, which folds away once its caller's loop is unrolled.
template <class Entries, class Print>
std::string table_text(std::string_view type, std::string_view name, const Entries& entries, Print print) {
  std::string text = fmt::format("  static JOSTLE_DEVICE {} {}(int i) {{\n", type, name);
  for (std::size_t i = 0; i < entries.size(); ++i)
    text += fmt::format("    if (i == {}) return {};\n", i, print(entries[i]));
  return text + "    return {};\n  }\n";
}

/// The work of one more cell on the same draws.
double cost_without_draws(const Program& program) {
  return program.cost() - Program::kDrawCost * static_cast<double>(program.draws.size());
}

}  // namespace

std::string kernel_source(const Plan& plan, Shape shape, bool with_keys) {
  const Program& program = plan.program;
  const int per_thread = shape.trajectories * shape.cells;
  const double cost = program.cost() * per_thread;
  const bool unroll = !plan.study.functor && cost <= kMostUnrolledCost;
  const bool every_step = plan.rows.every == 1;
  std::string text = fmt::format(
      R"(#include "kernels/cuda/steps.hpp"

namespace jostle::cuda {{
namespace {{
using model::Op;

struct Model : ModelDefaults {{
  using Real = {};
  static constexpr int kDimensions = {}, kState = {}, kDraws = {}, kObservables = {}, kAverages = {};
  static constexpr int kPerCell = {}, kTimed = {}, kHistograms = {};
  static constexpr bool kStop = {}, kSpread = {}, kKeys = {}, kFunctor = {}, kObservationDraws = {};
  static constexpr bool kRecordedLoop = {}, kRecordedEnd = {}, kQuietLoop = {};
)",
      plan.single() ? "float" : "double", program.dimensions, program.state_size(), program.draws.size(),
      program.observables.size(), program.averages.size(), program.per_cell.size(), program.timed.size(),
      plan.histograms.size(), plan.has_stop(), program.has_spread, with_keys, plan.study.functor != nullptr,
      program.observation_draws, unroll && every_step && shape.cells == 1 && !plan.has_stop(),
      cost <= kMostUnrolledCost / 2, unroll && !every_step);
  text += table_text("model::Draw", "draw", program.draws, [](model::Draw draw) {
    return fmt::format("{{model::Law::{}, {}}}", draw.law == model::Law::normal ? "normal" : "uniform", draw.stream);
  });
  text += table_text("int", "counted_observable", plan.histograms, [](HistogramLayout h) { return h.observable; });
  text += table_text("bool", "is_logarithmic", plan.histograms, [](HistogramLayout h) { return h.logarithmic; });
  if (plan.has_stop()) {
    text += fmt::format("  static JOSTLE_DEVICE bool stops(Inputs<Real> in) {{\n{}    return n{} != 0;\n  }}\n",
                        statements(program, {program.stop}), program.stop);
  }
  text += function_text("averaged", program, program.averages);
  text += function_text("observed", program, program.observables);
  text += function_text("updated", program, program.next);
  return text + fmt::format(R"(}};
}}  // namespace

extern "C" JOSTLE_KERNEL(kBlocksPerMultiprocessor<{}>) void steps(const StepLaunch launch) {{
  run_steps<{}, {}>(launch, Model{{}});
}}
}}  // namespace jostle::cuda
)",
                            per_thread * plan.state_slots() - (plan.has_stop() ? per_thread : 0), shape.trajectories,
                            shape.cells);
}

bool is_plain_momentum(const Plan& plan) {
  const Study& s = plan.study;
  const auto is_number = [](const Parameter& p) { return std::holds_alternative<double>(p.value()); };
  const bool plain_loss = s.functor || (is_number(s.curvature) && plan.program.dimensions == 1);
  const bool plain_update = s.optimizer == Optimizer::momentum && s.distribution == Distribution::normal &&
                            is_number(s.lr) && is_number(s.beta) && is_number(s.noise) && !s.dampening.is_set() &&
                            !s.weight_decay.is_set() && !s.clip.is_set() && !s.bounds && !s.x0_spread.is_set();
  const bool plain_questions = s.observe.empty() && s.sweep.empty() && s.stop.empty() && s.histogram.empty() &&
                               s.quantiles.empty() && s.average.empty();
  return plain_loss && plain_update && plain_questions;
}

Shape choose_shape(const Plan& plan, int multiprocessors, bool precompiled) {
  const Program& program = plan.program;
  const auto is_too_wide = [&](Shape shape) {
    const double threads = static_cast<double>(divide_up(plan.cells, shape.cells)) *
                           static_cast<double>(divide_up(plan.trajectories.size(), shape.trajectories));
    const bool mostly_idle = shape.trajectories > 1 && plan.trajectories.size() < 4 * kWarpSize * shape.trajectories;
    return mostly_idle || threads < multiprocessors * kBlockSize;
  };
  if (precompiled) {
    const Shape wide{wide_trajectories(program.dimensions), 1};
    return is_too_wide(wide) ? Shape{1, 1} : wide;
  }
  const int values = program.state_size() + static_cast<int>(program.averages.size());
  const int most = std::clamp(
      std::min(32 / values, static_cast<int>((plan.cells == 1 ? 6 : 12) / cost_without_draws(program))), 1, 16);
  const int cells = static_cast<int>(std::min<std::int64_t>({plan.cells, most, 8}));
  const int by_draws = 8 / std::max(static_cast<int>(program.draws.size()), 1);
  Shape shape{static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(std::min(most / cells, by_draws), 1)))),
              cells};
  while (shape.trajectories > 1 && is_too_wide(shape)) shape.trajectories /= 2;
  while (shape.cells > 1 && is_too_wide(shape)) shape.cells = (shape.cells + 1) / 2;
  return shape;
}

}  // namespace jostle::cuda
