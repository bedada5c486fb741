// Update rules: their answers, and their agreement with the presets. tests/rule_mistakes_test.cpp has their errors.
#include <fmt/format.h>

#include <cmath>

#include "host/plan/plan.hpp"
#include "jostle/model/noise.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::ElementsAre;

constexpr const char* kLion = "update=x -= lr*sign(0.9*m + 0.1*g); m = 0.99*m + 0.01*g";
constexpr const char* kScheduleFree = "update=w -= lr*g(w + beta*(x-w)); x += (w-x)/(t+1)";

/// g = x + z, unless the options say otherwise.
Study on_unit_quadratic(std::vector<std::string> options) {
  options.insert(options.begin(), {"curvature=1", "noise=1", "trajectories=2e4"});
  return study_of(options);
}

void expect_within_errors(const Series& series, double expected, double error_of_expected = 0) {
  EXPECT_NEAR(series.mean.back(), expected, 4 * std::hypot(series.sem.back(), error_of_expected));
  EXPECT_LT(series.sem.back(), 0.02 * std::abs(expected));
}

std::vector<double> last_means(std::vector<std::string> options) {
  options.insert(options.begin(), {"noise=0", "trajectories=1"});
  std::vector<double> means;
  for (const Series& series : simulate(study_of(options)).observables) means.push_back(series.mean.back());
  return means;
}

TEST(KnownRules, SignSgdHasItsStationaryVariance) {
  Study study = on_unit_quadratic({"optimizer=signsgd", "lr=0.01", "x0=0", "steps=3000", "burn_in=1000",
                                   "record_every=3000", "average=x^2", "trajectories=4096"});
  expect_within_errors(simulate(study).averages[0], 0.006286225);
  study.distribution = Distribution::student;
  study.dof = 1;
  expect_within_errors(simulate(study).averages[0], 0.007915381);
}

TEST(KnownRules, LionAgreesWithNumPy) {
  const std::vector<std::string> common{"lr=0.01", "x0=1", "steps=1000", "record_every=1000", "observe=x^2"};
  for (std::vector<std::string> options : {std::vector<std::string>{"state=m=0", kLion}, {"optimizer=lion"}}) {
    options.insert(options.end(), common.begin(), common.end());
    expect_within_errors(simulate(on_unit_quadratic(options))["x^2"], 0.02437, 0.00006);
  }
}

TEST(KnownRules, ScheduleFreeHasItsExactVariances) {
  const Study study = on_unit_quadratic({"state=w=x", kScheduleFree, "lr=0.5", "x0=1", "steps=1000"});
  const std::vector<double> expected = exact(study)["x"].var;
  const std::vector<double> sampled = simulate(study)["x"].var;
  for (const auto& [step, variance] : {std::pair(10, 0.150213137), {100, 0.046742180}, {1000, 0.005211938}}) {
    EXPECT_NEAR(expected[step], variance, 1e-9);
    EXPECT_NEAR(sampled[step], variance, 0.04 * variance);
  }
}

TEST(KnownRules, CorrelatedNoiseHasItsStationaryVariance) {
  for (const auto& [update, variance] : {std::pair("x = 0.9*x + z - old; old = z", 1.052631579),
                                         {"x = 0.9*x + sqrt(0.2)*(z + old)/2; old = z", 1.0},
                                         {"old = 0.8*old + 0.6*z; x = 0.9*x - 0.1*old", 0.323308271}}) {
    const Study study{.x0 = 0, .steps = 300, .trajectories = 20'000, .state = {{"old", "0"}}, .update = update};
    EXPECT_NEAR(exact(study)["x"].var.back(), variance, 1e-9) << update;
    EXPECT_NEAR(simulate(study)["x"].var.back(), variance, 0.04 * variance) << update;
  }
}

TEST(KnownRules, BaoabSamplesAQuadraticExactlyAtAnyStableStep) {
  const Study study = study_of({"optimizer=baoab", "curvature=3", "temperature=0.6", "sweep=lr=0.1,0.7,1.1",
                                "steps=1000", "record_every=1000", "trajectories=2e4"});
  const Result expected = exact(study);
  const Result sampled = simulate(study);
  for (std::size_t cell = 0; cell < 3; ++cell) {
    EXPECT_NEAR(expected.cell(cell)["x"].var.back(), 0.2, 1e-12);
    EXPECT_NEAR(sampled.cell(cell)["x"].var.back(), 0.2, 0.008);
  }
}

TEST(KnownRules, LangevinHasTheBiasOfEulersMethodAndNoOtherNoise) {
  const Result result = exact(study_of({"optimizer=langevin", "lr=0.1", "steps=500", "dimensions=2"}));
  EXPECT_NEAR(result["x[1]"].var.back(), 1 / (2 * (1 - 0.1)), 1e-12);
  EXPECT_EQ(result.observables.size(), 2);
}

TEST(KnownRules, SgdAndRmspropTakeTheirSteps) {
  EXPECT_THAT(last_means({"optimizer=sgd", "lr=0.25", "steps=2"}), ElementsAre(1.25, 5));
  const double s = 0.01 * 100;
  EXPECT_THAT(last_means({"optimizer=rmsprop", "steps=1", "eps=0.5", "observe=x", "observe=s"}),
              testing::Pointwise(testing::DoubleNear(1e-14), {5 - 0.05 * 10 / (std::sqrt(s) + 0.5), s}));
}

TEST(Presets, TypedOutCompileToTheSameProgram) {
  for (const Preset& preset : optimizers()) {
    Study named{.x0 = {1, 2}, .steps = 9, .trajectories = 300, .optimizer = preset.optimizer};
    named.amsgrad = preset.with_option == "amsgrad";
    if (preset.with_option == "dampening") named.dampening = 0.3;
    Study typed = named;
    typed.optimizer = Study{}.optimizer;
    typed.amsgrad = false;
    typed.update = preset.update;
    for (const std::string_view name : preset.state) typed.state.push_back({std::string(name)});
    for (const auto& [name, value] : preset.settings) set_parameter(typed, name, value);
    EXPECT_TRUE(static_cast<Program>(make_plan(typed)) == make_plan(named)) << preset.name;
    EXPECT_EQ(simulate(typed)["x[1]"].mean, simulate(named)["x[1]"].mean) << preset.name;
  }
}

TEST(Presets, MomentumInAnyWordsGetsThePrecompiledKernel) {
  for (const char* update :
       {"v = beta*v + g; x -= lr*v", "v = g + v*beta\nx = x - v*lr", "v = fma(beta,v,g); x += -lr*v"})
    EXPECT_TRUE(is_default_program(make_plan({.update = update}))) << update;
  EXPECT_FALSE(is_default_program(make_plan({.update = "x -= lr*v; v = beta*v + g"})));
}

TEST(Presets, DoNotSeeParamsOrStatesWithTheirNames) {
  const auto x_of = [](const std::vector<std::string>& options) { return last_means(options).front(); };
  EXPECT_EQ(
      x_of({"optimizer=adam", "loss=s*g*x^2", "param=s=2", "param=g=3", "state=rate=x", "observe=x", "observe=rate"}),
      x_of({"optimizer=adam", "loss=6*x^2"}));
  EXPECT_THAT(last_means({"optimizer=adam", "param=s=2", "observe=s"}), ElementsAre(2));
  const Result swept = simulate(study_of({"loss=temperature*x^2", "sweep=temperature=-1,2", "trajectories=1"}));
  EXPECT_TRUE(swept.study.param.empty());
  EXPECT_EQ(swept.cell(0).study.param.at("temperature"), -1);
}

TEST(Rules, RunTheirStatementsInOrder) {
  EXPECT_THAT(last_means({"x0=[1,2]", "steps=1", "update=a = x[0]; x[0] = x[1]; x[1] = a; x *= 6; x /= 2; x[1] -= 1"}),
              ElementsAre(6, 2));
  EXPECT_THAT(last_means({"steps=1", "update=x = 1; x += g + 100*g(x) + 1e4*loss(3)"}),
              ElementsAre(1 + 10 + 200 + 9e4));
  EXPECT_THAT(last_means({"steps=3", "state=a=1", "state=b=2", "update=c = a; a = b; b = c; x = 10*a + b"}),
              ElementsAre(21));
}

TEST(Rules, MayHaveLinesCommentsAndWindowsLineEnds) {
  EXPECT_EQ(
      last_means({"update=# heavy ball (sic\r\nv = beta*v +\r\n  g  # buffer; no more\r\n\r\nx -= (lr\r\n*v);\r\n"}),
      last_means({}));
  EXPECT_EQ(last_means({"update=v = beta*v + g # one", "update=x -= lr*v"}), last_means({}));
}

TEST(Rules, ClipThenDecayTheGradientAndBoundTheResult) {
  EXPECT_THAT(last_means({"steps=1", "clip=1", "weight_decay=0.5", "update=x = g + 10*g(-4) + 100*grad(-4)"}),
              ElementsAre(3.5 - 30 - 800));
  EXPECT_THAT(last_means({"steps=1", "bounds=0:7", "update=x += 100; v = x"}), ElementsAre(7, 105));
}

TEST(Rules, TakeGAtAnotherPointOnTheSameDraws) {
  const Study study{.noise = 1, .steps = 1, .trajectories = 100, .loss = "z*x", .update = "x = g(7) - g"};
  EXPECT_EQ(simulate(study)["x"].var.back(), 0);
}

TEST(Rules, DrawApartFromTheLossAndTheStart) {
  const Result result =
      exact(study_of({"loss=z*x", "x0=z", "x0_spread=1", "update=x += g + z + sqrt(12)*u", "steps=1"}));
  EXPECT_THAT(result["x"].var, testing::Pointwise(testing::DoubleNear(1e-14), {2.0, 5.0}));
  const std::vector<model::Draw> draws = make_plan(study_of({"x0=z+u[2]", "update=x += z[1] + u"})).recording.draws;
  std::vector<model::u32> streams;
  for (const model::Draw& draw : draws) streams.push_back(draw.stream);
  EXPECT_THAT(streams, testing::UnorderedElementsAre(7 * 256, 8 * 256 + 2, 5 * 256 + 1, 6 * 256));
}

TEST(States, AreVectorsIfTheyAreAssignedOne) {
  const Study study = study_of({"dimensions=3", "state=a=0", "state=b=0", "state=n=0", "trajectories=1", "observe=a",
                                "observe=n", "update=a += b; b = g; n += norm(g); x -= a/(1+n)"});
  const Result result = simulate(study, {.keep_final = true});
  EXPECT_EQ(result.observables.size(), 4);
  const FinalStates final = result.final.value_or(FinalStates{});
  EXPECT_FALSE(final.has_v);
  ASSERT_EQ(final.states.size(), 3);
  EXPECT_EQ(final.states[0].values[2], result["a[2]"].mean.back());
  EXPECT_THAT(final.states[2].values, ElementsAre(result["n"].mean.back()));
}

JOSTLE_ON_EVERY_BACK_END(StatesOnBackEnds);

TEST_P(StatesOnBackEnds, ThatStartAtInfinityHaveNotDiverged) {
  const Result result = run(study_of({"state=hit=inf", "update=x -= lr*g; hit = if(x<0.02, min(hit,t), hit)",
                                      "observe=hit<inf", "stop=x<-0.05", "trajectories=300"}));
  EXPECT_THAT(result.diverged, ElementsAre(0));
  EXPECT_THAT(result["hit<inf"].mean.back(), testing::AllOf(testing::Gt(0.1), testing::Lt(0.9)));
}

TEST_P(StatesOnBackEnds, StartFromTheGradientOfTheFirstStep) {
  Study study = study_of(
      {"gradient=x-z+t", "state=d=grad", "update=x -= lr*d; d = g", "observe=d-grad", "steps=1", "trajectories=300"});
  const Series gap = run(study)["d-grad"];
  EXPECT_EQ(gap.var.front(), 0);
  EXPECT_EQ(gap.mean.front(), 0);
  EXPECT_GT(gap.var.back(), 1);
  EXPECT_REFUSED(exact(study), "draws of the first step");
}

TEST(Rules, BuildATemporaryByEntry) {
  EXPECT_THAT(last_means({"x0=[1,2]", "steps=1", "update=a = 0; a[1] = 5; x += a"}), ElementsAre(1, 7));
}

TEST(States, KeepARandomStart) {
  const Result result =
      simulate(study_of({"x0=2*u[:]-1", "dimensions=2", "state=start=x", "state=first=loss", "steps=2", "observe=start",
                         "observe=apart=x[0]*x[1]", "observe=first-sum(start^2)", "trajectories=1e5"}));
  EXPECT_NEAR(result["start[1]"].var.back(), 1.0 / 3, 0.005);
  EXPECT_NEAR(result["apart"].mean.front(), 0, 0.005);
  EXPECT_NEAR(result["first-sum(start^2)"].var.back(), 0, 1e-30);
}

TEST(Vectors, ReduceByHalvesWithoutFusing) {
  const double a = 0.1, b = 0.7, c = 1e-9, d = 3.3, e = -0.3;
  EXPECT_THAT(last_means({"x0=[0.1,0.7,1e-9,3.3,-0.3]", "steps=0", "observe=sum(x)", "observe=dot(x,x)",
                          "observe=mean(2*x)", "observe=max(x)", "observe=min(x)"}),
              ElementsAre(((a + e) + c) + (b + d), ((a * a + e * e) + c * c) + (b * b + d * d),
                          2 * (((a + e) + c) + (b + d)) / 5, d, e));
}

TEST(Vectors, HaveNormsThatDoNotOverflow) {
  EXPECT_THAT(last_means({"x0=[3,4]", "steps=0", "observe=norm(x*2^600)"}), ElementsAre(5 * 0x1p600));
  EXPECT_THAT(last_means({"x0=[3,4]", "steps=0", "observe=norm(x*2^100)", "precision=single"}),
              ElementsAre(5 * 0x1p100));
}

TEST(Vectors, AreDifferentiatedInALoss) {
  const auto gradient = [](const std::string& loss, const std::string& x) {
    return last_means({"loss=" + loss, "x0=" + x, "steps=0", "observe=grad"});
  };
  EXPECT_THAT(gradient("sum(x^3)+mean(x)+dot(x,x)", "[1,2]"), ElementsAre(5.5, 16.5));
  EXPECT_THAT(gradient("norm(x)", "[3,4]"), ElementsAre(0.6, 0.8));
  EXPECT_THAT(gradient("norm(x)", "[0,0]"), ElementsAre(0, 0));
  EXPECT_THAT(gradient("log(sum(exp(x)))+logsumexp(x)", "[900,0,1]"), ElementsAre(2, 0, 0));
}

TEST(ExactRules, MayKeepSumsThatAreTheSameForAll) {
  const Study study = on_unit_quadratic({"state=w=x", "state=total=0", "lr=0.5/sqrt(t+1)", "steps=30",
                                         "update=w -= lr*g(w); total += lr^2; x += lr^2/total*(w-x)"});
  const Series expected = exact(study)["x"];
  const Series sampled = simulate(study)["x"];
  expect_within_errors(sampled, expected.mean.back());
  EXPECT_NEAR(sampled.var.back(), expected.var.back(), 0.04 * expected.var.back());
  EXPECT_REFUSED(exact(on_unit_quadratic({"state=total=1", "update=total += g; x -= g/total"})), "not linear");
  EXPECT_REFUSED(exact(study_of({"x0=z^2"})), "start is not linear");
}

TEST(ExactRules, GiveTheMomentsOfAQuadraticObservable) {
  const Result one = exact(study_of({"observe=x", "observe=loss"}));
  const double mean = one["x"].mean.back();
  const double variance = one["x"].var.back();
  EXPECT_NEAR(one["loss"].mean.back(), mean * mean + variance, 1e-15);
  EXPECT_NEAR(one["loss"].var.back(), 2 * variance * variance + 4 * mean * mean * variance, 1e-15);

  Study study =
      study_of({"x0=[1,-2]", "loss=x[0]^2+x[0]*x[1]+x[1]^2", "trajectories=2e5", "observe=o=(dot(x,v)-3*loss)/2+x[0]"});
  const Series sampled = simulate(study)["o"];
  expect_within_errors(sampled, exact(study)["o"].mean.back());
  EXPECT_NEAR(exact(study)["o"].var.back(), sampled.var.back(), 0.03 * sampled.var.back());
  study.distribution = Distribution::uniform;
  expect_within_errors(simulate(study)["o"], exact(study)["o"].mean.back());
  EXPECT_TRUE(std::isnan(exact(study)["o"].var.back()));
  study.trajectories = 2000;
  const Check check = validate(study, {.backend = Backend::reference}).checks.back();
  EXPECT_EQ(check.outcome, Check::Outcome::passed) << check.detail;
}

}  // namespace
}  // namespace jostle::test
