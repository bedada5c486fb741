// Named exits, and the packing of survivors.
#include <numeric>

#include "host/backends/interface/slicing.hpp"
#include "host/plan/plan.hpp"
#include "host/plot/plot.hpp"
#include "host/support/text.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Study between_two_wells(const std::vector<std::string>& more) {
  std::vector<std::string> options{"loss=(x^2-1)^2",  "x0=-0.2",         "beta=0",    "lr=0.01",
                                   "param=s=8",       "noise=s",         "steps=300", "stop=left=x<=-1",
                                   "stop=right=x>=1", "trajectories=900"};
  options.insert(options.end(), more.begin(), more.end());
  return study_of(options);
}

JOSTLE_ON_EVERY_BACK_END(Packing);

TEST_P(Packing, ChangesNoBit) {
  const std::vector<std::string> kinds[] = {
      {"record_every=50", "average=x", "burn_in=70", "first_trajectory=4294967000", "histogram=x=-1:1:7"},
      {"precision=single", "observe=1/(x>0)", "observe=-0*v", "quantiles=0.3", "steps=150", "sweep=s=2,8,20"},
      {"record_every=7", "optimizer=adam", "lr=0.1/sqrt(1+t)", "stop=t==210", "x0=[-0.2]", "sweep=s=2:32:11"},
      {"precision=single", "observe=g", "stop=g>17", "first_trajectory=77"}};
  for (const std::vector<std::string>& options :
       std::span(kinds).first(compiles_each_study() && !is_long_run() ? 2 : 4)) {
    const Study study = between_two_wells(options);
    EXPECT_EQ(bytes_of(run(study, {.keep_final = true})), bytes_of(reference(study, {.keep_final = true})))
        << options[0];
  }
}

TEST(PackingOnTheCpu, OfRandomStudiesChangesNoBit) {
  std::mt19937_64 random(15);
  for (int trial = 0; trial < (is_long_run() ? 600 : 40); ++trial) {
    const auto pick = [&](std::initializer_list<const char*> choices) {
      return choices.begin()[random() % choices.size()];
    };
    const Study study = between_two_wells(
        {fmt::format("trajectories={}", 1 + random() % 2000), fmt::format("first_trajectory={}", random() % 1000),
         fmt::format("steps={}", 60 + random() % 200), fmt::format("record_every={}", 1 << random() % 8),
         pick({"precision=single", "precision=double"}), pick({"param=s=3", "param=s=9", "sweep=s=1,4,8"}),
         pick({"beta=0.5", "average=x^2", "quantiles=0.5", "observe=exp(400*x)", "optimizer=lion"}), "observe=x"});
    const Execution execution{.backend = Backend::cpu, .threads = 1 + trial % 2, .keep_final = true};
    ASSERT_EQ(bytes_of(simulate(study, execution)), bytes_of(reference(study, {.keep_final = true})))
        << study_to_json(study);
  }
}

TEST(SlicePacer, ShortensSlicesWhileManyStopAndLengthensThemOtherwise) {
  const Plan plan = make_plan(between_two_wells({"steps=1e6", "record_every=1e6"}));
  const Budget budget{.work = 1e12,
                      .serial_work = 1e12,
                      .bytes = 1e9,
                      .fill = 1,
                      .cells_together = 1,
                      .trajectories_per_node = 0,
                      .ticks_per_packing = 12};
  const auto length_once_settled = [&](double life) {
    SlicePacer pacer(plan, budget, 1, 1'000'000);
    Span ticks;
    for (int slice = 0; slice < 6; ++slice) {
      ticks = pacer.next({ticks.end, plan.ticks()});
      pacer.note_survivors(ticks, std::llround(1e6 * std::exp(-static_cast<double>(ticks.end) / life)));
    }
    return ticks.size();
  };
  EXPECT_NEAR(length_once_settled(700), std::sqrt(2 * 700 * 12), 5);
  EXPECT_GT(length_once_settled(1e30), 50'000);
}

TEST(Exits, AgreeWithTheFinalStatesAndThePaths) {
  const Study study = between_two_wells({"steps=40"});
  const Result result = simulate(study, {.keep_final = true});
  const FinalStates& final = *result.final;
  ASSERT_GT(result.passage->censored[0], 0);
  EXPECT_EQ(replay(study, parse_indices("0:900")).exit, final.exit);
  for (int number = 0; number < 2; ++number) {
    std::vector<double> times;
    for (std::size_t i = 0; i < 900; ++i) {
      EXPECT_EQ(final.exit[i] == number, (number == 0 ? -final.x[i] : final.x[i]) >= 1);
      if (final.exit[i] == number) times.push_back(static_cast<double>(final.stop_step[i]));
    }
    const Exit& exit = result.exit(number == 0 ? "left" : "right");
    const double share = static_cast<double>(times.size()) / 900;
    EXPECT_EQ(exit.count[0], times.size());
    EXPECT_EQ(exit.probability[0], share);
    EXPECT_NEAR(exit.sem[0], std::sqrt(share * (1 - share) / 899), 1e-15);
    EXPECT_NEAR(exit.time[0], std::reduce(times.begin(), times.end()) / static_cast<double>(times.size()), 1e-12);
  }
}

TEST(Exits, AreTakenInTheirOrder) {
  const Result result = simulate({.trajectories = 300, .stop = "x<1; x<1"});
  EXPECT_THAT(result.exits[0].count, ElementsAre(300));
  EXPECT_EQ(result.exits[1].name, "stop2");
  const Result both = simulate({.trajectories = 300, .stop = "b = x>0; a = x>1"});
  EXPECT_THAT(both.exit("b").count, ElementsAre(300));
  EXPECT_NEAR(both.exit("a").upper_bound[0], 1 - std::pow(0.05, 1.0 / 300), 1e-15);
  EXPECT_THAT(both.notes, testing::Contains(HasSubstr("No trajectory took the exit a")));
}

TEST(Exits, OfALoneStopAreThoseItHasBesideAnother) {
  Study study = between_two_wells({"steps=40"});
  study.stop = "x<=-1";
  const Result lone = simulate(study);
  study.stop += "; t<0";
  const Exit expected = simulate(study).exits[0];
  const std::string text = bytes_of(lone);
  EXPECT_THAT(text, testing::Not(HasSubstr("exits")));
  for (const Exit& exit : {lone.exit("stop"), parse_result(text).exit("stop")}) {
    EXPECT_EQ(exit.count, expected.count);
    EXPECT_NEAR(exit.time[0], expected.time[0], 1e-11);
    EXPECT_NEAR(exit.time_sem[0], expected.time_sem[0], 1e-11);
  }
}

TEST(Exits, ThatFewTakeAtOnceHaveNoTime) {
  const Exit exit = simulate(study_of({"x0=0", "x0_spread=0.25", "beta=0", "noise=0", "steps=3000", "record_every=3000",
                                       "trajectories=1e5", "stop=x>=0.9"}))
                        .exit("stop");
  ASSERT_GT(exit.count[0], 2);
  EXPECT_EQ(exit.time[0], 0);
  EXPECT_EQ(exit.time_sem[0], 0);
}

TEST(Exits, DrawTheCommittor) {
  const Result result =
      simulate(between_two_wells({"sweep=x0=-0.9:0.9:19", "trajectories=4000", "steps=1e4", "record_every=1e4"}));
  const Exit& right = result.exit("right");
  for (std::size_t cell = 0; cell < 19; ++cell)
    EXPECT_NEAR(right.probability[cell], 1 - right.probability[18 - cell], 0.05);
  EXPECT_TRUE(std::ranges::is_sorted(right.probability));
  EXPECT_THAT(draw(result), HasSubstr("probability of right"));
  EXPECT_EQ(bytes_of(parse_result(bytes_of(result))), bytes_of(result));
}

TEST(Exits, ThatAreMistakesAreRefused) {
  EXPECT_REFUSED(simulate({.stop = "x = 1"}), "to test for equality, write x==1");
  EXPECT_REFUSED(simulate({.x0 = {1, 2}, .stop = "x[0] = 1"}), "write x[0]==1");
  EXPECT_REFUSED(simulate({.stop = "t=7"}), "write t==7");
  EXPECT_REFUSED(simulate({.stop = "a=x<0; a=x>9"}), "stop names a twice");
  EXPECT_REFUSED(simulate({.stop = "a b=x<0"}), "letters, digits and _");
  EXPECT_REFUSED(simulate({.stop = "a="}), "neither side empty");
  EXPECT_REFUSED(simulate({.stop = ";"}), "an expression");
}

}  // namespace
}  // namespace jostle::test
