// The cuda back end's side of a slice: buffers, launches and folds. It is plain C++ over a Device.
#include "host/backends/interface/runner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <optional>
#include <utility>

#include "host/backends/cpu/targets.hpp"
#include "host/backends/cuda/device.hpp"
#include "host/backends/cuda/launch_shape.hpp"
#include "host/backends/cuda/sketch_columns.hpp"
#include "host/backends/cuda/team_inputs.hpp"
#include "host/plan/table_values.hpp"
#include "host/support/text.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {
namespace {

using Buffer = Device::Buffer;
using Pinned = Device::Pinned;

/// Tables that go to the device in one copy.
class Bundle {
 public:
  /// Returns the table's offset.
  std::size_t add(const auto& table) {
    const std::size_t offset = bytes_.size();
    const auto raw = std::as_bytes(std::span(table));
    bytes_.insert(bytes_.end(), raw.begin(), raw.end());
    bytes_.resize((bytes_.size() + 7) / 8 * 8);
    return offset;
  }

  const std::byte* upload(Device& device, int turn) const {
    if (bytes_.empty()) return nullptr;
    std::byte* pinned = device.reserve_pinned(turn, Pinned::inputs, bytes_.size());
    std::ranges::copy(bytes_, pinned);
    std::byte* address = device.reserve(Buffer::inputs, bytes_.size());
    device.upload(address, pinned, bytes_.size());
    return address;
  }

 private:
  std::vector<std::byte> bytes_;
};

/// What is left of a table after the device's folds: one row or, across a large boundary of the tree, two.
struct Folded {
  const Moments64* nodes = nullptr;
  std::int64_t rows = 0, columns = 0;
  int top_level = 0;
  bool single = false;

  [[nodiscard]] Moments64 at(std::int64_t column) const {
    return rows == 1 ? nodes[column] : model::merge_at_level(nodes[column], nodes[columns + column], top_level, single);
  }
};

/// A slice whose outputs are on their way to pinned memory.
struct Queued {
  int turn;
  StepLaunch launch;
  /// The survivors, the diverged of each cell, the counters of the rows, and those of the densities.
  const u64* totals;
  Folded rows, endings;
  int cells_in_group;
};

template <class Real>
class GpuRunner final : public Runner {
 public:
  GpuRunner(const Ensemble& ensemble, std::shared_ptr<Device> device, bool with_keys)
      : ensemble_(ensemble),
        device_(std::move(device)),
        with_keys_(with_keys || ensemble.has_quantiles()),
        can_be_packed_(can_be_packed(ensemble, with_keys)),
        is_always_packed_(is_always_packed(ensemble, with_keys)),
        precompiled_(has_precompiled_kernel(ensemble, with_keys)),
        shape_(is_always_packed_ ? Shape{1, 1}
                                 : choose_shape(ensemble, device_->spec().gpu.multiprocessors, precompiled_)) {
    using Which = CompiledGradient::Kernel;
    if (ensemble.has_loops)
      teams_ = std::make_unique<TeamInputs<Real>>(ensemble, choose_team(ensemble, device_->spec().gpu.multiprocessors));
    if (!precompiled_) {
      (is_always_packed_ ? packed_kernel_ : kernel_) =
          device_->compile(source_for(ensemble, device_->spec().gpu, with_keys));
      if (ensemble.functor) gradient_kernel_ = functor_kernel(Which::gradient);
    } else if (ensemble.functor) {
      kernel_ = functor_kernel(shape_.trajectories > 1 ? Which::wide_momentum : Which::narrow_momentum);
    } else {
      kernel_ = device_->quadratic_kernel(ensemble.single, shape_.trajectories > 1);
    }
  }

  /// Slices of about 30 ms, from the pace of an H100 scaled by the card's size and by its slowness in float64.
  [[nodiscard]] Budget budget() const override {
    const Device::Spec& spec = device_->spec();
    const double slowdown = sizeof(Real) == sizeof(double) ? std::max(spec.float64_slowdown / 4.0, 1.0) : 1;
    const double per_thread = shape_.trajectories * shape_.cells;
    const double launches_per_tick = gradient_kernel_ != nullptr ? 32 : 1;
    Budget budget{.work = 1.2e8 * spec.gpu.multiprocessors / slowdown / launches_per_tick,
                  .serial_work = 2e5 / slowdown / std::max(per_thread / 2, launches_per_tick),
                  .bytes = std::min(0x1p28, static_cast<double>(spec.gpu.memory_bytes) / 64),
                  .fill = 2048.0 * spec.gpu.multiprocessors * per_thread,
                  .cells_together = shape_.cells,
                  .trajectories_per_node = tile_size(),
                  .fewest_ticks = 12,
                  .pads_cells = true,
                  .trajectories_together = ensemble_.has_quantiles() ? 0x1p16 : 0,
                  .ticks_per_packing = can_be_packed_ ? 32.0 : 0};
    if (!teams_) return budget;
    const TeamLayout& layout = teams_->layout();
    budget.serial_work *= layout.team;
    // Several waves of blocks, so that little of the last is idle.
    budget.fill *= 4.0 / layout.team;
    budget.trajectories_per_node = 1.0 * sizeof(Moments64) / sizeof(u64);
    const std::size_t share_of_arrays =
        sizeof(Real) * ArrayOffsets(ensemble_).entries_per_cell / ensemble_.trajectories.size();
    budget.bytes_in_flight = static_cast<double>(layout.global_bytes + share_of_arrays);
    return budget;
  }

  [[nodiscard]] std::unique_ptr<Runner> another_for(const Ensemble& other) const override {
    if (teams_) teams_->forget_uploads();
    return make_runner(other, device_);
  }
  [[nodiscard]] bool may_fail() const override { return true; }
  [[nodiscard]] MergeNodes merge_function() const override { return cpu::best_target().merge; }

  /// Keys have one buffer, which the next slice would overwrite, and under an exit the next depends on this one's
  /// survivors.
  bool queue(const Slice& slice) override {
    if (with_keys_ || can_be_packed_ || ensemble_.has_exit()) return false;
    start(slice, false);
    return true;
  }

  std::int64_t run(const Slice& slice, std::span<Tally> tallies, std::span<std::uint64_t> keys) override {
    const bool is_packed = should_pack(slice);
    if (!is_packed || !keys.empty()) {
      if (queued_.empty()) start(slice, is_packed);
      return finish(slice, tallies, keys);
    }
    const double row_bytes = sizeof(u64) * static_cast<double>(width_of(slice) * ensemble_.observable_count());
    Slice part = slice;
    do {
      part.ticks = first_ticks_with_rows(ensemble_, {part.ticks.begin, slice.ticks.end},
                                         std::llround(budget().bytes / row_bytes));
      part.keep_state = slice.keep_state || part.ticks != slice.ticks;
      start(part, true);
      finish(part, tallies, {});
      part.ticks.begin = part.ticks.end;
    } while (part.ticks.begin < slice.ticks.end);
    return survivors_;
  }

  void set_state(std::vector<double> state) override {
    uploaded_state_ = std::move(state);
    survivors_ = -1;
    reserve_state(std::ssize(uploaded_state_));
    device_->upload(state_, uploaded_state_.data(), state_size_ * sizeof(double));
  }

  std::vector<double> state() override {
    std::vector<double> state(state_size_);
    download(state, state_);
    return state;
  }

 private:
  [[nodiscard]] std::int64_t tile_size() const { return std::int64_t{kWarpSize} * shape_.trajectories; }

  static std::int64_t width_of(const Slice& slice) { return slice.cells.size() * slice.trajectories.size(); }

  bool should_pack(const Slice& slice) {
    if (!can_be_packed_) return false;
    if (slice.ticks.begin == 0 || !ensemble_.has_exit()) survivors_ = width_of(slice);
    if (survivors_ < 0) {
      const StateTable table = ensemble_.state_table(uploaded_state_.data(), slice.trajectories.size());
      survivors_ = 0;
      for (std::int64_t cell = 0; cell < slice.cells.size(); ++cell)
        survivors_ += std::ranges::count(std::span(&table.at(cell, table.stop_slot(), 0), table.trajectories),
                                         StateTable::kRunning);
    }
    return is_always_packed_ ||
           does_packing_pay(ensemble_, shape_, static_cast<double>(survivors_) / static_cast<double>(width_of(slice)));
  }

  /// Each returns the table that is left to fold.
  FoldLaunch step_survivors(StepLaunch launch, Span cells) {
    const std::int64_t width = launch.cells * launch.state.trajectories;
    const std::int64_t columns = launch.cells * launch.row_count * ensemble_.observable_count();
    launch.values = filled<u64>(Buffer::nodes, columns * launch.state.trajectories, if_exit(0xff));
    launch.survivor_count = static_cast<u32>(survivors_);
    launch.warps = static_cast<u32>(divide_up(survivors_ * (teams_ ? teams_->layout().team : 1), kWarpSize));
    if (teams_) teams_->add_to(launch, *device_, cells);
    if (survivors_ > 0 && survivors_ < width) {
      u32* list = filled<u32>(Buffer::survivors, width);
      device_->select_survivors(launch.state, launch.cells, list);
      launch.survivors = list;
    }
    if (survivors_ > 0 && packed_kernel_ == nullptr) packed_kernel_ = device_->compile(packed_source_for(ensemble_));
    if (survivors_ > 0) device_->launch(packed_kernel_, std::int64_t{launch.warps} * kWarpSize, launch, nullptr);
    return {.values = launch.values,
            .first = launch.first_trajectory,
            .rows = launch.state.trajectories,
            .columns = columns,
            .single = ensemble_.single};
  }

  FoldLaunch step_tiles(StepLaunch launch) {
    const std::int64_t columns =
        std::int64_t{launch.warps / launch.tiles} * shape_.cells * launch.row_count * ensemble_.observable_count();
    launch.nodes = filled<Moments64>(Buffer::nodes, launch.tiles * columns, if_exit(0));
    step(launch);
    return {.in = launch.nodes,
            .first = launch.first_tile,
            .rows = launch.tiles,
            .columns = columns,
            .level = std::countr_zero(static_cast<unsigned>(tile_size())),
            .single = ensemble_.single};
  }

  /// A trajectory that has stopped writes no more keys, and a warp of them no more nodes.
  [[nodiscard]] std::optional<int> if_exit(int byte) const {
    return ensemble_.has_exit() ? std::optional(byte) : std::nullopt;
  }

  std::int64_t finish(const Slice& slice, std::span<Tally> tallies, std::span<std::uint64_t> keys) {
    const Queued done = queued_.front();
    queued_.pop_front();
    const StepLaunch& launch = done.launch;
    const std::int64_t observables = ensemble_.observable_count();
    const std::int64_t columns = launch.row_count * observables;
    const std::int64_t first_column = launch.first_row * observables;
    std::vector<Sketch> sketches;
    if (ensemble_.has_quantiles())
      sketches = sketch_columns(*device_, launch.keys, launch.cells * columns, slice.trajectories.size());
    if (sketches.empty()) device_->wait_for(done.turn);
    download(keys, launch.keys);

    for (std::int64_t cell = 0; cell < launch.cells; ++cell) {
      Tally& tally = tallies[cell];
      for (std::int64_t row = 0; row < launch.row_count; ++row) {
        const std::int64_t from =
            (cell / done.cells_in_group * launch.row_count + row) * done.cells_in_group + cell % done.cells_in_group;
        for (std::int64_t i = 0; i < observables; ++i)
          tally.moments[first_column + row * observables + i] = done.rows.at(from * observables + i);
      }
      for (std::int64_t i = 0; i < done.endings.columns / launch.cells; ++i)
        tally.moments[ensemble_.columns() + i] = done.endings.at(cell * ensemble_.ending_count() + i);
      tally.diverged += static_cast<std::int64_t>(done.totals[1 + cell]);
      const std::int64_t counters = launch.row_count * ensemble_.counters_per_row();
      std::copy_n(done.totals + 1 + launch.cells + cell * counters, counters,
                  tally.counters.begin() + launch.first_row * ensemble_.counters_per_row());
      const std::span of_densities = std::span(tally.counters).subspan(ensemble_.row_counters());
      const u64* counted = done.totals + 1 + launch.cells * (1 + counters) + cell * of_densities.size();
      for (std::int64_t& total : of_densities) total += static_cast<std::int64_t>(*counted++);
    }
    for (std::int64_t i = 0; i < std::ssize(sketches); ++i)
      tallies[i / columns].sketches[first_column + i % columns] = std::move(sketches[i]);
    return survivors_ = ensemble_.has_exit() ? static_cast<std::int64_t>(done.totals[0]) : width_of(slice);
  }

  void start(const Slice& slice, bool is_packed) {
    const int turn = queued_.empty() ? 0 : (queued_.back().turn + 1) % Device::kTurns;
    StepLaunch launch = geometry(slice);
    upload_inputs(slice, launch, turn);
    const std::int64_t cells = launch.cells;
    const std::int64_t columns = launch.row_count * ensemble_.observable_count();
    const std::int64_t row_counters = cells * launch.row_count * ensemble_.counters_per_row();
    const std::int64_t totals = 1 + cells + row_counters + cells * ensemble_.density_counters();
    launch.survivor_total = filled<u64>(Buffer::totals, totals, 0);
    launch.diverged = launch.survivor_total + 1;
    launch.counters = launch.diverged + cells;
    launch.density_counters = launch.counters + row_counters;
    Traces& traces = launch.trace_sinks.traces = ensemble_.traces_of(slice.ticks, slice.trajectories.size());
    traces.data = filled<double>(Buffer::traces, cells * traces.size_of_cell());
    launch.keys =
        filled<u64>(Buffer::keys, with_keys_ ? cells * columns * slice.trajectories.size() : 0, if_exit(0xff));

    const Folded rows = fold(is_packed ? step_survivors(launch, slice.cells) : step_tiles(launch), turn, Pinned::nodes);
    for (const LagSlice& lags : ensemble_.lag_slices(launch.state, traces, cells)) device_->correlate(lags);
    const Folded endings =
        fold({.endings = ensemble_.endings(launch.state),
              .first = slice.trajectories.begin,
              .rows = slice.trajectories.size(),
              .columns = slice.ticks.end == ensemble_.ticks() ? cells * ensemble_.ending_count() : 0},
             turn, Pinned::endings);
    const std::byte* counted =
        device_->download_later(turn, Pinned::totals, launch.survivor_total, totals * sizeof(u64));
    device_->mark(turn);
    queued_.push_back(
        {turn, launch, reinterpret_cast<const u64*>(counted), rows, endings, is_packed ? 1 : shape_.cells});
  }

  void reserve_state(std::int64_t size) {
    state_size_ = size;
    state_ = filled<double>(Buffer::state, size, ensemble_.lags.empty() ? std::nullopt : std::optional(0));
  }

  [[nodiscard]] Device::Kernel functor_kernel(CompiledGradient::Kernel which) const {
    const auto find = ensemble_.functor->template entries<Real>().kernel;
    if (find == nullptr) refuse("a functor runs on the GPU only if jostle::functor() was called in a .cu file");
    return device_->functor_kernel(find, which);
  }

  template <class T>
  T* filled(Buffer buffer, std::int64_t count, std::optional<int> byte = std::nullopt) {
    std::byte* address = device_->reserve(buffer, count * sizeof(T));
    if (byte && count > 0) device_->fill(address, static_cast<unsigned char>(*byte), count * sizeof(T));
    return reinterpret_cast<T*>(address);
  }

  template <class Range>
  void download(Range& to, const void* from) {
    if (!to.empty()) device_->download(to.data(), from, std::span(to).size_bytes());
  }

  StepLaunch geometry(const Slice& slice) {
    const Span rows = ensemble_.rows_in(slice.ticks);
    StepLaunch launch{};
    launch.seed = ensemble_.seed;
    for (u32 round = 0; round < model::kPhiloxRounds; ++round)
      launch.round_keys[round] = model::key_of_round(launch.seed, round);
    launch.first_trajectory = slice.trajectories.begin;
    launch.first_tile = slice.trajectories.begin / tile_size();
    launch.tiles = static_cast<u32>((slice.trajectories.end - 1) / tile_size() + 1 - launch.first_tile);
    launch.warps = launch.tiles * static_cast<u32>(divide_up(slice.cells.size(), shape_.cells));
    launch.first_cell = slice.cells.begin;
    launch.cells = slice.cells.size();
    launch.first_tick = slice.ticks.begin;
    launch.end_tick = slice.ticks.end;
    launch.fresh = slice.ticks.begin == 0;
    launch.keep_state = slice.keep_state || gradient_kernel_ != nullptr;
    launch.first_summed_tick = ensemble_.first_summed_tick;
    launch.rows = ensemble_.rows;
    launch.first_row = launch.next_row = rows.begin;
    launch.row_count = rows.size();
    if (launch.fresh)
      reserve_state(launch.keep_state ? launch.cells * ensemble_.state_slots() * slice.trajectories.size() : 0);
    launch.state = ensemble_.state_table(state_, slice.trajectories.size());
    return launch;
  }

  void upload_inputs(const Slice& slice, StepLaunch& launch, int turn) {
    const TableValues<Real>& tables = tables_.of(ensemble_, slice.cells, slice.ticks, cpu::best_target().apply);
    std::ranges::copy(tables.shared, reinterpret_cast<Real*>(&launch.shared));
    Bundle bundle;
    const std::size_t per_cell = bundle.add(tables.per_cell);
    const std::size_t timed = bundle.add(tables.timed);
    const std::size_t bin_ranges = bundle.add(ensemble_.bin_ranges(slice.cells));
    const std::size_t density_axes = bundle.add(ensemble_.density_axes);
    const std::size_t listed_rows = bundle.add(std::span(ensemble_.rows.listed, ensemble_.rows.listed_count));
    const std::byte* base = bundle.upload(*device_, turn);
    launch.per_cell = base + per_cell;
    launch.timed = base + timed;
    launch.timed_cell_stride = tables.timed_cell_stride;
    launch.bin_ranges = reinterpret_cast<const model::BinRange*>(base + bin_ranges);
    launch.trace_sinks.axes = reinterpret_cast<const DensityAxis*>(base + density_axes);
    launch.trace_sinks.axis_count = static_cast<int>(ensemble_.density_axes.size());
    launch.rows.listed = reinterpret_cast<const i64*>(base + listed_rows);
  }

  void step(StepLaunch launch) {
    const void* functor = ensemble_.functor ? ensemble_.functor->bytes.data() : nullptr;
    const std::int64_t threads = std::int64_t{launch.warps} * kWarpSize;
    if (gradient_kernel_ == nullptr) return device_->launch(kernel_, threads, launch, functor);

    // NVRTC cannot see a functor's code, so its gradients pass through memory, one tick at a time.
    const std::int64_t points = launch.cells * launch.state.trajectories;
    launch.gradient = filled<Real>(Buffer::gradient, points * ensemble_.functor_size);
    const std::int64_t end = std::exchange(launch.end_tick, launch.first_tick);
    if (launch.fresh) device_->launch(kernel_, threads, launch, nullptr);
    launch.fresh = false;
    for (; launch.first_tick < end; ++launch.first_tick) {
      launch.end_tick = launch.first_tick + 1;
      launch.next_row = ensemble_.rows.before(launch.first_tick);
      // Only the last launch's survivors are the slice's.
      if (ensemble_.has_exit()) device_->fill(launch.survivor_total, 0, sizeof(u64));
      device_->launch(gradient_kernel_, points, launch, functor);
      device_->launch(kernel_, threads, launch, nullptr);
      if (ensemble_.clock < 0) launch.timed = static_cast<const Real*>(launch.timed) + ensemble_.timed.size();
    }
  }

  /// It reuses the buffer of the slice's nodes.
  Folded fold(FoldLaunch table, int turn, Pinned kind) {
    if (table.columns == 0) return {};
    const Span indices{table.first << table.level, ((table.first + table.rows - 1) << table.level) + 1};
    const int top = std::bit_width(static_cast<u64>(indices.begin ^ (indices.end - 1)));
    // Two rows on either side of a large boundary would take many more passes to meet, so the host merges the last two.
    for (Buffer target = Buffer::folded; table.rows > 2 || table.in == nullptr;
         target = target == Buffer::folded ? Buffer::nodes : Buffer::folded) {
      table.out = filled<Moments64>(target, table.rows_out() * table.columns);
      device_->fold(table);
      table.in = table.out;
      table.rows = table.rows_out();
      table.first >>= FoldLaunch::kLevels;
      table.level += FoldLaunch::kLevels;
    }
    const std::byte* nodes =
        device_->download_later(turn, kind, table.in, table.rows * table.columns * sizeof(Moments64));
    return {reinterpret_cast<const Moments64*>(nodes), table.rows, table.columns, top, table.single};
  }

  const Ensemble& ensemble_;
  /// The device may still be reading these while a failed run is taken down, so they outlive the device.
  std::vector<double> uploaded_state_;
  std::unique_ptr<TeamInputs<Real>> teams_;
  std::shared_ptr<Device> device_;
  bool with_keys_;
  bool can_be_packed_, is_always_packed_;
  bool precompiled_;
  Shape shape_;
  Device::Kernel kernel_ = nullptr;
  Device::Kernel gradient_kernel_ = nullptr, packed_kernel_ = nullptr;
  LastTableValues<Real> tables_;
  /// After the last slice, or -1 if the state has been set since.
  std::int64_t survivors_ = -1;
  double* state_ = nullptr;
  std::int64_t state_size_ = 0;
  std::deque<Queued> queued_;
};

}  // namespace

std::unique_ptr<Runner> make_runner(const Ensemble& ensemble, std::shared_ptr<Device> device, bool with_keys) {
  if (ensemble.single) return std::make_unique<GpuRunner<float>>(ensemble, std::move(device), with_keys);
  return std::make_unique<GpuRunner<double>>(ensemble, std::move(device), with_keys);
}

}  // namespace jostle::cuda
