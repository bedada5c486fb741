// Takes tiles through their ticks: it draws their noise, and runs the routines of a TileProgram on them.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

constexpr InstructionSet kInstructionSet = HWY_TARGET == HWY_AVX3
                                               ? InstructionSet::avx512
                                               : (HWY_TARGET == HWY_AVX2 ? InstructionSet::avx2 : InstructionSet::none);

/// One cell's part of a slice's tables.
template <class Real>
struct CellValues {
  const Real* per_cell;
  /// From `first_tick` on.
  const Real* timed;
  std::int64_t first_tick;
};

template <class Real>
class TileStepper {
 public:
  explicit TileStepper(const Ensemble& ensemble)
      : TileStepper(ensemble, tabulate(ensemble, ensemble.shared, {0, 1}, {0, 1}, apply_to_lanes)) {}

  void open_streams(u64 seed, u64 first_trajectory, const u32* offsets) {
    for (std::size_t i = 0; i < ensemble_.draws.size(); ++i)
      streams_[i].open(seed, first_trajectory, offsets, ensemble_.draws[i].stream);
  }

  /// A start runs once, so it takes one call for each operation. Cells after the first take the same draws.
  HWY_NOINLINE void start_from_draws(CellTile<Real>& tile, const Real* per_cell, u64 seed, u64 first_trajectory,
                                     bool is_first) {
    start_tiles_.resize(ensemble_.nodes.size());
    for (const int id : start_nodes_) {
      const Node& node = ensemble_.nodes[id];
      const auto operand = [&](int i) { return start_tiles_[std::max(node.operands.at(i), 0)].at; };
      if (node.op == Op::start_draw && is_first) {
        streams_[0].open(seed, first_trajectory, kTrajectoryAt<Real>.data(), ensemble_.start_draws[node.index].stream);
        draw_tiles(ensemble_.start_draws[node.index].law, streams_[0], 0, noise_.data(), 1, 1);
        start_tiles_[id] = noise_[0];
      } else if (node.op == Op::literal) {
        fill(start_tiles_[id], static_cast<Real>(node.literal));
      } else if (node.op == Op::shared || node.op == Op::per_cell) {
        fill(start_tiles_[id], (node.op == Op::shared ? fixed_.data() : per_cell)[node.index]);
      } else if (node.op != Op::start_draw) {
        apply(node.op, start_tiles_[id].at, operand(0), operand(1), operand(2));
      }
    }
    for (int slot = 0; slot < ensemble_.state_size(); ++slot)
      tile.state()[slot] = start_tiles_[ensemble_.slots[slot].start];
  }

  /// Draws the noise of the first of these ticks, and returns those.
  Span draw(Span ticks) {
    const std::vector<model::Draw>& draws = ensemble_.draws;
    origin_ = ticks.begin - ticks.begin % model::kStepsPerBlock;
    ticks.end = std::min(origin_ + ticks_drawn_at_once_, ticks.end);
    const std::int64_t end =
        ensemble_.sinks_use_draws ? ticks.end : std::min<std::int64_t>(ticks.end, ensemble_.rows.steps);
    for (std::int64_t t = origin_; t < end; t += model::kStepsPerBlock) {
      for (std::size_t i = 0; i < draws.size(); ++i) {
        draw_tiles(draws[i].law, streams_[i], static_cast<u32>(t / model::kStepsPerBlock), noise_of(t) + i,
                   program_->noise_tiles, end - t, program_->left_as_floats[i]);
      }
    }
    for (std::int64_t t = ticks.begin; t < end && !program_->noise.stages.empty(); ++t) {
      frame_.set(Base::noise, noise_of(t));
      for (const Stage& stage : program_->noise.stages) run_without_sinks(stage);
    }
    return ticks;
  }

  /// The ticks are those that were last drawn, and `row` is the first among or after them. Sinks has `stop(departure)`,
  /// which must remove those lanes from the tile, `observe(row, observable, values)`, `observe_rows(rows, tiles)` and
  /// `trace(ticks, tiles, stride)`.
  template <class Sinks>
  HWY_INLINE void run(CellTile<Real>& tile, CellValues<Real> values, Span ticks, std::int64_t row, Sinks& sinks) {
    const TileProgram& program = *program_;
    const Rows rows = ensemble_.rows;
    const std::int64_t first_summed = ensemble_.summed.empty() ? 0 : ensemble_.first_summed_tick;
    values_ = values;
    tile_ = &tile;
    first_untraced_ = ensemble_.traced.empty() ? ticks.end : std::max(ticks.begin, ensemble_.first_summed_tick);
    frame_.running = tile.running_bits();
    frame_.set(Base::state, tile.state());
    frame_.set(Base::per_cell, values.per_cell);
    if (HWY_UNLIKELY(broadcasts_per_cell_)) broadcast(Base::per_cell);
    for (std::int64_t t = ticks.begin; t < ticks.end && tile.running() > 0;) {
      frame_.set(Base::sums, t < first_summed ? discarded_sums_.data() : tile.sums());
      const std::int64_t alike_until = std::min(ticks.end, t < first_summed ? first_summed : ticks.end);
      if (records_blocks_ && t + model::kStepsPerBlock <= std::min<std::int64_t>(alike_until, rows.steps)) {
        run_recorded_block(t, sinks);
        t = row += model::kStepsPerBlock;
      } else if (t == rows.step_of(row)) {
        const std::span stages(program.recorded.stages);
        run_tick(t == rows.steps ? stages.first(program.recorded.update) : stages, t, row, sinks);
        ++row;
        ++t;
      } else if (!quiet_tick_is_one_chain_) {
        run_tick(program.quiet.stages, t++, row, sinks);
      } else {
        t = run_quiet_chain({t, std::min<std::int64_t>(alike_until, rows.step_of(row))}, sinks);
      }
    }
    if (tile.running() > 0) trace_before(ticks.end, sinks);
  }

 private:
  TileStepper(const Ensemble& ensemble, const std::vector<double>& shared)
      : ensemble_(ensemble),
        program_(compile_for_tiles(ensemble, shared, ensemble.cells_share_draws(), kInstructionSet)),
        ticks_drawn_at_once_(model::kStepsPerBlock * blocks_drawn_at_once()),
        noise_(std::max(ticks_drawn_at_once_ * program_->noise_tiles, model::kStepsPerBlock)),
        work_(program_->work_tiles),
        broadcast_(program_->broadcast.size()),
        spills_(divide_up(program_->code.spill_bytes, kTileBytes)),
        discarded_sums_(ensemble.summed.size()),
        fixed_(shared.begin(), shared.end()) {
    fixed_.insert(fixed_.end(), program_->literals.begin(), program_->literals.end());
    frame_.set(Base::work, work_.data());
    frame_.set(Base::broadcast, broadcast_.data());
    frame_.set(Base::spill, spills_.data());
    frame_.set(Base::fixed, fixed_.data());
    broadcast(Base::fixed);
  }

  /// Many save calls, and use each cell's state while it is in L1, but the noise must stay there too. So must the
  /// numbers of the bins that traced values fall in.
  [[nodiscard]] int blocks_drawn_at_once() const {
    const int room_in_tiles = ensemble_.traced.empty() ? 6 : 4;
    return std::clamp(room_in_tiles / std::max(program_->noise_tiles, 1), 1, 4);
  }

  Tile<Real>* noise_of(std::int64_t tick) { return noise_.data() + (tick - origin_) * program_->noise_tiles; }

  [[nodiscard]] bool broadcasts(Base base) const {
    return std::ranges::count(program_->broadcast, base, &Operand::base) > 0;
  }

  HWY_NOINLINE void broadcast(Base base) {
    for (std::size_t i = 0; i < broadcast_.size(); ++i) {
      if (program_->broadcast[i].base == base) fill(broadcast_[i], *frame_.address_of<Real>(program_->broadcast[i]));
    }
  }

  HWY_INLINE void go_to(std::int64_t tick) {
    frame_.set(Base::noise, noise_of(tick));
    frame_.set(Base::floats, noise_of(tick));
    frame_.set(Base::timed, values_.timed + (tick - values_.first_tick) * timed_per_tick_);
  }

  template <class Sinks>
  HWY_INLINE void run_recorded_block(std::int64_t first_tick, Sinks& sinks) {
    go_to(first_tick);
    run_chain_without_exit(program_->recorded_block.stages[0], 1);
    sinks.observe_rows({first_tick, first_tick + model::kStepsPerBlock}, work_.data());
  }

  template <class Sinks>
  HWY_INLINE void trace_before(std::int64_t tick, Sinks& sinks) {
    if (tick <= first_untraced_) return;
    sinks.trace({first_untraced_, tick}, noise_of(first_untraced_) + program_->first_traced_tile,
                program_->noise_tiles);
    first_untraced_ = tick;
  }

  /// The earlier ticks are traced first, while these lanes are still present.
  template <class Sinks>
  HWY_INLINE void stop(Departure departure, Sinks& sinks) {
    trace_before(departure.tick, sinks);
    sinks.stop(departure);
  }

  /// Returns the tick that it reached.
  template <class Sinks>
  HWY_INLINE std::int64_t run_quiet_chain(Span ticks, Sinks& sinks) {
    go_to(ticks.begin);
    if (ticks.size() < 2 || program_->two_quiet.stages.empty()) {
      run_chain(program_->quiet.stages[0], ticks, sinks);
      return ticks.end;
    }
    run_chain_without_exit(program_->two_quiet.stages[0], ticks.size() / 2);
    return ticks.end - ticks.size() % 2;
  }

  template <class Sinks>
  HWY_INLINE void run_chain(const Stage& stage, Span ticks, Sinks& sinks) {
    const ChainFunction chain = program_->code.functions[stage.index];
    frame_.passes = ticks.size();
    frame_.first_lane = 0;
    while (HWY_UNLIKELY(chain(&frame_))) {
      const std::int64_t tick = ticks.end - frame_.passes;
      stop({frame_.exit_lane, frame_.leaving, tick, frame_.exit}, sinks);
      go_to(tick);
    }
  }

  HWY_INLINE void run_chain_without_exit(const Stage& stage, std::int64_t passes) {
    frame_.passes = passes;
    frame_.first_lane = 0;
    program_->code.functions[stage.index](&frame_);
  }

  template <class Sinks>
  HWY_INLINE void run_tick(std::span<const Stage> stages, std::int64_t t, std::int64_t row, Sinks& sinks) {
    go_to(t);
    if (HWY_UNLIKELY(broadcasts_timed_)) broadcast(Base::timed);
    for (const Stage& stage : stages) {
      if (stage.action == Action::chain) {
        run_chain(stage, {t, t + 1}, sinks);
      } else if (stage.action == Action::call) {
        call(stage);
      } else if (stage.action == Action::observe) {
        sinks.observe(row, stage.index, frame_.address_of<Real>(stage.in[0]));
      } else if (stage.action == Action::test_exit) {
        test_exit(stage, t, sinks);
      } else {
        run_without_sinks(stage);
      }
    }
  }

  template <class Sinks>
  HWY_NOINLINE void test_exit(const Stage& stage, std::int64_t t, Sinks& sinks) {
    const LaneBits<Real> met = bits_of_nonzero(frame_.address_of<Real>(stage.in[0]));
    for (int word = 0; word < std::ssize(met); ++word) {
      if (const u32 lanes = met[word] & frame_.running[word]; lanes != 0)
        stop({word * kLanesInAWord, lanes, t, stage.index}, sinks);
    }
  }

  HWY_INLINE void call(const Stage& stage) {
    const auto in = [&](int i) JOSTLE_INLINE_LAMBDA { return frame_.address_of<const Real>(stage.in[i]); };
    apply(stage.op, frame_.address_of<Real>(stage.out), in(0), in(1), in(2));
  }

  HWY_NOINLINE void run_without_sinks(const Stage& stage) {
    const auto* in = frame_.address_of<const Real>(stage.in[0]);
    if (stage.action == Action::chain) {
      run_chain_without_exit(stage, 1);
    } else if (stage.action == Action::call) {
      call(stage);
    } else if (stage.action == Action::store) {
      std::copy_n(in, kWidth<Real>, frame_.address_of<Real>(stage.out));
    } else if (stage.action == Action::add_to_sum) {
      std::transform(in, in + kWidth<Real>, frame_.address_of<double>(stage.out), frame_.address_of<double>(stage.out),
                     std::plus<double>{});
    } else {
      fill_inputs();
    }
  }

  void fill_inputs() {
    if (const CompiledGradient* functor = ensemble_.functor.get())
      functor->entries<Real>().on_host(functor->bytes.data(), tile_->state()->at, tile_->present(), work_[0].at,
                                       kWidth<Real>);
    if (ensemble_.clock < 0) return;
    const std::ptrdiff_t count = ensemble_.timed_count;
    for (int lane = 0; lane < kWidth<Real>; ++lane) {
      // An idle lane's clock is NaN.
      const Real clock = tile_->state()[ensemble_.clock].at[lane];
      const Real* row = values_.timed + (clock > 0 ? static_cast<std::ptrdiff_t>(clock) : 0) * count;
      for (std::ptrdiff_t i = 0; i < count; ++i) work_[ensemble_.functor_size + i].at[lane] = row[i];
    }
  }

  const Ensemble& ensemble_;
  std::shared_ptr<const TileProgram> program_;
  bool broadcasts_per_cell_ = broadcasts(Base::per_cell), broadcasts_timed_ = broadcasts(Base::timed);
  bool quiet_tick_is_one_chain_ = program_->quiet.is_one_chain();
  bool records_blocks_ = ensemble_.rows.every == 1 && program_->recorded_block.is_one_chain();
  int timed_per_tick_ = ensemble_.clock < 0 ? ensemble_.timed_count : 0;
  int ticks_drawn_at_once_;
  /// `noise_` is [tick - origin][draw].
  std::int64_t origin_ = 0;
  std::int64_t first_untraced_ = 0;
  std::vector<Tile<Real>> noise_, work_, broadcast_, spills_, start_tiles_;
  /// Where the ticks of the burn-in add.
  std::vector<Tile<Real, double>> discarded_sums_;
  std::vector<Real> fixed_;
  std::vector<int> start_nodes_ = needed_by(ensemble_.nodes, ensemble_.starts());
  std::vector<TileStream<Real>> streams_{std::max<std::size_t>(ensemble_.draws.size(), 1)};
  Frame frame_;
  CellValues<Real> values_{};
  CellTile<Real>* tile_ = nullptr;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
