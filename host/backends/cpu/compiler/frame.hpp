// The memory that a tick works on. A tile is one value of 128 trajectories, or 256 in single precision.
#pragma once

#include <array>
#include <cstdint>

namespace jostle::cpu {

constexpr int kTileBytes = 1024;

enum class Base : std::uint8_t {
  // Tiles. Those of `sums` are float64 in either precision.
  state,
  sums,
  work,
  noise,
  /// The tiles of `noise` again, for normals that a float64 run leaves as float32, which halves the stores that draw
  /// them.
  floats,
  broadcast,
  /// A long vector, which a table of pointers finds for each pass, and one of normals that are left as float32.
  entries,
  float_entries,
  // Vectors for which there was no register
  spill,
  // Single numbers
  fixed,
  per_cell,
  timed,
  /// Found as `entries` is.
  number,
};
constexpr int kBaseCount = static_cast<int>(Base::number) + 1;

/// The tables of pointers lie behind Base::entries, this many pointers apart, which spreads them over the cache.
constexpr int kMostPasses = 128;
constexpr int kPointerTableStride = kMostPasses + 8;

struct Operand {
  Base base = Base::work;
  /// In bytes.
  std::int32_t offset = 0;
  /// Of pointers, or -1.
  int table = -1;

  static Operand tile(Base base, int index) { return {base, index * kTileBytes}; }
  [[nodiscard]] bool is_scalar() const { return base >= Base::fixed; }
  [[nodiscard]] bool is_widened() const { return base == Base::floats || base == Base::float_entries; }
  auto operator<=>(const Operand&) const = default;
};

/// 0 for what is not a tile.
constexpr int bytes_per_lane(Base base, int real_bytes) {
  if (base == Base::sums) return sizeof(double);
  if (base == Base::floats || base == Base::float_entries) return sizeof(float);
  return base < Base::spill ? real_bytes : 0;
}

/// What machine code is called with.
struct Frame {
  std::array<void*, kBaseCount> bases{};
  /// How often to run over the tile, on the noise and the timed values of successive ticks. It is counted down.
  std::int64_t passes = 1;
  /// Where the first pass starts.
  std::int32_t first_lane = 0;
  /// Of a loop over entries: how many, with its padding.
  std::int64_t lanes = 0;
  /// A bit for each lane, counted from `exit_lane`, whose trajectory takes the exit with this number.
  std::uint32_t leaving = 0;
  std::int32_t exit_lane = 0, exit = 0;
  /// A bit for each lane.
  const std::uint32_t* running = nullptr;

  void set(Base base, const void* address) { bases[static_cast<int>(base)] = const_cast<void*>(address); }
  template <class Element>
  [[nodiscard]] Element* address_of(Operand operand) const {
    return reinterpret_cast<Element*>(static_cast<char*>(bases[static_cast<int>(operand.base)]) + operand.offset);
  }
};

/// Returns true as soon as a running trajectory takes an exit, whose state is then still that of its last tick. The
/// caller stops it, and calls again to go on from `first_lane`.
using ChainFunction = bool (*)(Frame*);

}  // namespace jostle::cpu
