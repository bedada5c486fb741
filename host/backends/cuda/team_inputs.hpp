#pragma once

#include "host/backends/cpu/targets.hpp"
#include "host/backends/cuda/compiler/team_layout.hpp"
#include "host/backends/cuda/device.hpp"
#include "host/plan/table_values.hpp"

namespace jostle::cuda {

/// The memory that a kernel with loops has beside any other's. Data and arrays are large, so they stay on the device.
template <class Real>
class TeamInputs {
 public:
  TeamInputs(const Ensemble& ensemble, int team) : ensemble_(ensemble), layout_(ensemble, team) {}

  [[nodiscard]] const TeamLayout& layout() const { return layout_; }
  /// For when another runner has used the device's buffers.
  void forget_uploads() { cells_ = {}; }

  void add_to(StepLaunch& launch, Device& device, Span cells) {
    if (cells_.empty()) upload_matrices(device);
    if (std::exchange(cells_, cells) != cells) upload_arrays(device);
    launch.threads_per_block = layout_.threads_per_block;
    launch.matrices = matrices_;
    launch.arrays = arrays_;
    launch.team_memory = reinterpret_cast<unsigned char*>(
        device.reserve(Device::Buffer::team_memory, layout_.global_bytes * launch.survivor_count));
  }

 private:
  void upload_matrices(Device& device) {
    const std::vector<std::int64_t> offsets = matrix_offsets(ensemble_);
    matrices_ = reinterpret_cast<Real*>(device.reserve(Device::Buffer::matrices, offsets.back() * sizeof(Real)));
    for (int i = 0; i < std::ssize(ensemble_.matrices); ++i) {
      if (ensemble_.matrices[i])
        device.upload(matrices_ + offsets[i], ensemble_.matrices[i].get(), ensemble_.matrix<Real>(i).size_bytes());
    }
  }

  void upload_arrays(Device& device) {
    const ArrayOffsets offsets(ensemble_);
    values_.prepare(ensemble_, cells_, cpu::best_target().apply);
    arrays_ = reinterpret_cast<Real*>(device.reserve(
        Device::Buffer::arrays, (offsets.shared_entries + offsets.entries_per_cell * cells_.size()) * sizeof(Real)));
    for (int i = 0; i < std::ssize(ensemble_.arrays); ++i) {
      for (std::int64_t cell = 0; cell < (offsets.cell_stride(i) == 0 ? 1 : cells_.size()); ++cell) {
        device.upload(arrays_ + offsets.firsts[i] + cell * offsets.cell_stride(i), values_.of(i, cell),
                      ensemble_.formulas.nodes[ensemble_.arrays[i]].length * sizeof(Real));
      }
    }
  }

  const Ensemble& ensemble_;
  TeamLayout layout_;
  ArrayValues<Real> values_;
  Span cells_;
  Real *matrices_ = nullptr, *arrays_ = nullptr;
};

}  // namespace jostle::cuda
