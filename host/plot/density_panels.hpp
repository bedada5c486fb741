// Panels of counts in bins. Bins too fine to see are joined.
#pragma once

#include "host/plot/cells.hpp"

namespace jostle::plot {

/// At the chosen step or else the last that any trajectory reached. A lone cell may get two earlier steps as well.
Chart histogram_chart(const View& view, const Histogram& histogram, bool with_earlier_steps);
/// That of two quantities is a map of the view's first cell.
Panel density_panel(const View& view, const Density& density);

}  // namespace jostle::plot
