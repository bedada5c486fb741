// One block of draws for a tile.
HWY_BEFORE_NAMESPACE();
namespace jostle::cpu::HWY_NAMESPACE {
namespace {

struct Products {
  /// With their middles swapped, since that order takes one shuffle.
  WordVector swapped_high;
  WordVector low;
};

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE WordVector swap_middles(WordVector v) { return v; }

HWY_INLINE Products wide_products(WordVector v, WordVector factor) {
  const hn::ScalableTag<u32> tag;
  const model::Product product = model::wide_product(GetLane(v), GetLane(factor));
  return {Set(tag, product.high), Set(tag, product.low)};
}
#else
/// Of each four lanes.
HWY_INLINE WordVector swap_middles(WordVector v) { return pick_in_fours<0, 2, 1, 3>(v, v); }

HWY_INLINE Products wide_products(WordVector v, WordVector factor) {
  const hn::ScalableTag<u32> tag;
  const WordVector odd = BitCast(tag, hn::ShiftRight<32>(BitCast(hn::ScalableTag<std::uint64_t>{}, v)));
  const WordVector of_even = BitCast(tag, MulEven(v, factor));
  const WordVector of_odd = BitCast(tag, MulEven(odd, factor));
  const WordVector swapped_high = pick_in_fours<1, 3, 1, 3>(of_even, of_odd);
  // One shuffle can gather the low words there, and Intel takes twice as long to multiply again.
  if constexpr (HWY_TARGET == HWY_AVX3) return {swapped_high, interleave_even_lanes(of_even, of_odd)};
  return {swapped_high, Mul(v, factor)};
}
#endif

struct FourWords {
  WordVector a, b, c, d;
};

template <class Real>
using TileWords = std::array<Tile<Real, u32>, model::kStepsPerBlock>;

/// All but the first two rounds of Philox, on a tile.
class LaterRounds {
 public:
  void set_seed(u64 seed) {
    for (u32 round = 0; round < model::kPhiloxRounds; ++round) {
      keys_[round][0] = static_cast<u32>(seed) + round * model::kPhiloxKeyStep0;
      keys_[round][1] = static_cast<u32>(seed >> 32) + round * model::kPhiloxKeyStep1;
    }
  }

  /// `start(position)` gives the four words of a vector of lanes.
  template <class Real>
  HWY_INLINE void run(auto start, TileWords<Real>& words) const {
    const hn::ScalableTag<u32> tag;
    // Left to the vectoriser, Philox spends most of its time on shuffles.
    constexpr int kLanes = hn::MaxLanes(tag);
    // Independent chains of multiplies. On AVX2 some spill, which costs less than waiting.
    constexpr int kWays = 4;
    const auto first_factor = Set(tag, model::kPhiloxMultiplier0);
    const auto second_factor = Set(tag, model::kPhiloxMultiplier1);

    for (int position = 0; position < kWidth<Real>; position += kLanes * kWays) {
      // The lanes of b and d are always those of a and c with their middles swapped.
      WordVector a[kWays], b[kWays], c[kWays], d[kWays];
      JOSTLE_UNROLL
      for (int way = 0; way < kWays; ++way) {
        const FourWords first = start(position + way * kLanes);
        a[way] = first.a;
        b[way] = swap_middles(first.b);
        c[way] = first.c;
        d[way] = swap_middles(first.d);
      }
      JOSTLE_UNROLL
      for (int round = 2; round < model::kPhiloxRounds; ++round) {
        JOSTLE_UNROLL
        for (int way = 0; way < kWays; ++way) {
          const Products of_c = wide_products(c[way], second_factor);
          const Products of_a = wide_products(a[way], first_factor);
          a[way] = Xor3(of_c.swapped_high, std::exchange(b[way], of_c.low), Set(tag, keys_[round][0]));
          c[way] = Xor3(of_a.swapped_high, std::exchange(d[way], of_a.low), Set(tag, keys_[round][1]));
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

 private:
  u32 keys_[model::kPhiloxRounds][2]{};
};

/// One stream of a tile's trajectories, with the part of Philox that is the same for all blocks worked out.
template <class Real>
class TileStream {
 public:
  /// Each lane's index is the first plus its offset, and all must have the same high word.
  void open(u64 seed, u64 first_trajectory, const u32* offsets, u32 stream) {
    seed_ = seed;
    high_ = static_cast<u32>((first_trajectory + offsets[0]) >> 32);
    rounds_.set_seed(seed);
    const auto first = static_cast<u32>(first_trajectory);
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) {
      const model::Words part = model::trajectory_part(seed, first + offsets[i], stream);
      a_[i] = part.a;
      c_[i] = part.c;
      d_[i] = part.d;
    }
  }

  HWY_NOINLINE void draw(u32 block, TileWords<Real>& words) const {
    const hn::ScalableTag<u32> tag;
    const model::Words common = model::block_part(seed_, high_, block);
    const auto start = [&](int i) JOSTLE_INLINE_LAMBDA {
      return FourWords{Xor(Load(tag, a_ + i), Set(tag, common.a)), Set(tag, common.b),
                       Xor(Load(tag, c_ + i), Set(tag, common.c)), Load(tag, d_ + i)};
    };
    rounds_.run<Real>(start, words);
  }

 private:
  alignas(64) u32 a_[kWidth<Real>]{}, c_[kWidth<Real>]{}, d_[kWidth<Real>]{};
  LaterRounds rounds_;
  u64 seed_ = 0;
  u32 high_ = 0;
};

/// model::draw_block, with each pair's squared radius worked out a loop ahead. In one loop, the chain of dependent
/// operations is too long for iterations to overlap.
template <class Real, class Element>
HWY_INLINE void make_normals(const TileWords<Real>& words, Element* HWY_RESTRICT out, std::ptrdiff_t stride,
                             int steps) {
  constexpr int kWaysOfPairs = 2;
  Tile<Real, float> squares[2];
  const auto make_pairs = [&](std::ptrdiff_t half, auto meanwhile) JOSTLE_INLINE_LAMBDA {
    for_lanes_interleaved<kWidth<Real>, kWaysOfPairs>(
        [&](int i) JOSTLE_INLINE_LAMBDA {
          meanwhile(i);
          return model::normal_pair(squares[half].at[i], words[2 * half + 1].at[i]);
        },
        [&](int i, model::NormalPair pair) JOSTLE_INLINE_LAMBDA {
          out[2 * half * stride + i] = pair.first;
          out[(2 * half + 1) * stride + i] = pair.second;
        });
  };
  for_lanes_interleaved<kWidth<Real>>([&](int i) JOSTLE_INLINE_LAMBDA { return model::squared_radius(words[0].at[i]); },
                                      [&](int i, float square) JOSTLE_INLINE_LAMBDA { squares[0].at[i] = square; });
  const bool has_late_pair = steps > 2;
  // The square roots leave the other units idle.
  if (has_late_pair)
    make_pairs(0, [&](int i) JOSTLE_INLINE_LAMBDA { squares[1].at[i] = model::squared_radius(words[2].at[i]); });
  make_pairs(has_late_pair ? 1 : 0, [](int) JOSTLE_INLINE_LAMBDA {});
}

/// The steps lie `stride` bytes apart, and only the first `steps` of the block are wanted.
template <class Real>
HWY_NOINLINE void make_draws(model::Law law, const TileWords<Real>& words, void* out, std::ptrdiff_t stride,
                             bool as_floats, int steps = model::kStepsPerBlock) {
  if (as_floats) return make_normals<Real>(words, static_cast<float*>(out), stride / sizeof(float), steps);
  const std::ptrdiff_t reals_apart = stride / sizeof(Real);
  if (law == model::Law::normal) return make_normals<Real>(words, static_cast<Real*>(out), reals_apart, steps);
  for (int step = 0; step < steps; ++step) {
    Real* of_step = static_cast<Real*>(out) + step * reals_apart;
    JOSTLE_VECTORISE
    for (int i = 0; i < kWidth<Real>; ++i) of_step[i] = model::uniform<Real>(words[step].at[i]);
  }
}

/// The four steps' tiles lie `stride` tiles apart.
template <class Real>
HWY_INLINE void draw_tiles(model::Law law, const TileStream<Real>& stream, u32 block, Tile<Real>* out,
                           std::ptrdiff_t stride, std::int64_t steps_left, bool as_floats = false) {
  TileWords<Real> words;
  stream.draw(block, words);
  make_draws<Real>(law, words, out, stride * kTileBytes, as_floats,
                   static_cast<int>(std::min<std::int64_t>(steps_left, model::kStepsPerBlock)));
}

}  // namespace
}  // namespace jostle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
