#include "host/api/moment_recursion.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "host/api/degrees.hpp"
#include "host/expression/algebra.hpp"
#include "host/expression/derivative.hpp"
#include "host/expression/gradient.hpp"
#include "host/expression/reductions.hpp"
#include "host/support/each_of.hpp"

namespace jostle {
namespace {

using Matrix = std::vector<Entries>;

Value dot(const Entries& a, const Entries& b) {
  Value total = a[0].tape->literal(0);
  for (std::size_t i = 0; i < a.size(); ++i) total = algebra::sum(total, algebra::product(a[i], b[i]));
  return total;
}

/// Of `a` and the transpose of `b`.
Matrix product(const Matrix& a, const Matrix& b) {
  return each_of(a,
                 [&](const Entries& row) { return each_of(b, [&](const Entries& other) { return dot(row, other); }); });
}

/// Writes a long vector without its slices, as arithmetic by entry on whole inputs. That fails where an entry depends
/// on a random number of another coordinate.
class Aligner {
 public:
  Aligner(std::vector<Degree> degrees, int dimensions) : degrees_(std::move(degrees)), dimensions_(dimensions) {}

  bool align(Entries& vectors) {
    for (Value& vector : vectors) vector = aligned_within(vector, dimensions_, 0);
    return !has_failed_;
  }

 private:
  /// A random number that spreads over a vector reaches other coordinates.
  Value aligned_within(Value value, int length, int first) {
    has_failed_ = has_failed_ || (value.length() < length && degrees_[value.id] != Degree::fixed);
    return aligned(value, first);
  }

  /// Entry j of the value goes to coordinate `first` + j. The other coordinates get any value.
  Value aligned(Value value, int first) {
    if (degrees_[value.id] == Degree::fixed) return value.length() == 1 ? value : window(value, -first, dimensions_);
    const std::pair key{value.id, first};
    if (!done_.contains(key)) done_[key] = aligned_random(value, first);
    return done_[key];
  }

  Value aligned_random(Value value, int first) {
    const Node node = value.node();
    Tape& tape = *value.tape;
    if (node.op == Op::window) {
      const Value source = value.operand(0);
      const Value is_inside = window(spread(tape.literal(1), source.length()), node.offset - first, dimensions_);
      return select(is_inside, aligned(source, first - node.offset), tape.literal(0));
    }
    if (!model::works_by_entry(node.op)) {
      has_failed_ = has_failed_ || !node.used().empty() || first != 0;
      return value;
    }
    const Node mask = value.operand(0).node();
    const bool sets_one_entry =
        node.op == Op::select && mask.op == Op::window && value.operand(0).operand(0).length() == 1;
    Operands operands;
    for (int i = 0; i < std::ssize(node.used()); ++i) {
      const Value operand = value.operand(i);
      const bool is_that_entry = sets_one_entry && i == 1 && operand.length() == 1;
      operands.at(i) =
          is_that_entry ? aligned(operand, first - mask.offset) : aligned_within(operand, node.length, first);
    }
    return tape.record(node.op, operands[0], operands[1], operands[2]);
  }

  std::vector<Degree> degrees_;
  int dimensions_;
  std::map<std::pair<int, int>, Value> done_;
  bool has_failed_ = false;
};

class MomentRecorder {
 public:
  explicit MomentRecorder(const Recording& recording)
      : study_(recording), recording_(recording), tape_(recording.nodes) {}

  std::optional<Recording> record() && {
    find_random_inputs();
    Entries starts = each_of(random_slots_, [&](std::size_t slot) { return node(recording_.start[slot]); });
    Entries nexts = each_of(random_slots_, [&](std::size_t slot) { return node(recording_.next[slot]); });
    const auto is_of_x = [&](Value input) {
      const Node found = input.node();
      return found.length == recording_.dimensions &&
             (found.op == Op::state || model::coordinate_of(recording_.draws[found.index].stream) == 0);
    };
    if (recording_.dimensions <= kMostWrittenOut || !std::ranges::all_of(inputs_, is_of_x) || !align(starts) ||
        !align(nexts))
      return std::nullopt;

    const std::size_t first_covariance = recording_.state.size();
    add_covariances();
    for (const auto member : {&Recording::start, &Recording::next}) {
      const Matrix slopes = slopes_of(member == &Recording::start ? starts : nexts);
      const Matrix moved = product(product(slopes, covariances_), slopes);
      std::size_t slot = first_covariance;
      for (std::size_t a = 0; a < moved.size(); ++a) {
        for (std::size_t b = 0; b <= a; ++b)
          (recording_.*member)[slot++] = finished(spread(moved[a][b], recording_.dimensions));
      }
      for (const std::size_t random : random_slots_)
        (recording_.*member)[random] = finished(node((recording_.*member)[random]));
    }
    for (const int observable : std::exchange(recording_.observables, {})) {
      if (!observe_moments_of(node(observable))) return std::nullopt;
    }
    recording_.nodes = tape_.nodes();
    return std::move(recording_);
  }

 private:
  Value node(int id) { return {&tape_, id}; }

  /// The slots first, and then the draws.
  void find_random_inputs() {
    const std::vector<Degree> degrees = degrees_of(study_, tape_.nodes());
    for (std::size_t slot = 0; slot < recording_.state.size(); ++slot) {
      if (degrees[recording_.state[slot]] == Degree::fixed) continue;
      random_slots_.push_back(slot);
      inputs_.push_back(node(recording_.state[slot]));
    }
    for (const int id :
         needed_by(tape_.nodes(),
                   std::vector(std::from_range, std::array{recording_.start, recording_.next, recording_.observables} |
                                                    std::views::join))) {
      if (node(id).is(Op::draw) || node(id).is(Op::start_draw)) inputs_.push_back(node(id));
    }
  }

  bool align(Entries& vectors) const {
    return Aligner(degrees_of(study_, tape_.nodes()), recording_.dimensions).align(vectors);
  }

  [[nodiscard]] bool is_uniform(Value draw) const {
    return recording_.draws[draw.node().index].law == model::Law::uniform;
  }

  void add_covariances() {
    covariances_.assign(inputs_.size(), Entries(inputs_.size(), tape_.literal(0)));
    for (std::size_t a = 0; a < inputs_.size(); ++a) {
      if (a >= random_slots_.size()) covariances_[a][a] = tape_.literal(is_uniform(inputs_[a]) ? 1.0 / 12 : 1);
      for (std::size_t b = 0; b <= a && a < random_slots_.size(); ++b)
        covariances_[a][b] = covariances_[b][a] = recording_.add_state(tape_, recording_.dimensions);
    }
  }

  /// Of values that are linear in the inputs.
  [[nodiscard]] Matrix slopes_of(const Entries& values) const {
    return each_of(values, [&](Value value) {
      return each_of(inputs_, [&](Value input) { return algebra::derivative_by_entry(value, input); });
    });
  }

  /// At the means, which the slots now hold.
  int finished(Value value) {
    return with_inputs(algebra::fuse(value),
                       [&](Value input) {
                         if (!input.is(Op::draw) && !input.is(Op::start_draw)) return input;
                         return spread(tape_.literal(is_uniform(input) ? 0.5 : 0), input.length());
                       })
        .id;
  }

  bool observe_moments_of(Value observable) {
    Value excess = tape_.literal(0);
    Value variance = tape_.literal(0);
    if (!inputs_.empty()) {
      Entries slopes = algebra::gradient_of_polynomial(observable, inputs_);
      if (!align(slopes)) return false;
      // The second derivatives times the covariances. Isserlis's theorem gives their part of the variance.
      const Matrix curved = product(slopes_of(slopes), covariances_);
      variance = dot(product({slopes}, covariances_)[0], slopes);
      for (std::size_t a = 0; a < curved.size(); ++a) {
        excess = algebra::sum(excess, algebra::times(0.5, curved[a][a]));
        for (std::size_t b = 0; b < curved.size(); ++b)
          variance = algebra::sum(variance, algebra::times(0.5, algebra::product(curved[a][b], curved[b][a])));
      }
    }
    const auto over_coordinates = [&](Value value) {
      return algebra::reduce(Op::sum, spread(value, recording_.dimensions));
    };
    recording_.observables.push_back(finished(observable + over_coordinates(excess)));
    recording_.observables.push_back(finished(over_coordinates(variance)));
    return true;
  }

  const Recording& study_;
  Recording recording_;
  Tape tape_;
  std::vector<std::size_t> random_slots_;
  Entries inputs_;
  /// Of the inputs.
  Matrix covariances_;
};

}  // namespace

std::optional<Plan> plan_of_moments(const Plan& plan) {
  std::optional<Recording> recording = MomentRecorder(plan.recording).record();
  if (!recording) return std::nullopt;
  Plan moments = plan;
  moments.recording = std::move(*recording);
  moments.study.precision = Precision::float64;
  moments.trajectories = {0, 1};
  moments.compile();
  return moments;
}

}  // namespace jostle
