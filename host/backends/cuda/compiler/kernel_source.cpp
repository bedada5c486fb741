#include "host/backends/cuda/compiler/kernel_source.hpp"

#include "host/backends/cuda/compiler/source_text.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

/// In ticks of the reference problem. Above this, unrolling costs more in compile time than it gains.
constexpr double kMostUnrolledCost = 24;
/// With more in a thread, an unrolled block of rows runs out of registers.
constexpr int kMostUnrolledDraws = 12;
/// In a long run a slow last block does not matter, and one slow warp does.
constexpr std::int64_t kStepsOfALongRun = 256;

std::string node_text(const Node& node) {
  switch (node.op) {
    case Op::literal: return literal_text(node.literal);
    case Op::shared: return fmt::format("in.shared[{}]", node.index);
    case Op::per_cell: return fmt::format("in.per_cell[{}]", node.index);
    case Op::timed: return fmt::format("in.timed[{}]", node.index);
    case Op::state: return fmt::format("in.state[{}]", node.index);
    case Op::start_draw:
    case Op::draw: return fmt::format("in.draw[{}]", node.index);
    case Op::functor: return fmt::format("in.functor[{}]", node.index);
    default: return operation_text(node);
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

std::string exits_text(const Program& program) {
  const std::string nodes = statements(program, program.exits);
  std::string first_that_holds;
  for (std::size_t i = 0; i + 1 < program.exits.size(); ++i)
    first_that_holds += fmt::format("n{} != 0 ? {} : ", program.exits[i], i);
  return fmt::format(
      "  static JOSTLE_DEVICE bool stops(Inputs<Real> in) {{\n{0}    return (n{1} != 0);\n  }}\n"
      "  static JOSTLE_DEVICE int exit_taken(Inputs<Real> in) {{\n{0}    return {2}{3};\n  }}\n",
      nodes, fmt::join(program.exits, " != 0) | (n"), first_that_holds, program.exits.size() - 1);
}

}  // namespace

std::string kernel_source(const Ensemble& ensemble, Shape shape, bool with_keys, bool is_packed) {
  const Program& program = ensemble;
  const int per_thread = shape.trajectories * shape.cells;
  // A thread's cells share their draws.
  const double cost = (ensemble.cost() + ensemble.cost_without_draws() * (shape.cells - 1)) * shape.trajectories;
  const bool every_step = ensemble.rows.every == 1;
  const auto draws = static_cast<int>(shape.trajectories * program.draws.size());
  const bool has_fast_loop = program.functor_size == 0 && cost <= kMostUnrolledCost;
  const bool has_rows_in_loop = has_fast_loop && ensemble.rows.every > 0 && ensemble.rows.every <= kWidestSpacing &&
                                shape.cells == 1 && !program.has_exit();
  const bool is_long = ensemble.rows.steps >= kStepsOfALongRun;
  const std::int64_t tile = std::int64_t{kWarpSize} * shape.trajectories;
  const bool is_ragged = ensemble.trajectories.begin % tile != 0 || ensemble.trajectories.end % tile != 0;
  std::string members = constant("kState", program.state_size());
  members += constant("kDraws", program.draws.size());
  members += constant("kStartDraws", program.start_draws.size());
  members += constant("kObservables", program.observed.size());
  members += constant("kSums", program.summed.size());
  members += constant("kTraced", program.traced.size());
  members += constant("kDensityAxes", ensemble.density_axes.size());
  members += constant("kDensityCounters", ensemble.density_counters());
  members += constant("kSeedPerCell", ensemble.has_seed_per_cell);
  members += constant("kPerCell", program.per_cell_count);
  members += constant("kTimed", program.timed_count);
  members += constant("kHistograms", program.histograms.size());
  members += constant("kFunctorSize", program.functor_size);
  members += constant("kStop", program.has_exit());
  members += constant("kPacked", is_packed);
  members += constant("kClock", program.clock);
  members += constant("kKeys", with_keys);
  members += constant("kSinksUseDraws", program.sinks_use_draws);
  members += constant("kCounters", ensemble.counters_per_row());
  members += constant("kRecordedLoop", has_rows_in_loop && every_step);
  members += constant("kSpacedLoop", has_rows_in_loop && !every_step);
  members += constant("kRaggedLoop", is_ragged && is_long);
  members += constant("kRecordedEnd", cost <= kMostUnrolledCost / 2 && !is_long);
  members += constant("kQuietLoop", has_fast_loop && !every_step && !has_rows_in_loop);
  members += constant("kUnrolled", draws <= kMostUnrolledDraws);
  members += table_text("model::Draw", "draw", program.draws, draw_text);
  members += table_text("model::Draw", "start_draw", program.start_draws, draw_text);
  members += table_text("bool", "is_watched", program.slots, [](Slot slot) { return slot.is_watched; });
  members += table_text("HistogramLayout", "histogram", program.histograms, histogram_text);
  members += table_text("DensityAxis", "density_axis", ensemble.density_axes, [](const DensityAxis& axis) {
    return fmt::format("{{{}, {}, {}, {}}}", axis.bins, axis.logarithmic, axis.is_last, axis.first_counter);
  });
  if (program.has_exit()) members += exits_text(program);
  members += function_text("started", program, program.starts());
  members += function_text("summed", program, program.summed);
  members += function_text("traced", program, program.traced);
  members += function_text("observed", program, program.observed);
  members += function_text("updated", program, program.nexts());
  return fmt::format(R"(#include "kernels/cuda/steps.hpp"

namespace jostle::cuda {{
namespace {{
using model::Op;

struct Model : ModelDefaults {{
  using Real = {real};
{members}}};
}}  // namespace

extern "C" JOSTLE_KERNEL(blocks_per_multiprocessor({values}, {draws})) void steps(const StepLaunch launch) {{
  run_steps<{trajectories}, {cells}>(launch, Model{{}});
}}
}}  // namespace jostle::cuda
)",
                     fmt::arg("real", program.single ? "float" : "double"), fmt::arg("members", members),
                     fmt::arg("values", per_thread * (program.slots.size() + program.summed.size())),
                     fmt::arg("draws", draws), fmt::arg("trajectories", shape.trajectories),
                     fmt::arg("cells", shape.cells));
}

}  // namespace jostle::cuda
