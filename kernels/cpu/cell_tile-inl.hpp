// The trajectories of one tile in one cell: their state, and which of them are still running.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// Where a tile lies in its slice's state table.
struct TilePlace {
  StateTable table;
  /// Of the tile's first trajectory. It is negative if the slice starts inside the tile.
  std::int64_t offset;

  template <class Real>
  [[nodiscard]] HWY_INLINE std::int64_t trajectory_at(int position) const {
    return offset + kTrajectoryAt<Real>[position];
  }
};

template <class Real>
class CellTile {
 public:
  static constexpr int kSize = kWidth<Real>;

  CellTile(std::int64_t cell, const StateTable& shape) : cell_(cell), state_(shape.model_slots), sums_(shape.sums) {}

  [[nodiscard]] Tile<Real>* state() { return state_.data(); }
  [[nodiscard]] Tile<Real, double>* sums() { return sums_.data(); }
  [[nodiscard]] const u32* running_bits() const { return running_bits_.data(); }
  [[nodiscard]] int running() const { return running_count_; }
  /// 1 for each running trajectory and 0 for the others, or null if all are running.
  [[nodiscard]] const Real* present() const { return running_count_ == kSize ? nullptr : running_.at; }

  void start(const TilePlace& place, const Real* values) {
    find_trajectories(place);
    for (std::size_t slot = 0; slot < state_.size(); ++slot) fill(state_[slot], values[slot]);
    for (Tile<Real, double>& sum : sums_) fill(sum, 0.0);
  }

  void resume(const TilePlace& place) {
    find_trajectories(place);
    for_each_slot([&](int slot, auto& tile) JOSTLE_INLINE_LAMBDA {
      if (running_count_ == kSize) return copy_from_trajectory_order(&place.table.at(cell_, slot, place.offset), tile);
      for_running_lanes(place, slot, [&](int lane, double stored) JOSTLE_INLINE_LAMBDA { tile.at[lane] = stored; });
    });
    for (int i = 0; i < kSize && place.table.has_stop; ++i) {
      if (running_.at[i] == 0) {
        silence(i);
      } else if (place.table.stop_step(cell_, place.trajectory_at<Real>(i)) != StateTable::kRunning) {
        remove(i);
      }
    }
  }

  /// Saves the running trajectories; the others were saved as they stopped.
  void save(const TilePlace& place) {
    for_each_slot([&](int slot, const auto& tile) JOSTLE_INLINE_LAMBDA {
      if (running_count_ == kSize) return copy_in_trajectory_order(tile, &place.table.at(cell_, slot, place.offset));
      for_running_lanes(place, slot, [&](int lane, double& stored) JOSTLE_INLINE_LAMBDA { stored = tile.at[lane]; });
    });
    if (!place.table.has_stop) return;
    for_running_lanes(place, place.table.stop_slot(),
                      [](int /*lane*/, double& stored) JOSTLE_INLINE_LAMBDA { stored = StateTable::kRunning; });
  }

  /// `lanes` has a bit for each, counted from the first. Returns how many of them had diverged.
  HWY_NOINLINE int stop(const TilePlace& place, int first, u32 lanes, std::int64_t step, std::span<const int> watched) {
    int diverged = 0;
    for (; lanes != 0; lanes &= lanes - 1) {
      const int i = first + std::countr_zero(lanes);
      diverged += std::ranges::all_of(watched, [&](int slot) { return math::is_finite(state_[slot].at[i]); }) ? 0 : 1;
      save_stopped(place, i, step);
      remove(i);
    }
    return diverged;
  }

  [[nodiscard]] int count_diverged(std::span<const int> watched) const {
    Tile<Real> finite = running_;
    for (const int slot : watched) {
      const Real* values = state_[slot].at;
      JOSTLE_VECTORISE
      for (int i = 0; i < kSize; ++i) finite.at[i] = math::is_finite(values[i]) ? finite.at[i] : Real(0);
    }
    int count = running_count_;
    for (const Real flag : finite.at) count -= flag != 0 ? 1 : 0;
    return count;
  }

 private:
  void find_trajectories(const TilePlace& place) {
    const Span inside = intersect({0, kSize}, {-place.offset, place.table.trajectories - place.offset});
    if (inside.size() == kSize && running_count_ == kSize) return;
    running_count_ = static_cast<int>(inside.size());
    const auto first = static_cast<u32>(inside.begin);
    for (int i = 0; i < kSize; ++i)
      running_.at[i] = kTrajectoryAt<Real>[i] - first < static_cast<u32>(running_count_) ? 1 : 0;
    running_bits_ = bits_of_nonzero(running_.at);
  }

  HWY_INLINE void for_each_slot(auto visit) {
    int slot = 0;
    for (Tile<Real>& values : state_) visit(slot++, values);
    for (Tile<Real, double>& sum : sums_) visit(slot++, sum);
  }

  HWY_INLINE void for_running_lanes(const TilePlace& place, int slot, auto visit) {
    double* stored = &place.table.at(cell_, slot, 0);
    const std::int64_t offset = place.offset;
    const bool all = running_count_ == kSize;
    for (int i = 0; i < kSize; ++i) {
      if (all || running_.at[i] != 0) visit(i, stored[offset + kTrajectoryAt<Real>[i]]);
    }
  }

  void save_stopped(const TilePlace& place, int lane, std::int64_t step) {
    const std::int64_t at = place.trajectory_at<Real>(lane);
    for_each_slot([&](int slot, const auto& tile) { place.table.at(cell_, slot, at) = tile.at[lane]; });
    place.table.at(cell_, place.table.stop_slot(), at) = static_cast<double>(step);
  }

  void remove(int lane) {
    running_.at[lane] = 0;
    running_bits_[lane / kLanesInAWord] &= ~(u32{1} << (lane % kLanesInAWord));
    --running_count_;
    silence(lane);
  }

  /// An idle lane keeps being stepped. As NaN it fails the usual stop conditions, which keeps it out of their slow
  /// path.
  void silence(int lane) {
    for (Tile<Real>& slot : state_) slot.at[lane] = math::not_a_number<Real>();
  }

  Tile<Real> running_{};
  LaneBits<Real> running_bits_{};
  int running_count_ = 0;
  std::int64_t cell_;
  std::vector<Tile<Real>> state_;
  std::vector<Tile<Real, double>> sums_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
