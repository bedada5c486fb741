#include "host/tally/sketch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace jostle {
namespace {

/// Counts buckets without sorting. A sample around zero spans millions of them and fills few, so they come in pages of
/// one factor of two each.
class BucketCounter {
 public:
  /// Prefixes are at most 2^22 above the first.
  void add(std::uint32_t offset, std::int64_t count) {
    std::uint16_t& number = page_numbers_[offset >> kPageBits];
    if (number == 0) number = open_page(offset >> kPageBits);
    Page& page = pages_[number - 1];
    const std::uint32_t place = offset % kPageSize;
    page.counts[place] += count;
    page.occupied[place / 64] |= std::uint64_t{1} << (place % 64);
  }

  /// Leaves it empty.
  std::vector<Sketch::Bucket> take(std::uint64_t first_prefix) {
    std::ranges::sort(in_use_);
    std::size_t size = 0;
    for (const Page& page : std::span(pages_).first(in_use_.size())) {
      for (const std::uint64_t word : page.occupied) size += std::popcount(word);
    }
    std::vector<Sketch::Bucket> buckets(size);
    auto next = buckets.begin();
    for (const std::uint32_t index : in_use_) {
      Page& page = pages_[std::exchange(page_numbers_[index], 0) - 1];
      for (std::size_t word = 0; word < page.occupied.size(); ++word) {
        for (std::uint64_t bits = std::exchange(page.occupied[word], 0); bits != 0; bits &= bits - 1) {
          const std::size_t place = word * 64 + std::countr_zero(bits);
          *next++ = {first_prefix + (index << kPageBits) + place, std::exchange(page.counts[place], 0)};
        }
      }
    }
    in_use_.clear();
    return buckets;
  }

 private:
  static constexpr int kPageBits = 10;
  static constexpr std::size_t kPageSize = 1 << kPageBits;

  struct Page {
    std::array<std::int64_t, kPageSize> counts;
    std::array<std::uint64_t, kPageSize / 64> occupied;
  };

  std::uint16_t open_page(std::uint32_t index) {
    in_use_.push_back(index);
    if (pages_.size() < in_use_.size()) pages_.emplace_back();
    return static_cast<std::uint16_t>(in_use_.size());
  }

  /// From 1; 0 for a page that is not in use.
  std::vector<std::uint16_t> page_numbers_ = std::vector<std::uint16_t>(1 << (64 - model::kCoarsestShift - kPageBits));
  std::vector<std::uint32_t> in_use_;
  std::vector<Page> pages_;
};

BucketCounter& counter_of_this_thread() {
  thread_local BucketCounter counter;
  return counter;
}

}  // namespace

std::int64_t rank_of_quantile(double level, std::int64_t count) {
  const auto total = static_cast<double>(count);
  const double nearest = std::rint(level * total);
  return std::max(static_cast<std::int64_t>(nearest / total >= level ? nearest : nearest + 1), std::int64_t{1});
}

std::int64_t Sketch::count() const {
  std::int64_t total = 0;
  for (const Bucket& bucket : buckets) total += bucket.count;
  return total;
}

double Sketch::quantile(double level) const {
  std::int64_t left = rank_of_quantile(level, count());
  for (const Bucket& bucket : buckets) {
    left -= bucket.count;
    if (left <= 0) return model::value_of_key(bucket.prefix << shift(), shift());
  }
  return math::not_a_number<double>();
}

std::vector<std::int64_t> ranks_to_keep(std::span<const double> levels, std::int64_t count) {
  std::vector<std::int64_t> ranks{count, rank_of_quantile(0.25, count), rank_of_quantile(0.75, count)};
  for (const double level : levels) ranks.push_back(rank_of_quantile(level, count));
  std::ranges::sort(ranks);
  return ranks;
}

void Sketch::thin(std::span<const double> levels) {
  if (buckets.size() <= levels.size() + 3) return;
  const std::vector<std::int64_t> ranks = ranks_to_keep(levels, count());
  std::vector<Bucket> kept;
  kept.reserve(ranks.size());
  auto bucket = buckets.begin();
  std::int64_t seen = 0;
  for (const std::int64_t rank : ranks) {
    const std::int64_t before = seen;
    while (seen < rank) seen += bucket++->count;
    if (seen > before) kept.push_back({std::prev(bucket)->prefix, seen - before});
  }
  buckets = std::move(kept);
}

Sketch sketch_of(std::span<const std::uint64_t> keys) {
  std::vector<std::uint64_t> sorted(keys.begin(), keys.end());
  std::erase(sorted, model::kAbsentKey);
  if (sorted.empty()) return {};
  std::ranges::sort(sorted);
  Sketch sketch{sorted.front(), sorted.back()};
  const int shift = sketch.shift();
  for (const std::uint64_t key : sorted) {
    if (sketch.buckets.empty() || sketch.buckets.back().prefix != key >> shift)
      sketch.buckets.push_back({key >> shift, 0});
    ++sketch.buckets.back().count;
  }
  return sketch;
}

Sketch sketch_of_unordered(std::uint64_t lowest, std::uint64_t highest, std::span<const Sketch::Bucket> buckets) {
  BucketCounter& counter = counter_of_this_thread();
  for (const Sketch::Bucket& bucket : buckets) counter.add(static_cast<std::uint32_t>(bucket.prefix), bucket.count);
  return {lowest, highest, counter.take(lowest >> model::bucket_shift(lowest, highest))};
}

Sketch merge(Sketch&& a, Sketch&& b) {
  if (a.buckets.empty() || b.buckets.empty()) return std::move(a.buckets.empty() ? b : a);
  return merge(std::array{&a, &b});
}

Sketch merge(std::span<Sketch* const> sketches) {
  Sketch all;
  for (const Sketch* sketch : sketches) {
    if (!sketch->buckets.empty()) all = {std::min(all.lowest, sketch->lowest), std::max(all.highest, sketch->highest)};
  }
  const int shift = all.shift();
  const std::uint64_t first = all.lowest >> shift;
  BucketCounter& counter = counter_of_this_thread();
  for (Sketch* sketch : sketches) {
    if (sketch->buckets.empty()) continue;
    const int coarsen = shift - sketch->shift();
    for (const Sketch::Bucket& bucket : sketch->buckets)
      counter.add(static_cast<std::uint32_t>((bucket.prefix >> coarsen) - first), bucket.count);
    *sketch = {};
  }
  all.buckets = counter.take(first);
  return all;
}

double sketch_bytes(double values) {
  // A factor of two has 1,024 buckets on each side of zero, and twice as many values fill one more of them.
  constexpr double kPerFactorOfTwo = 2048;
  return sizeof(Sketch::Bucket) * std::min(values, kPerFactorOfTwo * (2 + std::log2(1 + values / kPerFactorOfTwo)));
}

}  // namespace jostle
