// Which samples a step takes, and which row of the data each sample has. Both are addressed, and never stored.
#pragma once

#include "jostle/model/philox.hpp"

namespace jostle::model {

enum class RowOrder : unsigned char { replace, reshuffle, once, cyclic };

/// Samples are numbered in the order of their use.
struct Batch {
  i64 first_sample;
  int size;
};

struct Sampling {
  /// Of the data, or 0 if there is none.
  u32 rows = 0;
  RowOrder order = RowOrder::replace;
  bool operator==(const Sampling&) const = default;
};

/// Without replacement, an epoch ends on a short batch.
JOSTLE_INLINE Batch batch_of_step(Sampling sampling, i64 step, int size) {
  if (sampling.order == RowOrder::replace || size == 1) return {step * size, size};
  const i64 steps_in_epoch = (sampling.rows + size - 1) / size;
  const i64 epoch = step / steps_in_epoch;
  const auto position = static_cast<int>((step - epoch * steps_in_epoch) * size);
  const int left = static_cast<int>(sampling.rows) - position;
  return {epoch * sampling.rows + position, left < size ? left : size};
}

constexpr u32 kRowStream = stream_of(Purpose::data_rows, 0);
constexpr u32 kRowFractionStream = stream_of(Purpose::data_rows, 1);
constexpr u32 kShuffleStream = stream_of(Purpose::data_rows, 2);

JOSTLE_INLINE u32 word_of_sample(u64 seed, u64 trajectory, u32 stream, i64 sample) {
  const Words w = random_words(seed, trajectory, stream, static_cast<u32>(sample / kStepsPerBlock));
  return (sample & 2) == 0 ? ((sample & 1) == 0 ? w.a : w.b) : ((sample & 1) == 0 ? w.c : w.d);
}

/// A row with replacement is the whole part of `rows` times a fraction of 64 bits. This is whether the fraction's
/// leading word leaves it in doubt, which is so for about `rows` words in 2^32.
JOSTLE_INLINE bool needs_second_word(u32 rows, u32 leading_word) { return leading_word * rows > 0 - rows; }

JOSTLE_INLINE u32 row_with_replacement(u32 rows, u64 seed, u64 trajectory, i64 sample) {
  const u32 word = word_of_sample(seed, trajectory, kRowStream, sample);
  if (!needs_second_word(rows, word)) return wide_product(word, rows).high;
  const u32 carried = wide_product(word_of_sample(seed, trajectory, kRowFractionStream, sample), rows).high;
  return static_cast<u32>((u64{word} * rows + carried) >> 32);
}

/// Each round halves the distance from a uniform choice of order, for any number of rows.
constexpr u32 kShuffleRounds = 32;

/// A round of the swap-or-not shuffle (Hoang, Morris and Rogaway, 2012): the key pairs the rows off, and tosses a coin
/// for each pair.
JOSTLE_INLINE u32 swap_or_not(u32 rows, u32 row, Words key) {
  const u32 pivot = wide_product(key.a, rows).high;
  const u32 partner = pivot - row + (pivot < row ? rows : 0);
  const u32 coin = (row > partner ? row : partner) * key.c + key.d;
  return static_cast<int>(coin) < 0 ? partner : row;
}

/// Further rounds of Philox give each round of the shuffle its key.
JOSTLE_INLINE Words next_shuffle_key(Words key, u64 seed, u32 round) {
  return philox_round(key, seed, kPhiloxRounds + round);
}

/// The row at a position of an epoch.
JOSTLE_INLINE u32 shuffled_row(u32 rows, u64 seed, u64 trajectory, u32 epoch, u32 position) {
  Words key = random_words(seed, trajectory, kShuffleStream, epoch);
  for (u32 round = 0; round < kShuffleRounds; ++round) {
    position = swap_or_not(rows, position, key);
    key = next_shuffle_key(key, seed, round);
  }
  return position;
}

JOSTLE_INLINE u32 shuffle_of_sample(Sampling sampling, i64 sample) {
  return sampling.order == RowOrder::reshuffle ? static_cast<u32>(sample / sampling.rows) : 0;
}

JOSTLE_INLINE u32 row_of_sample(Sampling sampling, u64 seed, u64 trajectory, i64 sample) {
  if (sampling.order == RowOrder::replace) return row_with_replacement(sampling.rows, seed, trajectory, sample);
  const auto position = static_cast<u32>(sample % sampling.rows);
  if (sampling.order == RowOrder::cyclic) return position;
  return shuffled_row(sampling.rows, seed, trajectory, shuffle_of_sample(sampling, sample), position);
}

}  // namespace jostle::model
