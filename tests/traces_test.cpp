// Listed rows, densities, correlations and independent cells, against known answers and against the paths themselves.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// x <- 0.9 x - 0.1 z
Study autoregression() {
  return {.lr = 0.1,
          .beta = 0,
          .noise = 1,
          .x0 = 0,
          .curvature = 1,
          .steps = 2100,
          .trajectories = 2000,
          .record_every = 2100,
          .burn_in = 100};
}

TEST(Record, RoundsSortsAndAddsTheEnds) {
  EXPECT_THAT(simulate(study_of({"record=7,3,3.2", "trajectories=2"})).steps, ElementsAre(0, 3, 7, 50));
  EXPECT_THAT(simulate(study_of({"record=1:10:9:log", "steps=10", "trajectories=2"})).steps,
              ElementsAre(0, 1, 2, 3, 4, 6, 7, 10));
  EXPECT_THAT(simulate(study_of({"record=0", "steps=0", "trajectories=2"})).steps, ElementsAre(0));
}

TEST(Record, GivesThoseRowsOfTheWholeStudy) {
  std::mt19937_64 random(5);
  const Study whole{.steps = 300, .trajectories = 700, .stop = "x<-4.1", .quantiles = {0.5}};
  const Result expected = simulate(whole);
  for (int round = 0; round < 20; ++round) {
    Study study = whole;
    for (int i = 0; i <= round; ++i) study.record.push_back(static_cast<std::int64_t>(random() % 301));
    const Result result = simulate(study);
    for (std::size_t row = 0; row < result.steps.size(); ++row) {
      EXPECT_EQ(result["v"].var[row], expected["v"].var[result.steps[row]]);
      EXPECT_EQ(result["x"].quantiles[row], expected["x"].quantiles[result.steps[row]]);
    }
  }
}

TEST(Record, ServesExactAndReplay) {
  const Study study{.record = {3, 20}};
  EXPECT_EQ(exact(study)["x"].var[2], exact({})["x"].var[20]);
  EXPECT_EQ(replay(study, {5})["x"][2], replay({}, {5})["x"][20]);
}

TEST(Densities, HaveTheKnownMassInAQuadrant) {
  Study study = study_of({"gradient=[2*x[0]+x[1],x[0]+2*x[1]]", "optimizer=langevin", "lr=0.1", "x0=0", "steps=1100",
                          "burn_in=100", "record_every=1100", "trajectories=4000", "density=x[0]=-8:8:2,x[1]=-8:8:4",
                          "average=inside=x[0]>=0 and x[1]>=0"});
  const Result result = simulate(study);
  const Density& density = result.density("x[0],x[1]");
  const double mass = static_cast<double>(density.counts[6] + density.counts[7]) / 4e6;
  EXPECT_NEAR(mass, 0.174436404, 5 * result.averages[0].sem[0]);
  EXPECT_NEAR(mass, result.averages[0].mean[0], 1e-12);
  EXPECT_DOUBLE_EQ(32 * (density.density[6] + density.density[7]), mass);
}

TEST(Densities, AreTheSumOfTheHistogramsAfterTheBurnIn) {
  for (const std::string bins : {"x=-1:1:7", "x=0.01:3:5:log"}) {
    const Result result =
        simulate(study_of({"histogram=" + bins, "density=" + bins, "burn_in=12", "stop=x<-3.3", "trajectories=900"}));
    const Histogram& histogram = result.histograms[0];
    std::vector<std::int64_t> sums(histogram.bins);
    for (std::size_t i = 13 * sums.size(); i < histogram.counts.size(); ++i)
      sums[i % sums.size()] += histogram.counts[i];
    EXPECT_EQ(result.densities[0].counts, sums);
    EXPECT_EQ(result.densities[0].edges, histogram.edges);
    EXPECT_EQ(std::reduce(sums.begin(), sums.end(), result.densities[0].outside[0]),
              std::reduce(result.count.begin() + 13, result.count.end()));
    EXPECT_THAT(result.notes, Contains(HasSubstr("outside its density's bins")));
  }
}

TEST(Correlations, HaveTheKnownAutocovariance) {
  Study study = autoregression();
  study.correlate = {{"x", 100}};
  const Result result = simulate(study);
  const Correlation& x = result.correlation("x");
  for (int lag = 0; lag <= 100; ++lag)
    EXPECT_NEAR(x.autocovariance[lag], std::pow(0.9, lag) / 19, 5 * x.sem[lag]) << lag;
  EXPECT_NEAR(x.integrated_time[0], 19, 1);
  EXPECT_THAT(result.notes, testing::IsEmpty());
}

TEST(Correlations, DoNotDependOnTheMean) {
  Study study = autoregression();
  study.trajectories = 50;
  study.correlate = {{"x", 60}, {"x+1000", 60}};
  const Result result = simulate(study);
  EXPECT_THAT(result.correlations[1].autocovariance,
              testing::Pointwise(testing::DoubleNear(1e-7), result.correlations[0].autocovariance));
}

TEST(Correlations, AreThoseOfThePathsThatNeverStopped) {
  Study study{.steps = 700, .trajectories = 40, .stop = "t>100 and x>0.45", .burn_in = 30, .correlate = {{"v", 300}}};
  const Result result = simulate(study);
  const Paths paths = replay({.steps = 700, .stop = study.stop}, parse_indices("0:40"));
  ASSERT_THAT(result.count.back(), testing::AllOf(testing::Gt(5), testing::Lt(35)));
  for (const int lag : {0, 1, 12, 299, 300}) {
    double sum = 0;
    for (std::size_t path = 0; path < 40; ++path) {
      const double* v = &paths["v"][path * 701];
      if (paths.stop_step[path] < 0) sum += std::inner_product(v + 31 + lag, v + 701, v + 31, 0.0) / (670 - lag);
    }
    EXPECT_NEAR(result.correlations[0].mean[lag], sum / static_cast<double>(result.count.back()), 1e-12);
  }
}

TEST(Correlations, SayWhenTheirFiguresMislead) {
  Study study = autoregression();
  study.correlate = {{"x", 10}, {"x+1e8", 100}};
  EXPECT_THAT(simulate(study).notes, ElementsAre(HasSubstr("not died away by lag 10"), HasSubstr("rounding swamps")));
}

TEST(IndependentCells, HaveSeedsOfTheirOwn) {
  Study study{.trajectories = 500, .sweep = {{"lr", {0.05, 0.05, 0.05}}}};
  const Result shared = simulate(study);
  EXPECT_EQ(shared.cell(0)["x"].mean, shared.cell(2)["x"].mean);
  study.independent = true;
  const Result result = simulate(study);
  EXPECT_NE(result.cell(0)["x"].mean, result.cell(2)["x"].mean);
  const model::Words words = model::random_words(0, 0, 11 << 8, 2);
  EXPECT_EQ(result.cell(2).study.seed, std::uint64_t{words.b} << 32 | words.a);
  EXPECT_EQ(simulate(result.cell(2).study)["x"].mean, result.cell(2)["x"].mean);
}

TEST(Traces, BadInputNamesItsCause) {
  const std::pair<std::vector<std::string>, std::string> cases[] = {
      {{"record=51"}, "from 0 to steps, which is 50"},
      {{"record=-1"}, "steps from 0"},
      {{"record=0:50:5:log"}, "above 0"},
      {{"record=5", "record_every=5"}, "only one of record and record_every"},
      {{"density=x"}, "NAME=LO:HI:BINS"},
      {{"density=x=1:0:5"}, "LO < HI"},
      {{"density=x=0:1:2000,v=0:1:2000"}, "number of bins"},
      {{"density=x=0:1:2,v=0:1:2,t=0:1:2"}, "two of those"},
      {{"density=x=0:1:2", "density=x=0:1:3"}, "twice"},
      {{"density=x=0:1:2", "dimensions=3"}, "must be one number"},
      {{"correlate=y=5"}, "y"},
      {{"correlate=x=0"}, "NAME=LAGS"},
      {{"correlate=x=40", "burn_in=10"}, "this study has 40"},
      {{"correlate=x=6000", "correlate=v=6000", "steps=1e4"}, "all correlations together"},
      {{"correlate=x=5*1", "sweep=lag=1,2", "noise=lag"}, "cannot be named lag"},
      {{"independent=true"}, "no sweep"}};
  for (const auto& each : cases) EXPECT_REFUSED(simulate(study_of(each.first)), each.second);
  EXPECT_REFUSED(exact({.correlate = {{"x", 3}}}), "no closed form");
}

Study with_every_question(std::vector<std::string> options) {
  options.insert(options.end(), {"record=1:300:6:log", "steps=300", "burn_in=6", "observe=my loss=loss",
                                 "density=my loss=1e-3:50:9:log", "density=x[0]=-1:1:80,dot(x,v)=-3:3:80",
                                 "correlate=x[0]=17", "correlate=my loss=2"});
  return study_of(options);
}

JOSTLE_ON_EVERY_BACK_END(Tracing);

TEST_P(Tracing, GivesTheBytesOfReference) {
  for (const Study& study : {with_every_question({"sweep=lr=0.02,0.05,0.1", "independent=true", "x0_spread=1",
                                                  "trajectories=270", "stop=t>50 and x>0.4"}),
                             with_every_question({"dimensions=20", "sweep=lr=0.02,0.05", "independent=true",
                                                  "precision=single", "trajectories=5"}),
                             study_of({"sweep=beta=0,0.5,0.9", "density=x=-1:1:30", "correlate=v=3", "trajectories=300",
                                       "first_trajectory=77"})})
    EXPECT_EQ(bytes_of(run(study)), bytes_of(reference(study)));
}

TEST_P(Tracing, CountsAsReferenceDoesHoweverManyBinsATileSpans) {
  std::mt19937_64 random(11);
  for (int round = 0; round < (compiles_each_study() ? 2 : 80); ++round) {
    const double low = -std::ldexp(1.0 + static_cast<double>(random() % 9), -static_cast<int>(random() % 7));
    const std::string bins = fmt::format("x={}:{}:{}", low, -0.7 * low, 1 + random() % 400);
    const Study study =
        study_of({"x0=0", "steps=13", "trajectories=520", "density=" + bins, fmt::format("burn_in={}", random() % 6),
                  pick<std::string>(random, {"record_every=13", "histogram=" + bins}),
                  pick<std::string>(random, {"precision=single", "precision=double"}),
                  pick<std::string>(random, {"distribution=normal", "noise=1+0*log(x+0.2)", "lr=3"})});
    ASSERT_EQ(bytes_of(run(study)), bytes_of(reference(study))) << study_to_json(study);
  }
}

TEST_P(Tracing, CountsAsReferenceDoesInCellsThatLoseTrajectories) {
  std::mt19937_64 random(13);
  for (int round = 0; round < (compiles_each_study() ? 1 : 24); ++round) {
    const auto bins = [&](std::string_view name) {
      return fmt::format("{}={}:{}{}", name, round % 2 == 0 ? "-0.4:0.5" : "0.001:2", 1 + random() % 120,
                         round % 2 == 0 ? "" : ":log");
    };
    const Study study =
        study_of({"x0=0", "steps=11", fmt::format("trajectories={}", 2100 + random() % 200), "first_trajectory=5",
                  "density=" + bins("x"), "density=" + bins("v") + ",x=-1:1:2", "histogram=" + bins("x"),
                  "histogram=" + bins("v"), pick(random, std::array{"sweep=lr=0.1,0.2", "sweep=lr=0.05:0.3:9"}),
                  pick(random, std::array{"stop=x>0.2", "stop=abs(x)>0.05", "noise=1+0*log(x+0.2)"}),
                  pick(random, std::array{"record_every=1", "record_every=11"}),
                  pick(random, std::array{"precision=single", "precision=double"})});
    ASSERT_EQ(bytes_of(run(study)), bytes_of(reference(study))) << study_to_json(study);
  }
}

TEST(Densities, LoseNoCountWhenAllFallInOneBin) {
  const Result result =
      simulate(study_of({"x0=0.3", "lr=0", "steps=8191", "record_every=8191", "trajectories=512", "density=x=0:1:2"}),
               {.threads = 1});
  EXPECT_THAT(result.densities[0].counts, testing::ElementsAre(512 * 8191, 0));
}

TEST_P(Tracing, PutsValuesNextToALogarithmicEdgeWhereReferenceDoes) {
  std::mt19937_64 random(14);
  for (int round = 0; round < (compiles_each_study() ? 1 : 60); ++round) {
    const int bins = pick(random, std::array{1, 7, 100, 1500});
    const double low = std::exp(std::uniform_real_distribution(-300.0, 300.0)(random));
    const double ratio = pick(random, std::array{1.01, 3.0, 1e4, 1e100});
    const double edge = low * std::pow(ratio, static_cast<double>(random() % (bins + 1)) / bins);
    // Some times the error of a logarithm in single precision
    const double reach = edge * (1e-5 + 5e-7 * std::log(ratio));
    const Study study =
        study_of({"steps=0", "trajectories=1", fmt::format("histogram=x={}:{}:{}:log", low, low * ratio, bins),
                  fmt::format("sweep=x0={}:{}:60", edge - reach, edge + reach)});
    ASSERT_EQ(bytes_of(run(study)), bytes_of(reference(study))) << study_to_json(study);
  }
}

TEST_P(Tracing, PutsValuesNextToAnEdgeWhereReferenceDoes) {
  std::mt19937_64 random(12);
  for (int round = 0; round < (compiles_each_study() ? 1 : 30); ++round) {
    const int bins = pick(random, std::vector{7, 100, 1500});
    const double low = std::uniform_real_distribution(-50.0, 50.0)(random);
    const double edge = low + static_cast<double>(random() % (bins + 1)) / bins;
    // A few of the last places of a position in fixed point
    const double reach = std::ldexp(3.0 / bins, bins < 1024 ? -20 : -10);
    const Study study =
        study_of({"steps=0", "trajectories=128", fmt::format("histogram=x={}:{}:{}", low, low + 1, bins),
                  fmt::format("sweep=x0={}:{}:41", edge - reach, edge + reach)});
    ASSERT_EQ(bytes_of(run(study)), bytes_of(reference(study))) << study_to_json(study);
  }
}

TEST(Traces, SurviveShardsAndFiles) {
  const Study study = with_every_question({"sweep=lr=0.02,0.05", "independent=true", "trajectories=600"});
  const Result whole = simulate(study);
  const Folder folder;
  for (const int shard : {0, 1}) simulate_shard(study, {shard, 2}, folder / (std::to_string(shard) + ".json"));
  EXPECT_EQ(bytes_of(merge({folder / "0.json", folder / "1.json"})), bytes_of(whole));
  save(whole, folder / "whole.json");
  EXPECT_EQ(bytes_of(load(folder / "whole.json")), bytes_of(whole));
  save(whole, folder / "run.csv");
  EXPECT_THAT(folder.names(), testing::IsSupersetOf({"run.densities.csv", "run.correlations.csv"}));
  save(simulate({.trajectories = 2}), folder / "run.csv");
  EXPECT_THAT(folder.names(), ElementsAre("0.json", "1.json", "run.csv", "whole.json"));
}

}  // namespace
}  // namespace jostle::test
