// What the library's panels show, for python/jostle/_drawing.py to draw.
#include "python/extension/bindings.hpp"

namespace jostle::python {
namespace {

using namespace plot;

/// One field of each, as an array.
template <class Entry>
auto column_of(const std::vector<Entry>& entries, auto field) {
  std::vector<double> values;
  for (const Entry& entry : entries) values.push_back(field(entry));
  return to_array(std::move(values));
}

/// x, the centre, and the two ends of the band.
auto columns_of(const std::vector<Sample>& samples) {
  return std::tuple(
      column_of(samples, [](Sample s) { return s.x; }), column_of(samples, [](Sample s) { return s.y.centre; }),
      column_of(samples, [](Sample s) { return s.y.low; }), column_of(samples, [](Sample s) { return s.y.high; }));
}

void bind_choice(nb::module_& module) {
  using Kind = Choice::Kind;
  nb::enum_<Kind>(module, "Kind")
      .value("automatic", Kind::automatic)
      .value("bands", Kind::bands)
      .value("survival", Kind::survival)
      .value("density", Kind::density)
      .value("correlation", Kind::correlation)
      .value("sweep", Kind::sweep)
      .value("heat_map", Kind::heat_map);
  nb::class_<Interval>(module, "Interval")
      .def(nb::init<double, double>())
      .def_ro("low", &Interval::low)
      .def_ro("high", &Interval::high);
  nb::class_<Choice>(module, "Choice")
      .def(nb::init<Kind>())
      .def_rw("name", &Choice::name)
      .def_rw("values", &Choice::values)
      .def_rw("statistic", &Choice::statistic)
      .def_rw("band", &Choice::band)
      .def_rw("step", &Choice::step)
      .def_rw("log", &Choice::log)
      .def_rw("log_x", &Choice::log_x)
      .def_rw("limits", &Choice::limits);
}

}  // namespace

void bind_plots(nb::module_& module) {
  bind_choice(module);
  nb::enum_<Spacing>(module, "Spacing")
      .value("linear", Spacing::linear)
      .value("whole", Spacing::whole)
      .value("log", Spacing::log)
      .value("signed_log", Spacing::signed_log);
  nb::enum_<Chart::Style>(module, "Style")
      .value("lines", Chart::Style::lines)
      .value("paths", Chart::Style::paths)
      .value("points", Chart::Style::points);
  nb::class_<Range>(module, "Range")
      .def_ro("spacing", &Range::spacing)
      .def_ro("low", &Range::low)
      .def_ro("high", &Range::high)
      .def_ro("names", &Range::names);
  nb::class_<Labels>(module, "Labels")
      .def_ro("title", &Labels::title)
      .def_ro("caption", &Labels::caption)
      .def_ro("x", &Labels::x)
      .def_ro("y", &Labels::y);
  nb::class_<Curve>(module, "Curve")
      .def("samples", [](const Curve& curve) { return columns_of(curve.samples); })
      .def_ro("colour", &Curve::colour)
      .def_ro("name", &Curve::name)
      .def_ro("remark", &Curve::remark);
  nb::class_<Chart>(module, "Chart")
      .def_ro("labels", &Chart::labels)
      .def_ro("style", &Chart::style)
      .def_ro("x", &Chart::x)
      .def_ro("y", &Chart::y)
      .def_ro("curves", &Chart::curves)
      .def_ro("diverged", &Chart::diverged)
      .def("lower_bounds", [](const Chart& chart) { return columns_of(chart.lower_bounds); });
  nb::class_<HeatMap>(module, "HeatMap")
      .def_ro("labels", &HeatMap::labels)
      .def_ro("x", &HeatMap::x)
      .def_ro("y", &HeatMap::y)
      .def_ro("colours", &HeatMap::colours)
      .def_ro("x_edges", &HeatMap::x_edges)
      .def_ro("y_edges", &HeatMap::y_edges)
      .def("tiles", [](const HeatMap& map) {
        return std::tuple(column_of(map.tiles, [](Tile tile) { return tile.value; }),
                          column_of(map.tiles, [](Tile tile) { return tile.diverged; }),
                          column_of(map.tiles, [](Tile tile) { return tile.lower_bound; }));
      });
  module.def("panel", nb::overload_cast<const Result&, const Choice&>(panel));
  module.def("panel", nb::overload_cast<const Paths&, const Choice&>(panel));
}

}  // namespace jostle::python
