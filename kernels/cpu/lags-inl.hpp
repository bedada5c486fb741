// The products of a correlation, with adjacent trajectories in a vector's lanes and a block of lags in registers.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

class LagProducts {
 public:
  HWY_NOINLINE void add(const LagSlice& lags, std::int64_t cell, Span trajectories) {
    const std::int64_t ticks = lags.traces.ticks;
    const std::int64_t stride = lags.traces.tick_stride();
    series_.resize(lags.lags + ticks);
    Lanes* now = series_.data() + lags.lags;
    for (std::int64_t first = trajectories.begin; first < trajectories.end; first += kLanes) {
      const std::int64_t count = std::min<std::int64_t>(trajectories.end - first, kLanes);
      for (std::int64_t tick = -lags.lags; tick < 0; ++tick) copy(&lags.value(cell, tick, first), count, now[tick].at);
      const double* traced = &lags.value(cell, 0, first);
      for (std::int64_t tick = 0; tick < ticks; ++tick) copy(traced + tick * stride, count, now[tick].at);
      for (int lag = 0; lag <= lags.lags; lag += kLagsAtOnce) {
        const int used = std::min(lags.lags + 1 - lag, kLagsAtOnce);
        const auto stored = [&](int i) { return &lags.state.at(cell, lags.product_slot(lag + i), first); };
        Lanes sums[kLagsAtOnce]{};
        for (int i = 0; i < used; ++i) copy(stored(i), count, sums[i].at);
        add_block<kLagsAtOnce>(used, now, now - lag, ticks, sums);
        for (int i = 0; i < used; ++i) copy(sums[i].at, count, stored(i));
      }
    }
  }

 private:
  using Tag = hn::ScalableTag<double>;
  static constexpr int kLanes = hn::MaxLanes(Tag{});
  /// Enough to hide the latency of an fma, and few enough for sixteen registers.
  static constexpr int kLagsAtOnce = 12;
  struct alignas(kLanes * sizeof(double)) Lanes {
    double at[kLanes];
  };

  static HWY_INLINE void copy(const double* from, std::int64_t count, double* to) {
    HWY_LIKELY(count == kLanes) ? StoreU(LoadU(Tag{}, from), Tag{}, to) : void(std::copy_n(from, count, to));
  }

  /// Highway's own is not fused on the scalar target.
  static HWY_INLINE hn::Vec<Tag> fused(hn::Vec<Tag> a, hn::Vec<Tag> b, hn::Vec<Tag> c) {
    if constexpr (HWY_TARGET == HWY_SCALAR) return Set(Tag{}, math::fma(GetLane(a), GetLane(b), GetLane(c)));
    return MulAdd(a, b, c);
  }

  template <int kLags>
  static HWY_INLINE void add_block(int used, const Lanes* later, const Lanes* earlier, std::int64_t ticks,
                                   Lanes* sums) {
    if constexpr (kLags > 1) {
      if (used < kLags) return add_block<kLags - 1>(used, later, earlier, ticks, sums);
    }
    hn::Vec<Tag> totals[kLags];
    JOSTLE_UNROLL
    for (int lag = 0; lag < kLags; ++lag) totals[lag] = Load(Tag{}, sums[lag].at);
    for (std::int64_t tick = 0; tick < ticks; ++tick, ++earlier) {
      // Otherwise g++ carries each loaded value over to the next tick, and runs out of registers.
      asm("" : "+r"(earlier));
      const hn::Vec<Tag> value = Load(Tag{}, later[tick].at);
      JOSTLE_UNROLL
      for (int lag = 0; lag < kLags; ++lag) totals[lag] = fused(value, Load(Tag{}, earlier[-lag].at), totals[lag]);
    }
    JOSTLE_UNROLL
    for (int lag = 0; lag < kLags; ++lag) Store(totals[lag], Tag{}, sums[lag].at);
  }

  /// The past and present values of the trajectories in hand.
  std::vector<Lanes> series_;
};

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
