// The exact solver against known values, and the simulation against both.
#include <cmath>
#include <numbers>

#include "host/api/validate.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

void expect_within_five_errors(const Series& series, double expected) {
  EXPECT_NEAR(series.mean.back(), expected, 5 * series.sem.back());
}

TEST(Exact, GivesTheThreeReferenceSettings) {
  const Result result = exact(study_of({"sweep=lr=0.05,0.05,0.01", "sweep=beta=0,0.9,0.99", "zip=true"}));
  const double means[] = {0.05726416897, -0.8866421977, 39.95337956};
  const double variances[] = {0.2631574633, 1.345132612, 5.248572861};
  for (int i = 0; i < 3; ++i) {
    EXPECT_NEAR(result.cell(i)["v"].mean.back(), means[i], 1e-9 * std::abs(means[i]));
    EXPECT_NEAR(result.cell(i)["v"].var.back(), variances[i], 1e-9 * variances[i]);
  }
}

TEST(Exact, SettlesOnTheStationaryVariances) {
  const double lr = 0.05, beta = 0.9, h = 2, s = 0.5;
  const double d = (1 - beta) * (2 * (1 + beta) - lr * h);
  const Result result = exact({.steps = 2000});
  EXPECT_NEAR(result["v"].var.back(), 2 * s * s / d, 1e-12);
  EXPECT_NEAR(result["x"].var.back(), lr * (1 + beta) / (h * d) * s * s, 1e-12);
  EXPECT_NEAR(exact({.steps = 2000, .optimizer = Optimizer::nesterov})["x"].var.back(), 0.020110646, 1e-9);
}

TEST(Exact, CoversQhmInTwoCoordinates) {
  const Result result =
      exact(study_of({"optimizer=qhm", "curvature=[1,0.1]", "noise=sqrt(0.3)", "lr=1", "steps=3000"}));
  EXPECT_NEAR((result["x[0]"].var.back() + 0.1 * result["x[1]"].var.back()) / 2, 0.11207433, 1e-8);
}

TEST(Exact, CoversSchedules) {
  const Result result = exact({.lr = "if(t<10,0.05,0.005)", .steps = 20});
  EXPECT_NEAR(result["x"].mean.back(), -1.791773356, 1e-9);
  EXPECT_NEAR(result["x"].var.back(), 0.010212361, 1e-9);
}

TEST(Exact, SaysWhenThereIsNoClosedForm) {
  for (const std::string option : {"loss=x^4", "optimizer=adam", "clip=1", "gradient=z*x", "noise=abs(x)", "stop=x<0",
                                   "observe=abs(v)", "quantiles=0.5"}) {
    EXPECT_REFUSED(exact(study_of({option})), "no closed form");
  }
}

TEST(Validation, PassesLinearStudies) {
  const std::vector<std::vector<std::string>> studies{{},
                                                      {"noise=0"},
                                                      {"precision=single"},
                                                      {"trajectories=1"},
                                                      {"trajectories=3"},
                                                      {"lr=5", "steps=1000", "trajectories=100"},
                                                      {"sweep=lr=0.1,3", "steps=400", "record_every=100"},
                                                      {"loss=x[0]^2+x[0]*x[1]+(x[1]-t/9)^2", "x0_spread=[0,1]",
                                                       "optimizer=nesterov", "observe=x", "observe=s=x[0]/3-2*v[1]+1"},
                                                      {"optimizer=qhm", "weight_decay=0.3", "beta=0.9-t/100"},
                                                      {"gradient=x-u+if(t<3,z,0)", "dampening=0.2"},
                                                      {"distribution=uniform", "sweep=lr=0.01,0.1"}};
  for (std::vector<std::string> options : studies) {
    options.insert(options.begin(), "trajectories=5000");
    const Validation validation = validate(study_of(options));
    EXPECT_TRUE(validation.passed) << testing::PrintToString(options) << validation.checks.back().detail;
    EXPECT_EQ(validation.checks.back().outcome, Check::Outcome::passed) << validation.checks.back().detail;
  }
}

TEST(Validation, CatchesOneWrongBitAndWrongStatistics) {
  const Study study{.trajectories = 100'000};
  const Result good = simulate(study);
  Result bad = good;
  bad.observables[1].var[7] = std::nextafter(bad["v"].var[7], 0);
  EXPECT_EQ(compare_bytes(bad, good).outcome, Check::Outcome::failed);
  EXPECT_EQ(compare_with_exact(bad, exact(study)).outcome, Check::Outcome::passed);
  EXPECT_EQ(compare_with_exact(good, exact({.noise = 0.51, .trajectories = 100'000})).outcome, Check::Outcome::failed);
  EXPECT_EQ(compare_with_exact(good, exact({.x0 = 5.001, .trajectories = 100'000})).outcome, Check::Outcome::failed);
  bad.observables[0].mean[3] = std::nan("");
  EXPECT_EQ(compare_with_exact(bad, exact(study)).outcome, Check::Outcome::failed);
}

TEST(Simulation, GivesTheFoldedNormalOfAbsV) {
  const double mean = -0.8866421977, sd = std::sqrt(1.345132612);
  const double folded = sd * std::sqrt(2 / std::numbers::pi) * std::exp(-mean * mean / (2 * sd * sd)) +
                        mean * std::erf(mean / sd / std::sqrt(2));
  expect_within_five_errors(simulate({.observe = {{"abs(v)"}}})["abs(v)"], folded);
}

TEST(Simulation, GivesTheVarianceOfMultiplicativeNoise) {
  expect_within_five_errors(simulate(study_of({"gradient=(1+2*z)*x", "noise=1", "lr=0.1", "beta=0", "x0=0", "steps=200",
                                               "trajectories=2e5", "observe=x^2"}))["x^2"],
                            1.0 / 15);
}

TEST(Simulation, GivesTheStationaryScaleOfStableNoise) {
  for (const auto& [alpha, median] : {std::pair("alpha=1", "0.25"), {"alpha=1.5", "0.0872901"}}) {
    const Result result = simulate(study_of({"distribution=stable", alpha, "beta=0", "x0=0", "steps=150",
                                             "trajectories=1e5", std::string("observe=p=abs(x)<") + median}));
    expect_within_five_errors(result["p"], 0.5);
  }
}

TEST(Simulation, ShowsTheBiasOfClipping) {
  std::vector<std::string> options{"gradient=x-if(u<2/3,-3,9)", "lr=0.01", "beta=0", "x0=0", "steps=3000",
                                   "trajectories=1e4"};
  expect_within_five_errors(simulate(study_of(options))["x"], 1);
  options.emplace_back("clip=1");
  expect_within_five_errors(simulate(study_of(options))["x"], -2.5);
}

TEST(Simulation, ObeysFluctuationDissipation) {
  const Result result =
      simulate(study_of({"loss=x^4/4+cos(x)", "x0=1", "noise=1", "steps=3000", "record_every=3000", "trajectories=2000",
                         "burn_in=500", "average=gap=x*grad-lr*(1+beta)*v^2/2", "average=side=x*grad"}));
  expect_within_five_errors(result.average("gap"), 0);
  EXPECT_GT(result.average("side").mean[0], 100 * result.average("gap").sem[0]);
}

TEST(Simulation, GivesThePolyakVarianceForAnyMomentum) {
  const Result result = simulate(study_of(
      {"x0=0", "sweep=beta=0,0.9", "steps=5200", "burn_in=200", "record_every=1e4", "trajectories=1e4", "average=x"}));
  for (const double variance : result.average("x").var)
    EXPECT_NEAR(5000 * variance, 0.0625, 5 * 0.0625 * std::sqrt(2 / 1e4));
}

TEST(Simulation, OfABillionTrajectoriesAgreesWithExact) {
  if (!is_long_run()) GTEST_SKIP() << "slow";
  const Study study{.trajectories = 1'000'000'000};
  const Check check = compare_with_exact(simulate(study), exact(study));
  EXPECT_EQ(check.outcome, Check::Outcome::passed) << check.detail;
}

}  // namespace
}  // namespace jostle::test
