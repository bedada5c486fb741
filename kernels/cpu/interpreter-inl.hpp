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

template <class Real>
class Accumulator {
 public:
  using Tag = hn::ScalableTag<Real>;
  using Vector = hn::Vec<Tag>;
  static constexpr int kLanes = hn::MaxLanes(Tag{});
  /// Half of the registers. Where that is less than a tile, a chain makes several passes.
  static constexpr int kVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 16 : 8;

  /// Returns true if the phrase ends in a stop test that some lane meets, and then sets those lanes of `hits` to 1.
  template <std::size_t kPhrase, std::size_t... kSteps>
  HWY_INLINE bool execute(const Instruction* first, int first_lane, Real* hits,
                          std::index_sequence<kSteps...> /*steps*/) {
    return execute(hits + first_lane, Step<kForms[kPhrases[kPhrase].forms[kSteps]]>(first[kSteps], first_lane)...);
  }

 private:
  template <class... Steps>
  HWY_INLINE bool execute(Real* hits, const Steps&... steps) {
    JOSTLE_UNROLL
    for (int i = 0; i < kVectors; ++i) (steps.run(i, held_[i]), ...);
    return (steps.test(held_, hits) || ...);
  }

  template <Form kForm, std::size_t kPosition>
  struct Input {
    static constexpr Source kSource = kForm.sources[kPosition];
    static constexpr auto kOperand =
        kPosition - std::count(kForm.sources.begin(), kForm.sources.begin() + kPosition, Source::accumulator);

    HWY_INLINE Input(const Instruction& instruction, int first_lane) {
      if constexpr (kSource == Source::tile) address = address_of<Real>(instruction.operands[kOperand]) + first_lane;
      if constexpr (kSource == Source::floats) floats = address_of<float>(instruction.operands[kOperand]) + first_lane;
      if constexpr (kSource == Source::scalar) scalar = Set(Tag{}, *address_of<Real>(instruction.operands[kOperand]));
    }
    [[nodiscard]] HWY_INLINE Vector at(int i, Vector held) const {
      if constexpr (kSource == Source::tile) return Load(Tag{}, address + i * kLanes);
      if constexpr (kSource == Source::floats) return load_floats<Real>(floats + i * kLanes);
      return kSource == Source::accumulator ? held : scalar;
    }

    Real* address = nullptr;
    const float* floats = nullptr;
    Vector scalar = Zero(Tag{});
  };

  template <Form kForm>
  struct Step {
    HWY_INLINE Step(const Instruction& instruction, int first_lane)
        : a(instruction, first_lane), b(instruction, first_lane), c(instruction, first_lane) {}

    HWY_INLINE void run(int i, Vector& held) const {
      if constexpr (kForm.op == kStore) {
        Store(held, Tag{}, a.address + i * kLanes);
      } else if constexpr (kForm.op == kLoad) {
        held = a.at(i, a.scalar);
      } else if constexpr (!is_stop_test(kForm.op)) {
        held = compute<kForm.op>(a.at(i, held), b.at(i, held), c.at(i, held));
      }
    }

    HWY_INLINE bool test([[maybe_unused]] const Vector* held, [[maybe_unused]] Real* hits) const {
      if constexpr (is_stop_test(kForm.op)) {
        const auto holds = [&](int i)
                               JOSTLE_INLINE_LAMBDA { return compare<kForm.op>(a.at(i, held[i]), b.at(i, held[i])); };
        if (HWY_LIKELY(AllFalse(Tag{}, any_of<kVectors>(holds, 0)))) return false;
        JOSTLE_UNROLL
        for (int i = 0; i < kVectors; ++i) Store(IfThenElseZero(holds(i), Set(Tag{}, 1)), Tag{}, hits + i * kLanes);
      }
      return is_stop_test(kForm.op);
    }

    Input<kForm, 0> a;
    Input<kForm, 1> b;
    Input<kForm, 2> c;
  };

  template <int kCount>
  static HWY_INLINE hn::Mask<Tag> any_of(const auto& holds, int first) {
    if constexpr (kCount == 1) {
      return holds(first);
    } else {
      return Or(any_of<kCount / 2>(holds, first), any_of<kCount / 2>(holds, first + kCount / 2));
    }
  }

  /// Only operations that IEEE 754 fixes, so these are model::apply's bits.
  template <Op kOp>
  static HWY_INLINE Vector compute(Vector a, Vector b, Vector c) {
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

  /// Every chain begins with a load, but left undefined these would be saved and restored around each chain.
  Vector held_[kVectors]{};
};

#define JOSTLE_PHRASE(n)                                                                                             \
  case (n):                                                                                                          \
    stopping |= accumulator.template execute<(n)>(next, lane, hits, std::make_index_sequence<kPhrases[n].length>{}); \
    next += kPhrases[n].length;                                                                                      \
    break;
#define JOSTLE_3_PHRASES(n) JOSTLE_PHRASE(n) JOSTLE_PHRASE((n) + 1) JOSTLE_PHRASE((n) + 2)
#define JOSTLE_9_PHRASES(n) JOSTLE_3_PHRASES(n) JOSTLE_3_PHRASES((n) + 3) JOSTLE_3_PHRASES((n) + 6)
#define JOSTLE_27_PHRASES(n) JOSTLE_9_PHRASES(n) JOSTLE_9_PHRASES((n) + 9) JOSTLE_9_PHRASES((n) + 18)

/// One switch, rather than a table of functions, is what lets the accumulator stay in registers.
template <class Real>
HWY_INLINE bool run_chain(const std::vector<Instruction>& chain, Real* hits) {
  static_assert(kPhrases.size() == 61);
  bool stopping = false;
  const Instruction* const end = chain.data() + chain.size();
  for (int lane = 0; lane < kWidth<Real>; lane += Accumulator<Real>::kVectors * Accumulator<Real>::kLanes) {
    Accumulator<Real> accumulator;
    for (const Instruction* next = chain.data(); next != end;) {
      switch (next->phrase) {
        JOSTLE_27_PHRASES(0)
        JOSTLE_27_PHRASES(27)
        JOSTLE_3_PHRASES(54)
        JOSTLE_3_PHRASES(57)
        JOSTLE_PHRASE(60)
        default: __builtin_unreachable();
      }
    }
  }
  return stopping;
}

#undef JOSTLE_27_PHRASES
#undef JOSTLE_9_PHRASES
#undef JOSTLE_3_PHRASES
#undef JOSTLE_PHRASE

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
