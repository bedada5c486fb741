// Counts, rows and moments at their edges.
#include <cmath>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

JOSTLE_ON_EVERY_BACK_END(Statistics);

TEST_P(Statistics, SurviveALargeMeanAndAreExactWithoutNoise) {
  Study study{.noise = 1e-4, .v0 = 1e8, .curvature = 0, .steps = 1, .trajectories = 10'001};
  EXPECT_NEAR(run(study)["v"].var[1], 1e-8, 5 * 1e-8 * std::sqrt(2 / 1e4));
  study.noise = 0;
  EXPECT_EQ(run(study)["v"].var[1], 0);
}

TEST_P(Statistics, OfOneTrajectoryAndNoSteps) {
  const Result result = run({.x0 = -0.0, .steps = 0, .trajectories = 1});
  EXPECT_THAT(result.steps, ElementsAre(0));
  EXPECT_THAT(result.count, ElementsAre(1));
  EXPECT_TRUE(std::isnan(result["x"].var[0]));
  EXPECT_FALSE(std::signbit(result["x"].mean[0]));
  EXPECT_THAT(result.notes, testing::IsEmpty());
}

TEST_P(Statistics, CountPastTwoToThe32) {
  if (GetParam() != "cuda" && (!is_long_run() || GetParam() != cpu::best_target().name)) GTEST_SKIP() << "slow";
  for (const std::int64_t trajectories : {(1LL << 31) - 2, (1LL << 32) + 1}) {
    const Result result = run({.steps = 1, .trajectories = trajectories});
    EXPECT_THAT(result.count, Each(trajectories));
    EXPECT_NEAR(result["v"].mean[1], 10, 5 * result["v"].sem[1]);
  }
}

TEST(Rows, AreTheMultiplesAndTheLastStep) {
  const Result sparse = simulate({.steps = 11, .trajectories = 500, .record_every = 4});
  const Result dense = simulate({.steps = 11, .trajectories = 500});
  EXPECT_THAT(sparse.steps, ElementsAre(0, 4, 8, 11));
  EXPECT_THAT(sparse["v"].var,
              ElementsAre(dense["v"].var[0], dense["v"].var[4], dense["v"].var[8], dense["v"].var[11]));
  EXPECT_THAT(simulate({.steps = 8, .trajectories = 1, .record_every = 4}).steps, ElementsAre(0, 4, 8));
  EXPECT_THAT(simulate({.steps = 8, .trajectories = 1, .record_every = 1LL << 62}).steps, ElementsAre(0, 8));
}

TEST(Notes, TellOfDivergence) {
  const Result result = simulate({.steps = 1000, .trajectories = 100, .sweep = {{"lr", {5, 0.05}}}});
  EXPECT_THAT(result.diverged, ElementsAre(100, 0));
  EXPECT_THAT(result.count, Each(100));
  EXPECT_FALSE(std::isfinite(result.cell(0)["x"].mean.back()));
  EXPECT_EQ(result.cell(1)["x"].var, simulate({.steps = 1000, .trajectories = 100})["x"].var);
  EXPECT_THAT(result.notes, ElementsAre(HasSubstr("100 trajectories diverged in 1 of 2 cells")));
}

TEST(Notes, TellOfStatisticsThatOverflowAlone) {
  const Result result = simulate({.noise = 1e200, .trajectories = 100});
  EXPECT_THAT(result.diverged, ElementsAre(0));
  EXPECT_THAT(result.notes, ElementsAre(HasSubstr("although no trajectory diverged")));
}

TEST(Notes, TellWhenRoundingSwampsSinglePrecision) {
  const std::vector<std::vector<std::string>> swamped{{"noise=1e-6"},
                                                      {"lr=1e-4", "loss=(x-1e4)^2", "x0=9999"},
                                                      {"lr=1e-4", "loss=(x-1e4)^2", "steps=20000"},
                                                      {"lr=1e-4", "loss=(x-1e4)^2", "x0=9999", "observe=loss"},
                                                      {"lr=1e-4", "beta=0", "noise=0", "loss=(x-1e4)^2", "x0=9999"}};
  for (std::vector<std::string> options : swamped) {
    options.emplace_back("trajectories=10");
    EXPECT_THAT(simulate(study_of(options)).notes, testing::IsEmpty());
    options.emplace_back("precision=single");
    EXPECT_THAT(simulate(study_of(options)).notes, Contains(HasSubstr("Use double precision")))
        << testing::PrintToString(options);
  }
  for (const std::string option : {"noise=0.5", "noise=0", "optimizer=adam", "gradient=x+z"}) {
    EXPECT_THAT(simulate(study_of({"precision=single", "trajectories=10", option})).notes, testing::IsEmpty())
        << option;
  }
}

TEST(Notes, TellOfCoarseQuantilesAndBins) {
  const auto notes = [](const std::vector<std::string>& options) {
    Study study = study_of(options);
    study.trajectories = 10'000;
    return simulate(study).notes;
  };
  EXPECT_THAT(notes({"loss=(x-1e4)^2", "x0=1e4", "distribution=stable", "alpha=1", "quantiles=0.25,0.75"}),
              Contains(HasSubstr("quantiles of x are rounded")));
  EXPECT_THAT(notes({"loss=(x-1e4)^2", "x0=1e4", "quantiles=0.25,0.75", "histogram=x"}), testing::IsEmpty());
  EXPECT_THAT(notes({"x0=100", "steps=500", "noise=0.1", "histogram=x"}), ElementsAre(HasSubstr("fills only")));
}

TEST(Sweeps, HaveCellsThatEqualTheirOwnRuns) {
  std::mt19937_64 random(6);
  for (int found = 0; found < 40;) {
    Study study = random_study(random);
    if (study.sweep.empty()) continue;
    if (++found % 4 == 0) study.histogram = {{make_plan(study).recording.observable_names[0]}};
    const Result whole = simulate(study, {.keep_final = true});
    const Result cell = whole.cell(random() % whole.cells());
    Result own = simulate(cell.study, {.keep_final = true});
    own.notes.clear();
    ASSERT_EQ(bytes_of(cell), bytes_of(own));
  }
}

TEST(Sweeps, CrossWithTheLastAxisFastestOrZip) {
  Study study = study_of({"sweep=x0=1,2", "sweep=v0=3,4", "steps=0", "trajectories=1"});
  EXPECT_THAT(simulate(study)["x"].mean, ElementsAre(1, 1, 2, 2));
  EXPECT_THAT(simulate(study)["v"].mean, ElementsAre(3, 4, 3, 4));
  study.zip = true;
  EXPECT_THAT(simulate(study)["v"].mean, ElementsAre(3, 4));
}

TEST(Ranges, EndExactly) {
  const std::vector<double> values = linear_range(0.001, 0.01, 32);
  EXPECT_EQ(values[7], std::fma(7, (0.01 - 0.001) / 31, 0.001));
  EXPECT_EQ(values.back(), 0.01);
  EXPECT_THAT(study_of({"sweep=lr=1e-3:1:4:log"}).sweep[0].values,
              ElementsAre(1e-3, testing::DoubleNear(1e-2, 1e-16), testing::DoubleNear(0.1, 1e-15), 1));
  EXPECT_THAT(linear_range(2, 3, 1), ElementsAre(2));
}

TEST(Replay, GivesTheTrajectoriesThatSimulateRuns) {
  std::mt19937_64 random(7);
  for (int i = 0; i < 100; ++i) {
    Study study = random_study(random);
    const std::int64_t index = study.first_trajectory + 5;
    const Paths paths =
        replay(study, {index + 1000, index, index + 2, index},
               {.backend = i % 2 == 0 ? Backend::cpu : Backend::reference, .warn = [](const std::string&) {}});
    study.first_trajectory = index;
    study.trajectories = 1;
    const Result alone = simulate(study, {.keep_final = true});
    const std::size_t rows = alone.steps.size();
    for (std::size_t cell = 0; cell < alone.cells(); ++cell) {
      ASSERT_EQ(paths.stop_step[cell * 4 + 1], alone.final->stop_step[cell]);
      for (const Result one = alone.cell(cell); const Series& series : one.observables) {
        const std::span path = std::span(paths[series.name]).subspan((cell * 4 + 3) * rows, rows);
        ASSERT_THAT(std::vector(path.begin(), path.end()),
                    testing::Pointwise(testing::NanSensitiveDoubleNear(0), series.mean))
            << study_to_json(study);
      }
    }
  }
}

}  // namespace
}  // namespace jostle::test
