#include "host/backends/cpu/compiler/tile_program.hpp"

#include <algorithm>
#include <list>

namespace jostle::cpu {
namespace {

constexpr std::size_t kProgramsRemembered = 8;
/// With more instructions than this for each slot, arithmetic takes longer than storing the state.
constexpr int kInstructionsOfALightSlot = 8;

/// All that the code depends on, beside the program.
struct Variant {
  std::vector<Known> shared;
  bool has_several_cells;
  InstructionSet instructions;
  bool operator==(const Variant&) const = default;
};

class TileCompiler {
 public:
  TileCompiler(const Program& program, const Variant& variant)
      : program_(program),
        variant_(variant),
        real_bytes_(program.single ? sizeof(float) : sizeof(double)),
        workspace_{variant.instructions != InstructionSet::none, {variant.shared, real_bytes_}},
        nodes_(program.nodes) {}

  /// Nothing if its machine code could not run.
  std::optional<TileProgram> compile() && {
    tiles_.noise_tiles = static_cast<int>(program_.draws.size());
    if (variant_.has_several_cells) schedule_noise();
    tiles_.recorded = schedule_tick(true);
    tiles_.quiet = schedule_tick(false);
    if (is_bound_by_stores()) tiles_.two_quiet = schedule_two_ticks();
    tiles_.work_tiles = workspace_.work_tiles;
    tiles_.literals = workspace_.fixed.literals();
    tiles_.broadcast = workspace_.broadcast;
    if (workspace_.chains.empty()) return std::move(tiles_);

    std::vector<ChainLoop> loops;
    for (const std::vector<Instruction>& chain : workspace_.chains) {
      const int ticks = !tiles_.two_quiet.stages.empty() && &chain == &workspace_.chains.back() ? 2 : 1;
      loops.push_back({chain, ticks * tiles_.noise_tiles * kTileBytes, ticks * program_.timed_count * real_bytes_});
    }
    std::optional<MachineCode> code = assemble(loops, variant_.instructions, real_bytes_);
    if (!code) return std::nullopt;
    tiles_.code = std::move(*code);
    return std::move(tiles_);
  }

 private:
  /// To the ticks, the results of the noise routine are further draws.
  void schedule_noise() {
    std::vector<Effect> stores;
    for (const Node& node : program_.nodes) {
      for (const int id : node.used()) {
        if (node.depends == kOnDraws || nodes_[id].depends != kOnDraws || nodes_[id].op == Op::draw) continue;
        stores.push_back({Action::store, id, Operand::tile(Base::noise, tiles_.noise_tiles)});
        nodes_[id] = {.op = Op::draw, .index = tiles_.noise_tiles++, .depends = kOnDraws};
      }
    }
    tiles_.noise = schedule(program_.nodes, stores, 0, workspace_);
  }

  [[nodiscard]] std::vector<Effect> sums() const {
    std::vector<Effect> effects;
    const int tiles_per_sum = static_cast<int>(sizeof(double)) / real_bytes_;
    for (int i = 0; i < std::ssize(program_.summed); ++i)
      effects.push_back({Action::add_to_sum, program_.summed[i], Operand::tile(Base::sums, i * tiles_per_sum)});
    return effects;
  }

  [[nodiscard]] std::vector<Effect> effects_of_tick(bool recorded) const {
    std::vector<Effect> effects = sums();
    if (program_.has_exit()) effects.insert(effects.begin(), {Action::test_exit, program_.exit});
    for (int i = 0; i < program_.observable_count() && recorded; ++i)
      effects.push_back({.action = Action::observe, .node = program_.observed[i], .index = i});
    // x comes last, since every coordinate's gradient may read it.
    for (int slot = program_.state_size() - 1; slot >= 0; --slot)
      effects.push_back({Action::store, program_.slots[slot].next, Operand::tile(Base::state, slot)});
    return effects;
  }

  Routine schedule_tick(bool recorded) {
    return schedule(nodes_, effects_of_tick(recorded), program_.functor_size, workspace_);
  }

  /// An exit must find the state of its own tick in memory.
  [[nodiscard]] bool is_bound_by_stores() const {
    return tiles_.quiet.is_one_chain() && !program_.has_exit() &&
           std::ssize(workspace_.chains.back()) <=
               (getenv("LIGHT") ? atoi(getenv("LIGHT")) : kInstructionsOfALightSlot) * std::ssize(program_.slots);
  }

  Routine schedule_two_ticks() {
    std::vector<Node> nodes = nodes_;
    std::vector<int> in_second_tick;
    for (Node node : nodes_) {
      in_second_tick.push_back(node.op == Op::state ? program_.slots[node.index].next : std::ssize(nodes));
      if (node.op == Op::draw) node.index += tiles_.noise_tiles;
      if (node.op == Op::timed) node.index += program_.timed_count;
      for (std::size_t i = 0; i < node.used().size(); ++i) node.operands.at(i) = in_second_tick[node.operands.at(i)];
      nodes.push_back(node);
    }
    std::vector<Effect> effects = sums();
    for (Effect effect : effects_of_tick(false)) {
      effect.node = in_second_tick[effect.node];
      effects.push_back(effect);
    }
    return schedule(std::move(nodes), std::move(effects), 0, workspace_);
  }

  const Program& program_;
  const Variant& variant_;
  int real_bytes_;
  Workspace workspace_;
  std::vector<Node> nodes_;
  TileProgram tiles_;
};

TileProgram compile(const Program& program, Variant variant) {
  if (std::optional<TileProgram> tiles = TileCompiler(program, variant).compile()) return std::move(*tiles);
  variant.instructions = InstructionSet::none;
  return TileCompiler(program, variant).compile().value();
}

}  // namespace

std::shared_ptr<const TileProgram> compile_for_tiles(const Program& program, std::span<const double> shared,
                                                     bool has_several_cells, InstructionSet instructions) {
  Variant variant{{}, has_several_cells, instructions};
  for (const double value : shared)
    variant.shared.push_back(what_is_known_of(value, program.single ? sizeof(float) : sizeof(double)));

  struct Entry {
    Program program;
    Variant variant;
    std::shared_ptr<const TileProgram> tiles;
  };
  // For each thread, so that a fork can never find it locked.
  thread_local std::list<Entry> recent;
  const auto found = std::ranges::find_if(
      recent, [&](const Entry& entry) { return entry.variant == variant && entry.program == program; });
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
  } else {
    recent.push_front({program, variant, std::make_shared<const TileProgram>(compile(program, variant))});
    if (recent.size() > kProgramsRemembered) recent.pop_back();
  }
  return recent.front().tiles;
}

}  // namespace jostle::cpu
