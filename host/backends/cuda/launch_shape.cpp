#include "host/backends/cuda/launch_shape.hpp"

#include <algorithm>
#include <bit>

#include "host/plan/plan.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

/// The work of one more cell on the same draws.
double cost_without_draws(const Program& program) {
  return program.cost() - Program::kDrawCost * static_cast<double>(program.draws.size());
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
      std::min(32 / values, static_cast<int>((ensemble.cells == 1 ? 6 : 12) / cost_without_draws(program))), 1, 16);
  const int cells = static_cast<int>(std::min<std::int64_t>({ensemble.cells, most, 8}));
  const int by_draws = 8 / std::max(static_cast<int>(program.draws.size()), 1);
  Shape shape{static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(std::min(most / cells, by_draws), 1)))),
              cells};
  while (shape.trajectories > 1 && is_too_wide(shape)) shape.trajectories /= 2;
  while (shape.cells > 1 && is_too_wide(shape)) shape.cells = (shape.cells + 1) / 2;
  return shape;
}

}  // namespace jostle::cuda
