// Counts the quantile buckets of many columns of keys. A column spans up to millions of buckets and fills few, so its
// counts are in a hash table, and each bucket is listed when it is first met.
#pragma once

#include "kernels/cuda/launches.hpp"
#include "kernels/cuda/warp.hpp"

namespace jostle::cuda {

/// Calls `visit` with this lane's share of its warp's keys, leaving out the absent ones.
template <class Visit>
static JOSTLE_DEVICE void for_each_key(const SketchLaunch& launch, i64 column, i64 chunk, Visit visit) {
  const i64 first = chunk * SketchLaunch::kKeysPerWarp;
  const i64 left = launch.trajectories - first;
  const auto count = static_cast<u32>(left < SketchLaunch::kKeysPerWarp ? left : SketchLaunch::kKeysPerWarp);
  const u64* keys = launch.keys + column * launch.trajectories + first;
  for (u32 i = index_in_block() % kWarpSize; i < count; i += kWarpSize) {
    if (keys[i] != model::kAbsentKey) visit(keys[i]);
  }
}

static JOSTLE_DEVICE void raise_to_largest_in_warp(u64* largest, u64 own) {
  JOSTLE_UNROLL
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const u64 other = from_lane_above(own, distance);
    own = other > own ? other : own;
  }
  if (index_in_block() % kWarpSize == 0) raise_atomically(largest, own);
}

static JOSTLE_DEVICE void find_extremes(const SketchLaunch& launch, i64 column, i64 chunk) {
  u64 lowest = model::kAbsentKey;
  u64 highest = 0;
  for_each_key(launch, column, chunk, [&](u64 key) {
    lowest = key < lowest ? key : lowest;
    highest = key > highest ? key : highest;
  });
  raise_to_largest_in_warp(&launch.extremes[column].inverted_lowest, ~lowest);
  raise_to_largest_in_warp(&launch.extremes[column].highest, highest);
}

static JOSTLE_DEVICE void count_buckets(const SketchLaunch& launch, i64 column, i64 chunk) {
  const u64 lowest = ~launch.extremes[column].inverted_lowest;
  const int shift = model::bucket_shift(lowest, launch.extremes[column].highest);
  const u32 last_slot = (1U << launch.table_bits) - 1;
  u32* tags = launch.tags + (column << launch.table_bits);
  u32* counts = launch.counts + (column << launch.table_bits);
  for_each_key(launch, column, chunk, [&](u64 key) {
    const u32 offset = static_cast<u32>(key >> shift) - static_cast<u32>(lowest >> shift);
    const u32 tag = offset + 1;
    u32 slot = offset * launch.hash_multiplier >> (32 - launch.table_bits);
    // A tag never changes once it is set, so only an empty slot needs an atomic.
    for (; tags[slot] != tag; slot = (slot + 1) & last_slot) {
      const u32 found = claim_atomically(&tags[slot], tag);
      if (found == 0) launch.buckets[add_atomically(launch.bucket_count, 1)] = {static_cast<u32>(column), offset, slot};
      if (found == 0 || found == tag) break;
    }
    increment(counts, slot);
  });
}

static JOSTLE_DEVICE void collect_counts(const SketchLaunch& launch) {
  const auto count = static_cast<i64>(*launch.bucket_count);
  for (i64 i = thread_index(); i < count; i += launch.threads()) {
    SketchLaunch::Bucket& bucket = launch.buckets[i];
    bucket.slot_then_count = launch.counts[(i64{bucket.column} << launch.table_bits) + bucket.slot_then_count];
  }
}

static JOSTLE_DEVICE void run_sketch_pass(const SketchLaunch& launch) {
  if (thread_index() >= launch.threads()) return;
  const auto warp = static_cast<u32>(thread_index() / kWarpSize);
  const u32 column = warp / launch.warps_per_column;
  const u32 chunk = warp % launch.warps_per_column;
  switch (launch.pass) {
    case SketchLaunch::Pass::extremes: return find_extremes(launch, column, chunk);
    case SketchLaunch::Pass::count: return count_buckets(launch, column, chunk);
    case SketchLaunch::Pass::collect: return collect_counts(launch);
  }
}

}  // namespace jostle::cuda
