#include "host/result/trace_figures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/result/summary.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

template <class T>
std::span<T> part_of_cell(std::vector<T>& values, const Result& result, std::int64_t cell) {
  const std::size_t size = values.size() / result.cells();
  return std::span(values).subspan(cell * size, size);
}

std::string on_values_outside(const Plan& plan, const Density& density) {
  constexpr double kNoticeableShare = 0.01;
  const auto bins = std::ssize(density.counts) / plan.cells;
  double largest = 0;
  std::int64_t cells = 0;
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    const auto inside = density.counts.begin() + cell * bins;
    const double share = static_cast<double>(density.outside[cell]) /
                         static_cast<double>(std::reduce(inside, inside + bins, density.outside[cell]));
    cells += share > kNoticeableShare ? 1 : 0;
    largest = std::max(largest, share);
  }
  if (cells == 0) return {};
  return fmt::format("{}{:.3g}% of the values of {} lie outside its density's bins{}.", cells > 1 ? "Up to " : "",
                     100 * largest, excerpt(density.name), in_cells(plan, cells));
}

/// Whether the last quarter of the lags still shows more correlation than chance would.
bool is_cut_short(std::span<const double> autocorrelation, double values) {
  constexpr double kNegligible = 0.01;
  constexpr double kStandardErrors = 5;
  // Bartlett's formula, for the variance of an autocorrelation that has died away.
  const double squares =
      2 * std::inner_product(autocorrelation.begin(), autocorrelation.end(), autocorrelation.begin(), 0.0) - 1;
  const double limit = std::max(kNegligible, kStandardErrors * std::sqrt(squares / values));
  return std::ranges::any_of(autocorrelation.last(std::max<std::size_t>(autocorrelation.size() / 4, 1)),
                             [&](double value) { return std::abs(value) > limit; });
}

std::string on_correlation(const Plan& plan, const Result& result, const Correlation& correlation) {
  /// A variance this far below the mean square keeps only a few digits.
  constexpr double kLeastShareOfSquare = 0x1p-36;
  const std::int64_t size = correlation.lags + 1;
  std::int64_t cut_short = 0;
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    if (std::abs(correlation.autocovariance[cell * size]) < kLeastShareOfSquare * correlation.mean[cell * size]) {
      return fmt::format(
          "{} hardly varies beside its mean, so rounding swamps its autocovariance. Correlate its distance from that "
          "mean instead.",
          excerpt(correlation.name));
    }
    const double values = static_cast<double>(result.count[(cell + 1) * plan.rows.count() - 1]) *
                          static_cast<double>(plan.ticks() - plan.first_summed_tick - correlation.lags);
    cut_short += is_cut_short(std::span(correlation.autocorrelation).subspan(cell * size, size), values) ? 1 : 0;
  }
  if (cut_short == 0) return {};
  return fmt::format(
      "The autocorrelation of {} has not died away by lag {}{}, so its integrated time is cut short. Give it more lags "
      "or, if it is still settling, a longer burn_in.",
      excerpt(correlation.name), correlation.lags, in_cells(plan, cut_short));
}

}  // namespace

void set_densities(Result& result, const Plan& plan, std::int64_t cell, const Tally& tally) {
  auto counters = tally.counters.begin() + plan.row_counters();
  for (Density& density : result.densities) {
    const auto& [x, y] = density.spec;
    const std::span edges = part_of_cell(density.edges, result, cell);
    const std::span y_edges = part_of_cell(density.y_edges, result, cell);
    set_edges(edges, x.range.value(), x.log);
    if (y) set_edges(y_edges, y->range.value(), y->log);
    // Along each axis, the first counter is for what lies below the bins.
    const std::int64_t columns = y ? y->bins : 1;
    const std::int64_t stride = y ? columns + model::kOutsideCounters : 1;
    const auto end = counters + (x.bins + model::kOutsideCounters) * stride;
    const std::int64_t total = std::reduce(counters, end);
    const std::span counts = part_of_cell(density.counts, result, cell);
    const std::span heights = part_of_cell(density.density, result, cell);
    for (std::int64_t i = 0; i < std::ssize(counts); ++i) {
      const auto [bin, y_bin] = std::div(i, columns);
      counts[i] = counters[(bin + 1) * stride + (y ? y_bin + 1 : 0)];
      const double size = (edges[bin + 1] - edges[bin]) * (y ? y_edges[y_bin + 1] - y_edges[y_bin] : 1);
      heights[i] = canonical(static_cast<double>(counts[i]) / static_cast<double>(total) / size);
    }
    density.outside[cell] = total - std::reduce(counts.begin(), counts.end());
    counters = end;
  }
}

void set_correlations(Result& result, const Plan& plan, std::int64_t cell, const Tally& tally) {
  auto products = tally.moments.begin() + plan.first_moment_of_lags();
  for (Correlation& correlation : result.correlations) {
    const std::int64_t size = correlation.lags + 1;
    const auto members = products + size;
    double sum = 0;
    for (std::int64_t lag = 0, at = cell * size; lag < size; ++lag, ++at) {
      const double mean = products[lag].count > 0 ? products[lag].mean : math::not_a_number<double>();
      correlation.mean[at] = canonical(mean);
      correlation.sem[at] = canonical(sem_of(products[lag]));
      correlation.autocovariance[at] = canonical(math::fma(-members[lag].mean, members[lag].mean, mean));
      correlation.autocorrelation[at] =
          canonical(correlation.autocovariance[at] / correlation.autocovariance[cell * size]);
      sum += correlation.autocorrelation[at];
    }
    correlation.integrated_time[cell] = canonical(2 * sum - 1);
    products = members + size;
  }
}

std::vector<std::string> notes_on_traces(const Plan& plan, const Result& result) {
  std::vector<std::string> notes;
  for (const Density& density : result.densities) notes.push_back(on_values_outside(plan, density));
  for (const Correlation& correlation : result.correlations) notes.push_back(on_correlation(plan, result, correlation));
  return notes;
}

}  // namespace jostle
