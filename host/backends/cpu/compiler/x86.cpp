// Chains as AVX2 or AVX-512, for the System V calling convention.
#include <xbyak/xbyak.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <ranges>

#include "host/backends/cpu/compiler/machine_code.hpp"
#include "host/backends/cpu/compiler/registers.hpp"

namespace jostle::cpu {
namespace {

using Xbyak::Label;
using Xbyak::Reg64;
using Xbyak::Xmm;
using Source = const Xbyak::Operand&;

constexpr std::size_t kJumpBytes = 6, kTestBytes = 2, kLongestCompareBytes = 7;

class Assembler : public Xbyak::CodeGenerator {
 public:
  Assembler(InstructionSet instructions, int real_bytes)
      : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow),
        wide_(instructions == InstructionSet::avx512),
        single_(real_bytes == sizeof(float)),
        // k0 cannot mask an operation.
        file_(wide_ ? RegisterFile{64, real_bytes, 32, 7} : RegisterFile{32, real_bytes, 16, 0}) {
    setDefaultJmpNEAR(true);
  }

  [[nodiscard]] const RegisterFile& registers() const { return file_; }

  /// Returns where it starts.
  std::size_t add_function(const PlacedChain& chain, const ChainLoop& loop) {
    const std::size_t entry = getSize();
    const std::vector<Base> bases = bases_in(chain);
    Label pass;
    Label vectors;
    Label done;
    mov(lane_.cvt32(), field(dword, offsetof(Frame, first_lane)));
    for (const Base base : bases) {
      if (must_be_restored(base)) push(pointer(base));
      mov(pointer(base), field(qword, offset_of(base)));
      if (bytes_per_lane(base) > 0) lea(pointer(base), ptr[pointer(base) + lane_ * bytes_per_lane(base)]);
    }
    load_resident(chain, false);
    L(pass);
    load_resident(chain, true);
    L(vectors);
    for (const PlacedInstruction& instruction : chain.body) emit(instruction);
    const int lanes = chain.ways * lanes_per_vector();
    const int tile_lanes = kTileBytes / file_.real_bytes;
    for (const Base base : bases) advance(base, lanes * bytes_per_lane(base));
    add(lane_, lanes);
    pad_before_branch(kLongestCompareBytes);
    cmp(lane_, tile_lanes);
    jne(vectors);
    xor_(lane_, lane_);
    for (const Base base : bases) {
      const int to_next_tick =
          base == Base::noise || base == Base::floats ? loop.noise_bytes : (base == Base::timed ? loop.timed_bytes : 0);
      advance(base, to_next_tick - tile_lanes * bytes_per_lane(base));
    }
    dec(field(qword, offsetof(Frame, passes)));
    pad_before_branch(0);
    jnz(pass);
    xor_(eax, eax);
    L(done);
    for (const Base base : std::views::reverse(bases)) {
      if (must_be_restored(base)) pop(pointer(base));
    }
    vzeroupper();
    ret();
    for (; !exits_.empty(); exits_.pop_front()) emit_exit(exits_.front(), done);
    return entry;
  }

  /// The same for a chain over long vectors. Each pass takes the next pointer of each table.
  std::size_t add_function_over_entries(const PlacedChain& chain) {
    const std::size_t entry = getSize();
    const std::array saved{rbx, rbp, r12, r13, r14, r15};
    Label pass;
    Label vectors;
    for (const Reg64& held : saved) push(held);
    for (const Base base : {Base::spill, Base::fixed}) mov(pointer(base), field(qword, offset_of(base)));
    mov(tables_, field(qword, offset_of(Base::entries)));
    table_registers_.clear();
    load_resident(chain, false);
    L(pass);
    load_resident(chain, true);
    std::vector spare{rsi, rdx, rbx, r9, r10, r12, r13, r14, r15};
    for (const PlacedInstruction& instruction : chain.body) {
      const int table = instruction.place.table;
      if (table < 0 || spare.empty() || !table_registers_.emplace(table, spare.back()).second) continue;
      mov(spare.back(), table_entry(table));
      spare.pop_back();
    }
    xor_(lane_, lane_);
    L(vectors);
    for (const PlacedInstruction& instruction : chain.body) emit(instruction);
    add(lane_, chain.ways * lanes_per_vector());
    pad_before_branch(kLongestCompareBytes);
    cmp(lane_, field(qword, offsetof(Frame, lanes)));
    jb(vectors);
    add(tables_, sizeof(void*));
    dec(field(qword, offsetof(Frame, passes)));
    pad_before_branch(0);
    jnz(pass);
    xor_(eax, eax);
    for (const Reg64& held : std::views::reverse(saved)) pop(held);
    vzeroupper();
    ret();
    return entry;
  }

 private:
  /// A test that some lane has met. Its code is out of the way, after the function's end.
  struct Exit {
    PlacedInstruction test;
    Label met{}, resume{};
  };

  static std::vector<Base> bases_in(const PlacedChain& chain) {
    std::vector<Base> bases;
    for (const auto* code : {&chain.resident_loads, &chain.body}) {
      for (const PlacedInstruction& instruction : *code) {
        const bool has_place = instruction.opcode == Opcode::load || instruction.opcode == Opcode::store ||
                               instruction.opcode == Opcode::add_to_sum ||
                               std::ranges::count(instruction.in, PlacedInstruction::kMemory) > 0;
        if (has_place && std::ranges::count(bases, instruction.place.base) == 0)
          bases.push_back(instruction.place.base);
      }
    }
    return bases;
  }

  /// rax, rcx and rdx are left for exits.
  [[nodiscard]] Reg64 pointer(Base base) const {
    return std::array{rsi, rbx, r9, r10, r15, r14, rax, rax, rbp, r11, r12, r13}.at(static_cast<std::size_t>(base));
  }
  static std::size_t offset_of(Base base) {
    return offsetof(Frame, bases) + static_cast<std::size_t>(base) * sizeof(void*);
  }
  [[nodiscard]] Xbyak::Address table_entry(int table) const {
    return qword[tables_ + sizeof(void*) * kPointerTableStride * table];
  }
  [[nodiscard]] bool must_be_restored(Base base) const {
    return pointer(base) == rbx || pointer(base) == rbp || pointer(base).getIdx() >= r12.getIdx();
  }
  [[nodiscard]] int bytes_per_lane(Base base) const { return cpu::bytes_per_lane(base, file_.real_bytes); }
  [[nodiscard]] int lanes_per_vector() const { return file_.vector_bytes / file_.real_bytes; }
  [[nodiscard]] Xbyak::Address field(const Xbyak::AddressFrame& size, std::size_t offset) const {
    return size[frame_ + offset];
  }
  /// It may emit a load of rax, which the next instruction must use.
  Xbyak::Address memory(Operand place, int further = 0) {
    if (place.table < 0) return ptr[pointer(place.base) + place.offset + further];
    const bool has_register = table_registers_.contains(place.table);
    if (!has_register) mov(rax, table_entry(place.table));
    const Reg64 first = has_register ? table_registers_.at(place.table) : rax;
    return place.is_scalar() ? ptr[first] : ptr[first + lane_ * bytes_per_lane(place.base) + place.offset];
  }
  [[nodiscard]] Xbyak::Ymm vector(int number) const { return wide_ ? Xbyak::Zmm(number) : Xbyak::Ymm(number); }
  [[nodiscard]] bool is_opmask(int number) const { return number >= file_.vectors; }
  [[nodiscard]] Xbyak::Opmask opmask(int number) const { return Xbyak::Opmask(number - file_.vectors + 1); }

  /// Skylake and its kin decode a jump afresh each time if it, with the instruction that is fused to it, reaches the
  /// end of 32 aligned bytes.
  void pad_before_branch(std::size_t fused_bytes) {
    const std::size_t room = 32 - getSize() % 32;
    if (room <= fused_bytes + kJumpBytes) nop(room);
  }

  void advance(Base base, int bytes) {
    if (bytes != 0) add(pointer(base), bytes);
  }

  void load_resident(const PlacedChain& chain, bool of_one_pass) {
    for (const PlacedInstruction& load : chain.resident_loads) {
      if ((load.place.base >= Base::timed) == of_one_pass) emit_load(load.out, load.place);
    }
  }

  void emit(const PlacedInstruction& instruction) {
    const std::vector<int>& in = instruction.in;
    const int out = instruction.out;
    switch (instruction.opcode) {
      case Opcode::load: return emit_load(out, instruction.place);
      case Opcode::move: return vmovaps(vector(out), vector(in[0]));
      case Opcode::store:
        return is_opmask(in[0]) ? kmovw(memory(instruction.place), opmask(in[0]))
                                : vmovups(memory(instruction.place), vector(in[0]));
      case Opcode::add_to_sum: return emit_sum(instruction.place, vector(in[0]), vector(out));
      case Opcode::test_exit: return emit_test(instruction);
      case Opcode::fma: return emit_fma(instruction);
      case Opcode::both:
        return wide_ ? kandw(opmask(out), opmask(in[0]), opmask(in[1]))
                     : vandps(vector(out), vector(in[0]), vector(in[1]));
      case Opcode::either:
        return wide_ ? korw(opmask(out), opmask(in[0]), opmask(in[1]))
                     : vorps(vector(out), vector(in[0]), vector(in[1]));
      default:
        const int last = instruction.in.back();
        if (last == PlacedInstruction::kMemory) return emit_with_last_input(instruction, memory(instruction.place));
        return emit_with_last_input(instruction, vector(last));
    }
  }

  void emit_load(int out, Operand place) {
    if (is_opmask(out)) return kmovw(opmask(out), memory(place));
    if (place.is_widened()) return vcvtps2pd(vector(out), memory(place));
    if (!place.is_scalar()) return vmovups(vector(out), memory(place));
    single_ ? vbroadcastss(vector(out), memory(place)) : vbroadcastsd(vector(out), memory(place));
  }

  void emit_with_last_input(const PlacedInstruction& instruction, Source last) {
    const int first = instruction.in[0];
    switch (instruction.opcode) {
      case Opcode::compare: return emit_compare(instruction, last);
      case Opcode::keep: return emit_keep(vector(instruction.out), first, last);
      case Opcode::blend: return emit_blend(vector(instruction.out), first, vector(instruction.in[1]), last);
      case Opcode::and_or_where:
        return emit_and_or(vector(instruction.out) | opmask(instruction.in[1]), vector(instruction.in[2]), last);
      case Opcode::sqrt:
        return single_ ? vsqrtps(vector(instruction.out), last) : vsqrtpd(vector(instruction.out), last);
      case Opcode::floor:
      case Opcode::rint: return emit_rounding(vector(instruction.out), last, instruction.opcode == Opcode::floor);
      default: return emit_binary(instruction.opcode, vector(instruction.out), vector(first), last);
    }
  }

  void emit_binary(Opcode opcode, const Xmm& out, const Xmm& a, Source b) {
    using Mnemonic = void (CodeGenerator::*)(const Xmm&, Source, Source);
    using G = CodeGenerator;
    static const std::map<Opcode, std::array<Mnemonic, 2>> kDoubleAndSingle{
        {Opcode::add, {&G::vaddpd, &G::vaddps}},     {Opcode::sub, {&G::vsubpd, &G::vsubps}},
        {Opcode::mul, {&G::vmulpd, &G::vmulps}},     {Opcode::div, {&G::vdivpd, &G::vdivps}},
        {Opcode::smaller, {&G::vminpd, &G::vminps}}, {Opcode::larger, {&G::vmaxpd, &G::vmaxps}},
        {Opcode::bit_and, {&G::vandpd, &G::vandps}}, {Opcode::bit_or, {&G::vorpd, &G::vorps}},
        {Opcode::bit_xor, {&G::vxorpd, &G::vxorps}}, {Opcode::bit_and_not, {&G::vandnpd, &G::vandnps}}};
    (this->*kDoubleAndSingle.at(opcode).at(single_ ? 1 : 0))(out, a, b);
  }

  void emit_compare(const PlacedInstruction& instruction, Source b) {
    const auto predicate = static_cast<std::uint8_t>(instruction.predicate);
    const auto into = [&](const auto& mask) {
      const Xmm a = vector(instruction.in[0]);
      single_ ? vcmpps(mask, a, b, predicate) : vcmppd(mask, a, b, predicate);
    };
    wide_ ? into(opmask(instruction.out)) : into(vector(instruction.out));
  }

  void emit_keep(const Xmm& out, int mask, Source value) {
    if (!wide_) return vandps(out, vector(mask), value);
    single_ ? vmovups(out | opmask(mask) | T_z, value) : vmovupd(out | opmask(mask) | T_z, value);
  }

  void emit_blend(const Xmm& out, int mask, const Xmm& without, Source with) {
    if (wide_)
      return single_ ? vblendmps(out | opmask(mask), without, with) : vblendmpd(out | opmask(mask), without, with);
    single_ ? vblendvps(out, without, with, vector(mask)) : vblendvpd(out, without, with, vector(mask));
  }

  void emit_and_or(const Xmm& value, const Xmm& kept_bits, Source set_bits) {
    constexpr std::uint8_t kTruthTable = 0xea;
    single_ ? vpternlogd(value, kept_bits, set_bits, kTruthTable) : vpternlogq(value, kept_bits, set_bits, kTruthTable);
  }

  void emit_rounding(const Xmm& out, Source value, bool down) {
    constexpr std::uint8_t kToNearest = 8;
    constexpr std::uint8_t kDown = 9;
    const std::uint8_t mode = down ? kDown : kToNearest;
    if (wide_) return single_ ? vrndscaleps(out, value, mode) : vrndscalepd(out, value, mode);
    single_ ? vroundps(out, value, mode) : vroundpd(out, value, mode);
  }

  /// The digits of a mnemonic say which operands are the two factors and the addend. The first is overwritten, and
  /// only the third may be memory.
  void emit_fma(const PlacedInstruction& instruction) {
    using Mnemonic = void (CodeGenerator::*)(const Xmm&, const Xmm&, Source);
    using G = CodeGenerator;
    enum Order : std::uint8_t { k132, k213, k231 };
    // [negates product][negates addend][order][single]
    static constexpr Mnemonic kMnemonics[2][2][3][2]{
        {{{&G::vfmadd132pd, &G::vfmadd132ps}, {&G::vfmadd213pd, &G::vfmadd213ps}, {&G::vfmadd231pd, &G::vfmadd231ps}},
         {{&G::vfmsub132pd, &G::vfmsub132ps}, {&G::vfmsub213pd, &G::vfmsub213ps}, {&G::vfmsub231pd, &G::vfmsub231ps}}},
        {{{&G::vfnmadd132pd, &G::vfnmadd132ps},
          {&G::vfnmadd213pd, &G::vfnmadd213ps},
          {&G::vfnmadd231pd, &G::vfnmadd231ps}},
         {{&G::vfnmsub132pd, &G::vfnmsub132ps},
          {&G::vfnmsub213pd, &G::vfnmsub213ps},
          {&G::vfnmsub231pd, &G::vfnmsub231ps}}}};
    const auto emit_in = [&](Order order, int second, int third) {
      const Mnemonic mnemonic =
          kMnemonics[instruction.negates_product ? 1 : 0][instruction.negates_addend ? 1 : 0][order][single_ ? 1 : 0];
      if (third != PlacedInstruction::kMemory)
        return (this->*mnemonic)(vector(instruction.out), vector(second), vector(third));
      (this->*mnemonic)(vector(instruction.out), vector(second), memory(instruction.place));
    };
    int a = instruction.in[0];
    int b = instruction.in[1];
    const int addend = instruction.in[2];
    if (a == PlacedInstruction::kMemory || b == instruction.out) std::swap(a, b);
    if (addend == instruction.out && a != PlacedInstruction::kMemory) return emit_in(k231, a, b);
    b == PlacedInstruction::kMemory ? emit_in(k132, addend, b) : emit_in(k213, b, addend);
  }

  void emit_sum(Operand place, const Xbyak::Ymm& value, const Xbyak::Ymm& scratch) {
    const auto add_at = [&](int further, const Xmm& doubles) {
      vaddpd(scratch, doubles, memory(place, further));
      vmovapd(memory(place, further), scratch);
    };
    if (!single_) return add_at(0, value);
    const auto lower_half = [&](const Xmm& whole) { return wide_ ? Xbyak::Ymm(whole.getIdx()) : Xmm(whole.getIdx()); };
    vcvtps2pd(scratch, lower_half(value));
    add_at(0, scratch);
    wide_ ? vextractf64x4(lower_half(scratch), Xbyak::Zmm(value.getIdx()), 1)
          : vextractf128(lower_half(scratch), value, 1);
    vcvtps2pd(scratch, lower_half(scratch));
    add_at(file_.vector_bytes, scratch);
  }

  void emit_test(const PlacedInstruction& instruction) {
    Exit& exit = exits_.emplace_back(Exit{instruction});
    if (wide_) {
      kortestw(opmask(instruction.in.front()), opmask(instruction.in.back()));
      pad_before_branch(0);
    } else {
      emit_bits_of(instruction.in);
      pad_before_branch(kTestBytes);
      test(eax, eax);
    }
    jnz(exit.met);
    L(exit.resume);
  }

  void emit_bits_of(const std::vector<int>& masks) {
    if (!wide_) return single_ ? vmovmskps(eax, vector(masks[0])) : vmovmskpd(eax, vector(masks[0]));
    korw(k0, opmask(masks.front()), opmask(masks.back()));
    kmovw(eax, k0);
  }

  void emit_exit(Exit& exit, const Label& done) {
    L(exit.met);
    emit_bits_of(exit.test.in);
    // Only those that are running count. A shift takes its count modulo 32.
    lea(ecx, ptr[lane_ + exit.test.way * lanes_per_vector()]);
    mov(field(dword, offsetof(Frame, exit_lane)), ecx);
    mov(edx, ecx);
    shr(edx, 5);
    shl(edx, 2);
    add(rdx, field(qword, offsetof(Frame, running)));
    mov(edx, dword[rdx]);
    shr(edx, cl);
    and_(eax, edx);
    jz(exit.resume);
    mov(field(dword, offsetof(Frame, leaving)), eax);
    mov(field(dword, offsetof(Frame, exit)), exit.test.exit);
    mov(field(dword, offsetof(Frame, first_lane)), lane_.cvt32());
    mov(eax, 1);
    jmp(done);
  }

  const Reg64 frame_ = rdi, lane_ = r8, tables_ = rcx;
  std::map<int, Reg64> table_registers_;
  bool wide_, single_;
  RegisterFile file_;
  std::deque<Exit> exits_;
};

}  // namespace

std::optional<MachineCode> assemble(std::span<const ChainLoop> loops, InstructionSet instructions, int real_bytes) {
  const auto assembler = std::make_shared<Assembler>(instructions, real_bytes);
  MachineCode code{.memory = assembler};
  std::vector<std::size_t> entries;
  for (const ChainLoop& loop : loops) {
    const int ways = loop.entry_bytes_at_once / assembler->registers().vector_bytes;
    const PlacedChain chain = allocate_registers(loop.chain, assembler->registers(), ways == 0 ? kMostWays : ways);
    code.spill_bytes = std::max(code.spill_bytes, chain.spill_bytes);
    entries.push_back(ways == 0 ? assembler->add_function(chain, loop) : assembler->add_function_over_entries(chain));
  }
  assembler->ready(Xbyak::CodeArray::PROTECT_RW);
  if (!assembler->setProtectModeRE(false)) return std::nullopt;
  for (const std::size_t entry : entries)
    code.functions.push_back(reinterpret_cast<ChainFunction>(assembler->getCode<std::uint8_t*>() + entry));
  return code;
}

}  // namespace jostle::cpu
