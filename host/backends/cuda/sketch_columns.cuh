// Quantile sketches of many columns at once, by Thrust. The tests run this same code on Thrust's host system.
#pragma once

#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

#include <algorithm>
#include <vector>

#include "host/backends/cuda/device.hpp"
#include "kernels/tables.hpp"

namespace jostle::cuda {
namespace sketching {

/// A tag is a column and a bucket's distance from the column's lowest, in 32 bits.
constexpr int kOffsetBits = 64 - model::kCoarsestShift + 1;
constexpr u32 kAbsentOffset = (1U << kOffsetBits) - 1;
constexpr i64 kColumnsAtOnce = 1 << (32 - kOffsetBits);

struct Extremes {
  u64 lowest, highest;
};

struct ColumnOf {
  i64 trajectories;
  __host__ __device__ i64 operator()(i64 i) const { return i / trajectories; }
};

struct ExtremesAt {
  const u64* keys;
  __host__ __device__ Extremes operator()(i64 i) const { return {keys[i], keys[i] == model::kAbsentKey ? 0 : keys[i]}; }
};

struct Widen {
  __host__ __device__ Extremes operator()(Extremes a, Extremes b) const {
    return {a.lowest < b.lowest ? a.lowest : b.lowest, a.highest > b.highest ? a.highest : b.highest};
  }
};

struct TagAt {
  const u64* keys;
  const Extremes* extremes;
  i64 trajectories;
  __host__ __device__ u32 operator()(i64 i) const {
    const i64 column = i / trajectories;
    const int shift = model::bucket_shift(extremes[column].lowest, extremes[column].highest);
    const u64 offset =
        keys[i] == model::kAbsentKey ? kAbsentOffset : (keys[i] >> shift) - (extremes[column].lowest >> shift);
    return static_cast<u32>(static_cast<u64>(column) << kOffsetBits | offset);
  }
};

template <class T>
std::vector<T> downloaded(Device& device, const T* begin, const T* end) {
  std::vector<T> values(end - begin);
  device.download(values.data(), begin, values.size() * sizeof(T));
  return values;
}

template <class Policy>
void sketch_batch(Policy policy, Device& device, const u64* keys, i64 columns, i64 trajectories, Sketch* sketches) {
  const i64 size = columns * trajectories;
  auto* extremes = reinterpret_cast<Extremes*>(
      device.reserve(Device::Buffer::sketching, columns * sizeof(Extremes) + 3 * size * sizeof(u32)));
  u32* tags = reinterpret_cast<u32*>(extremes + columns);
  u32* distinct = tags + size;
  u32* counts = distinct + size;

  const thrust::counting_iterator<i64> index(0);
  const auto column = thrust::make_transform_iterator(index, ColumnOf{trajectories});
  thrust::reduce_by_key(policy, column, column + size, thrust::make_transform_iterator(index, ExtremesAt{keys}),
                        thrust::make_discard_iterator(), extremes, ::cuda::std::equal_to<i64>(), Widen{});
  thrust::tabulate(policy, tags, tags + size, TagAt{keys, extremes, trajectories});
  thrust::sort(policy, tags, tags + size);
  const auto ends =
      thrust::reduce_by_key(policy, tags, tags + size, thrust::make_constant_iterator(1U), distinct, counts);

  const std::vector<Extremes> found_extremes = downloaded(device, extremes, extremes + columns);
  const std::vector<u32> found_tags = downloaded(device, distinct, ends.first);
  const std::vector<u32> found_counts = downloaded(device, counts, ends.second);
  for (std::size_t i = 0; i < found_tags.size(); ++i) {
    const u32 offset = found_tags[i] & kAbsentOffset;
    if (offset == kAbsentOffset) continue;
    Sketch& sketch = sketches[found_tags[i] >> kOffsetBits];
    sketch.lowest = found_extremes[found_tags[i] >> kOffsetBits].lowest;
    sketch.highest = found_extremes[found_tags[i] >> kOffsetBits].highest;
    sketch.buckets.push_back({(sketch.lowest >> sketch.shift()) + offset, found_counts[i]});
  }
}

}  // namespace sketching

template <class Policy>
std::vector<Sketch> sketch_columns(Policy policy, Device& device, const u64* keys, i64 columns, i64 trajectories) {
  std::vector<Sketch> sketches(columns);
  for (i64 first = 0; first < columns; first += sketching::kColumnsAtOnce) {
    sketching::sketch_batch(policy, device, keys + first * trajectories,
                            std::min(sketching::kColumnsAtOnce, columns - first), trajectories, &sketches[first]);
  }
  return sketches;
}

}  // namespace jostle::cuda
