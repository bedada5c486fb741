// Reductions of long vectors, and their products with a matrix.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
template <class Real>
using RealVector = hn::Vec<hn::ScalableTag<Real>>;

template <class Tag>
HWY_INLINE hn::TFromD<Tag> fold_lanes(Tag tag, hn::Vec<Tag> totals) {
  if constexpr (hn::MaxLanes(tag) == 1) {
    return GetLane(totals);
  } else {
    const hn::Half<Tag> half;
    return fold_lanes(half, Add(LowerHalf(half, totals), UpperHalf(half, totals)));
  }
}

/// Folds each of these vectors by halves until they fit side by side in one, so that no addition has idle lanes.
template <int kCount, class Real>
HWY_INLINE RealVector<Real> fold_side_by_side(const RealVector<Real>* totals) {
  if constexpr (kCount == 1) {
    return *totals;
  } else {
    constexpr int kHalf = kWordsInAVector / kCount;
    const hn::ScalableTag<u32> words;
    const hn::ScalableTag<Real> reals;
    const WordVector first = BitCast(words, fold_side_by_side<kCount / 2, Real>(totals));
    const WordVector second = BitCast(words, fold_side_by_side<kCount / 2, Real>(totals + kCount / 2));
    const WordVector lower = shuffle_words<[](int word) { return word + word / kHalf * kHalf; }>(first, second);
    const WordVector upper = shuffle_words<[](int word) { return word + (word / kHalf + 1) * kHalf; }>(first, second);
    return Add(BitCast(reals, lower), BitCast(reals, upper));
  }
}

/// The totals of model::reduce_run for a sum or a dot, folded as far as one vector. It reads on to the end of a vector
/// of lanes.
template <Op kOp, class Real>
HWY_INLINE RealVector<Real> totals_in_lanes(const Real* a, const Real* b, int length) {
  const hn::ScalableTag<Real> tag;
  constexpr int kLanes = hn::MaxLanes(tag);
  constexpr int kVectors = model::kTotals / kLanes;
  RealVector<Real> totals[kVectors];
  for (auto& total : totals) total = Zero(tag);
  const auto added = [&](int k) JOSTLE_INLINE_LAMBDA {
    const auto entries = LoadU(tag, a + k * kLanes);
    return kOp == Op::dot ? MulAdd(entries, LoadU(tag, b + k * kLanes), totals[k]) : Add(totals[k], entries);
  };
  for (; length >= model::kTotals; length -= model::kTotals, a += model::kTotals, b += model::kTotals) {
    JOSTLE_UNROLL
    for (int k = 0; k < kVectors; ++k) totals[k] = added(k);
  }
  JOSTLE_UNROLL
  for (int k = 0; k < kVectors; ++k, length -= kLanes) {
    if (length <= 0) break;
    totals[k] = length >= kLanes ? added(k) : IfThenElse(FirstN(tag, length), added(k), totals[k]);
  }
  JOSTLE_UNROLL
  for (int half = kVectors / 2; half > 0; half /= 2) {
    JOSTLE_UNROLL
    for (int k = 0; k < half; ++k) totals[k] = Add(totals[k], totals[k + half]);
  }
  return totals[0];
}
#endif

template <Op kOp, class Real>
HWY_INLINE Real reduce_run_in_registers(const Real* a, const Real* b, int length) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kOp == Op::sum || kOp == Op::dot)
    return fold_lanes(hn::ScalableTag<Real>{}, totals_in_lanes<kOp>(a, b, length));
#endif
  return model::reduce_run<kOp>(a, b, length);
}

template <Op kOp, class Real>
HWY_INLINE Real reduce_vector(const Real* a, const Real* b, int length) {
  struct OfRun {
    Real operator()(const Real* a, const Real* b, int length) const {
      return reduce_run_in_registers<kOp>(a, b, length);
    }
  };
  return length <= model::kRunLength ? reduce_run_in_registers<kOp>(a, b, length)
                                     : model::reduce_in_runs<kOp>(a, b, length, OfRun{});
}

template <Op kOp, class Real>
void reduce_each(std::span<Real* const> a, std::span<Real* const> b, int length, Real* out) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kOp == Op::sum || kOp == Op::dot) {
    const hn::ScalableTag<Real> tag;
    constexpr int kLanes = hn::MaxLanes(tag);
    for (; length <= model::kRunLength && i + kLanes <= a.size(); i += kLanes) {
      RealVector<Real> totals[kLanes];
#pragma GCC unroll 1
      for (int k = 0; k < kLanes; ++k) totals[k] = totals_in_lanes<kOp, Real>(a[i + k], b[i + k], length);
      StoreU(fold_side_by_side<kLanes, Real>(totals), tag, out + i);
    }
  }
#endif
  for (; i < a.size(); ++i) out[i] = reduce_vector<kOp, Real>(a[i], b[i], length);
}

template <class Real>
void reduce_vectors(Op op, std::span<Real* const> a, std::span<Real* const> b, int length, Real* out) {
  switch (op) {
    case Op::dot: return reduce_each<Op::dot>(a, b, length, out);
    case Op::smallest: return reduce_each<Op::smallest>(a, b, length, out);
    case Op::largest: return reduce_each<Op::largest>(a, b, length, out);
    default: return reduce_each<Op::sum>(a, b, length, out);
  }
}

/// Several rows in one pass, so that the output is loaded and stored less often.
template <int kCount, class Real>
HWY_INLINE void add_rows(const Real* rows, std::ptrdiff_t length, const Real* HWY_RESTRICT weights,
                         Real* HWY_RESTRICT out) {
  JOSTLE_VECTORISE
  for (std::ptrdiff_t j = 0; j < length; ++j) {
    Real total = out[j];
    JOSTLE_UNROLL
    for (int row = 0; row < kCount; ++row) total = math::fma(weights[row], rows[row * length + j], total);
    out[j] = total;
  }
}

/// Each row serves all the vectors while it is in the cache.
template <class Real>
void multiply(Op op, const Real* matrix, std::span<Real* const> in, int in_length, std::span<Real* const> out,
              int out_length) {
  if (op == Op::matrix_product) {
    for (std::ptrdiff_t row = 0; row < out_length; ++row) {
      for (std::size_t i = 0; i < in.size(); ++i)
        out[i][row] = reduce_vector<Op::dot, Real>(matrix + row * in_length, in[i], in_length);
    }
    return;
  }
  constexpr int kRowsAtOnce = 4;
  for (Real* vector : out) std::fill_n(vector, out_length, 0);
  for (std::ptrdiff_t row = 0; row < in_length;) {
    const bool has_several = row + kRowsAtOnce <= in_length;
    for (std::size_t i = 0; i < in.size(); ++i) {
      has_several ? add_rows<kRowsAtOnce>(matrix + row * out_length, out_length, in[i] + row, out[i])
                  : add_rows<1>(matrix + row * out_length, out_length, in[i] + row, out[i]);
    }
    row += has_several ? kRowsAtOnce : 1;
  }
}

template <class Real>
void divide_lanes(Real* values, std::ptrdiff_t count, Real divisor) {
  // The same bits, for a power of two.
  const bool has_exact_reciprocal = std::has_single_bit(static_cast<u32>(divisor));
  const Real reciprocal = 1 / divisor;
  for (std::ptrdiff_t i = 0; i < count; ++i)
    values[i] = has_exact_reciprocal ? values[i] * reciprocal : values[i] / divisor;
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
