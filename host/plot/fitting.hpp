// Choosing the ranges of a picture, and which of its samples to keep.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "jostle/model/arithmetic.hpp"
#include "jostle/plots.hpp"

namespace jostle::plot {

/// At each end of a chart's y, as a share of its range.
constexpr double kMarginOfY = 0.05;

inline bool has_centre(const Sample& sample) { return math::is_finite(sample.y.centre); }
inline bool has_band(const Sample& sample) { return math::is_finite(sample.y.low) && math::is_finite(sample.y.high); }

/// Sets its y. What has blown up runs off the frame, unless everything has, and the caption then says so.
void fit_y(Chart& chart, std::optional<bool> log);
/// Sets its colours. Extremes far from the rest saturate.
void fit_colours(HeatMap& map, std::optional<bool> log, std::optional<Interval> limits);

/// All `count` samples or, if they are many, the two ends and the extremes of each of `stretches` stretches, so that
/// no spike is lost.
std::vector<Sample> thinned(std::size_t count, std::size_t stretches, const std::function<Sample(std::size_t)>& sample);

}  // namespace jostle::plot
