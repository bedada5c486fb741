// Packed survivors: finding them, and merging their observed values as if each were back in its place in the tree.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// Of one cell in a state table.
struct SurvivorCount {
  std::int64_t running = 0;
  /// Those of the tiles that have any.
  std::int64_t lanes = 0;
};

template <class Real>
SurvivorCount count_survivors(const StateTable& table, std::int64_t cell) {
  const double* stop_steps = &table.at(cell, table.stop_slot(), 0);
  SurvivorCount count;
  for (std::int64_t first = 0; first < table.trajectories; first += kWidth<Real>) {
    const std::int64_t end = std::min<std::int64_t>(first + kWidth<Real>, table.trajectories);
    std::int64_t running = 0;
    for (std::int64_t i = first; i < end; ++i) running += stop_steps[i] < 0 ? 1 : 0;
    count = {count.running + running, count.lanes + (running > 0 ? kWidth<Real> : 0)};
  }
  return count;
}

/// Their places in the table, in order. `room` is left long enough to read a whole tile from any of them.
std::span<u32> list_survivors(const StateTable& table, std::int64_t cell, std::vector<u32>& room) {
  const hn::ScalableTag<double> tag;
  const auto lanes = static_cast<std::int64_t>(hn::MaxLanes(tag));
  const double* stop_steps = &table.at(cell, table.stop_slot(), 0);
  room.resize(table.trajectories + kWidth<float>);
  std::size_t size = 0;
  for (std::int64_t first = 0; first < table.trajectories; first += lanes) {
    const std::int64_t end = std::min<std::int64_t>(first + lanes, table.trajectories);
    if (end == first + lanes && AllFalse(tag, Lt(LoadU(tag, stop_steps + first), Zero(tag)))) continue;
    for (std::int64_t i = first; i < end; ++i) {
      room[size] = static_cast<u32>(i);
      size += stop_steps[i] < 0 ? 1 : 0;
    }
  }
  return {room.data(), size};
}

/// The nodes of a vector's worth of columns.
template <class Real>
struct alignas(64) ColumnNodes {
  Real count[kColumns<Real>], mean[kColumns<Real>], m2[kColumns<Real>];

  [[nodiscard]] HWY_INLINE model::Moments<Real> get(int i) const { return {count[i], mean[i], m2[i]}; }
  HWY_INLINE void set(int i, model::Moments<Real> node) {
    count[i] = node.count;
    mean[i] = node.mean;
    m2[i] = node.m2;
  }
};

/// The nodes of one subtree, for some columns.
template <class Real>
struct SubtreeNodes {
  std::vector<ColumnNodes<Real>> groups;
  /// If not 0, no trajectory of the subtree stops within these columns, and their own counts are not written.
  Real common_count = 0;

  HWY_INLINE void resize(std::size_t size) {
    if (HWY_UNLIKELY(size != groups.size())) groups.resize(size);
  }

  HWY_INLINE void write_counts() {
    if (common_count == 0) return;
    for (ColumnNodes<Real>& group : groups) std::fill_n(group.count, kColumns<Real>, common_count);
    common_count = 0;
  }
};

template <class Real>
HWY_INLINE void merge_tables(SubtreeNodes<Real>& lower, SubtreeNodes<Real>& upper) {
  const ColumnNodes<Real>* from = upper.groups.data();
  const Real lower_count = lower.common_count;
  const Real upper_count = upper.common_count;
  if (lower_count > 0 && upper_count > 0) {
    const Real share = upper_count / (lower_count + upper_count);
    lower.common_count += upper_count;
    for (ColumnNodes<Real>& to : lower.groups) {
      JOSTLE_VECTORISE
      for (int i = 0; i < kColumns<Real>; ++i) {
        model::Moments<Real> both = model::merge_by_share<Real>({lower_count, to.mean[i], to.m2[i]},
                                                                {upper_count, from->mean[i], from->m2[i]}, share);
        to.mean[i] = both.mean;
        to.m2[i] = both.m2;
      }
      ++from;
    }
    return;
  }
  lower.write_counts();
  upper.write_counts();
  for (ColumnNodes<Real>& to : lower.groups) {
    JOSTLE_VECTORISE
    for (int i = 0; i < kColumns<Real>; ++i) to.set(i, model::merge(to.get(i), from->get(i)));
    ++from;
  }
}

/// Survivors have gaps between them, so their tree has no regular shape. But it is the same for every row, so here a
/// vector's lanes are columns, and the work follows the number of survivors alone.
template <class Real>
class SurvivorReducer {
 public:
  /// Their values stay in the L2 cache.
  static constexpr std::int64_t kMostColumns = 128;

  void reset(std::int64_t columns) {
    columns_ = columns;
    groups_ = divide_up(columns, kGroup);
    by_lane_.resize(groups_);
    stack_.reset(groups_);
    wide_stack_.reset(groups_ * kGroup / kColumns<double>);
  }

  void begin_tile() {
    added_ = 0;
    columns_present_.fill(static_cast<int>(columns_));
  }
  HWY_INLINE void add_column(const Real* values) {
    Real* copy = group_[added_ % kGroup].at;
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) copy[i] = values[i];
    if (++added_ % kGroup == 0) transpose_group();
  }
  void remove(int lane) { columns_present_[lane] = added_; }

  /// Each lane's trajectory is the first plus its distance.
  HWY_NOINLINE void end_tile(u64 first_trajectory, std::span<const u32> distances) {
    if (added_ == 0) return;
    if (added_ % kGroup != 0) transpose_group();
    for (std::size_t lane = 0; lane < distances.size(); ++lane) {
      const int present = columns_present_[lane];
      if (present == 0) continue;
      SubtreeNodes<Real>& leaves = push(first_trajectory + distances[lane]);
      leaves.common_count = present == columns_ ? 1 : 0;
      const GroupByLane* values = by_lane_.data();
      for (ColumnNodes<Real>& group : leaves.groups) {
        JOSTLE_VECTORISE
        for (int i = 0; i < kGroup; ++i) {
          group.mean[i] = values->at[lane * kGroup + i];
          group.m2[i] = 0;
        }
        ++values;
      }
      if (present < columns_) leave_out_columns_from(present, leaves);
    }
  }

  void finish(Moments64* out) {
    std::fill_n(out, columns_, Moments64{});
    if (stack_.empty()) return;
    widen_root();
    wide_stack_.root().write_counts();
    const std::vector<ColumnNodes<double>>& root = wide_stack_.root().groups;
    for (std::int64_t i = 0; i < columns_; ++i) out[i] = root[i / kColumns<double>].get(i % kColumns<double>);
  }

 private:
  static constexpr int kGroup = kColumns<Real>;

  struct alignas(64) GroupByLane {
    /// With a lane to spare, so that the groups of one lane do not compete for a set of the cache.
    Real at[(kWidth<Real> + 1) * kGroup];
  };

  HWY_NOINLINE void transpose_group() {
    Real* by_lane = by_lane_[(added_ - 1) / kGroup].at;
    JOSTLE_VECTORISE
    for (int lane = 0; lane < kWidth<Real>; ++lane) {
      JOSTLE_UNROLL
      for (int i = 0; i < kGroup; ++i) by_lane[lane * kGroup + i] = group_[i].at[lane];
    }
  }

  HWY_NOINLINE void leave_out_columns_from(int first, SubtreeNodes<Real>& leaves) const {
    for (int group = 0; group < groups_; ++group) {
      ColumnNodes<Real>& nodes = leaves.groups[group];
      for (int i = 0; i < kGroup; ++i) nodes.set(i, model::leaf(nodes.mean[i], group * kGroup + i < first));
    }
  }

  HWY_INLINE SubtreeNodes<Real>& push(u64 trajectory) {
    const u64 block = sizeof(Real) == sizeof(double) ? 0 : trajectory >> model::kSinglePrecisionLevels;
    if (block != block_ && !stack_.empty()) widen_root();
    block_ = block;
    return stack_.push(trajectory);
  }

  /// In single precision, only the nodes within a block merge in float32.
  HWY_NOINLINE void widen_root() {
    const SubtreeNodes<Real>& root = stack_.root();
    SubtreeNodes<double>& wide = wide_stack_.push(block_);
    wide.common_count = root.common_count;
    for (std::size_t part = 0; part < wide.groups.size(); ++part) {
      const std::size_t first = part * kColumns<double>;
      for (int i = 0; i < kColumns<double>; ++i)
        wide.groups[part].set(i, model::convert<double>(root.groups[first / kGroup].get(first % kGroup + i)));
    }
    stack_.reset(groups_);
  }

  std::int64_t columns_ = 0, groups_ = 0;
  int added_ = 0;
  u64 block_ = 0;
  std::array<int, kWidth<Real>> columns_present_{};
  /// The columns that wait to be transposed.
  Tile<Real> group_[kGroup]{};
  std::vector<GroupByLane> by_lane_;
  MergeStack<SubtreeNodes<Real>> stack_;
  MergeStack<SubtreeNodes<double>> wide_stack_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
