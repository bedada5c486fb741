#include "host/backends/cpu/compiler/chain.hpp"

#include <algorithm>
#include <stdexcept>

namespace jostle::cpu {
namespace {

constexpr double kSignBit = -0.0;

}  // namespace

Known what_is_known_of(double number, int real_bytes) {
  const double rounded = real_bytes == sizeof(float) ? static_cast<float>(number) : number;
  if (rounded == 1) return Known::one;
  return rounded == 0 || math::is_nan(rounded) ? Known::nothing : Known::neither_zero_nor_nan;
}

Operand FixedNumbers::literal(double number) {
  const auto [entry, is_new] = index_of_bits_.emplace(model::bits_as<model::u64>(number), literals_.size());
  if (is_new) literals_.push_back(number);
  return {Base::fixed, (static_cast<int>(shared_.size()) + entry->second) * real_bytes_};
}

Known FixedNumbers::known_of(Operand place) const {
  if (place.base != Base::fixed) return Known::nothing;
  const std::size_t index = place.offset / real_bytes_;
  return index < shared_.size() ? shared_[index] : what_is_known_of(literals_[index - shared_.size()], real_bytes_);
}

bool ChainBuilder::can_compute(Op op) { return op <= Op::rint || (op >= Op::add && op <= Op::max) || op >= Op::less; }

int ChainBuilder::load(Operand place) {
  const auto [entry, is_new] = loads_.emplace(place, code_.size());
  if (is_new) add({.opcode = Opcode::load, .place = place});
  return entry->second;
}

int ChainBuilder::compute(Op op, std::array<int, 3> operands) {
  const auto [a, b, c] = operands;
  if ((op == Op::min || op == Op::max) && code_[a].gives_mask() && code_[b].gives_mask())
    return add(op == Op::min ? Opcode::both : Opcode::either, a, b);
  if (op == Op::select) return add({Opcode::blend, {as_mask(a), as_number(c), as_number(b)}});
  for (int& operand : std::span(operands).first(model::operand_count(op))) operand = as_number(operand);
  return compute_on_numbers(op, operands[0], operands[1], operands[2]);
}

void ChainBuilder::test_exit(int value, int exit) {
  const bool tests_two = instructions_ == InstructionSet::avx512 && code_[value].opcode == Opcode::either;
  add({.opcode = Opcode::test_exit, .in = tests_two ? code_[value].in : std::vector{as_mask(value)}, .exit = exit});
}

int ChainBuilder::compute_on_numbers(Op op, int a, int b, int c) {
  switch (op) {
    case Op::neg: return is_negation(a) ? code_[a].in[0] : add(Opcode::bit_xor, a, literal(kSignBit));
    case Op::abs: return add(Opcode::bit_and_not, literal(kSignBit), a);
    case Op::sign: return sign(a);
    case Op::sqrt: return add(Opcode::sqrt, a);
    case Op::floor: return add(Opcode::floor, a);
    case Op::rint: return add(Opcode::rint, a);
    case Op::add: return add(Opcode::add, a, b);
    case Op::sub: return add(Opcode::sub, a, b);
    case Op::mul: return known_of(a) == Known::one ? b : (known_of(b) == Known::one ? a : add(Opcode::mul, a, b));
    case Op::div: return add(Opcode::div, a, b);
    case Op::min: return extreme(Opcode::smaller, a, b);
    case Op::max: return extreme(Opcode::larger, a, b);
    case Op::less: return compare(Predicate::less, a, b);
    case Op::less_equal: return compare(Predicate::less_equal, a, b);
    case Op::equal: return compare(Predicate::equal, a, b);
    case Op::not_equal: return compare(Predicate::not_equal, a, b);
    case Op::less_or_nan: return compare_unless_nan(Predicate::less, a, b);
    case Op::less_equal_or_nan: return compare_unless_nan(Predicate::less_equal, a, b);
    case Op::equal_or_nan: return compare_unless_nan(Predicate::equal, a, b);
    case Op::fma: return fma(a, b, c);
    default: throw std::logic_error("a chain was given an operation that needs a call");
  }
}

/// Adders are units of their own on many processors, and are the less busy ones.
int ChainBuilder::fma(int a, int b, int c) {
  if (known_of(a) == Known::one) return add(Opcode::add, b, c);
  if (known_of(b) == Known::one) return add(Opcode::add, a, c);
  const auto unsigned_part = [&](int value) { return is_negation(value) ? code_[value].in[0] : value; };
  return add({.opcode = Opcode::fma,
              .in = {unsigned_part(a), unsigned_part(b), unsigned_part(c)},
              .negates_product = is_negation(a) != is_negation(b),
              .negates_addend = is_negation(c)});
}

/// The model's min and max are those of x86, except that they pass on a NaN in the first place.
int ChainBuilder::extreme(Opcode opcode, int a, int b) {
  if (known_of(a) != Known::nothing) return add(opcode, a, b);
  if (known_of(b) != Known::nothing) return add(opcode, b, a);
  return add({Opcode::blend, {compare(Predicate::unordered, a, a), add(opcode, a, b), a}});
}

int ChainBuilder::sign(int a) {
  if (instructions_ == InstructionSet::avx512) {
    const int is_unit = compare(Predicate::less_or_greater, a, literal(0));
    return add(Opcode::and_or_where, a, is_unit, literal(kSignBit), literal(1));
  }
  // Here a mask is a vector. A blend would take a multiplier's turn.
  const int stays = compare(Predicate::equal_or_unordered, a, literal(0));
  const int kept = add(Opcode::bit_and, add(Opcode::bit_or, stays, literal(kSignBit)), a);
  return add(Opcode::bit_or, kept, add(Opcode::bit_and_not, stays, literal(1)));
}

int ChainBuilder::compare_unless_nan(Predicate predicate, int a, int b) {
  const int truth = as_number(compare(predicate, a, b));
  return add({Opcode::blend, {compare(Predicate::unordered, a, b), truth, literal(math::not_a_number<double>())}});
}

int ChainBuilder::add(const Instruction& instruction) {
  code_.push_back(instruction);
  return static_cast<int>(code_.size()) - 1;
}

int ChainBuilder::as_number(int value) {
  return code_[value].gives_mask() ? add(Opcode::keep, value, literal(1)) : value;
}

int ChainBuilder::as_mask(int value) {
  return code_[value].gives_mask() ? value : compare(Predicate::not_equal, value, literal(0));
}

Known ChainBuilder::known_of(int value) const {
  return code_[value].opcode == Opcode::load ? fixed_.known_of(code_[value].place) : Known::nothing;
}

std::vector<Instruction> ChainBuilder::finish() && {
  std::vector<bool> is_needed(code_.size());
  for (auto id = std::ssize(code_) - 1; id >= 0; --id) {
    if (!code_[id].gives_value()) is_needed[id] = true;
    for (const int input : code_[id].in) is_needed[input] = is_needed[input] || is_needed[id];
  }
  std::vector<Instruction> kept;
  std::vector<int> new_id(code_.size());
  for (std::size_t id = 0; id < code_.size(); ++id) {
    if (!is_needed[id]) continue;
    new_id[id] = static_cast<int>(kept.size());
    for (int& input : kept.emplace_back(code_[id]).in) input = new_id[input];
  }
  return kept;
}

}  // namespace jostle::cpu
