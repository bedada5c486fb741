// Draws and rows of data for a program with loops, in which any part of a counter may differ from lane to lane.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// Gives the random words of successive tiles of lanes.
template <class Real>
class LaneWords {
 public:
  LaneWords(const DrawnLanes& lanes, u32 first_stream) : lanes_(lanes), first_stream_(first_stream) {
    rounds_.set_seed(lanes.seed);
  }

  [[nodiscard]] std::ptrdiff_t count() const { return lanes_.blocks * std::ssize(lanes_.trajectories) * lanes_.length; }

  HWY_NOINLINE void next_tile(TileWords<Real>& words) {
    for (int filled = 0; filled < kWidth<Real>;)
      filled += lanes_.length == 1 ? start_trajectories(filled) : start_entries(filled);
    const hn::ScalableTag<u32> tag;
    const auto start = [&](int i) JOSTLE_INLINE_LAMBDA {
      const Products product = wide_products(Load(tag, factor_ + i), Set(tag, model::kPhiloxMultiplier0));
      return FourWords{Load(tag, a_ + i), Load(tag, b_ + i), Xor(Load(tag, c_ + i), swap_middles(product.swapped_high)),
                       product.low};
    };
    rounds_.run<Real>(start, words);
  }

 private:
  /// Loops run on to a multiple of this, so that they need no scalar end.
  static constexpr int kAtOnce = hn::MaxLanes(hn::ScalableTag<u32>{});

  /// model::after_two_rounds, but for the last product, which is left to whole vectors of lanes.
  HWY_INLINE void start_lane(int lane, u64 seed, u64 trajectory, u32 stream, model::Words block_part) {
    const model::Words first = model::philox_round({0, stream, static_cast<u32>(trajectory), 0}, seed, 0);
    a_[lane] = first.b ^ block_part.a;
    b_[lane] = block_part.b;
    c_[lane] = block_part.c;
    factor_[lane] = first.a;
  }

  HWY_INLINE void pass_trajectories(int count) {
    trajectory_ += count;
    if (trajectory_ < std::ssize(lanes_.trajectories)) return;
    trajectory_ = 0;
    ++block_;
  }

  /// These return how many lanes they filled.
  HWY_INLINE int start_entries(int first_lane) {
    const int count = std::min(lanes_.length - entry_, kWidth<Real> - first_lane);
    const u64 seed = lanes_.seed;
    const u64 trajectory = lanes_.trajectories[trajectory_];
    const model::Words common = model::block_part(seed, static_cast<u32>(trajectory >> 32), block_);
    const model::Purpose purpose = model::purpose_of(first_stream_);
    const int coordinate = model::coordinate_of(first_stream_) + entry_;
    for (int done = 0; done < count; done += kAtOnce) {
      JOSTLE_VECTORISE
      for (int j = 0; j < kAtOnce; ++j)
        start_lane(first_lane + done + j, seed, trajectory, model::stream_of(purpose, coordinate + done + j), common);
    }
    entry_ = entry_ + count == lanes_.length ? 0 : entry_ + count;
    pass_trajectories(entry_ == 0 ? 1 : 0);
    return count;
  }

  HWY_INLINE int start_trajectories(int first_lane) {
    const int count = std::min(static_cast<int>(lanes_.trajectories.size()) - trajectory_, kWidth<Real> - first_lane);
    const u64* indices = &lanes_.trajectories[trajectory_];
    const u64 seed = lanes_.seed;
    const u32 stream = first_stream_;
    const u32 block = block_;
    JOSTLE_VECTORISE
    for (int i = 0; i < count; ++i) {
      start_lane(first_lane + i, seed, indices[i], stream,
                 model::block_part(seed, static_cast<u32>(indices[i] >> 32), block));
    }
    pass_trajectories(count);
    return count;
  }

  static constexpr int kRoom = kWidth<Real> + 16;
  alignas(64) u32 a_[kRoom], b_[kRoom], c_[kRoom], factor_[kRoom];
  LaterRounds rounds_;
  const DrawnLanes& lanes_;
  u32 first_stream_, block_ = lanes_.first_block;
  int trajectory_ = 0, entry_ = 0;
};

template <class Real>
void draw_lanes(const DrawnLanes& lanes, model::Draw first_draw, bool as_floats, void* out) {
  const std::ptrdiff_t bytes = as_floats ? sizeof(float) : sizeof(Real);
  LaneWords<Real> source(lanes, first_draw.stream);
  for (std::ptrdiff_t first = 0; first < source.count(); first += kWidth<Real>) {
    TileWords<Real> words;
    source.next_tile(words);
    make_draws<Real>(first_draw.law, words, static_cast<char*>(out) + first * bytes, lanes.stride * bytes, as_floats);
  }
}

std::int64_t sample_at(const DrawnLanes& lanes, int step, std::ptrdiff_t block) {
  return (lanes.first_block + block) * model::kStepsPerBlock + step;
}

void find_rows_with_replacement(const DrawnLanes& lanes, u32 rows, u32* out) {
  constexpr int kSize = kWidth<double>;
  const std::ptrdiff_t size = std::ssize(lanes.trajectories);
  LaneWords<double> source(lanes, model::kRowStream);
  for (std::ptrdiff_t first = 0; first < source.count(); first += kSize) {
    TileWords<double> words;
    source.next_tile(words);
    for (int step = 0; step < model::kStepsPerBlock; ++step) {
      u32* found = out + step * lanes.stride + first;
      int in_doubt = 0;
      JOSTLE_VECTORISE
      for (int i = 0; i < kSize; ++i) {
        found[i] = model::wide_product(words[step].at[i], rows).high;
        in_doubt |= model::needs_second_word(rows, words[step].at[i]) ? 1 : 0;
      }
      for (int i = 0; in_doubt != 0 && i < kSize; ++i) {
        if (model::needs_second_word(rows, words[step].at[i]))
          found[i] = model::row_with_replacement(rows, lanes.seed, lanes.trajectories[(first + i) % size],
                                                 sample_at(lanes, step, (first + i) / size));
      }
    }
  }
}

constexpr int kRowsAtOnce = 16;

/// model::shuffled_row for some positions of one epoch, which share their keys. It runs on to the end of a group.
void shuffle_positions(u32 rows, u64 seed, u64 trajectory, u32 epoch, u32* positions, int count) {
  model::Words key = model::random_words(seed, trajectory, model::kShuffleStream, epoch);
  for (u32 round = 0; round < model::kShuffleRounds; ++round) {
    JOSTLE_VECTORISE
    for (int i = 0; i < (count + kRowsAtOnce - 1) / kRowsAtOnce * kRowsAtOnce; ++i)
      positions[i] = model::swap_or_not(rows, positions[i], key);
    key = model::next_shuffle_key(key, seed, round);
  }
}

void find_rows(const DrawnLanes& lanes, model::Sampling sampling, u32* out) {
  if (sampling.order == model::RowOrder::replace) return find_rows_with_replacement(lanes, sampling.rows, out);
  constexpr int kMostAtOnce = 256;
  const std::ptrdiff_t size = std::ssize(lanes.trajectories);
  const int samples = lanes.blocks * model::kStepsPerBlock;
  for (int done = 0, count = 0; done < samples; done += count) {
    const std::int64_t first_sample = sample_at(lanes, 0, 0) + done;
    const auto first_position = static_cast<u32>(first_sample % sampling.rows);
    count = std::min({samples - done, static_cast<int>(sampling.rows - first_position), kMostAtOnce});
    for (std::ptrdiff_t member = 0; member < size; ++member) {
      alignas(64) u32 rows[kMostAtOnce];
      std::iota(rows, rows + divide_up(count, kRowsAtOnce) * kRowsAtOnce, first_position);
      if (sampling.order != model::RowOrder::cyclic)
        shuffle_positions(sampling.rows, lanes.seed, lanes.trajectories[member],
                          model::shuffle_of_sample(sampling, first_sample), rows, count);
      for (u32 i = done; std::cmp_less(i, done + count); ++i)
        out[i % model::kStepsPerBlock * lanes.stride + i / model::kStepsPerBlock * size + member] = rows[i - done];
    }
  }
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
