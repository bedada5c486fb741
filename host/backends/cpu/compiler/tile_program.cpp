#include "host/backends/cpu/compiler/tile_program.hpp"

#include <algorithm>
#include <list>

namespace jostle::cpu {
namespace {

constexpr std::size_t kProgramsRemembered = 8;
/// With more instructions than this for each slot, arithmetic takes longer than storing the state.
constexpr int kInstructionsOfALightSlot = 8;

/// The observed values of a block must stay in the L1 cache, which leaves no room for traced ones. Its code must stay
/// in the processor's own cache.
constexpr int kMostObservablesInABlock = 4;
constexpr int kMostNodesInABlock = 64;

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
        workspace_{variant.instructions, {variant.shared, real_bytes_}},
        nodes_(program.nodes) {}

  /// Nothing if its machine code could not run.
  std::optional<TileProgram> compile() && {
    // Timed values that differ between lanes are tiles, after those of a functor's gradient.
    for (Node& node : nodes_) {
      if (node.op == Op::timed && program_.clock >= 0)
        node = {.op = Op::functor, .index = program_.functor_size + node.index};
    }
    tiles_.noise_tiles = static_cast<int>(program_.draws.size());
    for (int draw = 0; draw < tiles_.noise_tiles; ++draw)
      workspace_.left_as_floats.push_back(may_be_left_as_floats(draw));
    if (variant_.has_several_cells) schedule_noise();
    tiles_.first_traced_tile = tiles_.noise_tiles;
    tiles_.noise_tiles += static_cast<int>(program_.traced.size());
    workspace_.left_as_floats.resize(tiles_.noise_tiles);
    tiles_.left_as_floats = workspace_.left_as_floats;
    tiles_.recorded = schedule_tick(true);
    tiles_.quiet = schedule_tick(false);
    // An exit must find the state of its own tick in memory, so it takes one tick at a time.
    if (tiles_.quiet.is_one_chain() && !program_.has_exit()) {
      if (is_bound_by_stores()) tiles_.two_quiet = schedule_several_ticks(2, false);
      if (fits_in_a_block()) tiles_.recorded_block = schedule_several_ticks(model::kStepsPerBlock, true);
    }
    tiles_.work_tiles = workspace_.work_tiles;
    tiles_.literals = workspace_.fixed.literals();
    tiles_.broadcast = workspace_.broadcast;
    if (workspace_.chains.empty()) return std::move(tiles_);

    std::vector<ChainLoop> loops;
    for (const std::vector<Instruction>& chain : workspace_.chains) {
      const int ticks =
          tiles_.two_quiet.is_one_chain() && tiles_.two_quiet.stages[0].index == std::ssize(loops) ? 2 : 1;
      loops.push_back({chain, ticks * tiles_.noise_tiles * kTileBytes, ticks * program_.timed_count * real_bytes_});
    }
    std::optional<MachineCode> code = assemble(loops, variant_.instructions, real_bytes_);
    if (!code) return std::nullopt;
    tiles_.code = std::move(*code);
    return std::move(tiles_);
  }

 private:
  /// Only a chain can widen as it loads, and a sweep would do that for each cell.
  [[nodiscard]] bool may_be_left_as_floats(int draw) const {
    if (program_.single || variant_.has_several_cells || variant_.instructions == InstructionSet::none) return false;
    const auto is_this_draw = [&](int id) { return nodes_[id].op == Op::draw && nodes_[id].index == draw; };
    const auto calls_on_it = [&](const Node& node) {
      return !ChainBuilder::can_compute(node.op) && std::ranges::any_of(node.used(), is_this_draw);
    };
    return program_.draws[draw].law == model::Law::normal && std::ranges::none_of(nodes_, calls_on_it) &&
           std::ranges::none_of(program_.observed, is_this_draw) && std::ranges::none_of(program_.traced, is_this_draw);
  }

  /// To the ticks, the results of the noise routine are further draws.
  void schedule_noise() {
    std::vector<Effect> stores;
    for (const Node& node : program_.nodes) {
      for (const int id : node.used()) {
        if (node.depends == kOnDraws || nodes_[id].depends != kOnDraws || nodes_[id].op == Op::draw) continue;
        stores.push_back({Action::store, id, Operand::tile(Base::noise, tiles_.noise_tiles)});
        workspace_.left_as_floats.push_back(false);
        nodes_[id] = {.op = Op::draw, .index = tiles_.noise_tiles++, .depends = kOnDraws};
      }
    }
    tiles_.noise = schedule(program_.nodes, stores, 0, workspace_);
  }

  [[nodiscard]] std::vector<Effect> effects_of_tick(bool recorded) const {
    std::vector<Effect> effects;
    for (int i = 0; i < std::ssize(program_.exits); ++i)
      effects.push_back({.action = Action::test_exit, .node = program_.exits[i], .index = i});
    const int tiles_per_sum = static_cast<int>(sizeof(double)) / real_bytes_;
    for (int i = 0; i < std::ssize(program_.summed); ++i)
      effects.push_back({Action::add_to_sum, program_.summed[i], Operand::tile(Base::sums, i * tiles_per_sum)});
    for (int i = 0; i < std::ssize(program_.traced); ++i)
      effects.push_back({Action::store, program_.traced[i], Operand::tile(Base::noise, tiles_.first_traced_tile + i)});
    for (int i = 0; i < program_.observable_count() && recorded; ++i)
      effects.push_back({.action = Action::observe, .node = program_.observed[i], .index = i});
    // x comes last, since every coordinate's gradient may read it.
    for (int slot = program_.state_size() - 1; slot >= 0; --slot)
      effects.push_back({Action::store, program_.slots[slot].next, Operand::tile(Base::state, slot)});
    return effects;
  }

  Routine schedule_tick(bool recorded) {
    return schedule(nodes_, effects_of_tick(recorded),
                    program_.functor_size + (program_.clock < 0 ? 0 : program_.timed_count), workspace_);
  }

  [[nodiscard]] bool is_bound_by_stores() const {
    return std::ssize(workspace_.chains[tiles_.quiet.stages[0].index]) <=
           kInstructionsOfALightSlot * std::ssize(program_.slots);
  }

  [[nodiscard]] bool fits_in_a_block() const {
    return program_.traced.empty() && program_.observed.size() <= kMostObservablesInABlock &&
           std::ssize(nodes_) <= kMostNodesInABlock &&
           std::ranges::none_of(tiles_.recorded.stages, [](const Stage& stage) {
             return stage.action == Action::call || stage.action == Action::fill_inputs;
           });
  }

  Routine schedule_several_ticks(int ticks, bool recorded) {
    std::vector<Node> nodes;
    std::vector<int> slots;
    std::vector<Effect> effects;
    int observed_tiles = 0;
    for (int tick = 0; tick < ticks; ++tick) {
      std::vector<int> copy_of;
      for (Node node : nodes_) {
        copy_of.push_back(node.op == Op::state && tick > 0 ? slots[node.index] : static_cast<int>(nodes.size()));
        if (node.op == Op::draw) node.index += tick * tiles_.noise_tiles;
        if (node.op == Op::timed) node.index += tick * program_.timed_count;
        for (std::size_t i = 0; i < node.used().size(); ++i) node.operands.at(i) = copy_of[node.operands.at(i)];
        nodes.push_back(node);
      }
      for (Effect effect : effects_of_tick(recorded)) {
        if (effect.stores_to(Base::state) && tick < ticks - 1) continue;
        if (effect.stores_to(Base::noise)) effect.tile.offset += tick * tiles_.noise_tiles * kTileBytes;
        if (effect.action == Action::observe)
          effect = {Action::store, effect.node, Operand::tile(Base::work, observed_tiles++)};
        effect.node = copy_of[effect.node];
        effects.push_back(effect);
      }
      slots = program_.nexts();
      for (int& slot : slots) slot = copy_of[slot];
    }
    workspace_.work_tiles = std::max(workspace_.work_tiles, observed_tiles);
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
