// Closed-form moments. If the tape is linear in the state and the draws, each step maps the mean and the covariance
// exactly, whichever loss, optimiser and schedule wrote the tape.
#include <algorithm>
#include <cmath>

#include "host/plan/table_values.hpp"
#include "host/result/summary.hpp"
#include "host/run/memory_guard.hpp"
#include "host/run/progress_meter.hpp"
#include "host/study/unused_options.hpp"
#include "host/support/float_mode.hpp"
#include "host/support/text.hpp"
#include "jostle/simulate.hpp"

namespace jostle {
namespace {

[[noreturn]] void refuse_as_open(std::string_view why) { refuse("this study has no closed form: {}", why); }

bool is_linear(const Program& program, const std::vector<int>& outputs) {
  return std::ranges::all_of(needed_by(program.nodes, outputs), [&](int id) {
    const Node& node = program.nodes[id];
    const auto varies = [&](int i) { return program.nodes[node.operands.at(i)].varies_by_trajectory(); };
    switch (node.op) {
      case Op::neg:
      case Op::add:
      case Op::sub: return true;
      case Op::mul:
      case Op::fma: return !varies(0) || !varies(1);
      case Op::div: return !varies(1);
      case Op::select: return !varies(0);
      default: return node.op > Op::select && node.op != Op::functor;
    }
  });
}

void require_closed_form(const Plan& plan) {
  const Study& study = plan.study;
  if (plan.has_exit()) refuse_as_open("it has a stop condition");
  if (!study.histogram.empty() || plan.has_quantiles() || !study.average.empty()) {
    refuse_as_open("only means and variances have one, and it asks for histograms, quantiles or averages");
  }
  if (study.distribution == Distribution::student || study.distribution == Distribution::stable)
    refuse_as_open("its noise is neither normal nor uniform");
  if (!is_linear(plan, plan.nexts())) {
    refuse_as_open(
        "its update is not linear in x, v and normal or uniform noise, as that of a quadratic loss under momentum, "
        "nesterov or qhm is, with no clip or bounds");
  }
  for (std::size_t i = 0; i < plan.observed.size(); ++i) {
    if (is_linear(plan, {plan.observed[i]})) continue;
    refuse_as_open(
        fmt::format("the observable '{}' is not linear in x and v", excerpt(plan.recording.observable_names[i])));
  }
}

/// Holds each node as its mean, followed by its coefficient on each state and each draw.
class LinearCell {
 public:
  LinearCell(const Program& program, const TableValues<double>& tables)
      : program_(program),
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
          out[1 + node.index] = 1;
          break;
        case Op::start_draw:
        case Op::draw: {
          const bool normal =
              (node.op == Op::draw ? program_.draws : program_.start_draws)[node.index].law == model::Law::normal;
          out[0] = normal ? 0 : 0.5;
          out[node.op == Op::draw ? 1 + states_ + node.index : width_ - 1 - node.index] =
              normal ? 1 : std::sqrt(1.0 / 12);
          break;
        }
        default: combine(node, out);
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

  /// Returns whether the means are still finite.
  bool move_to(int Slot::* node) {
    for (std::int64_t i = 0; i < states_; ++i) {
      mean_[i] = mean_of(program_.slots[i].*node);
      for (std::int64_t j = 0; j <= i; ++j)
        next_[i * states_ + j] = next_[j * states_ + i] =
            covariance_of(program_.slots[i].*node, program_.slots[j].*node);
    }
    covariance_.swap(next_);
    return std::ranges::all_of(mean_, [](double value) { return std::isfinite(value); });
  }

 private:
  [[nodiscard]] const double* form(int node) const { return &forms_[std::max(node, 0) * width_]; }

  void combine(const Node& node, double* out) const {
    const double* a = form(node.operands[0]);
    const double* b = form(node.operands[1]);
    const double* c = form(node.operands[2]);
    out[0] = evaluate(node.op, a[0], b[0], c[0]);
    // One factor of a product is a constant.
    const bool is_product = node.op == Op::mul || node.op == Op::fma;
    const bool first_is_constant = !program_.nodes[node.operands[0]].varies_by_trajectory();
    const bool second_is_constant = node.op == Op::div || (is_product && !first_is_constant);
    for (std::int64_t i = 1; i < width_; ++i) {
      out[i] = evaluate(node.op, first_is_constant && (is_product || node.op == Op::select) ? a[0] : a[i],
                        second_is_constant ? b[0] : b[i], c[i]);
    }
  }

  const Program& program_;
  std::int64_t states_, width_;
  std::vector<double> mean_, covariance_, forms_;
  std::vector<double> next_ = covariance_;
};

}  // namespace

Result exact(const Study& study, const Execution& execution) {
  constexpr std::int64_t kTicksAtOnce = 1024;
  const StandardFloatMode mode;
  const Stopwatch watch;
  const Plan plan = make_plan(study);
  require_closed_form(plan);
  warn_of_unused_options(study, execution);
  require_memory_for_result(plan);
  Result result = empty_result(plan);
  result.exact = true;
  result.count.assign(plan.cells * plan.rows.count(), study.trajectories);
  ProgressMeter meter(execution, static_cast<double>(plan.cells) * static_cast<double>(plan.ticks()), 0);
  for (std::int64_t cell = 0; cell < plan.cells; ++cell) {
    LinearCell linear(plan, {plan, {cell, cell + 1}, {0, 1}});
    bool finite = true;
    for (std::int64_t first = 0, row = 0; first < plan.ticks(); first += kTicksAtOnce) {
      if (execution.stop_token.stop_requested()) throw Interrupted();
      const Span ticks{first, std::min(first + kTicksAtOnce, plan.ticks())};
      const TableValues<double> tables(plan, {cell, cell + 1}, ticks);
      for (std::int64_t t = ticks.begin; t < ticks.end; ++t) {
        linear.linearise(tables, t - first);
        for (std::int64_t i = 0; i < plan.observable_count() && t == plan.rows.step_of(row); ++i) {
          const int node = plan.observed[i];
          const double variance = math::max(linear.covariance_of(node, node), 0.0);
          result.observables[i].mean.push_back(canonical(linear.mean_of(node)));
          result.observables[i].var.push_back(canonical(variance));
          result.observables[i].sem.push_back(canonical(std::sqrt(variance / static_cast<double>(study.trajectories))));
        }
        row += t == plan.rows.step_of(row) ? 1 : 0;
        if (t < study.steps) finite = linear.move_to(&Slot::next);
      }
      meter.update(static_cast<double>(cell) * static_cast<double>(plan.ticks()) + static_cast<double>(ticks.end));
    }
    result.diverged.push_back(finite ? 0 : study.trajectories);
  }
  meter.finish();
  if (std::ranges::count(result.diverged, 0) < plan.cells)
    result.notes.emplace_back("The exact moments diverge and overflow.");
  result.report = {"the closed form", watch.seconds()};
  return result;
}

}  // namespace jostle
