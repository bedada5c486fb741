#include "host/tally/sketch.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

namespace jostle {
namespace {

void add(std::vector<Sketch::Bucket>& buckets, Sketch::Bucket bucket) {
  if (!buckets.empty() && buckets.back().prefix == bucket.prefix) {
    buckets.back().count += bucket.count;
  } else {
    buckets.push_back(bucket);
  }
}

}  // namespace

double Sketch::quantile(double level) const {
  std::int64_t total = 0;
  for (const Bucket& bucket : buckets) total += bucket.count;
  std::int64_t seen = 0;
  for (const Bucket& bucket : buckets) {
    seen += bucket.count;
    if (static_cast<double>(seen) >= level * static_cast<double>(total)) {
      return model::value_of_key(bucket.prefix << shift(), shift());
    }
  }
  return math::not_a_number<double>();
}

Sketch sketch_of(std::span<const std::uint64_t> keys) {
  Sketch sketch;
  // kAbsentKey is the largest key, and wraps to the smallest.
  std::uint64_t above_highest = 0;
  for (const std::uint64_t key : keys) {
    sketch.lowest = std::min(sketch.lowest, key);
    above_highest = std::max(above_highest, key + 1);
  }
  if (above_highest == 0) return sketch;
  sketch.highest = above_highest - 1;
  // Relative to the lowest, prefixes fit in 32 bits, which sort twice as fast.
  const int shift = sketch.shift();
  const std::uint64_t first = sketch.lowest >> shift;
  std::vector<std::uint32_t> offsets(keys.size());
  std::ranges::transform(keys, offsets.begin(), [&](std::uint64_t key) {
    return key == model::kAbsentKey ? UINT32_MAX : static_cast<std::uint32_t>((key >> shift) - first);
  });
  thread_local const hwy::Sorter sort;
  sort(offsets.data(), offsets.size(), hwy::SortAscending());
  for (auto run = offsets.begin(); run != offsets.end() && *run != UINT32_MAX;) {
    const auto end = std::find_if(run, offsets.end(), [value = *run](std::uint32_t offset) { return offset != value; });
    sketch.buckets.push_back({first + *run, end - run});
    run = end;
  }
  return sketch;
}

Sketch merge(const Sketch& a, const Sketch& b) {
  if (a.buckets.empty() || b.buckets.empty()) return a.buckets.empty() ? b : a;
  Sketch both{std::min(a.lowest, b.lowest), std::max(a.highest, b.highest)};
  both.buckets.reserve(a.buckets.size() + b.buckets.size());
  const int coarsen_a = both.shift() - a.shift();
  const int coarsen_b = both.shift() - b.shift();
  auto i = a.buckets.begin();
  auto j = b.buckets.begin();
  while (i != a.buckets.end() || j != b.buckets.end()) {
    const bool from_a =
        j == b.buckets.end() || (i != a.buckets.end() && i->prefix >> coarsen_a < j->prefix >> coarsen_b);
    const Sketch::Bucket bucket = from_a ? *i++ : *j++;
    add(both.buckets, {bucket.prefix >> (from_a ? coarsen_a : coarsen_b), bucket.count});
  }
  return both;
}

}  // namespace jostle
