// The loops of the cpu back end: over a slice's tiles, then over the ticks that are drawn at once, and then over the
// cells, which share those draws. A cell that has lost enough of its trajectories runs alone, on packed tiles.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class TileRunner final : public SimdRunner {
 public:
  explicit TileRunner(const Ensemble& ensemble) : SimdRunner(ensemble), stepper_(ensemble) {}

  [[nodiscard]] Budget budget() const override {
    // Slices of some ten milliseconds; the scalar target, with its fma from libm, takes forty times as long.
    const double work = HWY_TARGET == HWY_SCALAR ? 0x1p20 : 0x1p24;
    // As many share a draw as have their state in the L2 cache.
    const std::int64_t cells = ensemble().has_seed_per_cell ? 1 : std::clamp(256 / ensemble().state_slots(), 32, 128);
    Budget budget{.work = work,
                  .serial_work = work,
                  .bytes = 0x1p20,
                  .fill = 1,
                  .cells_together = cells,
                  .most_cells = static_cast<double>(cells),
                  .trajectories_per_node = 0,
                  .most_bytes_per_sketch = 0x1p17};
    if (ensemble().has_exit()) {
      const bool is_alone = !ensemble().cells_share_draws() || ensemble().clock >= 0;
      budget.trajectories_together = is_alone ? 0x1p15 : 0x1p12;
      budget.ticks_per_packing = is_alone ? 12 : 48;
      // A cell on shared draws takes a fraction of the time that its cost says.
      budget.work *= is_alone ? 1 : 4;
    }
    if (ensemble().has_quantiles()) {
      // Buckets are emptied at the end of each slice, which is worth doing for many trajectories and ticks at once.
      budget.trajectories_together = 0x1p21 / std::clamp(ensemble().state_slots(), 2, 32);
      budget.work = 4 * work;
      budget.bytes *= 4;
    }
    return budget;
  }

  [[nodiscard]] std::unique_ptr<Runner> another_for(const Ensemble& other) const override {
    return std::make_unique<TileRunner>(other);
  }

 protected:
  std::int64_t advance(const Slice& slice, StateTable state, std::span<Tally> tallies, std::uint64_t* keys) override {
    Job job{slice,
            tables_.of(ensemble(), slice.cells, slice.ticks, apply_to_lanes),
            ensemble().rows_in(slice.ticks),
            ensemble().observable_count(),
            tallies,
            {state}};
    counter_.begin(slice, tallies, keys);
    tracer_.begin(trace_sinks(), slice, tallies);
    seed_ = ensemble().seed_of(slice.cells.begin);
    while (std::ssize(tiles_) < slice.cells.size()) tiles_.emplace_back(std::ssize(tiles_), state);
    divide_cells(job, ensemble().has_exit() && slice.ticks.begin > 0 && keys == nullptr);
    if (!unpacked_.empty()) run_unpacked_cells(job);
    for (const std::int64_t cell : packed_) run_packed_cell(job, cell);
    counter_.finish();
    tracer_.finish();
    return job.survivors;
  }

 private:
  static constexpr int kSize = kWidth<Real>;

  /// One call of advance().
  struct Job {
    const Slice& slice;
    const TableValues<Real>& tables;
    Span rows;
    std::int64_t observables;
    std::span<Tally> tallies;
    TilePlace<Real> place;
    std::int64_t survivors = 0;

    [[nodiscard]] Moments64* moments_of(std::int64_t cell, std::int64_t row) const {
      return tallies[cell].moments.data() + row * observables;
    }
  };

  /// What becomes of one cell's exits and observed values.
  struct Sinks {
    TileRunner& runner;
    Job& job;
    std::int64_t cell;
    CellTile<Real>& tile;
    bool counts_values;
    /// Of the next value, since they come in order. A packed tile has none.
    Moments64* node;

    void stop(Departure departure) {
      job.tallies[cell].diverged += tile.stop(job.place, departure, runner.watched_);
      if (job.place.survivors > 0)
        for_each_lane_in(departure.lanes, departure.first_lane,
                         [&](int lane) { runner.survivor_reducer_.remove(lane); });
    }
    HWY_INLINE void observe(std::int64_t row, int observable, const Real* values) {
      if (HWY_UNLIKELY(counts_values))
        runner.counter_.count({cell, row, observable}, values, tile.present(), job.place);
      if (job.place.survivors > 0) return runner.survivor_reducer_.add_column(values);
      runner.reducer_.add(values, tile.present(), node++);
    }
    HWY_INLINE void trace(Span ticks, const Tile<Real>* values, std::ptrdiff_t stride) {
      runner.tracer_.take(cell, {ticks, values, stride, tile.present()}, job.place);
    }
    HWY_INLINE void observe_rows(Span rows, const Tile<Real>* values) {
      const std::int64_t count = rows.size() * job.observables;
      for (std::int64_t i = 0; HWY_UNLIKELY(counts_values) && i < count; ++i) {
        runner.counter_.count({cell, rows.begin + i / job.observables, static_cast<int>(i % job.observables)},
                              values[i].at, tile.present(), job.place);
      }
      runner.reducer_.add(values->at, tile.present(), std::exchange(node, node + count), count);
    }
  };

  /// A packed cell has to draw its own noise. One that has no survivors is in neither list.
  void divide_cells(const Job& job, bool may_pack) {
    constexpr double kShareOfCostInAChain = 0.5;
    constexpr double kCostOfAValue = 0.6;
    constexpr double kCostOfAPackedValue = 0.9;
    constexpr double kLeastGain = 1.05;
    const double drawing = ensemble().cost() - ensemble().cost_without_draws();
    const double stepping = kShareOfCostInAChain * ensemble().cost_without_draws();
    const double values = static_cast<double>(job.observables) / ensemble().rows.spacing();
    const auto sharing =
        static_cast<double>(std::clamp<std::int64_t>(std::ssize(unpacked_), 1, job.slice.cells.size()));
    packed_.clear();
    unpacked_.clear();
    for (std::int64_t cell = 0; cell < job.slice.cells.size(); ++cell) {
      const auto [running, lanes] = may_pack ? count_survivors<Real>(job.place.table, cell) : SurvivorCount{1, 0};
      const double if_packed =
          static_cast<double>(divide_up(running, kSize) * kSize) * (stepping + kCostOfAPackedValue * values + drawing);
      const bool pays =
          kLeastGain * if_packed < static_cast<double>(lanes) * (stepping + kCostOfAValue * values + drawing / sharing);
      if (running > 0) (pays ? packed_ : unpacked_).push_back(cell);
    }
  }

  void run_unpacked_cells(Job& job) {
    const Span trajectories = job.slice.trajectories;
    const std::int64_t columns = job.rows.size() * job.observables;
    stack_.reset(std::ssize(unpacked_) * columns);
    for (std::int64_t tile = trajectories.begin / kSize; tile <= (trajectories.end - 1) / kSize; ++tile) {
      job.place.offset = tile * kSize - trajectories.begin;
      std::vector<Moments64>& nodes = stack_.push(tile);
      if (ensemble().has_exit()) std::ranges::fill(nodes, Moments64{});
      for (const std::int64_t cell : unpacked_) begin_tile(job, cell);
      run_tiles(job, unpacked_, job.slice.ticks, nodes.data());
      reducer_.flush();
    }
    const Moments64* root = stack_.root().data();
    for (const std::int64_t cell : unpacked_)
      std::copy_n(std::exchange(root, root + columns), columns, job.moments_of(cell, job.rows.begin));
  }

  void run_packed_cell(Job& job, std::int64_t cell) {
    const auto first_trajectory = static_cast<u64>(job.slice.trajectories.begin);
    const std::int64_t most_rows =
        std::max<std::int64_t>(SurvivorReducer<Real>::kMostColumns / job.observables, model::kStepsPerBlock);
    std::span survivors = list_survivors(job.place.table, cell, survivor_list_);
    for (Span left = job.slice.ticks; !left.empty();) {
      const Span ticks = first_ticks_with_rows(ensemble(), left, most_rows);
      const Span rows = ensemble().rows_in(ticks);
      left.begin = ticks.end;
      survivor_reducer_.reset(rows.size() * job.observables);
      for (std::span<const u32> waiting = survivors; !waiting.empty();) {
        // A tile's trajectories must share the high word of their index.
        const std::span some = waiting.first(std::min<std::size_t>(waiting.size(), kSize));
        const auto high_word = [&](u32 distance) { return (first_trajectory + distance) >> 32; };
        const std::span members(some.begin(), std::ranges::upper_bound(some, high_word(some[0]), {}, high_word));
        waiting = waiting.subspan(members.size());
        job.place = {job.place.table, 0, members.data(), static_cast<int>(members.size())};
        tiles_[cell].resume(job.place);
        survivor_reducer_.begin_tile();
        run_tiles(job, {&cell, 1}, ticks, nullptr);
        survivor_reducer_.end_tile(first_trajectory, members);
      }
      survivor_reducer_.finish(job.moments_of(cell, rows.begin));
      const auto has_stopped = [&](u32 place) {
        return job.place.table.stop_step(cell, place) != StateTable::kRunning;
      };
      if (!left.empty()) survivors = {survivors.begin(), std::ranges::remove_if(survivors, has_stopped).begin()};
    }
  }

  void begin_tile(Job& job, std::int64_t cell) {
    CellTile<Real>& tile = tiles_[cell];
    if (job.slice.ticks.begin > 0) return tile.resume(job.place);
    const Real* per_cell = values_of(job, cell).per_cell;
    tile.start(job.place, per_cell);
    if (!ensemble().start_draws.empty())
      stepper_.start_from_draws(tile, per_cell, seed_, job.slice.trajectories.begin + job.place.offset, cell == 0);
    if (ensemble().has_exit()) tile.silence_idle_lanes();
  }

  /// The tiles of these cells at the job's place. `nodes` is [cell][row][observable].
  HWY_NOINLINE void run_tiles(Job& job, std::span<const std::int64_t> cells, Span ticks, Moments64* nodes) {
    const auto is_running = [&](std::int64_t cell) { return tiles_[cell].running() > 0; };
    if (std::ranges::none_of(cells, is_running)) return;
    stepper_.open_streams(seed_, job.slice.trajectories.begin + job.place.offset, job.place.distances);
    std::int64_t row = ticks.begin == job.slice.ticks.begin ? job.rows.begin : ensemble().rows.before(ticks.begin);
    for (std::int64_t from = ticks.begin; from < ticks.end && std::ranges::any_of(cells, is_running);) {
      const Span drawn = stepper_.draw({from, ticks.end});
      for (std::int64_t i = 0; i < std::ssize(cells); ++i) {
        Moments64* node =
            nodes == nullptr ? nullptr : nodes + (i * job.rows.size() + row - job.rows.begin) * job.observables;
        Sinks sinks{*this, job, cells[i], tiles_[cells[i]], counter_.has_work(), node};
        stepper_.run(sinks.tile, values_of(job, cells[i]), drawn, row, sinks);
      }
      row = ensemble().rows.before(drawn.end);
      from = drawn.end;
    }
    for (const std::int64_t cell : cells) {
      if (ticks.end == job.slice.ticks.end) job.survivors += tiles_[cell].running();
      if (ticks.end == ensemble().ticks()) job.tallies[cell].diverged += tiles_[cell].count_diverged(watched_);
      if (job.slice.keep_state) tiles_[cell].save(job.place);
    }
  }

  [[nodiscard]] CellValues<Real> values_of(const Job& job, std::int64_t cell) const {
    return {job.tables.per_cell.data() + cell * ensemble().per_cell_count,
            job.tables.timed.data() + cell * job.tables.timed_cell_stride, job.tables.ticks.begin};
  }

  TileReducer<Real> reducer_;
  SurvivorReducer<Real> survivor_reducer_;
  TileStack stack_;
  ValueCounter<Real> counter_{ensemble()};
  TileTracer<Real> tracer_{ensemble()};
  TileStepper<Real> stepper_;
  /// Of the slice. Where each cell has its own, the budget gives a slice one cell.
  u64 seed_ = 0;
  LastTableValues<Real> tables_;
  std::vector<int> watched_ = ensemble().watched_slots();
  /// One for each cell.
  std::vector<CellTile<Real>> tiles_;
  std::vector<std::int64_t> unpacked_, packed_;
  std::vector<u32> survivor_list_;
};

std::unique_ptr<Runner> make_runner(const Ensemble& ensemble) {
  if (ensemble.has_loops && ensemble.single) return std::make_unique<LoopRunner<float>>(ensemble);
  if (ensemble.has_loops) return std::make_unique<LoopRunner<double>>(ensemble);
  if (ensemble.single) return std::make_unique<TileRunner<float>>(ensemble);
  return std::make_unique<TileRunner<double>>(ensemble);
}

Target describe_target() { return {hwy::TargetName(HWY_TARGET), make_runner, apply_to_lanes, merge_nodes}; }

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
