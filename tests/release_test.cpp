// The bytes that version 0.1.0 gave, for studies that between them use every feature it had.
#include <fmt/format.h>

#include <fstream>

#include "host/support/text.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

struct ReleasedStudy {
  std::string digest, arguments;
};

std::vector<ReleasedStudy> released_studies() {
  std::ifstream file("tests/cases/release_bits.tsv");
  std::vector<ReleasedStudy> studies;
  for (ReleasedStudy study; std::getline(file, study.digest, '\t') && std::getline(file, study.arguments);)
    studies.push_back(study);
  return studies;
}

/// Each argument is --name=text, perhaps in single quotes.
Study study_of_arguments(std::string arguments) {
  std::erase(arguments, '\'');
  std::vector<std::string> options;
  for (std::size_t at = 0; at != std::string::npos;) {
    const std::size_t end = arguments.find(" --", at);
    std::string option = arguments.substr(at + 2, end - at - 2);
    if (!option.contains('=')) option += "=true";
    std::replace(option.begin(), std::ranges::find(option, '='), '-', '_');
    options.push_back(option);
    at = end == std::string::npos ? end : end + 1;
  }
  return study_of(options);
}

std::string digest_of(const Result& result) {
  const Folder folder;
  save(result, folder / "run.csv");
  const std::string command = fmt::format(
      "cd '{}' && cat run.csv run.cells.csv run.histograms.csv 2>/dev/null | sha256sum >sum", (folder / "").string());
  // NOLINTNEXTLINE(bugprone-command-processor): the command is made of the test's own paths.
  EXPECT_EQ(std::system(command.c_str()), 0);
  std::string sum;
  std::ifstream(folder / "sum") >> sum;
  return sum.substr(0, 16);
}

void expect_released_bytes(const std::function<Result(const Study&)>& run, std::size_t first, std::size_t stride) {
  const std::vector<ReleasedStudy> studies = released_studies();
  ASSERT_EQ(studies.size(), 250);
  for (std::size_t i = first; i < studies.size(); i += stride)
    EXPECT_EQ(digest_of(run(study_of_arguments(studies[i].arguments))), studies[i].digest) << studies[i].arguments;
}

TEST(Reference, GivesTheReleasedBytes) {
  expect_released_bytes([](const Study& study) { return reference(study); }, 0, 1);
}

JOSTLE_ON_EVERY_BACK_END(Release);

TEST_P(Release, KeepsItsBytes) {
  if (is_second_emulator_of_short_run()) GTEST_SKIP() << "slow";
  // Each study on a GPU, real or emulated, costs a compilation, so outside a long run each kind takes a different
  // tenth.
  const bool sampled = compiles_each_study() && !is_long_run();
  const std::vector<std::string> kinds = names();
  const auto kind = std::ranges::find(kinds, GetParam()) - kinds.begin();
  expect_released_bytes([](const Study& study) { return run(study); }, sampled ? kind : 0, sampled ? 10 : 1);
}

}  // namespace
}  // namespace jostle::test
