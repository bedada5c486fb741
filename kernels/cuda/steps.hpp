// The body of every simulation kernel. Trajectories live in a thread's registers, and threads meet only to reduce.
//
// A Model is a program as C++: the constants of ModelDefaults, and draw, start_draw, started, stops, exit_taken,
// summed, traced, observed and updated. The kernels compiled ahead of time use momentum_model.hpp, and NVRTC gets one
// that kernel_source.cpp prints.
#pragma once

#include "jostle/model/noise.hpp"
#include "jostle/model/operations.hpp"
#include "kernels/cuda/densities.hpp"
#include "kernels/cuda/histograms.hpp"
#include "kernels/cuda/stored_draws.hpp"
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
  static constexpr int kStartDraws = 0, kSums = 0, kTimed = 0, kHistograms = 0, kCounters = 0, kFunctorSize = 0;
  static constexpr int kTraced = 0, kDensityAxes = 0, kDensityCounters = 0;
  static constexpr bool kStop = false, kKeys = false, kSinksUseDraws = false;
  /// A thread then has one cell.
  static constexpr bool kSeedPerCell = false;
  /// Each thread has one of a list of survivors, and leaves the merging of its values to a fold.
  static constexpr bool kPacked = false;
  static constexpr int kClock = -1;
  /// Which fast loops to compile: with a row at every step, with one every few steps, and between rows.
  static constexpr bool kRecordedLoop = true, kSpacedLoop = true, kQuietLoop = true;
  /// Whether the first two have a copy for a warp that lacks some trajectories, and the first one for its last block.
  static constexpr bool kRaggedLoop = true, kRecordedEnd = true;
  /// Whether they have a copy of the tick for each step of a block.
  static constexpr bool kUnrolled = true;

  static JOSTLE_DEVICE bool is_watched(int /*slot*/) { return true; }

  static JOSTLE_DEVICE model::Words philox_round(model::Words w, u64 seed, u32 round) {
    return model::philox_round(w, seed, round);
  }
};

static JOSTLE_DEVICE_CALL model::Words draw_out_of_line(u64 seed, u64 trajectory, model::Draw draw, u32 block) {
  return as_stored(draw.law, model::random_words(seed, trajectory, draw.stream, block));
}

/// A warp's own part of shared memory.
template <class Model, int K>
struct WarpMemory {
  /// Otherwise there are too many counters to scan for so few values.
  static constexpr bool kHasCounters = Model::kCounters > 0 && Model::kCounters <= 40 * K&& K > 1;

  Staging<typename Model::Real> staging;
  WarpCounters<kHasCounters ? Model::kCounters : 1> counters;
};

template <class Model, int K, int C>
class Thread {
  using Real = Model::Real;
  static constexpr int kRowColumns = C * Model::kObservables;
  static constexpr int kBatch = kRowColumns < Staging<Real>::kColumns ? kRowColumns : Staging<Real>::kColumns;
  static constexpr u32 kAllRunning = ~0U >> (32 - K * C);

  static constexpr bool kHasRaggedLoop = Model::kRaggedLoop && K <= kMostRaggedTrajectories;

  using TickWords = Array<u32, Model::kDraws>[K];
  using TickDraws = Array<Real, Model::kDraws>[K];
  struct Draws {
    TickWords at[kStepsPerBlock];

    JOSTLE_DEVICE void set(int k, int i, model::Words words) {
      at[0][k][i] = words.a;
      at[1][k][i] = words.b;
      at[2][k][i] = words.c;
      at[3][k][i] = words.d;
    }
  };

  /// For the loop that knows nothing of which trajectories run.
  struct NoReducer {
    static constexpr bool kIsFull = false;
  };

 public:
  using Densities = BlockDensities<C * Model::kDensityCounters>;

  JOSTLE_DEVICE Thread(const StepLaunch& launch, const Model& model, WarpMemory<Model, K>& memory, Densities& densities,
                       u32 warp)
      : launch_(launch), model_(model), memory_(memory), densities_(densities), row_(launch.next_row) {
    if constexpr (Model::kPacked) {
      take_survivor();
    } else {
      take_tile(warp);
    }
    if constexpr (Model::kSeedPerCell)
      own_seed_ = model::derived_seed(launch.seed, static_cast<u32>(launch.first_cell + first_cell_));
  }

  [[nodiscard]] JOSTLE_DEVICE i64 first_cell() const { return first_cell_; }

  JOSTLE_DEVICE void run() {
    if constexpr (Model::kDensityAxes > 0) prepare_densities();
    for_each([&](int c, int k) { begin(c, k); });
    if constexpr (WarpMemory<Model, K>::kHasCounters) memory_.counters.clear();
    const bool full = all_in_warp(running_ == kAllRunning);
    const i64 every = launch_.rows.every;
    const bool has_rows_in_loop =
        (full || kHasRaggedLoop) &&
        (every == 1 ? Model::kRecordedLoop : Model::kSpacedLoop && every > 0 && every <= kWidestSpacing);
    const i64 updates_end = launch_.end_tick < launch_.rows.steps ? launch_.end_tick : launch_.rows.steps;
    for (i64 t = launch_.first_tick; t < launch_.end_tick && !all_stopped();) {
      const i64 next_row_step = launch_.rows.step_of(row_);
      const i64 fast_end = has_rows_in_loop || updates_end < next_row_step ? updates_end : next_row_step;
      if (t % kStepsPerBlock == 0 && t + kStepsPerBlock <= fast_end) {
        const auto first = static_cast<u32>(t / kStepsPerBlock);
        const auto end = static_cast<u32>(fast_end / kStepsPerBlock);
        if constexpr (Model::kRecordedLoop || Model::kSpacedLoop) {
          if (has_rows_in_loop) t = run_blocks_with_rows(first, end, full);
        }
        if constexpr (Model::kQuietLoop) {
          if (!has_rows_in_loop) t = Model::kPacked ? run_packed_blocks(first, end) : run_quiet_blocks(first, end);
        }
      }
      if (t < launch_.end_tick) t = run_any_block(t);
    }
    flush(NoReducer{});
    finish();
  }

 private:
  JOSTLE_DEVICE void take_tile(u32 warp) {
    first_cell_ = warp / launch_.tiles * C;
    // The last tile goes first, since it may be ragged and slow.
    const u32 tile = (warp + launch_.tiles - 1) % launch_.tiles;
    // Taking the high word from the tile alone tells the compiler that it is the same in all lanes.
    const u64 tile_start = static_cast<u64>(launch_.first_tile + tile) * (kWarpSize * K);
    index_high_ = static_cast<u32>(tile_start >> 32);
    index_low_ = static_cast<u32>(tile_start) + index_in_block() % kWarpSize * K;
    const i64 groups = launch_.warps / launch_.tiles;
    out_ = launch_.nodes +
           ((tile * groups + first_cell_ / C) * launch_.row_count + row_ - launch_.first_row) * kRowColumns;
  }

  JOSTLE_DEVICE void take_survivor() {
    const auto thread = static_cast<u32>(thread_index());
    const auto size = static_cast<u32>(launch_.state.trajectories);
    const bool is_spare = thread >= launch_.survivor_count;
    const u32 survivor = is_spare ? 0 : (launch_.survivors == nullptr ? thread : launch_.survivors[thread]);
    first_cell_ = is_spare ? launch_.cells : survivor / size;
    const u64 index = launch_.first_trajectory + survivor % size;
    index_high_ = static_cast<u32>(index >> 32);
    index_low_ = static_cast<u32>(index);
  }

  template <class Visit>
  static JOSTLE_DEVICE void for_each(Visit visit) {
    JOSTLE_UNROLL
    for (int c = 0; c < C; ++c) {
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) visit(c, k);
    }
  }

  [[nodiscard]] JOSTLE_DEVICE u64 seed() const { return Model::kSeedPerCell ? own_seed_ : launch_.seed; }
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
      draws[i] = model::draw_block<Real>(law, model::random_words(seed(), trajectory(k), stream, 0)).at[0];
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
  JOSTLE_DEVICE void leave(int c, int k, bool ended, double stop_step, int exit) {
    bool finite = true;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kState; ++i)
      finite = finite && (!Model::is_watched(i) || math::is_finite(state_[c][k][i]));
    if (ended && !finite) add_atomically(launch_.diverged + cell(c), 1);
    if (!launch_.keep_state) return;
    for_each_slot(c, k, [](double value, double& stored) { stored = value; });
    if (Model::kStop) launch_.state.set_stop(cell(c), place(k), stop_step, exit);
  }

  JOSTLE_DEVICE void finish() {
    for_each([&](int c, int k) {
      if (is_running(c, k)) leave(c, k, launch_.end_tick > launch_.rows.steps, StateTable::kRunning, -1);
    });
    if constexpr (Model::kStop) {
      u64 survivors = 0;
      for_each([&](int c, int k) { survivors += is_running(c, k) ? 1 : 0; });
      JOSTLE_UNROLL
      for (int distance = kWarpSize / 2; distance > 0; distance /= 2) survivors += from_lane_above(survivors, distance);
      if (survivors > 0 && index_in_block() % kWarpSize == 0) add_atomically(launch_.survivor_total, survivors);
    }
  }

  /// What Philox can work out for each trajectory before it knows the block.
  struct Streams {
    Array<model::Words, Model::kDraws> at[K];
  };

  /// A loop keeps a few streams in registers, and works out many again in each pass. The compiler would do the
  /// opposite.
  static constexpr bool kKeepsStreams = K * Model::kDraws <= 8;

  template <bool kForLoop>
  [[nodiscard]] JOSTLE_DEVICE Streams open_streams(u32 first_index) const {
    Streams streams;
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) {
      JOSTLE_UNROLL
      for (int i = 0; i < Model::kDraws; ++i) {
        model::Words& part = streams.at[k][i] = model::trajectory_part(seed(), first_index + k, Model::draw(i).stream);
        if constexpr (kForLoop && kKeepsStreams) part = {pinned(part.a), 0, pinned(part.c), pinned(part.d)};
      }
    }
    return streams;
  }

  [[nodiscard]] JOSTLE_DEVICE Draws draw(const Streams& streams, u32 block) const {
    const model::Words common = model::block_part(seed(), index_high_, block);
    Draws draws;
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) {
      JOSTLE_UNROLL
      for (int i = 0; i < Model::kDraws; ++i) {
        model::Words words = model::after_two_rounds(streams.at[k][i], common);
        JOSTLE_UNROLL
        for (u32 round = 2; round < model::kPhiloxRounds; ++round)
          words = Model::philox_round(
              words, Model::kSeedPerCell ? model::key_of_round(own_seed_, round) : launch_.round_keys[round], 0);
        draws.set(k, i, as_stored(Model::draw(i).law, words));
      }
    }
    return draws;
  }

  [[nodiscard]] JOSTLE_DEVICE Draws draw_in_loop(const Streams& kept, u32 block) const {
    if constexpr (kKeepsStreams) return draw(kept, block);
    return draw(open_streams<false>(Model::kPacked ? index_low_ : pinned(index_low_)), block);
  }

  /// Where the fast loops leave it little to do, a second copy of Philox is not worth its time to compile.
  [[nodiscard]] JOSTLE_DEVICE Draws draw_for_any_block(u32 block) const {
    if constexpr (Model::kStop || !(Model::kRecordedLoop || Model::kSpacedLoop || Model::kQuietLoop)) {
      return draw(open_streams<false>(index_low_), block);
    } else {
      Draws draws;
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) {
        JOSTLE_UNROLL
        for (int i = 0; i < Model::kDraws; ++i)
          draws.set(k, i, draw_out_of_line(seed(), trajectory(k), Model::draw(i), block));
      }
      return draws;
    }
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
    i64 timed_row = t - launch_.first_tick;
    if constexpr (Model::kClock >= 0) timed_row = is_running(c, k) ? static_cast<i64>(state_[c][k][Model::kClock]) : 0;
    const Real* timed =
        static_cast<const Real*>(launch_.timed) + cell(c) * launch_.timed_cell_stride + timed_row * Model::kTimed;
    use(Inputs<Real>{reinterpret_cast<const Real*>(&launch_.shared), per_cell_[c], timed, state_[c][k], draws,
                     gradient});
  }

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
          if (is_running(c, k)) leave(c, k, true, static_cast<double>(t), model_.exit_taken(in));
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

  JOSTLE_DEVICE void prepare_densities() {
    has_cells_of_block_ = first_cell_ == densities_.first_cell;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kDensityAxes; ++i)
      grids_[i] = model::fixed_point_bins(launch_.trace_sinks.axes[i].range, Model::density_axis(i).bins);
  }

  /// An idle trajectory is NaN, which would send its lane the slow way.
  template <bool kFull>
  [[nodiscard]] JOSTLE_DEVICE Several<K, Real> to_count(int c, const Real* values) const {
    Several<K, Real> counted;
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) counted.at[k] = kFull || is_running(c, k) ? values[k] : math::infinity<Real>();
    return counted;
  }

  JOSTLE_DEVICE void count_in_densities(int c, const Real (*values)[K]) {
    u64* totals = launch_.density_counters + first_cell_ * Model::kDensityCounters;
    Several<K, int> combined{};
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kDensityAxes; ++i) {
      const DensityAxis axis = Model::density_axis(i);
      const Several<K, int> counters =
          find_counters(to_count<false>(c, values[i]), &launch_.trace_sinks.axes[i].range, grids_[i], axis.logarithmic);
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) {
        const int counter = combined.at[k] * axis.counters() + counters.at[k];
        combined.at[k] = axis.is_last ? 0 : counter;
        if (axis.is_last && is_running(c, k))
          densities_.count(c * Model::kDensityCounters + axis.first_counter + counter, has_cells_of_block_, totals);
      }
    }
  }

  /// TraceSinks::take, on what the compiler knows of the axes.
  JOSTLE_DEVICE void trace(i64 t, const TickDraws& draws) {
    if (t < launch_.first_summed_tick) return;
    JOSTLE_UNROLL
    for (int c = 0; c < C; ++c) {
      Real values[Model::kTraced][K];
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) {
        Real traced[Model::kTraced];
        with_inputs(c, k, t, draws[k], [&](Inputs<Real> in) { model_.traced(in, traced); });
        JOSTLE_UNROLL
        for (int i = 0; i < Model::kTraced; ++i) {
          values[i][k] = traced[i];
          if (i >= Model::kDensityAxes && is_running(c, k))
            launch_.trace_sinks.traces.at(cell(c), i - Model::kDensityAxes, t, place(k)) = traced[i];
        }
      }
      count_in_densities(c, values);
    }
  }

  JOSTLE_DEVICE void update(i64 t, const TickDraws& draws) {
    for_each([&](int c, int k) {
      with_inputs(c, k, t, draws[k], [&](Inputs<Real> in) { model_.updated(in, state_[c][k]); });
    });
  }

  using Observed = Real[Model::kObservables][K];

  [[nodiscard]] JOSTLE_DEVICE i64 row_in_slice(int c) const {
    return cell(c) * launch_.row_count + row_ - launch_.first_row;
  }

  template <bool kFull>
  JOSTLE_DEVICE void count(int c, const Observed& values) {
    constexpr bool kInShared = WarpMemory<Model, K>::kHasCounters;
    // Lanes that share an atomic must be at the same row.
    if constexpr (!kInShared) sync_warp();
    u64* totals = launch_.counters + row_in_slice(c) * Model::kCounters;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kHistograms; ++i) {
      const HistogramLayout layout = Model::histogram(i);
      const model::BinRange* range = launch_.bin_ranges + cell(c) * Model::kHistograms + i;
      const Several<K, int> counters = find_counters(to_count<kFull>(c, values[layout.observable]), range,
                                                     model::fixed_point_bins(*range, layout.bins), layout.logarithmic);
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) {
        if (!kFull && !is_running(c, k)) continue;
        const auto counter = static_cast<u32>(layout.offset + counters.at[k]);
        if constexpr (kInShared) {
          add_atomically(&memory_.counters.counts[counter], 1U);
        } else if constexpr (Model::kPacked) {
          increment(launch_.counters, static_cast<u32>(totals - launch_.counters) + counter);
        } else {
          increment(totals, counter);
        }
      }
    }
    if constexpr (kInShared) memory_.counters.move_to(totals);
  }

  template <bool kFull>
  JOSTLE_DEVICE void store_keys(int c, const Observed& values) {
    u64* keys = launch_.keys + row_in_slice(c) * Model::kObservables * launch_.state.trajectories + place(0);
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kObservables; ++i, keys += launch_.state.trajectories) {
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) {
        if (kFull || is_running(c, k)) keys[k] = model::ordered_key(values[i][k]);
      }
    }
  }

  JOSTLE_DEVICE void store_values(const Observed& values) {
    if (!is_running(0, 0)) return;
    u64* out = launch_.values + (place(0) * launch_.cells * launch_.row_count + row_in_slice(0)) * Model::kObservables;
    JOSTLE_UNROLL
    for (int i = 0; i < Model::kObservables; ++i) out[i] = bits_of_value(values[i][0]);
  }

  template <class Reducer>
  JOSTLE_DEVICE void stage(int /*c*/, const Real* values, const Reducer& reducer) {
    memory_.staging.pairs[staged_++][index_in_block() % kWarpSize] = reducer.node_of_lane(values);
  }

  JOSTLE_DEVICE void stage(int c, const Real* values, const NoReducer& /*reducer*/) {
    Real present[K];
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) present[k] = is_running(c, k) ? 1 : 0;
    const model::Moments<Real> node =
        row_is_full_ ? model::full_tree<K>(values) : model::masked_tree<K>(values, present);
    const u32 lane = index_in_block() % kWarpSize;
    memory_.staging.pairs[staged_][lane] = {node.mean, node.m2};
    memory_.staging.counts[staged_++][lane] = static_cast<unsigned char>(node.count);
    staged_all_full_ = staged_all_full_ && row_is_full_;
  }

  template <class Reducer>
  JOSTLE_DEVICE void record(i64 t, const TickDraws& draws, const Reducer& reducer) {
    JOSTLE_UNROLL
    for (int c = 0; c < C; ++c) {
      Observed values;
      JOSTLE_UNROLL
      for (int k = 0; k < K; ++k) {
        Real observed[Model::kObservables];
        with_inputs(c, k, t, draws[k], [&](Inputs<Real> in) { model_.observed(in, observed); });
        JOSTLE_UNROLL
        for (int i = 0; i < Model::kObservables; ++i) values[i][k] = observed[i];
      }
      if constexpr (Model::kHistograms > 0) count<Reducer::kIsFull>(c, values);
      if constexpr (Model::kKeys) store_keys<Reducer::kIsFull>(c, values);
      if constexpr (Model::kPacked) store_values(values);
      JOSTLE_UNROLL
      for (int i = 0; i < (Model::kPacked ? 0 : Model::kObservables); ++i) {
        stage(c, values[i], reducer);
        const int column = c * Model::kObservables + i + 1;
        if ((column % kBatch == 0 || column == kRowColumns) && staged_ + kBatch > Staging<Real>::kColumns)
          flush(reducer);
      }
    }
    ++row_;
  }

  template <class Reducer>
  JOSTLE_DEVICE void flush(const Reducer& reducer) {
    if (staged_ == 0) return;
    reducer.reduce(memory_.staging, staged_, out_);
    out_ += staged_;
    staged_ = 0;
  }

  JOSTLE_DEVICE void flush(const NoReducer& /*reducer*/) {
    if (Model::kPacked || staged_ == 0) return;
    reduce_staged_either<K>(memory_.staging, staged_all_full_, staged_, out_);
    out_ += staged_;
    staged_ = 0;
    staged_all_full_ = true;
  }

  /// What a loop knows of its ticks: that no trajectory can stop, that none has a row, or nothing.
  enum class Pace : unsigned char { unstopped, quiet, any };

  /// Returns false, having done nothing, if a trajectory stops at a quiet tick.
  template <Pace kPace, class Reducer = NoReducer>
  JOSTLE_DEVICE bool tick(i64 t, const TickWords& words, bool has_row, bool advances, const Reducer& reducer = {}) {
    TickDraws draws;
    JOSTLE_UNROLL
    for (int k = 0; k < K; ++k) {
      JOSTLE_UNROLL
      for (int i = 0; i < Model::kDraws; ++i) draws[k][i] = draw_from_stored<Real>(Model::draw(i).law, words[k][i]);
    }
    if constexpr (kPace == Pace::any) {
      stop(t, draws);
    } else if constexpr (Model::kPacked) {
      with_inputs(0, 0, t, draws[0],
                  [&](Inputs<Real> in) { exit_met_ = model_.stops(in) ? model_.exit_taken(in) : -1; });
      if (exit_met_ >= 0) return false;
    } else if (kPace == Pace::quiet && Model::kStop && !all_in_warp(!any_stops(t, draws))) {
      return false;
    }
    add_to_sums(t, draws);
    if constexpr (Model::kTraced > 0) trace(t, draws);
    if constexpr (kPace != Pace::quiet) {
      if (kPace == Pace::any && has_row && !Model::kPacked) row_is_full_ = all_in_warp(running_ == kAllRunning);
      if (has_row) record(t, draws, reducer);
    }
    if (advances) update(t, draws);
    return true;
  }

  /// Calls `visit` with the number and the draws of each step of a block, until it returns false.
  template <bool kUnrolled, class Visit>
  static JOSTLE_DEVICE void for_each_step(Draws draws, Visit visit) {
    if constexpr (kUnrolled) {
      JOSTLE_UNROLL
      for (int s = 0; s < kStepsPerBlock; ++s) {
        if (!visit(s, draws.at[s])) return;
      }
    } else {
      JOSTLE_NO_UNROLL
      for (int s = 0; s < kStepsPerBlock; ++s) {
        if (!visit(s, draws.at[0])) return;
        // Registers cannot be indexed, so the draws move down instead.
        JOSTLE_UNROLL
        for (int k = 0; k < K; ++k) {
          JOSTLE_UNROLL
          for (int i = 0; i < Model::kDraws; ++i)
            draws.set(k, i, {draws.at[1][k][i], draws.at[2][k][i], draws.at[3][k][i], draws.at[3][k][i]});
        }
      }
    }
  }

  /// With kLast, the block holds the last step.
  template <bool kLast, class Reducer>
  JOSTLE_DEVICE void run_recorded_block(const Streams& streams, u32 block, const Reducer& reducer) {
    staged_ = 0;  // already so, but this makes every staging address a constant
    for_each_step<Model::kUnrolled>(draw_in_loop(streams, block), [&](int s, const TickWords& words) {
      if (kRowColumns % Staging<Real>::kColumns == 0) staged_ = 0;
      const i64 t = i64{block} * kStepsPerBlock + s;
      const bool is_last = kLast && (s == kStepsPerBlock - 1 || t == launch_.rows.steps);
      tick<Pace::unstopped>(t, words, true, !is_last, reducer);
      return !is_last;
    });
    flush(reducer);
  }

  /// The hot loop when every step has a row. Returns the next tick.
  template <class Reducer>
  JOSTLE_DEVICE i64 run_recorded_blocks(u32 first, u32 end, const Reducer& reducer) {
    const Streams streams = open_streams<true>(index_low_);
    JOSTLE_NO_UNROLL
    for (u32 block = first; block < end; ++block) run_recorded_block<false>(streams, block, reducer);
    if constexpr (Model::kRecordedEnd && Reducer::kIsFull) {
      if (launch_.end_tick > launch_.rows.steps) {
        run_recorded_block<true>(streams, end, reducer);
        return launch_.end_tick;
      }
    }
    return i64{end} * kStepsPerBlock;
  }

  /// The hot loop when every few steps have one.
  template <class Reducer>
  JOSTLE_DEVICE i64 run_spaced_blocks(u32 first, u32 end, const Reducer& reducer) {
    const Streams streams = open_streams<true>(index_low_);
    auto until_row = static_cast<int>(launch_.rows.step_of(row_) - i64{first} * kStepsPerBlock);
    JOSTLE_NO_UNROLL
    for (u32 block = first; block < end; ++block) {
      for_each_step<Model::kUnrolled>(draw_in_loop(streams, block), [&](int s, const TickWords& words) {
        tick<Pace::unstopped>(i64{block} * kStepsPerBlock + s, words, until_row == 0, true, reducer);
        until_row = (until_row == 0 ? static_cast<int>(launch_.rows.every) : until_row) - 1;
        return true;
      });
    }
    flush(reducer);
    return i64{end} * kStepsPerBlock;
  }

  JOSTLE_DEVICE i64 run_blocks_with_rows(u32 first, u32 end, bool full) {
    flush(NoReducer{});
    const auto run_with = [&](const auto& reducer) -> i64 {
      if constexpr (Model::kRecordedLoop) {
        if (!Model::kSpacedLoop || launch_.rows.every == 1) return run_recorded_blocks(first, end, reducer);
      }
      if constexpr (Model::kSpacedLoop) return run_spaced_blocks(first, end, reducer);
      return 0;
    };
    if constexpr (kHasRaggedLoop) {
      if (!full) return run_with(RaggedReducer<K, Real>(memory_.staging, running_));
    }
    return run_with(FullReducer<K, Real>{});
  }

  /// The hot loop between rows. It returns the next tick, and leaves any at which a trajectory stops to run_any_block.
  JOSTLE_DEVICE i64 run_quiet_blocks(u32 first, u32 end) {
    const Streams streams = open_streams<true>(index_low_);
    if (Model::kPacked && running_ == 0) return i64{end} * kStepsPerBlock;
    JOSTLE_NO_UNROLL
    for (u32 block = first; block < end; ++block) {
      const Draws draws = draw_in_loop(streams, block);
      JOSTLE_UNROLL
      for (int s = 0; s < kStepsPerBlock; ++s) {
        const i64 t = i64{block} * kStepsPerBlock + s;
        if (!tick<Pace::quiet>(t, draws.at[s], false, true)) return t;
      }
    }
    return i64{end} * kStepsPerBlock;
  }

  /// A packed thread leaves the hot loop alone when it stops, and is seen to once the others have finished it.
  JOSTLE_DEVICE i64 run_packed_blocks(u32 first, u32 end) {
    const i64 reached = run_quiet_blocks(first, end);
    sync_warp();
    if (reached < i64{end} * kStepsPerBlock) {
      leave(0, 0, true, static_cast<double>(reached), exit_met_);
      running_ = 0;
    }
    return i64{end} * kStepsPerBlock;
  }

  /// Runs from tick `from` to the end of its block or of the launch, and returns the next tick.
  JOSTLE_DEVICE i64 run_any_block(i64 from) {
    Draws draws{};
    if (from < launch_.rows.steps || Model::kSinksUseDraws)
      draws = draw_for_any_block(static_cast<u32>(from / kStepsPerBlock));
    const i64 first = from - from % kStepsPerBlock;
    const i64 end = first + kStepsPerBlock < launch_.end_tick ? first + kStepsPerBlock : launch_.end_tick;
    for_each_step<false>(draws, [&](int s, const TickWords& words) {
      const i64 t = first + s;
      if (t >= from) tick<Pace::any>(t, words, t == launch_.rows.step_of(row_), t < launch_.rows.steps);
      return t + 1 < end;
    });
    return end;
  }

  const StepLaunch& launch_;
  const Model& model_;
  WarpMemory<Model, K>& memory_;
  Densities& densities_;
  u64 own_seed_ = 0;
  u32 index_low_, index_high_;
  i64 first_cell_;
  /// One bit for each trajectory in each cell.
  u32 running_ = 0;
  i64 row_;
  Moments64* out_ = nullptr;
  int staged_ = 0, exit_met_ = -1;
  bool staged_all_full_ = true, row_is_full_ = true;
  Real state_[C][K][Model::kState];
  Array<double, Model::kSums> sums_[C][K];
  Real per_cell_[C][Model::kPerCell];
  Array<model::FixedPointBins, Model::kDensityAxes> grids_;
  bool has_cells_of_block_ = false;
};

template <int K, int C, class Model>
static JOSTLE_DEVICE void run_steps(const StepLaunch& launch, const Model& model) {
  constexpr int kWarps = kThreadsPerBlock / kWarpSize;
  JOSTLE_SHARED WarpMemory<Model, K> memory[kWarps];
  const u32 warp = block_index() * kWarps + index_in_block() / kWarpSize;
  JOSTLE_SHARED typename Thread<Model, K, C>::Densities densities;
  Thread<Model, K, C> thread(launch, model, memory[index_in_block() / kWarpSize], densities, warp);
  if constexpr (Model::kDensityAxes > 0) densities.open(thread.first_cell());
  if (warp < launch.warps) thread.run();
  if constexpr (Model::kDensityAxes > 0) densities.close(launch.density_counters, Model::kDensityCounters);
}

/// Wide threads need many registers, and three blocks of them beat four that spill.
JOSTLE_HOST_DEVICE constexpr int blocks_per_multiprocessor(int values_per_thread, int draws_per_thread) {
  if (values_per_thread > 32 || values_per_thread + 2 * draws_per_thread > 48) return 2;
  return values_per_thread > 4 ? 3 : 4;
}

}  // namespace jostle::cuda
