// A group of trajectories that go through a program's passes together, and the memory that those work on.
//
// An *instance* is one trajectory or, within a batch, one sample of one: sample * trajectories + trajectory. A table
// has a pointer for each instance, so a pass reads state, shared arrays, draws and rows of data alike, where they lie.
#pragma once

#include <map>
#include <optional>

#include "host/backends/cpu/loops/drawn_ahead.hpp"
#include "host/backends/interface/passes.hpp"
#include "host/plan/table_values.hpp"

namespace jostle::cpu {

/// A loop over this many entries takes that many bytes at a time.
constexpr int bytes_at_once(int length) { return length < 256 ? 64 : 128; }

template <class Real>
class Group {
 public:
  Group(const Ensemble& ensemble, const LoopKernels<Real>& kernels, std::vector<PassBuffer> buffers);

  /// From one instance to the next in a buffer, whose numbers are side by side and whose vectors are padded.
  static std::ptrdiff_t stride_of(int length) {
    const int lanes = bytes_at_once(length) / static_cast<int>(sizeof(Real));
    return length == 1 ? 1 : divide_up(length, lanes) * lanes;
  }

  // Before the first run.
  int add_buffer(PassBuffer buffer);
  int table_of(Located value, bool in_sample);
  [[nodiscard]] const PassBuffer& shape_of(int buffer) const { return buffers_[buffer]; }
  /// Or -1. A draw or a column of data that is one number is copied to a buffer, so that instances are side by side.
  [[nodiscard]] int buffer_behind(int table) const { return tables_[table].buffer; }
  [[nodiscard]] bool is_left_as_floats(int node) const;
  /// Otherwise refresh() must be called for each tick, or for each part of a batch.
  [[nodiscard]] bool stays_put(Located value) const;
  void allocate();

  /// The most that are worth stepping together.
  [[nodiscard]] int capacity() const { return capacity_; }
  void begin(u64 seed, std::span<const u64> trajectories, const TableValues<Real>& tables,
             const ArrayValues<Real>& arrays);
  /// It counts from the first of the tables. Each cell has slots of its own.
  void go_to_cell(std::int64_t cell);
  void go_to_tick(std::int64_t tick);
  /// Calls `run` for each part of the tick's batch, or of the data's rows, and returns how many samples there were.
  int for_each_part_of_batch(bool of_all_rows, const auto& run) {
    const int count = of_all_rows ? static_cast<int>(ensemble_.sampling.rows) : batch_.size;
    const std::int64_t alignment = std::max(most_samples_, model::kStepsPerBlock);
    for (int done = 0; done < count; done += samples_) {
      first_sample_ = batch_.first_sample + done;
      first_row_ = of_all_rows ? done : -1;
      samples_ =
          std::min({most_samples_, count - done, static_cast<int>(alignment - (first_sample_ & (alignment - 1)))});
      run();
    }
    return count;
  }
  void refresh(int table);

  [[nodiscard]] int size() const { return static_cast<int>(trajectories_.size()); }
  [[nodiscard]] int instances(bool in_sample) const { return in_sample ? samples_ * size() : size(); }
  [[nodiscard]] std::span<Real* const> pointers(int table, bool in_sample) const {
    return std::span(pointers_).subspan(static_cast<std::size_t>(table) * kPointerTableStride, instances(in_sample));
  }
  [[nodiscard]] const void* tables() const { return static_cast<const void*>(pointers_.data()); }
  [[nodiscard]] Real* first(int table) const {
    return pointers_[static_cast<std::size_t>(table) * kPointerTableStride];
  }
  [[nodiscard]] Real* buffer(int number) const {
    return memory_[number < slots_ ? buffers_.size() + cell_ * slots_ + number : number].get();
  }

 private:
  struct Table {
    int node, buffer;
    bool in_sample, stays_put;
    std::optional<DrawnAhead> draws{};
  };

  [[nodiscard]] double bytes_of_instance(bool in_sample) const;
  /// Or of an array.
  [[nodiscard]] const Real* address_of_number(int id) const;
  /// `address_of(sample)(trajectory)` finds each instance.
  void fill(int table, int samples, const auto& address_of);
  /// The same, unless the table has a buffer to copy them to.
  void take(int table, const auto& address_of);
  void point_at_buffer(int table);
  void point_at_number(int table, const Node& node);
  void find_draws(int table, const Node& node);
  void find_rows(int table, const Node& node);

  const Ensemble& ensemble_;
  LoopKernels<Real> kernels_;
  int slots_;
  std::vector<PassBuffer> buffers_;
  /// By buffer, and then each cell's slots.
  std::vector<std::shared_ptr<Real>> memory_;
  std::vector<Table> tables_;
  std::map<std::tuple<int, int, bool>, int> table_numbers_;
  std::vector<Real*> pointers_;
  std::vector<Real> literals_;
  DrawnAhead rows_{1, sizeof(u32)};
  int capacity_ = 1, most_instances_ = 1;

  std::span<const u64> trajectories_;
  const TableValues<Real>* numbers_ = nullptr;
  const ArrayValues<Real>* arrays_ = nullptr;
  std::int64_t cell_ = -1, tick_ = 0, first_sample_ = 0, first_row_ = -1;
  model::Batch batch_{};
  int batch_size_ = 1, most_samples_ = 1, samples_ = 1;
};

}  // namespace jostle::cpu
