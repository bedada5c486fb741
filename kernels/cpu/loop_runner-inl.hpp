// The cpu back end for programs with long vectors or batches. A tile's trajectories run in small groups, and their
// observed values wait in tiles, to be merged and counted as any others are.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class LoopRunner final : public SimdRunner {
 public:
  explicit LoopRunner(const Ensemble& ensemble)
      : SimdRunner(ensemble),
        stepper_(
            LoopStepper<Real>::make(ensemble, {kInstructionSet, apply_to_padded<Real>, divide_lanes<Real>,
                                               reduce_vectors<Real>, multiply<Real>, draw_lanes<Real>, find_rows})) {}

  [[nodiscard]] Budget budget() const override {
    const double work = HWY_TARGET == HWY_SCALAR ? 0x1p21 : 0x1p26;
    // Cells share draws while they take the same samples of the same trajectories, and their state stays in the cache.
    const bool is_batch_swept = ensemble().batch >= 0 && ensemble().nodes[ensemble().batch].op == Op::per_cell;
    const std::int64_t fitting = std::clamp((1 << 18) / group().capacity() / ensemble().state_size(), 1, 16);
    const std::int64_t cells = ensemble().has_exit() || is_batch_swept || ensemble().has_seed_per_cell ? 1 : fitting;
    return {
        .work = work,
        .serial_work = work,
        .bytes = 0x1p18,
        .fill = 1,
        .cells_together = cells,
        .most_cells = static_cast<double>(cells),
        .trajectories_per_node = 0,
        .trajectories_together =
            static_cast<double>(ensemble().has_exit() || ensemble().has_quantiles() ? kSize : 1) * group().capacity(),
        .ticks_per_packing = ensemble().has_exit() ? 8.0 : 0,
        .most_bytes_per_sketch = 0x1p17,
        .takes_turns = ensemble().cells == 1 && !ensemble().has_exit()};
  }

  [[nodiscard]] std::unique_ptr<Runner> another_for(const Ensemble& other) const override {
    return std::make_unique<LoopRunner>(other);
  }

 protected:
  std::int64_t advance(const Slice& slice, StateTable state, std::span<Tally> tallies, std::uint64_t* keys) override {
    const Span rows = ensemble().rows_in(slice.ticks);
    Job job{slice,   tables_.of(ensemble(), slice.cells, slice.ticks, apply_to_lanes),
            rows,    rows.size() * ensemble().observable_count(),
            tallies, {state}};
    arrays_.prepare(ensemble(), slice.cells, apply_to_lanes);
    counter_.begin(slice, tallies, keys);
    values_.resize(slice.cells.size() * job.columns);
    stack_.reset(std::ssize(values_));
    for (std::int64_t tile = slice.trajectories.begin / kSize; tile <= (slice.trajectories.end - 1) / kSize; ++tile) {
      job.place.offset = tile * kSize - slice.trajectories.begin;
      run_tile(job);
      reduce_tile(job, stack_.push(tile).data());
    }
    for (std::int64_t cell = 0; cell < slice.cells.size(); ++cell)
      std::copy_n(stack_.root().data() + cell * job.columns, job.columns,
                  tallies[cell].moments.data() + rows.begin * ensemble().observable_count());
    counter_.finish();
    return job.survivors;
  }

 private:
  static constexpr int kSize = kWidth<Real>;

  /// One call of advance().
  struct Job {
    const Slice& slice;
    const TableValues<Real>& tables;
    Span rows;
    std::int64_t columns;
    std::span<Tally> tallies;
    TilePlace<Real> place;
    std::int64_t survivors = 0;
  };

  /// A group's trajectories in one cell.
  struct Members {
    std::vector<char> is_running;
    int running = 0;
    /// [sum][member]
    std::vector<double> sums;
  };

  [[nodiscard]] Group<Real>& group() const { return stepper_->group(); }
  static int lane_of(u64 trajectory) {
    return static_cast<int>(trajectory % kRows * kColumns<Real> + trajectory % kSize / kRows);
  }
  [[nodiscard]] std::int64_t place_of(const Job& job, int member) const {
    return static_cast<std::int64_t>(indices_[member]) - job.slice.trajectories.begin;
  }
  [[nodiscard]] static bool has_stopped(const Job& job, std::int64_t cell, std::int64_t place) {
    return job.slice.ticks.begin > 0 && job.place.table.stop_step(cell, place) != StateTable::kRunning;
  }

  void run_tile(Job& job) {
    rows_present_.assign(job.slice.cells.size(), {});
    members_.resize(job.slice.cells.size());
    const Span places = intersect({job.place.offset, job.place.offset + kSize}, {0, job.slice.trajectories.size()});
    for (std::int64_t place = places.begin; place < places.end; ++place) {
      const auto runs_in = [&](std::int64_t cell) { return !has_stopped(job, cell, place); };
      if (std::ranges::any_of(std::views::iota(0, job.slice.cells.size()), runs_in))
        indices_.push_back(job.slice.trajectories.begin + place);
      if (std::ssize(indices_) == group().capacity() || (place + 1 == places.end && !indices_.empty())) {
        run_group(job);
        indices_.clear();
      }
    }
  }

  void run_group(Job& job) {
    const Span ticks = job.slice.ticks;
    const std::int64_t cells = job.slice.cells.size();
    lanes_.clear();
    for (const u64 index : indices_) lanes_.push_back(lane_of(index));
    group().begin(ensemble().seed_of(job.slice.cells.begin), indices_, job.tables, arrays_);
    for (std::int64_t cell = 0; cell < cells; ++cell) begin_cell(job, cell);
    for (std::int64_t from = ticks.begin, end = 0; from < ticks.end; from = end) {
      end = cells == 1 ? ticks.end : std::min(from - from % model::kStepsPerBlock + model::kStepsPerBlock, ticks.end);
      for (std::int64_t cell = 0; cell < cells; ++cell) run_ticks(job, cell, {from, end});
    }
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      group().go_to_cell(cell);
      job.survivors += members_[cell].running;
      for (int member = 0; member < group().size(); ++member) {
        if (members_[cell].is_running[member] != 0) leave(job, cell, member, job.rows.size());
      }
    }
  }

  /// Calls `visit(slot, entries)`.
  HWY_INLINE void for_each_slot(int member, auto visit) {
    for (int i = 0; i < std::ssize(ensemble().slots); ++i) {
      const Slot& slot = ensemble().slots[i];
      visit(slot, std::span(group().buffer(i) + member * Group<Real>::stride_of(slot.length), slot.length));
    }
  }

  void begin_cell(const Job& job, std::int64_t cell) {
    const StateTable& table = job.place.table;
    Members& members = members_[cell];
    members.is_running.assign(group().size(), 1);
    members.running = group().size();
    members.sums.assign(table.sums * indices_.size(), 0);
    group().go_to_cell(cell);
    if (job.slice.ticks.begin == 0) {
      group().go_to_tick(0);
      return stepper_->start();
    }
    for (int member = 0; member < group().size(); ++member) {
      const std::int64_t place = place_of(job, member);
      members.is_running[member] = has_stopped(job, cell, place) ? 0 : 1;
      members.running -= 1 - members.is_running[member];
      for_each_slot(member, [&](const Slot& slot, std::span<Real> entries) {
        const double* stored = &table.at(cell, slot.first, place);
        for (Real& entry : entries) entry = static_cast<Real>(*std::exchange(stored, stored + table.trajectories));
      });
      for (int i = 0; i < table.sums; ++i)
        members.sums[i * indices_.size() + member] = table.at(cell, table.model_slots + i, place);
    }
  }

  void run_ticks(Job& job, std::int64_t cell, Span ticks) {
    const Rows rows = ensemble().rows;
    Members& members = members_[cell];
    const int size = group().size();
    group().go_to_cell(cell);
    std::int64_t row = rows.before(ticks.begin);
    for (std::int64_t t = ticks.begin; t < ticks.end && members.running > 0; ++t) {
      const bool has_row = t == rows.step_of(row);
      group().go_to_tick(t);
      const PassList& sinks = stepper_->compute_sinks(has_row);
      for (int exit = 0; exit < std::ssize(sinks.exits); ++exit) {
        const Real* is_met = group().buffer(sinks.exits[exit]);
        for (int member = 0; member < size; ++member) {
          if (is_met[member] != 0 && members.is_running[member] != 0)
            leave(job, cell, member, row - job.rows.begin, t, exit);
        }
      }
      for (std::size_t i = 0; i < sinks.summed.size() && t >= ensemble().first_summed_tick; ++i) {
        double* sums = &members.sums[i * size];
        std::transform(sums, sums + size, group().buffer(sinks.summed[i]), sums, std::plus<double>{});
      }
      if (!sinks.traced.empty() && t >= ensemble().first_summed_tick) trace(job, cell, t, sinks.traced);
      for (std::size_t i = 0; i < sinks.observed.size(); ++i) {
        Real* tile = values_[cell * job.columns + (row - job.rows.begin) * sinks.observed.size() + i].at;
        const Real* observed = group().buffer(sinks.observed[i]);
        for (int member = 0; member < size; ++member) tile[lanes_[member]] = observed[member];
      }
      row += has_row ? 1 : 0;
      if (t < rows.steps) stepper_->update(has_row);
    }
  }

  HWY_NOINLINE void trace(Job& job, std::int64_t cell, std::int64_t tick, std::span<const int> buffers) {
    std::int64_t* counters = job.tallies[cell].counters.data() + ensemble().row_counters();
    for (int member = 0; member < group().size(); ++member) {
      if (members_[cell].is_running[member] == 0) continue;
      trace_sinks().take(
          cell, tick, place_of(job, member), [&](int i) { return group().buffer(buffers[i])[member]; },
          [&](int counter) { ++counters[counter]; });
    }
  }

  /// By an exit, or else at the end of the slice. It was there for this many of the slice's rows.
  void leave(Job& job, std::int64_t cell, int member, std::int64_t rows, std::int64_t tick = -1, int exit = -1) {
    const StateTable& table = job.place.table;
    Members& members = members_[cell];
    members.is_running[member] = 0;
    --members.running;
    rows_present_[cell].at[lanes_[member]] = static_cast<int>(rows);
    const std::int64_t place = place_of(job, member);
    const bool has_ended = exit >= 0 || job.slice.ticks.end == ensemble().ticks();
    int not_finite = 0;
    for_each_slot(member, [&](const Slot& slot, std::span<Real> entries) {
      for (const Real entry : entries.first(has_ended && slot.is_watched ? slot.length : 0))
        not_finite |= math::is_finite(entry) ? 0 : 1;
      if (!job.slice.keep_state) return;
      double* stored = &table.at(cell, slot.first, place);
      for (const Real entry : entries) *std::exchange(stored, stored + table.trajectories) = entry;
    });
    job.tallies[cell].diverged += not_finite;
    if (!job.slice.keep_state) return;
    for (int i = 0; i < table.sums; ++i)
      table.at(cell, table.model_slots + i, place) = members.sums[i * indices_.size() + member];
    table.set_stop(cell, place, static_cast<double>(tick), exit);
  }

  void reduce_tile(const Job& job, Moments64* nodes) {
    const Tile<Real>* values = values_.data();
    for (std::int64_t cell = 0; cell < job.slice.cells.size(); ++cell) {
      const int rows_with_all = std::ranges::min(rows_present_[cell].at);
      for (int row = 0; row < job.rows.size(); ++row) {
        Tile<Real> mask;
        const Real* present = row < rows_with_all ? nullptr : mask.at;
        for (int i = 0; i < kSize && present != nullptr; ++i) mask.at[i] = row < rows_present_[cell].at[i] ? 1 : 0;
        for (int i = 0; i < ensemble().observable_count(); ++i, ++values) {
          if (counter_.has_work()) counter_.count({cell, job.rows.begin + row, i}, values->at, present, job.place);
          reducer_.add(values->at, present, nodes++);
        }
      }
    }
    reducer_.flush();
  }

  TileReducer<Real> reducer_;
  TileStack stack_;
  ValueCounter<Real> counter_{ensemble()};
  std::unique_ptr<LoopStepper<Real>> stepper_;
  LastTableValues<Real> tables_;
  ArrayValues<Real> arrays_;
  /// Of the tile in hand: [cell][row][observable], and for each cell how many of those rows each lane has.
  std::vector<Tile<Real>> values_;
  std::vector<Tile<Real, int>> rows_present_;
  /// Of the group in hand.
  std::vector<u64> indices_;
  std::vector<int> lanes_;
  std::vector<Members> members_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
