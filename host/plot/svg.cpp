#include "host/plot/svg.hpp"

#include <algorithm>

#include "host/support/text.hpp"

namespace jostle::plot {
namespace {

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

std::string shortened(std::string_view text, const Font& font) {
  if (text_width(text, font) <= font.room) return std::string(text);
  double width = text_width("…", font);
  std::size_t end = 0;
  for (; end < text.size(); ++end) {
    width += text_width(text.substr(end, 1), font);
    if (width > font.room && starts_character(text[end])) break;
  }
  return std::string(text.substr(0, end)) + "…";
}

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : is_printable(text) ? std::string(text) : excerpt(text)) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      default: safe += c;
    }
  }
  return safe;
}

std::string coordinates(std::span<const Point> points) {
  std::string list;
  for (const Point point : points) list += fmt::format("{}{:.1f},{:.1f}", list.empty() ? "" : " ", point.x, point.y);
  return list;
}

std::string placement(Box box) {
  return fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", box.left, box.top, box.width(),
                     box.height());
}

}  // namespace

Colour colour_of(std::size_t index) {
  // Okabe and Ito's colours for colour-blind readers, with an olive for their yellow, which is faint on white.
  constexpr Colour kColours[kMostColours] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
                                             0xe69f00, 0x56b4e9, 0x999933, 0x000000};
  return kColours[index % kMostColours];
}

double text_width(std::string_view text, const Font& font) {
  return (font.bold ? 0.66 : 0.58) * font.size * static_cast<double>(std::ranges::count_if(text, starts_character));
}

void Svg::line(std::span<const Point> points, Pen pen) {
  body_ += fmt::format(
      "<polyline fill=\"none\" stroke=\"#{:06x}\" stroke-width=\"{}\" stroke-opacity=\"{}\" points=\"{}\"/>\n",
      pen.colour, pen.width, pen.opacity, coordinates(points));
}

void Svg::line(Point from, Point to, Pen pen) {
  const Point ends[] = {from, to};
  line(ends, pen);
}

void Svg::polygon(std::span<const Point> points, Colour colour, double opacity) {
  body_ += fmt::format("<polygon fill=\"#{:06x}\" fill-opacity=\"{}\" points=\"{}\"/>\n", colour, opacity,
                       coordinates(points));
}

void Svg::dot(Point centre, Colour colour) {
  body_ +=
      fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2.6\" fill=\"#{:06x}\"/>\n", centre.x, centre.y, colour);
}

void Svg::triangle(Point centre, double radius) {
  const Point corners[] = {{centre.x - radius, centre.y + radius * 0.7},
                           {centre.x + radius, centre.y + radius * 0.7},
                           {centre.x, centre.y - radius}};
  body_ += fmt::format("<polygon fill=\"#fff\" stroke=\"#222\" stroke-width=\"0.6\" points=\"{}\"/>\n",
                       coordinates(corners));
}

void Svg::outline(Box box) {
  body_ += fmt::format("<rect {} fill=\"none\" stroke=\"#{:06x}\" stroke-width=\"0.8\"/>\n", placement(box), kInk);
}

void Svg::fill(std::span<const Box> boxes, Colour colour) { paint(boxes, fmt::format("#{:06x}", colour)); }
void Svg::hatch(std::span<const Box> boxes) { paint(boxes, "url(#hatch)"); }

void Svg::paint(std::span<const Box> boxes, std::string_view paint) {
  if (boxes.empty()) return;
  body_ += fmt::format(R"(<path shape-rendering="crispEdges" fill="{}" d=")", paint);
  for (const Box box : boxes)
    body_ += fmt::format("M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z", box.left, box.top, box.right, box.bottom);
  body_ += "\"/>\n";
}

void Svg::text(Point baseline, std::string_view words, const Font& font) {
  if (words.empty()) return;
  constexpr std::string_view kAnchors[] = {"", R"( text-anchor="middle")", R"( text-anchor="end")"};
  const std::string turn =
      font.upwards ? fmt::format(" transform=\"rotate(-90 {:.1f} {:.1f})\"", baseline.x, baseline.y) : "";
  body_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" font-size=\"{}\" fill=\"#{:06x}\"{}{}{}>{}</text>\n",
                       baseline.x, baseline.y, font.size, font.colour, kAnchors[static_cast<int>(font.anchor)],
                       font.bold ? R"( font-weight="bold")" : "", turn, escaped(shortened(words, font)));
}

void Svg::begin_clip(Box box) {
  body_ += fmt::format("<svg {} viewBox=\"{:.1f} {:.1f} {:.1f} {:.1f}\">\n", placement(box), box.left, box.top,
                       box.width(), box.height());
}

void Svg::end_clip() { body_ += "</svg>\n"; }

std::string Svg::document(double width, double height, std::string_view title) const {
  return fmt::format(R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
 font-family="Helvetica, Arial, sans-serif" stroke-linejoin="round">
<title>{2}</title>
<defs><pattern id="hatch" width="6" height="6" patternUnits="userSpaceOnUse">
<path d="M-1 7L7 -1M-1 1L1 -1M5 7L7 5" stroke="#b2182b"/></pattern></defs>
<rect width="{0}" height="{1}" fill="#ffffff"/>
{3}</svg>
)svg",
                     width, height, escaped(title), body_);
}

}  // namespace jostle::plot
