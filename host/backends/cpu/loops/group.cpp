#include "host/backends/cpu/loops/group.hpp"

#include <algorithm>
#include <bit>

namespace jostle::cpu {
namespace {

constexpr double kFirstCacheBytes = 24 << 10;
constexpr double kSecondCacheBytes = 256 << 10;
/// With fewer, a pass over numbers spends its time on being called.
constexpr double kInstancesOfAFullPass = 16;
constexpr std::size_t kCacheLineBytes = 64;
/// More would push what the step needs out of the first cache.
constexpr std::size_t kMostPrefetchedBytes = 4 << 10;

}  // namespace

template <class Real>
Group<Real>::Group(const Ensemble& ensemble, const LoopKernels<Real>& kernels, std::vector<PassBuffer> buffers)
    : ensemble_(ensemble),
      kernels_(kernels),
      slots_(static_cast<int>(ensemble.slots.size())),
      buffers_(std::move(buffers)) {
  for (const Node& node : ensemble.nodes) literals_.push_back(static_cast<Real>(node.literal));
}

template <class Real>
int Group<Real>::add_buffer(PassBuffer buffer) {
  buffers_.push_back(buffer);
  return static_cast<int>(buffers_.size()) - 1;
}

template <class Real>
int Group<Real>::table_of(Located value, bool in_sample) {
  const auto [entry, is_new] =
      table_numbers_.try_emplace({value.buffer < 0 ? value.node : -1, value.buffer, in_sample}, tables_.size());
  if (!is_new) return entry->second;
  Table& table = tables_.emplace_back(value.node, value.buffer, in_sample, stays_put(value));
  if (table.stays_put) return entry->second;
  const Node& node = ensemble_.nodes[value.node];
  if (node.length == 1 && node.op != Op::timed) table.buffer = add_buffer({1, in_sample});
  if (node.op == Op::draw || node.op == Op::start_draw)
    table.draws.emplace(node.length, is_left_as_floats(value.node) ? sizeof(float) : sizeof(Real));
  return entry->second;
}

/// Only machine code widens as it loads.
template <class Real>
bool Group<Real>::is_left_as_floats(int node) const {
  const Node& draw = ensemble_.nodes[node];
  if (ensemble_.single || draw.op != Op::draw || draw.length == 1 || kernels_.instructions == InstructionSet::none)
    return false;
  return ensemble_.draw_of(draw).law == model::Law::normal &&
         std::ranges::all_of(ensemble_.nodes, [&](const Node& reader) {
           return !std::ranges::contains(reader.used(), node) ||
                  (model::works_by_entry(reader.op) && ChainBuilder::can_compute(reader.op));
         });
}

template <class Real>
bool Group<Real>::stays_put(Located value) const {
  return value.buffer >= 0 || !std::ranges::contains(std::array{Op::timed, Op::draw, Op::start_draw, Op::datum},
                                                     ensemble_.nodes[value.node].op);
}

template <class Real>
double Group<Real>::bytes_of_instance(bool in_sample) const {
  double bytes = sizeof(Real);
  for (const Table& table : tables_) {
    if (table.in_sample != in_sample) continue;
    if (table.buffer >= 0) {
      const PassBuffer& buffer = buffers_[table.buffer];
      bytes += buffer.is_per_sample == in_sample ? static_cast<double>(sizeof(Real) * stride_of(buffer.length)) : 0;
    } else if (table.draws) {
      bytes += static_cast<double>(table.draws->bytes_per_trajectory() * (in_sample ? 1 : model::kStepsPerBlock));
    } else if (const Node& node = ensemble_.nodes[table.node]; node.op == Op::datum) {
      bytes += static_cast<double>(sizeof(Real) * node.length);
    }
  }
  return bytes;
}

template <class Real>
void Group<Real>::allocate() {
  const auto fitting = [&](bool in_sample) {
    const double bytes = bytes_of_instance(in_sample);
    return static_cast<int>(
        std::clamp(std::max(kFirstCacheBytes / bytes, std::min(kInstancesOfAFullPass, kSecondCacheBytes / bytes / 4)),
                   1.0, 1.0 * kMostPasses));
  };
  most_instances_ = static_cast<int>(std::bit_floor<unsigned>(fitting(true) * 3 / 2));
  most_instances_ = std::min(most_instances_, kMostPasses);
  capacity_ = static_cast<int>(std::bit_floor<unsigned>(fitting(false)));
  // Where a sample has long vectors, those of one trajectory should fill a pass, since they add to the same sums.
  if (most_instances_ < kMostPasses) capacity_ = std::clamp(most_instances_ / ensemble_.largest_batch, 1, capacity_);
  // A matrix is read once for all of them, and so are rows that they take in the same order.
  constexpr int kSharingAMatrix = 4;
  if (ensemble_.sampling.order == model::RowOrder::cyclic || std::ranges::any_of(ensemble_.nodes, [](const Node& node) {
        return node.op == Op::matrix_product || node.op == Op::transposed_product;
      }))
    capacity_ = std::max(capacity_, kSharingAMatrix);
  most_instances_ = std::max(most_instances_, capacity_);
  memory_.resize(buffers_.size());
  for (std::size_t i = slots_; i < buffers_.size(); ++i)
    memory_[i] =
        padded_zeros<Real>(stride_of(buffers_[i].length) * (buffers_[i].is_per_sample ? most_instances_ : capacity_));
  pointers_.resize(tables_.size() * kPointerTableStride);
}

template <class Real>
void Group<Real>::begin(u64 seed, std::span<const u64> trajectories, const TableValues<Real>& tables,
                        const ArrayValues<Real>& arrays) {
  trajectories_ = trajectories;
  numbers_ = &tables;
  arrays_ = &arrays;
  cell_ = -1;
  most_samples_ = static_cast<int>(std::bit_floor<unsigned>(most_instances_ / size()));
  for (Table& table : tables_) {
    if (table.draws) table.draws->begin_group(seed, trajectories, table.in_sample ? most_samples_ : 1);
  }
  if (ensemble_.sampling.rows > 0) rows_.begin_group(seed, trajectories, ensemble_.batch < 0 ? 1 : most_samples_);
}

template <class Real>
void Group<Real>::go_to_cell(std::int64_t cell) {
  if (std::exchange(cell_, cell) == cell) return;
  while (memory_.size() < buffers_.size() + (cell + 1) * slots_)
    memory_.push_back(
        padded_zeros<Real>(stride_of(buffers_[(memory_.size() - buffers_.size()) % slots_].length) * capacity_));
  for (int table = 0; table < std::ssize(tables_); ++table) {
    if (tables_[table].buffer >= 0) {
      point_at_buffer(table);
    } else if (tables_[table].stays_put) {
      refresh(table);
    }
  }
  if (ensemble_.batch >= 0) batch_size_ = static_cast<int>(*address_of_number(ensemble_.batch));
}

template <class Real>
void Group<Real>::go_to_tick(std::int64_t tick) {
  tick_ = tick;
  batch_ = model::batch_of_step(ensemble_.sampling, tick, batch_size_);
}

template <class Real>
const Real* Group<Real>::address_of_number(int id) const {
  const Node& node = ensemble_.nodes[id];
  switch (node.op) {
    case Op::shared: return &numbers_->shared[node.index];
    case Op::per_cell: return &numbers_->per_cell[cell_ * ensemble_.per_cell_count + node.index];
    case Op::array: return arrays_->of(node.index, cell_);
    default: return &literals_[id];
  }
}

template <class Real>
void Group<Real>::fill(int table, int samples, const auto& address_of) {
  Real** out = &pointers_[static_cast<std::size_t>(table) * kPointerTableStride];
  const std::ptrdiff_t count = size();
  for (std::ptrdiff_t sample = 0; sample < samples; ++sample, out += count) {
    const auto of_sample = address_of(sample);
    // Passes write only through the tables of buffers.
    for (std::ptrdiff_t trajectory = 0; trajectory < count; ++trajectory)
      out[trajectory] = const_cast<Real*>(of_sample(trajectory));
  }
}

template <class Real>
void Group<Real>::take(int table, const auto& address_of) {
  const int samples = tables_[table].in_sample ? samples_ : 1;
  if (tables_[table].buffer < 0) return fill(table, samples, address_of);
  Real* out = first(table);
  const std::ptrdiff_t count = size();
  for (std::ptrdiff_t sample = 0; sample < samples; ++sample, out += count) {
    const auto of_sample = address_of(sample);
    for (std::ptrdiff_t trajectory = 0; trajectory < count; ++trajectory) out[trajectory] = *of_sample(trajectory);
  }
}

template <class Real>
void Group<Real>::point_at_buffer(int table) {
  const int number = tables_[table].buffer;
  const std::ptrdiff_t stride = stride_of(buffers_[number].length);
  const std::ptrdiff_t to_next_sample = buffers_[number].is_per_sample ? stride * size() : 0;
  fill(table, tables_[table].in_sample ? most_samples_ : 1, [&](std::ptrdiff_t sample) {
    return [stride, first = buffer(number) + sample * to_next_sample](std::ptrdiff_t trajectory) {
      return first + trajectory * stride;
    };
  });
}

template <class Real>
void Group<Real>::refresh(int table) {
  const Node& node = ensemble_.nodes[tables_[table].node];
  if (tables_[table].draws) return find_draws(table, node);
  node.op == Op::datum ? find_rows(table, node) : point_at_number(table, node);
}

template <class Real>
void Group<Real>::point_at_number(int table, const Node& node) {
  const int samples = tables_[table].in_sample ? most_samples_ : 1;
  const auto timed = [&](std::int64_t row) {
    return &numbers_->timed[cell_ * numbers_->timed_cell_stride + row * ensemble_.timed_count + node.index];
  };
  if (node.op == Op::timed && ensemble_.clock >= 0) {
    const Real* clock = buffer(ensemble_.slot_at(ensemble_.clock));
    // The clock of a walker that has stopped runs on.
    const auto address = [&](std::ptrdiff_t walker) {
      return timed(std::min(static_cast<std::int64_t>(clock[walker]), ensemble_.last_clock));
    };
    return fill(table, samples, [&](std::ptrdiff_t) { return address; });
  }
  const Real* address =
      node.op == Op::timed ? timed(tick_ - numbers_->ticks.begin) : address_of_number(tables_[table].node);
  std::fill_n(&pointers_[static_cast<std::size_t>(table) * kPointerTableStride], samples * size(),
              const_cast<Real*>(address));
}

template <class Real>
void Group<Real>::find_draws(int table, const Node& node) {
  DrawnAhead& draws = tables_[table].draws.value();
  const bool by_sample = tables_[table].in_sample && node.varies_by_sample();
  const std::int64_t first = by_sample ? first_sample_ : tick_;
  draws.reach(first, [&](const DrawnLanes& lanes, void* out) {
    kernels_.draw(lanes, ensemble_.draw_of(node),
                  std::cmp_less(draws.bytes_per_trajectory(), sizeof(Real) * node.length), out);
  });
  take(table, [&](std::ptrdiff_t sample) {
    return [bytes = draws.at(first + (by_sample ? sample : 0)), stride = draws.bytes_per_trajectory()](
               std::ptrdiff_t trajectory) { return reinterpret_cast<const Real*>(bytes + trajectory * stride); };
  });
}

template <class Real>
void Group<Real>::find_rows(int table, const Node& node) {
  const bool in_sample = tables_[table].in_sample;
  const Real* data = ensemble_.matrix<Real>(node.index).data() + node.offset;
  const std::size_t columns = ensemble_.formulas.arrays[node.index].columns();
  if (in_sample && first_row_ >= 0)
    return take(table, [&](std::ptrdiff_t sample) {
      return [row = data + (first_row_ + sample) * columns](std::ptrdiff_t) { return row; };
    });
  const std::int64_t first = in_sample ? first_sample_ : tick_;
  rows_.reach(first, [&](const DrawnLanes& lanes, void* out) {
    kernels_.find_rows(lanes, ensemble_.sampling, static_cast<u32*>(out));
  });
  take(table, [&](std::ptrdiff_t sample) {
    return [data, columns, rows = reinterpret_cast<const u32*>(rows_.at(first + sample))](std::ptrdiff_t trajectory) {
      return data + rows[trajectory] * columns;
    };
  });
  // A small group has too little other work to hide the wait for its next rows.
  const std::size_t row_bytes = sizeof(Real) * node.length;
  if (row_bytes * instances(in_sample) > kMostPrefetchedBytes || samples_ > 1 || !rows_.holds(first + 1)) return;
  for (const u32 row : std::span(reinterpret_cast<const u32*>(rows_.at(first + 1)), size())) {
    const auto* bytes = reinterpret_cast<const char*>(data + row * columns);
    for (std::size_t at = 0; at < row_bytes; at += kCacheLineBytes) __builtin_prefetch(bytes + at, 0, 2);
  }
}

template class Group<float>;
template class Group<double>;

}  // namespace jostle::cpu
