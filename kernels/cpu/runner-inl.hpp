// The loops of the cpu back end: over a slice's tiles, then over stretches of time, then over the cells, which share
// the stretch's noise, and then over its ticks.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// Increments of one counter wait for each other, so a tile that falls in a few bins is counted a bin at a time.
template <class Real>
HWY_INLINE void add_counts(const Tile<Real, int>& counter, const Real* present, std::int64_t* counters) {
  int lowest = counter.at[0];
  int highest = counter.at[0];
  for (const int index : counter.at) {
    lowest = std::min(lowest, index);
    highest = std::max(highest, index);
  }
  if (present != nullptr || highest - lowest > 16) {
    for (int i = 0; i < kWidth<Real>; ++i) counters[counter.at[i]] += present == nullptr || present[i] != 0 ? 1 : 0;
    return;
  }
  const hn::ScalableTag<int> tag;
  for (int index = lowest; index <= highest; ++index) {
    std::size_t count = 0;
    for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(tag))
      count += CountTrue(tag, Eq(Load(tag, counter.at + i), Set(tag, index)));
    counters[index] += count;
  }
}

/// Returns whether that settled them all.
template <class Real>
HWY_INLINE bool find_counters_roughly(const Real* values, model::FixedPointBins grid, Tile<Real, int>& counter) {
  int unsettled = grid.is_fine_enough ? 0 : 1;
  for (int i = 0; i < kWidth<Real>; ++i) {
    // g++ 12 keeps a const struct in memory, and then cannot vectorise the loop.
    model::FixedPointBins::Found found = model::rough_linear_counter(values[i], grid);
    counter.at[i] = found.counter;
    unsettled |= found.is_settled ? 0 : 1;
  }
  return unsettled == 0;
}

template <class Real>
class TileRunner final : public HostRunner {
 public:
  explicit TileRunner(const Ensemble& ensemble)
      : HostRunner(ensemble),
        program_(compile_for_tiles(ensemble, sizeof(Real))),
        // A sweep wants long stretches, to use each cell's state while it is in L1, but the noise must stay there too.
        stretch_(model::kStepsPerBlock *
                 (ensemble.cells == 1 ? 1 : std::clamp(6 / std::max(program_.noise_tiles, 1), 1, 4))),
        noise_(std::max(stretch_ * program_.noise_tiles, model::kStepsPerBlock)),
        work_(program_.work_tiles) {
    const std::vector<double> shared = tabulate(ensemble, ensemble.shared, {0, 1}, {0, 1}, apply<double>);
    for (const Node& node : program_.fixed) {
      fixed_.push_back(static_cast<Real>(node.op == Op::literal ? node.literal : shared[node.index]));
    }
    for (const int index : program_.broadcast) fill(broadcast_.emplace_back(), fixed_[index]);
    bases_.set(Base::work, work_.data());
    bases_.set(Base::fixed, fixed_.data());
    bases_.set(Base::broadcast, broadcast_.data());
  }

  [[nodiscard]] Budget budget() const override {
    // Slices of some ten milliseconds; the scalar target, with its fma from libm, takes forty times as long.
    const double work = HWY_TARGET == HWY_SCALAR ? 0x1p20 : 0x1p24;
    return {.work = work,
            .serial_work = work,
            .bytes = 0x1p20,
            .fill = 1,
            .cells_together = 32,
            .most_cells = 32,
            .trajectories_per_node = 0};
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
    TilePlace place;
    /// Of the tile in hand: [cell][row][observable].
    Moments64* nodes = nullptr;

    [[nodiscard]] std::int64_t column_of(std::int64_t cell, std::int64_t row) const {
      return cell * columns + (row - rows.begin) * observables;
    }
    [[nodiscard]] bool counts_values() const { return !bin_ranges.empty() || keys != nullptr; }
  };

 protected:
  Moments64 reduce_ending(const Endings& endings, std::int64_t cell, int ending, std::int64_t first) override {
    return reduce_ending_in_tiles(endings, cell, ending, first);
  }

  Sketch make_sketch(std::span<const std::uint64_t> keys) override { return sketch_of(keys); }

  bool advance(const Slice& slice, StateTable state, std::span<Tally> tallies, std::uint64_t* keys) override {
    const Span rows = ensemble().rows_in(slice.ticks);
    Job job{slice,
            {ensemble(), slice.cells, slice.ticks, apply<double>},
            ensemble().bin_ranges(slice.cells),
            rows,
            ensemble().observable_count(),
            rows.size() * ensemble().observable_count(),
            tallies,
            keys,
            {state, 0}};
    while (std::ssize(cells_) < slice.cells.size()) cells_.emplace_back(std::ssize(cells_), state);
    stack_.reset(slice.cells.size() * job.columns);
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
    }
    return any_running;
  }

 private:
  bool run_tile(Job& job, u64 first_trajectory) {
    const Span ticks = job.slice.ticks;
    const std::int64_t cells = job.slice.cells.size();
    begin_tile(job, first_trajectory);
    bool any_running = true;
    std::int64_t row = job.rows.begin;
    for (std::int64_t from = ticks.begin; from < ticks.end && any_running;) {
      const std::int64_t origin = from - from % model::kStepsPerBlock;
      const Span stretch{from, std::min(origin + stretch_, ticks.end)};
      draw_stretch(origin, stretch);
      any_running = false;
      for (std::int64_t cell = 0; cell < cells; ++cell) {
        if (cells_[cell].running() > 0) run_stretch(job, cell, origin, stretch, row);
        any_running |= cells_[cell].running() > 0;
      }
      while (row < job.rows.end && ensemble().rows.step_of(row) < stretch.end) ++row;
      from = stretch.end;
    }
    reducer_.flush();
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      if (ticks.end == ensemble().ticks()) job.tallies[cell].diverged += cells_[cell].count_diverged(watched_);
      if (job.slice.keep_state) cells_[cell].save(job.place);
    }
    return any_running;
  }

  void begin_tile(Job& job, u64 first_trajectory) {
    const Program& program = ensemble();
    const std::int64_t cells = job.slice.cells.size();
    if (ensemble().has_exit()) std::fill_n(job.nodes, cells * job.columns, Moments64{});
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      if (job.slice.ticks.begin == 0) {
        cells_[cell].start(job.place, values_of(job, cell));
      } else {
        cells_[cell].resume(job.place);
      }
    }
    if (job.slice.ticks.begin == 0 && !program.start_draws.empty()) start_from_draws(job, first_trajectory);
    for (std::size_t i = 0; i < program.draws.size(); ++i)
      streams_[i].open(ensemble().seed, first_trajectory, program.draws[i].stream);
  }

  /// A start runs once, so it takes one call for each operation.
  HWY_NOINLINE void start_from_draws(Job& job, u64 first_trajectory) {
    const Program& program = ensemble();
    start_tiles_.resize(program.nodes.size());
    for (std::int64_t cell = 0; cell < job.slice.cells.size(); ++cell) {
      for (const int id : start_nodes_) {
        const Node& node = program.nodes[id];
        const auto operand = [&](int i) { return start_tiles_[std::max(node.operands.at(i), 0)].at; };
        if (node.op == Op::start_draw && cell == 0) {
          streams_[0].open(ensemble().seed, first_trajectory, program.start_draws[node.index].stream);
          draw_tiles(program.start_draws[node.index].law, streams_[0], 0, noise_.data(), 1);
          start_tiles_[id] = noise_[0];
        } else if (node.op == Op::literal) {
          fill(start_tiles_[id], static_cast<Real>(node.literal));
        } else if (node.op == Op::shared || node.op == Op::per_cell) {
          fill(start_tiles_[id], (node.op == Op::shared ? job.tables.shared.data() : values_of(job, cell))[node.index]);
        } else if (node.op != Op::start_draw) {
          apply(node.op, start_tiles_[id].at, operand(0), operand(1), operand(2), kSize);
        }
      }
      for (int slot = 0; slot < program.state_size(); ++slot)
        cells_[cell].state()[slot] = start_tiles_[program.slots[slot].start];
    }
  }

  [[nodiscard]] const Real* values_of(const Job& job, std::int64_t cell) const {
    return job.tables.per_cell.data() + cell * ensemble().per_cell.size();
  }

  /// `noise_` is [tick - origin][draw].
  void draw_stretch(std::int64_t origin, Span stretch) {
    const std::vector<model::Draw>& draws = ensemble().draws;
    const std::int64_t end =
        ensemble().sinks_use_draws ? stretch.end : std::min<std::int64_t>(stretch.end, ensemble().rows.steps);
    for (std::int64_t t = origin; t < end; t += model::kStepsPerBlock) {
      for (std::size_t i = 0; i < draws.size(); ++i) {
        draw_tiles(draws[i].law, streams_[i], static_cast<u32>(t / model::kStepsPerBlock),
                   &noise_[(t - origin) * program_.noise_tiles + i], program_.noise_tiles, program_.left_as_floats[i]);
      }
    }
    for (std::int64_t t = stretch.begin; t < end && !program_.noise.stages.empty(); ++t) {
      bases_.set(Base::noise, &noise_[(t - origin) * program_.noise_tiles]);
      run_noise_routine();
    }
  }

  HWY_INLINE void run_stretch(Job& job, std::int64_t cell, std::int64_t origin, Span ticks, std::int64_t row) {
    constexpr int kBlock = model::kStepsPerBlock;
    CellTile<Real>& tile = cells_[cell];
    if (std::exchange(current_state_, tile.state()) != tile.state()) bases_.set(Base::state, tile.state());
    bases_.set(Base::per_cell, values_of(job, cell));
    const Rows rows = ensemble().rows;
    const bool dense = rows.every == 1 && program_.observes_state && tile.present() == nullptr && !job.counts_values();
    for (; program_.is_quadratic && ticks.begin % kBlock == 0 &&
           ticks.begin + kBlock <= std::min<std::int64_t>(ticks.end, rows.steps);
         ticks.begin += kBlock) {
      const Quadratic<Real> quadratic(program_.quiet.stages[0].chain);
      const Tile<Real>* noise = &noise_[ticks.begin - origin];
      if (dense) {
        run_quadratic_block<true>(quadratic, tile.state(), noise, reducer_, job.nodes + job.column_of(cell, row));
        row += kBlock;
      } else if (ticks.begin + kBlock <= rows.step_of(row)) {
        run_quadratic_block<false>(quadratic, tile.state(), noise, reducer_, nullptr);
      } else {
        break;
      }
    }
    if (!ticks.empty()) interpret(job, cell, origin, ticks, row);
  }

  HWY_NOINLINE void interpret(Job& job, std::int64_t cell, std::int64_t origin, Span stretch, std::int64_t row) {
    // Locals, since the compiler must assume that a vector store may change any member.
    const Rows rows = ensemble().rows;
    const std::int64_t timed_count = std::ssize(ensemble().timed);

    const std::int64_t noise_tiles = program_.noise_tiles;
    const bool counts_values = job.counts_values();
    CellTile<Real>& tile = cells_[cell];
    const Real* timed = job.tables.timed.data() + cell * job.tables.timed_cell_stride +
                        (stretch.begin - job.slice.ticks.begin) * timed_count;
    const Tile<Real>* noise = noise_.data() + (stretch.begin - origin) * noise_tiles;
    Moments64* node = job.nodes + job.column_of(cell, row);
    std::int64_t next_row_step = rows.step_of(row);
    for (std::int64_t t = stretch.begin; t < stretch.end; ++t, timed += timed_count, noise += noise_tiles) {
      bases_.set(Base::noise, noise);
      if (timed_count > 0) bases_.set(Base::timed, timed);
      const Routine& routine = t == next_row_step ? program_.recorded : program_.quiet;
      const Stage* const end =
          t == rows.steps ? routine.stages.data() + routine.update : std::to_address(routine.stages.end());
      for (const Stage* stage = routine.stages.data(); stage != end; ++stage) {
        if (stage->kind == Stage::Kind::chain) {
          if (HWY_UNLIKELY(run_chain(stage->chain, hits_.at)))
            job.tallies[cell].diverged += tile.stop(job.place, hits_, t, watched_);
        } else if (stage->kind == Stage::Kind::observe) {
          const Real* values = address_of<Real>(stage->in[0]);
          if (HWY_UNLIKELY(counts_values)) count_values(job, cell, row, stage->index, values);
          reducer_.add(values, tile.present(), node++);
        } else {
          run_call(*stage, tile, t);
        }
      }
      if (t == next_row_step) next_row_step = rows.step_of(++row);
    }
  }

  HWY_NOINLINE void run_noise_routine() {
    for (const Stage& stage : program_.noise.stages) {
      if (stage.kind == Stage::Kind::chain) {
        run_chain(stage.chain, hits_.at);
      } else {
        run_call(stage, cells_[0], 0);
      }
    }
  }

  HWY_INLINE void run_call(const Stage& stage, CellTile<Real>& tile, std::int64_t t) {
    const Real* in = address_of<Real>(stage.in[0]);
    if (stage.kind == Stage::Kind::call) {
      apply(stage.op, address_of<Real>(stage.out), in, address_of<Real>(stage.in[1]), address_of<Real>(stage.in[2]),
            kSize);
    } else if (stage.kind == Stage::Kind::sum) {
      if (t >= ensemble().first_summed_tick) tile.add_to_sum(stage.index, in);
    } else {
      const CompiledGradient& functor = *ensemble().functor;
      functor.entries<Real>().on_host(functor.bytes.data(), tile.state()->at, tile.present(), work_[0].at, kSize);
    }
  }

  HWY_NOINLINE void count_values(Job& job, std::int64_t cell, std::int64_t row, int observable, const Real* values) {
    count_in_histograms(job, cell, row, observable, values);
    if (job.keys == nullptr) return;
    store_keys(job, cell, job.column_of(cell, row) + observable, values);
  }

  void count_in_histograms(Job& job, std::int64_t cell, std::int64_t row, int observable, const Real* values) {
    const std::vector<HistogramLayout>& layouts = ensemble().histograms;
    const auto layout = std::ranges::find(layouts, observable, &HistogramLayout::observable);
    if (layout == layouts.end()) return;
    const model::BinRange range = job.bin_ranges[cell * layouts.size() + (layout - layouts.begin())];
    const int bins = layout->bins;
    Tile<Real, int> counter;
    if (layout->logarithmic) {
      for (int i = 0; i < kSize; ++i) counter.at[i] = model::rough_logarithmic_counter(values[i], range, bins);
      for (int i = 0; i < kSize; ++i) {
        if (HWY_UNLIKELY(counter.at[i] < 0)) counter.at[i] = model::logarithmic_counter(values[i], range, bins);
      }
    } else if (cells_[cell].present() != nullptr ||
               !find_counters_roughly(values, model::fixed_point_bins(range, bins), counter)) {
      for (int i = 0; i < kSize; ++i) counter.at[i] = model::linear_counter(values[i], range, bins);
    }
    std::int64_t* counters = &job.tallies[cell].counters[row * ensemble().counters_per_row() + layout->offset];
    add_counts(counter, cells_[cell].present(), counters);
  }

  void store_keys(Job& job, std::int64_t cell, std::int64_t column, const Real* values) {
    Tile<Real, std::uint64_t> keys;
    for (int i = 0; i < kSize; ++i) keys.at[i] = model::ordered_key(values[i]);
    const TilePlace place = job.place;
    std::uint64_t* out = job.keys + column * place.table.trajectories;
    const Real* present = cells_[cell].present();
    for (int i = 0; i < kSize; ++i) {
      if (present == nullptr || present[i] != 0) out[place.trajectory_at<Real>(i)] = keys.at[i];
    }
  }

  Tile<Real> hits_{};
  TileReducer<Real> reducer_;
  TileProgram program_;
  int stretch_;
  std::vector<Tile<Real>> noise_, work_, broadcast_, start_tiles_;
  std::vector<int> start_nodes_ = needed_by(ensemble().nodes, ensemble().starts());
  std::vector<int> watched_ = ensemble().watched_slots();
  std::vector<Real> fixed_;
  std::vector<TileStream<Real>> streams_{std::max<std::size_t>(ensemble().draws.size(), 1)};
  std::vector<CellTile<Real>> cells_;
  Bases bases_{program_};
  const Tile<Real>* current_state_ = nullptr;
  TileStack stack_;
};

std::unique_ptr<Runner> make_runner(const Ensemble& ensemble) {
  if (ensemble.single) return std::make_unique<TileRunner<float>>(ensemble);
  return std::make_unique<TileRunner<double>>(ensemble);
}

Target describe_target() { return {hwy::TargetName(HWY_TARGET), make_runner, apply<double>, merge_nodes}; }

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
