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

/// Reduces tiles to one node each. Only the merges down the columns happen at once. The others wait for a batch, in
/// which they fill vectors and do not wait for one another's results.
template <class Real>
class TileReducer {
 public:
  /// `present` is null if the whole tile is. The nodes of successive tiles reach successive destinations by the next
  /// flush().
  HWY_INLINE void add(const Real* values, const Real* present, Moments64* destination, std::ptrdiff_t tiles = 1) {
    const bool full = present == nullptr;
    if (HWY_UNLIKELY(size_ + tiles > kBatch || full_ != full)) flush();
    full_ = full;
    const std::ptrdiff_t first = std::exchange(size_, size_ + tiles);
    std::iota(destinations_ + first, destinations_ + size_, destination);
    if (!full) return add_masked(values, present, first);
    for_columns<true, kColumns<Real>>(0, values, first, full_column);
  }

  HWY_NOINLINE void flush() {
    if (size_ == 0) return;
    if (full_) {
      merge_columns<true>();
    } else {
      merge_columns<false>();
    }
    size_ = 0;
  }

 private:
  using Moments = model::Moments<Real>;
  static constexpr int kBatch = 32;

  /// One array for each field: g++ has fused interleaved arithmetic whatever -ffp-contract said.
  struct alignas(64) Nodes {
    Real count[kBatch * kColumns<Real>], mean[kBatch * kColumns<Real>], m2[kBatch * kColumns<Real>];

    /// Of a node that spans kSpan trajectories.
    template <bool kFull, int kSpan>
    [[nodiscard]] HWY_INLINE Moments get(std::ptrdiff_t i) const {
      return {kFull ? kSpan : count[i], mean[i], m2[i]};
    }
    template <bool kFull>
    HWY_INLINE void set(std::ptrdiff_t i, Moments node) {
      if constexpr (!kFull) count[i] = node.count;
      mean[i] = node.mean;
      m2[i] = node.m2;
    }
  };

  static constexpr auto full_column = [](const Real* values, std::ptrdiff_t /*column*/) JOSTLE_INLINE_LAMBDA {
    return model::full_tree<kRows, kColumns<Real>>(values);
  };

  /// Sets kCount adjacent columns of each new tile to `node_of(its values, column)`.
  template <bool kFull, int kCount>
  HWY_INLINE void for_columns(std::ptrdiff_t first_column, const Real* values, std::ptrdiff_t first_tile,
                              auto node_of) {
    const std::ptrdiff_t end = size_;
    for (std::ptrdiff_t tile = first_tile; tile < end; ++tile, values += kWidth<Real>) {
      JOSTLE_VECTORISE
      for (std::ptrdiff_t lane = 0; lane < kCount; ++lane) {
        const std::ptrdiff_t column = first_column + lane;
        levels_[0].template set<kFull>(tile * kColumns<Real> + column, node_of(values + column, column));
      }
    }
  }

  /// The tile at the edge of an ensemble has one partial column at most, so whole vectors of them may be full or empty.
  HWY_NOINLINE void add_masked(const Real* values, const Real* present, std::ptrdiff_t first_tile) {
    const hn::ScalableTag<Real> tag;
    constexpr int kLanes = hn::MaxLanes(tag);
    const auto empty_column = [](const Real*, std::ptrdiff_t) JOSTLE_INLINE_LAMBDA { return Moments{}; };
    const auto masked_column = [&](const Real* of_column, std::ptrdiff_t column) JOSTLE_INLINE_LAMBDA {
      return model::masked_tree<kRows, kColumns<Real>>(of_column, present + column);
    };
    for (std::ptrdiff_t first = 0; first < kColumns<Real>; first += kLanes) {
      const auto all_are = [&](Real flag) JOSTLE_INLINE_LAMBDA {
        for (int row = 0; row < kRows; ++row) {
          if (!AllTrue(tag, Eq(Load(tag, present + row * kColumns<Real> + first), Set(tag, flag)))) return false;
        }
        return true;
      };
      if (all_are(0)) {
        for_columns<false, kLanes>(first, values, first_tile, empty_column);
      } else if (all_are(1)) {
        for_columns<false, kLanes>(first, values, first_tile, full_column);
      } else {
        for_columns<false, kLanes>(first, values, first_tile, masked_column);
      }
    }
  }

  /// Each level reads one array and writes the other.
  template <bool kFull, int kSpan = kRows, int kFrom = 0>
  HWY_INLINE void merge_columns() {
    const auto node = [&](std::ptrdiff_t i)
                          JOSTLE_INLINE_LAMBDA { return levels_[kFrom].template get<kFull, kSpan>(i); };
    if constexpr (kSpan == kWidth<Real>) {
      for (std::ptrdiff_t i = 0; i < size_; ++i) *destinations_[i] = model::convert<double>(node(i));
    } else {
      // In whole vectors, so that no scalar loop follows. What lies past the end is never read as a result.
      for (std::ptrdiff_t first = 0; first < size_ * (kWidth<Real> / kSpan / 2); first += kColumns<Real>) {
        JOSTLE_VECTORISE
        for (int lane = 0; lane < kColumns<Real>; ++lane) {
          const std::ptrdiff_t i = first + lane;
          levels_[1 - kFrom].template set<kFull>(
              i, kFull ? model::merge_equal(node(2 * i), node(2 * i + 1)) : model::merge(node(2 * i), node(2 * i + 1)));
        }
      }
      merge_columns<kFull, 2 * kSpan, 1 - kFrom>();
    }
  }

  Nodes levels_[2]{};
  Moments64* destinations_[kBatch]{};
  std::ptrdiff_t size_ = 0;
  /// A batch holds full tiles or masked ones, never both.
  bool full_ = true;
};

HWY_INLINE void merge_tables(std::vector<Moments64>& lower, const std::vector<Moments64>& upper) {
  merge_nodes(lower.data(), upper.data(), std::ssize(lower));
}

/// Merges tables of nodes in the tree's order, holding one table for each level at most.
template <class Table>
class MergeStack {
 public:
  void reset(std::int64_t columns) {
    columns_ = columns;
    depth_ = 0;
  }

  [[nodiscard]] bool empty() const { return depth_ == 0; }

  /// A table to fill for the subtree with this number. Numbers must rise, and may have gaps.
  HWY_INLINE Table& push(std::uint64_t number) {
    const int joins_at = std::bit_width(number ^ std::exchange(last_, number));
    while (depth_ > 1 && entries_[depth_ - 1].joins_at < joins_at) merge_top();
    Entry& entry = entries_[depth_++];
    entry.joins_at = joins_at;
    entry.table.resize(columns_);
    return entry.table;
  }

  Table& root() {
    while (depth_ > 1) merge_top();
    return entries_[0].table;
  }

 private:
  struct Entry {
    /// The level at which it meets the one before it.
    int joins_at = 0;
    Table table;
  };

  HWY_INLINE void merge_top() {
    --depth_;
    merge_tables(entries_[depth_ - 1].table, entries_[depth_].table);
  }

  std::array<Entry, 66> entries_;
  std::size_t depth_ = 0;
  std::int64_t columns_ = 0;
  std::uint64_t last_ = 0;
};

using TileStack = MergeStack<std::vector<Moments64>>;

/// A runner that merges in this target's lanes.
class SimdRunner : public HostRunner {
 public:
  using HostRunner::HostRunner;
  [[nodiscard]] MergeNodes merge_function() const final { return merge_nodes; }

 protected:
  Moments64 reduce_ending(const Endings& endings, std::int64_t cell, int ending, std::int64_t first) final {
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
      reducer.add(values.at, present.at, stack.push(tile).data());
      reducer.flush();
    }
    return stack.root().front();
  }

  HWY_FLATTEN void correlate(const LagSlice& lags, std::int64_t cell, Span trajectories) final {
    products_.add(lags, cell, trajectories);
    lags.finish(cell, trajectories.begin, trajectories.size());
  }

 private:
  LagProducts products_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
