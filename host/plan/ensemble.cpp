#include "host/plan/ensemble.hpp"

#include <algorithm>
#include <cmath>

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
  if (has_loops)
    return std::lerp(cost_with_loops(*this, false), cost_with_loops(*this, true), 1 / static_cast<double>(rows.every));
  double total = 0.1 * static_cast<double>(observed.size() + summed.size());
  for (const Node& node : nodes) total += (node.depends & kOnStart) != 0 ? 0 : cost_of(node.op);
  return total;
}

double Ensemble::cost_without_draws() const { return cost() - kDrawCost * static_cast<double>(draws.size()); }

std::vector<model::BinRange> Ensemble::bin_ranges(Span some_cells) const {
  std::vector<model::BinRange> ranges;
  for (std::int64_t i = some_cells.begin * std::ssize(histograms); i < some_cells.end * std::ssize(histograms); ++i) {
    const HistogramLayout& layout = histograms[i % histograms.size()];
    const Interval range = histogram_ranges.at(i);
    const double low = layout.logarithmic ? math::log(range.low) : range.low;
    const double high = layout.logarithmic ? math::log(range.high) : range.high;
    const model::EvenPoints edges =
        layout.logarithmic ? model::even_points(0, 1, layout.bins) : model::even_points(low, high, layout.bins);
    ranges.push_back({range.low, range.high, edges, low, math::min(layout.bins / (high - low), 0x1p1023)});
  }
  return ranges;
}

}  // namespace jostle
