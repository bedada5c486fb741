#include "host/run/stage_runner.hpp"

#include <algorithm>

#include "host/study/limits.hpp"

namespace jostle {

std::uint64_t StageRunner::seed_of(const Walkers& walkers) const {
  return model::derived_seed(plan_.study.seed, static_cast<u32>(walkers.cell), static_cast<u32>(walkers.stage),
                             walkers.is_pilot);
}

void StageRunner::start(Walkers& walkers) {
  plan_.seed = seed_of(walkers);
  std::vector tallies{Tally(plan_)};
  runner_->run({{walkers.cell, walkers.cell + 1}, walkers.indices, {0, 0}, true}, tallies, {});
  walkers.state = runner_->state();
  const StateTable table = table_of(walkers);
  for (std::int64_t i = 0; i < table.trajectories; ++i)
    table.at(0, plan_.ancestor_slot, i) = static_cast<double>(i % kWalkers);
}

void StageRunner::set_level(Walkers& walkers, double level) const {
  const StateTable table = table_of(walkers);
  std::fill_n(&table.at(0, plan_.level_slot, 0), table.trajectories, level);
  std::fill_n(&table.at(0, plan_.best_slot, 0), table.trajectories, -math::infinity<double>());
}

bool StageRunner::run(Walkers& walkers, const std::function<bool()>& keep_going) {
  plan_.seed = seed_of(walkers);
  runner_->set_state(walkers.state);
  std::vector tallies{Tally(plan_)};
  SlicePacer pacer(plan_, runner_->budget(), 1, walkers.indices.size());
  std::int64_t tick = walkers.tick;
  std::int64_t survivors = 0;
  do {
    const Span ticks = pacer.next({tick, plan_.rows.steps});
    survivors = runner_->run({{walkers.cell, walkers.cell + 1}, walkers.indices, ticks, true}, tallies, {});
    pacer.note_survivors(ticks, survivors);
    tick = ticks.end;
  } while (survivors > 0 && tick < plan_.rows.steps && keep_going());
  // Not sooner, so that a card that fails leaves the walkers as they were.
  walkers.state = runner_->state();
  walkers.tick = tick;
  return survivors == 0 || tick == plan_.rows.steps;
}

std::vector<double> StageRunner::copy_those_that_passed(Walkers& walkers) const {
  const StateTable table = table_of(walkers);
  std::vector<double> shares;
  std::vector<std::int64_t> parents;
  std::vector<double> of_parents;
  for (std::int64_t first = 0; first < table.trajectories; first += kWalkers) {
    parents.clear();
    for (std::int64_t i = first; i < first + kWalkers; ++i) {
      const int exit = table.exit_taken(0, i);
      if (exit != plan_.level_exit && exit != plan_.rare_exit) continue;
      parents.push_back(i);
      // One that has taken the rare exit stays stopped, and so passes every later stage with no more steps.
      table.set_stop(0, i, exit == plan_.level_exit ? StateTable::kRunning : StagePlan::kFirstTick,
                     exit == plan_.level_exit ? -1 : exit);
    }
    shares.push_back(static_cast<double>(parents.size()) / kWalkers);
    if (parents.empty()) {
      std::fill_n(&table.at(0, table.stop_slot(), first), kWalkers, StagePlan::kFirstTick);
      continue;
    }
    // They take turns, from a random one, so each has the same expected number of children.
    const model::Words words = model::random_words(seed_of(walkers), walkers.indices.begin + first,
                                                   model::stream_of(model::Purpose::parents, 0), 0);
    const u64 draw = u64{words.b} << 32 | words.a;
    std::ranges::rotate(parents, parents.begin() + static_cast<std::ptrdiff_t>(draw % parents.size()));
    of_parents.resize(parents.size());
    for (int slot = 0; slot < table.slots(); ++slot) {
      std::ranges::transform(parents, of_parents.begin(), [&](std::int64_t i) { return table.at(0, slot, i); });
      for (std::int64_t child = 0; child < kWalkers; child += std::ssize(parents))
        std::copy_n(of_parents.begin(), std::min(std::ssize(parents), kWalkers - child),
                    &table.at(0, slot, first + child));
    }
  }
  ++walkers.stage;
  walkers.tick = StagePlan::kFirstTick;
  return shares;
}

}  // namespace jostle
