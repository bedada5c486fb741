#include "host/plot/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "jostle/model/math.hpp"

namespace jostle::plot {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();
/// Lets a tick that rounding put just past an end count as on it.
constexpr double kSlack = 1e-9;

double decades(double value) { return math::log(value) / math::log(10.0); }
double power_of_ten(double exponent) { return math::pow(10.0, exponent); }
double decade_of(double value) { return math::floor(decades(value) + kSlack); }

/// The first of 1, 2 or 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double unit = power_of_ten(decade_of(least));
  for (const double factor : {1, 2, 5}) {
    if (factor * unit >= least) return factor * unit;
  }
  return 10 * unit;
}

std::vector<double> multiples(double step, double low, double high) {
  const auto first = static_cast<std::int64_t>(-math::floor(kSlack - low / step));
  const auto last = static_cast<std::int64_t>(math::floor(high / step + kSlack));
  std::vector<double> values;
  for (std::int64_t i = first; i <= last; ++i) values.push_back(static_cast<double>(i) * step);
  return values;
}

std::string power_text(double exponent) {
  constexpr std::string_view kRaised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = "10";
  for (const char c : std::to_string(static_cast<int>(exponent))) text += c == '-' ? "⁻" : kRaised[c - '0'];
  return text;
}

}  // namespace

std::string number_text(double value, int digits) {
  if (math::is_nan(value)) return "NaN";
  std::string text = fmt::format("{:.{}g}", math::abs(value), digits);
  if (const std::size_t e = text.find('e'); e != std::string::npos)
    text = text.substr(0, e + 1) + std::to_string(std::stoi(text.substr(e + 1)));
  return value < 0 ? "−" + text : text;
}

Range range_over(Spacing spacing, std::span<const double> values) {
  Range range{spacing, kLargest, -kLargest};
  for (const double value : values) {
    if (!math::is_finite(value) || (spacing == Spacing::log && value <= 0)) continue;
    range.low = std::min(range.low, value);
    range.high = std::max(range.high, value);
  }
  if (range.low > range.high) range.low = range.high = spacing == Spacing::log ? 1 : 0;
  return range;
}

Range range_of_names(std::vector<std::string> names) {
  return {Spacing::whole, -0.5, static_cast<double>(names.size()) - 0.5, std::move(names)};
}

Scale::Scale(const Range& range)
    : kind_(range.spacing), low_(position(range.low)), high_(position(range.high)), names_(range.names) {
  const double size = std::max(math::abs(low_), math::abs(high_));
  if (high_ - low_ > std::max(1e-13 * size, 1e-300)) return;
  const double margin = kind_ == Spacing::linear && size > 1e-290 ? size / 10 : std::max(1.0, size * 1e-12);
  low_ -= margin;
  high_ += margin;
}

double Scale::position(double value) const {
  if (kind_ == Spacing::log) return decades(std::max(value, 0.0));
  if (kind_ == Spacing::signed_log) return math::sign(value) * decades(1 + math::abs(value));
  // The room above lets lengths and margins be computed without overflow.
  return math::is_finite(value) ? std::clamp(value, -kLargest / 4, kLargest / 4) : value;
}

Scale Scale::padded(double share) const {
  Scale longer = *this;
  longer.low_ -= share * (high_ - low_);
  longer.high_ += share * (high_ - low_);
  return longer;
}

double Scale::fraction(double value) const {
  // Far enough out that a line to a point off the scale keeps its slope.
  constexpr double kFarthest = 20;
  return std::clamp((position(value) - low_) / (high_ - low_), -kFarthest, kFarthest);
}

double Scale::value_at(double fraction) const {
  const double at = low_ + fraction * (high_ - low_);
  return kind_ == Spacing::log ? power_of_ten(at) : at;
}

bool Scale::spaces_evenly(std::span<const double> values) const {
  const auto gaps = static_cast<double>(values.size() - 1);
  double index = 0;
  return std::ranges::all_of(values, [&](double value) { return math::abs(fraction(value) * gaps - index++) < 0.1; });
}

std::vector<Tick> Scale::ticks() const {
  if (!names_.empty()) {
    std::vector<Tick> named;
    for (std::size_t i = 0; i < names_.size(); i += 1 + names_.size() / 16)
      named.push_back({fraction(static_cast<double>(i)), names_[i]});
    return named;
  }
  if (kind_ == Spacing::linear || kind_ == Spacing::whole) return round_ticks(low_, high_);
  if (kind_ == Spacing::log && high_ - low_ < 0.9)
    return round_ticks(std::max(power_of_ten(low_), 1e-320), std::clamp(power_of_ten(high_), 1e-319, kLargest));
  return decade_ticks();
}

std::vector<Tick> Scale::round_ticks(double low, double high) const {
  if (low >= high) return {};
  const double step = round_step(std::max((high - low) / 7, kind_ == Spacing::whole ? 1 : 1e-320));
  const double decade = decade_of(std::max(math::abs(low), math::abs(high)));
  // Below a million, enough digits that no label needs an exponent.
  const double digits = std::max(decade < 6 ? 6.0 : 1.0, decade - decade_of(step) + 1);
  std::vector<Tick> ticks;
  for (const double value : multiples(step, low, high))
    ticks.push_back({fraction(value), number_text(value, static_cast<int>(digits))});
  return ticks;
}

std::vector<Tick> Scale::decade_ticks() const {
  const double length = high_ - low_;
  std::vector<Tick> ticks;
  if (kind_ == Spacing::log && length < 2.2) {
    for (const double exponent : multiples(1, low_ - 1, high_)) {
      for (const double factor : {1, 2, 5}) {
        const double value = factor * power_of_ten(exponent);
        if (math::abs(fraction(value) - 0.5) < 0.5 + kSlack) ticks.push_back({fraction(value), number_text(value)});
      }
    }
    return ticks;
  }
  for (const double exponent : multiples(round_step(std::max(1.0, length / 7)), low_, high_)) {
    if (kind_ == Spacing::log) {
      ticks.push_back({(exponent - low_) / length, power_text(exponent)});
    } else if (const double value = math::sign(exponent) * power_of_ten(math::abs(exponent)); math::is_finite(value)) {
      ticks.push_back({fraction(value), value == 0 ? "0" : (value < 0 ? "−" : "") + power_text(math::abs(exponent))});
    }
  }
  return ticks;
}

}  // namespace jostle::plot
