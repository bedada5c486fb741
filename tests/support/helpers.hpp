#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "host/api/simulate.hpp"
#include "jostle/jostle.hpp"

#define EXPECT_REFUSED(statement, words) \
  EXPECT_THAT([&] { (void)(statement); }, testing::ThrowsMessage<jostle::InvalidInput>(testing::HasSubstr(words)))

namespace jostle::test {

/// A result's JSON, which holds every bit of it, and its final states.
std::string bytes_of(const Result& result);
Result reference(const Study& study, Execution execution = {});

/// From options as the command takes them: {"lr=0.1", "sweep=beta=0,0.9"}.
Study study_of(const std::vector<std::string>& options);

/// From any array, or from a list in braces if its type of element is given.
template <class T = void, class Choices = std::vector<T>>
auto pick(std::mt19937_64& random, const Choices& choices) {
  return choices[random() % std::size(choices)];
}

/// A study that draws on every feature, and is small enough for `reference`.
Study random_study(std::mt19937_64& random);
/// Of x, or of x[0] and x[1]. A smooth one is differentiable everywhere.
std::string random_expression(std::mt19937_64& random, const std::vector<std::string>& names, int depth, bool smooth);

/// The rows of a file in tests/cases.
std::vector<std::map<std::string, std::string>> read_cases(const std::string& name);

/// Whether scripts/test --long is running.
bool is_long_run();

/// Skips the test where there is no GPU or, under JOSTLE_REQUIRE_GPU=1, fails it. It also makes buffers
/// fresh at each use, for a memory checker. Call it from SetUp().
void require_gpu();

/// Runs a test on each SIMD target, on a large and a small emulated GPU, and on a real one.
class OnEveryBackEnd : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  /// For the slowest tests, one emulated card is enough outside a long run.
  static bool is_second_emulator_of_short_run() { return GetParam() == "large_emulator" && !is_long_run(); }
  static bool compiles_each_study() { return GetParam() == "cuda" || GetParam().ends_with("emulator"); }
  static Result run(const Study& study, const Execution& execution = {}) {
    return simulate_with(study, execution, factory(GetParam()));
  }

 public:
  static std::vector<std::string> names();
  static RunnerFactory factory(const std::string& name);
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is being declared
#define JOSTLE_ON_EVERY_BACK_END(Suite)                                           \
  using Suite = OnEveryBackEnd;                                                   \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(OnEveryBackEnd::names()), \
                           [](const auto& info) { return info.param; })

// NOLINTEND(bugprone-macro-parentheses)

/// A temporary one, removed with all that it holds.
class Folder {
 public:
  Folder();
  ~Folder() { std::filesystem::remove_all(path_); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

}  // namespace jostle::test
