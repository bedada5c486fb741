#include "host/plot/heat_map.hpp"

#include <algorithm>
#include <array>

#include "jostle/model/arithmetic.hpp"

namespace jostle::plot {
namespace {

constexpr int kShades = 65;

/// Viridis (van der Walt and Smith, CC0), which stays ordered in grey and for colour-blind readers.
Colour shade_colour(int shade) {
  constexpr Colour kStops[] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                               0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
  constexpr int kPerStop = 8;
  const int stop = std::min(shade, kShades - 2) / kPerStop;
  const int past = shade - stop * kPerStop;
  Colour colour = 0;
  for (const int shift : {0, 8, 16}) {
    const auto channel = [&](int i) { return kStops[i] >> shift & 0xff; };
    colour |= (channel(stop) * (kPerStop - past) + channel(stop + 1) * past) / kPerStop << shift;
  }
  return colour;
}

bool has_colour(const Tile& tile) { return math::is_finite(tile.value); }

/// An end is pointed if there are values beyond it.
void draw_colour_bar(Svg& svg, Box bar, const Scale& scale, std::span<const double> values) {
  for (int shade = 0; shade < kShades; ++shade) {
    const Box strip{bar.left, bar.at(0, (shade + 1.0) / kShades).y, bar.right, bar.at(0, 1.0 * shade / kShades).y};
    svg.fill({&strip, 1}, shade_colour(shade));
  }
  svg.outline(bar);
  for (const int end : {0, 1}) {
    const double outwards = 2 * end - 1;
    if (std::ranges::none_of(values, [&](double value) { return (scale.fraction(value) - end) * outwards > 0; }))
      continue;
    const Point arrow[] = {bar.at(0, end), bar.at(1, end), bar.at(0.5, end + 0.04 * outwards)};
    svg.polygon(arrow, shade_colour(end * (kShades - 1)));
  }
  for (const Tick& tick : scale.ticks()) {
    const Point at = bar.at(1, tick.fraction);
    svg.line(at, {at.x + 3, at.y}, {.width = 0.8});
    svg.text({at.x + 6, at.y + 4}, tick.label);
  }
}

/// Joins a box to the one before it where they touch in a row.
void add_box(std::vector<Box>& boxes, Box box) {
  if (!boxes.empty() && boxes.back().top == box.top && boxes.back().right == box.left) {
    boxes.back().right = box.right;
  } else {
    boxes.push_back(box);
  }
}

}  // namespace

void draw_panel(Svg& svg, Box panel, const HeatMap& map) {
  std::vector<double> values;
  for (const Tile& tile : map.tiles) {
    if (has_colour(tile)) values.push_back(tile.value);
  }
  const Scale x(map.x), y(map.y), scale(map.colours);
  Box area = data_area(panel, map.labels, y);
  area.right -= 20 + std::max(30.0, widest_label(scale.ticks()));

  std::array<std::vector<Box>, kShades> shaded;
  std::vector<Box> diverged, bounded;
  const std::size_t columns = map.x_edges.size() - 1;
  for (std::size_t i = 0; i < map.tiles.size(); ++i) {
    const Tile& tile = map.tiles[i];
    const Point from = area.at(x.fraction(map.x_edges[i % columns]), y.fraction(map.y_edges[i / columns + 1]));
    const Point to = area.at(x.fraction(map.x_edges[i % columns + 1]), y.fraction(map.y_edges[i / columns]));
    const Box box{from.x, from.y, to.x, to.y};
    if (tile.diverged) add_box(diverged, box);
    if (!has_colour(tile)) continue;
    add_box(shaded[static_cast<int>(std::clamp(scale.fraction(tile.value) * kShades, 0.0, kShades - 1.0))], box);
    if (tile.lower_bound) bounded.push_back(box);
  }
  svg.fill({&area, 1}, kBlank);
  for (int shade = 0; shade < kShades; ++shade) svg.fill(shaded[shade], shade_colour(shade));
  for (const Box box : bounded) svg.triangle(box.at(0.5, 0.5), std::min({3.5, box.width() / 3, box.height() / 3}));
  svg.hatch(diverged);
  draw_axes(svg, panel, area, map.labels, x, y);
  if (!values.empty())
    draw_colour_bar(svg, {area.right + 12, area.top + 10, area.right + 25, area.bottom - 10}, scale, values);
}

}  // namespace jostle::plot
