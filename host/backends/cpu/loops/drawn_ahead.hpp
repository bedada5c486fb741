#pragma once

#include <algorithm>
#include <bit>

#include "host/backends/cpu/loops/kernels.hpp"
#include "host/support/large_array.hpp"
#include "host/support/span.hpp"

namespace jostle::cpu {

/// One draw, or the rows of data, for a group of trajectories and an aligned range of steps or samples.
class DrawnAhead {
 public:
  DrawnAhead(int length, int entry_bytes) : length_(length), entry_bytes_(entry_bytes) {}

  /// `together` is a power of two: that many numbers, from a multiple of it, can be read at once.
  void begin_group(model::u64 seed, std::span<const model::u64> trajectories, int together) {
    // Whole tiles are drawn, so what is left over of the last must be a small part.
    constexpr std::int64_t kFewestLanes = 1024;
    const std::int64_t in_block = std::ssize(trajectories) * length_;
    const auto blocks = static_cast<int>(std::bit_ceil<std::uint64_t>(
        std::max<std::int64_t>(divide_up(kFewestLanes, in_block), together / model::kStepsPerBlock)));
    constexpr std::int64_t kWidestTile = kTileBytes / sizeof(float);
    // A further line of cache keeps the four steps from competing for its sets.
    lanes_ = {seed, trajectories, 0, blocks, length_, divide_up(blocks * in_block, kWidestTile) * kWidestTile + 16};
    const std::int64_t bytes = model::kStepsPerBlock * lanes_.stride * entry_bytes_;
    if (bytes > room_) memory_ = padded_zeros<char>(room_ = bytes);
    is_drawn_ = false;
  }

  /// Calls `draw(lanes, memory)` unless this number is there already.
  void reach(std::int64_t number, const auto& draw) {
    if (holds(number)) return;
    is_drawn_ = true;
    lanes_.first_block = first_block_for(number);
    draw(lanes_, memory_.get());
  }

  [[nodiscard]] bool holds(std::int64_t number) const {
    return is_drawn_ && first_block_for(number) == lanes_.first_block;
  }

  /// Of the first trajectory. The others follow it.
  [[nodiscard]] char* at(std::int64_t number) const {
    const auto place = static_cast<std::size_t>(number);
    const std::size_t block = place / model::kStepsPerBlock - lanes_.first_block;
    return memory_.get() +
           (place % model::kStepsPerBlock * lanes_.stride + block * lanes_.trajectories.size() * length_) *
               entry_bytes_;
  }
  [[nodiscard]] std::ptrdiff_t bytes_per_trajectory() const { return std::ptrdiff_t{length_} * entry_bytes_; }

 private:
  [[nodiscard]] model::u32 first_block_for(std::int64_t number) const {
    return static_cast<model::u32>(number / model::kStepsPerBlock & -lanes_.blocks);
  }

  int length_, entry_bytes_;
  DrawnLanes lanes_{};
  bool is_drawn_ = false;
  std::shared_ptr<char> memory_;
  std::int64_t room_ = 0;
};

}  // namespace jostle::cpu
