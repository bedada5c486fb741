// A figure that should not be trusted says so, and a note is never false.
#include <fmt/format.h>

#include <cmath>

#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::vector<std::string> notes_of(std::vector<std::string> options) {
  options.insert(options.begin(), "trajectories=1e4");
  return simulate(study_of(options)).notes;
}

TEST(Notes, GiveTheFirstStepOfADivergenceWhateverIsRecorded) {
  Study study =
      study_of({"loss=(x^2-1)^2/4", "x0=1", "sweep=lr=0.01,0.3,0.31", "noise=0.6", "steps=200", "trajectories=1000"});
  const Paths paths = replay(study, parse_indices("0:1000"));
  std::size_t first = 200;
  for (std::size_t i = 0; i < paths["x"].size(); ++i) {
    if (!std::isfinite(paths["x"][i]) || !std::isfinite(paths["v"][i])) first = std::min(first, i % 201);
  }
  study.record_every = 100;
  study.observe = {{"loss"}};
  EXPECT_THAT(simulate(study).notes,
              ElementsAre(AllOf(HasSubstr(fmt::format("in 2 of 3 cells, the first at step {}.", first)),
                                Not(HasSubstr("gradient")))));
}

TEST(Notes, SayWhenTheGradientWasNanAtAFiniteX) {
  EXPECT_THAT(notes_of({"loss=sqrt(x)", "x0=0.01", "noise=0"}),
              ElementsAre(HasSubstr("the first at step 2. The gradient was NaN at a finite x, -0.24,")));
}

TEST(Notes, GiveTheShareThatWasAveraged) {
  const Result result = simulate({.trajectories = 10'000, .stop = "x<-3", .average = {{"x"}}});
  EXPECT_THAT(result.notes, Contains(HasSubstr(fmt::format("never stopped: {} of 10000", result.count.back()))));
}

TEST(Notes, TellWhenAFewTrajectoriesCarryAMean) {
  EXPECT_THAT(notes_of({"gradient=(0.5+3*z)*x", "lr=0.3", "beta=0", "steps=200", "observe=x^2"}),
              ElementsAre(HasSubstr("A few trajectories carry the mean of x^2")));
  EXPECT_THAT(notes_of({"observe=x", "observe=x^2", "observe=loss", "observe=abs(v)", "observe=x>0", "observe=t>99",
                        "average=x^2"}),
              IsEmpty());
}

TEST(Notes, BoundAProbabilityThatHadNoHit) {
  for (const char* option : {"observe=x>6", "observe=if(x<6,1,0)", "average=x>6 and v>0", "stop=x>6"})
    EXPECT_THAT(notes_of({option}), ElementsAre(HasSubstr("below 3 / 10000 = 0.0003"))) << option;
}

TEST(Notes, TellOfOneCoarseQuantile) {
  EXPECT_THAT(
      notes_of({"loss=(x-100.06)^2", "x0=100.06", "distribution=stable", "alpha=1.2", "noise=0.05", "quantiles=0.5"}),
      Contains(HasSubstr("quantiles of x are rounded by up to 0.062")));
  EXPECT_THAT(notes_of({"quantiles=0,0.5,1", "observe=x", "observe=x>-0.6"}), IsEmpty());
}

TEST(Notes, ClaimHeavyTailsOnlyWhereTheyReach) {
  const auto with_cauchy_noise = [](std::vector<std::string> options) {
    options.insert(options.end(), {"distribution=student", "dof=1"});
    return notes_of(options);
  };
  EXPECT_THAT(with_cauchy_noise({"clip=1"}), IsEmpty());
  EXPECT_THAT(with_cauchy_noise({"optimizer=adam", "observe=x"}), IsEmpty());
  EXPECT_THAT(with_cauchy_noise({"observe=tanh(x)", "observe=x", "bounds=-5:5"}), IsEmpty());
  EXPECT_THAT(with_cauchy_noise({"optimizer=adam"}), ElementsAre(HasSubstr("and v may have none")));
  EXPECT_THAT(with_cauchy_noise({"sweep=clip=1,inf"}), ElementsAre(HasSubstr("and x, v may have none")));
}

TEST(Notes, TellOfRoundingThatNoObservableShows) {
  EXPECT_THAT(
      notes_of({"precision=single", "trajectories=10", "lr=1e-4", "loss=(x-1e4)^2", "steps=20000", "observe=v"}),
      ElementsAre(HasSubstr("swamps the updates of x")));
  EXPECT_THAT(notes_of({"precision=single", "optimizer=adamw", "lr=1e-3", "weight_decay=1e-5"}),
              ElementsAre(HasSubstr("swamps the weight decay")));
  EXPECT_THAT(notes_of({"precision=single", "optimizer=adamw", "observe=v"}), IsEmpty());
}

}  // namespace
}  // namespace jostle::test
