// What a reader should know before trusting the figures.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/plan/plan.hpp"
#include "jostle/result.hpp"

namespace jostle {

/// What the notes need, and a result does not hold.
struct Evidence {
  struct Divergence {
    std::int64_t step = 0;
    /// No trajectory that was not looked at can have diverged earlier.
    bool is_first = false;
    /// The position one step before, if the gradient there was NaN.
    std::vector<double> x_of_nan_gradient{};
  };
  struct CoarseQuantile {
    std::int64_t observable;
    double bucket, value;
  };
  struct Sizes {
    double x, v;
  };

  std::optional<Divergence> divergence{};
  std::optional<CoarseQuantile> coarse_quantile{};
  /// [cell][coordinate]: the typical sizes in a sample's last state, for some cells of a study that does not observe
  /// it.
  std::vector<Sizes> sampled_sizes{};
};

std::vector<std::string> notes_on(const Plan& plan, const Result& result, const Evidence& evidence);

/// The observable that is this slot of the state itself, or null.
const Series* series_of_state(const Plan& plan, const Result& result, int slot);

/// Empty unless single precision loses something that matters.
std::string note_on_rounding(const Plan& plan, const Result& result, const Evidence& evidence);

/// " in 3 of 8 cells", or nothing for a study with one.
std::string in_cells(const Plan& plan, std::int64_t cells);
bool has_randomness(const Plan& plan);

}  // namespace jostle
