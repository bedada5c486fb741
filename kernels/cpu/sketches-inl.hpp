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

  HWY_NOINLINE u32* open_page(u32 number) {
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
  static constexpr std::size_t kKeysAtOnce = 8192;

  void reset(std::int64_t columns, std::int64_t trajectories) {
    columns_.resize(columns);
    room_ = std::min<std::size_t>(trajectories, kKeysAtOnce) + kWidth<float>;
    keys_.resize(columns * room_);
  }

  template <class Real>
  HWY_NOINLINE void add(std::int64_t index, const Real* values, const Real* present) {
    Column& column = columns_[index];
    std::uint64_t* keys = &keys_[index * room_ + column.waiting];
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) keys[i] = model::ordered_key(values[i]);
    int added = present == nullptr ? kWidth<Real> : 0;
    for (int i = 0; i < kWidth<Real> && present != nullptr; ++i) {
      keys[added] = keys[i];
      added += present[i] != 0 ? 1 : 0;
    }
    column.waiting += added;
    if (column.waiting >= kKeysAtOnce) count_waiting_keys(index);
  }

  /// With `levels`, the sketch is thinned for them.
  Sketch take(std::int64_t index, std::span<const double> levels) {
    count_waiting_keys(index);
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
    /// The extremes of what has been counted.
    Sketch sketch;
    std::unique_ptr<BucketPages> pages;
    std::size_t waiting = 0;
    std::int64_t counted = 0;
  };

  HWY_NOINLINE void count_waiting_keys(std::int64_t index) {
    Column& column = columns_[index];
    const std::span keys(&keys_[index * room_], std::exchange(column.waiting, 0));
    if (keys.empty()) return;
    std::uint64_t lowest = keys[0];
    std::uint64_t highest = keys[0];
    for (const std::uint64_t key : keys) {
      lowest = std::min(lowest, key);
      highest = std::max(highest, key);
    }
    const int shift = widen(column, lowest, highest);
    column.counted += std::ssize(keys);
    BucketPages& pages = *column.pages;
    // Increments of one counter would wait for each other.
    if (lowest == highest) {
      pages.at(BucketPages::place_of(lowest >> shift)) += keys.size();
      return;
    }
    u32 places[kKeysAtOnce + kWidth<float>];
    for (std::size_t i = 0; i < keys.size(); ++i) places[i] = BucketPages::place_of(keys[i] >> shift);
    for (std::size_t i = 0; i < keys.size(); ++i) ++pages.at(places[i]);
  }

  /// Takes in new extremes, joins the buckets that they make one, and returns the shift.
  int widen(Column& column, std::uint64_t lowest, std::uint64_t highest) {
    const Sketch before = column.sketch;
    column.sketch = {std::min(before.lowest, lowest), std::max(before.highest, highest)};
    const int shift = column.sketch.shift();
    if (column.counted == 0) {
      if (spare_pages_.empty()) spare_pages_.push_back(std::make_unique<BucketPages>());
      column.pages = std::move(spare_pages_.back());
      spare_pages_.pop_back();
    } else if (const int coarsen = shift - before.shift(); coarsen > 0) {
      for (const auto [prefix, count] : column.pages->take(before.lowest >> before.shift()))
        column.pages->at(BucketPages::place_of(prefix >> coarsen)) += count;
    }
    return shift;
  }

  std::vector<Column> columns_;
  /// [column][room]
  std::vector<std::uint64_t> keys_;
  std::size_t room_ = 0;
  std::vector<std::unique_ptr<BucketPages>> spare_pages_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
