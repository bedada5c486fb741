// Momentum on a quadratic, the default study, as compiled code. It keeps the state in registers for a block of ticks,
// which the interpreter cannot. Any loss whose gradient is a number times x gets here.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
struct Quadratic {
  Real curvature, noise, beta, minus_lr;

  /// From the chain that TileProgram::is_quadratic describes.
  explicit Quadratic(const std::vector<Instruction>& chain)
      : curvature(scalar(chain[1])), noise(scalar(chain[2])), beta(scalar(chain[3])), minus_lr(scalar(chain[5])) {}

  static Real scalar(const Instruction& instruction) { return *address_of<Real>(instruction.operands[0]); }
};

/// With kRecorded, x and v are reduced before each update, and their eight nodes go to `nodes`.
template <bool kRecorded, class Real>
HWY_INLINE void run_quadratic_block(Quadratic<Real> q, Tile<Real>* state, const Tile<Real>* noise,
                                    TileReducer<Real>& reducer, Moments64* nodes) {
  constexpr int kPartRows = TileReducer<Real>::kPartRows;
  constexpr int kLanes = hn::MaxLanes(hn::ScalableTag<Real>{});
  const int first_tile = kRecorded ? reducer.reserve(2 * model::kStepsPerBlock, true, nodes) : 0;
  JOSTLE_NO_UNROLL
  for (std::ptrdiff_t part = 0; part < kRows / kPartRows; ++part) {
    // Widened by hand: with floats in the loop below, g++ would use vectors of half the width.
    constexpr int kPartSize = kPartRows * kColumns<Real>;
    alignas(64) Real z[model::kStepsPerBlock][kPartSize];
    JOSTLE_UNROLL
    for (int tick = 0; tick < model::kStepsPerBlock; ++tick) {
      const float* normals = reinterpret_cast<const float*>(noise[tick].at) + part * kPartSize;
      JOSTLE_UNROLL
      for (int i = 0; i < kPartSize; i += kLanes)
        Store(load_floats<Real>(normals + i), hn::ScalableTag<Real>{}, z[tick] + i);
    }
    JOSTLE_VECTORISE
    for (std::ptrdiff_t column = 0; column < kColumns<Real>; ++column) {
      const auto at = [&](int row) JOSTLE_INLINE_LAMBDA { return (part * kPartRows + row) * kColumns<Real> + column; };
      Real x[kPartRows];
      Real v[kPartRows];
      JOSTLE_UNROLL
      for (int row = 0; row < kPartRows; ++row) {
        x[row] = state[0].at[at(row)];
        v[row] = state[1].at[at(row)];
      }
      JOSTLE_UNROLL
      for (int tick = 0; tick < model::kStepsPerBlock; ++tick) {
        if constexpr (kRecorded) {
          reducer.set_part(first_tile + 2 * tick, part, column, model::full_tree<kPartRows>(x));
          reducer.set_part(first_tile + 2 * tick + 1, part, column, model::full_tree<kPartRows>(v));
        }
        JOSTLE_UNROLL
        for (int row = 0; row < kPartRows; ++row) {
          const Real draw = z[tick][row * kColumns<Real> + column];
          v[row] = math::fma(q.beta, v[row], math::fma(q.noise, draw, q.curvature * x[row]));
          x[row] = math::fma(q.minus_lr, v[row], x[row]);
        }
      }
      JOSTLE_UNROLL
      for (int row = 0; row < kPartRows; ++row) {
        state[0].at[at(row)] = x[row];
        state[1].at[at(row)] = v[row];
      }
    }
  }
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
