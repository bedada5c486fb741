// One operation of the model over many lanes.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
HWY_INLINE u32 leading_bits(Real value) {
  return static_cast<u32>(std::bit_cast<typename math::detail::Format<Real>::Bits>(value) >> (8 * sizeof(Real) - 32));
}

/// Of as many values as a vector has words, in any order.
template <class Real>
HWY_INLINE auto leading_words(const Real* values) {
  const hn::ScalableTag<u32> tag;
#if HWY_TARGET == HWY_SCALAR
  return Set(tag, leading_bits(*values));
#else
  const hn::ScalableTag<Real> reals;
  const WordVector first = BitCast(tag, LoadU(reals, values));
  if constexpr (sizeof(Real) == sizeof(u32)) return first;
  return pick_in_fours<1, 3, 1, 3>(first, BitCast(tag, LoadU(reals, values + hn::MaxLanes(reals))));
#endif
}

/// By their leading 32 bits, so it may say no to values just inside. Without a `least`, signs do not matter.
template <class Real>
HWY_INLINE bool are_all_within(const Real* values, int count, Real least, Real limit) {
  const hn::ScalableTag<u32> tag;
  const auto compared_bits = Set(tag, least > 0 ? ~u32{0} : ~u32{0} >> 1);
  auto furthest = Zero(tag);
  const auto take_in = [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA {
    furthest = Max(furthest, Sub(And(leading_words(values + i), compared_bits), Set(tag, leading_bits(least))));
  };
  // Counting the loop would take a third of its instructions.
  if (count == kWidth<Real>) {
#pragma GCC unroll 16
    for (int i = 0; i < kWidth<Real>; i += hn::MaxLanes(tag)) take_in(i);
  } else {
    for (int i = 0; i < count; i += hn::MaxLanes(tag)) take_in(i);
  }
  return AllTrue(tag, Lt(furthest, Set(tag, leading_bits(limit) - leading_bits(least))));
}

/// A call takes lanes in groups of this many. A few trajectories with long vectors pay for a whole group at each step.
template <class Real>
constexpr int kLanesOfACall = kUsualWays * hn::MaxLanes(hn::ScalableTag<Real>{});

template <int kWays = kUsualWays, class Real>
HWY_INLINE void map_lanes(Real* out, int count, auto compute) {
  for (int first = 0; first < count; first += kLanesOfACall<Real>) {
    for_lanes_interleaved<kLanesOfACall<Real>, kWays>(
        [&](int i) JOSTLE_INLINE_LAMBDA { return compute(std::ptrdiff_t{first} + i); },
        [&](int i, Real value) JOSTLE_INLINE_LAMBDA { out[std::ptrdiff_t{first} + i] = value; });
  }
}

/// A group's divisions run beside the series of the group before it, so that neither waits for the other.
template <class Real>
HWY_INLINE void log_of_normal_numbers(Real* out, const Real* values, int count) {
  constexpr int kGroup = kLanesOfACall<Real>;
  // More would not fit in the 16 registers of AVX2.
  constexpr int kWays = HWY_TARGET == HWY_AVX2 ? 2 : kUsualWays;
  Tile<Real> exponent, f, s;
  const auto split = [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA {
    math::detail::Logarithm<Real> parts = math::detail::split_for_log(values[i], Real(0));
    exponent.at[i] = parts.exponent;
    f.at[i] = parts.f;
    s.at[i] = parts.s;
  };
  const auto join = [&](std::ptrdiff_t i)
                        JOSTLE_INLINE_LAMBDA { return math::detail::join(exponent.at[i], f.at[i], s.at[i]).high; };
  JOSTLE_VECTORISE
  for (int i = 0; i < kGroup; ++i) split(i);
  const int last_group = count - kGroup;
  map_lanes<kWays>(out, last_group, [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA {
    split(i + kGroup);
    return join(i);
  });
  map_lanes<kWays>(out + last_group, kGroup,
                   [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA { return join(last_group + i); });
}

/// A function of its own, or the shorter forms would load its constants too.
template <Op kOp, class Real>
HWY_NOINLINE void apply_to_any_values(Real* out, const Real* a, const Real* b, const Real* c, int count) {
  map_lanes(out, count, [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA {
    return model::apply<kOp, Real>(a[i], model::operand_count(kOp) > 1 ? b[i] : 0,
                                   model::operand_count(kOp) > 2 ? c[i] : 0);
  });
}

/// Of whole groups of lanes, and at most a tile. The output may be one of the operands.
template <Op kOp, class Real>
void apply_to_tile(Real* out, const Real* a, const Real* b, const Real* c, int count) {
  if constexpr (kOp == Op::exp) {
    if (are_all_within<Real>(a, count, 0, model::by_precision<Real>(700, 80)))
      return map_lanes(out, count, [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA { return math::exp_of_moderate(a[i]); });
  } else if constexpr (kOp == Op::log) {
    if (are_all_within(a, count, std::numeric_limits<Real>::min(), math::infinity<Real>()))
      return log_of_normal_numbers(out, a, count);
  } else if constexpr (kOp == Op::sin_pi) {
    if (are_all_within<Real>(a, count, 0, math::start_of_peak<Real>()))
      return map_lanes(out, count,
                       [&](std::ptrdiff_t i) JOSTLE_INLINE_LAMBDA { return math::sin_pi_below_peak(a[i]); });
  }
  apply_to_any_values<kOp>(out, a, b, c, count);
}

template <class Real>
void apply(Op op, Real* out, const Real* a, const Real* b, const Real* c, int count = kWidth<Real>) {
  static constexpr auto kFunctions = []<std::size_t... kOps>(std::index_sequence<kOps...>) {
    return std::array{&apply_to_tile<static_cast<Op>(kOps), Real>...};
  }(std::make_index_sequence<model::kOperationCount>{});
  kFunctions[static_cast<std::size_t>(op)](out, a, b, c, count);
}

/// It runs on to the end of a group of lanes.
template <class Real>
void apply_to_padded(Op op, Real* out, const Real* a, const Real* b, const Real* c, int count) {
  count = static_cast<int>(divide_up(count, kLanesOfACall<Real>)) * kLanesOfACall<Real>;
  for (int first = 0; first < count; first += kWidth<Real>)
    apply(op, out + first, a + first, b + first, c + first, std::min(count - first, kWidth<Real>));
}

void apply_to_lanes(Op op, double* out, const double* a, const double* b, const double* c, int count) {
  const auto from = [](const double* operand, int first) { return operand == nullptr ? nullptr : operand + first; };
  int first = 0;
  for (; first + kWidth<double> <= count; first += kWidth<double>)
    apply(op, out + first, a + first, from(b, first), from(c, first));
  apply_one_by_one(op, out + first, a + first, from(b, first), from(c, first), count - first);
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
