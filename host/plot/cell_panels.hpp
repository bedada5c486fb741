// Panels that give each of a few cells a colour, in the order that they are listed.
#pragma once

#include <span>

#include "host/plot/statistics.hpp"

namespace jostle::plot {

using Cells = std::span<const std::size_t>;

Chart history(const Result& result, const Series& observable, Cells cells);
Chart survival(const Result& result, Cells cells);
/// At the last step that any trajectory reached and, if there is only one cell, at earlier steps too.
Chart densities(const Result& result, const Histogram& histogram, Cells cells);
Chart side_by_side(const Result& result, const Measure& measure, Cells cells);

}  // namespace jostle::plot
