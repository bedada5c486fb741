// A program, scheduled for the tile interpreter.
//
// A tile is one value of 128 trajectories, or 256 in single precision. Plain arithmetic runs in chains that hold a tile
// in registers, the accumulator, and touch memory only for operands and for results that are needed again. Anything
// else is a call that maps tiles to a tile.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "host/plan/program.hpp"

namespace jostle::cpu {

constexpr int kTileBytes = 1024;

/// Where an operand lives. The first four hold tiles, and the others single numbers.
enum class Base : std::uint8_t { state, work, noise, broadcast, fixed, per_cell, timed };
constexpr int kBaseCount = 7;

struct Operand {
  Base base = Base::work;
  /// In bytes.
  std::int32_t offset = 0;

  [[nodiscard]] bool is_tile() const { return base < Base::fixed; }
  bool operator==(const Operand&) const = default;
};

enum class Source : std::uint8_t { none, accumulator, tile, scalar };

/// One kind of instruction. A comparison tests the stop condition and ends its chain.
struct Form {
  Op op;
  std::array<Source, 3> sources;
};

constexpr Op kLoad = Op::literal;
constexpr Op kStore = Op::state;

/// For each operation, those that read the least memory come first.
constexpr auto kForms = [] {
  constexpr Source a = Source::accumulator, t = Source::tile, s = Source::scalar;
  return std::to_array<Form>({
      {kLoad, {t}},
      {kLoad, {s}},
      {kStore, {t}},
      {Op::neg, {a}},
      {Op::abs, {a}},
      {Op::sqrt, {a}},
      {Op::add, {a, s}},
      {Op::add, {a, t}},
      {Op::sub, {a, s}},
      {Op::sub, {s, a}},
      {Op::sub, {a, t}},
      {Op::sub, {t, a}},
      {Op::mul, {a, a}},
      {Op::mul, {a, s}},
      {Op::mul, {a, t}},
      {Op::div, {a, s}},
      {Op::div, {s, a}},
      {Op::div, {a, t}},
      {Op::div, {t, a}},
      {Op::fma, {a, a, s}},
      {Op::fma, {a, s, s}},
      {Op::fma, {a, a, t}},
      {Op::fma, {a, s, t}},
      {Op::fma, {a, t, s}},
      {Op::fma, {s, t, a}},
      {Op::fma, {a, t, t}},
      {Op::fma, {t, t, a}},
      {Op::less, {a, s}},
      {Op::less, {s, a}},
      {Op::less, {a, t}},
      {Op::less, {t, a}},
      {Op::less_equal, {a, s}},
      {Op::less_equal, {s, a}},
      {Op::less_equal, {a, t}},
      {Op::less_equal, {t, a}},
      {Op::not_equal, {a, s}},
  });
}();

struct Instruction {
  /// An index into kForms.
  std::uint8_t form = 0;
  /// The form's tiles and scalars, in order.
  std::array<Operand, 2> operands{};
};

struct Stage {
  enum class Kind : std::uint8_t { chain, call, functor, average, observe };
  Kind kind = Kind::chain;
  std::vector<Instruction> chain{};
  Op op = Op::literal;
  Operand out{};
  std::array<Operand, 3> in{};
  /// Which average or observable.
  int index = 0;
};

struct Routine {
  std::vector<Stage> stages;
  /// The last tick ends here, before the update.
  std::size_t update = 0;
};

struct TileProgram {
  /// What depends on the draws alone is computed once for all cells. Its results follow the draws' tiles.
  Routine noise;
  /// A tick without a row, and one with.
  Routine quiet, recorded;
  int noise_tiles = 0;
  /// A functor's gradient comes first.
  int work_tiles = 0;
  /// The literals and shared values behind Base::fixed.
  std::vector<Node> fixed;
  /// Those of them that calls need as whole tiles.
  std::vector<int> broadcast;
};

TileProgram schedule(const Program& program, int real_bytes);

}  // namespace jostle::cpu
