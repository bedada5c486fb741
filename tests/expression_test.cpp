#include <cmath>
#include <numbers>

#include "host/expression/parser.hpp"
#include "host/support/text.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

double value_at(const std::string& expression, double x) {
  return simulate({.x0 = x, .steps = 0, .trajectories = 1, .observe = {{"o", expression}}})["o"].mean[0];
}

Plan plan_of_loss(const std::string& loss) { return make_plan({.loss = loss}); }

std::int64_t operations_in_gradient(const std::string& loss) {
  const Program program = make_plan({.loss = loss, .observe = {{"grad"}}});
  return std::ranges::count_if(needed_by(program.nodes, program.observed),
                               [&](int id) { return !program.nodes[id].used().empty(); });
}

TEST(Expressions, HaveTheUsualMeaning) {
  const std::vector<std::pair<std::string, double>> at_three{{"1+2*x", 7},
                                                             {"-x^2", -9},
                                                             {"2^x^2", 512},
                                                             {"x**-1", 1.0 / 3},
                                                             {"x-1-1", 1},
                                                             {"12/x/2", 2},
                                                             {" ( x + 1 ) * 2 ", 8},
                                                             {"--x", 3},
                                                             {"+x", 3},
                                                             {"1.5e1+.5+x", 18.5},
                                                             {"x<3", 0},
                                                             {"x<=3", 1},
                                                             {"x>2", 1},
                                                             {"x>=4", 0},
                                                             {"x==3", 1},
                                                             {"x!=3", 0},
                                                             {"not x>5", 1},
                                                             {"x and 2", 1},
                                                             {"0 or x<0", 0},
                                                             {"1 or 0 and x<0", 1},
                                                             {"if(x>2, 10, 20)", 10},
                                                             {"abs(-x)", 3},
                                                             {"sign(-x)", -1},
                                                             {"sign(x-3)", 0},
                                                             {"min(x,2)+max(x,2)", 5},
                                                             {"sqrt(x+1)", 2},
                                                             {"floor(-x/2)", -2},
                                                             {"pow(x,2)", 9},
                                                             {"(x+1)^0.5", 2},
                                                             {"x^0", 1},
                                                             {"pi", std::numbers::pi},
                                                             {"x[0]", 3},
                                                             {"loss", 9},
                                                             {"grad", 6},
                                                             {"lr*x", 0.05 * 3},
                                                             {"if(x<0, sqrt(-x), 1)", 1},
                                                             {"floor(10*x/30)", 1},
                                                             {"ceil(x/2)", 2},
                                                             {"round(x-0.5)", 2},
                                                             {"relu(-x)+relu(x)", 3},
                                                             {"mod(-x,2)", 1},
                                                             {"mod(x,-2)", -1},
                                                             {"where(x>2,1,2)", 1},
                                                             {"hypot(x,4)", 5},
                                                             {"log2(x+5)", 3},
                                                             {"log10(x+997)", 3},
                                                             {"min(x,inf)", 3},
                                                             {"let(a = x+1, b = a*a, b-a) + let(a = 2, a)", 14},
                                                             {"steps", 0}};
  for (const auto& [expression, expected] : at_three) EXPECT_EQ(value_at(expression, 3), expected) << expression;
}

TEST(Expressions, AreSimplified) {
  EXPECT_EQ(operations_in_gradient("(x^2-1)^2/4"), 2);
  EXPECT_EQ(operations_in_gradient("x^2"), 1);
  EXPECT_EQ(operations_in_gradient("x^2/2"), 0);
  EXPECT_EQ(operations_in_gradient("x^3/3"), 1);
}

TEST(Expressions, DoNotOverflowByBeingSimplified) {
  const Result result = simulate(study_of({"precision=single", "x0=0.01", "steps=0", "trajectories=1",
                                           "observe=a=(100*x)^20", "observe=b=(0.01*(x*1e4))^24"}));
  EXPECT_NEAR(result["a"].mean[0], 1, 1e-5);
  EXPECT_NEAR(result["b"].mean[0], 1, 1e-5);
}

TEST(Expressions, OfTheBuiltInLossGiveItsBits) {
  const Result built_in = simulate({.trajectories = 1000});
  EXPECT_EQ(simulate({.trajectories = 1000, .loss = "x^2"})["v"].var, built_in["v"].var);
  EXPECT_EQ(simulate({.trajectories = 1000, .gradient = "a*x", .param = {{"a", 2}}})["v"].var, built_in["v"].var);
}

TEST(Expressions, ThatAreObservedNeverChangeATrajectory) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 100; ++i) {
    Study study{.x0 = 0.3, .steps = 9, .trajectories = 3, .loss = random_expression(random, {"x"}, 4, true)};
    const Result plain = simulate(study, {.keep_final = true});
    study.observe = {{"o", study.loss + "+" + random_expression(random, {"x", "v", "grad"}, 3, false)}};
    EXPECT_THAT(simulate(study, {.keep_final = true}).final->x,
                testing::Pointwise(testing::NanSensitiveDoubleNear(0), plain.final->x))
        << study.loss;
  }
}

TEST(Derivatives, MatchDifferences) {
  std::mt19937_64 random(4);
  constexpr double kStep = 1e-6;
  for (int i = 0; i < 600; ++i) {
    const std::string loss = random_expression(random, {"x[0]", "x[1]"}, 4, i % 3 != 0);
    const double x = std::uniform_real_distribution<double>(-1.5, 1.5)(random);
    const Result result = simulate({.x0 = "[0.37, a]",
                                    .steps = 0,
                                    .trajectories = 1,
                                    .loss = loss,
                                    .observe = {{"loss"}, {"g", "grad[1]"}},
                                    .sweep = {{"a", {x - kStep, x, x + kStep}}}});
    const std::vector<double>& f = result["loss"].mean;
    const double slope = result["g"].mean[1];
    EXPECT_NEAR((f[2] - f[0]) / (2 * kStep), slope, 1e-5 * (1 + std::abs(slope) + std::abs(f[1])))
        << loss << " at " << x;
  }
}

TEST(Derivatives, OfABranchIgnoreTheOther) {
  const Result result =
      simulate({.x0 = -4, .steps = 0, .trajectories = 1, .loss = "if(x>0, sqrt(x), x^2)", .observe = {{"grad"}}});
  EXPECT_EQ(result["grad"].mean[0], -8);
}

TEST(Mistakes, AreShownWithTheirColumn) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"x^2+", "column 5: expected a number"},
      {"(x+1", "column 5: expected an operator or ')'"},
      {"2x", "column 2: expected an operator"},
      {"x^2 + tahn(x)", "column 7: unknown function 'tahn'; did you mean 'tanh'?"},
      {"xx", "unknown name 'xx'; did you mean 'x'?"},
      {"let(x = 1, x)", "let cannot name x"},
      {"let(a = 1, a) + a", "unknown name 'a'"},
      {"min(x)", "min takes 2 arguments, not 1"},
      {"0<x<1", "column 4: comparisons do not chain"},
      {"x[a]", "column 3: expected an index"},
      {"x[1048576]", "the limit is 1048576 coordinates"},
      {"x[1]+x", "column 1: this must be one number, and it has one for each of the 2 coordinates"},
      {"exp", "exp is a function"},
      {"x\u22121", "column 2: write '-' for"},
      {"x>0 && x<1", "write 'and' for '&&'"},
      {"x>0 || x<1", "write 'or' for '||'"},
      {"!x", "write 'not' for '!'"},
      {"x\u00b2", "write '^2'"},
      {"np.exp(x)", "leave out 'np.'"},
      {"2*math.pi", "leave out 'math.'"},
      {"1e999*x", "outside the range"},
      {"[x,x]", "not a list"},
      {"z[1048576]", "the last index of z is 1048575"},
      {"v*x", "unknown name 'v'"},
      {"x\"); system(\"true", "column 2"}};
  for (const auto& mistake : mistakes) EXPECT_REFUSED(plan_of_loss(mistake.first), mistake.second);
  EXPECT_REFUSED(plan_of_loss("x + y"), "\n  x + y\n      ^");
}

TEST(Expressions, HaveLimitsOfLengthAndDepth) {
  EXPECT_REFUSED(plan_of_loss(std::string(kLongestExpression + 1, 'x')), "the limit is 20000");
  for (const char* opening : {"(", "-", "sin(", "not ", "x^"}) {
    std::string deep;
    for (int i = 0; i < 4000; ++i) deep += opening;
    EXPECT_REFUSED(plan_of_loss(deep + "x"), "nesting passes the limit of 100");
  }
  std::string sum = "x";
  for (int i = 0; i < 4000; ++i) sum += "+x*x";
  EXPECT_EQ(value_at(sum, 1), 4001);
}

TEST(Parser, SurvivesFuzzing) {
  const std::vector<std::string> pieces{"x",     "x[1]",
                                        "[",     "]",
                                        "(",     ")",
                                        ",",     "+",
                                        "-",     "*",
                                        "**",    "^",
                                        "/",     "<",
                                        "=",     "!",
                                        "if",    "not ",
                                        " and ", "1",
                                        "e",     ".",
                                        "0",     "1e308",
                                        "pi",    "z",
                                        "u[",    "t",
                                        " ",     "\n",
                                        "\xff",  "sin",
                                        "pow",   std::string(1, '\0')};
  std::mt19937_64 random(5);
  int accepted = 0;
  for (int i = 0; i < (is_long_run() ? 400'000 : 5'000); ++i) {
    std::string text = random_expression(random, {"x", "z", "t"}, 3, false);
    for (std::uint64_t edits = random() % 3; edits > 0; --edits)
      text.replace(random() % text.size(), random() % 3, pieces[random() % pieces.size()]);
    try {
      const Study study{.steps = 2, .trajectories = 1, .loss = text};
      ASSERT_EQ(bytes_of(simulate(study)), bytes_of(reference(study))) << text;
      ++accepted;
    } catch (const InvalidInput& error) {
      ASSERT_TRUE(is_printable(split(error.what(), '\n').front())) << error.what();
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace jostle::test
