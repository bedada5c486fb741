// The two ways in which the interpreter computes: chains in registers, and calls over tiles.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// The output may be one of the operands.
template <Op kOp, class Real>
void apply_to_lanes(Real* out, const Real* a, const Real* b, const Real* c, int count) {
  JOSTLE_VECTORISE
  for (int i = 0; i < count; ++i) {
    out[i] = model::apply<kOp, Real>(a[i], model::operand_count(kOp) > 1 ? b[i] : 0,
                                     model::operand_count(kOp) > 2 ? c[i] : 0);
  }
}

template <class Real>
void apply(Op op, Real* out, const Real* a, const Real* b, const Real* c, int count) {
  static constexpr auto kFunctions = []<std::size_t... kOps>(std::index_sequence<kOps...>) {
    return std::array{&apply_to_lanes<static_cast<Op>(kOps), Real>...};
  }(std::make_index_sequence<model::kOperationCount>{});
  kFunctions[static_cast<std::size_t>(op)](out, a, b, c, count);
}

/// The address behind each Base.
class Bases {
 public:
  void set(Base base, const void* address) {
    addresses_[static_cast<std::size_t>(base)] = static_cast<const char*>(address);
  }
  template <class Real>
  [[nodiscard]] Real* find(Operand operand) const {
    // Only tiles are ever written, and those are not const.
    return reinterpret_cast<Real*>(const_cast<char*>(addresses_[static_cast<std::size_t>(operand.base)]) +
                                   operand.offset);
  }

 private:
  std::array<const char*, kBaseCount> addresses_{};
};

template <class Real>
class Accumulator {
 public:
  using Tag = hn::ScalableTag<Real>;
  using Vector = hn::Vec<Tag>;
  static constexpr int kLanes = hn::MaxLanes(Tag{});
  /// Half of the registers. Where that is less than a tile, a chain makes several passes.
  static constexpr int kVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 16 : 8;

  /// Returns true if this is a stop test that some lane meets, and then sets those lanes of `hits` to 1.
  template <std::size_t kForm>
  HWY_INLINE bool execute(const Instruction& instruction, const Bases& bases, int first_lane, Real* hits) {
    constexpr Form kThis = kForms[kForm];
    const Input<kThis, 0> a(instruction, bases, first_lane);
    const Input<kThis, 1> b(instruction, bases, first_lane);
    const Input<kThis, 2> c(instruction, bases, first_lane);
    if constexpr (kThis.op >= Op::less && kThis.op <= Op::not_equal) {
      auto any = compare<kThis.op>(a.at(0, held_), b.at(0, held_));
      JOSTLE_UNROLL
      for (int i = 1; i < kVectors; ++i) any = Or(any, compare<kThis.op>(a.at(i, held_), b.at(i, held_)));
      if (HWY_LIKELY(AllFalse(Tag{}, any))) return false;
      JOSTLE_UNROLL
      for (int i = 0; i < kVectors; ++i) {
        Store(IfThenElseZero(compare<kThis.op>(a.at(i, held_), b.at(i, held_)), Set(Tag{}, 1)), Tag{},
              hits + first_lane + i * kLanes);
      }
      return true;
    } else {
      JOSTLE_UNROLL
      for (int i = 0; i < kVectors; ++i) {
        if constexpr (kThis.op == kStore) {
          Store(held_[i], Tag{}, a.address + i * kLanes);
        } else {
          held_[i] = compute<kThis.op>(a.at(i, held_), b.at(i, held_), c.at(i, held_));
        }
      }
      return false;
    }
  }

 private:
  template <Form kForm, std::size_t kPosition>
  struct Input {
    static constexpr Source kSource = kForm.sources[kPosition];
    static constexpr auto kOperand =
        kPosition - std::count(kForm.sources.begin(), kForm.sources.begin() + kPosition, Source::accumulator);

    HWY_INLINE Input(const Instruction& instruction, const Bases& bases, int first_lane) {
      if constexpr (kSource == Source::tile) address = bases.find<Real>(instruction.operands[kOperand]) + first_lane;
      if constexpr (kSource == Source::scalar) scalar = Set(Tag{}, *bases.find<Real>(instruction.operands[kOperand]));
    }
    HWY_INLINE Vector at(int i, const Vector* held) const {
      if constexpr (kSource == Source::tile) return Load(Tag{}, address + i * kLanes);
      return kSource == Source::accumulator ? held[i] : scalar;
    }

    Real* address = nullptr;
    Vector scalar = Zero(Tag{});
  };

  /// Only operations that IEEE 754 fixes, so these are model::apply's bits.
  template <Op kOp>
  static HWY_INLINE Vector compute(Vector a, Vector b, Vector c) {
    if constexpr (kOp == kLoad) return a;
    if constexpr (kOp == Op::neg) return Neg(a);
    if constexpr (kOp == Op::add) return Add(a, b);
    if constexpr (kOp == Op::sub) return Sub(a, b);
    if constexpr (kOp == Op::mul) return Mul(a, b);
    if constexpr (kOp == Op::div) return Div(a, b);
#if HWY_TARGET == HWY_SCALAR
    // This target's MulAdd rounds twice, and its Sqrt and Abs are no better than the model's.
    if constexpr (kOp == Op::fma || kOp == Op::sqrt || kOp == Op::abs) {
      return Set(Tag{}, model::apply<kOp>(GetLane(a), GetLane(b), GetLane(c)));
    }
#else
    static_assert(HWY_NATIVE_FMA);
    if constexpr (kOp == Op::abs) return Abs(a);
    if constexpr (kOp == Op::sqrt) return Sqrt(a);
    if constexpr (kOp == Op::fma) return MulAdd(a, b, c);
#endif
  }

  template <Op kOp>
  static HWY_INLINE auto compare(Vector a, Vector b) {
    if constexpr (kOp == Op::less) return Lt(a, b);
    if constexpr (kOp == Op::less_equal) return Le(a, b);
    // Highway's Ne is false for NaN on some targets.
    if constexpr (kOp == Op::not_equal) return Not(Eq(a, b));
  }

  Vector held_[kVectors]{};
};

#define JOSTLE_FORM(n) \
  case (n): stopping |= accumulator.template execute<(n)>(instruction, bases, lane, hits); break;
#define JOSTLE_SIX_FORMS(n) \
  JOSTLE_FORM(n)            \
  JOSTLE_FORM((n) + 1) JOSTLE_FORM((n) + 2) JOSTLE_FORM((n) + 3) JOSTLE_FORM((n) + 4) JOSTLE_FORM((n) + 5)

/// One switch, rather than a table of functions, is what lets the accumulator stay in registers.
template <class Real>
HWY_INLINE bool run_chain(std::span<const Instruction> chain, const Bases& bases, Real* hits) {
  static_assert(kForms.size() == 36);
  bool stopping = false;
  for (int lane = 0; lane < kWidth<Real>; lane += Accumulator<Real>::kVectors * Accumulator<Real>::kLanes) {
    Accumulator<Real> accumulator;
    for (const Instruction& instruction : chain) {
      switch (instruction.form) {
        JOSTLE_SIX_FORMS(0)
        JOSTLE_SIX_FORMS(6)
        JOSTLE_SIX_FORMS(12)
        JOSTLE_SIX_FORMS(18)
        JOSTLE_SIX_FORMS(24)
        JOSTLE_SIX_FORMS(30)
        default: __builtin_unreachable();
      }
    }
  }
  return stopping;
}

#undef JOSTLE_SIX_FORMS
#undef JOSTLE_FORM

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
