// However the work is divided, paused or moved, the bytes are those of one uninterrupted run.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "host/api/conclude.hpp"
#include "host/api/pilot.hpp"
#include "host/backends/interface/small_slices.hpp"
#include "host/run/collective.hpp"
#include "host/run/ledger_bytes.hpp"
#include "host/run/worker_pool.hpp"
#include "host/support/file_io.hpp"
#include "tests/support/vector_studies.hpp"

namespace jostle::test {
namespace {

namespace fs = std::filesystem;

RunnerFactory throttled(const std::vector<std::string>& back_ends, double work) {
  return [=](const Plan& plan, double /*ticks*/) {
    Runners runners;
    for (const std::string& name : back_ends) {
      runners.all.push_back(
          std::make_unique<SmallSlices>(std::move(OnEveryBackEnd::factory(name)(plan, 0).all[0]), work));
    }
    return runners;
  };
}

std::vector<fs::path> run_shards(const Study& study, std::int64_t count, const Folder& folder,
                                 const std::string& stem = "part") {
  std::vector<fs::path> parts;
  for (std::int64_t i = 0; i < count; ++i) {
    parts.push_back(folder / fmt::format("{}{}.json", stem, i));
    simulate_shard(study, {i, count}, parts.back());
  }
  return parts;
}

JOSTLE_ON_EVERY_BACK_END(Slices);

TEST_P(Slices, OfAnyLengthGiveTheSameBits) {
  const Study study{.steps = 11, .trajectories = 300};
  const Plan plan = make_plan(study);
  for (const std::int64_t cut : {1, 3, 5}) {
    const Runners runners = factory(GetParam())(plan, 0);
    std::vector tallies{Tally(plan)};
    for (const Span ticks : {Span{0, cut}, Span{cut, 12}})
      runners.all[0]->run({{0, 1}, plan.trajectories, ticks, true}, tallies, {});
    Forest forest(plan);
    forest.add(0, {Subtree::around(plan.trajectories, plan.lowest_level()), tallies[0]});
    EXPECT_EQ(bytes_of(summarise(plan, forest)), bytes_of(reference(study)));
  }
}

TEST_P(Slices, ResumeAnywhereAfterAnyPause) {
  std::mt19937_64 random(9);
  int paused_mid_trajectory = 0;
  for (int i = 0; i < (compiles_each_study() ? 12 : 120); ++i) {
    const Study study = i % 3 == 2 ? random_vector_study(random) : random_study(random);
    Plan plan = make_plan(study);
    plan.histogram_ranges = find_histogram_ranges(plan, {}, {});
    Ledger ledger{Forest(plan), tasks_for(plan, plan.trajectories)};
    while (!ledger.pending.empty()) {
      // Divide as if among some ranks, and work a few slices on one back end or another.
      for (std::vector<Task>& tasks_of_rank :
           partition(plan, std::exchange(ledger.pending, {}), std::vector(1 + random() % 3, 1.0))) {
        std::ranges::move(tasks_of_rank, std::back_inserter(ledger.pending));
      }
      const RunnerFactory make_one =
          throttled({random() % 2 == 0 ? GetParam() : "reference"}, 2000.0 * static_cast<double>(1 + random() % 20));
      std::uint64_t slices = random() % 4;
      WorkerPool(plan).work(make_one(plan, 0).all, ledger, [&] { return slices-- > 0; });
      paused_mid_trajectory +=
          std::ranges::any_of(ledger.pending, [](const Task& task) { return task.tick > 0; }) ? 1 : 0;
      ledger = decode_ledger(encode_ledger(ledger, plan), plan);
    }
    ASSERT_EQ(bytes_of(summarise(plan, ledger.done)), bytes_of(reference(study))) << study_to_json(study);
  }
  EXPECT_GT(paused_mid_trajectory, 10);
}

TEST(Workers, OfUnequalKindsShareOneStudy) {
  const Study study{.trajectories = 150'001};
  const RunnerFactory mixed =
      throttled({"small_emulator", "large_emulator", cpu::best_target().name, "reference"}, 1e5);
  EXPECT_EQ(bytes_of(simulate_with(study, {}, mixed)), bytes_of(simulate(study)));
}

TEST(Workers, TakeTurnsAtAFewLongVectorsAndChangeNoBit) {
  std::mt19937_64 random(11);
  int paused_after_a_turn = 0;
  for (int i = 0; i < 24; ++i) {
    const std::size_t workers = 2 + random() % 3;
    Study study = study_of({"dimensions=17", "steps=300", "record_every=7", "average=x[0]"});
    study.trajectories = static_cast<std::int64_t>(workers + 1 + random() % 40);
    study.precision = i % 2 == 0 ? Precision::float64 : Precision::float32;
    if (i % 3 == 0) study.quantiles = {0.5};
    Plan plan = make_plan(study);
    std::vector<std::unique_ptr<Runner>> runners;
    while (runners.size() < workers) runners.push_back(cpu::best_target().make_runner(plan));
    const std::int64_t turn = sizes_of(plan, runners, static_cast<double>(study.trajectories)).task.ticks_per_turn;
    ASSERT_GT(turn, 0);

    Ledger ledger{Forest(plan), tasks_for(plan, plan.trajectories)};
    WorkerPool(plan).work(runners, ledger, [] { return false; });
    paused_after_a_turn += std::ranges::contains(ledger.pending, turn, &Task::tick) ? 1 : 0;
    ledger = decode_ledger(encode_ledger(ledger, plan), plan);
    WorkerPool(plan).work(runners, ledger, [] { return true; });
    ASSERT_EQ(bytes_of(summarise(plan, ledger.done)), bytes_of(reference(study))) << study_to_json(study);
  }
  EXPECT_GT(paused_after_a_turn, 0);
}

class Cuda : public testing::Test {
 protected:
  void SetUp() override { require_gpu(); }
};

TEST_F(Cuda, SharesAStudyBetweenOneCardListedTwice) {
  const Study study{.trajectories = 30'000'001};
  const std::string expected = bytes_of(simulate(study, {.backend = Backend::cpu}));
  EXPECT_EQ(bytes_of(simulate(study, {.backend = Backend::cuda, .device = {0, 0}})), expected);
  EXPECT_EQ(bytes_of(simulate(study, {.backend = Backend::cuda, .device = Devices::all()})), expected);
}

TEST_F(Cuda, Replays) {
  const Study study{.loss = "x^4", .stop = "x<0"};
  std::ostringstream on_gpu, on_cpu;
  print(on_gpu, replay(study, {3, 1000}, {.backend = Backend::cuda}), Format::json);
  print(on_cpu, replay(study, {3, 1000}), Format::json);
  EXPECT_EQ(on_gpu.str(), on_cpu.str());
}

TEST(Shards, OfRandomStudiesMergeInAnyOrder) {
  std::mt19937_64 random(10);
  for (int i = 0; i < 60; ++i) {
    Study study = random_study(random);
    if (i % 10 == 0) study.histogram = {{make_plan(study).recording.observable_names[0]}};
    const Folder folder;
    std::vector<fs::path> parts = run_shards(study, static_cast<std::int64_t>(1 + random() % 9), folder);
    std::ranges::shuffle(parts, random);
    ASSERT_EQ(bytes_of(merge(parts)), bytes_of(simulate(study))) << study_to_json(study);
  }
}

TEST(Shards, CoverTheStudyEvenly) {
  const Plan plan = make_plan({.trajectories = 1'000'000'000'007, .first_trajectory = 77});
  std::int64_t reached = 77;
  for (std::int64_t i = 0; i < 1000; ++i) {
    const Span own = share_of(plan, {i, 1000});
    EXPECT_EQ(own.begin, reached);
    EXPECT_NEAR(own.size(), 1e9, 512);
    reached = own.end;
  }
  EXPECT_EQ(reached, plan.trajectories.end);
}

TEST(Ranks, GetEvenSharesInFewPieces) {
  const Plan plan = make_plan({.trajectories = 1000, .sweep = {{"lr", linear_range(0.01, 0.1, 1000)}}});
  for (std::vector<Task>& tasks_of_rank : partition(plan, tasks_for(plan, plan.trajectories), std::vector(24, 1.0))) {
    EXPECT_LT(tasks_of_rank.size(), 24);
    EXPECT_NEAR((Ledger{Forest(plan), std::move(tasks_of_rank)}.ticks_left(plan)), 51e6 / 24, 51e6 / 24 / 50);
  }
}

TEST(Ranks, GetWorkInProportionToTheirSpeeds) {
  const Plan plan = make_plan({.trajectories = 1'000'000'000});
  const std::vector<double> speeds{0, 1000, 1, 0, 24, 0};
  std::vector<std::vector<Task>> shares = partition(plan, tasks_for(plan, plan.trajectories), speeds);
  for (std::size_t rank = 0; rank < speeds.size(); ++rank) {
    const double expected = 51e9 * speeds[rank] / 1025;
    EXPECT_NEAR((Ledger{Forest(plan), shares[rank]}.ticks_left(plan)), expected, expected / 50);
  }
}

TEST_P(Slices, LeaveOneKindOfNanInAPart) {
  Plan plan = make_plan({.lr = 5, .steps = 1000, .trajectories = 300, .record_every = 500});
  const auto encoded = [&](const std::string& back_end) {
    SingleProcess process;
    return encode_ledger(jostle::run(plan, {}, process, {.factory = factory(back_end)}).ledger, plan);
  };
  const std::string bytes = encoded(GetParam());
  EXPECT_EQ(bytes, encoded("reference"));
  EXPECT_THAT(bytes, testing::HasSubstr("\xf8\x7f"));
  EXPECT_THAT(bytes, testing::Not(testing::HasSubstr("\xf8\xff")));
}

TEST(Merge, RefusesWhatIsNotOneWholeStudy) {
  const Folder folder;
  const std::vector<fs::path> parts = run_shards({.trajectories = 2000}, 5, folder);
  const auto with_last = [&](const fs::path& last) { return merge({parts[0], parts[1], parts[2], parts[3], last}); };
  const auto edited = [&](const std::string& from, const std::string& to) {
    std::string text = read_file(parts[4]);
    std::ofstream(folder / "edited.json") << text.replace(text.find(from), from.size(), to);
    return folder / "edited.json";
  };
  EXPECT_REFUSED(merge({parts[3], parts[0]}), "3 of 5 shards are missing: 1-2,4");
  EXPECT_REFUSED(with_last(parts[1]), "overlap");
  EXPECT_REFUSED(with_last(run_shards({.trajectories = 2000, .seed = 1}, 5, folder, "seed")[4]),
                 "another study, in which seed is \"1\"");
  EXPECT_REFUSED(with_last(run_shards({.trajectories = 2000}, 6, folder, "six")[4]), "one of 6 shards");
  EXPECT_REFUSED(with_last(edited("\"numerics_version\":2", "\"numerics_version\":3")), "numerics version is 3");
  EXPECT_REFUSED(with_last(edited("\"format_version\":1", "\"format_version\":2")), "format version is 2");
  EXPECT_REFUSED(with_last(edited("AAAA", "AAAB")), "checksum");
  EXPECT_REFUSED(with_last(edited("\"}", "")), "truncated");
  EXPECT_REFUSED(with_last(folder / "absent.json"), "No such file");
}

/// Stops a run at its first report of progress, which a slow back end makes long before it ends.
void interrupt(const Study& study, Execution execution) {
  const std::stop_source stop;
  execution.backend = Backend::reference;
  execution.stop_token = stop.get_token();
  execution.progress = [&](const Progress& /*progress*/) { stop.request_stop(); };
  EXPECT_THROW(simulate(study, execution), Interrupted);
}

TEST(Checkpoints, ResumeMidTrajectoryOnAnotherBackEnd) {
  const Folder folder;
  const Study study{.steps = 200'000,
                    .trajectories = 700,
                    .record_every = 50'000,
                    .stop = "x<-9",
                    .histogram = {{"x", Interval{-1, 1}}},
                    .average = {{"x"}}};
  Execution execution{.checkpoint = folder / "state", .final = folder / "final.npy"};
  interrupt(study, execution);
  interrupt(study, execution);
  EXPECT_FALSE(fs::exists(execution.final));
  const Result resumed = simulate(study, execution);
  EXPECT_EQ(bytes_of(resumed), bytes_of(simulate(study, {.final = folder / "direct.npy"})));
  EXPECT_EQ(read_file(execution.final), read_file(folder / "direct.npy"));
  EXPECT_LT(resumed.report.updates, 700 * 200'000.0);
  EXPECT_THAT(folder.names(), testing::ElementsAre("direct.npy", "final.npy", "state"));

  const Result again = simulate(study, execution);
  EXPECT_EQ(bytes_of(again), bytes_of(resumed));
  EXPECT_EQ(again.report.updates, 0);
}

TEST(Checkpoints, NeverTakeUpTheFinalStatesOfAnotherRun) {
  const Folder folder;
  const Study study{.steps = 200'000, .trajectories = 700, .record_every = 50'000};
  const Execution first{.checkpoint = folder / "first", .final = folder / "final.npy"};
  const Execution second{.checkpoint = folder / "second", .final = folder / "final.npy"};
  interrupt(study, first);
  interrupt(study, second);
  fs::rename(first.checkpoint, folder / "renamed");
  simulate(study, {.checkpoint = folder / "renamed", .final = first.final});
  const std::string expected = read_file(first.final);
  simulate(study, second);
  EXPECT_EQ(read_file(second.final), expected);
  simulate({.trajectories = 700}, {.final = second.final});
  EXPECT_REFUSED(simulate(study, second), "gone or changed");
}

TEST(Checkpoints, CoverThePilotRun) {
  const Folder folder;
  const Study study{.steps = 20'000, .trajectories = 1, .record_every = 20'000, .histogram = {{"x"}}};
  interrupt(study, {.checkpoint = folder / "state"});
  EXPECT_THAT(folder.names(), testing::ElementsAre("state.pilot"));
  EXPECT_EQ(bytes_of(simulate(study, {.checkpoint = folder / "state"})), bytes_of(simulate(study)));
  EXPECT_THAT(folder.names(), testing::ElementsAre("state"));
}

TEST(Checkpoints, OfAnythingElseAreRefusedAndLeftAlone) {
  const Folder folder;
  const Execution execution{.checkpoint = folder / "state"};
  interrupt({.trajectories = 100'000'000}, execution);
  const std::string saved = read_file(execution.checkpoint);
  EXPECT_REFUSED(simulate({.lr = 0.06, .trajectories = 100'000'000}, execution), "another study, in which lr is 0.05");
  EXPECT_REFUSED(simulate({.trajectories = 100'000'000}, {.checkpoint = folder / "state", .final = folder / "f.npy"}),
                 "without final");
  EXPECT_REFUSED(simulate_shard({.trajectories = 100'000'000}, {1, 2}, folder / "p.json", execution), "shard 0/1");
  EXPECT_EQ(read_file(execution.checkpoint), saved);
  for (const std::string& damaged : {saved.substr(0, saved.size() / 2), std::string(), std::string("my notes")}) {
    std::ofstream(execution.checkpoint) << damaged;
    EXPECT_REFUSED(simulate({.trajectories = 100'000'000}, execution), "damaged");
    EXPECT_EQ(read_file(execution.checkpoint), damaged);
  }
}

TEST(Progress, RisesToOneAndMayEndTheRun) {
  std::vector<double> fractions;
  reference({.trajectories = 300'000},
            {.progress = [&](const jostle::Progress& progress) { fractions.push_back(progress.fraction); }});
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.back(), 1);
  const Folder folder;
  const Execution throwing{.threads = 3,
                           .progress = [](const jostle::Progress&) { throw std::domain_error("enough"); },
                           .final = folder / "f.npy"};
  EXPECT_THROW(simulate({.steps = 1'000'000'000, .trajectories = 10'000, .record_every = 1'000'000'000}, throwing),
               std::domain_error);
  EXPECT_THAT(folder.names(), testing::IsEmpty());
}

}  // namespace
}  // namespace jostle::test
