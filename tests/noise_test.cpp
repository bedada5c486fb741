#include "jostle/model/noise.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

JOSTLE_ON_EVERY_BACK_END(Noise);

/// After each step, v is that step's draw.
Study bare_noise() { return {.lr = 0, .beta = 0, .noise = 1, .x0 = 0, .curvature = 0, .steps = 1, .observe = {{"v"}}}; }

std::vector<unsigned> list(model::Words w) { return {w.a, w.b, w.c, w.d}; }

TEST(Philox, GivesTheKnownAnswersOfRandom123) {
  EXPECT_THAT(list(model::random_words(0, 0, 0, 0)),
              testing::ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(list(model::random_words(~0ULL, ~0ULL, ~0U, ~0U)),
              testing::ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT(list(model::random_words(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3, 0x243f6a88)),
              testing::ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(Philox, GivesWhatCurandGaveOnAGpu) {
  for (const auto& row : read_cases("curand_device.csv")) {
    const std::uint64_t block = std::stoull(row.at("block"));
    const model::Words words =
        model::random_words(std::stoull(row.at("seed")), std::stoull(row.at("subsequence")), block >> 32, block);
    for (int i = 0; i < 4; ++i) {
      const float z = model::draw_block<float>(model::Law::normal, words).at[i];
      EXPECT_EQ(list(words)[i], std::stoull(row.at("word" + std::to_string(i))));
      EXPECT_EQ(z, std::stof(row.at("portable" + std::to_string(i))));
      EXPECT_NEAR(z, std::stof(row.at("curand" + std::to_string(i))), 5e-6);
    }
  }
}

TEST_P(Noise, IsThatOfCurandsSubsequence) {
  int checked = 0;
  for (const auto& row : read_cases("curand_device.csv")) {
    const std::uint64_t block = std::stoull(row.at("block"));
    if (block > 100 || std::stoull(row.at("subsequence")) > 1ULL << 62) continue;
    Study study = bare_noise();
    study.observe.clear();
    study.steps = static_cast<std::int64_t>(4 * block + 4);
    study.trajectories = 1;
    study.first_trajectory = std::stoll(row.at("subsequence"));
    study.seed = std::stoull(row.at("seed"));
    const Result result = run(study);
    for (int i = 0; i < 4; ++i)
      EXPECT_EQ(result["v"].mean[4 * block + 1 + i], std::stof(row.at("portable" + std::to_string(i))));
    ++checked;
  }
  EXPECT_GT(checked, 20);
}

TEST_P(Noise, IsFiniteForExtremeWords) {
  Study study = bare_noise();
  study.observe.clear();
  study.steps = 4;
  study.trajectories = 1;
  study.seed = 627779616;
  EXPECT_NEAR(run(study)["v"].mean[4], 6.69826, 1e-5);
  study.seed = 16390493;
  for (const Result result = run(study); const double z : result["v"].mean) EXPECT_LT(std::abs(z), 6.77);
}

TEST(Draws, AreUncorrelatedAcrossTrajectoriesStepsAndSeeds) {
  constexpr int kCount = 100'000;
  Study study = bare_noise();
  study.steps = 2;
  const std::vector<double> z = replay(study, parse_indices("0:100001"))["v"];
  study.seed = 1;
  const std::vector<double> other = replay(study, parse_indices("0:100001"))["v"];
  double shifted = 0;
  double reseeded = 0;
  for (int i = 0; i < kCount; ++i) {
    shifted += z[3 * i + 2] * z[3 * (i + 1) + 1];
    reseeded += z[3 * i + 1] * other[3 * i + 1];
  }
  EXPECT_LT(std::abs(shifted), 5 * std::sqrt(kCount));
  EXPECT_LT(std::abs(reseeded), 5 * std::sqrt(kCount));
}

TEST(Draws, DoNotRepeatAcrossTwoToThe32) {
  Study study = bare_noise();
  const std::vector<double> z = replay(study, parse_indices("0:50,4294967246:4294967346"))["v"];
  EXPECT_EQ(std::set(z.begin(), z.end()).size(), 150 + 1);
}

TEST(Draws, OfAGradientAreFreshAndIndependent) {
  const Result result =
      simulate(study_of({"gradient=z+2*z[1]+u+u[1]", "noise=3", "lr=0", "beta=1", "steps=5", "trajectories=2e5"}));
  const double variance = 5 * (1 + 4 + 2.0 / 12 + 9);
  EXPECT_NEAR(result["v"].mean.back(), 5, 5 * result["v"].sem.back());
  EXPECT_NEAR(result["v"].var.back(), variance, 5 * variance * std::sqrt(2 / 2e5));
}

TEST(Draws, OfAGradientTurnTheDefaultNoiseOff) {
  EXPECT_EQ(simulate(study_of({"gradient=x+(u>2)", "trajectories=10"}))["v"].var.back(), 0);
}

TEST(TableValues, ExcludeTheirEnds) {
  EXPECT_GT(model::uniform<float>(0), 0);
  EXPECT_LT(model::uniform<float>(~0U), 1);
  EXPECT_GT(model::uniform<double>(0), 0);
  EXPECT_LT(model::uniform<double>(~0U), 1);
}

/// The mean of an observable of one draw, in both precisions.
void expect_mean_of_study(Study study, const std::string& observable, double expected) {
  study.observe = {{"o", observable}};
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    study.precision = precision;
    const Series series = simulate(study)["o"];
    EXPECT_NEAR(series.mean[1], expected, 5 * series.sem[1]) << observable << " " << study_to_json(study);
  }
}

TEST(Laws, UniformIsCentredWithVarianceOne) {
  Study study = bare_noise();
  study.distribution = Distribution::uniform;
  expect_mean_of_study(study, "v", 0);
  expect_mean_of_study(study, "v^2", 1);
  expect_mean_of_study(study, "v^4", 1.8);
}

TEST(Laws, StudentHasItsDistributionFunction) {
  Study study = bare_noise();
  study.distribution = Distribution::student;
  study.dof = 1;
  expect_mean_of_study(study, "v<2", 0.5 + std::atan(2) / std::numbers::pi);
  study.dof = 2;
  expect_mean_of_study(study, "v<-1", 0.5 - 0.5 / std::sqrt(3));
  study.dof = 1e9;
  expect_mean_of_study(study, "v^2", 1);
}

TEST(Laws, StableHasItsCharacteristicFunction) {
  Study study = bare_noise();
  study.distribution = Distribution::stable;
  for (const double alpha : {0.5, 1.0, 1.5, 2.0}) {
    study.alpha = alpha;
    expect_mean_of_study(study, "cos(0.7*v)", std::exp(-std::pow(0.7, alpha)));
    expect_mean_of_study(study, "sin(v)", 0);
  }
}

TEST(Laws, WithNoVarianceGetANote) {
  EXPECT_THAT(simulate(study_of({"distribution=stable", "alpha=1.5", "trajectories=9"})).notes,
              testing::Contains(testing::HasSubstr("no finite variance")));
  EXPECT_THAT(simulate(study_of({"distribution=student", "sweep=dof=2,5", "trajectories=9"})).notes,
              testing::SizeIs(1));
  EXPECT_THAT(simulate(study_of({"distribution=student", "dof=2.5", "trajectories=9"})).notes, testing::IsEmpty());
}

}  // namespace
}  // namespace jostle::test
