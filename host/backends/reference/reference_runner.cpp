// The definition of every result: one trajectory at a time, one operation at a time, and a recursive merge.
#include "host/backends/reference/reference_runner.hpp"

#include <algorithm>
#include <cmath>

#include "host/backends/interface/host_runner.hpp"
#include "host/backends/reference/node_values.hpp"
#include "host/tally/subtree.hpp"

namespace jostle {
namespace {

using Column = std::vector<model::Moments<double>>;

template <class Real>
class ReferenceCell {
 public:
  ReferenceCell(const Ensemble& ensemble, const Slice& slice, std::int64_t cell, StateTable state, Tally& tally,
                std::uint64_t* keys, TraceSinks trace_sinks)
      : ensemble_(ensemble),
        slice_(slice),
        cell_(cell - slice.cells.begin),
        rows_(ensemble.rows_in(slice.ticks)),
        values_(ensemble, cell, slice.ticks),
        ranges_(ensemble.bin_ranges({cell, cell + 1})),
        table_(state),
        tally_(tally),
        keys_(keys),
        trace_sinks_(trace_sinks) {}

  std::int64_t run() {
    std::ranges::copy(merged(Subtree::around(slice_.trajectories, 0)),
                      tally_.moments.begin() + rows_.begin * ensemble_.observable_count());
    return survivors_;
  }

 private:
  Column merged(Subtree subtree) {
    if (subtree.level == 0) return run_trajectory(subtree.start);
    if (intersect(subtree.lower().span(), slice_.trajectories).empty()) return merged(subtree.upper());
    if (intersect(subtree.upper().span(), slice_.trajectories).empty()) return merged(subtree.lower());
    Column lower = merged(subtree.lower());
    const Column upper = merged(subtree.upper());
    for (std::size_t i = 0; i < lower.size(); ++i) {
      lower[i] = model::merge_at_level(lower[i], upper[i], subtree.level, ensemble_.single);
    }
    return lower;
  }

  Column run_trajectory(std::int64_t trajectory) {
    const std::int64_t at = trajectory - slice_.trajectories.begin;
    Column leaves(rows_.size() * ensemble_.observable_count());
    const bool fresh = slice_.ticks.begin == 0;
    if (!fresh && table_.stop_step(cell_, at) != StateTable::kRunning) return leaves;

    std::vector<double> sums(table_.sums);
    if (fresh) {
      values_.evaluate_all(start_nodes_, state_, trajectory, 0);
      set_state(&Slot::start);
    }
    for (int i = 0; i < table_.model_slots && !fresh; ++i) state_[i] = table_.at(cell_, i, at);
    for (int i = 0; i < table_.sums && !fresh; ++i) sums[i] = table_.at(cell_, table_.model_slots + i, at);
    double stop_step = StateTable::kRunning;
    int exit = -1;
    std::int64_t row = rows_.begin;
    for (std::int64_t t = slice_.ticks.begin; t < slice_.ticks.end; ++t) {
      values_.evaluate_all(t == ensemble_.rows.step_of(row) ? recorded_nodes_ : quiet_nodes_, state_, trajectory, t);
      exit = exit_that_holds();
      if (exit >= 0) {
        stop_step = static_cast<double>(t);
        break;
      }
      for (int i = 0; i < table_.sums && t >= ensemble_.first_summed_tick; ++i) sums[i] += values_[ensemble_.summed[i]];
      if (t >= ensemble_.first_summed_tick) {
        trace_sinks_.take(
            cell_, t, at, [&](int i) { return values_[ensemble_.traced[i]]; },
            [&](int counter) { ++tally_.counters[ensemble_.row_counters() + counter]; });
      }
      if (t == ensemble_.rows.step_of(row)) observe(row++, at, leaves);
      if (t < ensemble_.rows.steps) set_state(&Slot::next);
    }

    const bool running = stop_step == StateTable::kRunning;
    survivors_ += running ? 1 : 0;
    const bool ended = !running || slice_.ticks.end == ensemble_.ticks();
    if (ended && !std::ranges::all_of(watched_, [&](int slot) { return math::is_finite(state_[slot]); }))
      ++tally_.diverged;
    if (slice_.keep_state) {
      for (int i = 0; i < table_.model_slots; ++i) table_.at(cell_, i, at) = state_[i];
      for (int i = 0; i < table_.sums; ++i) table_.at(cell_, table_.model_slots + i, at) = sums[i];
      table_.set_stop(cell_, at, stop_step, exit);
    }
    return leaves;
  }

  [[nodiscard]] int exit_that_holds() const {
    const auto found = std::ranges::find_if(ensemble_.exits, [&](int id) { return values_[id] != 0; });
    return found == ensemble_.exits.end() ? -1 : static_cast<int>(found - ensemble_.exits.begin());
  }

  void set_state(int Slot::* node) {
    for (const Slot& slot : ensemble_.slots) std::ranges::copy(values_.entries(slot.*node), &state_[slot.first]);
  }

  void observe(std::int64_t row, std::int64_t at, Column& leaves) {
    for (std::int64_t i = 0; i < ensemble_.observable_count(); ++i) {
      const double value = values_[ensemble_.observed[i]];
      const std::int64_t column = (row - rows_.begin) * ensemble_.observable_count() + i;
      leaves[column] = model::leaf(value, true);
      if (keys_ != nullptr)
        keys_[(cell_ * leaves.size() + column) * table_.trajectories + at] = model::ordered_key(value);
    }
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      const HistogramLayout& layout = ensemble_.histograms[i];
      const int counter = model::counter_of(values_[ensemble_.observed[layout.observable]], ranges_[i], layout.bins,
                                            layout.logarithmic);
      ++tally_.counters[row * ensemble_.counters_per_row() + layout.offset + counter];
    }
  }

  const Ensemble& ensemble_;
  const Slice& slice_;
  std::int64_t cell_;
  Span rows_;
  NodeValues<Real> values_;
  std::vector<model::BinRange> ranges_;
  StateTable table_;
  Tally& tally_;
  std::uint64_t* keys_;
  TraceSinks trace_sinks_;
  std::int64_t survivors_ = 0;
  std::vector<int> watched_ = ensemble_.watched_slots();
  std::vector<int> start_nodes_ = needed_by(ensemble_.nodes, ensemble_.starts());
  std::vector<Real> state_ = std::vector<Real>(ensemble_.state_size());
  std::vector<int> quiet_nodes_ = needed_by(ensemble_.nodes, ensemble_.outputs(false));
  std::vector<int> recorded_nodes_ = needed_by(ensemble_.nodes, ensemble_.outputs(true));
};

model::Moments<double> merged_ending(const Endings& endings, std::int64_t cell, int ending, Span held,
                                     Subtree subtree) {
  if (intersect(subtree.span(), held).empty()) return {};
  if (subtree.level == 0) return endings.leaf(cell, ending, subtree.start - held.begin);
  return model::merge(merged_ending(endings, cell, ending, held, subtree.lower()),
                      merged_ending(endings, cell, ending, held, subtree.upper()));
}

class ReferenceRunner final : public HostRunner {
 public:
  using HostRunner::HostRunner;

  [[nodiscard]] Budget budget() const override {
    return {.work = 0x1p19,
            .serial_work = 0x1p19,
            .bytes = 0x1p20,
            .fill = 1,
            .cells_together = 1,
            .most_cells = 32,
            .trajectories_per_node = 0,
            .trajectories_together = ensemble().has_quantiles() ? 0x1p16 : 0};
  }

  [[nodiscard]] std::unique_ptr<Runner> another_for(const Ensemble& other) const override {
    return make_reference_runner(other);
  }
  [[nodiscard]] MergeNodes merge_function() const override { return merge_one_by_one; }

 protected:
  model::Moments<double> reduce_ending(const Endings& endings, std::int64_t cell, int ending,
                                       std::int64_t first) override {
    const Span held{first, first + endings.state.trajectories};
    return merged_ending(endings, cell, ending, held, Subtree::around(held, 0));
  }

  void correlate(const LagSlice& lags, std::int64_t cell, Span trajectories) override {
    for (std::int64_t i = trajectories.begin; i < trajectories.end; ++i) {
      for (int lag = 0; lag <= lags.lags; ++lag) {
        double& sum = lags.state.at(cell, lags.product_slot(lag), i);
        for (std::int64_t t = 0; t < lags.traces.ticks; ++t)
          sum = std::fma(lags.value(cell, t, i), lags.value(cell, t - lag, i), sum);
      }
      lags.finish(cell, i, 1);
    }
  }

  std::int64_t advance(const Slice& slice, StateTable state, std::span<Tally> tallies, std::uint64_t* keys) override {
    const std::int64_t size = slice.trajectories.size();
    const Span rows = ensemble().rows_in(slice.ticks);
    const std::int64_t columns = ensemble().has_quantiles() ? rows.size() * ensemble().observable_count() : 0;
    std::vector<std::uint64_t> own_keys(slice.cells.size() * columns * size, model::kAbsentKey);
    if (keys == nullptr && columns > 0) keys = own_keys.data();
    std::int64_t survivors = 0;
    for (std::int64_t cell = slice.cells.begin; cell < slice.cells.end; ++cell) {
      Tally& tally = tallies[cell - slice.cells.begin];
      survivors += ensemble().single
                       ? ReferenceCell<float>(ensemble(), slice, cell, state, tally, keys, trace_sinks()).run()
                       : ReferenceCell<double>(ensemble(), slice, cell, state, tally, keys, trace_sinks()).run();
      for (std::int64_t i = 0; i < columns; ++i) {
        tally.sketches[rows.begin * ensemble().observable_count() + i] =
            sketch_of(std::span(keys + ((cell - slice.cells.begin) * columns + i) * size, size));
      }
    }
    return survivors;
  }
};

}  // namespace

std::unique_ptr<Runner> make_reference_runner(const Ensemble& ensemble) {
  return std::make_unique<ReferenceRunner>(ensemble);
}

}  // namespace jostle
