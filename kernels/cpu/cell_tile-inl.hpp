// The trajectories of one tile in one cell: their state, and which of them are still running.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// Where a tile's trajectories lie in its slice's state table.
template <class Real>
struct TilePlace {
  StateTable table;
  /// Of the tile's first trajectory. It is negative if the slice starts inside the tile.
  std::int64_t offset = 0;
  /// For each lane, from `offset`.
  const u32* distances = kTrajectoryAt<Real>.data();
  /// If not 0, the tile has that many packed survivors, in its first lanes.
  int survivors = 0;

  [[nodiscard]] HWY_INLINE std::int64_t trajectory_at(int lane) const { return offset + distances[lane]; }
  /// Whether the table has all of the tile, side by side.
  [[nodiscard]] bool is_whole() const {
    return survivors == 0 && offset >= 0 && offset + kWidth<Real> <= table.trajectories;
  }
};

/// Lanes that take one exit at one tick.
struct Departure {
  int first_lane;
  /// A bit for each, counted from the first.
  u32 lanes;
  std::int64_t tick;
  int exit;
};

HWY_INLINE void for_each_lane_in(u32 bits, int first_lane, auto visit) {
  for (; bits != 0; bits &= bits - 1) visit(first_lane + std::countr_zero(bits));
}

template <class Real>
class CellTile {
 public:
  static constexpr int kSize = kWidth<Real>;
  using Place = TilePlace<Real>;

  CellTile(std::int64_t cell, const StateTable& shape) : cell_(cell), state_(shape.model_slots), sums_(shape.sums) {}

  [[nodiscard]] Tile<Real>* state() { return state_.data(); }
  [[nodiscard]] Tile<Real, double>* sums() { return sums_.data(); }
  [[nodiscard]] const u32* running_bits() const { return running_bits_.data(); }
  [[nodiscard]] int running() const { return running_count_; }
  /// 1 for each running trajectory and 0 for the others, or null if all are running.
  [[nodiscard]] const Real* present() const { return running_count_ == kSize ? nullptr : running_.at; }

  void start(const Place& place, const Real* values) {
    find_trajectories(place);
    for (std::size_t slot = 0; slot < state_.size(); ++slot) fill(state_[slot], values[slot]);
    for (Tile<Real, double>& sum : sums_) fill(sum, 0.0);
    const Span inside = intersect({place.offset, place.offset + kSize}, {0, place.table.trajectories});
    for (int slot = place.table.stop_slot(); slot < place.table.lag_slot(); ++slot)
      std::fill_n(&place.table.at(cell_, slot, inside.begin), inside.size(), StateTable::kRunning);
  }

  void resume(const Place& place) {
    find_trajectories(place);
    if (place.table.exits > 0 && place.survivors == 0) leave_out_stopped(place);
    if (running_count_ == 0) return;
    for_each_slot([&](int slot, auto& tile) JOSTLE_INLINE_LAMBDA { load(place, slot, tile); });
    silence_idle_lanes();
  }

  /// Saves the running trajectories; the others were saved as they stopped.
  void save(const Place& place) {
    for_each_slot([&](int slot, const auto& tile) JOSTLE_INLINE_LAMBDA {
      double* stored = &place.table.at(cell_, slot, 0);
      if (running_count_ == kSize && place.is_whole()) return copy_in_trajectory_order(tile, stored + place.offset);
      for_running_lanes([&](int lane) JOSTLE_INLINE_LAMBDA { stored[place.trajectory_at(lane)] = tile.at[lane]; });
    });
  }

  /// Returns how many of them had diverged.
  HWY_NOINLINE int stop(const Place& place, Departure departure, std::span<const int> watched) {
    int diverged = 0;
    for_each_lane_in(departure.lanes, departure.first_lane, [&](int lane) JOSTLE_INLINE_LAMBDA {
      diverged +=
          std::ranges::all_of(watched, [&](int slot) { return math::is_finite(state_[slot].at[lane]); }) ? 0 : 1;
      const std::int64_t at = place.trajectory_at(lane);
      for_each_slot([&](int slot, const auto& tile)
                        JOSTLE_INLINE_LAMBDA { place.table.at(cell_, slot, at) = tile.at[lane]; });
      place.table.set_stop(cell_, at, static_cast<double>(departure.tick), departure.exit);
      running_.at[lane] = 0;
      running_bits_[lane / kLanesInAWord] &= ~(u32{1} << (lane % kLanesInAWord));
      --running_count_;
      for (Tile<Real>& slot : state_) slot.at[lane] = math::not_a_number<Real>();
    });
    return diverged;
  }

  /// An idle lane keeps being stepped. As NaN it fails the usual exits, which keeps it out of their slow path.
  void silence_idle_lanes() {
    if (running_count_ == kSize) return;
    for (Tile<Real>& slot : state_) {
      JOSTLE_VECTORISE
      for (int i = 0; i < kSize; ++i) slot.at[i] = running_.at[i] != 0 ? slot.at[i] : math::not_a_number<Real>();
    }
  }

  [[nodiscard]] int count_diverged(std::span<const int> watched) const {
    if (running_count_ == 0) return 0;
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
  void find_trajectories(const Place& place) {
    const Span inside = place.survivors > 0
                            ? Span{0, place.survivors}
                            : intersect({0, kSize}, {-place.offset, place.table.trajectories - place.offset});
    if (inside.size() == kSize && running_count_ == kSize) return;
    const auto first = static_cast<u32>(inside.begin);
    const auto size = static_cast<u32>(inside.size());
    const bool is_packed = place.survivors > 0;
    for (u32 i = 0; i < u32{kSize}; ++i)
      running_.at[i] = (is_packed ? i : kTrajectoryAt<Real>[i]) - first < size ? 1 : 0;
    count_running();
  }

  void leave_out_stopped(const Place& place) {
    Tile<Real> stop_steps{};
    load(place, place.table.stop_slot(), stop_steps);
    for (int i = 0; i < kSize; ++i) running_.at[i] = stop_steps.at[i] < 0 ? running_.at[i] : Real(0);
    count_running();
  }

  void count_running() {
    running_bits_ = bits_of_nonzero(running_.at);
    running_count_ = 0;
    for (const u32 word : running_bits_) running_count_ += std::popcount(word);
  }

  HWY_INLINE void load(const Place& place, int slot, auto& tile) {
    const double* stored = &place.table.at(cell_, slot, 0);
    if (place.is_whole()) return copy_from_trajectory_order(stored + place.offset, tile);
    for_running_lanes([&](int lane) JOSTLE_INLINE_LAMBDA { tile.at[lane] = stored[place.trajectory_at(lane)]; });
  }

  HWY_INLINE void for_each_slot(auto visit) {
    int slot = 0;
    for (Tile<Real>& values : state_) visit(slot++, values);
    for (Tile<Real, double>& sum : sums_) visit(slot++, sum);
  }

  HWY_INLINE void for_running_lanes(auto visit) const {
    for (int word = 0; word < std::ssize(running_bits_); ++word)
      for_each_lane_in(running_bits_[word], word * kLanesInAWord, visit);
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
