// Arrays are flat, and ordered as their comments say, with the last index fastest. A cell is one point of a sweep; a
// study with no sweep has one cell, so its arrays over [cell][row] are simply arrays over the rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jostle/api.hpp"
#include "jostle/study.hpp"
#include "jostle/version.hpp"

namespace jostle {

/// Statistics across trajectories: over [cell][row] for an observable, and over [cell] for a time average.
struct Series {
  std::string name;
  std::vector<double> mean{};
  /// The unbiased sample variance: NaN below two trajectories.
  std::vector<double> var{};
  /// The standard error of the mean.
  std::vector<double> sem{};
  /// [cell][row][level], for the levels in Study::quantiles.
  std::vector<double> quantiles{};
};

struct Histogram {
  std::string name;
  std::int64_t bins = 0;
  bool log = false;
  /// [cell][bins + 1]
  std::vector<double> edges{};
  /// [cell][row][bin]
  std::vector<std::int64_t> counts{};
  /// [cell][row]
  std::vector<std::int64_t> below{}, above{}, nan{};
};

/// Counts over every step after the burn-in, for as long as each trajectory runs.
struct Density {
  /// That of its quantity, or those of both with a comma between them.
  std::string name;
  DensitySpec spec{};
  /// [cell][bins + 1]; the second is empty for one quantity.
  std::vector<double> edges{}, y_edges{};
  /// [cell][bin], or [cell][bin][y bin]
  std::vector<std::int64_t> counts{};
  /// The same shape: a count over the size of its bin, and over all that were counted, inside the bins or not.
  std::vector<double> density{};
  /// [cell]: those that no bin holds, NaN included.
  std::vector<std::int64_t> outside{};
};

/// Across the trajectories that never stopped. Arrays are over [cell][lag], from lag 0.
struct Correlation {
  std::string name;
  std::int64_t lags = 0;
  /// Of the time average of x(t) x(t - lag), over the pairs whose steps are both after the burn-in.
  std::vector<double> mean{}, sem{};
  /// That mean, less the square of the mean of x over the same pairs; and that over its value at lag 0.
  std::vector<double> autocovariance{}, autocorrelation{};
  /// [cell]: 1 + twice the sum of the autocorrelation from lag 1. That many steps are worth one independent value.
  std::vector<double> integrated_time{};
};

/// When the stop condition first held, over [cell].
struct Passage {
  std::vector<std::int64_t> stopped{};
  /// Still running after the last step.
  std::vector<std::int64_t> censored{};
  /// The mean of min(stopping step, steps). Where any are censored, it is only a lower bound on the mean stopping time.
  std::vector<double> restricted_mean{};
  std::vector<double> sem{};
};

/// One way of stopping, over [cell].
struct Exit {
  std::string name;
  /// Of the study's own trajectories, also for a rare exit.
  std::vector<std::int64_t> count{};
  /// Of taking it by the last step.
  std::vector<double> probability{}, sem{};
  /// Where the probability is 0, what it is below at 95% confidence. NaN elsewhere.
  std::vector<double> upper_bound{};
  /// The mean step of those that took it. Where any are censored, that is conditional on leaving by the last step.
  std::vector<double> time{}, time_sem{};
};

/// How the splitting of Study::rare went, over [cell]. Its estimate is in that exit's entry.
struct Rare {
  std::vector<std::int64_t> stages{};
  /// The repeats in which some stage had no survivor.
  std::vector<std::int64_t> died_out{};
  /// 1 where the score stopped rising short of the exit.
  std::vector<std::int64_t> stalled{};
  /// How many equal repeats the estimate is worth.
  std::vector<double> effective_repeats{};
  /// How many walkers of the first stage, in equal shares, the arrivals of one repeat descend from.
  std::vector<double> effective_ancestors{};
  /// The rate of leaving in the second half of the steps, and its reciprocal. NaN unless the study has one exit,
  /// nothing in it depends on t, and the first half shows that the rate has settled.
  std::vector<double> inferred_rate{}, inferred_rate_sem{}, inferred_mean_time{};
  /// Those that the walkers made.
  std::vector<double> updates{};
};

/// Each trajectory's state after the last step, or at the step where it stopped.
struct FinalStates {
  struct State {
    std::string name;
    /// 1, or `dimensions`.
    std::int64_t size = 1;
    /// [cell][trajectory][entry]
    std::vector<double> values{};
  };

  std::int64_t dimensions = 0;
  /// [cell][trajectory][coordinate]; v is empty if the update rule has none.
  std::vector<double> x{}, v{};
  /// [cell][trajectory]; -1 for one that never stopped.
  std::vector<std::int64_t> stop_step{};
  /// The rule's other states. Those of adam and adamw are left out, unless the study adds a `state` of its own.
  std::vector<State> states{};
  bool has_v = true;
  /// [cell][trajectory]: the place in Result::exits of the one taken, or -1. Empty unless exits are named or several.
  std::vector<std::int64_t> exit{};
};

/// How a result came about. It varies between equal runs, so no file holds it.
struct RunReport {
  /// Such as "cpu (AVX3, 2 threads)".
  std::string backend;
  double seconds = 0;
  /// Updates that this call computed, over all cells and trajectories. A shard counts stopped ones too.
  double updates = 0;
};

/// The length of each axis of the study's sweep: none without a sweep, and one with `zip`.
JOSTLE_API std::vector<std::size_t> sweep_shape(const Study& study);
JOSTLE_API std::size_t cell_count(const Study& study);
/// The value of study.sweep[axis] in a cell.
JOSTLE_API double swept_value(const Study& study, std::size_t axis, std::size_t cell);

struct JOSTLE_API Result {
  Study study{};
  /// True for the closed-form moments that exact() gives.
  bool exact = false;
  /// [row]
  std::vector<std::int64_t> steps{};
  /// [cell][row]: the trajectories that have not stopped.
  std::vector<std::int64_t> count{};
  std::vector<Series> observables{};
  /// [cell]: the trajectories whose state ends non-finite.
  std::vector<std::int64_t> diverged{};
  std::optional<Passage> passage{};
  std::vector<Histogram> histograms{};
  /// Across the trajectories that never stopped.
  std::vector<Series> averages{};
  std::optional<FinalStates> final{};
  /// What a reader should know before trusting the figures.
  std::vector<std::string> notes{};
  RunReport report{};
  /// That of the run which made the figures, however they have been loaded or merged since.
  int numerics_version = kNumericsVersion;
  /// In the order of the study's `stop`.
  std::vector<Exit> exits{};
  std::optional<Rare> rare{};
  std::vector<Density> densities{};
  std::vector<Correlation> correlations{};

  [[nodiscard]] std::size_t cells() const { return diverged.size(); }
  /// Each of these throws InvalidInput, listing the names there are, if none has this one.
  [[nodiscard]] const Series& operator[](std::string_view observable) const;
  [[nodiscard]] const Series& average(std::string_view name) const;
  [[nodiscard]] const Histogram& histogram(std::string_view name) const;
  [[nodiscard]] const Exit& exit(std::string_view name) const;
  [[nodiscard]] const Density& density(std::string_view name) const;
  [[nodiscard]] const Correlation& correlation(std::string_view name) const;
  /// A copy of one cell, whose study has the swept values as plain settings. Notes stay with the whole.
  [[nodiscard]] Result cell(std::size_t index) const;
};

/// The observables along single trajectories, at the study's recorded steps.
struct JOSTLE_API Paths {
  struct Observable {
    std::string name;
    /// [cell][trajectory][row]; NaN from the step where a trajectory stops.
    std::vector<double> values{};
  };

  Study study{};
  std::vector<std::int64_t> trajectories{};
  std::vector<std::int64_t> steps{};
  std::vector<Observable> observables{};
  /// [cell][trajectory]; -1 for one that never stopped.
  std::vector<std::int64_t> stop_step{};
  /// As in FinalStates.
  std::vector<std::int64_t> exit{};

  [[nodiscard]] const std::vector<double>& operator[](std::string_view observable) const;
};

}  // namespace jostle
