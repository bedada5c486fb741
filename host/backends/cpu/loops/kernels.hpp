// What a program with loops needs of an instruction set. Lanes are the entries of a long vector, or else the
// trajectories and samples that each have one number.
#pragma once

#include <cstddef>
#include <span>

#include "host/backends/cpu/compiler/chain.hpp"
#include "jostle/model/noise.hpp"
#include "jostle/model/sampling.hpp"

namespace jostle::cpu {

/// Some blocks of four steps or samples. Output is [step in block][block][trajectory][entry], and the first of those
/// has the stride, which leaves room for whole tiles.
struct DrawnLanes {
  model::u64 seed;
  std::span<const model::u64> trajectories;
  model::u32 first_block;
  int blocks, length;
  std::ptrdiff_t stride;
};

template <class Real>
struct LoopKernels {
  /// One for each trajectory or sample.
  using Vectors = std::span<Real* const>;

  InstructionSet instructions;
  void (*apply)(Op op, Real* out, const Real* a, const Real* b, const Real* c, int count);
  void (*divide)(Real* values, std::ptrdiff_t count, Real divisor);
  /// Only a dot reads `b`.
  void (*reduce)(Op op, Vectors a, Vectors b, int length, Real* out);
  void (*multiply)(Op op, const Real* matrix, Vectors in, int in_length, Vectors out, int out_length);
  /// Normals may be left as float32.
  void (*draw)(const DrawnLanes& lanes, model::Draw first_draw, bool as_floats, void* out);
  void (*find_rows)(const DrawnLanes& lanes, model::Sampling sampling, model::u32* out);
};

}  // namespace jostle::cpu
