// Data and batches: known answers, the order of rows, and what is stored. tests/array_files_test.cpp reads the files.
#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "jostle/model/noise.hpp"
#include "jostle/model/sampling.hpp"
#include "tests/support/vector_studies.hpp"

namespace jostle::test {
namespace {

using testing::ElementsAre;

Study with_rows(const std::vector<double>& rows, const std::vector<std::string>& options) {
  Study study = study_of(options);
  study.data.emplace("c", rows);
  return study;
}

std::vector<double> counting(int rows) {
  std::vector<double> values(rows);
  std::ranges::iota(values, 0);
  return values;
}

/// [trajectory][step]: the mean of the rows' numbers in each batch.
std::vector<double> batches_taken(int rows, std::vector<std::string> options, int trajectories, int steps) {
  options.insert(options.end(), {"gradient=c", "observe=g", fmt::format("steps={}", steps - 1)});
  std::vector<std::int64_t> indices(trajectories);
  std::ranges::iota(indices, 0);
  return replay(with_rows(counting(rows), options), indices).observables[0].values;
}

TEST(KnownData, EachOrderHasItsVariance) {
  Study study = with_rows({-3.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5},
                          {"loss=(x-c)^2/2", "x0=0", "beta=0", "steps=320", "record_every=320", "trajectories=4e4",
                           "observe=x", "observe=x^2"});
  for (const auto& [order, variance] :
       {std::pair(Order::replace, 0.134615385), {Order::reshuffle, 0.002089766}, {Order::once, 0.010327897}}) {
    study.order = order;
    expect_mean(simulate(study)["x^2"], 1, variance);
  }
  study.order = Order::cyclic;
  const Result cyclic = simulate(study);
  EXPECT_NEAR(cyclic["x"].mean[1], 0.268525317, 1e-7);
  EXPECT_EQ(cyclic["x"].var[1], 0);
}

TEST(KnownData, LogisticRegressionHasItsExcessLoss) {
  Study study = study_of({"loss=softplus(-y*dot(a,x))+0.05*sum(x^2)", "x0=0", "beta=0", "lr=0.1", "batch=4",
                          "steps=480", "record_every=480", "trajectories=2000", "observe=excess=loss-0.4762647967"});
  const Array features = test_matrix(64, 20);
  std::vector<double> labels;
  for (std::size_t i = 0; i < 64; ++i)
    labels.push_back(std::copysign(1, features.values()[20 * i] + features.values()[20 * i + 1] + std::sin(i + 1)));
  study.data = {{"a", features}, {"y", labels}};
  expect_mean(simulate(study)["excess"], 1, 0.015274, 0.000048);
  study.order = Order::reshuffle;
  expect_mean(simulate(study)["excess"], 1, 5.242e-4, 0.017e-4);
  study.order = Order::once;
  expect_mean(simulate(study)["excess"], 1, 1.668e-3, 0.004e-3);
}

TEST(KnownData, ALargerStepMakesADiagonalNetworkSparser) {
  Study study =
      study_of({"loss=(dot(a,x[:30]*x[30:60])-y)^2/2", "x0=0.3*(i<30)", "beta=0", "sweep=lr=0.02,0.08", "steps=3000",
                "record_every=3000", "trajectories=400", "observe=error=sum((x[:30]*x[30:]-(i[:30]<2))^2)"});
  const Array features = test_matrix(12, 30);
  std::vector<double> targets;
  for (std::size_t i = 0; i < 12; ++i) targets.push_back(features.values()[30 * i] + features.values()[30 * i + 1]);
  study.data = {{"a", features}, {"y", targets}};
  const Result result = simulate(study);
  expect_mean(result["error"], 1, 0.523273, 0.000007);
  expect_mean(result["error"], 3, 0.49705, 0.00006);
}

TEST(Shuffles, GiveEveryOrderOfAFewRowsEqually) {
  constexpr int kTrajectories = 4000, kEpochs = 15;
  for (int rows = 2, orders = 2; rows <= 5; orders *= ++rows) {
    const std::vector<double> taken = batches_taken(rows, {"order=reshuffle"}, kTrajectories, rows * kEpochs);
    std::map<std::vector<double>, double> counts;
    for (auto epoch = taken.begin(); epoch != taken.end(); epoch += rows) ++counts[{epoch, epoch + rows}];
    ASSERT_EQ(counts.size(), orders);
    const double expected = 1.0 * kTrajectories * kEpochs / orders;
    double chi_square = 0;
    for (const auto& [order, count] : counts) chi_square += (count - expected) * (count - expected) / expected;
    EXPECT_LT(chi_square, orders - 1 + 5 * std::sqrt(2 * (orders - 1))) << rows << " rows";
  }
}

TEST(Shuffles, HoldEachRowOnceInEachEpoch) {
  for (const int rows : {1, 7, 64, 1001}) {
    for (const std::string order : {"reshuffle", "once", "cyclic"}) {
      const std::vector<double> taken = batches_taken(rows, {"order=" + order}, 2, 3 * rows);
      std::set<std::vector<double>> orders;
      for (auto epoch = taken.begin(); epoch != taken.end(); epoch += rows) {
        EXPECT_TRUE(std::ranges::is_permutation(std::span(epoch, rows), counting(rows)));
        orders.emplace(epoch, epoch + rows);
      }
      EXPECT_EQ(orders.size(), order == "cyclic" || rows == 1 ? 1 : (order == "once" ? 2 : 6));
    }
  }
}

TEST(Rows, WithReplacementAreTheLeadingBitsOfAWideProduct) {
  constexpr model::u32 kRows = (1 << 24) - 3;
  int in_doubt = 0;
  for (model::i64 sample = 0; sample < 10'000; ++sample) {
    const model::u32 leading = model::word_of_sample(1, 2, 9 << 8, sample);
    const __uint128_t fraction = __uint128_t{leading} << 32 | model::word_of_sample(1, 2, (9 << 8) + 1, sample);
    ASSERT_EQ(model::row_with_replacement(kRows, 1, 2, sample), static_cast<model::u32>(fraction * kRows >> 64));
    in_doubt += model::needs_second_word(kRows, leading) ? 1 : 0;
  }
  EXPECT_GT(in_doubt, 10);
  const Study study = with_rows(counting(3'000'001), {"gradient=c", "trajectories=300", "steps=200"});
  EXPECT_EQ(bytes_of(simulate(study)), bytes_of(reference(study)));
}

TEST(Batches, EndAnEpochShortAndAreAveragedOverTheirOwnSize) {
  EXPECT_THAT(batches_taken(7, {"order=cyclic", "batch=3"}, 1, 5), ElementsAre(1, 4, 6, 1, 4));
  EXPECT_THAT(batches_taken(7, {"order=once", "batch=100"}, 1, 2), ElementsAre(3, 3));
  EXPECT_THAT(batches_taken(7, {"batch=all"}, 1, 2), ElementsAre(3, 3));
}

TEST(Batches, OfEverySizeSeeOneStreamOfSamples) {
  const std::vector<double> of_one =
      replay(study_of({"gradient=z", "observe=g", "steps=5"}), {4}).observables[0].values;
  const std::vector<double> swept =
      replay(study_of({"gradient=z", "observe=g", "steps=1", "sweep=batch=1,3"}), {4}).observables[0].values;
  EXPECT_THAT(swept, ElementsAre(of_one[0], of_one[1], (of_one[0] + of_one[1] + of_one[2]) / 3,
                                 (of_one[3] + of_one[4] + of_one[5]) / 3));
  const std::vector<double> rows = batches_taken(1000, {}, 1, 4);
  EXPECT_THAT(batches_taken(1000, {"batch=2"}, 1, 2), ElementsAre((rows[0] + rows[1]) / 2, (rows[2] + rows[3]) / 2));
}

TEST(Batches, LeaveAdditiveNoiseAlone) {
  const Result result =
      simulate(with_rows({0, 0}, {"gradient=c", "batch=16", "noise=2", "observe=g", "steps=0", "trajectories=1e5"}));
  EXPECT_NEAR(result["g"].var[0], 4, 0.1);
  EXPECT_FALSE(simulate(with_rows({0, 0}, {"gradient=c", "trajectories=1"})).study.noise.is_set());
}

TEST(Batches, AreThoseOfTheStepInARuleAndAllRowsWhenObserved) {
  const Result result = simulate(with_rows(
      {1, 3}, {"loss=(x-c)^2/2", "order=cyclic", "x0=0", "state=m=0", "update=m = loss; x += 1 + 0*g(x+1)", "steps=1",
               "trajectories=1", "observe=m", "observe=loss", "observe=grad", "observe=g", "observe=g(5)"}));
  std::vector<double> last;
  for (const Series& series : result.observables) last.push_back(series.mean[1]);
  EXPECT_THAT(last, ElementsAre(0.5, 1, -1, -2, 2));
}

TEST(Batches, LeaveAParamOfThatNameAlone) {
  const Result swept = simulate(study_of({"gradient=x+z/sqrt(batch)", "sweep=batch=4", "trajectories=10"}));
  EXPECT_EQ(swept["x"].mean, simulate(study_of({"gradient=x+z/sqrt(k)", "param=k=4", "trajectories=10"}))["x"].mean);
}

TEST(StoredData, IsAChecksumThatMergesAndLoadsWithoutIt) {
  const Folder folder;
  Study study =
      with_rows({1, 2, 3.25}, {"loss=(x-c)^2", "batch=2", "order=reshuffle", "trajectories=9", "precision=single"});
  for (const int shard : {0, 1}) simulate_shard(study, {shard, 2}, folder / fmt::format("{}.json", shard));
  const Result merged = merge({folder / "0.json", folder / "1.json"});
  EXPECT_EQ(bytes_of(merged), bytes_of(simulate(study)));
  EXPECT_THAT(study_to_json(study), testing::HasSubstr(R"("data":{"c":{"shape":[3],"checksum":)"));
  save(merged, folder / "result.json");
  const Result loaded = load(folder / "result.json");
  EXPECT_EQ(bytes_of(loaded), bytes_of(merged));
  EXPECT_REFUSED(simulate(loaded.study), "set data again");

  simulate(study, {.checkpoint = folder / "state"});
  study.data.at("c") = std::vector<double>{1, 2, 3.5};
  EXPECT_REFUSED(simulate(study, {.checkpoint = folder / "state"}), "another study, in which data is");
}

TEST(DataMistakes, AreNamed) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{"loss=x^2"}, "data c is in neither the loss nor the gradient"},
      {{}, "data needs a loss or a gradient"},
      {{"loss=c*x", "observe=c"}, "c is a row of data, which only the loss or the gradient can use"},
      {{"loss=c*x", "batch=2.5"}, "batch is 2.5; it must be a whole number"},
      {{"loss=c*x", "sweep=batch=1,0"}, "batch is 0"},
      {{"loss=c*x", "batch=[1,2]"}, "must be one number"},
      {{"loss=c*x", "batch=all", "order=once"}, "has no order"},
      {{"loss=c*x", "batch=1e6", "steps=1e5"}, "at most 17178 with batches of 1000000"},
      {{"loss=c*x", "param=c=1"}, "data cannot name 'c'"},
      {{"loss=c*x", "order=once", "stop=far=x>9", "rare=far"}, "order must be replace"}};
  for (const auto& mistake : mistakes) EXPECT_REFUSED(simulate(with_rows({1, 2}, mistake.first)), mistake.second);
  EXPECT_REFUSED(simulate(study_of({"batch=4"})), "batch applies only to a loss or a gradient that uses data, z or u");
  EXPECT_REFUSED(simulate(study_of({"order=once"})), "order applies only to a study with data");
  EXPECT_REFUSED(simulate({.loss = "a*b*x", .data = {{"a", test_matrix(2, 1)}, {"b", test_matrix(3, 1)}}}),
                 "data a has 2 rows, and b has 3");
  EXPECT_REFUSED(Array(std::vector<double>{1, 2, 3, NAN}, {2, 2}), "row 1, column 1, counted from 0, is nan");
  EXPECT_REFUSED(Array(std::vector<double>{1, 2, 3}, {2, 2}), "it has 3 numbers, and its shape is 2 x 2");
}

}  // namespace
}  // namespace jostle::test
