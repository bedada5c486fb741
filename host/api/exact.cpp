// Closed-form moments. If the tape is linear in the state and the draws, each step maps the mean and the covariance
// exactly, whichever loss, optimiser and schedule wrote the tape.
#include <algorithm>
#include <cmath>

#include "host/api/degrees.hpp"
#include "host/api/moment_recursion.hpp"
#include "host/api/simulate.hpp"
#include "host/plan/table_values.hpp"
#include "host/result/summary.hpp"
#include "host/run/collective.hpp"
#include "host/run/progress_meter.hpp"
#include "host/run/run.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/text.hpp"
#include "jostle/simulate.hpp"

namespace jostle {
namespace {

[[noreturn]] void refuse_as_open(std::string_view why) { refuse("this study has no closed form: {}", why); }

void require_closed_form(const Plan& plan, const std::vector<Degree>& degrees) {
  const Study& study = plan.study;
  if (plan.has_exit()) refuse_as_open("it has a stop condition");
  if (!study.histogram.empty() || plan.has_quantiles() || !study.average.empty() || !plan.traced.empty()) {
    refuse_as_open(
        "only means and variances have one, and it asks for histograms, quantiles, averages, densities or "
        "correlations");
  }
  if (study.distribution == Distribution::student || study.distribution == Distribution::stable)
    refuse_as_open("its noise is neither normal nor uniform");
  const auto all_linear = [&](const std::vector<int>& nodes) {
    return std::ranges::all_of(nodes, [&](int id) { return degrees[id] <= Degree::linear; });
  };
  if (!study.data.empty() || plan.batch >= 0) refuse_as_open("it has data or batches");
  if (!all_linear(plan.nexts())) {
    refuse_as_open(
        "its update is not linear in the state and the noise, as that of a quadratic loss under momentum is, with no "
        "clip or bounds");
  }
  if (std::ranges::find_first_of(plan.start_draws, plan.draws) != plan.start_draws.end())
    refuse_as_open("a state starts from the draws of the first step");
  if (!all_linear(plan.starts())) refuse_as_open("its start is not linear in z and u");
  for (std::size_t i = 0; i < plan.observed.size(); ++i) {
    if (degrees[plan.observed[i]] <= Degree::quadratic) continue;
    refuse_as_open(fmt::format("the observable '{}' is not linear or quadratic in the state",
                               excerpt(plan.recording.observable_names[i])));
  }
}

bool is_gaussian(const Program& program) {
  return !std::ranges::contains(program.draws, model::Law::uniform, &model::Draw::law) &&
         !std::ranges::contains(program.start_draws, model::Law::uniform, &model::Draw::law);
}

struct Moments {
  double mean, variance;
};

/// Holds each node as its value at the means, followed by its slope there along each slot and each draw.
class LinearCell {
 public:
  LinearCell(const Program& program, const std::vector<Degree>& degrees, const TableValues<double>& tables)
      : program_(program),
        degrees_(degrees),
        states_(program.state_size()),
        width_(1 + states_ + std::ssize(program.draws) + std::ssize(program.start_draws)),
        mean_(states_),
        covariance_(states_ * states_),
        forms_(program.nodes.size() * width_) {
    linearise(tables, 0);
    move_to(&Slot::start);
  }

  void linearise(const TableValues<double>& tables, std::int64_t tick_in_table) {
    for (std::size_t id = 0; id < program_.nodes.size(); ++id) {
      const Node& node = program_.nodes[id];
      double* out = &forms_[id * width_];
      switch (node.op) {
        case Op::literal: out[0] = node.literal; break;
        case Op::shared: out[0] = tables.shared[node.index]; break;
        case Op::per_cell: out[0] = tables.per_cell[node.index]; break;
        case Op::timed: out[0] = tables.timed[tick_in_table * program_.timed_count + node.index]; break;
        case Op::state:
          out[0] = mean_[node.index];
          out[1 + node.index] = degrees_[id] == Degree::fixed ? 0 : 1;
          break;
        case Op::start_draw:
        case Op::draw: {
          const bool normal = program_.draw_of(node).law == model::Law::normal;
          out[0] = normal ? 0 : 0.5;
          out[node.op == Op::draw ? 1 + states_ + node.index : width_ - 1 - node.index] =
              normal ? 1 : std::sqrt(1.0 / 12);
          break;
        }
        default: combine(node, degrees_[id], out);
      }
    }
  }

  [[nodiscard]] double mean_of(int node) const { return form(node)[0]; }

  [[nodiscard]] double covariance_of(int a, int b) const {
    double total = 0;
    for (std::int64_t i = 0; i < states_; ++i) {
      if (form(a)[1 + i] == 0) continue;
      for (std::int64_t j = 0; j < states_; ++j)
        total += form(a)[1 + i] * covariance_[i * states_ + j] * form(b)[1 + j];
    }
    for (std::int64_t i = 1 + states_; i < width_; ++i) total += form(a)[i] * form(b)[i];
    return total;
  }

  /// The variance of a quadratic holds only if all that is random is Gaussian.
  [[nodiscard]] Moments moments_of(int node) const {
    Moments moments{mean_of(node), covariance_of(node, node)};
    const std::vector<Product> products =
        degrees_[node] == Degree::quadratic ? products_in(node) : std::vector<Product>{};
    for (const auto& [weight, a, b] : products) {
      moments.mean += weight * covariance_of(a, b);
      // Isserlis's theorem.
      for (const auto& [other_weight, c, d] : products) {
        moments.variance += weight * other_weight *
                            (covariance_of(a, c) * covariance_of(b, d) + covariance_of(a, d) * covariance_of(b, c));
      }
    }
    return moments;
  }

  /// Returns whether the means are still finite.
  bool move_to(int Slot::* node) {
    for (std::int64_t i = 0; i < states_; ++i) {
      mean_[i] = mean_of(program_.slots[i].*node);
      for (std::int64_t j = 0; j <= i; ++j)
        next_[i * states_ + j] = next_[j * states_ + i] =
            covariance_of(program_.slots[i].*node, program_.slots[j].*node);
    }
    covariance_.swap(next_);
    return std::ranges::all_of(watched_, [&](int slot) { return std::isfinite(mean_[slot]); });
  }

 private:
  [[nodiscard]] const double* form(int node) const { return &forms_[std::max(node, 0) * width_]; }

  /// A term of a quadratic: weight * a * b, of two linear nodes.
  struct Product {
    double weight;
    int a, b;
  };

  [[nodiscard]] bool is_fixed(int node) const { return degrees_[node] == Degree::fixed; }

  [[nodiscard]] std::vector<Product> products_in(int quadratic) const {
    std::vector<Product> products;
    std::vector<double> weights(quadratic + 1);
    weights.back() = 1;
    for (int id = quadratic; id >= 0; --id) {
      if (degrees_[id] != Degree::quadratic || weights[id] == 0) continue;
      const Node& node = program_.nodes[id];
      const auto [a, b, c] = node.operands;
      if ((node.op == Op::mul || node.op == Op::fma) && !is_fixed(a) && !is_fixed(b))
        products.push_back({weights[id], a, b});
      for (std::size_t i = 0; i < node.used().size(); ++i) {
        std::array<double, 3> unit{};
        unit.at(i) = 1;
        if (degrees_[node.operands.at(i)] == Degree::quadratic)
          weights[node.operands.at(i)] += weights[id] * slope_of(node, unit[0], unit[1], unit[2]);
      }
    }
    return products;
  }

  /// Of an operation, from those of its operands.
  [[nodiscard]] double slope_of(const Node& node, double da, double db, double dc) const {
    const auto [a, b, c] = node.operands;
    if (node.op == Op::div) return da / mean_of(b);
    if (node.op == Op::select) return mean_of(a) != 0 ? db : dc;
    if (node.op != Op::mul && node.op != Op::fma) return evaluate(node.op, da, db, dc);
    if (is_fixed(a)) return evaluate(node.op, mean_of(a), db, dc);
    return evaluate(node.op, da, mean_of(b), dc) + (is_fixed(b) ? -0.0 : mean_of(a) * db);
  }

  void combine(const Node& node, Degree degree, double* out) const {
    const double* a = form(node.operands[0]);
    const double* b = form(node.operands[1]);
    const double* c = form(node.operands[2]);
    out[0] = evaluate(node.op, a[0], b[0], c[0]);
    for (std::int64_t i = 1; i < width_ && degree != Degree::fixed; ++i) out[i] = slope_of(node, a[i], b[i], c[i]);
  }

  const Program& program_;
  const std::vector<Degree>& degrees_;
  std::int64_t states_, width_;
  std::vector<double> mean_, covariance_, forms_;
  std::vector<double> next_ = covariance_;
  std::vector<int> watched_ = program_.watched_slots();
};

/// Gets the moments of one observable at one row.
using MomentSink = std::function<void(std::int64_t cell, std::int64_t row, std::int64_t observable, Moments)>;

/// These return, for each cell, whether its means stayed finite.
std::vector<char> solve_whole(const Plan& plan, const std::vector<Degree>& degrees, const Execution& execution,
                              const MomentSink& sink) {
  constexpr std::int64_t kTicksAtOnce = 1024;
  std::vector<char> finite(plan.cells, 1);
  ProgressMeter meter(execution, static_cast<double>(plan.cells) * static_cast<double>(plan.ticks()), 0);
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    LinearCell linear(plan, degrees, {plan, {cell, cell + 1}, {0, 1}});
    for (std::int64_t first = 0, row = 0; first < plan.ticks(); first += kTicksAtOnce) {
      if (execution.stop_token.stop_requested()) throw Interrupted();
      const Span ticks{first, std::min(first + kTicksAtOnce, plan.ticks())};
      const TableValues<double> tables(plan, {cell, cell + 1}, ticks);
      for (std::int64_t t = ticks.begin; t < ticks.end; ++t) {
        linear.linearise(tables, t - first);
        for (std::int64_t i = 0; i < plan.observable_count() && t == plan.rows.step_of(row); ++i)
          sink(cell, row, i, linear.moments_of(plan.observed[i]));
        row += t == plan.rows.step_of(row) ? 1 : 0;
        if (t < plan.rows.steps) finite[cell] = linear.move_to(&Slot::next) ? 1 : 0;
      }
      meter.update(static_cast<double>(cell) * static_cast<double>(plan.ticks()) + static_cast<double>(ticks.end));
    }
  }
  meter.finish();
  return finite;
}

std::vector<char> solve_by_coordinate(const Plan& plan, const Execution& execution, const MomentSink& sink) {
  std::optional<Plan> moments = plan_of_moments(plan);
  if (!moments) {
    refuse_as_open(
        fmt::format("with vectors of more than {} entries, each coordinate must move on its own, and an "
                    "observable must not multiply two of them",
                    kMostWrittenOut));
  }
  std::vector<char> finite(plan.cells);
  const auto on_cell_done = [&](std::int64_t cell, const Tally& tally) {
    finite[cell] = tally.diverged == 0 ? 1 : 0;
    for (std::int64_t i = 0; i < plan.columns(); ++i)
      sink(cell, i / plan.observable_count(), i % plan.observable_count(),
           {tally.moments[2 * i].mean, tally.moments[2 * i + 1].mean});
  };
  SingleProcess process;
  run(*moments, {Backend::cpu, execution.threads, {}, execution.progress, execution.stop_token}, process,
      {.on_cell_done = on_cell_done});
  return finite;
}

/// The default `speed` of a long vector has no closed form.
Plan plan_for_exact(Study study) {
  Plan plan = make_plan(study);
  if (!study.observe.empty() || plan.recording.observable_names.front() != "loss") return plan;
  study.observe = {{"loss"}};
  return make_plan(study);
}

}  // namespace

Result exact(const Study& study, const Execution& execution) {
  const StandardFloatMode mode;
  const Stopwatch watch;
  const Plan plan = plan_for_exact(study);
  const std::vector<Degree> degrees = degrees_of(plan);
  require_closed_form(plan, degrees);
  const auto lacks_variance = [&, gaussian = is_gaussian(plan)](int node) {
    return !gaussian && degrees[node] == Degree::quadratic;
  };
  check_before_result(study, plan, execution);
  Result result = empty_result(plan);
  result.exact = true;
  result.count.assign(plan.cells * plan.rows.count(), study.trajectories);
  for (Series& series : result.observables)
    series.mean = series.var = series.sem = std::vector<double>(result.count.size());
  const auto sink = [&](std::int64_t cell, std::int64_t row, std::int64_t observable, Moments moments) {
    const double variance =
        lacks_variance(plan.observed[observable]) ? math::not_a_number<double>() : math::max(moments.variance, 0.0);
    Series& series = result.observables[observable];
    const std::int64_t at = cell * plan.rows.count() + row;
    series.mean[at] = canonical(moments.mean);
    series.var[at] = canonical(variance);
    series.sem[at] = canonical(std::sqrt(variance / static_cast<double>(study.trajectories)));
  };
  for (const char finite :
       plan.has_loops ? solve_by_coordinate(plan, execution, sink) : solve_whole(plan, degrees, execution, sink))
    result.diverged.push_back(finite != 0 ? 0 : study.trajectories);
  if (std::ranges::count(result.diverged, 0) < plan.cells)
    result.notes.emplace_back("The exact moments diverge and overflow.");
  if (std::ranges::any_of(plan.observed, lacks_variance))
    result.notes.emplace_back(
        "With uniform draws, a quadratic observable has an exact mean, and its variance is left as NaN.");
  result.report = {"the closed form", watch.seconds()};
  return result;
}

}  // namespace jostle
