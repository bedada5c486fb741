// The value of each node of a program, for one trajectory at one tick, computed one operation at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "host/expression/whole_vectors.hpp"
#include "host/plan/table_values.hpp"
#include "jostle/compiled_gradient.hpp"

namespace jostle {

template <class Real>
class NodeValues {
 public:
  NodeValues(const Ensemble& ensemble, std::int64_t cell, Span ticks)
      : ensemble_(ensemble),
        seed_(ensemble.seed_of(cell)),
        tables_(ensemble, {cell, cell + 1}, ticks),
        draws_(ensemble.nodes.size()) {
    arrays_.prepare(ensemble, {cell, cell + 1});
    std::size_t size = 0;
    for (const Node& node : ensemble.nodes) {
      if (model::is_mean_of_samples(node.op)) of_sample_[firsts_.size()] = ensemble.nodes_of_sample(firsts_.size());
      firsts_.push_back(std::exchange(size, size + node.length));
    }
    values_.resize(size);
    sample_values_.resize(of_sample_.empty() ? 0 : size);
  }

  /// The nodes come after their operands.
  void evaluate_all(std::span<const int> ids, std::span<const Real> state, std::int64_t trajectory, std::int64_t tick) {
    state_ = state;
    trajectory_ = trajectory;
    tick_ = tick;
    const Real size = ensemble_.batch < 0 ? 1 : number_of(ensemble_.nodes[ensemble_.batch]);
    batch_ = model::batch_of_step(ensemble_.sampling, tick, static_cast<int>(size));
    if (const CompiledGradient* functor = ensemble_.functor.get())
      functor->entries<Real>().on_host(functor->bytes.data(), state.data(), nullptr, gradient_.data(), 1);
    for (const int id : ids) evaluate_node(id, {batch_.first_sample});
  }

  [[nodiscard]] std::span<Real> entries(int id) { return entries(id, {}); }
  Real operator[](int id) const { return values_[firsts_[id]]; }

 private:
  struct Sample {
    std::int64_t number = 0;
    bool is_in_mean = false;
    /// If not -1, it has this row, whatever its number.
    std::int64_t row = -1;
  };

  struct DrawnBlock {
    std::int64_t trajectory = -1, block = -1;
    std::vector<model::Block<Real>> by_entry;
  };

  std::span<Real> entries(int id, Sample sample) {
    if (id < 0) return {};
    const Node& node = ensemble_.nodes[id];
    return std::span(sample.is_in_mean && node.varies_by_sample() ? sample_values_ : values_)
        .subspan(firsts_[id], node.length);
  }

  [[nodiscard]] Real number_of(const Node& node) const {
    switch (node.op) {
      case Op::shared: return tables_.shared[node.index];
      case Op::per_cell: return tables_.per_cell[node.index];
      case Op::functor: return gradient_[node.index];
      case Op::timed: {
        const std::int64_t t = ensemble_.clock >= 0 ? std::llround(state_[ensemble_.clock]) : tick_;
        return tables_.timed[(t - tables_.ticks.begin) * ensemble_.timed.size() + node.index];
      }
      default: return static_cast<Real>(node.literal);
    }
  }

  void evaluate_node(int id, Sample sample) {
    const Node& node = ensemble_.nodes[id];
    const std::span<Real> out = entries(id, sample);
    const auto operand = [&](int i) -> std::span<const Real> { return entries(node.operands.at(i), sample); };
    if (model::works_by_entry(node.op)) return evaluate_by_entry(node.op, {operand(0), operand(1), operand(2)}, out);
    switch (node.op) {
      case Op::state: std::copy_n(&state_[node.index], out.size(), out.begin()); break;
      case Op::array: std::copy_n(arrays_.of(node.index, 0), out.size(), out.begin()); break;
      case Op::datum: std::copy_n(row_of(node.index, sample) + node.offset, out.size(), out.begin()); break;
      case Op::start_draw:
      case Op::draw: draw(id, node.varies_by_sample() ? sample.number : tick_, out); break;
      case Op::batch_mean:
      case Op::data_mean: take_mean(id, out); break;
      case Op::matrix_product:
      case Op::transposed_product: evaluate_whole(node, operand(0), ensemble_.matrix<Real>(node.index), out); break;
      default:
        if (node.used().empty()) out[0] = number_of(node);
        if (!node.used().empty()) evaluate_whole(node, operand(0), operand(1), out);
    }
  }

  static void evaluate_by_entry(Op op, const std::array<std::span<const Real>, 3>& in, std::span<Real> out) {
    for (std::size_t j = 0; j < out.size(); ++j) {
      const auto entry = [&](std::span<const Real> of) { return of.empty() ? Real(0) : of[of.size() == 1 ? 0 : j]; };
      out[j] = evaluate(op, entry(in[0]), entry(in[1]), entry(in[2]));
    }
  }

  [[nodiscard]] const Real* row_of(int data, Sample sample) const {
    const std::int64_t row =
        sample.row >= 0 ? sample.row : model::row_of_sample(ensemble_.sampling, seed_, trajectory_, sample.number);
    return &ensemble_.matrix<Real>(data)[row * ensemble_.formulas.arrays[data].columns()];
  }

  void draw(int id, std::int64_t number, std::span<Real> out) {
    auto& [trajectory, block, by_entry] = draws_[id];
    if (trajectory != trajectory_ || block != number / model::kStepsPerBlock) {
      trajectory = trajectory_;
      block = number / model::kStepsPerBlock;
      const auto [law, first_stream] = ensemble_.draw_of(ensemble_.nodes[id]);
      by_entry.resize(out.size());
      for (int j = 0; j < std::ssize(out); ++j) {
        by_entry[j] = model::draw_block<Real>(
            law, model::random_words(seed_, trajectory, model::stream_after(first_stream, j), static_cast<u32>(block)));
      }
    }
    for (std::size_t j = 0; j < out.size(); ++j) out[j] = by_entry[j].at[number % model::kStepsPerBlock];
  }

  void take_mean(int id, std::span<Real> out) {
    const bool of_all_rows = ensemble_.nodes[id].op == Op::data_mean;
    const std::int64_t count = of_all_rows ? ensemble_.sampling.rows : batch_.size;
    std::ranges::fill(out, -Real(0));
    for (std::int64_t i = 0; i < count; ++i) {
      const Sample sample{batch_.first_sample + i, true, of_all_rows ? i : -1};
      for (const int inner : of_sample_[id]) evaluate_node(inner, sample);
      std::ranges::transform(out, entries(ensemble_.nodes[id].operands[0], sample), out.begin(), std::plus{});
    }
    for (Real& entry : out) entry /= static_cast<Real>(count);
  }

  const Ensemble& ensemble_;
  std::uint64_t seed_;
  TableValues<Real> tables_;
  ArrayValues<Real> arrays_;
  /// Where each node's entries begin, among the values of the tick and among those of a sample.
  std::vector<std::size_t> firsts_;
  std::vector<Real> values_, sample_values_;
  std::map<std::size_t, std::vector<int>> of_sample_;
  std::vector<DrawnBlock> draws_;
  std::vector<Real> gradient_ = std::vector<Real>(ensemble_.functor_size);
  std::span<const Real> state_;
  std::int64_t trajectory_ = 0, tick_ = 0;
  model::Batch batch_{};
};

}  // namespace jostle
