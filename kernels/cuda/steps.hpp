// The body of every simulation kernel. Trajectories live in a thread's registers, and threads meet only to reduce.
//
// A Model is a program as C++: the constants of ModelDefaults, and draw, start_draw, started, stops, summed, observed
// and updated. The kernels compiled ahead of time use momentum_model.hpp, and NVRTC gets one that kernel_source.cpp
// prints.
#pragma once

#include "jostle/model/noise.hpp"
#include "jostle/model/operations.hpp"
#include "kernels/cuda/warp_reducer.hpp"

namespace jostle::cuda {

using model::kStepsPerBlock;

/// C++ has no empty arrays.
template <class T, int kSize>
using Array = T[kSize > 0 ? kSize : 1];

/// One trajectory's inputs at one tick.
template <class Real>
struct Inputs {
  const Real *shared, *per_cell, *timed, *state, *draw, *functor;
};

struct ModelDefaults {
  static constexpr int kStartDraws = 0, kSums = 0, kTimed = 0, kHistograms = 0, kFunctorSize = 0;
  static constexpr bool kStop = false, kKeys = false, kSinksUseDraws = false;
  /// Which fast loops to compile: the one that has a row at every step, its last block, and the one between rows.
  static constexpr bool kRecordedLoop = true, kRecordedEnd = true, kQuietLoop = true;

  static JOSTLE_DEVICE model::Words philox_round(model::Words w, u64 seed, u32 round) {
    return model::philox_round(w, seed, round);
  }
};

template <class Model, int K, int C>
class Thread {
  using Real = Model::Real;
  static constexpr int kRowColumns = C * Model::kObservables;
  static constexpr int kBatch = kRowColumns < Staging<Real>::kColumns ? kRowColumns : Staging<Real>::kColumns;
  static constexpr u32 kAllRunning = ~0U >> (32 - K * C);

  struct Draws {
    Array<Real, Model::kDraws> at[kStepsPerBlock][K];
  };

 public:
  JOSTLE_DEVICE Thread(const StepLaunch& launch, const Model& model, Staging<Real>& staging, u32 warp)
      : launch_(launch), model_(model), staging_(staging), first_cell_(warp / launch.tiles * C), row_(launch.next_row) {
    const u32 tile = warp % launch.tiles;
    // Taking the high word from the tile alone tells the compiler that it is the same in all lanes.
    const u64 tile_start = static_cast<u64>(launch.first_tile + tile) * (kWarpSize * K);
    index_high_ = static_cast<u32>(tile_start >> 32);
    index_low_ = static_cast<u32>(tile_start) + index_in_block() % kWarpSize * K;
    const i64 groups = launch.warps / launch.tiles;
    out_ =
        launch.nodes + ((tile * groups + first_cell_ / C) * launch.row_count + row_ - launch.first_row) * kRowColumns;
  }

  JOSTLE_DEVICE void run() {
    for_each([&](int c, int k) { begin(c, k); });
    const bool dense = Model::kRecordedLoop && launch_.rows.every == 1 && all_in_warp(running_ == kAllRunning);
    const i64 updates_end = launch_.end_tick < launch_.rows.steps ? launch_.end_tick : launch_.rows.steps;
    for (i64 t = launch_.first_tick; t < launch_.end_tick && !all_stopped();) {
      const i64 next_row_step = launch_.rows.step_of(row_);
      const i64 fast_end = dense || updates_end < next_row_step ? updates_end : next_row_step;
      if (t % kStepsPerBlock == 0 && t + kStepsPerBlock <= fast_end) {
        const auto first = static_cast<u32>(t / kStepsPerBlock);
        const auto end = static_cast<u32>(fast_end / kStepsPerBlock);
        if constexpr (Model::kRecordedLoop) {
          if (dense) t = run_recorded_blocks(first, end);
        }
        if constexpr (Model::kQuietLoop) {
          if (!dense) t = run_quiet_blocks(first, end);
        }
      }
      if (t < launch_.end_tick) t = run_any_block(t);
    }
    flush<false>();
    finish();
  }

 private:
  template <class Visit>
  static JOSTLE_DEVICE void for_each(Visit visit) {
    JOSTLE_UNROLL
    for (int c = 0; c < C; ++c) {
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) visit(c, k);
    }
  }

  static JOSTLE_DEVICE u32 bit(int c, int k) { return 1U << (c * K + k); }
  [[nodiscard]] JOSTLE_DEVICE bool is_running(int c, int k) const { return (running_ & bit(c, k)) != 0; }
  [[nodiscard]] JOSTLE_DEVICE bool all_stopped() const { return Model::kStop && all_in_warp(running_ == 0); }
  [[nodiscard]] JOSTLE_DEVICE u64 trajectory(int k) const { return u64{index_high_} << 32 | (index_low_ + k); }
  [[nodiscard]] JOSTLE_DEVICE i64 place(int k) const {
    return static_cast<i64>(trajectory(k)) - launch_.first_trajectory;
  }
  /// The spare cells of the last group repeat the last real one.
  [[nodiscard]] JOSTLE_DEVICE i64 cell(int c) const {
    return first_cell_ + c < launch_.cells ? first_cell_ + c : launch_.cells - 1;
  }

  JOSTLE_DEVICE void begin(int c, int k) {
    const Real* values = static_cast<const Real*>(launch_.per_cell) + cell(c) * Model::kPerCell;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kPerCell; ++i) per_cell_[c][i] = values[i];
    const StateTable& table = launch_.state;
    const bool inside = first_cell_ + c < launch_.cells && place(k) >= 0 && place(k) < table.trajectories;
    const bool running =
        inside && (!Model::kStop || launch_.fresh || table.stop_step(cell(c), place(k)) == StateTable::kRunning);
    running_ |= running ? bit(c, k) : 0;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kState; ++i) state_[c][k][i] = values[i];
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kSums; ++i) sums_[c][k][i] = 0;
    if (launch_.fresh) {
      if constexpr (Model::kStartDraws > 0) start_from_draws(c, k);
    } else if (running) {
      for_each_slot(c, k, [](auto& value, double stored) { value = stored; });
    }
    if (Model::kStop && !running) silence(c, k);
  }

  JOSTLE_DEVICE void start_from_draws(int c, int k) {
    Real draws[Model::kStartDraws];
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kStartDraws; ++i) {
      const auto [law, stream] = Model::start_draw(i);
      draws[i] = model::draw_block<Real>(law, model::random_words(launch_.seed, trajectory(k), stream, 0)).at[0];
    }
    model_.started({reinterpret_cast<const Real*>(&launch_.shared), per_cell_[c], nullptr, nullptr, draws},
                   state_[c][k]);
  }

  template <class Visit>
  JOSTLE_DEVICE void for_each_slot(int c, int k, Visit visit) {
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kState; ++i) visit(state_[c][k][i], launch_.state.at(cell(c), i, place(k)));
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kSums; ++i)
      visit(sums_[c][k][i], launch_.state.at(cell(c), Model::kState + i, place(k)));
  }

  /// An idle trajectory keeps being stepped. As NaN it fails the usual stop conditions, so their test needs no mask.
  JOSTLE_DEVICE void silence(int c, int k) {
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kState; ++i) state_[c][k][i] = math::not_a_number<Real>();
  }

  /// For a trajectory that stops, or that reaches the end of the launch.
  JOSTLE_DEVICE void leave(int c, int k, bool ended, double stop_step) {
    bool finite = true;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kState; ++i) finite = finite && math::is_finite(state_[c][k][i]);
    if (ended && !finite) add_atomically(launch_.diverged + cell(c), 1);
    if (!launch_.keep_state) return;
    for_each_slot(c, k, [](double value, double& stored) { stored = value; });
    if (Model::kStop) launch_.state.at(cell(c), Model::kState + Model::kSums, place(k)) = stop_step;
  }

  JOSTLE_DEVICE void finish() {
    for_each([&](int c, int k) {
      if (is_running(c, k)) leave(c, k, launch_.end_tick > launch_.rows.steps, StateTable::kRunning);
    });
    if (Model::kStop && !all_stopped() && index_in_block() % kWarpSize == 0) add_atomically(launch_.warps_running, 1);
  }

  /// What Philox can work out for each trajectory before it knows the block.
  struct Streams {
    Array<model::Words, Model::kDraws> at[K];
  };

  template <bool kForLoop>
  [[nodiscard]] JOSTLE_DEVICE Streams open_streams() const {
    Streams streams;
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) {
      JOSTLE_UNROLL
      for (int i = 0; i < Model::kDraws; ++i) {
        model::Words& part = streams.at[k][i] =
            model::trajectory_part(launch_.seed, index_low_ + k, Model::draw(i).stream);
        // Otherwise the compiler saves registers by working them out again in every pass.
        if constexpr (kForLoop && K * Model::kDraws <= 8) part = {pinned(part.a), 0, pinned(part.c), pinned(part.d)};
      }
    }
    return streams;
  }

  [[nodiscard]] JOSTLE_DEVICE Draws draw(const Streams& streams, u32 block) const {
    const model::Words common = model::block_part(launch_.seed, index_high_, block);
    Draws draws;
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) {
      JOSTLE_UNROLL
      for (int i = 0; i < Model::kDraws; ++i) {
        model::Words words = model::after_two_rounds(streams.at[k][i], common);
        JOSTLE_UNROLL
        for (u32 round = 2; round < model::kPhiloxRounds; ++round)
          words = Model::philox_round(words, launch_.seed, round);
        const model::Block<Real> values = model::draw_block<Real>(Model::draw(i).law, words);
        JOSTLE_UNROLL
        for (int s = 0; s < kStepsPerBlock; ++s) draws.at[s][k][i] = values.at[s];
      }
    }
    return draws;
  }

  /// Calls `use` with the inputs of one trajectory at tick t.
  template <class Use>
  JOSTLE_DEVICE void with_inputs(int c, int k, i64 t, const Real* draws, Use use) {
    Array<Real, Model::kFunctorSize> gradient{};
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kFunctorSize; ++i) {
      const i64 at = (cell(c) * Model::kFunctorSize + i) * launch_.state.trajectories + place(k);
      if (is_running(c, k)) gradient[i] = static_cast<const Real*>(launch_.gradient)[at];
    }
    const Real* timed = static_cast<const Real*>(launch_.timed) + cell(c) * launch_.timed_cell_stride +
                        (t - launch_.first_tick) * Model::kTimed;
    use(Inputs<Real>{reinterpret_cast<const Real*>(&launch_.shared), per_cell_[c], timed, state_[c][k], draws,
                     gradient});
  }

  using TickDraws = Array<Real, Model::kDraws>[K];

  JOSTLE_DEVICE bool any_stops(i64 t, const TickDraws& draws) {
    bool any = false;
    if constexpr (Model::kStop) {
      for_each(
          [&](int c, int k) { with_inputs(c, k, t, draws[k], [&](Inputs<Real> in) { any |= model_.stops(in); }); });
    }
    return any;
  }

  JOSTLE_DEVICE void stop(i64 t, const TickDraws& draws) {
    if constexpr (Model::kStop) {
      for_each([&](int c, int k) {
        with_inputs(c, k, t, draws[k], [&](Inputs<Real> in) {
          if (!model_.stops(in)) return;
          if (is_running(c, k)) leave(c, k, true, static_cast<double>(t));
          running_ &= ~bit(c, k);
          silence(c, k);
        });
      });
    }
  }

  JOSTLE_DEVICE void add_to_sums(i64 t, const TickDraws& draws) {
    if constexpr (Model::kSums > 0) {
      if (t < launch_.first_summed_tick) return;
      for_each([&](int c, int k) {
        Real values[Model::kSums];
        with_inputs(c, k, t, draws[k], [&](Inputs<Real> in) { model_.summed(in, values); });
        JOSTLE_UNROLL
        for (int i = 0; i < Model::kSums; ++i) sums_[c][k][i] += values[i];
      });
    }
  }

  JOSTLE_DEVICE void update(i64 t, const TickDraws& draws) {
    for_each([&](int c, int k) {
      with_inputs(c, k, t, draws[k], [&](Inputs<Real> in) { model_.updated(in, state_[c][k]); });
    });
  }

  JOSTLE_DEVICE void count(int c, int k, const Real* values) {
    if (!is_running(c, k)) return;
    const i64 row = cell(c) * launch_.row_count + row_ - launch_.first_row;
    if constexpr (Model::kHistograms > 0) {
      JOSTLE_UNROLL
      for (int i = 0; i < Model::kHistograms; ++i) {
        const HistogramLayout layout = launch_.histograms[i];
        const int counter = model::counter_of(values[Model::counted_observable(i)],
                                              launch_.bin_ranges[cell(c) * Model::kHistograms + i], layout.bins,
                                              Model::is_logarithmic(i));
        increment(launch_.counters + row * launch_.counters_per_row + layout.offset + counter);
      }
    }
    JOSTLE_UNROLL
    for (int i = 0; i < (Model::kKeys ? Model::kObservables : 0); ++i) {
      launch_.keys[(row * Model::kObservables + i) * launch_.state.trajectories + place(k)] =
          model::ordered_key(values[i]);
    }
  }

  /// kDense promises that every trajectory of the warp is running.
  template <bool kDense>
  JOSTLE_DEVICE void record(i64 t, const TickDraws& draws) {
    const bool full = kDense || all_in_warp(running_ == kAllRunning);
    const int lane = static_cast<int>(index_in_block() % kWarpSize);
    JOSTLE_UNROLL
    for (int c = 0; c < C; ++c) {
      Real values[Model::kObservables][K];
      Real present[K];
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) {
        Real observed[Model::kObservables];
        with_inputs(c, k, t, draws[k], [&](Inputs<Real> in) { model_.observed(in, observed); });
        count(c, k, observed);
        JOSTLE_UNROLL
        for (int i = 0; i < Model::kObservables; ++i) values[i][k] = observed[i];
        present[k] = is_running(c, k) ? 1 : 0;
      }
      JOSTLE_UNROLL
      for (int i = 0; i < Model::kObservables; ++i) {
        const model::Moments<Real> node =
            full ? model::full_tree<K>(values[i]) : model::masked_tree<K>(values[i], present);
        staging_.pairs[staged_][lane] = {node.mean, node.m2};
        if (!kDense) staging_.counts[staged_][lane] = static_cast<unsigned char>(node.count);
        staged_all_full_ = staged_all_full_ && full;
        ++staged_;
        const int column = c * Model::kObservables + i + 1;
        if ((column % kBatch == 0 || column == kRowColumns) && staged_ + kBatch > Staging<Real>::kColumns)
          flush<kDense>();
      }
    }
    ++row_;
  }

  template <bool kDense>
  JOSTLE_DEVICE void flush() {
    if (staged_ == 0) return;
    if constexpr (kDense) {
      reduce_staged<K>(staging_, staged_, out_);
    } else {
      reduce_staged_either<K>(staging_, staged_all_full_, staged_, out_);
    }
    out_ += staged_;
    staged_ = 0;
    staged_all_full_ = true;
  }

  /// What a loop knows of its ticks: that each has a row and all trajectories run, that none has a row, or nothing.
  enum class Pace : unsigned char { recorded, quiet, any };

  /// Returns false, having done nothing, if a trajectory stops at a quiet tick.
  template <Pace kPace>
  JOSTLE_DEVICE bool tick(i64 t, const TickDraws& draws, bool advances) {
    if (kPace == Pace::quiet && Model::kStop && !all_in_warp(!any_stops(t, draws))) return false;
    if (kPace == Pace::any) stop(t, draws);
    add_to_sums(t, draws);
    if (kPace == Pace::recorded || (kPace == Pace::any && t == launch_.rows.step_of(row_)))
      record<kPace == Pace::recorded>(t, draws);
    if (advances) update(t, draws);
    return true;
  }

  /// With kLast, the block holds the last step.
  template <bool kLast>
  JOSTLE_DEVICE void run_recorded_block(const Streams& streams, u32 block) {
    const Draws draws = draw(streams, block);
    staged_ = 0;  // already so, but this makes every staging address a constant
    JOSTLE_UNROLL
    for (int s = 0; s < kStepsPerBlock; ++s) {
      const i64 t = i64{block} * kStepsPerBlock + s;
      const bool is_last = kLast && (s == kStepsPerBlock - 1 || t == launch_.rows.steps);
      tick<Pace::recorded>(t, draws.at[s], !is_last);
      if (is_last) break;
    }
    flush<true>();
  }

  /// The hot loop when every step has a row. Returns the next tick.
  JOSTLE_DEVICE i64 run_recorded_blocks(u32 first, u32 end) {
    flush<false>();
    const Streams streams = open_streams<true>();
    JOSTLE_NO_UNROLL
    for (u32 block = first; block < end; ++block) run_recorded_block<false>(streams, block);
    if (!Model::kRecordedEnd || launch_.end_tick <= launch_.rows.steps) return i64{end} * kStepsPerBlock;
    run_recorded_block<true>(streams, end);
    return launch_.end_tick;
  }

  /// The hot loop between rows. It returns the next tick, and leaves any at which a trajectory stops to run_any_block.
  JOSTLE_DEVICE i64 run_quiet_blocks(u32 first, u32 end) {
    const Streams streams = open_streams<true>();
    JOSTLE_NO_UNROLL
    for (u32 block = first; block < end; ++block) {
      const Draws draws = draw(streams, block);
      JOSTLE_UNROLL
      for (int s = 0; s < kStepsPerBlock; ++s) {
        const i64 t = i64{block} * kStepsPerBlock + s;
        if (!tick<Pace::quiet>(t, draws.at[s], true)) return t;
      }
    }
    return i64{end} * kStepsPerBlock;
  }

  /// Runs from tick `from` to the end of its block or of the launch, and returns the next tick.
  JOSTLE_DEVICE i64 run_any_block(i64 from) {
    Draws draws{};
    if (from < launch_.rows.steps || Model::kSinksUseDraws)
      draws = draw(open_streams<false>(), static_cast<u32>(from / kStepsPerBlock));
    i64 t = from - from % kStepsPerBlock;
    const i64 end = t + kStepsPerBlock < launch_.end_tick ? t + kStepsPerBlock : launch_.end_tick;
    JOSTLE_NO_UNROLL
    for (; t < end; ++t) {
      if (t >= from) tick<Pace::any>(t, draws.at[0], t < launch_.rows.steps);
      // Registers cannot be indexed, so the draws move down instead.
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) {
        JOSTLE_UNROLL
        for (int i = 0; i < Model::kDraws; ++i) {
          draws.at[0][k][i] = draws.at[1][k][i];
          draws.at[1][k][i] = draws.at[2][k][i];
          draws.at[2][k][i] = draws.at[3][k][i];
        }
      }
    }
    return t;
  }

  const StepLaunch& launch_;
  const Model& model_;
  Staging<Real>& staging_;
  u32 index_low_, index_high_;
  i64 first_cell_;
  /// One bit for each trajectory in each cell.
  u32 running_ = 0;
  i64 row_;
  Moments64* out_;
  int staged_ = 0;
  bool staged_all_full_ = true;
  Real state_[C][K][Model::kState];
  Array<double, Model::kSums> sums_[C][K];
  Real per_cell_[C][Model::kPerCell];
};

template <int K, int C, class Model>
static JOSTLE_DEVICE void run_steps(const StepLaunch& launch, const Model& model) {
  constexpr int kWarps = kThreadsPerBlock / kWarpSize;
  JOSTLE_SHARED Staging<typename Model::Real> staging[kWarps];
  const u32 warp = block_index() * kWarps + index_in_block() / kWarpSize;
  if (warp < launch.warps) Thread<Model, K, C>(launch, model, staging[index_in_block() / kWarpSize], warp).run();
}

/// Wide threads need many registers, and three blocks of them beat four that spill.
template <int kValuesPerThread>
constexpr int kBlocksPerMultiprocessor = kValuesPerThread > 32 ? 2 : (kValuesPerThread > 4 ? 3 : 4);

}  // namespace jostle::cuda
