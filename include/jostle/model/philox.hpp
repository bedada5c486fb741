// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and the address of every random word.
#pragma once

#include "jostle/model/config.hpp"

namespace jostle::model {

/// What a stream of random words is for. The numbers are part of the numerics: append only.
enum class Purpose : unsigned char {
  gradient_noise = 0,
  start = 1,
  normal_draw = 2,
  uniform_draw = 3,
  gradient_noise_radius = 4,  // the second word that the Student and stable laws need
  normal_in_rule = 5,
  uniform_in_rule = 6,
  normal_in_start = 7,
  uniform_in_start = 8,
  data_rows = 9,
  parents = 10,
  derived_seed = 11,
};

JOSTLE_INLINE constexpr u32 stream_of(Purpose purpose, int coordinate) {
  return static_cast<u32>(coordinate) >> 8 << 16 | static_cast<u32>(purpose) << 8 |
         (static_cast<u32>(coordinate) & 255);
}

JOSTLE_INLINE constexpr Purpose purpose_of(u32 stream) { return static_cast<Purpose>(stream >> 8 & 255); }
JOSTLE_INLINE constexpr int coordinate_of(u32 stream) { return static_cast<int>(stream >> 16 << 8 | (stream & 255)); }

/// The stream of the same purpose, this many coordinates further on.
JOSTLE_INLINE constexpr u32 stream_after(u32 stream, int coordinates) {
  return stream_of(purpose_of(stream), coordinate_of(stream) + coordinates);
}

constexpr int kStepsPerBlock = 4;
constexpr int kPhiloxRounds = 10;
constexpr u32 kPhiloxMultiplier0 = 0xD2511F53, kPhiloxMultiplier1 = 0xCD9E8D57;
constexpr u32 kPhiloxKeyStep0 = 0x9E3779B9, kPhiloxKeyStep1 = 0xBB67AE85;

struct Words {
  u32 a, b, c, d;
};

struct Product {
  u32 high, low;
};

JOSTLE_INLINE Product wide_product(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  // Written as two multiplies, it is not always compiled to one.
  Product product;
  asm("{ .reg .b64 wide; mul.wide.u32 wide, %2, %3; mov.b64 {%1, %0}, wide; }"
      : "=r"(product.high), "=r"(product.low)
      : "r"(a), "r"(b));
  return product;
#else
  return {static_cast<u32>(u64{a} * b >> 32), a * b};
#endif
}

/// The seed whose round 0 is this round of the given seed.
JOSTLE_INLINE u64 key_of_round(u64 seed, u32 round) {
  const u32 low = static_cast<u32>(seed) + round * kPhiloxKeyStep0;
  const u32 high = static_cast<u32>(seed >> 32) + round * kPhiloxKeyStep1;
  return u64{high} << 32 | low;
}

/// The round with this number, from 0.
JOSTLE_INLINE Words philox_round(Words w, u64 seed, u32 round) {
  const u64 key = key_of_round(seed, round);
  const auto key0 = static_cast<u32>(key);
  const auto key1 = static_cast<u32>(key >> 32);
  const Product of_c = wide_product(kPhiloxMultiplier1, w.c);
  const Product of_a = wide_product(kPhiloxMultiplier0, w.a);
  return {of_c.high ^ w.b ^ key0, of_c.low, of_a.high ^ w.d ^ key1, of_a.low};
}

/// The words behind steps 4 * block to 4 * block + 3 of one trajectory.
JOSTLE_INLINE Words random_words(u64 seed, u64 trajectory, u32 stream, u32 block) {
  Words w{block, stream, static_cast<u32>(trajectory), static_cast<u32>(trajectory >> 32)};
  JOSTLE_UNROLL
  for (u32 round = 0; round < kPhiloxRounds; ++round) w = philox_round(w, seed, round);
  return w;
}

/// The seed of an independent cell, or of a stage of a rare exit's splitting or of its pilot.
JOSTLE_INLINE u64 derived_seed(u64 seed, u32 cell, u32 stage = 0, bool is_pilot = false) {
  const Words words =
      random_words(seed, stage | u64{is_pilot ? 1U : 0U} << 32, stream_of(Purpose::derived_seed, 0), cell);
  return u64{words.b} << 32 | words.a;
}

/// After two rounds, each word is a part that depends on the trajectory's low word alone, exclusive-or a part that does
/// not depend on it. A loop over blocks computes the first part once, and one over trajectories the second.
JOSTLE_INLINE Words trajectory_part(u64 seed, u32 trajectory_low, u32 stream) {
  const Words first = philox_round({0, stream, trajectory_low, 0}, seed, 0);
  const Product product = wide_product(kPhiloxMultiplier0, first.a);
  return {first.b, 0, product.high, product.low};
}

JOSTLE_INLINE Words block_part(u64 seed, u32 trajectory_high, u32 block) {
  const Words first = philox_round({block, 0, 0, trajectory_high}, seed, 0);
  return philox_round({0, 0, first.c, first.d}, seed, 1);
}

JOSTLE_INLINE Words after_two_rounds(Words trajectory, Words block) {
  return {trajectory.a ^ block.a, block.b, trajectory.c ^ block.c, trajectory.d};
}

}  // namespace jostle::model
