#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "host/api/conclude.hpp"
#include "host/run/ledger_bytes.hpp"
#include "host/run/saved_work.hpp"
#include "host/run/worker_pool.hpp"
#include "host/support/encoding.hpp"
#include "host/support/file_io.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::StartsWith;

std::string text_of(const Result& result, Format format) {
  std::ostringstream text;
  print(text, result, format);
  return text.str();
}

/// While it lives, no file can grow past this size, as on a full disk.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

TEST(Csv, IsTidyWithShortestDigits) {
  const Result result =
      simulate(study_of({"sweep=x0=0.1,2", "steps=0", "trajectories=1", "quantiles=0.5", "observe=x"}));
  EXPECT_EQ(text_of(result, Format::csv),
            "x0,step,count,x_mean,x_var,x_sem,x_q0.5\n0.1,0,1,0.1,nan,nan,0.1\n2,0,1,2,nan,nan,2\n");
}

TEST(Csv, KeepsNamesAsText) {
  const Result result =
      simulate({.steps = 0, .trajectories = 1, .observe = {{"max(x,v)"}, {"-x"}, {"say \"hi\"", "v"}}});
  EXPECT_THAT(text_of(result, Format::csv), StartsWith("step,count,\"max(x,v)_mean\",\"max(x,v)_var\",\"max(x,v)_sem\","
                                                       "'-x_mean,'-x_var,'-x_sem,\"say \"\"hi\"\"_mean\""));
  EXPECT_EQ(bytes_of(parse_result(bytes_of(result))), bytes_of(result));
  EXPECT_REFUSED(simulate({.observe = {{"a\nb", "x"}}}), "one line of UTF-8");
}

TEST(Csv, PutsOtherTablesBesideAndRemovesItsOwnStaleOnes) {
  const Folder folder;
  save(simulate(study_of({"steps=0", "trajectories=2", "stop=x<0", "histogram=x=4:6:2"})), folder / "run.csv");
  EXPECT_EQ(read_file(folder / "run.cells.csv"),
            "count,diverged,stopped,censored,stop_time,stop_time_is,stop_time_sem\n2,0,0,2,0,lower bound,0\n");
  EXPECT_EQ(read_file(folder / "run.histograms.csv"),
            "step,observable,bin_low,bin_high,count\n0,x,-inf,4,0\n0,x,4,5,0\n0,x,5,6,2\n0,x,6,inf,0\n0,x,nan,nan,0\n");
  std::ofstream(folder / "run.cells.csv") << "someone,else's\n";
  save(simulate({.trajectories = 2}), folder / "run.csv");
  EXPECT_THAT(folder.names(), ElementsAre("run.cells.csv", "run.csv"));
}

TEST(Json, OfRandomStudiesReadsBackWhole) {
  std::mt19937_64 random(12);
  for (int i = 0; i < 100; ++i) {
    const std::string text = bytes_of(simulate(random_study(random)));
    const Result loaded = parse_result(text);
    ASSERT_EQ(bytes_of(loaded), text);
    ASSERT_EQ(bytes_of(simulate(loaded.study)), text);
  }
}

TEST(Files, AreReplacedOnlyByCompleteOnes) {
  const Folder folder;
  std::vector<std::string> warnings;
  const Execution execution{.checkpoint = folder / "state",
                            .checkpoint_every = 1e-9,
                            .warn = [&](const std::string& text) { warnings.push_back(text); }};
  const Result result = simulate({.trajectories = 10});
  std::ofstream(folder / "run.json") << "old";
  fs::copy_file("tests/stored/checkpoint-1.json", execution.checkpoint);
  const Study study = SavedWork(execution.checkpoint, SavedWork::Kind::checkpoint).study();
  {
    const FullDisk full(500);
    EXPECT_THROW(save(result, folder / "run.json"), Failure);
    EXPECT_EQ(simulate(study, execution).count[0], 300);
  }
  EXPECT_THAT(warnings, ElementsAre(StartsWith("The checkpoint was not saved")));
  EXPECT_EQ(read_file(folder / "run.json"), "old");
  EXPECT_EQ(read_file(execution.checkpoint), read_file("tests/stored/checkpoint-1.json"));
  EXPECT_THAT(folder.names(), ElementsAre("run.json", "state"));
}

TEST(Files, AreWrittenThroughLinks) {
  const Folder folder;
  std::ofstream(folder / "real.csv") << "old";
  fs::create_symlink("real.csv", folder / "link.csv");
  save(simulate({.trajectories = 10}), folder / "link.csv");
  EXPECT_THAT(read_file(folder / "real.csv"), StartsWith("step,count"));
  EXPECT_REFUSED(check_output(folder / "absent/run.csv"), "does not exist");
  EXPECT_REFUSED(check_output(folder / "run.xlsx"), ".csv, .json");
}

TEST(Encodings, AreTheStandardOnes) {
  EXPECT_EQ(checksum("123456789"), 0xcbf43926);
  for (const auto& [bytes, text] :
       {std::pair("", ""), {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xff\xfe\xfd\xfc", "//79/A=="}}) {
    EXPECT_EQ(to_base64(bytes), text);
    EXPECT_EQ(from_base64(text), bytes);
  }
}

/// Notes are worded anew in each release.
std::string figures_of(Result result) {
  result.notes.clear();
  result.numerics_version = 0;
  return bytes_of(result);
}

// Every later release must open these files, and get these figures from them.
TEST(StoredFiles, OfFormatOneStillOpen) {
  const Result stored = load("tests/stored/result-1.json");
  EXPECT_EQ(bytes_of(stored), read_file("tests/stored/result-1.json"));
  const std::string expected = figures_of(stored);
  EXPECT_EQ(figures_of(simulate(stored.study)), expected);
  EXPECT_EQ(figures_of(merge({"tests/stored/part-1-1.json", "tests/stored/part-1-0.json"})), expected);
  const Folder folder;
  fs::copy_file("tests/stored/checkpoint-1.json", folder / "state");
  const Result resumed = simulate(stored.study, {.checkpoint = folder / "state"});
  EXPECT_EQ(figures_of(resumed), expected);
  EXPECT_GT(resumed.report.updates, 0);
  simulate_shard(stored.study, {0, 2}, folder / "new.json");
  EXPECT_EQ(bytes_of(merge({"tests/stored/part-1-1.json", folder / "new.json"})), bytes_of(resumed));
  EXPECT_EQ(bytes_of(merge({folder / "new.json", "tests/stored/part-1-1.json"})), bytes_of(resumed));
}

TEST(StoredFiles, OfAStudyThatIsNowRefusedStillOpen) {
  const fs::path folder = "tests/stored/numerics-1";
  const Result stored = load(folder / "refused-result.json");
  EXPECT_EQ(bytes_of(stored), read_file(folder / "refused-result.json"));
  const Result merged = merge({folder / "refused-part-0.json", folder / "refused-part-1.json"});
  EXPECT_EQ(merged.numerics_version, 1);
  EXPECT_EQ(figures_of(merged), figures_of(stored));
  EXPECT_THROW(simulate(stored.study), InvalidInput);
}

TEST(StoredCheckpoints, ResumeUnlessTheirStudysBitsHaveChanged) {
  const Folder folder;
  const auto resume = [&](const std::string& name) {
    fs::copy_file("tests/stored/numerics-1/" + name, folder / name);
    return simulate(SavedWork(folder / name, SavedWork::Kind::checkpoint).study(), {.checkpoint = folder / name});
  };
  const Result resumed = resume("kinked.json");
  EXPECT_EQ(resumed.report.updates, 0);
  EXPECT_EQ(bytes_of(resumed), bytes_of(simulate(resumed.study)));
  for (const auto& changed : {std::pair<std::string, std::string>("tie.json", "a tie"),
                              {"softplus.json", "safer form"},
                              {"branch.json", "a zero"},
                              {"edge.json", "edge of a bin"},
                              {"rank.json", "one rank too high"}}) {
    EXPECT_REFUSED(resume(changed.first), changed.second);
    EXPECT_EQ(read_file(folder / changed.first), read_file("tests/stored/numerics-1/" + changed.first));
  }
}

TEST(Load, SaysThatOnlyJsonLoads) {
  const Folder folder;
  save(simulate({.trajectories = 1}), folder / "run.csv");
  EXPECT_REFUSED(load(folder / "run.csv"), "only JSON");
}

std::string mutated(std::string bytes, std::mt19937_64& random) {
  const std::vector<std::string> pieces{"",
                                        "0",
                                        "-1",
                                        "1e99",
                                        "\"",
                                        "[",
                                        "]",
                                        "{}",
                                        "null",
                                        ",",
                                        "99999999999",
                                        std::string(8, '\xff'),
                                        std::string(8, '\0')};
  const std::size_t at = random() % bytes.size();
  const std::string& piece = pieces[random() % pieces.size()];
  if (random() % 2 == 0) return bytes.replace(at, random() % 2 == 0 ? piece.size() : random() % 9, piece);
  bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
  return bytes;
}

/// Anything but InvalidInput, or a sanitizer's report, is a fault.
void fuzz(const std::string& original, const std::function<void(const std::string&)>& read) {
  std::mt19937_64 random(13);
  int refused = 0;
  for (int i = 0; i < (is_long_run() ? 30'000 : 500); ++i) {
    try {
      read(mutated(original, random));
    } catch (const InvalidInput&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 10);
}

TEST(Readers, OfResultsSurviveFuzzing) {
  fuzz(read_file("tests/stored/result-1.json"),
       [](const std::string& text) { text_of(parse_result(text), Format::table); });
  EXPECT_REFUSED(parse_result(std::string(1'000'000, '[')), "nested too deeply");
}

TEST(Readers, OfCheckpointsSurviveFuzzing) {
  const Folder folder;
  const SavedWork saved("tests/stored/checkpoint-1.json", SavedWork::Kind::checkpoint);
  Plan plan = make_plan(saved.study());
  const std::string data = encode_ledger(saved.ledger(plan), plan);
  fuzz(read_file("tests/stored/checkpoint-1.json"), [&](const std::string& text) {
    std::ofstream(folder / "state") << text;
    EXPECT_EQ(encode_ledger(open_checkpoint({.checkpoint = folder / "state"}, plan, {}).ledger(plan), plan), data);
  });
  // Behind the checksum too.
  fuzz(data, [&](const std::string& bytes) {
    Ledger ledger = decode_ledger(bytes, plan);
    WorkerPool(plan).work(runners_on_target({plan, 0}, 1, cpu::best_target()).all, ledger, [] { return true; });
    summarise(plan, ledger.done);
  });
}

TEST(Files, ACheckThatThrowsEndsLoadingAndMerging) {
  const Study study{.steps = 5000, .trajectories = 2};
  const Folder folder;
  save(simulate(study), folder / "run.json");
  simulate_shard(study, {0, 1}, folder / "part.json");
  const InterruptCheck interrupt = [] { throw Interrupted(); };
  EXPECT_THROW(load(folder / "run.json", interrupt), Interrupted);
  EXPECT_THROW(merge({folder / "part.json"}, interrupt), Interrupted);
}

TEST(Files, PathsLoadAsPathsAlone) {
  const Paths paths = replay({.stop = "x<-3"}, {4, 9});
  const Folder folder;
  save(paths, folder / "paths.json");
  EXPECT_EQ(load_paths(folder / "paths.json").stop_step, paths.stop_step);
  EXPECT_REFUSED(load(folder / "paths.json"), "it is a paths file");
}

}  // namespace
}  // namespace jostle::test
