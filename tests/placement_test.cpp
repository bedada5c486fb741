// Where a study runs, how ranks share a machine, and what happens when a card fails.
#include <fmt/format.h>

#include "host/backends/cuda/compiler/architectures.hpp"
#include "host/run/machine_share.hpp"
#include "tests/support/emulated_device.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::int64_t kBusy = -1, kSound = INT64_MAX;

/// Each card fails after so many downloads, or cannot be opened at all.
Result run_on_cards(const Study& study, const Execution& execution, const std::vector<std::int64_t>& downloads) {
  cuda::GpuList found;
  for (int number = 0; number < std::ssize(downloads); ++number) {
    found.gpus.push_back({.number = number, .multiprocessors = 132});
    found.float64_slowdowns.push_back(2);
    found.identities.push_back(std::to_string(number));
  }
  const GpuAccess cards{.find = [&] { return found; },
                        .open =
                            [&](int number) {
                              if (downloads[number] == kBusy)
                                throw GpuFailure(number, fmt::format("card {} is busy", number), "wait");
                              return failing_device(number, downloads[number]);
                            },
                        .compile = [](const std::string&, int) {},
                        .is_compiled = [](const std::string&, int) { return true; }};
  // The size that is claimed here makes `auto` want a GPU.
  return simulate_with(study, execution, [&](const Plan& plan, double /*ticks*/) {
    return choose_runners({plan, 1e14}, execution, cards);
  });
}

const Study kStudy{
    .steps = 200, .trajectories = 2000, .stop = "x<-3.3", .histogram = {{"x", Interval{-1, 1}}}, .average = {{"v"}}};

/// A machine with one card, which is never asked to run anything.
struct OneCard {
  int multiprocessors = 132, float64_slowdown = 2;
  bool started = false, compiled = false;
  GpuChoice choice{};

  bool is_chosen_for(const std::vector<std::string>& options, int threads = 16) {
    const Plan plan = make_plan(study_of(options));
    bool chosen = false;
    const GpuAccess card{
        .find = [&] { return cuda::GpuList{{{.multiprocessors = multiprocessors}}, "", {"0"}, {float64_slowdown}}; },
        .open = [&](int number) -> std::shared_ptr<cuda::Device> {
          chosen = true;
          throw GpuFailure(number, "it is only for show", "");
        },
        .compile = [](const std::string&, int) {},
        .is_compiled = [&](const std::string&, int) { return compiled; },
        .is_started = [&] { return started; },
        .choice = &choice};
    choose_runners({plan, static_cast<double>(plan.cells * plan.trajectories.size() * plan.ticks())},
                   {.threads = threads}, card);
    return chosen;
  }
};

TEST(Auto, TakesAGpuOnlyForAJobThatOutweighsItsStart) {
  EXPECT_FALSE(OneCard{.started = true}.is_chosen_for({"trajectories=1e3"}));
  EXPECT_FALSE(OneCard{}.is_chosen_for({"trajectories=2e7"}));
  EXPECT_TRUE(OneCard{.started = true}.is_chosen_for({"trajectories=2e7"}));
  EXPECT_TRUE(OneCard{}.is_chosen_for({"trajectories=1e9"}));
  EXPECT_FALSE(OneCard{}.is_chosen_for({"trajectories=2e8", "loss=x^4"}));
  EXPECT_TRUE(OneCard{}.is_chosen_for({"trajectories=2e8", "loss=x^4", "quantiles=0.5"}));
}

TEST(Auto, KnowsWhetherAKernelIsCompiled) {
  EXPECT_FALSE(OneCard{.started = true}.is_chosen_for({"trajectories=1e8", "loss=x^4"}));
  EXPECT_TRUE((OneCard{.started = true, .compiled = true}.is_chosen_for({"trajectories=1e8", "loss=x^4"})));
}

TEST(Auto, LeavesACardThatIsSlowInFloat64OrForFewTrajectories) {
  OneCard laptop{.multiprocessors = 24, .float64_slowdown = 64, .started = true};
  EXPECT_FALSE(laptop.is_chosen_for({"trajectories=1e10"}));
  EXPECT_TRUE(laptop.is_chosen_for({"trajectories=1e10", "precision=single"}));
  EXPECT_FALSE(OneCard{.started = true}.is_chosen_for({"trajectories=30", "steps=2e6"}));
  EXPECT_TRUE(OneCard{.started = true}.is_chosen_for({"trajectories=3000", "steps=2e6"}, 2));
}

TEST(Auto, LetsSmallCallsAddUpToAStartAndACompile) {
  OneCard card;
  int calls = 1;
  while (calls < 100 && !card.is_chosen_for({"trajectories=2e7", "loss=x^4"})) ++calls;
  EXPECT_THAT(calls, testing::AllOf(testing::Gt(10), testing::Lt(100)));
  // That card failed, so the next small call leaves it alone.
  card.started = card.compiled = true;
  EXPECT_FALSE(card.is_chosen_for({"trajectories=2e7"}));
}

TEST(Auto, GoesOnWhereverACardFails) {
  const Execution execution{.keep_final = true};
  const std::string expected = bytes_of(reference(kStudy, execution));
  for (const std::int64_t downloads : {0, 1, 2, 3, 7, 12}) {
    const Result on_cpu = run_on_cards(kStudy, execution, {downloads});
    EXPECT_EQ(bytes_of(on_cpu), expected);
    EXPECT_THAT(on_cpu.report.backend, testing::MatchesRegex("cpu .*, since card 0 broke,"));
    const Result on_third = run_on_cards(kStudy, execution, {kBusy, downloads, kSound, kBusy});
    EXPECT_EQ(bytes_of(on_third), expected);
    EXPECT_EQ(on_third.report.backend, "cuda (card 2), since card 0 is busy and card 1 broke,");
  }
}

TEST(Auto, UsesThoseOfTheNamedCardsThatWork) {
  const Result result = run_on_cards(kStudy, {.device = {0, 2}}, {3, kSound, kSound});
  EXPECT_EQ(bytes_of(result), bytes_of(reference(kStudy)));
  EXPECT_EQ(result.report.backend, "cuda (card 2), since card 0 broke,");
}

TEST(ANamedBackEnd, TriesEachCardAndThenGivesTheReasons) {
  EXPECT_THAT(run_on_cards(kStudy, {.backend = Backend::cuda}, {kBusy, kSound}).report.backend,
              HasSubstr("cuda (card 1)"));
  EXPECT_THAT([] { run_on_cards(kStudy, {.backend = Backend::cuda}, {kBusy, 5}); },
              testing::ThrowsMessage<Failure>("card 0 is busy; card 1 broke; mend it"));
  EXPECT_THAT([] { run_on_cards(kStudy, {.backend = Backend::cuda, .device = 0}, {kBusy, kSound}); },
              testing::ThrowsMessage<Failure>("card 0 is busy; wait"));
}

TEST(ANamedBackEnd, SavesItsCheckpointWhenTheCardFails) {
  const Folder folder;
  const Study study{.trajectories = 20'000};
  EXPECT_THROW(run_on_cards(study, {.backend = Backend::cuda, .checkpoint = folder / "state"}, {30}), Failure);
  const Result resumed = simulate(study, {.checkpoint = folder / "state"});
  EXPECT_EQ(bytes_of(resumed), bytes_of(simulate(study)));
  EXPECT_LT(resumed.report.updates, 20'000 * 50);
}

TEST(RanksOnAMachine, NeverShareACard) {
  const ResourceLists five_ranks(5, {"a", "b"});
  EXPECT_THAT(share_of_machine(five_ranks, 0), ElementsAre(0));
  EXPECT_THAT(share_of_machine(five_ranks, 1), ElementsAre(1));
  EXPECT_THAT(share_of_machine(five_ranks, 2), IsEmpty());
  EXPECT_THAT(share_of_machine(ResourceLists(2, {"a", "b", "c"}), 0), ElementsAre(0, 2));
  // A scheduler may show each rank its own card as number 0, and a user may list one twice.
  EXPECT_THAT(share_of_machine({{"a"}, {"b"}, {}}, 1), ElementsAre(0));
  EXPECT_THAT(share_of_machine(ResourceLists(2, {"a", "a"}), 1), ElementsAre(1));
}

TEST(Architectures, FallBackOnTheirGenerationAndThenOnPtx) {
  const std::vector<int> known{75, 80, 86, 90, 100, 120};
  EXPECT_EQ(cuda::choose_target(90, known), (cuda::CompileTarget{90, false}));
  EXPECT_EQ(cuda::choose_target(103, known), (cuda::CompileTarget{100, false}));
  EXPECT_EQ(cuda::choose_target(130, known), (cuda::CompileTarget{120, true}));
  EXPECT_EQ(cuda::choose_target(70, known), std::nullopt);
}

}  // namespace
}  // namespace jostle::test
