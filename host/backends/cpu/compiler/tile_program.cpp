#include "host/backends/cpu/compiler/tile_program.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace jostle::cpu {
namespace {

Operand tile_at(Base base, std::int64_t index) { return {base, static_cast<std::int32_t>(index * kTileBytes)}; }

void mark_phrases(std::span<Instruction> chain) {
  for (; !chain.empty(); chain = chain.subspan(1)) {
    chain[0].phrase = chain[0].form;
    for (std::size_t i = kForms.size(); i < kPhrases.size(); ++i) {
      const std::span forms(kPhrases.at(i).forms.data(), kPhrases.at(i).length);
      const bool longer = forms.size() > kPhrases.at(chain[0].phrase).length && forms.size() <= chain.size();
      if (longer && std::ranges::equal(forms, chain.first(forms.size()), {}, {}, &Instruction::form))
        chain[0].phrase = i;
    }
  }
}

/// Turns nodes into the stages of one routine, keeping a value in the accumulator until something displaces it.
class Scheduler {
 public:
  Scheduler(const std::vector<Node>& nodes, const std::vector<int>& outputs, TileProgram& program, int dimensions,
            int real_bytes)
      : nodes_(nodes),
        program_(program),
        real_bytes_(real_bytes),
        uses_(nodes.size()),
        places_(nodes.size()),
        done_(nodes.size()) {
    chain_.reserve(nodes.size());
    for (const int output : outputs) ++uses_[output];
    for (const int id : needed_by(nodes, outputs)) {
      for (const int operand : nodes[id].used()) ++uses_[operand];
      if (nodes[id].used().empty()) place_input(id);
      if (nodes[id].op == Op::functor) first_temporary_ = dimensions;
    }
    if (first_temporary_ > 0) routine_.stages.push_back({Stage::Kind::functor});
    temporaries_ = first_temporary_;
    program_.work_tiles = std::max(program_.work_tiles, temporaries_);
  }

  /// The node must be a comparison that nothing else uses.
  void test_stop(int id) {
    for (const int operand : nodes_[id].used()) compute(operand);
    emit_arithmetic(id);
    end_chain();
  }

  void consume(Stage::Kind kind, int index, int id) {
    compute(id);
    const Operand tile = as_tile(id);
    end_chain();
    routine_.stages.push_back({.kind = kind, .in = {tile}, .index = index});
    release(id);
  }

  /// Ends the routine by putting each value in its tile. A tile of the state is overwritten only after its last use.
  Routine finish(const std::vector<std::pair<int, Operand>>& results) && {
    end_chain();
    routine_.update = routine_.stages.size();
    destinations_ = results;
    for (const auto& [id, tile] : results) {
      compute(id);
      if (!places_[id]) spill();
    }
    // A slot that takes another's old value must have it before that one is overwritten.
    for (const auto& [id, tile] : results) {
      if (nodes_[id].op != Op::state || places_[id]->base != Base::state ||
          std::ranges::count(results, std::pair(id, *places_[id])) > 0)
        continue;
      load(id);
      places_[id] = allocate(-1);
      emit(kStore, *places_[id]);
    }
    for (const auto& [id, tile] : results) {
      if (places_[id] == tile) continue;
      load(id);
      emit(kStore, tile);
    }
    end_chain();
    return std::move(routine_);
  }

 private:
  void place_input(int id) {
    const Node& node = nodes_[id];
    done_[id] = true;
    switch (node.op) {
      case Op::state: places_[id] = tile_at(Base::state, node.index); break;
      case Op::draw: places_[id] = tile_at(Base::noise, node.index); break;
      case Op::functor: places_[id] = tile_at(Base::work, node.index); break;
      case Op::per_cell: places_[id] = {Base::per_cell, node.index * real_bytes_}; break;
      case Op::timed: places_[id] = {Base::timed, node.index * real_bytes_}; break;
      default:
        places_[id] = {Base::fixed, static_cast<int>(program_.fixed.size()) * real_bytes_};
        program_.fixed.push_back(node);
    }
  }

  void compute(int output) {
    if (done_[output]) return;
    for (const int id : needed_by(nodes_, {&output, 1})) {
      if (done_[id]) continue;
      done_[id] = true;
      const Op op = nodes_[id].op;
      if (!is_stop_test(op) && std::ranges::count(kForms, op, &Form::op) > 0) {
        emit_arithmetic(id);
      } else {
        emit_call(id);
      }
    }
  }

  /// What has no place yet is in the accumulator, and would be stored as a tile.
  [[nodiscard]] bool is_tile(int id) const { return !places_[id] || places_[id]->is_tile(); }

  [[nodiscard]] bool holds_floats(int id) const {
    return nodes_[id].op == Op::draw && program_.left_as_floats[nodes_[id].index];
  }

  struct Match {
    std::size_t form;
    std::array<int, 3> operands;
  };

  /// A form that computes the node while `held` is in the accumulator.
  [[nodiscard]] std::optional<Match> match(const Node& node, int held) const {
    const bool commutes = node.op == Op::add || node.op == Op::mul || node.op == Op::fma;
    const auto fits = [&](Source source, int id) {
      if (source == Source::none || source == Source::accumulator) return source == Source::none || id == held;
      return source == (holds_floats(id) ? Source::floats : (is_tile(id) ? Source::tile : Source::scalar));
    };
    for (std::size_t form = 0; form < kForms.size(); ++form) {
      std::array<int, 3> operands = node.operands;
      for (int order = 0; order < (commutes ? 2 : 1) && kForms.at(form).op == node.op; ++order) {
        if (std::ranges::equal(kForms.at(form).sources, operands, fits)) return Match{form, operands};
        std::swap(operands[0], operands[1]);
      }
    }
    return std::nullopt;
  }

  void emit_arithmetic(int id) {
    const Node& node = nodes_[id];
    std::optional<Match> found = match(node, held_);
    // Loading a tile leaves a scalar as the operand, which is how the phrases have it.
    for (const bool wants_tile : {true, false}) {
      for (const int operand : node.used()) {
        if (found || is_tile(operand) != wants_tile || holds_floats(operand)) continue;
        found = match(node, operand);
        if (found) load(operand);
      }
    }
    const auto [form, operands] = found.value();
    const auto& sources = kForms.at(form).sources;
    if (uses_[held_] > std::ranges::count(sources, Source::accumulator)) spill();
    Instruction instruction{static_cast<std::uint8_t>(form)};
    std::size_t filled = 0;
    for (std::size_t i = 0; i < node.used().size(); ++i) {
      if (sources.at(i) != Source::accumulator) instruction.operands.at(filled++) = places_[operands.at(i)].value();
    }
    chain_.push_back(instruction);
    for (const int operand : node.used()) release(operand);
    held_ = is_stop_test(node.op) ? -1 : id;
  }

  void emit_call(int id) {
    const Node& node = nodes_[id];
    Stage stage{.kind = Stage::Kind::call, .op = node.op};
    for (std::size_t i = 0; i < node.used().size(); ++i) stage.in.at(i) = as_tile(node.operands.at(i));
    end_chain();
    for (const int operand : node.used()) release(operand);
    places_[id] = stage.out = allocate(id);
    routine_.stages.push_back(stage);
  }

  /// Good until the chain ends and the stage after it has run.
  Operand as_tile(int id) {
    if (id == held_) spill();
    const Operand place = places_[id].value();
    if (place.is_tile()) return place;
    if (place.base == Base::fixed) {
      program_.broadcast.push_back(place.offset / real_bytes_);
      return tile_at(Base::broadcast, std::ssize(program_.broadcast) - 1);
    }
    load(id);
    borrowed_.push_back(allocate(-1));
    emit(kStore, borrowed_.back());
    return borrowed_.back();
  }

  void load(int id) {
    if (held_ == id) return;
    spill();
    emit(kLoad, places_[id].value());
    held_ = id;
  }

  /// Stores the accumulator if its value is needed again and is nowhere else.
  void spill() {
    if (held_ < 0 || places_[held_] || uses_[held_] == 0) return;
    const Operand tile = allocate(held_);
    places_[held_] = tile;
    emit(kStore, tile);
  }

  void emit(Op move, Operand operand) {
    const auto* form = std::ranges::find(kForms, Form{move, {operand.is_tile() ? Source::tile : Source::scalar}});
    chain_.push_back({.form = static_cast<std::uint8_t>(form - kForms.begin()), .operands = {operand}});
  }

  void end_chain() {
    spill();
    held_ = -1;
    mark_phrases(chain_);
    if (!chain_.empty()) routine_.stages.push_back({.chain = chain_});
    chain_.clear();
    free_.insert(free_.end(), borrowed_.begin(), borrowed_.end());
    borrowed_.clear();
  }

  Operand allocate(int id) {
    const auto destination = std::ranges::find(destinations_, id, &std::pair<int, Operand>::first);
    if (destination != destinations_.end()) {
      const auto occupant = std::ranges::find(places_, destination->second);
      if (occupant == places_.end() || uses_[occupant - places_.begin()] == 0) return destination->second;
    }
    if (free_.empty()) free_.push_back(tile_at(Base::work, temporaries_++));
    program_.work_tiles = std::max(program_.work_tiles, temporaries_);
    const Operand tile = free_.back();
    free_.pop_back();
    return tile;
  }

  void release(int id) {
    const std::optional<Operand>& place = places_[id];
    const bool temporary = place && place->base == Base::work && place->offset >= first_temporary_ * kTileBytes;
    if (--uses_[id] == 0 && temporary) free_.push_back(*place);
  }

  const std::vector<Node>& nodes_;
  TileProgram& program_;
  int real_bytes_;
  Routine routine_;
  std::vector<Instruction> chain_;
  std::vector<int> uses_;
  std::vector<std::optional<Operand>> places_;
  std::vector<bool> done_;
  std::vector<std::pair<int, Operand>> destinations_;
  std::vector<Operand> free_, borrowed_;
  int held_ = -1;
  int first_temporary_ = 0;
  int temporaries_ = 0;
};

/// Appends the stop condition as a comparison of its own, and returns it.
int add_stop_test(std::vector<Node>& nodes, int stop) {
  const Node condition = nodes[stop];
  if (condition.op == Op::less || condition.op == Op::less_equal) {
    nodes.push_back(condition);
  } else {
    nodes.push_back({.op = Op::literal});
    nodes.push_back({.op = Op::not_equal, .operands = {stop, static_cast<int>(nodes.size()) - 1, -1}});
  }
  return static_cast<int>(nodes.size()) - 1;
}

/// Whether a node is a normal draw whose one use is to be scaled by a number and added.
bool is_additive_normal(const Program& program, int id) {
  const auto uses = [&](const Node& node) { return std::ranges::count(node.used(), id); };
  const auto user = std::ranges::find_if(program.nodes, uses);
  if (user == program.nodes.end() || std::any_of(user + 1, program.nodes.end(), uses) || uses(*user) > 1) return false;
  const bool observed = id == program.exit || std::ranges::count(program.observed, id) +
                                                      std::ranges::count(program.summed, id) +
                                                      std::ranges::count(program.slots, id, &Slot::next) >
                                                  0;
  return program.draws[program.nodes[id].index].law == model::Law::normal && !observed && user->op == Op::fma &&
         user->operands[1] == id && !program.nodes[user->operands[0]].varies_by_trajectory();
}

Routine schedule_tick(const Program& program, std::vector<Node> nodes, bool recorded, TileProgram& tiles,
                      int real_bytes) {
  std::vector<int> outputs = program.nexts();
  outputs.insert(outputs.end(), program.summed.begin(), program.summed.end());
  if (recorded) outputs.insert(outputs.end(), program.observed.begin(), program.observed.end());
  if (program.exit >= 0) outputs.push_back(add_stop_test(nodes, program.exit));

  Scheduler scheduler(nodes, outputs, tiles, program.functor_size, real_bytes);
  if (program.exit >= 0) scheduler.test_stop(outputs.back());
  for (int i = 0; i < std::ssize(program.summed); ++i) scheduler.consume(Stage::Kind::sum, i, program.summed[i]);
  for (int i = 0; i < std::ssize(program.observed) && recorded; ++i) {
    scheduler.consume(Stage::Kind::observe, i, program.observed[i]);
  }
  // x comes last, since every coordinate's gradient may read it.
  std::vector<std::pair<int, Operand>> results;
  for (int slot = program.state_size() - 1; slot >= 0; --slot) {
    results.emplace_back(program.slots[slot].next, tile_at(Base::state, slot));
  }
  return std::move(scheduler).finish(results);
}

bool is_quadratic(const Program& program, const TileProgram& tiles, int real_bytes) {
  if (tiles.quiet.stages.size() != 1 || tiles.noise_tiles != 1 || program.timed_count > 0) return false;
  const std::vector<Instruction>& chain = tiles.quiet.stages[0].chain;
  const bool normals_are_floats =
      real_bytes == sizeof(float) ? program.draws[0].law == model::Law::normal : tiles.left_as_floats[0];
  const Operand x = tile_at(Base::state, 0);
  const Operand v = tile_at(Base::state, 1);
  return normals_are_floats && chain.size() == 7 && kPhrases.at(chain[0].phrase).length == 7 &&
         chain[0].operands[0] == x && chain[2].operands[1].base == Base::noise && chain[3].operands[1] == v &&
         chain[4].operands[0] == v && chain[5].operands[1] == x && chain[6].operands[0] == x;
}

}  // namespace

TileProgram compile_for_tiles(const Program& program, int real_bytes) {
  TileProgram tiles{.noise_tiles = static_cast<int>(program.draws.size())};
  // To the ticks, the results of the noise routine are further draws.
  std::vector<Node> nodes = program.nodes;
  std::vector<int> outputs;
  std::vector<std::pair<int, Operand>> results;
  for (const Node& node : program.nodes) {
    for (const int id : node.used()) {
      if (node.depends == kOnDraws || nodes[id].depends != kOnDraws || nodes[id].op == Op::draw) continue;
      outputs.push_back(id);
      results.emplace_back(id, tile_at(Base::noise, tiles.noise_tiles));
      nodes[id] = {.op = Op::draw, .index = tiles.noise_tiles++, .depends = kOnDraws};
    }
  }
  tiles.left_as_floats.resize(tiles.noise_tiles);
  for (int id = 0; id < std::ssize(nodes) && real_bytes == sizeof(double); ++id) {
    if (program.nodes[id].op == Op::draw)
      tiles.left_as_floats[program.nodes[id].index] = is_additive_normal(program, id);
  }
  if (!outputs.empty()) tiles.noise = Scheduler(program.nodes, outputs, tiles, 0, real_bytes).finish(results);
  tiles.quiet = schedule_tick(program, nodes, false, tiles, real_bytes);
  tiles.recorded = schedule_tick(program, nodes, true, tiles, real_bytes);
  tiles.is_quadratic = is_quadratic(program, tiles, real_bytes);
  tiles.observes_state = std::ranges::equal(program.observed, std::array{0, 1}, [&](int id, int slot) {
    return nodes[id].op == Op::state && nodes[id].index == slot;
  });
  return tiles;
}

Bases::Bases(TileProgram& program) {
  const auto enrol = [&](Operand& operand) {
    operands_.at(static_cast<std::size_t>(operand.base)).push_back(&operand);
  };
  for (Routine* routine : {&program.noise, &program.quiet, &program.recorded}) {
    for (Stage& stage : routine->stages) {
      for (Instruction& instruction : stage.chain) std::ranges::for_each(instruction.operands, enrol);
      std::ranges::for_each(stage.in, enrol);
      enrol(stage.out);
    }
  }
}

}  // namespace jostle::cpu
