// Shapes and text as SVG, in pixels from the top left corner.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace jostle::plot {

/// 0xRRGGBB
using Colour = std::uint32_t;
constexpr Colour kInk = 0x222222;
constexpr Colour kFaintInk = 0x606060;
constexpr Colour kWhite = 0xffffff;

/// How many curves can be told apart by colour.
constexpr std::size_t kMostColours = 8;
Colour colour_of(std::size_t index);

struct Point {
  double x = 0, y = 0;
};

struct Box {
  double left = 0, top = 0, right = 0, bottom = 0;

  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return bottom - top; }
  [[nodiscard]] bool contains(Point point) const {
    return left <= point.x && point.x <= right && top <= point.y && point.y <= bottom;
  }
  /// The point at these fractions of the way across and up.
  [[nodiscard]] Point at(double across, double up) const { return {left + across * width(), bottom - up * height()}; }
};

struct Pen {
  Colour colour = kInk;
  double width = 1;
  double opacity = 1;
};

enum class Anchor : std::uint8_t { start, middle, end };

struct Font {
  double size = 11;
  Anchor anchor = Anchor::start;
  Colour colour = kInk;
  bool bold = false;
  bool upwards = false;
  /// Wider text is cut short, with an ellipsis.
  double room = 1000;
};

/// A generous estimate, since the viewer chooses the typeface.
double text_width(std::string_view text, const Font& font = {});

class Svg {
 public:
  void line(std::span<const Point> points, Pen pen);
  void line(Point from, Point to, Pen pen = {});
  void polygon(std::span<const Point> points, Colour colour, double opacity = 1);
  void dot(Point centre, Colour colour);
  /// The mark of a lower bound.
  void triangle(Point centre, double radius);
  void outline(Box box);
  /// With crisp edges, so that neighbours show no seam.
  void fill(std::span<const Box> boxes, Colour colour);
  void hatch(std::span<const Box> boxes);
  /// Any bytes are safe here: they stay text.
  void text(Point baseline, std::string_view words, const Font& font = {});

  /// What is drawn between these two shows only inside the box.
  void begin_clip(Box box);
  void end_clip();

  [[nodiscard]] std::string document(double width, double height, std::string_view title) const;

 private:
  void paint(std::span<const Box> boxes, std::string_view paint);

  std::string body_;
};

}  // namespace jostle::plot
