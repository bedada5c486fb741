// One seed, one answer.
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <set>

#include "tests/support/helpers.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace jostle::test {
namespace {

JOSTLE_ON_EVERY_BACK_END(Bytes);

void expect_golden(const std::function<Result(const Study&)>& run) {
  std::vector<std::string> last_options;
  Result result;
  for (const auto& row : read_cases("golden.csv")) {
    std::vector<std::string> options;
    for (const std::string name :
         {"precision", "lr", "beta", "noise", "x0", "v0", "curvature", "seed", "first_trajectory", "trajectories"}) {
      options.push_back(name + "=" + row.at(name));
    }
    if (options != last_options) result = run(study_of(options));
    last_options = options;
    SCOPED_TRACE(testing::PrintToString(row));
    const int step = std::stoi(row.at("step"));
    for (const std::string name : {"x", "v"}) {
      EXPECT_EQ(result[name].mean[step], std::stod(row.at(name + "_mean")));
      EXPECT_EQ(result[name].var[step], std::stod(row.at(name + "_var")));
    }
  }
}

TEST(Reference, GivesTheGoldenBits) {
  expect_golden([](const Study& study) { return reference(study); });
}

TEST_P(Bytes, AreGolden) {
  if (is_second_emulator_of_short_run()) GTEST_SKIP() << "slow";
  expect_golden([](const Study& study) { return run(study); });
}

TEST_P(Bytes, OfRandomStudiesEqualReference) {
  // Each study on a GPU, real or emulated, costs a compilation.
  const int studies = (compiles_each_study() ? 25 : 300) * (is_long_run() ? 8 : 1);
  std::mt19937_64 random(GetParam().size());
  for (int i = 0; i < studies; ++i) {
    const Study study = random_study(random);
    const Execution execution{.keep_final = i % 2 == 0};
    ASSERT_EQ(bytes_of(run(study, execution)), bytes_of(reference(study, execution))) << study_to_json(study);
  }
}

TEST_P(Bytes, OfWideThreadsEqualReference) {
  // Large enough that a real card, like the small emulator, puts several trajectories and cells in each thread.
  const std::string size = GetParam() == "cuda" ? "trajectories=200003" : "trajectories=1301";
  const std::vector<std::vector<std::string>> variants{
      {"loss=x^2", "average=x*v"},
      {"loss=x^2", "record_every=9", "precision=single"},
      {"loss=x^2", "stop=x<0.2", "observe=x", "observe=v", "observe=abs(v)"},
      {"loss=(x^2-1)^2/4", "x0=-1", "noise=3", "sweep=lr=0.01:0.05:9", "record_every=10", "stop=x>=0",
       "histogram=x=-2:0:9"},
      {"sweep=beta=0,0.5,0.9", "quantiles=0.5", "precision=single"}};
  for (std::vector<std::string> options : variants) {
    options.insert(options.end(), {size, "first_trajectory=100", "steps=26"});
    const Study study = study_of(options);
    ASSERT_EQ(bytes_of(run(study)), bytes_of(reference(study))) << study_to_json(study);
  }
}

TEST_P(Bytes, OfRaggedEnsemblesWithAnySpacingOfRowsEqualReference) {
  std::mt19937_64 random(21);
  for (const int every : {1, 2, 3, 8, 9}) {
    for (const std::int64_t trajectories : {45, 530}) {
      // Some trajectories overflow, which a merge with an empty side must pass on as it is.
      Study study = every <= 2 ? study_of({"gradient=x-x^3/9", "x0=2.5", "noise=2"}) : Study{};
      study.steps = 257;
      study.record_every = every;
      study.trajectories = trajectories;
      study.first_trajectory = static_cast<std::int64_t>(random() % 1000);
      study.precision = every == 3 ? Precision::float32 : Precision::float64;
      EXPECT_EQ(bytes_of(run(study)), bytes_of(reference(study))) << every << " " << trajectories;
    }
  }
}

TEST_P(Bytes, OfHistogramsWithValuesOnAndNearTheirEdgesEqualReference) {
  const Study study = study_of({"steps=9", "trajectories=1100", "x0=0", "x0_spread=1", "observe=a=round(10*x)/10",
                                "observe=b=1e9+x/1e4", "observe=c=log(x)*1e12", "histogram=a=-0.7:0.9:16",
                                "histogram=b=999999999.9999:1000000000.0001:50", "histogram=c=-1:1:3"});
  EXPECT_EQ(bytes_of(run(study)), bytes_of(reference(study)));
}

TEST_P(Bytes, OfAChaoticTranscendentalLossEqualReference) {
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    Study study{.lr = 0.3,
                .noise = 0.2,
                .x0 = 0.1,
                .steps = 3000,
                .trajectories = 40,
                .record_every = 1000,
                .precision = precision,
                .loss = "0.05*x^2 + sin(4*x) + cos(tanh(x)) + log(1+exp(-x^2)) + pow(1+x^2, 0.3)"};
    const Result expected = reference(study, {.keep_final = true});
    EXPECT_EQ(bytes_of(run(study, {.keep_final = true})), bytes_of(expected));
    // It is chaotic: a change in the last bits of the start ends far away.
    study.x0 = 0.1000001;
    EXPECT_GT(std::abs(reference(study)["x"].mean.back() - expected["x"].mean.back()), 1e-2);
  }
}

TEST_P(Bytes, OfTheLargestStudyEqualReference) {
  const Study study = study_of({"loss=x[15]^2*x[0]+x[7]^4+z[63]*x[3]", "noise=1", "x0=0.5", "optimizer=adamw",
                                "amsgrad=true", "steps=6", "trajectories=70"});
  EXPECT_EQ(bytes_of(run(study)), bytes_of(reference(study)));
}

TEST_P(Bytes, OfOverflowsEqualReference) {
  const Study study{
      .steps = 1000, .trajectories = 300, .record_every = 50, .sweep = {{"lr", {0.05, 5}}}, .quantiles = {0.5}};
  EXPECT_EQ(bytes_of(run(study)), bytes_of(reference(study)));
}

TEST_P(Bytes, OfSpecialValuesEqualReference) {
  if (is_second_emulator_of_short_run()) GTEST_SKIP() << "slow";
  // Compilers rewrite arithmetic beside a literal, and go wrong at zeros, infinities and NaN.
  std::mt19937_64 random(21);
  const std::vector<std::string> leaves{"x[0]", "x[1]", "x[0]", "x[1]", "0", "0", "1", "(-1)", "0.5", "(1/0)"};
  const std::vector<std::string> forms{
      "if(A<B,A,B)",  "if(A>B,A,B)", "if(A<=B,B,A)", "if(A>=B,A,B)",    "if(A<0,-A,A)",    "if(A==B,A,B)",
      "if(A!=B,A,B)", "min(A,B)",    "max(A,B)",     "min(max(A,0),1)", "max(min(A,1),0)", "((A<B)*A)",
      "((A>B)*B+A)",  "(A-B)",       "(A*B+A)",      "(A/B)",           "abs(A)",          "(-abs(A))",
      "sign(A)",      "floor(A)",    "(1/sqrt(A))",  "tanh(A)",         "if(A,B,0)",       "if(A<B,1,A)",
      "(not A)",      "(A or B)"};
  const std::function<std::string(int)> expression = [&](int depth) {
    if (depth == 0) return leaves[random() % leaves.size()];
    const std::string a = expression(static_cast<int>(random() % depth));
    const std::string b = expression(static_cast<int>(random() % depth));
    std::string text;
    for (const char c : forms[random() % forms.size()]) text += c == 'A' ? a : (c == 'B' ? b : std::string(1, c));
    return text;
  };
  // One step of this gradient turns each cell's start into a/b and c/d.
  const std::vector<double> numerators{0.0, -0.0, 1, -1, 1e-40}, denominators{0, 1};
  for (int i = 0; i < (is_long_run() ? 40 : 4); ++i) {
    Study study{.lr = 1,
                .beta = 0,
                .noise = 0,
                .x0 = "[a,c]",
                .steps = 1,
                .trajectories = 1,
                .precision = i % 2 == 0 ? Precision::float64 : Precision::float32,
                .gradient = "[if(b==0,-a/b,0), if(d==0,-c/d,0)]",
                .sweep = {{"a", numerators}, {"b", denominators}, {"c", numerators}, {"d", denominators}}};
    // Output has no -0, so the sign of a zero shows only in its reciprocal.
    for (int j = 0; j < 120; ++j) study.observe.push_back({std::to_string(j), "1/" + expression(1 + j % 2)});
    const Result result = run(study);
    const Result expected = reference(study);
    for (const auto& [name, text] : study.observe)
      ASSERT_THAT(result[name].mean, testing::Pointwise(testing::NanSensitiveDoubleNear(0), expected[name].mean))
          << text;
  }
}

TEST(Results, DoNotDependOnThreads) {
  const Study study{.trajectories = 300'007, .first_trajectory = 12345};
  const std::string expected = bytes_of(simulate(study, {.backend = Backend::cpu, .threads = 1}));
  for (const int threads : {2, 3, 16})
    EXPECT_EQ(bytes_of(simulate(study, {.backend = Backend::cpu, .threads = threads})), expected);
}

TEST(Results, DoNotDependOnTheCallersFloatModeWhichIsKept) {
  const Study study = study_of({"x0=1e-308", "noise=1e-310", "trajectories=100000", "loss=x^2/3"});
  const std::string expected = bytes_of(simulate(study));
  std::fenv_t saved;
  std::fegetenv(&saved);
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
  const Result result = simulate(study, {.threads = 2});
  const int rounding = std::fegetround();
  std::fesetenv(&saved);
  EXPECT_EQ(rounding, FE_UPWARD);
  EXPECT_EQ(bytes_of(result), expected);
  EXPECT_NE(result["x"].mean.back(), 0);
}

TEST(Results, AreTheSameInAForkedChild) {
  const Study study{.trajectories = 100'000};
  const Execution execution{.backend = Backend::cpu, .threads = 2};
  const std::string expected = bytes_of(simulate(study, execution));
  const pid_t child = fork();
  if (child == 0) _exit(bytes_of(simulate(study, execution)) == expected ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Seeds, NeverPassThroughADouble) {
  std::set<double> means;
  for (const std::string seed :
       {"0", "1", "4294967296", "9007199254740992", "9007199254740993", "18446744073709551615"}) {
    const Result result = simulate(study_of({"seed=" + seed, "trajectories=10"}));
    means.insert(result["v"].mean.back());
    EXPECT_EQ(std::to_string(parse_result(bytes_of(result)).study.seed), seed);
  }
  EXPECT_EQ(means.size(), 6);
}

}  // namespace
}  // namespace jostle::test
