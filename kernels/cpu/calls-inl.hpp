// One operation of the model over many lanes.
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

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
