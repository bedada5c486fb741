// Where values fall along an axis, and where its ticks go.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "jostle/plots.hpp"

namespace jostle::plot {

struct Tick {
  double fraction = 0;
  std::string label;
};

/// In at most this many significant digits.
std::string number_text(double value, int digits = 4);

class Scale {
 public:
  /// It never has zero length.
  explicit Scale(const Range& range);

  /// Longer at each end by this share of its length.
  [[nodiscard]] Scale padded(double share) const;
  /// 0 at the low end and 1 at the high end. Finite for any value but NaN.
  [[nodiscard]] double fraction(double value) const;
  /// Its inverse, for a linear or a logarithmic scale.
  [[nodiscard]] double value_at(double fraction) const;
  [[nodiscard]] std::vector<Tick> ticks() const;
  /// Whether the ascending values are evenly spaced on this scale, and reach from end to end.
  [[nodiscard]] bool spaces_evenly(std::span<const double> values) const;

 private:
  [[nodiscard]] double position(double value) const;
  [[nodiscard]] std::vector<Tick> round_ticks(double low, double high) const;
  [[nodiscard]] std::vector<Tick> decade_ticks() const;

  Spacing kind_;
  /// Positions, which on the logarithmic kinds are in decades.
  double low_, high_;
  std::vector<std::string> names_;
};

/// Spans those of the values that this spacing can show.
Range range_over(Spacing spacing, std::span<const double> values);
/// Equal slots.
Range range_of_names(std::vector<std::string> names);

}  // namespace jostle::plot
