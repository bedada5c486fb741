// All that the kernels ask of CUDA. A host compiler gets declarations instead, and the tests supply an emulator.
#pragma once

#include "kernels/tables.hpp"

#ifdef __CUDACC__
#define JOSTLE_DEVICE __device__ __forceinline__
#define JOSTLE_DEVICE_CALL __device__ __noinline__
#define JOSTLE_SHARED __shared__
#define JOSTLE_KERNEL(blocks_per_multiprocessor) __global__ __launch_bounds__(128, blocks_per_multiprocessor)
#define JOSTLE_TEAM_KERNEL(threads, blocks_per_multiprocessor) \
  __global__ __launch_bounds__(threads, blocks_per_multiprocessor)
#else
#define JOSTLE_DEVICE inline
#define JOSTLE_DEVICE_CALL inline
#define JOSTLE_SHARED static thread_local
#define JOSTLE_KERNEL(blocks_per_multiprocessor)
#define JOSTLE_TEAM_KERNEL(threads, blocks_per_multiprocessor)
#endif

namespace jostle::cuda {

constexpr int kWarpSize = 32;
constexpr int kThreadsPerBlock = 128;

#ifdef __CUDACC__

static JOSTLE_DEVICE u32 block_index() { return blockIdx.x; }
static JOSTLE_DEVICE u32 index_in_block() { return threadIdx.x; }
static JOSTLE_DEVICE void sync_warp() { __syncwarp(); }
static JOSTLE_DEVICE bool all_in_warp(bool holds) { return __all_sync(~0U, static_cast<int>(holds)) != 0; }
/// These return what was there.
static JOSTLE_DEVICE u64 add_atomically(u64* total, u64 amount) { return atomicAdd(total, amount); }
static JOSTLE_DEVICE u32 add_atomically(u32* total, u32 amount) { return atomicAdd(total, amount); }
static JOSTLE_DEVICE u32 claim_atomically(u32* empty, u32 value) { return atomicCAS(empty, 0, value); }
static JOSTLE_DEVICE void raise_atomically(u64* largest, u64 value) { atomicMax(largest, value); }
/// Lanes that have the same index share one atomic, since a narrow distribution puts most of them in a few bins. All
/// lanes must have the same `counters`.
template <class Count>
static JOSTLE_DEVICE void increment(Count* counters, u32 index) {
  const u32 peers = __match_any_sync(__activemask(), index);
  const bool is_last_of_them = peers >> threadIdx.x % kWarpSize == 1;
  if (is_last_of_them) add_atomically(counters + index, static_cast<Count>(__popc(peers)));
}
/// The value itself, by a route that the compiler cannot retrace. The whole warp must call it.
static JOSTLE_DEVICE u32 pinned(u32 value) { return __shfl_sync(~0U, value, static_cast<int>(threadIdx.x)); }
template <class Real>
static JOSTLE_DEVICE Real from_lane_above(Real value, int distance) {
  return __shfl_down_sync(~0U, value, distance);
}

// These are of an aligned group of `size` threads: a power of two, and above a warp the whole block.
static JOSTLE_DEVICE u32 mask_of_group(int size) {
  return size == kWarpSize ? ~0U : ((1U << size) - 1) << (threadIdx.x % kWarpSize / size * size);
}
static JOSTLE_DEVICE void sync_group(int size) { size > kWarpSize ? __syncthreads() : __syncwarp(mask_of_group(size)); }
static JOSTLE_DEVICE bool all_in_group(int size, bool holds) {
  return (size > kWarpSize ? __syncthreads_and(static_cast<int>(holds))
                           : __all_sync(mask_of_group(size), static_cast<int>(holds))) != 0;
}
/// Of no more than a warp.
template <class Number>
static JOSTLE_DEVICE Number from_member(int size, Number value, int member) {
  return __shfl_sync(mask_of_group(size), value, member, size);
}

#else

#pragma GCC visibility push(default)
u32 block_index();
u32 index_in_block();
void sync_warp();
bool all_in_warp(bool holds);
u64 from_lane_above(u64 value, int distance);
double from_lane_above(double value, int distance);
float from_lane_above(float value, int distance);
void sync_group(int size);
bool all_in_group(int size, bool holds);
double double_from_member(int size, double value, int member);
#pragma GCC visibility pop

template <class Number>
static JOSTLE_DEVICE Number from_member(int size, Number value, int member) {
  return static_cast<Number>(double_from_member(size, value, member));
}

// The emulator's lanes take turns.
template <class Count>
static JOSTLE_DEVICE Count add_atomically(Count* total, u64 amount) {
  return (*total += amount) - amount;
}
static JOSTLE_DEVICE u32 claim_atomically(u32* empty, u32 value) {
  const u32 found = *empty;
  if (found == 0) *empty = value;
  return found;
}
static JOSTLE_DEVICE void raise_atomically(u64* largest, u64 value) { *largest = value > *largest ? value : *largest; }
template <class Count>
static JOSTLE_DEVICE void increment(Count* counters, u32 index) {
  ++counters[index];
}

static JOSTLE_DEVICE u32 pinned(u32 value) {
  sync_warp();
  return value;
}

#endif

static JOSTLE_DEVICE i64 thread_index() { return i64{block_index()} * kThreadsPerBlock + index_in_block(); }

}  // namespace jostle::cuda
