#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "host/plot/chart.hpp"
#include "host/plot/fitting.hpp"
#include "host/plot/plot.hpp"
#include "host/plot/scale.hpp"
#include "jostle/jostle.hpp"

namespace jostle {
namespace {

using plot::Spacing;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// Every picture in these tests must be whole, small, and free of coordinates that a viewer would reject.
std::string checked(std::string svg, std::size_t most_bytes = 500'000) {
  EXPECT_EQ(occurrences(svg, "<svg"), occurrences(svg, "</svg>"));
  EXPECT_EQ(occurrences(svg, "<"), occurrences(svg, ">"));
  EXPECT_EQ(occurrences(svg, "nan") + occurrences(svg, "inf"), 0);
  EXPECT_LT(svg.size(), most_bytes);
  return svg;
}

std::string picture_of(Study study) {
  study.trajectories = std::min<std::int64_t>(study.trajectories, 64);
  return checked(draw(simulate(study)));
}

testing::AssertionResult says(const std::string& svg, std::string_view words) {
  return svg.contains(words) ? testing::AssertionSuccess()
                             : testing::AssertionFailure() << "the picture lacks " << words;
}

std::vector<std::string> labels_of(Spacing spacing, const std::vector<double>& values) {
  std::vector<std::string> labels;
  for (const plot::Tick& tick : plot::Scale(plot::range_over(spacing, values)).ticks()) labels.push_back(tick.label);
  return labels;
}

TEST(PlotScale, TicksAreRoundAndDistinct) {
  using Labels = std::vector<std::string>;
  EXPECT_EQ(labels_of(Spacing::linear, {-0.2, 0.6}), (Labels{"−0.2", "0", "0.2", "0.4", "0.6"}));
  EXPECT_EQ(labels_of(Spacing::whole, {0, 2}), (Labels{"0", "1", "2"}));
  EXPECT_EQ(labels_of(Spacing::log, {0.01, 10, 0, -1, kNan}), (Labels{"10⁻²", "10⁻¹", "10⁰", "10¹"}));
  EXPECT_EQ(labels_of(Spacing::log, {1, 20}), (Labels{"1", "2", "5", "10", "20"}));
  EXPECT_EQ(labels_of(Spacing::signed_log, {-10, 100}), (Labels{"−10¹", "0", "10¹", "10²"}));
  EXPECT_EQ(labels_of(Spacing::linear, {1e8, 1e8 + 0.5})[1], "100000000.1");
}

TEST(PlotThinning, KeepsTheEndsAndEverySpike) {
  const auto samples = plot::thinned(100'000, 50, [](std::size_t i) {
    return plot::Sample{static_cast<double>(i), {i == 31'337 ? 9.0 : (i == 31'400 ? -9.0 : 0.0)}};
  });
  const auto height = [](const plot::Sample& sample) { return sample.y.centre; };
  EXPECT_LE(samples.size(), 102);
  EXPECT_TRUE(std::ranges::is_sorted(samples, {}, &plot::Sample::x));
  EXPECT_EQ(samples.front().x, 0);
  EXPECT_EQ(samples.back().x, 99'999);
  EXPECT_EQ(std::ranges::max(samples, {}, height).x, 31'337);
  EXPECT_EQ(std::ranges::min(samples, {}, height).x, 31'400);
}

TEST(Plot, FewCellsGetBandsAndALegend) {
  const std::string svg = picture_of({.sweep = {{"lr", {0.05, 0.01}}, {"beta", {0, 0.99}}}, .zip = true});
  EXPECT_TRUE(says(svg, "mean ± 1 s.d."));
  EXPECT_TRUE(says(svg, "lr = 0.01, beta = 0.99"));
  EXPECT_FALSE(says(svg, "run off the frame"));
  EXPECT_EQ(occurrences(svg, "<polygon"), 4);
}

TEST(Plot, QuantilesReplaceMoments) {
  Result result = simulate({.trajectories = 64, .quantiles = {0.05, 0.5, 0.95}});
  const std::string svg = checked(draw(result));
  EXPECT_TRUE(says(svg, "median, and 5% to 95%"));
  std::ranges::fill(result.observables[0].mean, kNan);
  EXPECT_EQ(draw(result), svg);
}

TEST(Plot, CellThatBlowsUpLeavesTheOthersReadable) {
  const std::string svg = picture_of({.steps = 400, .observe = {{"x"}}, .sweep = {{"lr", {0.05, 5}}}});
  EXPECT_TRUE(says(svg, "lr = 5 (64 diverged)"));
  EXPECT_TRUE(says(svg, "run off the frame"));
  EXPECT_TRUE(says(svg, ">4<"));
  // Its curve ends where it leaves the frame, so it adds few points.
  EXPECT_LT(occurrences(svg, ","), occurrences(picture_of({.steps = 400, .observe = {{"x"}}}), ",") + 30);
}

TEST(Plot, LongSweepShowsFinalValuesInAnyOrder) {
  std::vector<double> rates = log_range(1e-4, 0.1, 20);
  const std::string svg = picture_of({.sweep = {{"lr", rates}}});
  EXPECT_TRUE(says(svg, "at step 50: mean"));
  EXPECT_TRUE(says(svg, ">10⁻³<"));
  std::ranges::reverse(rates);
  EXPECT_EQ(picture_of({.sweep = {{"lr", rates}}}), svg);
}

TEST(Plot, GridMarksDivergedCellsOnlyIfThereAreAny) {
  const auto grid = [](double top_rate) {
    return picture_of({.steps = 1000, .sweep = {{"lr", log_range(1e-3, top_rate, 8)}, {"beta", {0, 0.5, 0.9}}}});
  };
  EXPECT_EQ(occurrences(grid(10), "url(#hatch)"), 3);  // both maps and the legend
  EXPECT_EQ(occurrences(grid(0.1), "url(#hatch)"), 0);
}

TEST(Plot, GridOfThreeAxesIsTheSliceThatItNames) {
  const Axis lr{"lr", {0.01, 0.02, 0.05}}, beta{"beta", {0, 0.5, 0.9}};
  const std::string svg = picture_of({.sweep = {lr, {"noise", {0.25, 1}}, beta}});
  EXPECT_TRUE(says(svg, "slice at noise = 0.25"));
  EXPECT_EQ(svg, picture_of({.sweep = {{"noise", {0.25, 7}}, lr, beta}}));
}

TEST(Plot, CensoredStoppingTimesAreNamedLowerBounds) {
  const std::vector<Axis> grid{{"lr", {0.01, 0.02, 0.05}}, {"beta", {0, 0.5, 0.9}}};
  for (const std::vector<Axis>& sweep : {{}, {{"lr", linear_range(0.01, 0.05, 9)}}, grid}) {
    EXPECT_TRUE(says(picture_of({.steps = 3, .sweep = sweep, .stop = "x < 1"}), "lower bound"));
    const std::string finished = picture_of({.steps = 500, .sweep = sweep, .stop = "x < 1"});
    EXPECT_TRUE(says(finished, sweep.empty() ? "survival" : "mean stopping time"));
    EXPECT_FALSE(says(finished, "lower bound"));
  }
}

TEST(Plot, HistogramsAndAveragesGetPanels) {
  const std::string svg = picture_of(
      {.histogram = {{.name = "x", .range = Interval{50, 60}, .bins = 10'000}}, .average = {{"x"}}, .burn_in = 10});
  EXPECT_TRUE(says(svg, "density of x"));
  EXPECT_TRUE(says(svg, "100.0% outside the bins"));
  EXPECT_TRUE(says(svg, "steps 11 to 50"));
}

TEST(Plot, DensitiesAndCorrelationsGetPanels) {
  const HistogramSpec x{"x", Interval{-6, 6}, 1000}, v{"v", Interval{-50, 50}, 1000};
  const std::string svg =
      picture_of({.sweep = {{"lr", {0.01, 0.05}}}, .density = {{x}, {x, v}}, .correlate = {{"x", 9}}});
  for (const char* words : {"density of x", "steps 1 to 50; lr = 0.05", "autocorrelation of x", "integrated time"})
    EXPECT_TRUE(says(svg, words));
}

TEST(Plot, KeyLeavesTheCornerThatACurveCrosses) {
  constexpr double kSize = 400;
  const auto key_is_on_the_left = [](double first, double last) {
    plot::Chart chart{.x = {.high = 1}, .y = {.high = 0.95}, .curves = {{.remark = "a remark"}}};
    for (int i = 0; i <= 100; ++i) chart.curves[0].samples.push_back({i / 100.0, {std::lerp(first, last, i / 100.0)}});
    plot::Svg svg;
    plot::draw_panel(svg, {0, 0, kSize, kSize}, chart);
    const std::string text = svg.document(kSize, kSize, "");
    return std::stod(text.substr(text.rfind(" x=\"", text.find("a remark")) + 4)) < kSize / 2;
  };
  EXPECT_FALSE(key_is_on_the_left(1, 0));
  EXPECT_TRUE(key_is_on_the_left(0, 1));
}

TEST(Plot, RowsInEvenRatiosGetLogarithmicAxes) {
  Study study{.beta = 0, .noise = 0, .steps = 100, .trajectories = 2, .observe = {{"1/t"}}};
  EXPECT_EQ(std::get<plot::Chart>(plot::panel(simulate(study))).x.spacing, Spacing::whole);
  study.record = {1, 3, 10, 30};
  const auto chart = std::get<plot::Chart>(plot::panel(simulate(study)));
  EXPECT_EQ(chart.x.spacing, Spacing::log);
  EXPECT_EQ(chart.y.spacing, Spacing::log);
  EXPECT_EQ(chart.curves[0].samples.front().x, 1);
}

TEST(Plot, OneRowOfOneTrajectoryIsADot) {
  EXPECT_EQ(occurrences(picture_of({.steps = 0, .trajectories = 1}), "<circle"), 2);
}

TEST(Plot, AnyValuesGiveFiniteCoordinates) {
  const std::vector<double> extremes{0, 1, -1, 5e-324, 1e-305, 1e300, kLargest, -kLargest, kInfinity, kNan};
  const std::vector<Axis> grid{{"lr", {0.01, 0.02, 0.05}}, {"beta", {0, 0.5, 0.9}}};
  for (const std::vector<Axis>& sweep : {{}, {{"lr", linear_range(0.01, 0.05, 9)}}, grid}) {
    Result result = simulate({.steps = 2, .trajectories = 2, .observe = {{"x"}}, .sweep = sweep});
    Series& x = result.observables[0];
    for (const double a : extremes) {
      for (const double b : extremes) {
        SCOPED_TRACE(testing::Message() << a << " and " << b);
        for (std::size_t i = 0; i < x.mean.size(); ++i) x.mean[i] = x.var[i] = i % 2 == 0 ? a : b;
        checked(draw(result));
      }
    }
  }
}

TEST(Plot, LargeResultsAreThinned) {
  EXPECT_TRUE(says(picture_of({.steps = 100'000, .trajectories = 2}), ">100000<"));
  EXPECT_TRUE(
      says(picture_of({.steps = 1, .trajectories = 2, .sweep = {{"lr", linear_range(0, 1, 100'000)}}}), ">lr<"));
  const std::vector<double> values = linear_range(0, 0.9, 320);
  EXPECT_TRUE(says(picture_of({.steps = 2, .trajectories = 2, .sweep = {{"lr", values}, {"beta", values}}}), "block"));
}

TEST(Plot, EveryObservableGetsAPanel) {
  Study study{.steps = 2000, .trajectories = 2};
  for (int i = 0; i < 128; ++i) study.observe.push_back({"o" + std::to_string(i), "x + " + std::to_string(i)});
  EXPECT_TRUE(says(checked(draw(simulate(study)), 1'500'000), ">o127<"));
}

TEST(Plot, NamesStayText) {
  Result result = simulate({.trajectories = 2});
  result.observables[0].name = "</text><a>&";
  result.observables[1].name = "\x01\xff";
  const std::string svg = checked(draw(result));
  EXPECT_TRUE(says(svg, ">&lt;/text&gt;&lt;a&gt;&amp;<"));
  EXPECT_EQ(svg.find_first_of("\x01\xff"), std::string::npos);
}

TEST(Plot, BytesDoNotDependOnHowTheStudyRan) {
  const Study study{.trajectories = 100};
  EXPECT_EQ(draw(simulate(study, {.backend = Backend::reference})), draw(simulate(study, {.backend = Backend::cpu})));
}

TEST(Plot, PathsAreColouredByCellAndLimitedInNumber) {
  std::vector<std::int64_t> trajectories(100);
  std::ranges::iota(trajectories, 0);
  const std::string svg = checked(draw(replay({.observe = {{"x"}}, .sweep = {{"beta", {0, 0.9}}}}, trajectories)));
  EXPECT_TRUE(says(svg, "The first 32 of 100 trajectories"));
  for (const char* colour : {"#0072b2", "#d55e00"}) EXPECT_EQ(occurrences(svg, colour), 32 + 1);  // and the legend
  EXPECT_TRUE(says(checked(draw(replay({.stop = "x < 1"}, {7}))), "trajectory 7"));
}

}  // namespace
}  // namespace jostle
