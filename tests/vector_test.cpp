// Long vectors: known answers, the order of their sums, their agreement with short ones, and their mistakes.
#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <regex>

#include "host/api/conclude.hpp"
#include "host/backends/cuda/launch_shape.hpp"
#include "host/plan/plan.hpp"
#include "host/run/worker_pool.hpp"
#include "jostle/model/noise.hpp"
#include "tests/support/vector_studies.hpp"

namespace jostle::test {
namespace {

using testing::ElementsAre;

JOSTLE_ON_EVERY_BACK_END(Vectors);

std::vector<double> last_means(const Study& study) {
  std::vector<double> means;
  for (const Series& series : simulate(study).observables) means.push_back(series.mean.back());
  return means;
}

Study at_start(std::vector<std::string> options) {
  options.insert(options.begin(), {"steps=0", "trajectories=1", "noise=0"});
  return study_of(options);
}

std::vector<double> final_x(const Study& study) { return simulate(study, {.keep_final = true}).final.value().x; }

TEST(KnownVectors, PowerLawHasItsRisk) {
  const Result result =
      simulate(study_of({"dimensions=256", "param=s=(i+1)^-0.7", "x0=s", "loss=dot(s*z[:],x)^2/2", "lr=0.1", "beta=0",
                         "observe=risk=sum((s*x)^2)/2", "steps=1e4", "record_every=10", "trajectories=256"}));
  for (const auto& [step, risk] :
       {std::pair(10, 0.161313945), {100, 8.86433141e-3}, {1000, 4.64247705e-4}, {10000, 1.41492747e-5}})
    expect_mean(result["risk"], step / 10, risk);
}

TEST(KnownVectors, NoisyQuadraticHasItsLossExactlyAndInASample) {
  const Study study = study_of({"dimensions=1e4", "param=h=1/(i+1)", "curvature=h", "noise=sqrt(h/4096)", "x0=z[:]",
                                "lr=1", "steps=1000", "record_every=10", "trajectories=32"});
  const Result closed = exact(study);
  const Result sample = simulate(study);
  for (const auto& [step, loss] : {std::pair(10, 2.288591724), {100, 0.633030994}, {1000, 0.030373838}}) {
    EXPECT_NEAR(closed["loss"].mean[step / 10], loss, 1e-9);
    EXPECT_NEAR(sample["loss"].mean[step / 10], loss, 4 * closed["loss"].sem[step / 10]);
  }
  EXPECT_EQ(sample.observables.back().name, "speed");
}

TEST(KnownVectors, AnticorrelatedNoiseFindsTheWideEndOfAValley) {
  const Result result =
      simulate(study_of({"dimensions=101", "x0=sqrt(0.1)*(i>0)", "loss=x[0]^2*sum(x[1:]^2)/2", "lr=0.02", "state=old=0",
                         "sweep=c=0,1", "update=k = 0.05*z[:]; x += -lr*g + k - c*old; old = k",
                         "observe=width=sum(x[1:]^2)", "steps=1000", "record_every=1000", "trajectories=512"}));
  expect_mean(result["width"], 1, 96.37, 0.14);
  expect_mean(result["width"], 3, 9.196, 0.007);
}

TEST(KnownVectors, LocalSgdDriftsToTheFlatSide) {
  const Result result = simulate(study_of({"dimensions=64", "x0=0", "gradient=if(x>0,x,x/2)+sign(u[:]-0.5)", "lr=0.1",
                                           "update=x -= lr*g; x = if(mod(t+1,32)==0, mean(x), x)", "observe=mean(x)",
                                           "steps=320", "record_every=320", "trajectories=4096"}));
  expect_mean(result["mean(x)"], 1, -0.0707, 0.0004);
}

TEST(Vectors, DrawFromTheStreamsOfTheirCoordinates) {
  const std::vector<double> x = final_x(at_start({"dimensions=70000", "x0=z[:]", "seed=5", "first_trajectory=9"}));
  for (const model::u32 c : {0, 255, 256, 69'999}) {
    const model::Words words = model::random_words(5, 9, (c / 256) << 16 | 7 << 8 | c % 256, 0);
    EXPECT_EQ(x[c], model::draw_block<double>(model::Law::normal, words).at[0]);
  }
}

double sum_as_defined(const std::vector<double>& a, const std::vector<double>& b) {
  std::vector<double> runs;
  for (std::size_t first = 0; first < a.size(); first += 1024) {
    std::array<double, 32> sums{};
    for (std::size_t j = first; j < std::min(first + 1024, a.size()); ++j)
      sums.at(j % 32) = std::fma(a[j], b[j], sums.at(j % 32));
    for (const int half : {16, 8, 4, 2, 1})
      std::transform(sums.begin(), sums.begin() + half, sums.begin() + half, sums.begin(), std::plus{});
    runs.push_back(sums[0]);
  }
  return runs.size() == 1 ? runs[0] : sum_as_defined(runs, std::vector(runs.size(), 1.0));
}

TEST_P(Vectors, AreSummedInTheDefinedOrder) {
  for (const int length : {17, 63, 1024, 1025, 40'001}) {
    const Result result = run(
        at_start({fmt::format("dimensions={}", length), "x0=z[:]*10^(8*u[:])", "observe=sum(x)", "observe=dot(x,x)"}),
        {.keep_final = true});
    const std::vector<double>& x = result.final.value().x;
    EXPECT_EQ(result["sum(x)"].mean[0], sum_as_defined(x, std::vector(length, 1.0)));
    EXPECT_EQ(result["dot(x,x)"].mean[0], sum_as_defined(x, x));
  }
}

TEST_P(Vectors, OfRandomStudiesEqualReference) {
  if (is_second_emulator_of_short_run()) GTEST_SKIP() << "slow";
  const int studies =
      (GetParam().ends_with("emulator") ? 4 : (GetParam() == "cuda" ? 30 : 120)) * (is_long_run() ? 8 : 1);
  std::mt19937_64 random(GetParam().size());
  for (int i = 0; i < studies; ++i) {
    const Study study = random_vector_study(random);
    const Execution execution{.keep_final = i % 2 == 0};
    ASSERT_EQ(bytes_of(run(study, execution)), bytes_of(reference(study, execution))) << study_to_json(study);
  }
}

TEST_P(Vectors, WhoseCoordinatesNeverMeetEqualReference) {
  const Study study = study_of({"dimensions=9001", "curvature=1/(1+i)", "lr=0.1/(1+t)", "steps=41", "record_every=19",
                                "trajectories=2", "sweep=beta=0,0.9"});
  EXPECT_EQ(bytes_of(run(study, {.keep_final = true})), bytes_of(reference(study, {.keep_final = true})));
}

TEST_P(Vectors, EstimateARareExitAsReferenceDoes) {
  if (GetParam().ends_with("emulator") || (GetParam() == "cuda" && !is_long_run())) GTEST_SKIP() << "too many walkers";
  const Study study = study_of({"dimensions=17", "x0=0", "beta=0", "noise=1+t/9", "stop=far=sum(x)>2", "rare=far",
                                "steps=4", "trajectories=32768"});
  const Result result = run(study);
  EXPECT_GT(result.exits[0].probability[0], 0);
  EXPECT_EQ(bytes_of(result), bytes_of(reference(study)));
}

TEST(Vectors, MoveEachCoordinateAsAShortVectorWould) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 60; ++i) {
    Study study = study_of({"loss=sum(x^2+" + random_expression(random, {"x", "i", "t", "z[:]"}, 3, false) + ")",
                            "x0=sin(i)+u[:]", "noise=0.3", "steps=9", "trajectories=1", "dimensions=16",
                            pick<std::string>(random, {"optimizer=momentum", "optimizer=adamw", "optimizer=baoab"})});
    const std::vector<double> of_short = final_x(study);
    study.dimensions = pick<int>(random, {17, 33, 255, 1031});
    const std::vector<double> of_long = final_x(study);
    // Where i is a vector of numbers, the order of a product's factors may differ.
    for (std::size_t j = 0; j < of_short.size(); ++j)
      ASSERT_NEAR(of_long[j], of_short[j], 1e-9 * (1 + std::abs(of_short[j]))) << study.loss;
  }
}

TEST(Vectors, HaveTheValuesOfTheirEntriesWrittenOut) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 40; ++i) {
    const int length = pick<int>(random, {15, 17, 32, 33, 65});
    const std::string term = random_expression(random, {"X", "H", "R"}, 2, false) + "+X";
    const auto spelt = [&](const std::string& x, const std::string& h, const std::string& rolled) {
      return std::regex_replace(std::regex_replace(std::regex_replace(term, std::regex("X"), x), std::regex("H"), h),
                                std::regex("R"), rolled);
    };
    std::string written_out = "0";
    for (int j = 0; j < length; ++j)
      written_out += "+" + spelt(fmt::format("x[{}]", j), fmt::format("h[{}]", j),
                                 fmt::format("x[{}]", (j + length - 2) % length));
    Study study = at_start({fmt::format("dimensions={}", length), "x0=z[:]",
                            "observe=a1=sum(" + spelt("x", "h", "roll(x,2)") + ")", "observe=a2=" + written_out});
    add_arrays(study, 1);
    const std::vector<double> sums = last_means(study);
    ASSERT_NEAR(sums[0], sums[1], 1e-11 * (length + std::abs(sums[1]))) << term;
  }
}

TEST(Vectors, HaveGradientsThatAgreeWithDifferences) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 150; ++i) {
    const int length = pick<int>(random, {3, 16, 17, 47, 1030});
    Study study =
        at_start({fmt::format("dimensions={}", length), "x0=z[:]/2", "loss=" + random_vector_loss(random, length, true),
                  "param=e=cos(3*i)", "observe=dot(grad,e)", "observe=(loss(x+1e-6*e)-loss(x-1e-6*e))/2e-6"});
    add_arrays(study, pick<int>(random, {4, 21}));
    const std::vector<double> slopes = last_means(study);
    ASSERT_NEAR(slopes[0], slopes[1], 1e-5 * (1 + std::abs(slopes[1]))) << study.loss;
  }
}

TEST(Vectors, HaveGradientsWhereANaiveOneIsUndefined) {
  const auto gradient_norm = [](const std::string& loss, const std::string& x0) {
    return last_means(at_start({"dimensions=25", "loss=" + loss, "x0=" + x0, "observe=norm(grad)"}))[0];
  };
  EXPECT_EQ(gradient_norm("norm(x)", "0"), 0);
  EXPECT_EQ(gradient_norm("sum(if(x>0,sqrt(x),0))", "-1"), 0);
  EXPECT_EQ(gradient_norm("if(min(x)>0,sum(sqrt(x)),sum(x))", "-1"), 5);
  EXPECT_DOUBLE_EQ(gradient_norm("max(x)", "1"), 0.2);
  EXPECT_DOUBLE_EQ(gradient_norm("log(sum(exp(x)))", "5000"), 0.2);
  EXPECT_DOUBLE_EQ(last_means(at_start({"dimensions=25", "x0=1e200", "observe=norm(x)"}))[0], 5e200);
}

TEST(Vectors, MultiplyMatricesOfAnyShape) {
  for (const auto& [rows, columns] : {std::pair(3, 2), {3, 20}, {20, 3}, {21, 1030}}) {
    Study study = at_start({"x0=i", "observe=(A@x)@(A@x)", "observe=dot((A@x)@A,x)"});
    const Array matrix = test_matrix(rows, columns);
    study.param["A"] = matrix;
    double squares = 0;
    for (int row = 0; row < rows; ++row) {
      double entry = 0;
      for (int j = 0; j < columns; ++j) entry += matrix.values()[row * columns + j] * j;
      squares += entry * entry;
    }
    EXPECT_THAT(last_means(study), testing::Each(testing::DoubleNear(squares, 1e-11 * squares)));
  }
}

TEST(Vectors, TakeTheirLengthFromWhatXMeets) {
  const auto dimensions = [](const std::vector<std::string>& options) {
    return make_plan(study_of(options)).recording.dimensions;
  };
  EXPECT_EQ(dimensions({"param=s=[1,2,3]", "x0=2*s"}), 3);
  EXPECT_EQ(dimensions({"param=A=[[1,2,3],[4,5,6]]", "param=b=[1,2]", "loss=sum((A@x-b)^2)"}), 3);
  EXPECT_EQ(dimensions({"param=s=[1,2,3]", "loss=sum(s)*x^2"}), 1);
  EXPECT_EQ(dimensions({"param=s=[1,2,3]", "update=k = s*g; x -= k"}), 3);
  EXPECT_EQ(dimensions({"loss=dot(x[0:30],x[30:60])"}), 60);
  EXPECT_EQ(dimensions({"loss=dot(x,z[:40])"}), 40);
  EXPECT_EQ(dimensions({"param=s=[1,2,3]", "loss=(dot(s,x[1:])+x[0])^2"}), 4);
  EXPECT_EQ(dimensions({"param=s=[1,2,3]", "loss=(dot(x[:-1],s)+x[-1])^2"}), 4);
  EXPECT_EQ(dimensions({"param=s=[1,2,3]", "loss=dot(s[1:],x)"}), 2);
  EXPECT_EQ(dimensions({"loss=sum(x[:20]*x[20:])"}), 40);
  EXPECT_EQ(dimensions({"param=A=[[1,2,3],[4,5,6]]", "loss=sum((A@x[2:])^2)"}), 5);
  EXPECT_EQ(dimensions({"param=A=[[1],[2],[3]]", "loss=sum((A@x)^2)"}), 1);
  EXPECT_EQ(dimensions({"param=A=[[1],[2],[3]]", "loss=sum((A*x)^2)"}), 3);
  EXPECT_EQ(dimensions({"param=A=[[1,2,3]]", "gradient=(A@x-1)@A"}), 3);
  EXPECT_EQ(dimensions({"param=i=2", "loss=i*x^2"}), 1);
  EXPECT_EQ(dimensions({"sweep=i=1,2", "loss=i*x^2"}), 1);
  EXPECT_REFUSED(dimensions({"param=h=1/(i+1)", "loss=sum(h*x^2)"}), "give dimensions");
}

TEST(Vectors, HaveATapeAndAKernelThatDoNotGrow) {
  const auto sizes = [](const std::string& length) {
    const Plan plan =
        make_plan(study_of({"dimensions=" + length, "optimizer=adam", "loss=dot(z[:]/(i+1),x)^2+norm(x-roll(x,1))"}));
    return std::pair(plan.recording.nodes.size(),
                     std::ranges::count(cuda::source_for(plan, {.multiprocessors = 132}, false), '\n'));
  };
  EXPECT_EQ(sizes("17").first, sizes("1048576").first);
  EXPECT_EQ(sizes("100000"), sizes("1048576"));
}

TEST(Vectors, HaveTheExactMomentsOfShortOnes) {
  for (const std::string rule : {"optimizer=nesterov", "optimizer=baoab", "update=x -= lr*g/(1+t) + u[:]/9"}) {
    Study study = study_of({"dimensions=16", "curvature=1+i/9", "x0=1+z[:]/2", "noise=0.4", rule, "steps=20",
                            "observe=x[3]", "observe=sum((i<16)*(x-1)^2+(i<16)*x)"});
    const Result of_short = exact(study);
    study.dimensions = 40;
    const Result of_long = exact(study);
    for (std::size_t i = 0; i < 2; ++i) {
      EXPECT_THAT(of_long.observables[i].mean,
                  testing::Pointwise(testing::DoubleNear(1e-11), of_short.observables[i].mean));
      EXPECT_THAT(of_long.observables[i].var,
                  testing::Pointwise(testing::NanSensitiveDoubleNear(1e-11), of_short.observables[i].var));
    }
  }
  EXPECT_REFUSED(exact(study_of({"dimensions=40", "loss=sum((x-roll(x,1))^2)"})),
                 "each coordinate must move on its own");
  EXPECT_REFUSED(exact(study_of({"dimensions=40", "observe=mean(x)^2"})), "must not multiply two of them");
  EXPECT_REFUSED(exact(study_of({"dimensions=40", "update=x -= lr*g + z[0]"})), "each coordinate must move on its own");
}

TEST(Vectors, HaveTheExactMomentsOfTheirSlices) {
  const auto moments = [](const std::string& rule, const std::string& observed) {
    const Result result = exact(study_of(
        {"dimensions=40", "curvature=1+i/9", "x0=1+z[:]/2", "steps=9", "update=" + rule, "observe=o=" + observed}));
    return std::vector{result["o"].mean.back(), result["o"].var.back()};
  };
  const auto near = [](const std::vector<double>& expected) {
    return testing::Pointwise(testing::DoubleNear(1e-11), expected);
  };
  EXPECT_THAT(moments("x[2:5] -= g[2:5]/9", "sum(x[:4]^2)+x[-1]^2"),
              near(moments("x -= (i>=2 and i<5)*g/9", "sum((i<4 or i==39)*x^2)")));
  EXPECT_THAT(moments("x[3:30] -= g[3:30]/9", "sum(x[10:]^2)"),
              near(moments("x -= (i>=3 and i<30)*g/9", "sum((i>=10)*x^2)")));
  for (const char* rule : {"x[2] -= g[3]", "x[1:] -= g[:-1]", "x -= g[0]", "x[:20] -= g[0]"})
    EXPECT_REFUSED(moments(rule, "sum(x)"), "each coordinate must move on its own");
  EXPECT_REFUSED(moments("x -= g/9", "x[3]*x[4]"), "must not multiply two of them");
}

TEST(Vectors, DivideIntoShardsOfSingleTrajectories) {
  const Folder folder;
  for (const std::string precision : {"double", "single"}) {
    const Study study =
        study_of({"dimensions=100", "trajectories=20", "average=norm(x)", "quantiles=0.5", "precision=" + precision});
    std::vector<std::filesystem::path> parts;
    for (int shard = 0; shard < 10; ++shard) {
      parts.push_back(folder / fmt::format("{}.json", shard));
      EXPECT_EQ(simulate_shard(study, {shard, 10}, parts.back()).trajectories, 2);
    }
    EXPECT_EQ(bytes_of(merge(parts)), bytes_of(simulate(study)));
  }
}

TEST(Vectors, KeepTheirRowsWhenATaskIsSplitPartWay) {
  const Study study = study_of({"dimensions=17", "trajectories=600", "steps=9", "precision=single"});
  const Plan plan = make_plan(study);
  Task task{{0, 1}, Subtree::around(plan.trajectories, 0), 4, {}, {Tally(plan)}};
  const std::unique_ptr<Runner> runner = cpu::best_target().make_runner(plan);
  runner->run({task.cells, plan.trajectories, {0, 4}, true}, task.tallies, {});
  task.state = runner->state();
  Ledger ledger{Forest(plan)};
  while (task.trajectories(plan).size() > 1) ledger.pending.push_back(task.split_trajectories(plan));
  ledger.pending.push_back(std::move(task));
  WorkerPool(plan).work(runners_on_target({plan, 0}, 1, cpu::best_target()).all, ledger, [] { return true; });
  EXPECT_EQ(bytes_of(summarise(plan, ledger.done)), bytes_of(reference(study)));
}

TEST(Vectors, AreReplayedAsTheyRan) {
  const Study study = study_of({"dimensions=300", "trajectories=1", "first_trajectory=1000", "stop=x[0]<0"});
  const Result result = simulate(study);
  const Paths paths = replay(study, {3, 1000});
  EXPECT_EQ(paths.stop_step[1], result.passage.value().restricted_mean[0]);
  EXPECT_EQ(paths.observables[0].values[paths.steps.size() + 2], result["loss"].mean[2]);
}

TEST(Vectors, AreStoredWholeAsParams) {
  const Folder folder;
  Study study = study_of({"param=s=1/(i+1)", "loss=sum((A@(s*x))^2)+dot(b,x)", "trajectories=3", "steps=2"});
  study.param["A"] = test_matrix(3, 20);
  study.param["b"] = test_matrix(20, 1);
  const Result result = simulate(study);
  save(result, folder / "result.json");
  EXPECT_EQ(bytes_of(simulate(load(folder / "result.json").study)), bytes_of(result));
}

TEST(Vectors, ThatDivergeAreCountedAndNoted) {
  const Result result = simulate(study_of({"dimensions=50", "curvature=if(i==49,1e100,1)", "trajectories=7"}));
  EXPECT_THAT(result.diverged, ElementsAre(7));
  EXPECT_THAT(result.notes[0], testing::HasSubstr("the first at step 4"));
}

TEST(VectorMistakes, AreNamedWithTheirPlace) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{"dimensions=40", "loss=sum(x*x[1:])"},
       "column 6: * needs vectors of one length, and these have 40 and 39 entries"},
      {{"dimensions=4", "param=s=[1,2,3]", "loss=dot(s,x)"}, "these have 3 and 4 entries"},
      {{"dimensions=40", "param=A=[[1,2],[3,4]]", "loss=sum(A@x)"},
       "column 6: the matrix has 2 columns, and the vector has 40"},
      {{"param=A=[[1,2],[3,4]]", "loss=sum(A*x)"}, "column 5: a matrix only multiplies a vector"},
      {{"param=A=[[1,2],[3]]"}, "row 1 of the matrix has 1 numbers, and row 0 has 2"},
      {{"dimensions=40", "update=x = g[1:]"}, "40 entries are needed here, and this has 39"},
      {{"dimensions=40", "update=x[3:9] = g[1:]"}, "6 entries are needed here, and this has 39"},
      {{"dimensions=40", "observe=v[30:50]"}, "the last index of v is 39"},
      {{"dimensions=40", "observe=v[5:5]"}, "this slice of v is empty"},
      {{"dimensions=40", "loss=sum(z*x)"}, "write z[:]"},
      {{"dimensions=40", "loss=sum(roll(x,t))"}, "whole number that is written out"},
      {{"dimensions=400", "observe=x"}, "take a slice or a norm"},
      {{"dimensions=40", "lr=1-i/20"}, "lr is -0.95"},
      {{"dimensions=40", "param=h=1/i", "curvature=h"}, "param h is inf"},
      {{"dimensions=3", "param=p=q+i", "param=q=p", "curvature=p"}, "the params go round in a circle"},
      {{"param=p=i", "sweep=p=1,2", "curvature=p"}, "p is swept, and is also an array"},
      {{"dimensions=3000", "stop=far=x[0]>9", "rare=far"}, "at most 4096 numbers"},
      {{"dimensions=1048577"}, "1048576"},
      {{"loss=x[1048576]"}, "the limit is 1048576 coordinates"}};
  for (const auto& mistake : mistakes) EXPECT_REFUSED(simulate(study_of(mistake.first)), mistake.second);
}

}  // namespace
}  // namespace jostle::test
