#include <fmt/format.h>

#include <cmath>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

JOSTLE_ON_EVERY_BACK_END(Optimizers);

TEST_P(Optimizers, TakeTheStepsOfTorch) {
  const std::map<std::string, std::vector<std::string>> translations{
      {"SGD{'momentum': 0.9}", {}},
      {"SGD{'momentum': 0.9, 'nesterov': True}", {"optimizer=nesterov"}},
      {"SGD{'momentum': 0.9, 'dampening': 0.5}", {"dampening=0.5"}},
      {"SGD{'momentum': 0.8, 'weight_decay': 0.1}", {"beta=0.8", "weight_decay=0.1"}},
      {"SGD{'momentum': 0.0, 'dampening': 0.5}", {"beta=0", "dampening=0.5"}},
      {"Adam{}", {"optimizer=adam"}},
      {"Adam{'betas': (0.5, 0.6), 'amsgrad': True}", {"optimizer=adam", "beta=0.5", "beta2=0.6", "amsgrad=true"}},
      {"Adam{'eps': 0.1, 'weight_decay': 0.1}", {"optimizer=adam", "eps=0.1", "weight_decay=0.1"}},
      {"AdamW{'weight_decay': 0.1}", {"optimizer=adamw", "weight_decay=0.1"}}};
  std::map<std::string, std::vector<std::map<std::string, std::string>>> runs;
  for (const auto& row : read_cases("torch_optim.csv")) runs[row.at("optimizer") + row.at("settings")].push_back(row);
  ASSERT_EQ(runs.size(), translations.size());
  for (const auto& [name, rows] : runs) {
    std::string recorded_noise = "0";
    for (std::size_t t = 0; t < rows.size(); ++t)
      recorded_noise = fmt::format("if(t=={},{},{})", t, rows[t].at("z"), recorded_noise);
    std::vector<std::string> options = translations.at(name);
    options.insert(options.end(), {"gradient=x*(x^2-1)+" + recorded_noise, "x0=1.5", "noise=0", "lr=if(t<6,0.05,0.01)",
                                   "trajectories=1", fmt::format("steps={}", rows.size())});
    const Result result = run(study_of(options));
    for (std::size_t t = 0; t < rows.size(); ++t) {
      for (const std::string column : {"x", "v"}) {
        if (rows[t].at(column).empty()) continue;  // torch keeps no buffer without momentum
        const double expected = std::stod(rows[t].at(column));
        EXPECT_NEAR(result[column].mean[t + 1], expected, 1e-12 * std::abs(expected))
            << name << " " << column << " " << t;
      }
    }
  }
}

Result one_step(std::vector<std::string> options) {
  options.insert(options.end(), {"noise=0", "steps=1", "trajectories=1"});
  return simulate(study_of(options));
}

TEST(Updates, TheFirstIsNotDampened) {
  EXPECT_EQ(one_step({"dampening=0.5", "beta=0.5", "v0=4"})["v"].mean[1], 2 + 10);
}

TEST(Updates, AdamwDecaysByDefault) {
  EXPECT_DOUBLE_EQ(one_step({"optimizer=adamw", "curvature=0"})["x"].mean[1], 5 * (1 - 0.05 * 0.01));
}

TEST(Updates, ClipLimitsTheNorm) {
  const Result result = one_step({"gradient=[3,-4]", "clip=1"});
  EXPECT_DOUBLE_EQ(result["v[0]"].mean[1], 0.6);
  EXPECT_DOUBLE_EQ(result["v[1]"].mean[1], -0.8);
  EXPECT_EQ(one_step({"gradient=[3,-4]", "clip=6"})["v[1]"].mean[1], -4);
  EXPECT_EQ(one_step({"gradient=[0,0]", "clip=6"})["v[1]"].mean[1], 0);
  EXPECT_EQ(one_step({"gradient=-7", "clip=2"})["v"].mean[1], -2);
}

TEST(Updates, BoundsProjectXAlone) {
  const Result result = one_step({"bounds=4.9:inf"});
  EXPECT_EQ(result["x"].mean[1], 4.9);
  EXPECT_EQ(result["v"].mean[1], 10);
}

TEST(Updates, TakeOneSettingForEachCoordinate) {
  const Result result = one_step({"lr=[0.5,0.25]", "x0=[1,2]", "curvature=[1,3]"});
  EXPECT_EQ(result["x[0]"].mean[1], 0.5);
  EXPECT_EQ(result["x[1]"].mean[1], 0.5);
}

TEST(Schedules, AsATableEqualTheExpression) {
  std::vector<double> rates(20, 0.005);
  std::fill_n(rates.begin(), 10, 0.05);
  const Result tabled = simulate({.lr = Parameter::schedule(rates), .steps = 20, .trajectories = 300});
  EXPECT_EQ(tabled["x"].var, simulate({.lr = "if(t<10,0.05,0.005)", .steps = 20, .trajectories = 300})["x"].var);
  EXPECT_EQ(parse_result(bytes_of(tabled)).study.lr, tabled.study.lr);
  EXPECT_REFUSED(simulate({.lr = Parameter::schedule(rates), .steps = 21}),
                 "has 20 values, and the study has 21 steps");
}

TEST(Schedules, AreComputedInFloat64InSinglePrecision) {
  const Result result = simulate({.lr = "(t+1+1e-9)-(t+1)",
                                  .noise = 0,
                                  .x0 = 0,
                                  .steps = 1,
                                  .trajectories = 1,
                                  .precision = Precision::float32,
                                  .gradient = "-1"});
  EXPECT_EQ(result["x"].mean[1], static_cast<float>((1 + 1e-9) - 1));
}

}  // namespace
}  // namespace jostle::test
