#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

Result run_of_one(std::vector<std::string> options) {
  options.insert(options.begin(), "trajectories=1");
  return simulate(study_of(options));
}

TEST(RuleMistakes, AreShownWithTheirLineAndColumn) {
  for (const auto& [update, words] : std::vector<std::pair<std::string, std::string>>{
           {"x -= lr*g\nm = 0.9*m + g", "update, line 2, column 9: m is read before it is assigned"},
           {"x -= a; a = g", "line 1, column 6: a is read before"},
           {"m += g; x -= m", "line 1, column 1: m is read before"},
           {"x -= lr*v", "line 1, column 9: v exists only if the rule assigns it"},
           {"v = beta*v + g", "line 1, column 15: the rule never moves x"},
           {"v = g\n x = x", "line 2, column 2: the rule never moves x"},
           {"x -= lr*g; w = x", "column 12: w is assigned and then never read"},
           {"lr = 1; x -= lr*g", "column 1: lr is a setting of this study, and cannot be assigned"},
           {"g *= 2; x -= g", "column 1: g is built in"},
           {"x - lr*g", "column 3: expected one of = += -= *= /="},
           {"x == g", "column 3: expected one of"},
           {"x -= g\n+ 1", "line 2, column 1: expected a statement"},
           {"x -= lr g", "column 9: expected an operator, ';' or a new line"},
           {"x -= (lr*g", "column 11: expected an operator or ')'"},
           {"x -= g(x, x)", "column 6: g takes 1 argument, not 2"},
           {"x[1] = g", "column 1: x[1] is one number, and is assigned a vector"},
           {"a[0] = 2; x = a", "column 1: give a a value before its entries"},
           {"a = 1; a[1] = 2; x = a", "column 8: the last index of a is 0"}}) {
    EXPECT_REFUSED(run_of_one({"update=" + update}), words) << update;
  }
  EXPECT_REFUSED(run_of_one({"update=x -= g\nx += q"}), "\n  x += q\n       ^");
}

TEST(RuleMistakes, IncludeAStateThatIsNeverUsed) {
  EXPECT_REFUSED(run_of_one({"state=m=0", "update=x -= lr*g\nm = 0.9*m + g"}),
                 "line 2, column 1: the state m is never used");
  EXPECT_REFUSED(run_of_one({"state=m=0", "update=x -= lr*g"}), "state, line 1, column 1: the state m is never used");
  EXPECT_NO_THROW(
      simulate(study_of({"trajectories=1", "state=m=0", "update=x -= lr*g; m += 1"}), {.keep_final = true}));
  EXPECT_EQ(run_of_one({"state=m=0", "update=x -= lr*g; m += 1", "stop=m>2"}).count[3], 0);
}

TEST(RuleMistakes, IncludeABareDrawBesideAVector) {
  for (const std::vector<std::string>& options :
       std::vector<std::vector<std::string>>{{"update=x += 0.1*z"},
                                             {"update=kick = 0.1*z; x += kick"},
                                             {"update=x = z"},
                                             {"update=x += norm(z)"},
                                             {"loss=sum((x-z)^2)"},
                                             {"x0=z"},
                                             {"state=m=z", "update=m += g; x -= m"}}) {
    Study study = study_of(options);
    study.trajectories = 1;
    EXPECT_NO_THROW(simulate(study)) << options[0];
    study.dimensions = 2;
    EXPECT_REFUSED(simulate(study), "write z[:] for a draw in each coordinate, or z[0] for one") << options[0];
  }
}

TEST(RuleMistakes, InTheOptionsAroundARuleAreNamed) {
  for (const auto& [options, words] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"optimizer=adam", "update=x -= g"}, "only one of optimizer and update"},
           {{"state=v=1"}, "starts at v0"},
           {{"state=lr=1"}, "which is a setting"},
           {{"state=a=1", "state=a=2"}, "names a twice"},
           {{"state=a'b=1"}, "letters, digits and _"},
           {{"state=s=1", "optimizer=adam"}, "a state of the optimizer"},
           {{"update=x -= lr*g; v = beta*v + g", "observe=x"}, "the state v is never used"},
           {{"state=a=[1,2]", "x0=[1,2,3]", "observe=a"}, "state lists 2 values"},
           {{"temperature=2"}, "temperature applies only to the optimizers langevin, baoab"},
           {{"eps=2", "update=x -= g"}, "an update that does not read it"},
           {{"optimizer=baoab", "friction=-1"}, "friction is -1"},
           {{"dimensions=2", "x0=[1,2,3]"}, "dimensions is 2"},
           {{"dimensions=2", "loss=x^2"}, "reduce it with sum"},
           {{"dimensions=2", "stop=x>0"}, "must be one number"},
           {{"x0=z", "observe=x*x0"}, "keep it in a state"},
           {{"x0_spread=1", "noise=abs(x-x0)"}, "beside x0_spread"}}) {
    EXPECT_REFUSED(run_of_one(options), words) << options[0];
  }
}

TEST(RuleMistakes, ASettingThatTheRuleIgnoresGetsAWarning) {
  std::vector<std::string> warnings;
  Execution execution;
  execution.warn = [&](const std::string& text) { warnings.push_back(text); };
  std::ignore = simulate(study_of({"trajectories=1", "lr=0.1", "beta=0.5", "v0=1", "update=x -= lr*g"}), execution);
  EXPECT_THAT(warnings,
              testing::ElementsAre("beta is not used by this update rule.", "v0 is not used by this update rule."));
  warnings.clear();
  std::ignore = simulate(study_of({"trajectories=1", "loss=x^4", "clip=1", "noise=0", "update=x -= lr*z"}), execution);
  EXPECT_THAT(warnings,
              testing::ElementsAre(testing::HasSubstr("clip is not used"), testing::HasSubstr("The loss is not used")));
}

}  // namespace
}  // namespace jostle::test
