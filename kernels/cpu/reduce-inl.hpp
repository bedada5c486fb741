// The pairwise merge: down a tile's columns, then across them, then across tiles.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

using Moments64 = model::Moments<double>;

void merge_nodes(Moments64* HWY_RESTRICT lower, const Moments64* HWY_RESTRICT upper, std::int64_t count) {
  JOSTLE_VECTORISE
  for (std::int64_t i = 0; i < count; ++i) {
    const Moments64 both = model::merge<double>({lower[i].count, lower[i].mean, lower[i].m2},
                                                {upper[i].count, upper[i].mean, upper[i].m2});
    lower[i].count = both.count;
    lower[i].mean = both.mean;
    lower[i].m2 = both.m2;
  }
}

/// Reduces tiles to one node each. Only the lowest merges happen at once. The others wait for a batch, in which they
/// fill vectors and do not wait for one another's results.
template <class Real>
class TileReducer {
 public:
  /// A column of a full tile is reduced in parts of this many rows.
  static constexpr int kPartRows = 4;

  /// `present` is null if the whole tile is. The node reaches `destination` by the next flush().
  HWY_INLINE void add(const Real* values, const Real* present, Moments64* destination) {
    const int tile = reserve(1, present == nullptr, destination);
    if (present != nullptr) return add_masked(values, present, tile * kColumns<Real>);
    JOSTLE_VECTORISE
    for (int column = 0; column < kColumns<Real>; ++column) {
      JOSTLE_UNROLL
      for (int part = 0; part < kParts; ++part) {
        set_part(tile, part, column,
                 model::full_tree<kPartRows, kColumns<Real>>(values + part * kPartRows * kColumns<Real> + column));
      }
    }
  }

  /// Room for tiles whose nodes go to successive destinations. Returns the number of the first, for set_part().
  HWY_INLINE int reserve(int tiles, bool full, Moments64* destination) {
    if (HWY_UNLIKELY(size_ + tiles > kBatch || full_ != full)) flush();
    full_ = full;
    for (int i = 0; i < tiles; ++i) destinations_[size_ + i] = destination + i;
    return std::exchange(size_, size_ + tiles);
  }

  HWY_INLINE void set_part(std::ptrdiff_t tile, std::ptrdiff_t part, std::ptrdiff_t column, model::Moments<Real> node) {
    parts_[part].set(tile * kColumns<Real> + column, node);
  }

  HWY_NOINLINE void flush() {
    if (size_ == 0) return;
    if (full_) {
      merge_parts<true>();
    } else {
      merge_parts<false>();
    }
    size_ = 0;
  }

 private:
  using Moments = model::Moments<Real>;
  static constexpr int kBatch = 16;
  static constexpr int kParts = kRows / kPartRows;

  /// One array for each field: g++ 12 fuses interleaved arithmetic whatever -ffp-contract says.
  struct alignas(64) Nodes {
    Real mean[kBatch * kColumns<Real>], m2[kBatch * kColumns<Real>];

    [[nodiscard]] HWY_INLINE Moments get(std::ptrdiff_t i, Real count) const { return {count, mean[i], m2[i]}; }
    HWY_INLINE void set(std::ptrdiff_t i, Moments node) {
      mean[i] = node.mean;
      m2[i] = node.m2;
    }
  };

  /// In whole vectors, so that no scalar loop follows. What lies past `count` is never read as a result.
  static HWY_INLINE void for_each_lane(int count, auto work) {
    for (std::ptrdiff_t first = 0; first < count; first += kColumns<Real>) {
      JOSTLE_VECTORISE
      for (int lane = 0; lane < kColumns<Real>; ++lane) work(first + lane);
    }
  }

  HWY_NOINLINE void add_masked(const Real* values, const Real* present, int first) {
    JOSTLE_NO_UNROLL
    for (int part = 0; part < kParts;
         ++part, values += kPartRows * kColumns<Real>, present += kPartRows * kColumns<Real>) {
      JOSTLE_VECTORISE
      for (int i = 0; i < kColumns<Real>; ++i)
        put<false>(part, first + i, model::masked_tree<kPartRows, kColumns<Real>>(values + i, present + i));
    }
  }

  template <bool kFull>
  HWY_INLINE void put(std::ptrdiff_t part, std::ptrdiff_t i, Moments node) {
    parts_[part].set(i, node);
    if constexpr (!kFull) counts_[part][i] = node.count;
  }

  /// Of a node that spans kSpan trajectories.
  template <bool kFull, int kSpan>
  [[nodiscard]] HWY_INLINE Moments get(int part, std::ptrdiff_t i) const {
    return parts_[part].get(i, kFull ? kSpan : counts_[part][i]);
  }

  template <bool kFull>
  static HWY_INLINE Moments merge(Moments lower, Moments upper) {
    return kFull ? model::merge_equal(lower, upper) : model::merge(lower, upper);
  }

  template <bool kFull>
  HWY_INLINE void merge_parts() {
    for_each_lane(size_ * kColumns<Real>, [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA {
      const auto part = [&](int number) JOSTLE_INLINE_LAMBDA { return get<kFull, kPartRows>(number, i); };
      put<kFull>(0, i, merge<kFull>(merge<kFull>(part(0), part(1)), merge<kFull>(part(2), part(3))));
    });
    merge_columns<kFull>();
  }

  /// Each level reads one of the first two parts and writes the other.
  template <bool kFull, int kSpan = kRows, int kFrom = 0>
  HWY_INLINE void merge_columns() {
    const auto node = [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA { return get<kFull, kSpan>(kFrom, i); };
    if constexpr (kSpan == kWidth<Real>) {
      for (int i = 0; i < size_; ++i) *destinations_[i] = model::convert<double>(node(i));
    } else {
      for_each_lane(size_ * (kWidth<Real> / kSpan / 2), [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA {
        put<kFull>(1 - kFrom, i, merge<kFull>(node(2 * i), node(2 * i + 1)));
      });
      merge_columns<kFull, 2 * kSpan, 1 - kFrom>();
    }
  }

  Nodes parts_[kParts]{};
  Real counts_[kParts][kBatch * kColumns<Real>]{};
  Moments64* destinations_[kBatch]{};
  int size_ = 0;
  /// A batch holds full tiles or masked ones, never both.
  bool full_ = true;
};

/// Merges the tables of successive tiles in the tree's order, holding one table for each level at most.
class TileStack {
 public:
  void reset(std::int64_t columns) {
    columns_ = columns;
    depth_ = 0;
  }

  /// A table for the tile with this absolute number to fill.
  Moments64* push(std::int64_t tile) {
    // A tile meets the one before it at the level of its number's lowest set bit.
    const int joins_at = std::countr_zero(static_cast<std::uint64_t>(tile));
    while (depth_ > 1 && entries_[depth_ - 1].joins_at < joins_at) merge_top();
    Entry& entry = entries_[depth_++];
    entry.joins_at = joins_at;
    entry.table.resize(columns_);
    return entry.table.data();
  }

  const Moments64* root() {
    while (depth_ > 1) merge_top();
    return entries_[0].table.data();
  }

 private:
  struct Entry {
    int joins_at = 0;
    std::vector<Moments64> table;
  };

  void merge_top() {
    --depth_;
    merge_nodes(entries_[depth_ - 1].table.data(), entries_[depth_].table.data(), columns_);
  }

  std::array<Entry, 128> entries_;
  std::size_t depth_ = 0;
  std::int64_t columns_ = 0;
};

Moments64 reduce_ending_in_tiles(const Endings& endings, std::int64_t cell, int ending, std::int64_t first) {
  constexpr int kSize = kWidth<double>;
  const Span trajectories{first, first + endings.state.trajectories};
  thread_local TileReducer<double> reducer;
  thread_local TileStack stack;
  stack.reset(1);
  for (std::int64_t tile = first / kSize; tile <= (trajectories.end - 1) / kSize; ++tile) {
    Tile<double> values;
    Tile<double> present;
    for (int i = 0; i < kSize; ++i) {
      const std::int64_t trajectory = tile * kSize + kTrajectoryAt<double>[i];
      const Moments64 leaf =
          trajectories.contains(trajectory) ? endings.leaf(cell, ending, trajectory - first) : Moments64{};
      values.at[i] = leaf.mean;
      present.at[i] = leaf.count;
    }
    reducer.add(values.at, present.at, stack.push(tile));
    reducer.flush();
  }
  return *stack.root();
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
