#include "host/backends/cpu/compiler/registers.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

namespace jostle::cpu {
namespace {

/// For the scalars that have no register of their own, and for a result beside its inputs.
constexpr int kSpareRegisters = 2;
/// A second way gains more than some spills cost. Further ways do not.
constexpr int kWaysWorthSpills = 2;

bool loads_scalar(const Instruction& instruction) {
  return instruction.opcode == Opcode::load && instruction.place.is_scalar();
}

/// For each instruction, those that read it, in order.
std::vector<std::vector<int>> readers_in(std::span<const Instruction> chain) {
  std::vector<std::vector<int>> readers(chain.size());
  for (int id = 0; id < std::ssize(chain); ++id) {
    for (const int input : chain[id].in) readers[input].push_back(id);
  }
  return readers;
}

/// The most vector registers that one vector of trajectories takes at once, if nothing is spilled.
int pressure_of(std::span<const Instruction> chain, const std::vector<std::vector<int>>& readers,
                bool masks_are_vectors) {
  std::vector<int> changes(chain.size());
  for (int id = 0; id < std::ssize(chain); ++id) {
    if (readers[id].empty() || loads_scalar(chain[id]) || (chain[id].gives_mask() && !masks_are_vectors)) continue;
    ++changes[chain[id].opcode == Opcode::load ? readers[id].front() : id];
    --changes[readers[id].back()];
  }
  int now = 0;
  int most = 1;
  for (const int change : changes) most = std::max(most, now += change);
  return most;
}

int ways_for(int pressure, const RegisterFile& file, int most_ways) {
  const auto fits = [&](int ways) {
    const int ways_in_registers = ways == kWaysWorthSpills ? 1 : ways;
    return ways_in_registers * pressure + kSpareRegisters <= file.vectors;
  };
  int ways = most_ways;
  while (ways > 1 && !fits(ways)) ways /= 2;
  return ways;
}

/// How many of the first instructions one way takes before the next starts on them. A test goes with the comparisons
/// before it, since there are too few masks to hold those of every way.
int taken_together(std::span<const Instruction> rest) {
  const auto end = std::ranges::find_if_not(rest, [](const Instruction& instruction) {
    return instruction.gives_mask() || instruction.opcode == Opcode::load;
  });
  return end != rest.end() && end->opcode == Opcode::test_exit ? static_cast<int>(end - rest.begin()) + 1 : 1;
}

/// When it runs out of registers, it gives up the value whose next use is furthest away.
class Allocator {
 public:
  Allocator(std::span<const Instruction> chain, const RegisterFile& file, int most_ways)
      : chain_(chain), file_(file), holders_(file.vectors + file.masks, kFree) {
    const std::vector<std::vector<int>> readers = readers_in(chain);
    const int pressure = pressure_of(chain, readers, file.masks == 0);
    const int ways = placed_.ways = ways_for(pressure, file, most_ways);
    values_.resize(chain.size() * ways);
    for (int id = static_cast<int>(chain.size()) - 1; id >= 0; --id) {
      for (int way = ways - 1; way >= 0; --way) {
        for (const int input : chain[id].in) values_[value_of(input, way)].uses.push_back(id * ways + way);
        if (chain[id].opcode == Opcode::load) values_[id * ways + way].memory = place_for(chain[id], way);
      }
      if (chain[id].opcode == Opcode::load) loads_[chain[id].place] = id;
    }
    make_scalars_resident(file.vectors - ways * pressure);
  }

  PlacedChain allocate() && {
    for (int first = 0, end = 0; first < std::ssize(chain_); first = end) {
      end = first + taken_together(chain_.subspan(first));
      for (int way = 0; way < placed_.ways; ++way) {
        for (int id = first; id < end; ++id) {
          if (chain_[id].opcode != Opcode::load) place(id, way);
        }
      }
    }
    return std::move(placed_);
  }

 private:
  static constexpr int kFree = -1;

  struct Value {
    /// Positions in the code. The next is the last.
    std::vector<int> uses;
    int in_register = -1;
    /// Where a copy of it is.
    std::optional<Operand> memory;
    bool is_resident = false;
  };

  [[nodiscard]] int value_of(int id, int way) const { return id * placed_.ways + (loads_scalar(chain_[id]) ? 0 : way); }

  [[nodiscard]] Operand place_for(const Instruction& instruction, int way) const {
    const Operand first = instruction.place;
    const int lanes = file_.vector_bytes / file_.real_bytes;
    return {first.base, first.offset + way * lanes * bytes_per_lane(first.base, file_.real_bytes), first.table};
  }

  void make_scalars_resident(int room) {
    std::vector<int> scalars;
    for (int id = 0; id < std::ssize(chain_); ++id) {
      if (loads_scalar(chain_[id])) scalars.push_back(value_of(id, 0));
    }
    std::ranges::stable_sort(scalars, std::greater{}, [&](int value) { return values_[value].uses.size(); });
    if (std::ssize(scalars) > room) scalars.resize(std::max(room - kSpareRegisters, 0));
    // An instruction may need registers for four inputs and its result.
    scalars.resize(std::min<std::size_t>(scalars.size(), file_.vectors - 5));
    for (const int value : scalars) {
      bring_into_register(value);
      values_[value].is_resident = true;
    }
    std::swap(placed_.resident_loads, placed_.body);
  }

  void place(int id, int way) {
    const Instruction& instruction = chain_[id];
    PlacedInstruction placed{instruction, -1, way};
    placed.place = place_for(instruction, way);
    in_use_.clear();
    for (const int input : instruction.in) in_use_.push_back(value_of(input, way));
    if (instruction.commutes() && can_stay_in_memory(in_use_[0])) std::swap(in_use_[0], in_use_[1]);
    if (instruction.opcode == Opcode::store) preserve_what_is_at(instruction.place, way);

    bool may_read_memory = instruction.gives_value();
    for (auto i = std::ssize(in_use_) - 1; i >= 0; --i) {
      const bool reads_memory = may_read_memory && can_stay_in_memory(in_use_[i]);
      if (reads_memory) placed.place = values_[in_use_[i]].memory.value();
      placed.in.at(i) = reads_memory ? PlacedInstruction::kMemory : bring_into_register(in_use_[i]);
      may_read_memory = may_read_memory && !reads_memory && instruction.opcode == Opcode::fma;
    }
    for (const int value : in_use_) values_[value].uses.pop_back();
    if (instruction.opcode == Opcode::add_to_sum) placed.out = free_register(false);
    if (instruction.opcode == Opcode::fma) placed.out = register_to_overwrite(placed);
    if (instruction.opcode == Opcode::and_or_where)
      placed.out = can_be_overwritten(in_use_[0]) ? placed.in[0] : copy_of(placed.in[0]);
    for (const int value : in_use_) release_if_unused(value);
    if (instruction.gives_value()) {
      if (placed.out < 0) placed.out = free_register(instruction.gives_mask());
      hold(id * placed_.ways + way, placed.out);
    }
    placed_.body.push_back(placed);
    free_spills_.insert(free_spills_.end(), released_spills_.begin(), released_spills_.end());
    released_spills_.clear();
  }

  [[nodiscard]] bool is_mask(int value) const { return chain_[value / placed_.ways].gives_mask(); }

  [[nodiscard]] bool can_stay_in_memory(int id) const {
    const Value& value = values_[id];
    if (value.in_register >= 0 || value.uses.size() > 1 || is_mask(id)) return false;
    return !value.memory.value().is_scalar() && !value.memory->is_widened();
  }

  void preserve_what_is_at(Operand tile, int way) {
    const auto load = loads_.find(tile);
    if (load == loads_.end()) return;
    const int value = value_of(load->second, way);
    if (values_[value].uses.empty()) return;
    bring_into_register(value);
    values_[value].memory.reset();
  }

  [[nodiscard]] bool can_be_overwritten(int id) const {
    const Value& value = values_[id];
    return value.uses.empty() && value.in_register >= 0 && !value.is_resident;
  }

  int register_to_overwrite(PlacedInstruction& fma) {
    for (const int id : in_use_) {
      if (can_be_overwritten(id)) return values_[id].in_register;
    }
    int& copied = fma.in[2] >= 0 ? fma.in[2] : fma.in[0];
    return copied = copy_of(copied);
  }

  int copy_of(int from) {
    const int copy = free_register(false);
    placed_.body.push_back({{Opcode::move, {from}}, copy});
    return copy;
  }

  int bring_into_register(int id) {
    Value& value = values_[id];
    if (value.in_register < 0) {
      hold(id, free_register(is_mask(id)));
      placed_.body.push_back({{.opcode = Opcode::load, .place = value.memory.value()}, value.in_register});
    }
    return value.in_register;
  }

  int free_register(bool for_mask) {
    const std::span bank =
        for_mask && file_.masks > 0 ? std::span(holders_).last(file_.masks) : std::span(holders_).first(file_.vectors);
    const auto next_use = [&](int value) {
      if (value == kFree) return std::numeric_limits<int>::max();
      return values_[value].is_resident || std::ranges::count(in_use_, value) > 0 ? -1 : values_[value].uses.back();
    };
    int& holder = *std::ranges::max_element(bank, {}, next_use);
    if (holder != kFree) evict(values_[std::exchange(holder, kFree)]);
    return static_cast<int>(&holder - holders_.data());
  }

  void evict(Value& value) {
    const int from = std::exchange(value.in_register, -1);
    if (value.memory) return;
    if (free_spills_.empty()) {
      free_spills_.push_back({Base::spill, placed_.spill_bytes});
      placed_.spill_bytes += file_.vector_bytes;
    }
    placed_.body.push_back({{Opcode::store, {from}, free_spills_.back()}});
    value.memory = free_spills_.back();
    free_spills_.pop_back();
  }

  void hold(int value, int in_register) {
    holders_[in_register] = value;
    values_[value].in_register = in_register;
  }

  void release_if_unused(int id) {
    Value& value = values_[id];
    if (!value.uses.empty() || value.is_resident) return;
    if (value.in_register >= 0) holders_[std::exchange(value.in_register, -1)] = kFree;
    if (value.memory && value.memory->base == Base::spill) released_spills_.push_back(*value.memory);
    value.memory.reset();
  }

  std::span<const Instruction> chain_;
  RegisterFile file_;
  PlacedChain placed_;
  /// [instruction][way]
  std::vector<Value> values_;
  /// The value in each register.
  std::vector<int> holders_;
  /// The inputs of the instruction in hand.
  std::vector<int> in_use_;
  std::map<Operand, int> loads_;
  /// Those that the instruction in hand has released may still be read by it.
  std::vector<Operand> free_spills_, released_spills_;
};

}  // namespace

PlacedChain allocate_registers(std::span<const Instruction> chain, const RegisterFile& file, int most_ways) {
  PlacedChain placed = Allocator(chain, file, most_ways).allocate();
  // The estimate leaves out mask registers, and the register that a load needs for a moment.
  if (placed.spill_bytes == 0 || placed.ways <= kWaysWorthSpills) return placed;
  return allocate_registers(chain, file, placed.ways / 2);
}

}  // namespace jostle::cpu
