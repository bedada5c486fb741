// Where values fall along an axis, and where its ticks go.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace jostle::plot {

struct Tick {
  double fraction = 0;
  std::string label;
};

/// In at most this many significant digits.
std::string number_text(double value, int digits = 4);

class Scale {
 public:
  enum class Kind : std::uint8_t {
    linear,
    /// Linear, with ticks only at whole numbers.
    whole,
    log,
    /// sign(v) log(1 + |v|), for values of both signs that blow up.
    signed_log,
  };

  Scale() = default;
  /// Spans those of the values that this kind can show, and never has zero length.
  Scale(Kind kind, std::span<const double> values);
  /// Equal slots, whose centres are the values 0, 1, 2...
  explicit Scale(std::vector<std::string> names);

  /// Longer at each end by this share of its length.
  [[nodiscard]] Scale padded(double share) const;
  /// 0 at the low end and 1 at the high end. Finite for any value but NaN.
  [[nodiscard]] double fraction(double value) const;
  [[nodiscard]] std::vector<Tick> ticks() const;
  /// Whether the ascending values are evenly spaced on this scale, and reach from end to end.
  [[nodiscard]] bool spaces_evenly(std::span<const double> values) const;

 private:
  [[nodiscard]] double position(double value) const;
  [[nodiscard]] std::vector<Tick> round_ticks(double low, double high) const;
  [[nodiscard]] std::vector<Tick> decade_ticks() const;

  Kind kind_ = Kind::linear;
  /// Positions, which on the logarithmic kinds are in decades.
  double low_ = 0, high_ = 1;
  std::vector<std::string> names_;
};

/// Logarithmic if the largest magnitude is over `ratio` times a typical small one.
Scale::Kind kind_for(std::span<const double> values, double ratio);

/// Given the largest magnitude of each curve or cell, the size past which one has blown up and would hide the rest.
double runaway_limit(std::span<const double> peaks);

}  // namespace jostle::plot
