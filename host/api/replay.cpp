#include <algorithm>
#include <numeric>

#include "host/plan/unused_states.hpp"
#include "host/run/placement.hpp"
#include "host/run/progress_meter.hpp"
#include "host/run/sample.hpp"
#include "host/study/exits.hpp"
#include "host/study/limits.hpp"
#include "host/study/option_table.hpp"
#include "host/study/questions.hpp"
#include "host/study/unused_options.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/large_array.hpp"
#include "host/support/machine.hpp"
#include "host/support/text.hpp"
#include "host/tally/subtree.hpp"
#include "jostle/simulate.hpp"

namespace jostle {
namespace {

class Replayer {
 public:
  Replayer(const Plan& plan, const Execution& execution, Runner& runner, Paths& paths)
      : plan_(plan),
        execution_(execution),
        runner_(runner),
        paths_(paths),
        meter_(execution,
               static_cast<double>(plan.cells) * static_cast<double>(paths.trajectories.size()) *
                   static_cast<double>(plan.ticks()),
               0) {}

  /// `order` has the positions in the list of trajectories, sorted by index.
  void replay(std::span<const std::int64_t> order) {
    const std::vector<std::int64_t>& indices = paths_.trajectories;
    const std::int64_t together = runner_.budget().cells_together;
    // Those between the chosen ones are run too.
    const int level = std::bit_width(static_cast<std::uint64_t>(trajectories_in_a_sample(plan_))) - 1;
    for (auto first = order.begin(); first != order.end();) {
      const Span block = Subtree::around({indices[*first], indices[*first] + 1}, level).span();
      const auto end = std::find_if(first, order.end(), [&](std::int64_t i) { return !block.contains(indices[i]); });
      for (std::int64_t cell = 0; cell < plan_.cells; cell += together)
        replay_block({cell, std::min(cell + together, plan_.cells)}, {first, end});
      first = end;
    }
    meter_.finish();
  }

 private:
  /// `members` are positions in the list, of trajectories that share a block, in order.
  void replay_block(Span cells, std::span<const std::int64_t> members) {
    const Span trajectories{paths_.trajectories[members.front()], paths_.trajectories[members.back()] + 1};
    std::vector<Tally> tallies(cells.size(), Tally(plan_));
    bool any_running = true;
    for (std::int64_t tick = 0, stride = 0; tick < plan_.ticks() && any_running; tick += stride) {
      stride = ticks_per_slice(plan_, runner_.budget(), cells.size(), trajectories.size(), true, tick);
      if (execution_.stop_token.stop_requested()) throw Interrupted();
      const Slice slice{cells, trajectories, {tick, std::min(tick + stride, plan_.ticks())}, true};
      keys_.resize(cells.size() * plan_.rows_in(slice.ticks).size() * plan_.observable_count() * trajectories.size());
      any_running = runner_.run(slice, tallies, keys_) > 0;
      // A few rows at a time, whose keys stay in the cache from one trajectory to the next.
      constexpr std::int64_t kRowsAtOnce = 8;
      const Span rows = plan_.rows_in(slice.ticks);
      for (std::int64_t row = 0; row < rows.size(); row += kRowsAtOnce)
        copy_values(slice, members, {row, std::min(row + kRowsAtOnce, rows.size())});
      done_ += static_cast<double>(cells.size() * std::ssize(members) * slice.ticks.size());
      meter_.update(done_);
    }
    std::vector<double> state = runner_.state();
    const StateTable table = plan_.state_table(state.data(), trajectories.size());
    for (std::int64_t cell = 0; cell < cells.size(); ++cell) {
      for (const std::int64_t member : members) {
        const std::int64_t path = path_of(cells.begin + cell, member);
        const std::int64_t at = paths_.trajectories[member] - trajectories.begin;
        paths_.stop_step[path] = static_cast<std::int64_t>(table.stop_step(cell, at));
        if (!paths_.exit.empty()) paths_.exit[path] = table.exit_taken(cell, at);
      }
    }
  }

  [[nodiscard]] std::int64_t path_of(std::int64_t cell, std::int64_t member) const {
    return cell * std::ssize(paths_.trajectories) + member;
  }

  /// `some_rows` count from the first of the slice.
  void copy_values(const Slice& slice, std::span<const std::int64_t> members, Span some_rows) {
    const Span rows = plan_.rows_in(slice.ticks);
    const std::int64_t row_stride = plan_.observable_count() * slice.trajectories.size();
    for (std::int64_t cell = 0; cell < slice.cells.size(); ++cell) {
      for (std::int64_t i = 0; i < plan_.observable_count(); ++i) {
        for (const std::int64_t member : members) {
          const std::int64_t first_key = cell * rows.size() * row_stride + i * slice.trajectories.size() +
                                         paths_.trajectories[member] - slice.trajectories.begin;
          double* out = paths_.observables[i].values.data() +
                        path_of(slice.cells.begin + cell, member) * std::ssize(paths_.steps) + rows.begin;
          for (std::int64_t row = some_rows.begin; row < some_rows.end; ++row) {
            const std::uint64_t key = keys_[first_key + row * row_stride];
            if (key != model::kAbsentKey) out[row] = model::value_of_key(key);
          }
        }
      }
    }
  }

  const Plan& plan_;
  const Execution& execution_;
  Runner& runner_;
  Paths& paths_;
  ProgressMeter meter_;
  double done_ = 0;
  std::vector<std::uint64_t> keys_;
};

}  // namespace

std::vector<std::int64_t> trajectories_to_replay(const Study& study, bool all) {
  constexpr std::int64_t kByDefault = 8;
  const std::int64_t count = all ? study.trajectories : std::min(study.trajectories, kByDefault);
  check_count("the number of trajectories to replay", {nullptr, 1, kMostReplayed}, count);
  std::vector<std::int64_t> indices(count);
  std::ranges::iota(indices, study.first_trajectory);
  return indices;
}

Paths replay(const Study& study, const std::vector<std::int64_t>& trajectories, const Execution& execution) {
  const StandardFloatMode mode;
  check_execution(execution);
  check_count("the number of trajectories to replay", {nullptr, 1, kMostReplayed}, std::ssize(trajectories));
  for (const std::int64_t index : trajectories)
    check_count("a trajectory's index", {nullptr, 0, INT64_MAX - 512}, index);
  Plan plan = make_plan(study);
  check_all_states_used(plan, execution);
  Paths paths{.study = plan.study, .trajectories = trajectories};
  // Statistics would only cost time.
  plan.drop_counts_and_traces();
  plan.compile();
  warn_of_unused_options(study, execution);
  if (!study.histogram.empty() || !study.quantiles.empty() || !study.average.empty() || !study.rare.empty() ||
      !traced_names(study).empty())
    warn(execution,
         "replay gives paths alone, so histogram, quantiles, average, density, correlate and rare are not used.");
  const std::int64_t count = plan.cells * std::ssize(trajectories);
  require_memory(32.0 * static_cast<double>(count) * static_cast<double>(plan.columns()),
                 fmt::format("{} paths of {} rows", count, plan.rows.count()),
                 "raise record_every, or replay fewer trajectories");
  paths.steps = plan.recorded_steps();
  paths.stop_step.resize(count);
  if (tells_exits_apart(study)) paths.exit.resize(count);
  for (const std::string& name : plan.recording.observable_names) {
    paths.observables.push_back({name, large_array(count * plan.rows.count(), math::not_a_number<double>())});
  }

  std::vector<std::int64_t> order(trajectories.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](std::int64_t i) { return trajectories[i]; });
  Runners runners = choose_runners({.plan = plan, .ticks = 0, .with_keys = true}, execution);
  while (true) {
    try {
      Replayer(plan, execution, *runners.all[0], paths).replay(order);
      return paths;
    } catch (const GpuFailure& failure) {
      recover(runners, failure);
    }
  }
}

}  // namespace jostle
