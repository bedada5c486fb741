// A chain is straight code for one vector of trajectories, in the operations that SIMD units have.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "host/backends/cpu/compiler/frame.hpp"
#include "host/expression/tape.hpp"

namespace jostle::cpu {

enum class InstructionSet : std::uint8_t { none, avx2, avx512 };

enum class Opcode : std::uint8_t {
  load,
  move,
  // Those that give no value
  store,
  add_to_sum,
  /// Of one mask or, on AVX-512, of either of two.
  test_exit,
  // Those whose two inputs commute
  add,
  mul,
  bit_and,
  bit_or,
  bit_xor,
  both,
  either,
  // The others
  sub,
  div,
  sqrt,
  floor,
  rint,
  /// The second input, unless the first is strictly smaller, or larger.
  smaller,
  larger,
  /// The bits of the second input that the first has not.
  bit_and_not,
  fma,
  compare,
  /// A mask, and what it lets through. The other lanes are 0.
  keep,
  /// A mask, the value without it, and the value with it.
  blend,
  /// A value, a mask, and two more: under the mask, (value & third) | fourth. AVX-512 alone has it.
  and_or_where,
};

/// The numbers are those of x86. `not_equal` holds for NaN, and `less_or_greater` does not.
enum class Predicate : std::uint8_t {
  equal = 0,
  less = 1,
  less_equal = 2,
  unordered = 3,
  not_equal = 4,
  equal_or_unordered = 8,
  less_or_greater = 12,
};

struct Instruction {
  Opcode opcode = Opcode::load;
  /// Earlier instructions.
  std::vector<int> in{};
  /// Of a load, a store or a sum.
  Operand place{};
  Predicate predicate = Predicate::equal;
  bool negates_product = false, negates_addend = false;
  int exit = 0;

  [[nodiscard]] bool gives_value() const { return opcode < Opcode::store || opcode > Opcode::test_exit; }
  [[nodiscard]] bool gives_mask() const {
    return opcode == Opcode::compare || opcode == Opcode::both || opcode == Opcode::either;
  }
  [[nodiscard]] bool commutes() const { return opcode >= Opcode::add && opcode <= Opcode::either; }
};

/// What is known of a scalar. Code that counts on no more than this serves studies that differ in their numbers.
enum class Known : std::uint8_t { nothing, neither_zero_nor_nan, one };
Known what_is_known_of(double number, int real_bytes);

/// The numbers behind Base::fixed: the shared values, and then the literals.
class FixedNumbers {
 public:
  FixedNumbers(std::vector<Known> shared, int real_bytes) : shared_(std::move(shared)), real_bytes_(real_bytes) {}

  Operand literal(double number);
  [[nodiscard]] Known known_of(Operand place) const;
  [[nodiscard]] const std::vector<double>& literals() const { return literals_; }
  [[nodiscard]] int real_bytes() const { return real_bytes_; }

 private:
  std::vector<Known> shared_;
  int real_bytes_;
  std::vector<double> literals_;
  std::map<model::u64, int> index_of_bits_;
};

/// Each operation gives the bits of model::apply, but for the sign and the payload of a NaN.
class ChainBuilder {
 public:
  ChainBuilder(FixedNumbers& fixed, InstructionSet instructions) : fixed_(fixed), instructions_(instructions) {}

  static bool can_compute(Op op);

  int load(Operand place);
  int compute(Op op, std::array<int, 3> operands);
  void store(int value, Operand tile) { add({Opcode::store, {as_number(value)}, tile}); }
  void add_to_sum(int value, Operand tile) { add({Opcode::add_to_sum, {as_number(value)}, tile}); }
  void test_exit(int value, int exit);

  /// Without what nothing needs.
  std::vector<Instruction> finish() &&;

 private:
  int add(const Instruction& instruction);
  int add(Opcode opcode, std::same_as<int> auto... in) { return add({opcode, {in...}}); }
  int literal(double number) { return load(fixed_.literal(number)); }
  int compare(Predicate predicate, int a, int b) { return add({Opcode::compare, {a, b}, {}, predicate}); }
  /// A comparison stays a mask until it is needed as 0 or 1.
  int as_number(int value);
  int as_mask(int value);
  [[nodiscard]] Known known_of(int value) const;
  [[nodiscard]] bool is_negation(int value) const { return code_[value].opcode == Opcode::bit_xor; }

  int compute_on_numbers(Op op, int a, int b, int c);
  int fma(int a, int b, int c);
  int extreme(Opcode opcode, int a, int b);
  int sign(int a);
  int compare_unless_nan(Predicate predicate, int a, int b);

  FixedNumbers& fixed_;
  InstructionSet instructions_;
  std::vector<Instruction> code_;
  std::map<Operand, int> loads_;
};

}  // namespace jostle::cpu
