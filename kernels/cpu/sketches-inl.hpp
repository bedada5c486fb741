// Counts quantile buckets as tiles go by, so that no more than a few thousand values of a column are held.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// A sample around zero spans millions of buckets and fills few, so they come in pages of one factor of two each. No
/// sample spans more than 2^22, so that many bits of a prefix tell its bucket.
class BucketPages {
 public:
  static constexpr int kPlaceBits = 64 - model::kCoarsestShift;

  static u32 place_of(std::uint64_t prefix) { return prefix & ((u32{1} << kPlaceBits) - 1); }

  HWY_INLINE u32& at(u32 place) {
    u32*& page = pages_[place >> kPageBits];
    if (HWY_UNLIKELY(page == nullptr)) page = open_page(place >> kPageBits);
    return page[place % kPageSize];
  }

  /// Leaves it empty. With `ranks`, as Sketch::thin() would leave the buckets.
  std::vector<Sketch::Bucket> take(std::uint64_t lowest_prefix, std::span<const std::int64_t> ranks = {}) {
    const std::uint64_t first_page = lowest_prefix >> kPageBits;
    const auto prefix_of = [&](u32 page) { return (first_page + (page - first_page) % kPageCount) << kPageBits; };
    std::ranges::sort(in_use_, {}, prefix_of);
    std::size_t occupied = 0;
    for (const u32 page : in_use_) {
      if (ranks.empty() || occupied <= ranks.size()) occupied += occupied_in(pages_[page]);
    }
    const bool thins = !ranks.empty() && occupied > ranks.size();
    std::vector<Sketch::Bucket> buckets(thins ? 0 : occupied + 1);
    Thinning thinning{ranks, buckets};
    Sketch::Bucket* next = buckets.data();
    for (const u32 page : in_use_) {
      u32* counts = std::exchange(pages_[page], nullptr);
      if (thins) thinning.pass<kPageSize>(counts, prefix_of(page));
      for (u32 i = 0; i < kPageSize && !thins; ++i) {
        *next = {prefix_of(page) + i, counts[i]};
        next += counts[i] != 0 ? 1 : 0;
      }
      std::fill_n(counts, kPageSize, 0);
    }
    in_use_.clear();
    if (!thins) buckets.pop_back();
    return buckets;
  }

 private:
  static constexpr int kPageBits = 10;
  static constexpr u32 kPageSize = 1 << kPageBits, kPageCount = 1 << (kPlaceBits - kPageBits);

  /// Adds up whole runs of buckets, and looks into those alone that hold a rank.
  struct Thinning {
    std::span<const std::int64_t> ranks;
    std::vector<Sketch::Bucket>& kept;
    std::int64_t seen = 0, seen_when_kept = 0;

    template <u32 kCount>
    void pass(const u32* counts, std::uint64_t prefix) {
      const u32 sum = std::reduce(counts, counts + kCount);
      if (sum == 0 || seen + sum < ranks.front()) {
        seen += sum;
      } else if constexpr (kCount > 1) {
        constexpr u32 kPart = kCount / 32;
        for (u32 i = 0; i < kCount; i += kPart) pass<kPart>(counts + i, prefix + i);
      } else {
        seen += sum;
        kept.push_back({prefix, seen - std::exchange(seen_when_kept, seen)});
        ranks = {std::ranges::upper_bound(ranks, seen), ranks.end()};
      }
    }
  };

  static u32 occupied_in(const u32* counts) {
    u32 occupied = 0;
    for (u32 i = 0; i < kPageSize; ++i) occupied += std::min(counts[i], u32{1});
    return occupied;
  }

  [[gnu::cold]] HWY_NOINLINE u32* open_page(u32 number) {
    if (storage_.size() == in_use_.size()) storage_.push_back(std::make_unique<Page>());
    in_use_.push_back(number);
    return storage_[in_use_.size() - 1]->counts;
  }

  struct alignas(64) Page {
    u32 counts[kPageSize];
  };

  std::array<u32*, kPageCount> pages_{};
  std::vector<u32> in_use_;
  std::vector<std::unique_ptr<Page>> storage_;
};

/// Of every column of a slice.
class SketchCounter {
 public:
  /// A column is counted when it has this many, so that its buckets are in the L1 cache for many values.
  static constexpr std::size_t kValuesAtOnce = 8192;

  void reset(std::int64_t columns, std::int64_t trajectories) {
    columns_.resize(columns);
    room_ = std::min<std::size_t>(trajectories, kValuesAtOnce) + kWidth<float>;
    places_.resize(columns * room_);
  }

  template <class Real>
  HWY_NOINLINE void add(std::int64_t index, const Real* values, const Real* present) {
    Column& column = columns_[index];
    Tile<Real, std::uint64_t> keys;
    std::uint64_t lowest = model::kAbsentKey;
    std::uint64_t highest = 0;
    const auto take_in = [&](int i, bool is_present) JOSTLE_INLINE_LAMBDA {
      keys.at[i] = model::ordered_key(values[i]);
      lowest = std::min<std::uint64_t>(lowest, is_present ? keys.at[i] : model::kAbsentKey);
      highest = std::max(highest, is_present ? keys.at[i] : 0);
    };
    if (present == nullptr) {
      for (int i = 0; i < kWidth<Real>; ++i) take_in(i, true);
    } else {
      for (int i = 0; i < kWidth<Real>; ++i) take_in(i, present[i] != 0);
    }
    if (HWY_UNLIKELY(lowest < column.sketch.lowest || highest > column.sketch.highest)) widen(index, lowest, highest);
    const int shift = column.shift;
    u32* places = &places_[index * room_ + column.waiting];
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) places[i] = BucketPages::place_of(keys.at[i] >> shift);
    int added = present == nullptr ? kWidth<Real> : 0;
    for (int i = 0; i < kWidth<Real> && present != nullptr; ++i) {
      places[added] = places[i];
      added += present[i] != 0 ? 1 : 0;
    }
    column.waiting += added;
    if (column.waiting >= kValuesAtOnce) count_waiting_values(index);
  }

  /// With `levels`, the sketch is thinned for them.
  Sketch take(std::int64_t index, std::span<const double> levels) {
    count_waiting_values(index);
    Column column = std::exchange(columns_[index], {});
    if (column.counted == 0) return {};
    column.sketch.buckets =
        column.pages->take(column.sketch.lowest >> column.sketch.shift(),
                           levels.empty() ? std::vector<std::int64_t>() : ranks_to_keep(levels, column.counted));
    spare_pages_.push_back(std::move(column.pages));
    return std::move(column.sketch);
  }

 private:
  struct Column {
    /// The extremes, and their shift, of what is counted or waits.
    Sketch sketch;
    int shift = 0;
    std::unique_ptr<BucketPages> pages;
    std::size_t waiting = 0;
    std::int64_t counted = 0;
  };

  HWY_NOINLINE void count_waiting_values(std::int64_t index) {
    Column& column = columns_[index];
    const std::span places(&places_[index * room_], std::exchange(column.waiting, 0));
    if (places.empty()) return;
    if (column.counted == 0) {
      if (spare_pages_.empty()) spare_pages_.push_back(std::make_unique<BucketPages>());
      column.pages = std::move(spare_pages_.back());
      spare_pages_.pop_back();
    }
    column.counted += std::ssize(places);
    BucketPages& pages = *column.pages;
    // Increments of one counter would wait for each other.
    if (column.sketch.lowest == column.sketch.highest) {
      pages.at(places[0]) += places.size();
      return;
    }
#pragma GCC unroll 4
    for (const u32 place : places) ++pages.at(place);
  }

  /// Takes in new extremes, and joins the buckets that they make one.
  HWY_NOINLINE void widen(std::int64_t index, std::uint64_t lowest, std::uint64_t highest) {
    Column& column = columns_[index];
    const std::uint64_t lowest_before = column.sketch.lowest;
    column.sketch = {std::min(lowest_before, lowest), std::max(column.sketch.highest, highest)};
    const int shift_before = std::exchange(column.shift, column.sketch.shift());
    const int coarsen = column.shift - shift_before;
    if (coarsen == 0) return;
    const std::uint64_t lowest_prefix = lowest_before >> shift_before;
    for (u32& place : std::span(&places_[index * room_], column.waiting)) {
      const std::uint64_t prefix = lowest_prefix + BucketPages::place_of(place - lowest_prefix);
      place = BucketPages::place_of(prefix >> coarsen);
    }
    if (column.counted == 0) return;
    for (const auto [prefix, count] : column.pages->take(lowest_prefix))
      column.pages->at(BucketPages::place_of(prefix >> coarsen)) += count;
  }

  std::vector<Column> columns_;
  /// Of the values that wait, as [column][room].
  std::vector<u32> places_;
  std::size_t room_ = 0;
  std::vector<std::unique_ptr<BucketPages>> spare_pages_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
