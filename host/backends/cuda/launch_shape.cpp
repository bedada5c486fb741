#include "host/backends/cuda/launch_shape.hpp"

#include <algorithm>
#include <bit>

#include "host/backends/cuda/compiler/kernel_source.hpp"
#include "host/plan/plan.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

/// More cells share each draw, but leave fewer trajectories to merge within a thread, which makes a row dearer. Where
/// the usual number would leave much of the last group idle, the cells are dealt evenly into one group fewer, or else
/// into the same number.
int cells_in_thread(const Ensemble& ensemble, int most) {
  constexpr int kFewStepsBetweenRows = 64;
  constexpr int kMostUsual = 16;
  const bool has_few_rows = ensemble.rows.spacing() >= kFewStepsBetweenRows;
  const std::int64_t usual = std::min(most, has_few_rows ? kMostUsual : kMostUsual / 2);
  const std::int64_t cells = ensemble.cells;
  const std::int64_t groups = divide_up(cells, usual);
  const bool is_wasteful = groups * usual > cells + cells / 16;
  const std::int64_t widest = usual == kMostUsual ? usual + usual / 2 : std::min<std::int64_t>(most, usual + usual / 2);
  if (is_wasteful && groups > 1 && divide_up(cells, groups - 1) <= widest)
    return static_cast<int>(divide_up(cells, groups - 1));
  return static_cast<int>(divide_up(cells, groups));
}

}  // namespace

bool has_precompiled_kernel(const Ensemble& ensemble, bool with_keys) {
  // That kernel would draw again for each cell.
  return ensemble.cells == 1 && !ensemble.has_seed_per_cell && !with_keys && !ensemble.has_quantiles() &&
         is_default_program(ensemble);
}

bool can_be_packed(const Ensemble& ensemble, bool with_keys) {
  return ensemble.has_loops || (ensemble.has_exit() && !ensemble.functor && !with_keys);
}

bool is_always_packed(const Ensemble& ensemble, bool with_keys) {
  constexpr int kFewRows = 32;
  if (ensemble.has_loops) return true;
  return can_be_packed(ensemble, with_keys) && (!ensemble.cells_share_draws() || ensemble.clock >= 0) &&
         ensemble.rows.spacing() >= kFewRows;
}

bool does_packing_pay(const Ensemble& ensemble, Shape shape, double share_running) {
  // A thread of one trajectory is somewhat slower, and its values pass through memory.
  constexpr double kSlowdown = 1.3;
  constexpr double kCostOfAValue = 1;
  const double drawing = ensemble.cost() - ensemble.cost_without_draws();
  const double rows = kCostOfAValue * static_cast<double>(ensemble.observable_count()) / ensemble.rows.spacing();
  return share_running * (kSlowdown * ensemble.cost() + 2 * rows) <
         ensemble.cost_without_draws() + drawing / shape.cells + rows;
}

std::string packed_source_for(const Ensemble& ensemble) {
  return kernel_source(ensemble, {1, 1}, ensemble.has_quantiles(), true);
}

Shape choose_shape(const Ensemble& ensemble, int multiprocessors, bool precompiled) {
  const Program& program = ensemble;
  const auto is_too_wide = [&](Shape shape) {
    const double threads = static_cast<double>(divide_up(ensemble.cells, shape.cells)) *
                           static_cast<double>(divide_up(ensemble.trajectories.size(), shape.trajectories));
    const bool mostly_idle =
        shape.trajectories > 1 && ensemble.trajectories.size() < 4 * kWarpSize * shape.trajectories;
    return mostly_idle || threads < multiprocessors * kThreadsPerBlock;
  };
  if (precompiled) {
    const Shape wide{wide_trajectories(std::max(program.functor_size, 1)), 1};
    return is_too_wide(wide) ? Shape{1, 1} : wide;
  }
  const int values = program.state_size() + static_cast<int>(program.summed.size());
  const int most = std::clamp(
      std::min(32 / values, static_cast<int>((ensemble.cells_share_draws() ? 12 : 6) / ensemble.cost_without_draws())),
      1, 16);
  const int counted_in_block = std::max(kMostBlockCounters / std::max(ensemble.density_counters(), 1), 1);
  const int cells = ensemble.cells_share_draws() ? cells_in_thread(ensemble, std::min(most, counted_in_block)) : 1;
  const int by_draws = 8 / std::max(static_cast<int>(program.draws.size()), 1);
  Shape shape{static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(std::min(most / cells, by_draws), 1)))),
              cells};
  while (shape.trajectories > 1 && is_too_wide(shape)) shape.trajectories /= 2;
  while (shape.cells > 1 && is_too_wide(shape)) shape.cells = (shape.cells + 1) / 2;
  return shape;
}

int choose_team(const Ensemble& ensemble, int multiprocessors) {
  constexpr std::int64_t kUsualMost = 512;
  constexpr std::int64_t kMost = 1024;
  const std::int64_t longest = std::ranges::max(ensemble.nodes, {}, &Node::length).length;
  std::int64_t team = std::min<std::int64_t>(std::bit_ceil<u64>(divide_up(longest, kMostPrivateEntries)), kUsualMost);
  const double trajectories = static_cast<double>(ensemble.cells) * static_cast<double>(ensemble.trajectories.size());
  // A team of several warps reduces through memory, which a short vector does not repay.
  const std::int64_t largest = longest <= kMostPrivateEntries * kWarpSize ? kWarpSize : kMost;
  while (team < std::min(longest, largest) &&
         trajectories * static_cast<double>(team) < static_cast<double>(multiprocessors * kUsualMost))
    team *= 2;
  return static_cast<int>(team);
}

std::string source_for(const Ensemble& ensemble, const Gpu& gpu, bool with_keys) {
  if (ensemble.has_loops)
    return team_source(ensemble, choose_team(ensemble, gpu.multiprocessors), with_keys || ensemble.has_quantiles());
  if (has_precompiled_kernel(ensemble, with_keys)) return {};
  if (is_always_packed(ensemble, with_keys)) return packed_source_for(ensemble);
  return kernel_source(ensemble, choose_shape(ensemble, gpu.multiprocessors, false),
                       with_keys || ensemble.has_quantiles());
}

}  // namespace jostle::cuda
