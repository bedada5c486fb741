// Multilevel splitting, against exact values and against plain counting.
#include <cmath>

#include "host/support/text.hpp"
#include "tests/support/functors.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using Options = std::vector<std::string>;

Study with(Options options, const Options& more) {
  options.insert(options.end(), more.begin(), more.end());
  return study_of(options);
}

Study crossing(double barrier, const Options& more = {}) {
  return with(
      {"loss=(x^2-1)^2", "x0=-0.9", "beta=0", "lr=0.01", fmt::format("noise=sqrt(200/{})", barrier), "steps=1e5",
       "record_every=1e5", "stop=left=x<=-1", "stop=right=x>=1", "rare=right", "trajectories=131072"},
      more);
}

Study escape(const Options& more = {}) {
  return with({"loss=(x^2-1)^2/4", "x0=-1", "beta=0", "noise=0.7", "steps=200", "record_every=200", "stop=x>=0",
               "rare=stop", "trajectories=131072"},
              more);
}

void expect_estimate(const Study& study, double exact) {
  const Result result = simulate(study);
  const Exit& exit = result.exit(study.rare);
  EXPECT_NEAR(exit.probability[0], exact, 5 * exit.sem[0]);
  EXPECT_LT(exit.sem[0], 0.06 * exact);
  EXPECT_THAT(result.notes, testing::Not(Contains(HasSubstr("trusted"))));
}

TEST(Rare, GivesTheExactValues) {
  expect_estimate(crossing(5), 1.5845981e-3);
  expect_estimate(crossing(10), 1.5104291e-5);
  expect_estimate(crossing(20), 1.0422488e-9);
  expect_estimate(crossing(20, {"precision=single"}), 1.0422488e-9);
  expect_estimate(escape(), 3.7434577e-9);
}

TEST(Rare, GivesTheGamblersRuinAtOneInATrillion) {
  // Steps of 1, a quarter of them up, from 1 until 0 or 26. Its score has ties.
  const Study study = study_of({"update=x += if(u<0.25, 1, -1)", "x0=1", "stop=ruin=x<=0", "stop=win=x>=26", "rare=win",
                                "steps=1e4", "record_every=1e4", "trajectories=131072"});
  expect_estimate(study, 2 / (std::pow(3.0, 26) - 1));
}

TEST(Rare, AgreesWithPlainCounting) {
  Study scheduled = escape({"steps=60", "noise=1.7"});
  scheduled.lr = Parameter::schedule(linear_range(0.02, 0.06, 60));
  Study compiled = escape({"steps=60", "noise=1", "x0=0", "rare=stop2"});
  compiled.loss.clear();
  compiled.stop = "x>0.3; x<-0.5";
  compiled.functor = functor(Rippled{0.5});
  for (const Study& study :
       {escape({"steps=60", "beta=0.7", "lr=0.02", "noise=1"}),
        escape({"steps=60", "optimizer=adam", "beta=0.5", "noise=1", "lr=0.06"}),
        escape({"steps=60", "noise=1.5", "x0=-1.2+0.4*u", "score=x+0.002*(60-t)"}), scheduled, compiled}) {
    Study plain = study;
    plain.rare = plain.score = "";
    plain.trajectories = 2'000'000;
    const Exit counted = simulate(plain).exit(study.rare);
    const Exit estimated = simulate(study).exit(study.rare);
    ASSERT_GT(counted.count[0], 200) << study_to_json(study);
    EXPECT_NEAR(estimated.probability[0], counted.probability[0], 5 * std::hypot(estimated.sem[0], counted.sem[0]));
    EXPECT_NEAR(estimated.time[0], counted.time[0], 5 * std::hypot(estimated.time_sem[0], counted.time_sem[0]));
  }
}

TEST(Rare, InfersTheRateOnlyWhereItHasSettled) {
  Study study = escape({"noise=1.2", "steps=600", "record_every=600", "trajectories=65536"});
  const Rare rare = *simulate(study).rare;
  study.rare.clear();
  study.steps = study.record_every = 1'000'000;
  study.trajectories = 4000;
  const Passage counted = *simulate(study).passage;
  ASSERT_EQ(counted.censored[0], 0);
  const double error =
      std::hypot(counted.sem[0] / counted.restricted_mean[0], rare.inferred_rate_sem[0] / rare.inferred_rate[0]);
  EXPECT_NEAR(rare.inferred_mean_time[0] / counted.restricted_mean[0], 1, 5 * error);

  const Result brief = simulate(escape({"steps=60", "trajectories=32768"}));
  EXPECT_TRUE(std::isnan(brief.rare->inferred_rate[0]));
  EXPECT_THAT(brief.notes, Contains(HasSubstr("No escape rate is inferred")));
}

TEST(Rare, SaysWhenItIsNotToBeTrusted) {
  const Result stalled = simulate(crossing(20, {"score=min(x,-0.8)", "trajectories=32768"}));
  EXPECT_THAT(stalled.notes, Contains(testing::AllOf(HasSubstr("the score stalled"),
                                                     HasSubstr("8 of 8 repeats had a stage with no survivor"),
                                                     HasSubstr("Give a score"))));
  EXPECT_EQ(stalled.exit("right").probability[0], 0);
  EXPECT_GT(stalled.exit("right").upper_bound[0], 0);
  // Those that pass are seldom the ones with time enough left.
  const Result uneven = simulate(
      escape({"steps=40", "beta=0.95", "lr=0.002", "noise=0.5", "score=x-20*abs(v)/100", "trajectories=65536"}));
  EXPECT_THAT(uneven.notes, Contains(HasSubstr("is to be trusted")));
  // This chain forgets so fast that it leaves by a few leaps. The exact value is 2.86e-8, and these repeats agree on
  // 1e-9.
  const Result leaping = simulate(study_of({"beta=0", "x0=0", "noise=2", "lr=0.15", "steps=100", "stop=x>=2.6",
                                            "rare=stop", "trajectories=32768", "seed=7"}));
  EXPECT_THAT(leaping.notes, Contains(HasSubstr("descendants carry each repeat")));
}

JOSTLE_ON_EVERY_BACK_END(RareBytes);

TEST_P(RareBytes, EqualReference) {
  const Study study =
      crossing(3, {"lr=0.03/(1+t/99)", "steps=14", "x0=-0.3", "trajectories=33000", "first_trajectory=4294960001"});
  static const std::string expected = bytes_of(reference(study));
  EXPECT_EQ(bytes_of(run(study)), expected);
}

TEST(Rare, HasTheSameBytesHoweverItIsDivided) {
  const Study study = crossing(
      5, {"sweep=lr=0.01,0.02", "trajectories=37000", "first_trajectory=1234", "quantiles=0.5", "histogram=x"});
  const std::string expected = bytes_of(simulate(study, {.threads = 1}));
  EXPECT_EQ(bytes_of(simulate(study, {.threads = 3})), expected);
  const Folder folder;
  std::vector<std::filesystem::path> parts;
  for (int shard = 0; shard < 11; ++shard)
    simulate_shard(study, {shard, 11}, parts.emplace_back(folder / fmt::format("{}.json", shard)));
  EXPECT_EQ(bytes_of(merge(parts)), expected);
  EXPECT_EQ(bytes_of(parse_result(expected)), expected);
  // A checkpoint falls due after every slice, so the splitting is saved and taken up again at each point.
  EXPECT_EQ(bytes_of(simulate(study, {.threads = 2, .checkpoint = folder / "often", .checkpoint_every = 1e-9})),
            expected);
}

TEST(Rare, ThatCannotWorkIsRefused) {
  EXPECT_REFUSED(simulate(escape({"trajectories=32767"})), "needs 8 repeats of 4096");
  EXPECT_REFUSED(simulate(crossing(5, {"rare=rihgt"})), "left, right");
  EXPECT_REFUSED(simulate({.rare = "stop"}), "has no stop");
  EXPECT_REFUSED(simulate({.stop = "x<0", .score = "x"}), "only to a rare exit");
  EXPECT_REFUSED(simulate({.stop = "floor(x)==9", .rare = "stop"}), "needs a score");
  EXPECT_REFUSED(simulate({.stop = "x>9 or 10*x<-90", .rare = "stop"}), "make each side an exit");
  EXPECT_REFUSED(simulate({.stop = "g>99", .rare = "stop"}), "cannot use the draws");
  EXPECT_REFUSED(simulate(escape({"score=t"})), "does not depend on the state");
  EXPECT_REFUSED(simulate(escape({"precision=single", "steps=2e7"})), "single precision");
  EXPECT_REFUSED(simulate(escape({"optimizer=adam", "steps=1e9"})), "depends on t");
}

TEST(Rare, HasHonestErrors) {
  if (!is_long_run()) GTEST_SKIP() << "slow";
  for (const auto& [base, exact] : {std::pair(crossing(20), 1.0422488e-9), std::pair(escape(), 3.7434577e-9)}) {
    int held = 0;
    for (int seed = 0; seed < 200; ++seed) {
      Study study = base;
      study.seed = seed;
      study.trajectories = std::int64_t{64} * 4096;
      const Exit exit = simulate(study).exit(study.rare);
      held += std::abs(exit.probability[0] - exact) <= 2 * exit.sem[0] ? 1 : 0;
    }
    EXPECT_GE(held, 180);
    std::cout << held << " of 200 intervals hold " << exact << '\n';
  }
}

}  // namespace
}  // namespace jostle::test
