// A program, scheduled for the tile interpreter.
//
// A tile is one value of 128 trajectories, or 256 in single precision. Plain arithmetic runs in chains that hold a tile
// in registers, the accumulator, and touch memory only for operands and for results that are needed again. Anything
// else is a call that maps tiles to a tile.
#pragma once

#include <algorithm>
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
  /// Bases::set keeps this up to date, so that the interpreter need not add for each use.
  const char* address = nullptr;

  [[nodiscard]] bool is_tile() const { return base < Base::fixed; }
  bool operator==(const Operand&) const = default;
};

/// `floats` is a tile of additive normals, left as float32 in a float64 run, which halves the stores that draw it.
enum class Source : std::uint8_t { none, accumulator, tile, floats, scalar };

/// One kind of instruction. A comparison tests the stop condition and ends its chain.
struct Form {
  Op op;
  std::array<Source, 3> sources;
  bool operator==(const Form&) const = default;
};

constexpr Op kLoad = Op::literal;
constexpr Op kStore = Op::state;

constexpr bool is_stop_test(Op op) { return op >= Op::less && op <= Op::not_equal; }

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
      {Op::fma, {s, Source::floats, a}},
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

/// Forms that often follow one another, and run as one. A dispatch costs as much as an operation on a whole tile, and
/// within a phrase the stores overlap the arithmetic.
struct Phrase {
  std::array<std::uint8_t, 8> forms{};
  std::size_t length = 0;
};

/// Each form alone, at its own index, and then the longer phrases.
constexpr auto kPhrases = [] {
  constexpr Source a = Source::accumulator, t = Source::tile, s = Source::scalar;
  constexpr Form load{kLoad, {t}}, store{kStore, {t}}, scale{Op::mul, {a, s}}, times{Op::mul, {a, t}};
  constexpr Form add_scaled{Op::fma, {s, t, a}}, scale_and_add{Op::fma, {a, s, t}}, square_plus{Op::fma, {a, a, s}};
  std::array<Phrase, 61> phrases{};
  std::size_t count = 0;
  const auto add = [&](std::initializer_list<Form> forms) {
    Phrase& phrase = phrases.at(count++);
    for (const Form form : forms) phrase.forms.at(phrase.length++) = std::ranges::find(kForms, form) - kForms.begin();
  };
  for (const Form form : kForms) add({form});
  for (const Form form : {scale, times, square_plus, scale_and_add, Form{Op::mul, {a, a}}}) add({load, form});
  for (const Op test : {Op::less, Op::less_equal}) {
    add({load, {test, {a, s}}});
    add({load, {test, {s, a}}});
  }
  for (const Form form : {scale, times, add_scaled, scale_and_add}) add({form, store});
  add({load, scale_and_add, store});
  add({load, square_plus, times});
  // The momentum update, with and without additive noise, and after the end of a polynomial gradient.
  add({add_scaled, store, scale_and_add, store});
  for (const Form add_noise : {add_scaled, Form{Op::fma, {s, Source::floats, a}}}) {
    add({add_noise, add_scaled, store, scale_and_add, store});
    add({times, add_noise, add_scaled, store, scale_and_add, store});
    add({load, scale, add_noise, add_scaled, store, scale_and_add, store});
    add({load, square_plus, times, add_noise, add_scaled, store, scale_and_add, store});
  }
  return phrases;
}();
static_assert(kPhrases.back().length > 0);

struct Instruction {
  /// An index into kForms.
  std::uint8_t form = 0;
  /// The longest of kPhrases that starts here.
  std::uint8_t phrase = 0;
  /// The form's tiles and scalars, in order.
  std::array<Operand, 2> operands{};
};

struct Stage {
  enum class Kind : std::uint8_t { chain, call, functor, sum, observe };
  Kind kind = Kind::chain;
  std::vector<Instruction> chain{};
  Op op = Op::literal;
  Operand out{};
  std::array<Operand, 3> in{};
  /// Which sum or observable.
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
  /// For each draw, whether its tile holds Source::floats.
  std::vector<bool> left_as_floats;
  /// A functor's gradient comes first.
  int work_tiles = 0;
  /// The literals and shared values behind Base::fixed.
  std::vector<Node> fixed;
  /// Those of them that calls need as whole tiles.
  std::vector<int> broadcast;
  /// A quiet tick is one chain of momentum on a quadratic: load x, scale, add the noise, add v, store, step, store.
  bool is_quadratic = false;
  /// If so, whether a row is of x and v.
  bool observes_state = false;
};

TileProgram compile_for_tiles(const Program& program, int real_bytes);

/// Points a program's operands at their memory.
class Bases {
 public:
  explicit Bases(TileProgram& program);

  void set(Base base, const void* address) {
    for (Operand* operand : operands_[static_cast<std::size_t>(base)])
      operand->address = static_cast<const char*>(address) + operand->offset;
  }

 private:
  std::array<std::vector<Operand*>, kBaseCount> operands_;
};

template <class Real>
Real* address_of(const Operand& operand) {
  // Only tiles are ever written, and those are not const.
  return reinterpret_cast<Real*>(const_cast<char*>(operand.address));
}

}  // namespace jostle::cpu
