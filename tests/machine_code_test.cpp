// The cpu back end's compiler, on tapes that no study would record.
#include <sys/mman.h>
#include <sys/prctl.h>

#include <fstream>
#include <limits>

#include "host/backends/cpu/targets.hpp"
#include "host/backends/reference/reference_runner.hpp"
#include "host/plan/plan.hpp"
#include "host/support/text.hpp"
#include "tests/support/helpers.hpp"

namespace jostle::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kSpecialValues[] = {0.0,   -0.0, 1,      -1,    0.5,    -1.5,      2.5,        2,
                                     1e300, 3e38, 5e-324, 1e-45, -1e-40, kInfinity, -kInfinity, kNan};

struct TapeShape {
  int nodes;
  /// How far back an operand may be. Far ones make many values live at once.
  int reach;
  bool has_calls;
};

constexpr int kShortTape = 100;

void replace_last_if_nan(std::vector<Node>& nodes, int other) {
  const int last = static_cast<int>(nodes.size()) - 1;
  const std::uint8_t depends = nodes[last].depends | nodes[other].depends;
  nodes.push_back({.op = Op::equal, .operands = {last, last, -1}, .depends = depends});
  nodes.push_back({.op = Op::select, .operands = {last + 1, last, other}, .depends = depends});
}

/// A study that has every kind of input, whose tick is then replaced.
Plan random_program(std::mt19937_64& random, TapeShape shape) {
  const char* x0 = pick(random, std::array{"x0=1", "x0=[1,2]", "x0=[1,2,3,4,5,6,7]"});
  Plan plan = make_plan(study_of({x0, "lr=0.1/(1+t)", "sweep=curvature=0,1", "steps=22", "burn_in=7", "average=sum(x)",
                                  pick(random, std::array{"noise=1", "noise=0.3"}),
                                  pick(random, std::array{"seed=1", "density=sum(x)=-2:2:41,sum(v)=0.01:9:30:log"}),
                                  pick(random, std::array{"record_every=1", "record_every=3", "record_every=22"}),
                                  pick(random, std::array{"precision=single", "precision=double"})}));
  std::vector<Node>& nodes = plan.nodes;
  std::vector<int> inputs;
  for (int i = 0; i < 6; ++i) nodes.push_back({.literal = pick(random, kSpecialValues)});
  for (int id = 0; id < std::ssize(nodes); ++id) {
    if (nodes[id].used().empty()) inputs.push_back(id);
  }
  const auto any_node = [&] {
    const auto back = static_cast<int>(random() % std::min<std::size_t>(shape.reach, nodes.size()));
    return random() % 4 == 0 ? pick(random, inputs) : static_cast<int>(nodes.size()) - 1 - back;
  };
  while (std::ssize(nodes) < shape.nodes + std::ssize(inputs)) {
    Node node{.op = static_cast<Op>(random() % model::kOperationCount)};
    const bool is_call = (node.op >= Op::exp && node.op <= Op::tanh) || (node.op >= Op::hypot && node.op < Op::less);
    if (is_call && (!shape.has_calls || random() % 4 != 0)) continue;
    for (int i = 0; i < model::operand_count(node.op); ++i) {
      node.operands.at(i) = any_node();
      node.depends |= nodes[node.operands.at(i)].depends;
    }
    if (!node.varies_by_trajectory()) continue;
    nodes.push_back(node);
    // NaN would soon fill a long tape, and hide every mistake.
    if (shape.nodes > kShortTape) replace_last_if_nan(nodes, pick(random, inputs));
  }
  for (Slot& slot : plan.slots) slot.next = any_node();
  for (int& observed : plan.observed) observed = any_node();
  for (int& traced : plan.traced) traced = any_node();
  plan.summed[0] = any_node();
  for (auto exits = random() % 2 * (1 + random() % 3); exits > 0; --exits) plan.exits.push_back(any_node());
  plan.sinks_use_draws = true;
  return plan;
}

/// With every NaN alike.
std::vector<std::uint64_t> bits_after_running(const Plan& plan, Runner& runner, std::uint64_t seed) {
  constexpr Span kTrajectories{256, 256 + 150};
  std::mt19937_64 random(seed);
  std::vector<double> state(plan.cells * plan.state_slots() * kTrajectories.size());
  const StateTable table = plan.state_table(state.data(), kTrajectories.size());
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    for (std::int64_t i = 0; i < kTrajectories.size(); ++i) {
      for (int slot = 0; slot < plan.state_size(); ++slot) {
        const double value = random() % 3 == 0 ? pick(random, kSpecialValues) : std::normal_distribution()(random);
        table.at(cell, slot, i) = plan.single ? static_cast<float>(value) : value;
      }
      table.set_running(cell, i);
    }
  }
  runner.set_state(state);
  std::vector tallies(plan.cells, Tally(plan));
  std::vector<std::uint64_t> bits;
  for (const Span ticks : {Span{1, 3}, Span{3, plan.ticks()}}) {
    std::vector<std::uint64_t> keys(plan.cells * plan.rows_in(ticks).size() * plan.observable_count() *
                                    kTrajectories.size());
    runner.run({{0, plan.cells}, kTrajectories, ticks, true}, tallies, keys);
    bits.insert(bits.end(), keys.begin(), keys.end());
    for (const double value : runner.state())
      bits.push_back(std::bit_cast<std::uint64_t>(std::isnan(value) ? kNan : value));
  }
  for (const Tally& tally : tallies) bits.append_range(tally.counters);
  return bits;
}

void expect_bits_of_reference(std::uint64_t seed, TapeShape shape) {
  std::mt19937_64 random(seed);
  const Plan plan = random_program(random, shape);
  const std::vector<std::uint64_t> expected = bits_after_running(plan, *make_reference_runner(plan), seed);
  for (const cpu::Target& target : cpu::supported_targets())
    ASSERT_TRUE(bits_after_running(plan, *target.make_runner(plan), seed) == expected)
        << target.name << ", seed " << seed;
}

TEST(MachineCode, OfShortRandomTapesEqualsReference) {
  for (int seed = 0; seed < (is_long_run() ? 20'000 : 800) && !HasFailure(); ++seed)
    expect_bits_of_reference(seed, {.nodes = 20 + seed % 50, .reach = 2 + seed % 13, .has_calls = seed % 3 == 0});
}

TEST(MachineCode, OfTapesThatSpillEqualsReference) {
  for (int seed = 0; seed < (is_long_run() ? 500 : 24) && !HasFailure(); ++seed)
    expect_bits_of_reference(seed, {.nodes = 1500, .reach = 20 << seed % 4, .has_calls = seed % 3 == 0});
}

TEST(MachineCode, OfTheLongestTapeEqualsReference) {
  expect_bits_of_reference(1, {.nodes = static_cast<int>(Tape::kMostNodes), .reach = 2000, .has_calls = is_long_run()});
}

/// A tile takes a shorter way through some functions if all of its values allow that.
TEST(Calls, GiveTheModelsBitsOnEitherSideOfTheirGuards) {
  const std::pair<const char*, std::vector<double>> limits[] = {
      {"exp(x)", {-745, -708, -700, -103, -87, -80, 0, 80, 88, 700, 709}},
      {"log(x)", {-1, 1e-310, 0x1p-1022, 1e-40, 0x1p-126, 1, 3e38, 1.7e308}},
      {"abs(x)^2.5+x^(t-1)+mod(x,-0.3)", {-2, 0, 1}}};
  for (const auto& [function, centres] : limits) {
    for (const double centre : centres) {
      for (const char* precision : {"precision=single", "precision=double"}) {
        const Study study = study_of({fmt::format("x0={}*(1+0.01*u)", centre), "lr=0", "steps=2", "trajectories=512",
                                      fmt::format("observe={}", function), "quantiles=0,0.5,1", precision});
        for (const cpu::Target& target : cpu::supported_targets()) {
          EXPECT_EQ(bytes_of(simulate_with(study, {}, OnEveryBackEnd::factory(target.name))),
                    bytes_of(reference(study)))
              << function << " near " << centre;
        }
      }
    }
  }
}

TEST(MachineCode, IsNeverWritableAndExecutable) {
  simulate(study_of({"loss=x^4", "trajectories=300"}), {.backend = Backend::cpu});
  std::ifstream maps("/proc/self/maps");
  int executable = 0;
  for (std::string line; std::getline(maps, line); executable += line.contains("r-xp") ? 1 : 0)
    EXPECT_THAT(line, testing::Not(testing::HasSubstr(" rwx")));
  EXPECT_GT(executable, 0);
}

TEST(MachineCode, IsNotNeededWhereMemoryMayNotBecomeExecutable) {
  // Linux 6.3 has this, as PR_SET_MDWE and PR_GET_MDWE.
  constexpr int kDenyWriteThenExecute = 65;
  if (prctl(kDenyWriteThenExecute + 1, 0, 0, 0, 0) < 0) GTEST_SKIP() << "this kernel cannot forbid it";
  const Study study = study_of({"loss=x^6+sin(x)/7", "x0=1", "stop=x<0.5", "average=x", "trajectories=300"});
  const auto run_when_forbidden = [&] {
    prctl(kDenyWriteThenExecute, 1, 0, 0, 0);
    void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool is_forbidden = mprotect(page, 1, PROT_READ | PROT_EXEC) != 0;
    const bool is_right = bytes_of(simulate(study, {.backend = Backend::cpu})) == bytes_of(reference(study));
    std::_Exit(is_forbidden && is_right ? 0 : 1);
  };
  EXPECT_EXIT(run_when_forbidden(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace jostle::test
