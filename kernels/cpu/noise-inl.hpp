// One block of draws for a tile.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
/// Of each four lanes.
HWY_INLINE WordVector swap_middles(WordVector v) { return pick_in_fours<0, 2, 1, 3>(v, v); }

/// The high words of the products, with their middles swapped, since that order takes one shuffle.
HWY_INLINE WordVector swapped_high_products(WordVector v, WordVector factor) {
  const hn::ScalableTag<u32> tag;
  const WordVector odd = BitCast(tag, hn::ShiftRight<32>(BitCast(hn::ScalableTag<std::uint64_t>{}, v)));
  return pick_in_fours<1, 3, 1, 3>(BitCast(tag, MulEven(v, factor)), BitCast(tag, MulEven(odd, factor)));
}
#endif

/// One stream of a tile's trajectories, with the part of Philox that is the same for all blocks worked out.
template <class Real>
class TileStream {
 public:
  using Words = std::array<Tile<Real, u32>, model::kStepsPerBlock>;

  /// Each lane's index is the first plus its offset, and all must have the same high word.
  void open(u64 seed, u64 first_trajectory, const u32* offsets, u32 stream) {
    seed_ = seed;
    high_ = static_cast<u32>((first_trajectory + offsets[0]) >> 32);
    for (u32 round = 0; round < model::kPhiloxRounds; ++round) {
      keys_[round][0] = static_cast<u32>(seed) + round * model::kPhiloxKeyStep0;
      keys_[round][1] = static_cast<u32>(seed >> 32) + round * model::kPhiloxKeyStep1;
    }
    const auto first = static_cast<u32>(first_trajectory);
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) {
      const model::Words part = model::trajectory_part(seed, first + offsets[i], stream);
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
  /// The remaining rounds. Left to the vectoriser, Philox spends most of its time on shuffles.
  HWY_NOINLINE void draw(u32 block, Words& words) const {
    const hn::ScalableTag<u32> tag;
    constexpr int kLanes = hn::MaxLanes(tag);
    // Independent chains of multiplies. On AVX2 some spill, which costs less than waiting.
    constexpr int kWays = 4;
    const model::Words common = model::block_part(seed_, high_, block);
    const auto first_factor = Set(tag, model::kPhiloxMultiplier0);
    const auto second_factor = Set(tag, model::kPhiloxMultiplier1);

    for (int position = 0; position < kWidth<Real>; position += kLanes * kWays) {
      // The lanes of b and d are always those of a and c with their middles swapped.
      WordVector a[kWays], b[kWays], c[kWays], d[kWays];
      JOSTLE_UNROLL
      for (int way = 0; way < kWays; ++way) {
        a[way] = Xor(Load(tag, a_ + position + way * kLanes), Set(tag, common.a));
        b[way] = Set(tag, common.b);
        c[way] = Xor(Load(tag, c_ + position + way * kLanes), Set(tag, common.c));
        d[way] = swap_middles(Load(tag, d_ + position + way * kLanes));
      }
      JOSTLE_UNROLL
      for (int round = 2; round < model::kPhiloxRounds; ++round) {
        JOSTLE_UNROLL
        for (int way = 0; way < kWays; ++way) {
          const WordVector next_a =
              Xor3(swapped_high_products(c[way], second_factor), b[way], Set(tag, keys_[round][0]));
          const WordVector next_c =
              Xor3(swapped_high_products(a[way], first_factor), d[way], Set(tag, keys_[round][1]));
          b[way] = Mul(std::exchange(c[way], next_c), second_factor);
          d[way] = Mul(std::exchange(a[way], next_a), first_factor);
        }
      }
      JOSTLE_UNROLL
      for (int way = 0; way < kWays; ++way) {
        Store(a[way], tag, &words[0].at[position + way * kLanes]);
        Store(swap_middles(b[way]), tag, &words[1].at[position + way * kLanes]);
        Store(c[way], tag, &words[2].at[position + way * kLanes]);
        Store(swap_middles(d[way]), tag, &words[3].at[position + way * kLanes]);
      }
    }
  }
#endif

 private:
  alignas(64) u32 a_[kWidth<Real>]{}, c_[kWidth<Real>]{}, d_[kWidth<Real>]{};
  u32 keys_[model::kPhiloxRounds][2]{};
  u64 seed_ = 0;
  u32 high_ = 0;
};

/// model::draw_block in two loops. As one, its chain of dependent operations is too long for iterations to overlap.
template <class Element, class Real>
HWY_INLINE void make_normals(const typename TileStream<Real>::Words& words, Tile<Real>* HWY_RESTRICT out,
                             std::ptrdiff_t stride) {
  Tile<Real, float> squares[2];
  for (int half = 0; half < 2; ++half) {
    for_lanes_interleaved<kWidth<Real>>(
        [&](int i) JOSTLE_INLINE_LAMBDA { return model::squared_radius(words[2 * half].at[i]); },
        [&](int i, float square) JOSTLE_INLINE_LAMBDA { squares[half].at[i] = square; });
  }
  for (int half = 0; half < 2; ++half, out += 2 * stride) {
    auto* first = reinterpret_cast<Element*>(out[0].at);
    auto* second = reinterpret_cast<Element*>(out[stride].at);
    for_lanes_interleaved<kWidth<Real>>(
        [&](int i) JOSTLE_INLINE_LAMBDA { return model::normal_pair(squares[half].at[i], words[2 * half + 1].at[i]); },
        [&](int i, model::NormalPair pair) JOSTLE_INLINE_LAMBDA {
          first[i] = pair.first;
          second[i] = pair.second;
        });
  }
}

/// The four steps' tiles lie `stride` tiles apart.
template <class Real>
HWY_NOINLINE void draw_tiles(model::Law law, const TileStream<Real>& stream, u32 block, Tile<Real>* out,
                             std::ptrdiff_t stride, bool as_floats = false) {
  typename TileStream<Real>::Words words;
  stream.draw(block, words);
  if (as_floats) return make_normals<float>(words, out, stride);
  if (law == model::Law::normal) return make_normals<Real>(words, out, stride);
  for (int step = 0; step < model::kStepsPerBlock; ++step) {
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) out[step * stride].at[i] = model::uniform<Real>(words[step].at[i]);
  }
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
