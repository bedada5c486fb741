#include <cmath>

#include "host/study/option_table.hpp"
#include "host/support/text.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

TEST(Input, ThatIsBadNamesTheOptionTheValueAndTheRule) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"beta=0,9"}, "beta is 0,9; it must be one number, with a point"},
      {{"lr=nan"}, "lr is nan; it must be a finite number"},
      {{"lr=-1/2"}, "lr is -0.5"},
      {{"lr=0.1-t/100"}, "at t = 11"},
      {{"lr=0.1*cos(t/8)"}, "at t = 13"},
      {{"lr=1-t/2e6", "steps=3e6"}, "at t = 2000001"},
      {{"lr=a*cos(2*pi*t/6000)", "sweep=a=0.01:0.05:1000", "steps=6000"}, "at t = 1501"},
      {{"lr=if(t==77777,-1,0.1)", "steps=1e5", "trajectories=1"}, "lr is -1 at t = 77777"},
      {{"lr=beta/9", "beta=noise", "noise=lr"}, "round in a circle"},
      {{"x0=lr", "lr=1/(1+t)"}, "x0 cannot change with t"},
      {{"lr=noise", "noise=abs(x)"}, "lr cannot change with x"},
      {{"x0_spread=0.23", "observe=x*x0"}, "this trajectory's own start"},
      {{"stop=x<0", "average=stop_time=x"}, "cannot be named stop_time"},
      {{"loss=x_var*x", "sweep=x_var=1,2"}, "as a column of the result is"},
      {{"stop=x<0) or (x>1", "stop=x>9"}, "stop, column 4"},
      {{"trajectories=2^53+1"}, "whole number"},
      {{"lr=1e40", "precision=single"}, "range of single precision"},
      {{"steps=-1"}, "steps is -1; it must be a whole number from 0 to 17179869183"},
      {{"steps=1e30"}, "steps is 1e30"},
      {{"trajectories=1.5"}, "trajectories is 1.5; it must be a whole number from 1"},
      {{"seed=18446744073709551616"}, "seed is 18446744073709551616"},
      {{"precision=half"}, "one of double, single"},
      {{"trajectory_count=5"}, "did you mean"},
      {{"sweep=beta=0:2:3"}, "beta is 2; it must be a number from 0 to 1"},
      {{"sweep=betta=0,1"}, "did you mean 'beta'?"},
      {{"sweep=steps=1,2"}, "steps cannot be swept"},
      {{"sweep=lr=0:1:3:log"}, "ends above 0"},
      {{"sweep=lr=0:1:1e4", "sweep=beta=0:1:1e4"}, "the limit is 10000000"},
      {{"sweep=lr=1,2", "sweep=beta=0", "zip=true"}, "zip needs sweeps of one length"},
      {{"sweep=lr=1,2", "lr=1/(1+t)"}, "put a param in it"},
      {{"param=a=1"}, "param a is in none"},
      {{"param=x=1"}, "built in"},
      {{"param=lr=1", "loss=lr*x"}, "is a setting"},
      {{"nu=0.5"}, "nu applies only to the optimizer qhm"},
      {{"optimizer=adam", "dampening=0.1"}, "dampening applies only"},
      {{"optimizer=adam", "beta=1"}, "below 1 for Adam"},
      {{"amsgrad=true"}, "amsgrad applies only"},
      {{"distribution=stable"}, "needs alpha"},
      {{"dof=3"}, "dof applies only"},
      {{"loss=x^2", "curvature=1"}, "curvature applies only"},
      {{"loss=x^2", "gradient=x"}, "only one of"},
      {{"gradient=x", "observe=loss"}, "has no loss"},
      {{"x0=[1,2]", "gradient=x[0]"}, "a list of 2 expressions"},
      {{"x0=[1,2]", "lr=[1,2,3]"}, "x0 lists 2 values, and the study has 3"},
      {{"x0=t"}, "unknown name 't'"},
      {{"bounds=2:1"}, "LO below HI"},
      {{"observe=x", "observe=x"}, "twice"},
      {{"histogram=w"}, "the observables are x, v"},
      {{"histogram=x=0:1:5:log"}, "0 < LO < HI"},
      {{"quantiles=5,95"}, "from 0 to 1"},
      {{"average=x", "burn_in=50"}, "burn_in is 50"},
      {{"steps=1e10", "sweep=lr=0:1:1000"}, "raise record_every"}};
  for (const auto& bad : cases) EXPECT_REFUSED(simulate(study_of(bad.first)), bad.second);
  EXPECT_REFUSED(simulate({.trajectories = 0}), "trajectories is 0");
  EXPECT_REFUSED(simulate({}, {.threads = -1}), "threads is -1");
  EXPECT_REFUSED(simulate({.trajectories = 1LL << 50}, {.keep_final = true}), "give final a file name");
}

TEST(Input, MayBorrowTheNameOfAnUnusedSetting) {
  const Result result = simulate(
      study_of({"param=alpha=3", "sweep=alpha=3,4", "gradient=alpha", "steps=1", "noise=0", "trajectories=1"}));
  EXPECT_EQ(result.cell(1)["v"].mean[1], 4);
}

TEST(Input, AsPeopleWriteItIsRead) {
  const auto json_of = [](const std::vector<std::string>& options) { return study_to_json(study_of(options)); };
  EXPECT_EQ(json_of({"trajectories=10^6", "steps=3^20", "burn_in=10^10", "param=a=1/4", "bounds=-pi:pi",
                     "optimizer=Adam", "sweep=lr=1/2:1:2^1"}),
            json_of({"trajectories=1e6", "steps=3486784401", "burn_in=1e10", "param=a=0.25",
                     "bounds=-3.141592653589793:3.141592653589793", "optimizer=adam", "sweep=lr=0.5,1"}));
  const auto last_x = [](std::vector<std::string> options) {
    options.emplace_back("trajectories=9");
    const Result result = simulate(study_of(options));
    EXPECT_EQ(bytes_of(parse_result(bytes_of(result))), bytes_of(result));
    return result["x"].mean.back();
  };
  EXPECT_EQ(last_x({"lr=0.1*cos(pi*t/steps/2)"}), last_x({"lr=0.1*cos(pi*t/a/2)", "param=a=50"}));
  EXPECT_EQ(last_x({"noise=sqrt(2/lr)", "sweep=lr=0.1,0.5"}), last_x({"noise=2", "lr=0.5"}));
  EXPECT_EQ(last_x({"loss=alpha*x^2", "sweep=alpha=1,2"}), last_x({"loss=2*x^2"}));
  EXPECT_EQ(last_x({"loss=sigmoid*x^2+steps*x", "param=sigmoid=1", "param=steps=0"}), last_x({}));
  EXPECT_EQ(last_x({"sweep=clip=1,inf"}), last_x({"clip=inf"}));
  EXPECT_EQ(last_x({"clip=inf", "x0=[5]"}), last_x({}));
  EXPECT_TRUE(std::isfinite(last_x({"lr=0.3-t*0.003", "steps=101"})));
}

TEST(Ranges, ThatCrossZeroHitIt) {
  for (int below = 1; below < 40; ++below) {
    for (int above = 1; above < 40; ++above)
      ASSERT_EQ(linear_range(-below / 10.0, above / 10.0, below + above + 1)[below], 0);
  }
  EXPECT_EQ(linear_range(-1e-300, 1, 3)[0], -1e-300);
}

TEST(Hints, OfferOnlyNearMissesAndSynonyms) {
  const auto hint = [](const std::string& option) {
    try {
      make_plan(study_of({option}));
    } catch (const InvalidInput& error) {
      const std::string_view message = error.what();
      const std::size_t at = message.find("did you mean ");
      return at == std::string::npos ? "" : std::string(split(message.substr(at + 13), '?').front());
    }
    return std::string("accepted");
  };
  for (const char* option : {"temperature=1", "beta3=1", "mu=1", "speed=1", "loss=asin(x)", "loss=atanh(x)",
                             "loss=log3(x)", "loss=gelu(x)", "loss=a*x", "sweep=gamma=1,2"})
    EXPECT_EQ(hint(option), "") << option;
  for (const auto& [option, meant] : {std::pair("learning-rate=1", "'lr'"),
                                      {"beta1=0", "'beta'"},
                                      {"nosie=1", "'noise'"},
                                      {"loss=sigmod(x)", "'sigmoid'"},
                                      {"loss=maximum(x,0)", "'max'"},
                                      {"loss=Exp(x)", "'exp'"}})
    EXPECT_EQ(hint(option), meant) << option;
}

TEST(Numbers, AreReadExactly) {
  EXPECT_EQ(read_number("0.002877"), 0.002877);
  EXPECT_EQ(read_number(" +1_000.5 "), 1000.5);
  for (const auto& [text, value] : {std::pair("1e9", 1'000'000'000ULL),
                                    {"2.5E+3", 2500},
                                    {"300e-2", 3},
                                    {"0.0", 0},
                                    {"0x1e", 30},
                                    {"9007199254740993.0", 9007199254740993}}) {
    EXPECT_EQ(read_whole(text), value) << text;
  }
  for (const char* text : {"", "e5", "1e", "1.5", "1e-1", "-0", "1 2", "1e20", "_1", "."})
    EXPECT_EQ(read_whole(text), std::nullopt) << text;
}

TEST(Options, StateTheDefaultsThatAStudyHas) {
  int compared = 0;
  for (const StudyOption& option : study_option_table()) {
    const OptionValue own = value_of(option, Study{});
    if (own.index() == 0) continue;
    EXPECT_EQ(value_of(option, study_of({fmt::format("{}={}", option.about.name, option.about.default_value)})), own)
        << option.about.name;
    ++compared;
  }
  EXPECT_GT(compared, 12);
}

}  // namespace
}  // namespace jostle::test
