// Quantiles in stretches of rows, and the limits that the memory guard sees. tests/cli measures the memory itself.
#include <fstream>

#include "host/api/conclude.hpp"
#include "host/run/ledger_bytes.hpp"
#include "host/run/worker_pool.hpp"
#include "host/support/machine.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

TEST(Stretches, GiveTheBytesOfAnUnbrokenRunThroughAnyPause) {
  std::mt19937_64 random(23);
  for (const char* option : {"seed=1", "sweep=lr=0.01:0.1:5", "stop=x<-0.5 and t>700", "record_every=3"}) {
    const Study study = study_of(
        {"trajectories=1500", "first_trajectory=77", "steps=3000", "quantiles=0,0.07,0.5", "observe=x", option});
    Plan plan = make_plan(study);
    Ledger ledger{Forest(plan), tasks_for(plan, plan.trajectories)};
    std::size_t most_bytes = 0;
    while (!ledger.pending.empty()) {
      const Runners runners = runners_on_target({plan, 1e12}, static_cast<int>(2 + random() % 3), cpu::best_target());
      std::uint64_t slices = 3 + random() % 40;
      WorkerPool(plan).work(runners.all, ledger, [&] { return slices-- > 0; });
      const std::string bytes = encode_ledger(ledger, plan);
      most_bytes = std::max(most_bytes, bytes.size());
      ledger = decode_ledger(bytes, plan);
    }
    EXPECT_EQ(bytes_of(summarise(plan, ledger.done)), bytes_of(simulate(study, {.threads = 1}))) << option;
    if (plan.rows.every == 1) {
      EXPECT_LT(most_bytes, 3000 * 1500 * sizeof(Sketch::Bucket) / 2) << option;
    }
  }
}

TEST(Sketches, ThatAreThinnedGiveTheSameQuantiles) {
  std::mt19937_64 random(24);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<std::uint64_t> keys(1 + random() % 3000);
    for (std::uint64_t& key : keys) key = model::ordered_key(std::cauchy_distribution<double>(trial % 3, 0.01)(random));
    const std::vector<double> levels{std::uniform_real_distribution<double>()(random), 0, 0.999};
    const Sketch whole = sketch_of(keys);
    Sketch thinned = whole;
    thinned.thin(levels);
    EXPECT_LE(thinned.buckets.size(), 6);
    for (const double level : {levels[0], levels[1], levels[2], 0.25, 0.75})
      ASSERT_EQ(thinned.quantile(level), whole.quantile(level));
  }
}

TEST(MemoryGuard, NamesQuantilesWhereTheirBucketsCannotFit) {
  const Folder folder;
  EXPECT_REFUSED(simulate(study_of({"steps=1e7", "trajectories=1e12", "quantiles=0.5", "observe=x"})),
                 "quantiles of 10000001 rows");
  EXPECT_REFUSED(simulate_shard(study_of({"steps=1e7", "quantiles=0.5", "observe=x"}), {0, 2}, folder / "part.json"),
                 "instead of quantiles");
}

TEST(Cgroups, OfBothVersionsLimitMemoryAndCores) {
  const auto limits_with = [](const std::map<std::string, std::string>& files) {
    const Folder root;
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((root / name).parent_path());
      std::ofstream(root / name) << text << '\n';
    }
    const CgroupLimits limits = read_cgroup_limits(root / "");
    return std::pair(limits.bytes, limits.cores);
  };
  EXPECT_EQ(limits_with({{"proc/self/cgroup", "0::/job/step"},
                         {"sys/fs/cgroup/job/memory.max", "4000"},
                         {"sys/fs/cgroup/job/step/memory.max", "max"},
                         {"sys/fs/cgroup/job/cpu.max", "max 100000"},
                         {"sys/fs/cgroup/job/step/cpu.max", "250000 100000"}}),
            std::pair(4000.0, 2.5));
  EXPECT_EQ(limits_with({{"proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc"},
                         {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9000"},
                         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            std::pair(9000.0, 0.5));
  EXPECT_EQ(limits_with({}), std::pair(HUGE_VAL, HUGE_VAL));
}

}  // namespace
}  // namespace jostle::test
