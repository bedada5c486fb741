// Quantile sketches of many columns at once, by Thrust. The tests run this same code on Thrust's host system.
#pragma once

#include <thrust/host_vector.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

#include <algorithm>
#include <vector>

#include "host/run/sketch.hpp"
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

template <template <class...> class Vector, class Policy>
void sketch_batch(Policy policy, const u64* keys, i64 columns, i64 trajectories, Sketch* sketches) {
  const i64 size = columns * trajectories;
  const thrust::counting_iterator<i64> index(0);
  const auto column = thrust::make_transform_iterator(index, ColumnOf{trajectories});
  Vector<Extremes> extremes(columns);
  thrust::reduce_by_key(policy, column, column + size, thrust::make_transform_iterator(index, ExtremesAt{keys}),
                        thrust::make_discard_iterator(), extremes.begin(), ::cuda::std::equal_to<i64>(), Widen{});
  Vector<u32> tags(size);
  thrust::tabulate(policy, tags.begin(), tags.end(),
                   TagAt{keys, thrust::raw_pointer_cast(extremes.data()), trajectories});
  thrust::sort(policy, tags.begin(), tags.end());
  Vector<u32> distinct(size);
  Vector<u32> counts(size);
  const auto ends = thrust::reduce_by_key(policy, tags.begin(), tags.end(), thrust::make_constant_iterator(1U),
                                          distinct.begin(), counts.begin());

  const thrust::host_vector<Extremes> found_extremes = extremes;
  const thrust::host_vector<u32> found_tags(distinct.begin(), ends.first);
  const thrust::host_vector<u32> found_counts(counts.begin(), ends.second);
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

template <template <class...> class Vector, class Policy>
std::vector<Sketch> sketch_columns(Policy policy, const u64* keys, i64 columns, i64 trajectories) {
  std::vector<Sketch> sketches(columns);
  for (i64 first = 0; first < columns; first += sketching::kColumnsAtOnce) {
    sketching::sketch_batch<Vector>(policy, keys + first * trajectories,
                                    std::min(sketching::kColumnsAtOnce, columns - first), trajectories,
                                    &sketches[first]);
  }
  return sketches;
}

}  // namespace jostle::cuda
