#include "host/result/notes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/expression/ranges.hpp"
#include "host/plan/table_values.hpp"
#include "host/result/exit_figures.hpp"
#include "host/result/trace_figures.hpp"
#include "host/study/exits.hpp"
#include "host/study/resolve.hpp"
#include "host/study/update_rule.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

std::int64_t total(const std::vector<std::int64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

std::int64_t cells_with_any(const std::vector<std::int64_t>& counts) {
  return std::ssize(counts) - std::ranges::count(counts, 0);
}

/// The least and the greatest value of a setting that does not change with t.
Interval extremes_of(const Plan& plan, const std::string& setting) {
  std::vector<double> values;
  for (const int id : plan.recording.settings.at(setting)) {
    if (plan.recording.nodes[id].length == 1) values.append_range(tabulate(plan, {&id, 1}, {0, plan.cells}));
    for (std::int64_t cell = 0; cell < plan.cells && plan.recording.nodes[id].length > 1; ++cell)
      values.append_range(entries_of(plan, id, cell));
  }
  const auto [low, high] = std::ranges::minmax(values);
  return {low, high};
}

/// By node of the recording, for the observables and the averages.
std::vector<Range> observed_ranges(const Plan& plan) {
  const Recording& recording = plan.recording;
  std::vector<int> outputs = recording.observables;
  outputs.append_range(recording.averages);
  return ranges_of(recording.nodes, outputs, [&](const Node& input) {
    if (input.op == Op::time) return Range::between(0, static_cast<double>(plan.study.steps));
    if (input.op == Op::state && input.index < recording.dimensions && plan.study.bounds)
      return Range::between(plan.study.bounds->low, plan.study.bounds->high);
    if (input.op != Op::setting) return Range{};
    const auto [value, axis] = recording.numbers[input.index];
    if (axis < 0) return Range::between(value, value);
    const auto [low, high] = std::ranges::minmax(plan.study.sweep[axis].values);
    return Range::between(low, high);
  });
}

/// The first row at which the mean of some part of the state is not finite, in a cell with divergence.
std::optional<std::int64_t> first_broken_step(const Plan& plan, const Result& result) {
  std::int64_t first = plan.rows.count();
  for (const int slot : plan.watched_slots()) {
    const Series* series = series_of_state(plan, result, slot);
    for (std::int64_t cell = 0; cell < plan.cells && series != nullptr; ++cell) {
      for (std::int64_t row = 0; row < first && result.diverged[cell] > 0; ++row) {
        const std::int64_t at = cell * plan.rows.count() + row;
        if (result.count[at] > 0 && !std::isfinite(series->mean[at])) first = row;
      }
    }
  }
  return first < plan.rows.count() ? std::optional(result.steps[first]) : std::nullopt;
}

std::string on_divergence(const Plan& plan, const Result& result, const std::optional<Evidence::Divergence>& seen) {
  if (total(result.diverged) == 0) return {};
  const bool exact = seen && seen->is_first;
  const std::int64_t step = exact ? seen->step
                                  : std::min(seen ? seen->step : plan.study.steps,
                                             first_broken_step(plan, result).value_or(plan.study.steps));
  std::string note = fmt::format("{} trajectories diverged{}, the first {} step {}.", total(result.diverged),
                                 in_cells(plan, cells_with_any(result.diverged)), exact ? "at" : "by", step);
  if (seen && !seen->x_of_nan_gradient.empty()) {
    const std::vector<double>& x = seen->x_of_nan_gradient;
    note += fmt::format(" The gradient was NaN at a finite x, {}{:.6g}{}, so see whether it is defined there.",
                        x.size() > 1 ? "[" : "", fmt::join(x, ", "), x.size() > 1 ? "]" : "");
  }
  return note + fmt::format(" None is dropped{}, so statistics of their state are not finite{}.",
                            plan.has_exit() ? " unless it meets the stop" : "",
                            plan.has_quantiles() ? ", and quantiles rank NaN highest" : "");
}

std::string on_idle_draws(const Plan& plan) {
  const std::vector<std::string>& names = plan.recording.idle_draws;
  if (names.empty()) return {};
  return fmt::format("The gradient does not depend on {}, which therefore has no effect on any trajectory.",
                     fmt::join(names, " or "));
}

std::string on_overflow(const Plan& plan, const Result& result) {
  const std::int64_t rows = plan.rows.count();
  const auto is_broken = [](const Series& series, std::int64_t i, std::int64_t count) {
    return (count > 0 && !std::isfinite(series.mean[i])) || (count > 1 && !std::isfinite(series.var[i]));
  };
  std::int64_t cells = 0;
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    bool broken = false;
    for (const Series& series : result.observables) {
      for (std::int64_t i = cell * rows; i < (cell + 1) * rows; ++i) broken |= is_broken(series, i, result.count[i]);
    }
    for (const Series& series : result.averages) broken |= is_broken(series, cell, result.count[(cell + 1) * rows - 1]);
    cells += broken && result.diverged[cell] == 0 ? 1 : 0;
  }
  if (cells == 0) return {};
  return fmt::format(
      "Some statistics{} are not finite although no trajectory diverged: they overflowed, or an observable is infinite "
      "or undefined "
      "somewhere.",
      in_cells(plan, cells));
}

std::string on_heavy_tails(const Plan& plan, const std::vector<Range>& ranges) {
  const bool student = plan.study.distribution == Distribution::student;
  if (!student && plan.study.distribution != Distribution::stable) return {};
  const Recording& recording = plan.recording;
  const std::string shape = student ? "dof" : "alpha";
  const double least = extremes_of(plan, shape).low;
  const bool clipped = is_given(plan.study, "clip") && std::isfinite(extremes_of(plan, "clip").high);
  const bool is_drawn = std::ranges::any_of(
      plan.draws, [](model::Draw draw) { return model::purpose_of(draw.stream) == model::Purpose::gradient_noise; });
  const bool silent = plan.study.steps == 0 || !is_drawn || is_zero_everywhere(plan.study, "noise");
  if ((student ? least > 2 : least >= 2) || clipped || silent) return {};

  std::vector<std::string> exposed;
  const auto add_if_exposed = [&](const std::string& name, int node) {
    // If the steps are bounded, x does not have the noise's tails.
    const auto has_tails = [&](int id) {
      const Node& input = recording.nodes[id];
      return input.op == Op::state && (!has_bounded_steps(plan.study) || input.index >= recording.dimensions);
    };
    if (!ranges[node].is_bounded() && std::ranges::any_of(needed_by(recording.nodes, {&node, 1}), has_tails))
      exposed.push_back(excerpt(name));
  };
  for (std::size_t i = 0; i < recording.observables.size(); ++i)
    add_if_exposed(recording.observable_names[i], recording.observables[i]);
  for (std::size_t i = 0; i < recording.averages.size(); ++i)
    add_if_exposed(recording.average_names[i], recording.averages[i]);
  if (exposed.empty()) return {};
  return fmt::format(
      "With {} {} the noise has no finite variance{}, and {} may have none either.{} Quantiles exist in any case.",
      shape, least, least <= 1 ? " and no mean" : "", fmt::join(exposed, ", "),
      has_bounded_steps(plan.study) ? " The steps of x are bounded." : "");
}

/// With no hit in n tries, a probability above 3 / n is ruled out at 95%.
std::string upper_bound(std::int64_t count) {
  return fmt::format("below 3 / {} = {:.2g}, at 95% confidence", count, 3 / static_cast<double>(count));
}
constexpr std::int64_t kFewestForABound = 30;

std::string on_censoring(const Plan& plan, const Result& result) {
  if (!result.passage || total(result.passage->censored) == 0) return {};
  // That nearly all are censored is what a lone rare exit means.
  if (result.rare && result.exits.size() == 1) return {};
  const bool none =
      total(result.passage->stopped) == 0 && plan.study.trajectories >= kFewestForABound && !lists_exits(plan.study);
  return fmt::format(
      "{} trajectories{} had not stopped by step {}, so the mean stopping time is a restricted mean: only a lower "
      "bound.{}",
      total(result.passage->censored), in_cells(plan, cells_with_any(result.passage->censored)), plan.study.steps,
      none ? fmt::format(" The probability of stopping by then is {}.", upper_bound(plan.study.trajectories)) : "");
}

std::string on_averaged_share(const Plan& plan, const Result& result) {
  if (!result.passage || (result.averages.empty() && result.correlations.empty()) ||
      total(result.passage->stopped) == 0)
    return {};
  const std::int64_t fewest = std::ranges::min(result.passage->censored);
  return fmt::format("The time averages cover only the trajectories that never stopped: {}{} of {} ({:.3g}%).",
                     plan.cells == 1 ? "" : "in some cells as few as ", fewest, plan.study.trajectories,
                     100 * static_cast<double>(fewest) / static_cast<double>(plan.study.trajectories));
}

/// Of a quantity that has one sign. Its mean is worth (mean / sem)^2 equal values, which is few if a few are most of
/// the sum.
std::string on_rare_values(const Plan& plan, const Result& result, const Series& series, const Range& range,
                           bool is_average) {
  constexpr double kFewValues = 10;
  constexpr std::int64_t kFewestToTell = 1000;
  if (range.low < 0 && range.high > 0) return {};
  const std::int64_t rows = is_average ? 1 : plan.rows.count();
  const std::string name = (is_average ? "the average " : "") + excerpt(series.name);
  for (std::int64_t at = 0; at < std::ssize(series.mean); ++at) {
    const std::int64_t row = is_average ? plan.rows.count() - 1 : at % rows;
    const std::int64_t count = result.count[at / rows * plan.rows.count() + row];
    // On its way up from 0, any probability passes through a row with few hits.
    if (range.is_truth && row < plan.rows.count() - 1) continue;
    const auto where = [&] {
      return fmt::format("at step {}{}", result.steps[row], plan.cells == 1 ? "" : " of some cells");
    };
    const double mean = series.mean[at];
    if (range.is_truth && count >= kFewestForABound && (mean == 0 || mean == 1) && plan.study.steps > 0 &&
        has_randomness(plan)) {
      return fmt::format(
          "Every trajectory has {} for {} {}, but the error is not 0: the probability of anything else is {}.", mean,
          name, where(), upper_bound(count));
    }
    if (count >= kFewestToTell && std::isfinite(series.sem[at]) &&
        mean * mean < kFewValues * series.sem[at] * series.sem[at]) {
      return fmt::format(
          "A few trajectories carry the mean of {} {}, so neither it nor its standard error is to be trusted.", name,
          where());
    }
  }
  return {};
}

/// Heavy tails leave only the bound relative to a quantile's own size, which is wide for a narrow bulk far from 0.
std::string on_coarse_quantiles(const Result& result, const std::optional<Evidence::CoarseQuantile>& coarse) {
  if (!coarse) return {};
  return fmt::format(
      "The quantiles of {} are rounded by up to {:.2g}, which is coarse beside their spread. Observe its distance from "
      "{:.6g} instead.",
      excerpt(result.observables[coarse->observable].name), coarse->bucket, coarse->value);
}

std::string on_coarse_bins(const Plan& plan, const Result& result) {
  for (std::size_t i = 0; i < result.histograms.size(); ++i) {
    const Histogram& histogram = result.histograms[i];
    const std::vector<double>& variances = result[histogram.name].var;
    for (std::size_t last = result.steps.size() - 1; last < variances.size() && !plan.study.histogram[i].range;
         last += result.steps.size()) {
      const std::int64_t used =
          histogram.bins -
          std::ranges::count(std::span(histogram.counts).subspan(last * histogram.bins, histogram.bins), 0);
      if (used > 0 && used * 16 <= histogram.bins && result.count[last] > 100 && variances[last] > 0) {
        return fmt::format(
            "The histogram of {} spans every row, and the last fills only {} of its bins. Give it LO:HI:BINS to look "
            "closer.",
            excerpt(histogram.name), used);
      }
    }
  }
  return {};
}

}  // namespace

bool has_randomness(const Plan& plan) {
  const bool silent = is_zero_everywhere(plan.study, "noise");
  const bool draws_rows = plan.sampling.rows > 1 && plan.sampling.order != model::RowOrder::cyclic;
  return draws_rows || !plan.start_draws.empty() || std::ranges::any_of(plan.draws, [&](model::Draw draw) {
           const model::Purpose purpose = model::purpose_of(draw.stream);
           return !silent ||
                  (purpose != model::Purpose::gradient_noise && purpose != model::Purpose::gradient_noise_radius);
         });
}

std::string in_cells(const Plan& plan, std::int64_t cells) {
  return plan.cells == 1 ? "" : fmt::format(" in {} of {} cells", cells, plan.cells);
}

const Series* series_of_state(const Plan& plan, const Result& result, int slot) {
  for (std::size_t i = 0; i < result.observables.size(); ++i) {
    const Node& node = plan.nodes[plan.observed[i]];
    if (node.op == Op::state && node.index == slot) return &result.observables[i];
  }
  return nullptr;
}

std::vector<std::string> notes_on(const Plan& plan, const Result& result, const Evidence& evidence) {
  const Recording& recording = plan.recording;
  const std::vector<Range> ranges = observed_ranges(plan);
  std::vector<std::string> notes{on_divergence(plan, result, evidence.divergence),
                                 on_overflow(plan, result),
                                 on_idle_draws(plan),
                                 on_heavy_tails(plan, ranges),
                                 on_censoring(plan, result),
                                 on_averaged_share(plan, result),
                                 note_on_rounding(plan, result, evidence),
                                 on_coarse_quantiles(result, evidence.coarse_quantile),
                                 on_coarse_bins(plan, result)};
  const auto add_rare_values = [&](const std::vector<Series>& all, const std::vector<int>& nodes, bool is_average) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (recording.nodes[nodes[i]].varies_by_trajectory())
        notes.push_back(on_rare_values(plan, result, all[i], ranges[nodes[i]], is_average));
    }
  };
  notes.append_range(notes_on_exits(plan, result));
  notes.append_range(notes_on_traces(plan, result));
  add_rare_values(result.observables, recording.observables, false);
  add_rare_values(result.averages, recording.averages, true);
  std::erase(notes, std::string());
  return notes;
}

}  // namespace jostle
