// Losses as people write them. tests/python/test_gradients.py compares random ones with high-precision differences.
#include <cmath>

#include "host/expression/derivative.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

std::vector<double> gradient_at(const std::string& loss, const std::vector<double>& x) {
  std::vector<double> gradient;
  for (const Series& series :
       simulate({.x0 = x, .steps = 0, .trajectories = 1, .loss = loss, .observe = {{"grad"}}}).observables)
    gradient.push_back(series.mean[0]);
  return gradient;
}

Result run_of(std::vector<std::string> options) {
  options.insert(options.begin(), "trajectories=1e4");
  return simulate(study_of(options));
}

double last_mean(const std::vector<std::string>& options, const std::string& name = "x") {
  return run_of(options)[name].mean.back();
}

TEST(Gradients, AtATieTakeHalfOfEachBranch) {
  EXPECT_THAT(gradient_at("max(x[0],x[1])+log(1+exp(-abs(x[0]-x[1])))", {5, 5}), ElementsAre(0.5, 0.5));
  EXPECT_THAT(gradient_at("min(3*x,x)+relu(x)", {0}), ElementsAre(2.5));
  EXPECT_NEAR(last_mean({"x0=0", "loss=max(-x*(1+z),0)+log(1+exp(-abs(x*(1+z))))"}), 2.2669, 1e-4);
  EXPECT_NEAR(last_mean({"x0=0", "loss=log(1+exp(-x*(1+z)))"}), 2.2669, 1e-4);
  EXPECT_NEAR(last_mean({"x0=1", "noise=0", "loss=0.5*min(abs(x),1)^2+max(abs(x)-1,0)"}), 0.00592, 1e-5);
}

TEST(Gradients, OfZeroTimesInfinityAreZero) {
  for (const char* loss :
       {"sqrt(x^2)", "(x^2)^0.75", "sqrt(abs(x))", "x*sqrt(x)", "hypot(x,2*x)", "max(x-1,0)^0.3", "exp(-1/x^2)"})
    EXPECT_THAT(gradient_at(loss, {0}), ElementsAre(0)) << loss;
  for (const char* loss :
       {"sqrt(x[0]^2+x[1]^2)^2", "-20*exp(-0.2*sqrt((x[0]^2+x[1]^2)/2))-exp((cos(2*pi*x[0])+cos(2*pi*x[1]))/2)"})
    EXPECT_THAT(gradient_at(loss, {0, 0}), ElementsAre(0, 0)) << loss;
  for (const char* loss : {"exp(-exp(x))", "tanh(exp(x))", "1/cosh(x)", "atan(exp(x))"})
    EXPECT_THAT(gradient_at(loss, {800}), ElementsAre(0)) << loss;
  EXPECT_NEAR(last_mean({"loss=sqrt(max(x,0))+x^2"}), -0.0634, 1e-4);
}

TEST(Gradients, OfARatioThatUnderflowsAreZero) {
  EXPECT_THAT(gradient_at("exp(x[0])/(exp(x[0])+exp(x[1])+exp(x[2]))", {-800, 0, 1}), ElementsAre(0, 0, 0));
  EXPECT_THAT(gradient_at("exp(x[0])/sum(exp(x))", {0, 800, 1}), ElementsAre(0, 0, 0));
  for (const char* loss : {"1/(1+exp(x)+exp(2*x))", "1/(exp(x)-1)", "x/(exp(x)-1)", "2/(exp(x)+exp(-x))"})
    EXPECT_THAT(gradient_at(loss, {800}), ElementsAre(0)) << loss;
  EXPECT_EQ(last_mean({"loss=exp(200*x)/(a+exp(200*x))", "param=a=2", "x0=-5", "noise=0"}), -5);
}

TEST(Gradients, OfALossThatRoundsToInfinityAreNotZero) {
  EXPECT_TRUE(std::isnan(gradient_at("-log((1+tanh(x))/2)", {-20})[0]));
  EXPECT_TRUE(std::isnan(gradient_at("-log(1-tanh(x)^2)", {20})[0]));
}

TEST(Gradients, OfAMixtureIgnoreAComponentWithNoWeight) {
  const auto slope = [](const std::string& loss, const std::string& x0) {
    return last_mean({"loss=" + loss, "param=a=0", "x0=" + x0, "steps=0", "observe=grad"}, "grad");
  };
  EXPECT_EQ(slope("-log(a*exp(-50*(x-1)^2)+(1-a)*exp(-50*(x+1)^2))", "5"), 600);
  EXPECT_EQ(slope("log(1+a*exp(x))", "800"), 0);
}

TEST(Gradients, OfTheLogarithmOfAProductDoNotOverflow) {
  struct Case {
    const char* loss;
    double x, slope;
  };
  for (const auto [loss, x, slope] :
       {Case{"log(2*cosh(x))", 800, 1}, Case{"log(cosh(x)^2)", 800, 2}, Case{"log((1+exp(x))^2)", 800, 2},
        Case{"log(1+1/exp(x))", -800, -1}, Case{"-log(0.5*sigmoid(x))", -800, -1},
        Case{"-log(exp(-x^2)*(1+x^2))", 30, 60 - 60.0 / 901},
        Case{"-log((1+x^2)*exp(-50*(x-1)^2)+exp(-50*(x+1)^2))", 5, 400 - 10.0 / 26}})
    EXPECT_THAT(gradient_at(loss, {x}), ElementsAre(DoubleNear(slope, 1e-12))) << loss;
}

TEST(Gradients, OfUnsafeSpellingsDoNotOverflow) {
  EXPECT_NEAR(last_mean({"loss=log(1+exp(200*x))/200"}), -3.9743, 1e-4);
  EXPECT_NEAR(last_mean({"loss=-log(exp(-50*(x-1)^2)+exp(-50*(x+1)^2))", "lr=0.001"}), 1.131, 1e-3);
  EXPECT_THAT(gradient_at("log(exp(x[0])+exp(x[1]))", {800, 1}), ElementsAre(1, 0));
  EXPECT_THAT(gradient_at("-log(exp(x[0])/(exp(x[0])+exp(x[1])+exp(x[2])))", {-900, 900, 0}), ElementsAre(-1, 1, 0));
  struct Case {
    const char* loss;
    double far_left, far_right;
  };
  for (const auto [loss, far_left, far_right] : {Case{"1/(1+exp(-x))", 0, 0},
                                                 {"exp(x)/(exp(x)+1)", 0, 0},
                                                 {"(1+exp(-x))^-1", 0, 0},
                                                 {"x/(1+exp(-x))", 0, 1},
                                                 {"exp(x)/(1+exp(x))^2", 0, 0},
                                                 {"(exp(x)-exp(-x))/(exp(x)+exp(-x))", 0, 0},
                                                 {"log(1/(1+exp(-x)))", 1, 0},
                                                 {"log(1-1/(1+exp(-x)))", 0, -1},
                                                 {"log1p(exp(x))", 0, 1},
                                                 {"log(cosh(x))", -1, 1},
                                                 {"log((exp(x)+exp(-x))/2)", -1, 1},
                                                 {"log(0.3*exp(2*x)+0.7*exp(-x)+5)", -1, 2},
                                                 {"log((1+t)*exp(x)+(2+t)*exp(-3*x))", -3, 1}}) {
    EXPECT_THAT(gradient_at(loss, {-800}), ElementsAre(DoubleNear(far_left, 1e-300))) << loss;
    EXPECT_THAT(gradient_at(loss, {800}), ElementsAre(DoubleNear(far_right, 1e-300))) << loss;
  }
}

TEST(UnsafeSpellings, GiveTheBitsOfTheirFunctions) {
  for (const auto& [unsafe, safe] : {std::pair("log(1+exp(x))", "softplus(x)"),
                                     {"1/(1+exp(-x))", "sigmoid(x)"},
                                     {"log(exp(x)+exp(-2*x)+exp(x^2))", "logsumexp(x,-2*x,x^2)"}}) {
    EXPECT_EQ(simulate({.trajectories = 99, .loss = unsafe})["x"].var,
              simulate({.trajectories = 99, .loss = safe})["x"].var)
        << unsafe;
  }
}

TEST(Gradients, OfAnOperationWithNoRuleAreNeverZero) {
  Tape tape;
  const Value x = tape.input(Op::state, 0, kOnState);
  EXPECT_THROW(algebra::derivative(sin_pi(x), x, kNumericsVersion), std::logic_error);
}

TEST(Gradients, ThatWereRightKeepTheirBits) {
  std::mt19937_64 random(22);
  for (int i = 0; i < 300; ++i) {
    const Study study{.x0 = {0.371, -1.13},
                      .steps = 1,
                      .trajectories = 1,
                      .loss = random_expression(random, {"x[0]", "x[1]"}, 4, true),
                      .observe = {{"grad"}}};
    if (study.loss.contains("exp") || study.loss.contains("cosh")) continue;
    const auto gradient_under = [&](int numerics) {
      const Plan plan = plan_of_stored(study, numerics);
      std::vector tallies{Tally(plan)};
      cpu::best_target().make_runner(plan)->run({{0, 1}, {0, 1}, {0, 2}}, tallies, {});
      return std::vector{tallies[0].moments[0].mean, tallies[0].moments[1].mean};
    };
    EXPECT_EQ(gradient_under(2), gradient_under(1)) << study.loss;
  }
}

TEST(Clip, TakesTheNormWithoutOverflow) {
  for (const std::vector<std::string>& start :
       {std::vector<std::string>{"x0=[19,5]"}, {"x0=[7,5]", "precision=single"}, {"x0=[30,5]"}}) {
    std::vector<std::string> options{"loss=exp(x[0]^2)+x[1]^2", "clip=1", "steps=1", "beta=0", "trajectories=1"};
    options.insert(options.end(), start.begin(), start.end());
    EXPECT_NEAR(last_mean(options, "v[0]"), 1, 1e-6) << start[0];
  }
  const Result result = run_of({"loss=exp(x[0]^2)+x[1]^2", "x0=[19,5]", "clip=1"});
  EXPECT_THAT((std::vector{result["x[0]"].mean.back(), result["x[1]"].mean.back()}),
              Pointwise(DoubleNear(0.02), {-0.95, 4.26}));
}

TEST(Observables, ThatTestNanAreNan) {
  const Result diverging =
      run_of({"loss=(x^2-1)^2/4", "x0=1", "lr=0.3", "noise=0.6", "steps=200", "observe=x>0", "observe=x<=0",
              "observe=if(x!=1,2,3)", "observe=not x<0 or x==1", "average=x>0", "observe=nan=x!=x"});
  for (const Series& series : std::span(diverging.observables).first(4))
    EXPECT_TRUE(std::isnan(series.mean.back())) << series.name;
  EXPECT_TRUE(std::isnan(diverging.averages[0].mean[0]));
  EXPECT_NEAR(diverging["nan"].mean.back(), 0.18, 0.01);
  const Result guarded = run_of(
      {"x0=-1", "steps=0", "observe=a=x>0 and log(x)>1", "observe=b=x<0 or log(x)>1", "observe=c=if(x>0,log(x)>1,7)"});
  EXPECT_THAT((std::vector{guarded["a"].mean[0], guarded["b"].mean[0], guarded["c"].mean[0]}), ElementsAre(0, 1, 7));
}

TEST(DefaultNoise, GoesOnlyIfTheGradientHasADraw) {
  const Result result = run_of({"loss=x^2+z"});
  EXPECT_NEAR(result["x"].var.back(), 0.0319, 1e-4);
  EXPECT_THAT(result.notes, ElementsAre(testing::HasSubstr("does not depend on z")));
  EXPECT_FALSE(run_of({"loss=x^2+z*x"}).study.noise.is_set());
}

}  // namespace
}  // namespace jostle::test
