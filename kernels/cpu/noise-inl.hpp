// One block of draws for a tile.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

/// One stream of a tile's trajectories, with the part of Philox that is the same for all blocks worked out.
template <class Real>
class TileStream {
 public:
  using Words = std::array<Tile<Real, u32>, model::kStepsPerBlock>;

  /// Tiles are aligned, so the trajectories of one share the high word of their index.
  void open(u64 seed, u64 first_trajectory, u32 stream) {
    seed_ = seed;
    high_ = static_cast<u32>(first_trajectory >> 32);
    for (u32 round = 0; round < model::kPhiloxRounds; ++round) {
      keys_[round][0] = static_cast<u32>(seed) + round * model::kPhiloxKeyStep0;
      keys_[round][1] = static_cast<u32>(seed >> 32) + round * model::kPhiloxKeyStep1;
    }
    const auto first = static_cast<u32>(first_trajectory);
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) {
      const model::Words part = model::trajectory_part(seed, first + kTrajectoryAt<Real>[i], stream);
      a_[i] = part.a;
      c_[i] = part.c;
      d_[i] = part.d;
    }
  }

#if HWY_TARGET == HWY_SCALAR
  void draw(u32 block, Words& words) const {
    const model::Words common = model::block_part(seed_, high_, block);
    for (int i = 0; i < kWidth<Real>; ++i) {
      model::Words w = model::after_two_rounds({a_[i], 0, c_[i], d_[i]}, common);
      for (u32 round = 2; round < model::kPhiloxRounds; ++round) w = model::philox_round(w, seed_, round);
      words[0].at[i] = w.a;
      words[1].at[i] = w.b;
      words[2].at[i] = w.c;
      words[3].at[i] = w.d;
    }
  }
#else
  /// The remaining rounds, with each word in the low half of a 64-bit lane, where the widening multiply wants it. The
  /// high halves are never read. Left to the vectoriser, Philox spends most of its time on shuffles.
  HWY_NOINLINE void draw(u32 block, Words& words) const {
    const hn::ScalableTag<u32> narrow;
    const hn::ScalableTag<std::uint64_t> wide;
    using Vector = hn::Vec<decltype(narrow)>;
    constexpr int kLanes = hn::MaxLanes(narrow);
    // Independent chains of multiplies, as many as the registers hold. They go in pairs: even positions, and odd ones.
    constexpr int kWays = HWY_TARGET == HWY_AVX3 ? 8 : (HWY_TARGET == HWY_AVX2 ? 2 : 4);
    const auto high = [&](Vector v)
                          JOSTLE_INLINE_LAMBDA { return BitCast(narrow, hn::ShiftRight<32>(BitCast(wide, v))); };
    const auto times = [&](Vector v, u32 factor)
                           JOSTLE_INLINE_LAMBDA { return BitCast(narrow, MulEven(v, Set(narrow, factor))); };
    const model::Words common = model::block_part(seed_, high_, block);

    for (int position = 0; position < kWidth<Real>; position += kLanes * kWays / 2) {
      Vector w[model::kStepsPerBlock][kWays];
      JOSTLE_UNROLL
      for (int way = 0; way < kWays; ++way) {
        const int at = position + way / 2 * kLanes + way % 2;
        w[0][way] = Xor(LoadU(narrow, a_ + at), Set(narrow, common.a));
        w[1][way] = Set(narrow, common.b);
        w[2][way] = Xor(LoadU(narrow, c_ + at), Set(narrow, common.c));
        w[3][way] = LoadU(narrow, d_ + at);
      }
      JOSTLE_UNROLL
      for (int round = 2; round < model::kPhiloxRounds; ++round) {
        JOSTLE_UNROLL
        for (int way = 0; way < kWays; ++way) {
          const Vector p = times(w[0][way], model::kPhiloxMultiplier0);
          const Vector q = times(w[2][way], model::kPhiloxMultiplier1);
          w[0][way] = Xor3(high(q), w[1][way], Set(narrow, keys_[round][0]));
          w[1][way] = q;
          w[2][way] = Xor3(high(p), w[3][way], Set(narrow, keys_[round][1]));
          w[3][way] = p;
        }
      }
      JOSTLE_UNROLL
      for (int word = 0; word < model::kStepsPerBlock; ++word) {
        JOSTLE_UNROLL
        for (int way = 0; way < kWays; way += 2) {
          Store(OddEven(Shuffle2301(w[word][way + 1]), w[word][way]), narrow,
                &words[word].at[position + way / 2 * kLanes]);
        }
      }
    }
  }
#endif

 private:
  // The odd positions are loaded one word on, which reads one word past the tile.
  alignas(64) u32 a_[kWidth<Real> + 16]{}, c_[kWidth<Real> + 16]{}, d_[kWidth<Real> + 16]{};
  u32 keys_[model::kPhiloxRounds][2]{};
  u64 seed_ = 0;
  u32 high_ = 0;
};

/// model::draw_block in two loops. As one, its chain of dependent operations is too long for iterations to overlap.
template <class Real>
HWY_INLINE void make_normals(const typename TileStream<Real>::Words& words, Tile<Real>* HWY_RESTRICT out,
                             std::ptrdiff_t stride) {
  Tile<Real, float> squares[2];
  JOSTLE_VECTORISE
  for (int i = 0; i < kWidth<Real>; ++i) {
    squares[0].at[i] = model::squared_radius(words[0].at[i]);
    squares[1].at[i] = model::squared_radius(words[2].at[i]);
  }
  for (int half = 0; half < 2; ++half, out += 2 * stride) {
    Real* first = out[0].at;
    Real* second = out[stride].at;
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) {
      const model::NormalPair pair = model::normal_pair(squares[half].at[i], words[2 * half + 1].at[i]);
      first[i] = pair.first;
      second[i] = pair.second;
    }
  }
}

/// The four steps' tiles lie `stride` tiles apart.
template <class Real>
HWY_NOINLINE void draw_tiles(model::Law law, const TileStream<Real>& stream, u32 block, Tile<Real>* out,
                             std::ptrdiff_t stride) {
  typename TileStream<Real>::Words words;
  stream.draw(block, words);
  if (law == model::Law::normal) return make_normals(words, out, stride);
  for (int step = 0; step < model::kStepsPerBlock; ++step) {
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) out[step * stride].at[i] = model::uniform<Real>(words[step].at[i]);
  }
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
