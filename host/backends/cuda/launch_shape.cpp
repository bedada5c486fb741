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
  const bool has_few_rows = ensemble.rows.every >= kFewStepsBetweenRows;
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
  return ensemble.cells == 1 && !with_keys && !ensemble.has_quantiles() && is_default_program(ensemble);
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
      std::min(32 / values, static_cast<int>((ensemble.cells == 1 ? 6 : 12) / program.cost_without_draws())), 1, 16);
  const int cells = cells_in_thread(ensemble, most);
  const int by_draws = 8 / std::max(static_cast<int>(program.draws.size()), 1);
  Shape shape{static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(std::min(most / cells, by_draws), 1)))),
              cells};
  while (shape.trajectories > 1 && is_too_wide(shape)) shape.trajectories /= 2;
  while (shape.cells > 1 && is_too_wide(shape)) shape.cells = (shape.cells + 1) / 2;
  return shape;
}

std::string source_for(const Ensemble& ensemble, const Gpu& gpu, bool with_keys) {
  if (has_precompiled_kernel(ensemble, with_keys)) return {};
  return kernel_source(ensemble, choose_shape(ensemble, gpu.multiprocessors, false),
                       with_keys || ensemble.has_quantiles());
}

}  // namespace jostle::cuda
