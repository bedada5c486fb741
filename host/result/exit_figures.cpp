#include "host/result/exit_figures.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/plan/stage_plan.hpp"
#include "host/result/notes.hpp"
#include "host/result/summary.hpp"
#include "host/study/exits.hpp"
#include "host/study/limits.hpp"
#include "host/study/resolve.hpp"
#include "host/support/canonical.hpp"
#include "host/support/text.hpp"

namespace jostle {
namespace {

using Moments = model::Moments<double>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// `times` are of those that took it.
void set_counted(Exit& exit, std::int64_t cell, Moments times, double trajectories) {
  constexpr double kChanceOfNoHit = 0.05;
  const double share = times.count / trajectories;
  exit.count[cell] = static_cast<std::int64_t>(times.count);
  exit.probability[cell] = share;
  exit.sem[cell] = canonical(sem_of({trajectories, share, times.count * (1 - share)}));
  exit.upper_bound[cell] = times.count > 0 ? kNan : -math::expm1(math::log(kChanceOfNoHit) / trajectories);
  exit.time[cell] = times.count > 0 ? canonical(times.mean) : kNan;
  exit.time_sem[cell] = canonical(sem_of(times));
}

/// The first half of the steps loses the time that a trajectory needs to get there. If that is under half of it, and
/// the start was no head start, the second half has the settled rate.
void set_inferred_rate(Rare& rare, std::int64_t cell, std::int64_t steps, Moments all, Moments late) {
  constexpr double kLeastEarlyShare = 0.5;
  constexpr double kMostEarlyShare = 1.25;
  const std::int64_t early_steps = steps / 2;
  const double early = all.mean - late.mean;
  const double early_rate = -math::log1p(-early) / static_cast<double>(early_steps);
  const double rate = -math::log1p(-late.mean / (1 - early)) / static_cast<double>(steps - early_steps);
  const bool has_settled = early_rate >= kLeastEarlyShare * rate && early_rate <= kMostEarlyShare * rate;
  if (!std::isnormal(rate) || !has_settled) return;
  rare.inferred_rate[cell] = rate;
  rare.inferred_rate_sem[cell] = sem_of(late) / (1 - all.mean) / static_cast<double>(steps - early_steps);
  rare.inferred_mean_time[cell] = 1 / rate;
}

void set_estimated(Exit& exit, Rare& rare, const Plan& plan, std::int64_t cell, std::span<const Moments> estimates) {
  const auto of = [&](Estimate which) { return estimates[static_cast<std::size_t>(which)]; };
  const Moments probability = of(Estimate::probability);
  const double repeats = probability.count;
  const auto steps = static_cast<double>(plan.study.steps);
  exit.probability[cell] = probability.mean;
  exit.sem[cell] = sem_of(probability);
  if (probability.mean > 0) exit.upper_bound[cell] = kNan;

  // The mean time is a ratio of two means, whose error is that of weighted_time - time * probability.
  const Moments weighted = of(Estimate::weighted_time);
  const double time = weighted.mean / probability.mean;
  const double products = (of(Estimate::weighted_later_time).m2 - weighted.m2 - steps * steps * probability.m2) /
                          (2 * std::max(steps, 1.0));
  const double residuals = std::max(weighted.m2 - 2 * time * products + time * time * probability.m2, 0.0);
  exit.time[cell] = canonical(time);
  exit.time_sem[cell] = canonical(sem_of({repeats, 0, residuals}) / probability.mean);

  const double square_of_sum = repeats * probability.mean * repeats * probability.mean;
  rare.effective_repeats[cell] = probability.mean > 0 ? square_of_sum / (probability.m2 + square_of_sum / repeats) : 0;
  const double surviving = 1 - of(Estimate::died_out).mean;
  rare.effective_ancestors[cell] = probability.mean > 0 ? surviving / of(Estimate::kinship).mean : 0;
  rare.stages[cell] = std::llround(of(Estimate::stages).mean);
  rare.died_out[cell] = std::llround(of(Estimate::died_out).mean * repeats);
  rare.stalled[cell] = std::llround(of(Estimate::stalled).mean);
  rare.updates[cell] = std::rint(of(Estimate::updates).mean * repeats);
  rare.inferred_rate[cell] = rare.inferred_rate_sem[cell] = rare.inferred_mean_time[cell] = kNan;
  if (plan.exits.size() == 1 && plan.timed_count == 0)
    set_inferred_rate(rare, cell, plan.study.steps, probability, of(Estimate::late_probability));
}

std::int64_t cells_where(const Plan& plan, auto holds) {
  return std::ranges::count_if(std::views::iota(std::int64_t{0}, plan.cells), holds);
}

std::string on_doubtful_splitting(const Plan& plan, const Rare& rare) {
  const std::int64_t repeats = plan.study.trajectories / kWalkers;
  // With fewer, the spread of the repeats understates the error.
  const double fewest_effective = std::min(static_cast<double>(repeats) / 2, 20.0);
  // Repeats that have each lost most of their lines of descent may all miss the same paths, and so agree.
  constexpr double kFewestAncestors = 8;
  std::vector<std::string> faults;
  const auto add = [&](std::string_view fault, auto holds) {
    if (const std::int64_t cells = cells_where(plan, holds); cells > 0)
      faults.push_back(fmt::format("{}{}", fault, in_cells(plan, cells)));
  };
  add("the score stalled short of the exit", [&](std::int64_t cell) { return rare.stalled[cell] != 0; });
  add(fmt::format("{}{} of {} repeats had a stage with no survivor", plan.cells > 1 ? "up to " : "",
                  std::ranges::max(rare.died_out), repeats),
      [&](std::int64_t cell) { return rare.died_out[cell] > 0; });
  add("a few repeats carry the estimate", [&](std::int64_t cell) {
    return rare.died_out[cell] < repeats && rare.effective_repeats[cell] < fewest_effective;
  });
  add("a few walkers' descendants carry each repeat", [&](std::int64_t cell) {
    return rare.died_out[cell] < repeats && rare.effective_ancestors[cell] < kFewestAncestors;
  });
  if (faults.empty()) return {};
  return fmt::format(
      "Neither the probability of {} nor its standard error is to be trusted: {}. Give a score that rises steadily "
      "with the chance of reaching the exit{}, or more trajectories.",
      plan.study.rare, fmt::join(faults, "; "),
      plan.recording.has_v() && !is_zero_everywhere(plan.study, "beta") ? ", which with momentum depends on v too"
                                                                        : "");
}

std::string on_missing_rate(const Plan& plan, const Exit& exit, const Rare& rare) {
  if (plan.exits.size() > 1 || plan.timed_count > 0) return {};
  const std::int64_t cells = cells_where(
      plan, [&](std::int64_t cell) { return exit.probability[cell] > 0 && std::isnan(rare.inferred_rate[cell]); });
  if (cells == 0) return {};
  return fmt::format(
      "No escape rate is inferred{}, since it is not the same in both halves of the steps. If the exit takes long to "
      "reach, more steps will settle it.",
      in_cells(plan, cells));
}

}  // namespace

void set_lone_exit(Result& result, std::int64_t cell) {
  const Passage& passage = result.passage.value();
  const auto all = static_cast<double>(result.study.trajectories);
  const auto stopped = static_cast<double>(passage.stopped[cell]);
  const double censored = all - stopped;
  const auto steps = static_cast<double>(result.study.steps);
  // The censored count as the last step, so their merge can be undone. That cancels, but the sums of the steps and of
  // their squares are whole numbers, so rounding restores them.
  const double sum = std::max(std::rint(passage.restricted_mean[cell] * all - censored * steps), 0.0);
  const double time = sum / stopped;
  const double m2_of_all = passage.sem[cell] * passage.sem[cell] * all * (all - 1);
  const double m2 = m2_of_all - (steps - time) * (steps - time) * censored * stopped / all;
  Exit& exit = result.exits.front();
  set_counted(exit, cell, {stopped, time, std::max(std::rint(m2 + sum * time) - sum * time, 0.0)}, all);
  if (censored > 0) return;
  exit.time[cell] = passage.restricted_mean[cell];
  exit.time_sem[cell] = passage.sem[cell];
}

void set_exits(Result& result, const Plan& plan, std::int64_t cell, const Tally& tally) {
  const std::span<const Moments> moments(tally.moments);
  const std::span times = moments.first(plan.first_moment_of_lags()).last(plan.exits.size());
  if (times.size() == 1) set_lone_exit(result, cell);
  for (std::size_t i = 0; i < times.size() && times.size() > 1; ++i)
    set_counted(result.exits[i], cell, times[i], static_cast<double>(plan.study.trajectories));
  if (result.rare)
    set_estimated(result.exits[rare_exit_of(plan.study)], *result.rare, plan, cell, moments.last(plan.estimate_count));
}

std::vector<std::string> notes_on_exits(const Plan& plan, const Result& result) {
  if (!lists_exits(plan.study)) return {};
  std::vector<std::string> notes;
  for (const Exit& exit : result.exits) {
    const auto unseen = std::ranges::find(exit.probability, 0);
    if (unseen == exit.probability.end()) continue;
    notes.push_back(fmt::format(
        "No trajectory took the exit {}{}, so its probability is below {:.2g}, at 95% confidence.{}", exit.name,
        in_cells(plan, std::ranges::count(exit.probability, 0)), exit.upper_bound[unseen - exit.probability.begin()],
        result.rare ? "" : " The option rare can estimate it."));
  }
  if (result.rare) {
    if (plan.study.steps > 0 && has_randomness(plan)) notes.push_back(on_doubtful_splitting(plan, *result.rare));
    notes.push_back(on_missing_rate(plan, result.exit(plan.study.rare), *result.rare));
  }
  return notes;
}

}  // namespace jostle
