#include "host/backends/cpu/loops/stepper.hpp"

#include <algorithm>
#include <numeric>

#include "host/expression/whole_vectors.hpp"

namespace jostle::cpu {
namespace {

/// A short vector is taken whole, since counting its loop would cost as much as its arithmetic.
template <class Real>
int chain_bytes_at_once(int length) {
  // Up to here, halving the ways for want of registers leaves a number that divides the vector.
  constexpr int kLongestTakenWhole = 256;
  const auto whole = static_cast<int>(Group<Real>::stride_of(length) * sizeof(Real));
  return length > 1 && whole <= kLongestTakenWhole ? whole : bytes_at_once(length);
}

}  // namespace

template <class Real>
std::unique_ptr<LoopStepper<Real>> LoopStepper<Real>::make(const Ensemble& ensemble, LoopKernels<Real> kernels) {
  auto stepper = std::make_unique<LoopStepper>(ensemble, kernels);
  if (stepper->code_) return stepper;
  kernels.instructions = InstructionSet::none;
  return std::make_unique<LoopStepper>(ensemble, kernels);
}

template <class Real>
LoopStepper<Real>::LoopStepper(const Ensemble& ensemble, const LoopKernels<Real>& kernels)
    : ensemble_(ensemble),
      kernels_(kernels),
      passes_(divide_into_passes(ensemble, kernels.instructions == InstructionSet::none ? [](Op) { return false; }
                                                                                        : ChainBuilder::can_compute)),
      group_(ensemble, kernels, passes_.buffers) {
  start_ = actions_for(passes_.start.passes);
  for (const int has_row : {0, 1}) {
    const PassList& list = has_row == 1 ? passes_.recorded : passes_.quiet;
    sinks_.at(has_row) = actions_for(std::span(list.passes).first(list.update));
    updates_.at(has_row) = actions_for(std::span(list.passes).subspan(list.update));
  }
  group_.allocate();
  std::vector<ChainLoop> loops;
  for (std::size_t i = 0; i < chains_.size(); ++i)
    loops.push_back({.chain = chains_[i], .entry_bytes_at_once = chain_bytes_at_once<Real>(chain_lengths_[i])});
  code_ = loops.empty() ? MachineCode{} : assemble(loops, kernels.instructions, sizeof(Real));
  literals_.assign(fixed_.literals().begin(), fixed_.literals().end());
  spills_ = padded_array<char>(code_ ? code_->spill_bytes : 0);
  frame_.set(Base::fixed, literals_.data());
  frame_.set(Base::spill, spills_.get());
  frame_.set(Base::entries, group_.tables());
}

template <class Real>
auto LoopStepper<Real>::actions_for(std::span<const Pass> passes, bool in_sample) -> Actions {
  Draft draft{.in_sample = in_sample};
  for (const Pass& pass : passes) {
    draft.scratch_in_use.clear();
    if (pass.kind == Pass::Kind::samples) {
      add_samples(pass, draft);
    } else if (pass.kind == Pass::Kind::operation) {
      add_operation(pass, draft);
    } else {
      kernels_.instructions == InstructionSet::none ? add_copies(pass, draft) : add_chain(pass, draft);
    }
  }
  return std::move(draft.actions);
}

template <class Real>
int LoopStepper<Real>::table_for(Located value, Draft& draft) {
  const int table = group_.table_of(value, draft.in_sample);
  if (!group_.stays_put(value) && draft.tables_pointed.insert(table).second)
    draft.actions.emplace_back([this, table] { group_.refresh(table); });
  return table;
}

template <class Real>
int LoopStepper<Real>::scratch_table(int length, Draft& draft) {
  const PassBuffer shape{length, draft.in_sample};
  const auto is_free = [&](int buffer) {
    return group_.shape_of(buffer) == shape && !draft.scratch_in_use.contains(buffer);
  };
  if (std::ranges::none_of(scratch_buffers_, is_free)) scratch_buffers_.push_back(group_.add_buffer(shape));
  const int buffer = *std::ranges::find_if(scratch_buffers_, is_free);
  draft.scratch_in_use.insert(buffer);
  return table_for({-1, buffer}, draft);
}

template <class Real>
int LoopStepper<Real>::flat_table(Located value, int length, Draft& draft) {
  const int table = table_for(value, draft);
  const int buffer = group_.buffer_behind(table);
  if (buffer >= 0 && group_.shape_of(buffer) == PassBuffer{length, draft.in_sample}) return table;
  const int copy = scratch_table(length, draft);
  add_copy(table, ensemble_.nodes[value.node].length, copy, length, draft);
  return copy;
}

template <class Real>
bool LoopStepper<Real>::is_same_for_all(Located value) const {
  const Op op = ensemble_.nodes[value.node].op;
  return op == Op::literal || op == Op::shared || op == Op::per_cell || (op == Op::timed && ensemble_.clock < 0);
}

template <class Real>
void LoopStepper<Real>::add_copy(int from, int from_length, int to, int length, Draft& draft) {
  draft.actions.emplace_back([this, from, from_length, to, length, in_sample = draft.in_sample] {
    Real* out = group_.first(to);
    const std::span<Real* const> in = group_.pointers(from, in_sample);
    if (length == 1) {
      for (const Real* number : in) *out++ = *number;
      return;
    }
    const std::ptrdiff_t stride = Group<Real>::stride_of(length);
    for (const Real* entries : in) {
      // With the padding, which should not send a function its slow way.
      out = from_length == 1 ? std::fill_n(out, stride, *entries) : std::copy_n(entries, stride, out);
    }
  });
}

/// The terms are in a buffer with one for each sample.
template <class Real>
void LoopStepper<Real>::add_sum(int from, Located sum, int length, Draft& draft) {
  draft.actions.emplace_back([this, from, sum, stride = Group<Real>::stride_of(length)] {
    Real* totals = group_.buffer(sum.buffer);
    const Real* terms = group_.first(from);
    const Real* end = terms + stride * group_.instances(true);
    const std::ptrdiff_t count = stride * group_.size();
    if (count == 1) *totals = std::accumulate(std::exchange(terms, end), end, *totals);
    for (; terms < end; terms += count) std::transform(totals, totals + count, terms, totals, std::plus{});
  });
}

template <class Real>
void LoopStepper<Real>::add_copies(const Pass& pass, Draft& draft) {
  for (const Located out : pass.out) {
    const Located in = *std::ranges::find(pass.in, out.node, &Located::node);
    if (passes_.is_added_to(out, draft.in_sample)) {
      add_sum(flat_table(in, pass.length, draft), out, pass.length, draft);
    } else {
      add_copy(table_for(in, draft), pass.length, table_for(out, draft), pass.length, draft);
    }
  }
}

/// A chain over numbers makes one pass, whose entries are the instances.
template <class Real>
Operand LoopStepper<Real>::operand_for(Located value, int length, Draft& draft) {
  const Node& node = ensemble_.nodes[value.node];
  if (node.op == Op::literal) return fixed_.literal(node.literal);
  if (is_same_for_all(value) || node.length < length) return {Base::number, 0, table_for(value, draft)};
  if (length == 1) return {Base::entries, 0, flat_table(value, 1, draft)};
  const bool is_widened = value.buffer < 0 && group_.is_left_as_floats(value.node);
  return {is_widened ? Base::float_entries : Base::entries, 0, table_for(value, draft)};
}

template <class Real>
void LoopStepper<Real>::add_chain(const Pass& pass, Draft& draft) {
  ChainBuilder chain(fixed_, kernels_.instructions);
  std::map<int, int> values;
  for (const Located in : pass.in) values[in.node] = chain.load(operand_for(in, pass.length, draft));
  Draft sums{.in_sample = true};
  const auto store = [&](int id) {
    for (const Located out : pass.out) {
      if (out.node != id) continue;
      const bool adds = passes_.is_added_to(out, draft.in_sample);
      const bool adds_later = adds && pass.length == 1;
      const Operand place{Base::entries, 0, adds_later ? scratch_table(1, draft) : table_for(out, draft)};
      chain.store(adds && !adds_later ? chain.compute(Op::add, {chain.load(place), values[id]}) : values[id], place);
      if (adds_later) add_sum(place.table, out, 1, sums);
    }
  };
  for (const Located in : pass.in) store(in.node);
  for (const int id : pass.nodes) {
    const auto [a, b, c] = ensemble_.nodes[id].operands;
    values[id] = chain.compute(ensemble_.nodes[id].op, {values[a], values[b], values[c]});
    store(id);
  }
  draft.actions.emplace_back([this, number = chains_.size(), length = pass.length, in_sample = draft.in_sample] {
    frame_.passes = length == 1 ? 1 : group_.instances(in_sample);
    frame_.lanes = length == 1 ? group_.instances(in_sample) : length;
    code_->functions[number](&frame_);
  });
  draft.actions.append_range(sums.actions);
  chains_.push_back(std::move(chain).finish());
  chain_lengths_.push_back(pass.length);
}

template <class Real>
void LoopStepper<Real>::add_operation(const Pass& pass, Draft& draft) {
  const Node node = ensemble_.nodes[pass.nodes[0]];
  const bool by_entry = model::works_by_entry(node.op);
  std::vector<int> tables;
  for (const Located in : pass.in)
    tables.push_back(by_entry ? flat_table(in, pass.length, draft) : table_for(in, draft));
  tables.resize(3, int{tables[0]});
  const auto add = [&](auto action) {
    draft.actions.emplace_back([this, action, a = tables[0], b = tables[1], c = tables[2],
                                out = table_for(pass.out[0], draft), in_sample = draft.in_sample] {
      action(group_.pointers(out, in_sample), group_.pointers(a, in_sample), group_.pointers(b, in_sample),
             group_.first(c));
    });
  };
  using Vectors = LoopKernels<Real>::Vectors;
  const int read = ensemble_.nodes[node.operands[0]].length;
  if (by_entry) {
    add([this, op = node.op, stride = Group<Real>::stride_of(pass.length)](Vectors out, Vectors a, Vectors b,
                                                                           const Real* c) {
      kernels_.apply(op, out[0], a[0], b[0], c, static_cast<int>(stride * out.size()));
    });
  } else if (model::is_reduction(node.op)) {
    add([this, op = node.op, read](Vectors out, Vectors a, Vectors b, const Real*) {
      kernels_.reduce(op, a, b, read, out[0]);
    });
  } else if (node.op == Op::matrix_product || node.op == Op::transposed_product) {
    add([this, node, read](Vectors out, Vectors a, Vectors, const Real*) {
      kernels_.multiply(node.op, ensemble_.matrix<Real>(node.index).data(), a, read, out, node.length);
    });
  } else {
    const bool takes_one_entry = node.length == 1 && node.offset >= 0 && node.offset < read;
    add([node, read, takes_one_entry](Vectors out, Vectors a, Vectors, const Real*) {
      for (std::size_t i = 0; i < out.size(); ++i) {
        if (takes_one_entry) *out[i] = a[i][node.offset];
        if (!takes_one_entry)
          evaluate_whole<Real>(node, {a[i], static_cast<std::size_t>(read)}, {},
                               {out[i], static_cast<std::size_t>(node.length)});
      }
    });
  }
}

template <class Real>
void LoopStepper<Real>::add_samples(const Pass& pass, Draft& draft) {
  std::vector<std::pair<int, std::ptrdiff_t>> sums;
  for (const Located out : pass.out)
    sums.emplace_back(out.buffer, Group<Real>::stride_of(ensemble_.nodes[out.node].length));
  draft.actions.emplace_back([this, sums, body = actions_for(pass.body, true),
                              of_all_rows = ensemble_.nodes[pass.nodes[0]].op == Op::data_mean] {
    for (const auto& [buffer, stride] : sums) std::fill_n(group_.buffer(buffer), stride * group_.size(), -Real(0));
    const int count = group_.for_each_part_of_batch(of_all_rows, [&] { run(body); });
    for (const auto& [buffer, stride] : sums)
      kernels_.divide(group_.buffer(buffer), stride * group_.size(), static_cast<Real>(count));
  });
}

template class LoopStepper<float>;
template class LoopStepper<double>;

}  // namespace jostle::cpu
