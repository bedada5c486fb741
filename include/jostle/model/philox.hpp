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
};

JOSTLE_INLINE constexpr u32 stream_of(Purpose purpose, int coordinate) {
  return static_cast<u32>(purpose) * 256 + static_cast<u32>(coordinate);
}

constexpr int kStepsPerBlock = 4;
constexpr int kPhiloxRounds = 10;
constexpr u32 kPhiloxMultiplier0 = 0xD2511F53, kPhiloxMultiplier1 = 0xCD9E8D57;
constexpr u32 kPhiloxKeyStep0 = 0x9E3779B9, kPhiloxKeyStep1 = 0xBB67AE85;

struct Words {
  u32 a, b, c, d;
};

/// The words behind steps 4 * block to 4 * block + 3 of one trajectory.
JOSTLE_INLINE Words random_words(u64 seed, u64 trajectory, u32 stream, u32 block) {
  Words w{block, stream, static_cast<u32>(trajectory), static_cast<u32>(trajectory >> 32)};
  u32 key0 = static_cast<u32>(seed);
  u32 key1 = static_cast<u32>(seed >> 32);
  JOSTLE_UNROLL
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const u64 p = u64{kPhiloxMultiplier0} * w.a;
    const u64 q = u64{kPhiloxMultiplier1} * w.c;
    w = {static_cast<u32>(q >> 32) ^ w.b ^ key0, static_cast<u32>(q), static_cast<u32>(p >> 32) ^ w.d ^ key1,
         static_cast<u32>(p)};
    key0 += kPhiloxKeyStep0;
    key1 += kPhiloxKeyStep1;
  }
  return w;
}

}  // namespace jostle::model
