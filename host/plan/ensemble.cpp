#include "host/plan/ensemble.hpp"

namespace jostle {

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
