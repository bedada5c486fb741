// The pairwise merge: down a tile's columns, then across them, then across tiles.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

using Node64 = model::Moments<double>;

void merge_nodes(Node64* HWY_RESTRICT lower, const Node64* HWY_RESTRICT upper, std::int64_t count) {
  JOSTLE_VECTORISE
  for (std::int64_t i = 0; i < count; ++i) {
    const Node64 both = model::merge<double>({lower[i].count, lower[i].mean, lower[i].m2},
                                             {upper[i].count, upper[i].mean, upper[i].m2});
    lower[i].count = both.count;
    lower[i].mean = both.mean;
    lower[i].m2 = both.m2;
  }
}

/// Reduces tiles to one node each. The merges across a tile's columns wait for a batch, so that they too fill vectors.
template <class Real>
class TileReducer {
 public:
  /// `present` is null if the whole tile is. The node reaches `destination` by the next flush().
  HWY_INLINE void add(const Real* values, const Real* present, Node64* destination) {
    const int first = size_ * kColumns<Real>;
    if (present == nullptr) {
      JOSTLE_VECTORISE
      for (int i = 0; i < kColumns<Real>; ++i)
        nodes_[0].set(first + i, model::full_tree<kRows, kColumns<Real>>(values + i));
    } else {
      add_masked(values, present, first);
    }
    destinations_[size_] = destination;
    if (++size_ == kBatch) flush();
  }

  HWY_NOINLINE void flush() {
    int side = 0;
    for (int count = size_ * kColumns<Real> / 2; count >= size_ && count > 0; count /= 2, side ^= 1) {
      if (all_full_) {
        merge_neighbours<true>(nodes_[side], nodes_[side ^ 1], count);
      } else {
        merge_neighbours<false>(nodes_[side], nodes_[side ^ 1], count);
      }
    }
    for (int i = 0; i < size_; ++i) *destinations_[i] = model::convert<double>(nodes_[side].get(i));
    size_ = 0;
    all_full_ = true;
  }

 private:
  static constexpr int kBatch = 32;

  /// One array for each field: g++ 12 fuses interleaved arithmetic whatever -ffp-contract says.
  struct alignas(64) Nodes {
    Real count[kBatch * kColumns<Real>], mean[kBatch * kColumns<Real>], m2[kBatch * kColumns<Real>];

    [[nodiscard]] HWY_INLINE model::Moments<Real> get(int i) const { return {count[i], mean[i], m2[i]}; }
    HWY_INLINE void set(int i, model::Moments<Real> node) {
      count[i] = node.count;
      mean[i] = node.mean;
      m2[i] = node.m2;
    }
  };

  HWY_NOINLINE void add_masked(const Real* values, const Real* present, int first) {
    all_full_ = false;
    JOSTLE_VECTORISE
    for (int i = 0; i < kColumns<Real>; ++i) {
      nodes_[0].set(first + i, model::masked_tree<kRows, kColumns<Real>>(values + i, present + i));
    }
  }

  template <bool kFull>
  static HWY_INLINE void merge_neighbours(const Nodes& in, Nodes& out, int count) {
    // Whole vectors, so that no scalar loop follows. What lies past `count` is never read as a result.
    for (int first = 0; first < count; first += kColumns<Real>) {
      JOSTLE_VECTORISE
      for (int lane = 0; lane < kColumns<Real>; ++lane) {
        const int i = first + lane;
        out.set(i, kFull ? model::merge_equal(in.get(2 * i), in.get(2 * i + 1))
                         : model::merge(in.get(2 * i), in.get(2 * i + 1)));
      }
    }
  }

  Nodes nodes_[2]{};
  Node64* destinations_[kBatch]{};
  int size_ = 0;
  bool all_full_ = true;
};

/// Merges the tables of successive tiles in the tree's order, holding one table for each level at most.
class TileStack {
 public:
  void reset(std::int64_t columns) {
    columns_ = columns;
    depth_ = 0;
  }

  /// A table for the tile with this absolute number to fill.
  Node64* push(std::int64_t tile) {
    // A tile meets the one before it at the level of its number's lowest set bit.
    const int joins_at = std::countr_zero(static_cast<std::uint64_t>(tile));
    while (depth_ > 1 && entries_[depth_ - 1].joins_at < joins_at) merge_top();
    Entry& entry = entries_[depth_++];
    entry.joins_at = joins_at;
    entry.table.resize(columns_);
    return entry.table.data();
  }

  const Node64* root() {
    while (depth_ > 1) merge_top();
    return entries_[0].table.data();
  }

 private:
  struct Entry {
    int joins_at = 0;
    std::vector<Node64> table;
  };

  void merge_top() {
    --depth_;
    merge_nodes(entries_[depth_ - 1].table.data(), entries_[depth_].table.data(), columns_);
  }

  std::array<Entry, 128> entries_;
  std::size_t depth_ = 0;
  std::int64_t columns_ = 0;
};

Node64 reduce_ending(const Endings& endings, std::int64_t cell, int ending, std::int64_t first) {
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
      const Node64 leaf = trajectories.contains(trajectory) ? endings.leaf(cell, ending, trajectory - first) : Node64{};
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
