#include "host/plan/ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace jostle {
namespace {

constexpr double kDrawCost = 0.6;
constexpr double kArithmeticCost = 0.05;

double cost_of(Op op) {
  switch (op) {
    case Op::draw: return kDrawCost;
    case Op::functor: return 4;
    case Op::logaddexp:
    case Op::pow: return 2.5;
    case Op::div:
    case Op::mod:
    case Op::hypot:
    case Op::sqrt: return 0.3;
    default: return op >= Op::exp && op <= Op::tanh ? 1 : (op < Op::literal ? kArithmeticCost : 0);
  }
}

double cost_in_loop(const Ensemble& ensemble, int id) {
  constexpr double kCostOfReading = 0.1;
  constexpr double kCostOfARow = 2;
  const Node& node = ensemble.nodes[id];
  if (node.op == Op::datum) return kCostOfARow + kCostOfReading * node.length;
  if (node.op <= Op::opaque) return 2 * cost_of(node.op) * node.length;
  const int read = ensemble.nodes[node.operands[0]].length;
  if (node.op == Op::matrix_product || node.op == Op::transposed_product) return kCostOfReading * read * node.length;
  if (!model::is_mean_of_samples(node.op)) return kCostOfReading * (model::is_reduction(node.op) ? read : node.length);
  double of_sample = kCostOfReading * node.length;
  for (const int inner : ensemble.nodes_of_sample(id)) of_sample += cost_in_loop(ensemble, inner);
  // The entries of a short gradient share most of their work.
  const auto sharing = node.length > 1 ? 1 : std::ranges::count(ensemble.nodes, node.op, &Node::op);
  return of_sample * (node.op == Op::batch_mean ? ensemble.largest_batch : ensemble.sampling.rows) / std::sqrt(sharing);
}

double cost_with_loops(const Ensemble& ensemble, bool has_row) {
  double total = 1;
  for (const int id : needed_by(ensemble.nodes, ensemble.outputs(has_row))) total += cost_in_loop(ensemble, id);
  return total;
}

}  // namespace

double Ensemble::cost() const {
  if (has_loops) return std::lerp(cost_with_loops(*this, false), cost_with_loops(*this, true), 1 / rows.spacing());
  double total = 0.1 * static_cast<double>(observed.size() + summed.size() + traced.size());
  for (const Node& node : nodes) total += (node.depends & kOnStart) != 0 ? 0 : cost_of(node.op);
  return total;
}

double Ensemble::cost_without_draws() const { return cost() - kDrawCost * static_cast<double>(draws.size()); }

std::vector<model::BinRange> Ensemble::bin_ranges(Span some_cells) const {
  std::vector<model::BinRange> ranges;
  for (std::int64_t i = some_cells.begin * std::ssize(histograms); i < some_cells.end * std::ssize(histograms); ++i) {
    const HistogramLayout& layout = histograms[i % histograms.size()];
    ranges.push_back(bin_range(histogram_ranges.at(i), layout.bins, layout.logarithmic));
  }
  return ranges;
}

model::BinRange bin_range(Interval range, int bins, bool logarithmic) {
  const double low = logarithmic ? math::log(range.low) : range.low;
  const double high = logarithmic ? math::log(range.high) : range.high;
  const model::EvenPoints edges = logarithmic ? model::even_points(0, 1, bins) : model::even_points(low, high, bins);
  return {range.low, range.high, edges, low, math::min(bins / (high - low), 0x1p1023)};
}

int Ensemble::density_counters() const {
  if (density_axes.empty()) return 0;
  int of_last = 1;
  for (const DensityAxis& axis : density_axes)
    of_last *= axis.first_counter == density_axes.back().first_counter ? axis.counters() : 1;
  return density_axes.back().first_counter + of_last;
}

StateTable Ensemble::state_table(double* data, std::int64_t size) const {
  const int with_lag_0 = std::reduce(lags.begin(), lags.end(), static_cast<int>(lags.size()));
  return {data,           size,      state_size(), static_cast<int>(summed.size()), static_cast<int>(exits.size()),
          2 * with_lag_0, with_lag_0};
}

Traces Ensemble::traces_of(Span ticks, std::int64_t size) const {
  const std::int64_t first = std::clamp(first_summed_tick, ticks.begin, ticks.end);
  return {nullptr, first, ticks.end - first, size, static_cast<int>(lags.size())};
}

std::vector<LagSlice> Ensemble::lag_slices(StateTable state, Traces traces, std::int64_t cell_count) const {
  std::vector<LagSlice> slices;
  for (int series = 0, before = 0; series < traces.series && traces.ticks > 0; before += lags[series++] + 1) {
    slices.push_back({.state = state,
                      .traces = traces,
                      .cells = cell_count,
                      .series = series,
                      .lags = lags[series],
                      .figures = state.lag_slot() + 2 * before,
                      .memory = state.lag_slot() + state.lag_figures + before,
                      .first_tick = first_summed_tick,
                      .total = ticks() - first_summed_tick});
  }
  return slices;
}

}  // namespace jostle
