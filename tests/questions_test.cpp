// Stopping times, histograms, quantiles and averages, against what the paths themselves say.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::ElementsAre;

Study escape(std::int64_t steps) {
  return {.beta = 0,
          .noise = 2,
          .x0 = -1,
          .steps = steps,
          .trajectories = 20'000,
          .record_every = 500,
          .loss = "(x^2-1)^2/4",
          .stop = "x>=0"};
}

std::vector<double> sorted_final_x(const Result& result) {
  std::vector<double> values = result.final->x;
  std::ranges::sort(values);
  return values;
}

TEST(Passage, HasTheKnownMeanEscapeTime) {
  const Result result = simulate(escape(20'000));
  EXPECT_THAT(result.passage->censored, ElementsAre(0));
  EXPECT_NEAR(result.passage->restricted_mean[0], 693.2148, 5 * result.passage->sem[0]);
  EXPECT_THAT(result.notes, testing::IsEmpty());
}

TEST(Passage, WithCensoringIsTheRestrictedMeanAndSaysSo) {
  const Result result = simulate(escape(1000), {.keep_final = true});
  double total = 0;
  for (const std::int64_t step : result.final->stop_step) total += step < 0 ? 1000 : static_cast<double>(step);
  EXPECT_NEAR(result.passage->restricted_mean[0], total / 20'000, 1e-9);
  EXPECT_GT(result.passage->restricted_mean[0], 500);  // the mean of those that left is 398
  EXPECT_NEAR(result.passage->stopped[0] / 20'000.0, 0.76, 0.02);
  EXPECT_EQ(result.passage->censored[0], std::ranges::count(result.final->stop_step, -1));
  EXPECT_EQ(result.count[1],
            std::ranges::count_if(result.final->stop_step, [](std::int64_t step) { return step < 0 || step > 500; }));
  EXPECT_THAT(result.notes, ElementsAre(testing::HasSubstr("lower bound")));
}

TEST(Passage, IsTestedAtTheFirstAndLastSteps) {
  const Result at_once = simulate({.trajectories = 9, .record_every = 25, .stop = "x>0"}, {.keep_final = true});
  EXPECT_THAT(at_once.count, ElementsAre(0, 0, 0));
  EXPECT_THAT(at_once.final->x, testing::Each(5));
  EXPECT_TRUE(std::isnan(at_once["x"].mean[0]));
  const Result at_the_end = simulate({.trajectories = 9, .record_every = 25, .stop = "t==50"});
  EXPECT_THAT(at_the_end.count, ElementsAre(9, 9, 0));
  EXPECT_THAT(at_the_end.passage->restricted_mean, ElementsAre(50));
}

JOSTLE_ON_EVERY_BACK_END(Stopping);

TEST_P(Stopping, EndsTheWorkEarly) {
  // Stepping all of this would take days.
  const Result result =
      run({.steps = 10'000'000'000, .trajectories = 2000, .record_every = 5'000'000'000, .stop = "x<0"});
  EXPECT_THAT(result.count, ElementsAre(2000, 0, 0));
}

TEST(Histograms, CountEveryValueOnce) {
  const Result result = simulate({.trajectories = 5000,
                                  .observe = {{"x"}, {"root", "sqrt(x+0.4)"}},
                                  .histogram = {{"x", Interval{-0.5, 0}, 8}, {"root", Interval{0.1, 0.4}, 3, true}}},
                                 {.keep_final = true});
  const std::vector<double> x = sorted_final_x(result);
  const auto below = [&](double edge) { return std::ranges::lower_bound(x, edge) - x.begin(); };
  const Histogram& plain = result.histogram("x");
  EXPECT_EQ(plain.below.back(), below(-0.5));
  EXPECT_EQ(plain.above.back(), 5000 - below(0));
  for (int bin = 0; bin < 8; ++bin)
    EXPECT_EQ(plain.counts[50 * 8 + bin], below(plain.edges[bin + 1]) - below(plain.edges[bin]));
  const Histogram& logarithmic = result.histogram("root");
  const auto below_root = [&](int edge) { return below(logarithmic.edges[edge] * logarithmic.edges[edge] - 0.4); };
  EXPECT_EQ(logarithmic.nan.back(), below(-0.4));
  for (int bin = 0; bin < 3; ++bin) EXPECT_EQ(logarithmic.counts[50 * 3 + bin], below_root(bin + 1) - below_root(bin));
}

TEST(Histograms, IncludeBothEnds) {
  const Result result =
      simulate({.steps = 0, .trajectories = 1, .sweep = {{"x0", {0, 1}}}, .histogram = {{"x", Interval{0, 1}, 2}}});
  EXPECT_THAT(result.histogram("x").counts, ElementsAre(1, 0, 0, 1));
}

JOSTLE_ON_EVERY_BACK_END(Bins);

TEST_P(Bins, AreThoseThatThePrintedEdgesGive) {
  for (const HistogramSpec& spec : std::vector<HistogramSpec>{{"x", Interval{0.9, 1.1}, 10},
                                                              {"x", Interval{-1, 1}, 20},
                                                              {"x", Interval{-0.3, 7.1}, 37},
                                                              {"x", Interval{1e-3, 1e3}, 18, true}}) {
    const std::vector<double> edges =
        simulate({.steps = 0, .trajectories = 1, .histogram = {spec}}).histograms[0].edges;
    Axis starts{"x0"};
    for (const double edge : edges)
      starts.values.insert(starts.values.end(), {std::nextafter(edge, -1e9), edge, std::nextafter(edge, 1e9)});
    const Histogram counted =
        run({.steps = 0, .trajectories = 1, .sweep = {starts}, .histogram = {spec}}).histograms[0];
    for (std::size_t i = 0; i < starts.values.size(); ++i) {
      const double x = starts.values[i];
      const std::int64_t bin =
          x == edges.back() ? spec.bins - 1 : std::ranges::upper_bound(edges, x) - edges.begin() - 1;
      EXPECT_EQ(
          bin < 0 ? counted.below[i] : (bin == spec.bins ? counted.above[i] : counted.counts[i * spec.bins + bin]), 1)
          << x;
    }
  }
}

TEST(Quantiles, AtADecimalLevelTakeThatShare) {
  for (int percent = 1; percent <= 100; ++percent) {
    for (const std::int64_t hundreds : {1, 3, 1'000'000})
      ASSERT_EQ(rank_of_quantile(percent / 100.0, 100 * hundreds), percent * hundreds);
  }
  const Result result = simulate({.trajectories = 100, .quantiles = {0.07}}, {.keep_final = true});
  EXPECT_NEAR(result["x"].quantiles.back(), sorted_final_x(result)[6], 5e-4);
}

TEST(Histograms, TakeABareRangeFromThePilotAlone) {
  const Histogram small =
      simulate({.trajectories = 10, .first_trajectory = 1'000'000, .histogram = {{"v"}}}).histogram("v");
  const Histogram large = simulate({.trajectories = 50'000, .histogram = {{"v"}}}).histogram("v");
  EXPECT_EQ(small.edges, large.edges);
  EXPECT_EQ(std::accumulate(large.counts.begin(), large.counts.end(), std::int64_t{0}), 51 * 50'000);
  const Histogram heavy =
      simulate(study_of({"distribution=stable", "alpha=1", "x0=0", "beta=0", "trajectories=1e4", "histogram=x"}))
          .histogram("x");
  EXPECT_LT(*std::max_element(heavy.counts.end() - 64, heavy.counts.end()), 5000);
  for (const std::string option : {"noise=0", "lr=1e30", "stop=t>=0"}) {
    const Histogram odd =
        simulate(study_of({"trajectories=9", "histogram=x", "histogram=v=auto:9:log", option})).histogram("x");
    EXPECT_TRUE(std::isfinite(odd.edges.front()) && odd.edges.front() < odd.edges.back()) << option;
  }
}

TEST(Quantiles, HoldTheirBoundFromNarrowToHeavyTails) {
  const std::vector<std::vector<std::string>> studies{
      {}, {"distribution=stable", "alpha=0.2"}, {"x0=1e6", "noise=1e-3", "curvature=0"}, {"noise=0"}};
  for (std::vector<std::string> options : studies) {
    options.insert(options.end(),
                   {"trajectories=200001", "steps=5", "record_every=5", "quantiles=0,0.001,0.25,0.5,0.999,1"});
    const Result result = simulate(study_of(options), {.keep_final = true});
    const std::vector<double> x = sorted_final_x(result);
    for (int i = 0; i < 6; ++i) {
      const double exact = x[std::max(static_cast<int>(std::ceil(result.study.quantiles[i] * 200'001)), 1) - 1];
      const double bound = std::min(std::abs(exact), x.back() - x.front()) / 1024;
      EXPECT_NEAR(result["x"].quantiles[6 + i], exact, bound) << testing::PrintToString(options);
    }
  }
}

TEST(Quantiles, OfColumnsWhoseBucketsWidenAsTheyFillEqualReference) {
  const std::vector<std::vector<std::string>> studies{{"distribution=stable", "alpha=0.7", "x0=1e3", "noise=1e-6"},
                                                      {"observe=x>4.5", "observe=relu(v-10)", "stop=v>10.9"},
                                                      {"x0=0", "observe=log(x)", "precision=single"}};
  for (std::vector<std::string> options : studies) {
    options.insert(options.end(), {"trajectories=40001", "steps=2", "quantiles=0,0.01,0.5,0.9"});
    const std::string expected = bytes_of(reference(study_of(options)));
    for (const int threads : {1, 2})
      EXPECT_EQ(bytes_of(simulate(study_of(options), {.backend = Backend::cpu, .threads = threads})), expected)
          << options[0];
  }
}

TEST(Sketches, AreTheSameHoweverTheyAreSplit) {
  std::mt19937_64 random(8);
  for (int trial = 0; trial < 200; ++trial) {
    std::normal_distribution<double> values(trial % 3 - 1, std::pow(10, -(trial % 14)));
    std::vector<std::uint64_t> keys(500);
    for (std::uint64_t& key : keys) key = random() % 9 == 0 ? model::kAbsentKey : model::ordered_key(values(random));

    const std::size_t cut = random() % (trial % 2 == 0 ? 4 : 500);
    const Sketch merged = merge(sketch_of(std::span(keys).first(cut)), sketch_of(std::span(keys).subspan(cut)));
    const Sketch whole = sketch_of(keys);
    for (const double level : linear_range(0, 1, 50)) ASSERT_EQ(merged.quantile(level), whole.quantile(level));
  }
}

TEST(Averages, CoverEveryStepAfterTheBurnInOfThoseThatNeverStop) {
  Study study{.steps = 30, .trajectories = 600, .stop = "v<-15.9", .average = {{"m", "x*v"}}, .burn_in = 7};
  const Paths paths = replay(study, parse_indices("0:600"));
  double total = 0;
  double survivors = 0;
  for (std::size_t i = 0; i < 600; ++i) {
    if (paths.stop_step[i] >= 0) continue;
    ++survivors;
    for (std::size_t t = 8; t <= 30; ++t) total += paths["x"][i * 31 + t] * paths["v"][i * 31 + t] / 23;
  }
  ASSERT_TRUE(survivors > 50 && survivors < 550) << survivors;
  study.record_every = 100;
  const Series average = simulate(study).average("m");
  EXPECT_NEAR(average.mean[0], total / survivors, 1e-12);
  EXPECT_DOUBLE_EQ(average.sem[0], std::sqrt(average.var[0] / survivors));
}

}  // namespace
}  // namespace jostle::test
