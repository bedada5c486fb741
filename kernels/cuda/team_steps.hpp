// The body of a kernel for a program with long vectors or batches: each team takes one survivor through the slice.
//
// A Model is the program's passes as C++, which team_source.cpp prints: its buffers, and for_each_number, start,
// quiet_sinks, quiet_update, recorded_sinks, recorded_update and, where coordinates never meet, run_quiet_ticks.
#pragma once

#include "jostle/model/sampling.hpp"
#include "kernels/cuda/stored_draws.hpp"
#include "kernels/cuda/team.hpp"

namespace jostle::cuda {

static JOSTLE_DEVICE u32 word_at(model::Words words, i64 number) {
  return (number & 2) == 0 ? ((number & 1) == 0 ? words.a : words.b) : ((number & 1) == 0 ? words.c : words.d);
}

/// Where a team is in its work, and what its passes read beside their buffers.
template <int kSize, class Real, bool kSeedPerCell>
struct Position {
  const StepLaunch& launch;
  u64 trajectory;
  i64 cell;
  unsigned char *shared_memory, *global_memory;
  u64 own_seed = 0;
  i64 tick = 0, timed_row = 0;
  /// Each lane holds the row of one of the samples from this one on.
  i64 first_sample_with_row = -kWarpSize;
  u32 own_row = 0;

  [[nodiscard]] JOSTLE_DEVICE Real shared(int i) const { return reinterpret_cast<const Real*>(&launch.shared)[i]; }
  [[nodiscard]] JOSTLE_DEVICE Real per_cell(int i, int count) const {
    return static_cast<const Real*>(launch.per_cell)[cell * count + i];
  }
  [[nodiscard]] JOSTLE_DEVICE Real timed(int i, int count) const {
    return static_cast<const Real*>(launch.timed)[cell * launch.timed_cell_stride + timed_row * count + i];
  }
  [[nodiscard]] JOSTLE_DEVICE const Real* array(i64 first, i64 cell_stride) const {
    return static_cast<const Real*>(launch.arrays) + first + cell * cell_stride;
  }
  [[nodiscard]] JOSTLE_DEVICE const Real* matrix(i64 first) const {
    return static_cast<const Real*>(launch.matrices) + first;
  }

  [[nodiscard]] JOSTLE_DEVICE model::Words draw(model::Draw first_draw, int entry, u32 block) const {
    model::Words words{block, model::stream_after(first_draw.stream, entry), static_cast<u32>(trajectory),
                       static_cast<u32>(trajectory >> 32)};
    JOSTLE_UNROLL
    for (u32 round = 0; round < model::kPhiloxRounds; ++round)
      words =
          model::philox_round(words, kSeedPerCell ? model::key_of_round(own_seed, round) : launch.round_keys[round], 0);
    return as_stored(first_draw.law, words);
  }

  JOSTLE_DEVICE i64 row_of(model::Sampling sampling, i64 sample) {
    using Members = Team<kSize, Real>;
    if (static_cast<u64>(sample - first_sample_with_row) >= Members::kLanes) {
      first_sample_with_row = sample;
      own_row =
          model::row_of_sample(sampling, kSeedPerCell ? own_seed : launch.seed, trajectory, sample + Members::lane());
    }
    return kSize == 1 ? own_row
                      : from_member(Members::kLanes, own_row, static_cast<int>(sample - first_sample_with_row));
  }
};

/// Calls `step(i)` for each of these ticks that is the i-th of its block, after `draw(block)` for that block.
template <class Where, class Draw, class Step>
static JOSTLE_DEVICE void for_each_tick(Where& at, i64 from, i64 end, Draw draw, Step step) {
  const auto run_block = [&](u32 block, int first, int last) {
    draw(block);
    JOSTLE_UNROLL
    for (int i = 0; i < model::kStepsPerBlock; ++i) {
      at.timed_row = i64{block} * model::kStepsPerBlock + i - at.launch.first_tick;
      if (i >= first && i <= last) step(i);
    }
  };
  const auto first_block = static_cast<u32>(from / model::kStepsPerBlock);
  const auto last_block = static_cast<u32>((end - 1) / model::kStepsPerBlock);
  const auto last_step = static_cast<int>((end - 1) % model::kStepsPerBlock);
  run_block(first_block, static_cast<int>(from % model::kStepsPerBlock),
            first_block == last_block ? last_step : model::kStepsPerBlock);
  if (first_block == last_block) return;
  JOSTLE_NO_UNROLL
  for (u32 block = first_block + 1; block < last_block; ++block) run_block(block, 0, model::kStepsPerBlock);
  run_block(last_block, 0, last_step);
}

template <class Model>
class TeamRun {
  using Real = Model::Real;
  using Members = Team<Model::kTeam, Real>;

 public:
  JOSTLE_DEVICE TeamRun(const StepLaunch& launch, u32 team, unsigned char* shared_memory)
      : launch_(launch), at_{launch, 0, 0, shared_memory, launch.team_memory + team * Model::kGlobalBytes} {
    const u32 survivor = launch.survivors == nullptr ? team : launch.survivors[team];
    place_ = survivor % static_cast<u32>(launch.state.trajectories);
    at_.cell = survivor / static_cast<u32>(launch.state.trajectories);
    at_.trajectory = launch.first_trajectory + place_;
    at_.own_seed = model::derived_seed(launch.seed, static_cast<u32>(launch.first_cell + at_.cell));
  }

  JOSTLE_DEVICE void run() {
    begin();
    i64 row = launch_.next_row;
    for (i64 t = launch_.first_tick; t < launch_.end_tick && exit_ < 0;) {
      const i64 row_step = launch_.rows.step_of(row);
      const i64 quiet_end = row_step < launch_.end_tick ? row_step : launch_.end_tick;
      if (t == row_step) {
        tick<true>(t++, row++);
      } else if constexpr (Model::kRunsQuietTicks) {
        model_.run_quiet_ticks(at_, t, quiet_end);
        t = quiet_end;
      } else {
        while (t < quiet_end && exit_ < 0) tick<false>(t++, row);
      }
    }
    leave();
  }

 private:
  [[nodiscard]] JOSTLE_DEVICE double& stored(int slot) const { return launch_.state.at(at_.cell, slot, place_); }

  JOSTLE_DEVICE void begin() {
    if (launch_.fresh) {
      model_.start(at_);
    } else {
      model_.for_each_number(
          at_, [&](Real& value, int slot, bool /*is_watched*/, bool /*is_own*/) { value = stored(slot); });
    }
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kSums; ++i) sums_[i] = launch_.fresh ? 0 : stored(launch_.state.model_slots + i);
    // All have read the numbers before the first member saves them.
    Members::sync();
  }

  template <bool kHasRow>
  JOSTLE_DEVICE void tick(i64 t, i64 row) {
    at_.tick = t;
    at_.timed_row = model_.timed_row(t - launch_.first_tick);
    Real sinks[Model::kExits + Model::kSums + Model::kTraced + Model::kObservables];
    const Real* traced = sinks + Model::kExits + Model::kSums;
    kHasRow ? model_.recorded_sinks(at_, sinks) : model_.quiet_sinks(at_, sinks);
    JOSTLE_UNROLL
    for (int i = Model::kExits - 1; i >= 0; --i) exit_ = sinks[i] != 0 ? i : exit_;
    if (exit_ >= 0) return;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kSums; ++i) {
      if (t >= launch_.first_summed_tick) sums_[i] += sinks[Model::kExits + i];
    }
    if (Model::kTraced > 0 && t >= launch_.first_summed_tick && Members::member() == 0) {
      launch_.trace_sinks.take(
          at_.cell, t, place_, [&](int i) { return traced[i]; },
          [&](int counter) {
            increment(launch_.density_counters, static_cast<u32>(at_.cell * Model::kDensityCounters + counter));
          });
    }
    if (kHasRow && Members::member() == 0) record(row - launch_.first_row, traced + Model::kTraced);
    if (!kHasRow || t < launch_.rows.steps) kHasRow ? model_.recorded_update(at_) : model_.quiet_update(at_);
  }

  JOSTLE_DEVICE void record(i64 row, const Real* values) {
    const i64 cell_row = at_.cell * launch_.row_count + row;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kObservables; ++i) {
      launch_.values[(place_ * launch_.cells * launch_.row_count + cell_row) * Model::kObservables + i] =
          bits_of_value(values[i]);
      if constexpr (Model::kKeys)
        launch_.keys[(cell_row * Model::kObservables + i) * launch_.state.trajectories + place_] =
            model::ordered_key(values[i]);
    }
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kHistograms; ++i) {
      const HistogramLayout layout = Model::histogram(i);
      const int counter =
          model::counter_of(values[layout.observable], launch_.bin_ranges[at_.cell * Model::kHistograms + i],
                            layout.bins, layout.logarithmic);
      increment(launch_.counters, static_cast<u32>(cell_row * Model::kCounters + layout.offset + counter));
    }
  }

  JOSTLE_DEVICE void leave() {
    bool finite = true;
    model_.for_each_number(at_, [&](Real& value, int slot, bool is_watched, bool is_own) {
      finite = finite && (!is_watched || math::is_finite(value));
      if (launch_.keep_state && is_own) stored(slot) = value;
    });
    if constexpr (Model::kTeam > 1) finite = all_in_group(Model::kTeam, finite);
    if (Members::member() != 0) return;
    if (!finite && (exit_ >= 0 || launch_.end_tick > launch_.rows.steps))
      add_atomically(launch_.diverged + at_.cell, 1);
    if (Model::kExits > 0 && exit_ < 0) add_atomically(launch_.survivor_total, 1);
    if (!launch_.keep_state) return;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kSums; ++i) stored(launch_.state.model_slots + i) = sums_[i];
    launch_.state.set_stop(at_.cell, place_, exit_ < 0 ? StateTable::kRunning : static_cast<double>(at_.tick), exit_);
  }

  const StepLaunch& launch_;
  Model::Where at_;
  i64 place_;
  Model model_;
  double sums_[Model::kSums + 1];
  int exit_ = -1;
};

template <class Model>
static JOSTLE_DEVICE void run_teams(const StepLaunch& launch) {
  constexpr int kTeams = Model::kThreads / Model::kTeam;
  alignas(16) JOSTLE_SHARED unsigned char memory[kTeams * Model::kSharedBytes + 1];
  const u32 in_block = index_in_block() / Model::kTeam;
  const u32 team = block_index() * kTeams + in_block;
  if (team < launch.survivor_count) TeamRun<Model>(launch, team, memory + in_block * Model::kSharedBytes).run();
}

}  // namespace jostle::cuda
