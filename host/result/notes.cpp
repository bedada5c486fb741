#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/plan/uniforms.hpp"
#include "host/result/summary.hpp"
#include "host/study/resolve.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

std::string in_cells(const Plan& plan, std::int64_t cells) {
  return plan.cells == 1 ? "" : fmt::format(" in {} of {} cells", cells, plan.cells);
}

std::int64_t total(const std::vector<std::int64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

std::int64_t cells_with_any(const std::vector<std::int64_t>& counts) {
  return std::ssize(counts) - std::ranges::count(counts, 0);
}

std::string on_divergence(const Plan& plan, const Result& result) {
  if (total(result.diverged) == 0) return {};
  return fmt::format("{} trajectories diverged{}. None is dropped, so the statistics are not finite there{}.",
                     total(result.diverged), in_cells(plan, cells_with_any(result.diverged)),
                     plan.has_quantiles() ? ", and quantiles rank NaN highest" : "");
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
      "Some statistics{} are not finite although every state is: they overflowed, or an observable is undefined "
      "somewhere.",
      in_cells(plan, cells));
}

std::string on_heavy_tails(const Plan& plan) {
  const bool student = plan.study.distribution == Distribution::student;
  if (!student && plan.study.distribution != Distribution::stable) return {};
  const std::string_view shape = student ? "dof" : "alpha";
  std::vector<int> nodes;
  for (const Requirement& requirement : plan.recording.requirements) {
    if (requirement.name == shape) nodes.push_back(requirement.node);
  }
  const double least = std::ranges::min(evaluate_uniforms(plan, nodes, {0, plan.cells}));
  if (student ? least > 2 : least >= 2) return {};
  return fmt::format(
      "With {} {} the noise has no finite variance{}. The columns hold the sample's figures, which {}.", shape, least,
      least <= 1 ? " and no mean" : "",
      is_given(plan.study, "clip") ? "clip tames" : "do not settle as trajectories are added; quantiles do");
}

std::string on_censoring(const Plan& plan, const Result& result) {
  if (!result.passage || total(result.passage->censored) == 0) return {};
  return fmt::format(
      "{} trajectories{} had not stopped by step {}, so the mean stopping time is a restricted mean: only a lower "
      "bound.",
      total(result.passage->censored), in_cells(plan, cells_with_any(result.passage->censored)), plan.study.steps);
}

/// Heavy tails leave only the bound relative to a quantile's own size, which is wide for a narrow bulk far from 0.
std::string on_coarse_quantiles(const Plan& plan, const Result& result) {
  const std::size_t levels = plan.study.quantiles.size();
  for (const Series& series : result.observables) {
    for (std::size_t last = result.steps.size() - 1; last < series.var.size() && levels > 1;
         last += result.steps.size()) {
      const auto [low, high] = std::ranges::minmax(std::span(series.quantiles).subspan(last * levels, levels));
      const double bucket = std::abs(low) / 1024;
      const bool heavy_tailed = std::sqrt(series.var[last]) > 3 * (high - low);
      if (heavy_tailed && bucket > (high - low) / 20) {
        return fmt::format(
            "The quantiles of {} are rounded by up to {:.2g}, which is coarse beside their spread. Observe its "
            "distance from {:.6g} instead.",
            excerpt(series.name), bucket, (low + high) / 2);
      }
    }
  }
  return {};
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

const Series* series_of_state(const Plan& plan, const Result& result, int slot) {
  for (std::size_t i = 0; i < result.observables.size(); ++i) {
    const Node& node = plan.program.nodes[plan.program.observables[i]];
    if (node.op == Op::state && node.index == slot) return &result.observables[i];
  }
  return nullptr;
}

/// Whether what moves x in a step, the noise or else the drift, is within a few float32 spacings of x.
bool is_swamped(const Plan& plan, const Result& result, std::int64_t cell, int coordinate,
                std::span<const double> settings) {
  const double lr = settings[0];
  const double noise = settings[1];
  const Series* x = series_of_state(plan, result, coordinate);
  const Series* v = series_of_state(plan, result, plan.program.dimensions + coordinate);
  const std::int64_t last = (cell + 1) * plan.rows.count() - 1;
  double size = std::abs(settings[2]);
  if (x != nullptr && std::isfinite(x->mean[last])) size = std::max(size, std::abs(x->mean[last]));
  const double spacing = size * 0x1p-23;
  if (is_adam(plan.study)) return lr > 0 && lr < 4 * spacing;
  if (noise > 0) return lr > 0 && lr * noise < 4 * spacing;
  if (x == nullptr || v == nullptr) return false;
  const double push = lr * std::sqrt(v->mean[last] * v->mean[last] + (result.count[last] > 1 ? v->var[last] : 0));
  return push > 0 && push < std::abs(x->mean[last]) * 0x1p-23;
}

std::string on_rounding(const Plan& plan, const Result& result) {
  if (!plan.single() || plan.study.steps == 0) return {};
  const Recording& r = plan.recording;
  std::vector<bool> swamped(plan.cells);
  for (int i = 0; i < r.dimensions; ++i) {
    const bool noise_known = !r.nodes[r.noise[i]].varies_by_trajectory();
    const std::array nodes{r.lr[i], noise_known ? r.noise[i] : r.lr[i], r.start[i]};
    std::vector<double> values =
        evaluate_uniforms(plan, nodes, {0, plan.cells}, {plan.study.steps / 2, plan.study.steps / 2 + 1});
    for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
      const std::span<double> settings = std::span(values).subspan(cell * nodes.size(), nodes.size());
      if (!noise_known) settings[1] = 0;
      if (result.diverged[cell] == 0 && is_swamped(plan, result, cell, i, settings)) swamped[cell] = true;
    }
  }
  const std::int64_t cells = std::ranges::count(swamped, true);
  if (cells == 0) return {};
  return fmt::format("Rounding to single precision swamps the updates of x{}. Use double precision.",
                     in_cells(plan, cells));
}

}  // namespace

std::vector<std::string> notes_on(const Plan& plan, const Result& result) {
  std::vector<std::string> notes{on_divergence(plan, result), on_overflow(plan, result),
                                 on_heavy_tails(plan),        on_censoring(plan, result),
                                 on_rounding(plan, result),   on_coarse_quantiles(plan, result),
                                 on_coarse_bins(plan, result)};
  std::erase(notes, std::string());
  return notes;
}

}  // namespace jostle
