#include "host/backends/cuda/sketch_columns.hpp"

#include <algorithm>
#include <bit>

#include "host/support/span.hpp"

namespace jostle::cuda {
namespace {

/// A table of this size has a slot for every bucket there can be.
constexpr int kMostTableBits = 64 - model::kCoarsestShift;
constexpr u32 kFibonacciMultiplier = 0x9E3779B1;

}  // namespace

std::vector<Sketch> sketch_columns(Device& device, const u64* keys, i64 columns, i64 trajectories) {
  if (columns == 0) return {};
  using Bucket = SketchLaunch::Bucket;
  const int bits = std::min<int>(std::bit_width(static_cast<u64>(trajectories + trajectories / 4)), kMostTableBits);
  const std::size_t head_bytes = sizeof(u64) + columns * sizeof(SketchLaunch::Extremes);
  const std::size_t zeroed_bytes = head_bytes + 2 * (columns << bits) * sizeof(u32);
  const std::size_t most_buckets = columns * std::min(trajectories, i64{1} << bits);
  std::byte* memory = device.reserve(Device::Buffer::sketching, zeroed_bytes + most_buckets * sizeof(Bucket));
  device.fill(memory, 0, zeroed_bytes);

  SketchLaunch launch{.keys = keys,
                      .columns = columns,
                      .trajectories = trajectories,
                      .warps_per_column = static_cast<u32>(divide_up(trajectories, SketchLaunch::kKeysPerWarp)),
                      .table_bits = bits,
                      .hash_multiplier = bits == kMostTableBits ? 1U << (32 - bits) : kFibonacciMultiplier,
                      .bucket_count = reinterpret_cast<u64*>(memory),
                      .extremes = reinterpret_cast<SketchLaunch::Extremes*>(memory + sizeof(u64)),
                      .tags = reinterpret_cast<u32*>(memory + head_bytes),
                      .counts = reinterpret_cast<u32*>(memory + head_bytes) + (columns << bits),
                      .buckets = reinterpret_cast<Bucket*>(memory + zeroed_bytes)};
  for (const auto pass : {SketchLaunch::Pass::extremes, SketchLaunch::Pass::count, SketchLaunch::Pass::collect}) {
    launch.pass = pass;
    device.sketch(launch);
  }

  const auto fetch = [&](Device::Pinned kind, const void* from, std::size_t bytes) {
    const std::byte* fetched = device.download_later(0, kind, from, bytes);
    device.mark(0);
    device.wait_for(0);
    return fetched;
  };
  const std::byte* head = fetch(Device::Pinned::extremes, memory, head_bytes);
  const u64 count = *reinterpret_cast<const u64*>(head);
  const auto* extremes = reinterpret_cast<const SketchLaunch::Extremes*>(head + sizeof(u64));
  const auto* buckets =
      reinterpret_cast<const Bucket*>(fetch(Device::Pinned::buckets, launch.buckets, count * sizeof(Bucket)));

  std::vector<Sketch> sketches(columns);
  for (const Bucket& bucket : std::span(buckets, count))
    sketches[bucket.column].buckets.push_back({bucket.offset, bucket.slot_then_count});
  for (i64 column = 0; column < columns; ++column) {
    sketches[column] =
        sketch_of_unordered(~extremes[column].inverted_lowest, extremes[column].highest, sketches[column].buckets);
  }
  return sketches;
}

}  // namespace jostle::cuda
