// The loops of the cpu back end: over a slice's tiles, then over stretches of time, then over the cells, which share
// the stretch's noise, and then over its ticks.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class TileRunner final : public HostRunner {
 public:
  explicit TileRunner(const Ensemble& ensemble) : HostRunner(ensemble), stepper_(ensemble) {}

  [[nodiscard]] Budget budget() const override {
    // Slices of some ten milliseconds; the scalar target, with its fma from libm, takes forty times as long.
    const double work = HWY_TARGET == HWY_SCALAR ? 0x1p20 : 0x1p24;
    // As many share a draw as have their state in the L2 cache.
    const std::int64_t cells = std::clamp(256 / ensemble().state_slots(), 32, 128);
    // Buckets are emptied at the end of each slice, which is worth doing for many trajectories and ticks at once.
    const double larger = ensemble().has_quantiles() ? 4 : 1;
    return {.work = work * larger,
            .serial_work = work,
            .bytes = 0x1p20 * larger,
            .fill = 1,
            .cells_together = cells,
            .most_cells = static_cast<double>(cells),
            .trajectories_per_node = 0,
            .trajectories_per_sketch = 0x1p21 / std::clamp(ensemble().state_slots(), 2, 32),
            .most_bytes_per_sketch = 0x1p17};
  }

  [[nodiscard]] MergeNodes merge_function() const override { return merge_nodes; }

 private:
  static constexpr int kSize = kWidth<Real>;

  /// One call of advance().
  struct Job {
    const Slice& slice;
    TableValues<Real> tables;
    std::vector<model::BinRange> bin_ranges;
    Span rows;
    std::int64_t observables, columns;
    std::span<Tally> tallies;
    std::uint64_t* keys;
    bool has_quantiles;
    TilePlace place;
    /// Of the tile in hand: [cell][row][observable].
    Moments64* nodes = nullptr;

    [[nodiscard]] std::int64_t column_of(std::int64_t cell, std::int64_t row) const {
      return cell * columns + (row - rows.begin) * observables;
    }
    [[nodiscard]] bool counts_values() const { return !bin_ranges.empty() || keys != nullptr || has_quantiles; }
  };

 protected:
  Moments64 reduce_ending(const Endings& endings, std::int64_t cell, int ending, std::int64_t first) override {
    return reduce_ending_in_tiles(endings, cell, ending, first);
  }

  bool advance(const Slice& slice, StateTable state, std::span<Tally> tallies, std::uint64_t* keys) override {
    const Span rows = ensemble().rows_in(slice.ticks);
    Job job{slice,
            {ensemble(), slice.cells, slice.ticks, apply_to_lanes},
            ensemble().bin_ranges(slice.cells),
            rows,
            ensemble().observable_count(),
            rows.size() * ensemble().observable_count(),
            tallies,
            keys,
            ensemble().has_quantiles(),
            {state, 0}};
    while (std::ssize(cells_) < slice.cells.size()) cells_.emplace_back(std::ssize(cells_), state);
    stack_.reset(slice.cells.size() * job.columns);
    if (job.has_quantiles) sketches_.reset(slice.cells.size() * job.columns, slice.trajectories.size());
    bool any_running = false;
    for (std::int64_t tile = slice.trajectories.begin / kSize; tile <= (slice.trajectories.end - 1) / kSize; ++tile) {
      job.place.offset = tile * kSize - slice.trajectories.begin;
      job.nodes = stack_.push(tile);
      any_running |= run_tile(job, tile * kSize);
    }
    const Moments64* root = stack_.root();
    for (std::int64_t cell = 0; cell < slice.cells.size(); ++cell) {
      std::copy_n(root + cell * job.columns, job.columns,
                  tallies[cell].moments.begin() + rows.begin * ensemble().observable_count());
      if (job.has_quantiles) take_sketches(job, cell);
    }
    return any_running;
  }

 private:
  void take_sketches(Job& job, std::int64_t cell) {
    const bool is_complete = job.slice.trajectories == ensemble().trajectories;
    const std::span<const double> levels(ensemble().quantile_levels);
    for (std::int64_t i = 0; i < job.columns; ++i) {
      job.tallies[cell].sketches[job.rows.begin * job.observables + i] =
          sketches_.take(cell * job.columns + i, is_complete ? levels : levels.first(0));
    }
  }

  /// What becomes of one cell's exits and observed values.
  struct Sinks {
    TileRunner& runner;
    Job& job;
    std::int64_t cell;
    CellTile<Real>& tile;
    bool counts_values;
    /// Of the next value, since they come in order.
    Moments64* node;

    void stop(int first_lane, u32 lanes, std::int64_t tick) {
      job.tallies[cell].diverged += tile.stop(job.place, first_lane, lanes, tick, runner.watched_);
    }
    HWY_INLINE void observe(std::int64_t row, int observable, const Real* values) {
      if (HWY_UNLIKELY(counts_values)) runner.count_values(job, cell, row, observable, values);
      runner.reducer_.add(values, tile.present(), node++);
    }
    HWY_INLINE void observe_rows(Span rows, const Tile<Real>* values) {
      const std::int64_t count = rows.size() * job.observables;
      for (std::int64_t i = 0; HWY_UNLIKELY(counts_values) && i < count; ++i)
        runner.count_values(job, cell, rows.begin + i / job.observables, static_cast<int>(i % job.observables),
                            values[i].at);
      runner.reducer_.add(values->at, tile.present(), std::exchange(node, node + count), count);
    }
  };

  bool run_tile(Job& job, u64 first_trajectory) {
    const Span ticks = job.slice.ticks;
    const std::int64_t cells = job.slice.cells.size();
    begin_tile(job, first_trajectory);
    bool any_running = true;
    std::int64_t row = job.rows.begin;
    for (std::int64_t from = ticks.begin; from < ticks.end && any_running;) {
      const Span drawn = stepper_.draw({from, ticks.end});
      any_running = false;
      for (std::int64_t cell = 0; cell < cells; ++cell) {
        Sinks sinks{*this, job, cell, cells_[cell], job.counts_values(), job.nodes + job.column_of(cell, row)};
        stepper_.run(cells_[cell], values_of(job, cell), drawn, row, sinks);
        any_running |= cells_[cell].running() > 0;
      }
      while (row < job.rows.end && ensemble().rows.step_of(row) < drawn.end) ++row;
      from = drawn.end;
    }
    reducer_.flush();
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      if (ticks.end == ensemble().ticks()) job.tallies[cell].diverged += cells_[cell].count_diverged(watched_);
      if (job.slice.keep_state) cells_[cell].save(job.place);
    }
    return any_running;
  }

  void begin_tile(Job& job, u64 first_trajectory) {
    const std::int64_t cells = job.slice.cells.size();
    if (ensemble().has_exit()) std::fill_n(job.nodes, cells * job.columns, Moments64{});
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      if (job.slice.ticks.begin > 0) {
        cells_[cell].resume(job.place);
        continue;
      }
      const Real* per_cell = values_of(job, cell).per_cell;
      cells_[cell].start(job.place, per_cell);
      if (!ensemble().start_draws.empty())
        stepper_.start_from_draws(cells_[cell], per_cell, first_trajectory, cell == 0);
    }
    stepper_.open_streams(first_trajectory);
  }

  [[nodiscard]] CellValues<Real> values_of(const Job& job, std::int64_t cell) const {
    return {job.tables.per_cell.data() + cell * ensemble().per_cell_count,
            job.tables.timed.data() + cell * job.tables.timed_cell_stride, job.slice.ticks.begin};
  }

  HWY_NOINLINE void count_values(Job& job, std::int64_t cell, std::int64_t row, int observable, const Real* values) {
    const std::vector<HistogramLayout>& layouts = ensemble().histograms;
    const auto layout = std::ranges::find(layouts, observable, &HistogramLayout::observable);
    if (layout != layouts.end()) {
      count_in_histogram(values, cells_[cell].present(), *layout,
                         job.bin_ranges[cell * layouts.size() + (layout - layouts.begin())],
                         &job.tallies[cell].counters[row * ensemble().counters_per_row() + layout->offset]);
    }
    if (job.has_quantiles) sketches_.add(job.column_of(cell, row) + observable, values, cells_[cell].present());
    if (job.keys != nullptr) store_keys(job, cell, job.column_of(cell, row) + observable, values);
  }

  void store_keys(Job& job, std::int64_t cell, std::int64_t column, const Real* values) {
    Tile<Real, std::uint64_t> keys;
    for (int i = 0; i < kSize; ++i) keys.at[i] = model::ordered_key(values[i]);
    const TilePlace place = job.place;
    std::uint64_t* out = job.keys + column * place.table.trajectories;
    const Real* present = cells_[cell].present();
    if (present == nullptr) return copy_in_trajectory_order(keys, out + place.offset);
    for (int i = 0; i < kSize; ++i) {
      if (present[i] != 0) out[place.trajectory_at<Real>(i)] = keys.at[i];
    }
  }

  TileReducer<Real> reducer_;
  TileStepper<Real> stepper_;
  std::vector<int> watched_ = ensemble().watched_slots();
  std::vector<CellTile<Real>> cells_;
  TileStack stack_;
  SketchCounter sketches_;
};

std::unique_ptr<Runner> make_runner(const Ensemble& ensemble) {
  if (ensemble.single) return std::make_unique<TileRunner<float>>(ensemble);
  return std::make_unique<TileRunner<double>>(ensemble);
}

Target describe_target() { return {hwy::TargetName(HWY_TARGET), make_runner, apply_to_lanes, merge_nodes}; }

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
