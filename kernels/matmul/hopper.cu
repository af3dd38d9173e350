// The product of large matrices of half or bfloat16. This file alone is compiled for sm_90a.
//
// Work split: the one or two blocks of each multiprocessor take tiles of the result in turn. Its
// last warp
//   feeds a ring of stages by TMA, running ahead into the next tile. Each of two
//   warpgroups multiplies 64 rows of the tile with wgmma.
// Memory: a stage holds 64 x 64 squares of both operands, swizzled, as they lie in global memory;
//   the tensor cores transpose where needed. TMA fills what is outside with 0. Squares that
//   lie wholly outside are not loaded, since their sums are dropped.
// Invariants:
//   - Both roles skip the same tiles, so they count the same stages.
//   - A stage is released only once the instructions that read it have completed.
#include "kernels/matmul/hopper.hpp"
#include "kernels/matmul/result.cuh"
#include "kernels/matmul/warpgroup.cuh"

namespace gbio::detail::level3 {
namespace {

template <int kCols>
struct Barriers {
  PhaseBarrier filled[HopperShape<kCols>::kStages];
  PhaseBarrier released[HopperShape<kCols>::kStages];
};

// One role's position in the ring.
template <int kCols>
struct Ring {
  int stage = 0;
  unsigned phase = 0;

  GBIO_DEVICE unsigned address() const {
    const unsigned first = shared_address(dynamic_shared<char>()) + Hopper::kSwizzleAlignment - 1;
    return first - first % Hopper::kSwizzleAlignment + stage * HopperShape<kCols>::kStageBytes;
  }
  GBIO_DEVICE void advance() {
    if (++stage < HopperShape<kCols>::kStages) return;
    stage = 0;
    phase ^= 1;
  }
};

constexpr int kOffsetOfB = Hopper::kRows / Hopper::kSquare * Hopper::kSquareBytes;

GBIO_DEVICE void load_squares(const TensorMap& map, const Input& input, int entry, int first,
                              int squares, int depth, unsigned to, PhaseBarrier& filled) {
  for (int i = 0; i < squares; ++i) {
    const int outer = first + i * Hopper::kSquare;
    start_tma_load(to + i * Hopper::kSquareBytes, &map, input.along_depth ? depth : outer,
                   input.along_depth ? outer : depth, input.stride == 0 ? 0 : entry, filled);
  }
}

template <class T, int kCols>
GBIO_DEVICE void feed_tile(const HopperArgs<T>& args, const ResultTile<T>& tile, Ring<kCols>& ring,
                           Barriers<kCols>& barriers) {
  const Product& product = args.tiled.product;
  const int down = divide_up(tile.rows, Hopper::kSquare),
            across = divide_up(tile.cols, Hopper::kSquare);
  const auto end = static_cast<int>(tile.first_depth() + tile.depths());
  for (auto depth = static_cast<int>(tile.first_depth()); depth < end;
       depth += Hopper::kSquare, ring.advance()) {
    barriers.released[ring.stage].wait(ring.phase ^ 1);
    PhaseBarrier& filled = barriers.filled[ring.stage];
    filled.arrive_expecting((down + across) * Hopper::kSquareBytes);
    load_squares(args.a, product.a, tile.entry, tile.row, down, depth, ring.address(), filled);
    load_squares(args.b, product.b, tile.entry, tile.col, across, depth,
                 ring.address() + kOffsetOfB, filled);
  }
}

// The descriptor of 16 depths, from `depth` on, of the squares at `address`.
template <bool kAlongDepth>
GBIO_DEVICE std::uint64_t describe(unsigned address, int depth) {
  constexpr int kLineBytes = Hopper::kSquare * 2;
  return swizzled_descriptor(address + depth * (kAlongDepth ? 2 : kLineBytes), Hopper::kSquareBytes,
                             8 * kLineBytes);
}

template <class T, bool kAAlongDepth, bool kBAlongDepth, int kCols>
GBIO_DEVICE void accumulate_tile(int k, Ring<kCols>& ring, Barriers<kCols>& barriers,
                                 WarpgroupSums<kCols>& sums) {
  const unsigned own_rows = threadIdx.x / kWarpgroupThreads * Hopper::kSquareBytes;
  const auto release = [&](int stage) {
    if (threadIdx.x % kWarpgroupThreads == 0) barriers.released[stage].arrive();
  };
  int previous = 0;
#pragma unroll 1
  for (int first = 0; first < k; first += Hopper::kSquare, ring.advance()) {
    barriers.filled[ring.stage].wait(ring.phase);
    sums.begin_group();
#pragma unroll
    for (int depth = 0; depth < Hopper::kSquare; depth += 16) {
      sums.template add_16_depths<T, kAAlongDepth, kBAlongDepth>(
          describe<kAAlongDepth>(ring.address() + own_rows, depth),
          describe<kBAlongDepth>(ring.address() + kOffsetOfB, depth));
    }
    sums.close_group();
    sums.template await_groups<1>();
    if (first > 0) release(previous);
    previous = ring.stage;
  }
  sums.await_all();
  release(previous);
}

// Lane t of each four gives words[i] to lane i, which receives it as words[t].
GBIO_DEVICE void transpose_among_four(Pack<std::uint32_t, 4>& words) {
#pragma unroll
  for (int bit = 1; bit <= 2; bit *= 2) {
    const bool is_high = (threadIdx.x & bit) != 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if ((i & bit) != 0) continue;
      const std::uint32_t other = warp::from_xor(is_high ? words[i] : words[i + bit], bit);
      words[i] = is_high ? other : words[i];
      words[i + bit] = is_high ? words[i + bit] : other;
    }
  }
}

// An aligned chunk of results, of which those from `begin` to `end` are wanted.
template <class T>
struct ResultChunk {
  using Words = Pack<std::uint32_t, 4>;
  static constexpr int kCount = 8;

  T* first;
  int begin, end;

  GBIO_DEVICE bool is_whole() const { return begin <= 0 && end >= kCount; }
  GBIO_DEVICE bool is_empty() const { return begin >= kCount || end <= 0; }

  GBIO_DEVICE Words load() const {
    if (is_whole()) return bit_cast<Words>(load_pack<kCount>(first));
    Words words{};
#pragma unroll 1
    for (int e = is_empty() ? kCount : 0; e < kCount; ++e)
      shift_in(e >= begin && e < end ? first[e].bits : 0, words);
    return words;
  }

  GBIO_DEVICE void store(Words words) const {
    if (is_whole()) return store_pack(first, bit_cast<Pack<T, kCount>>(words));
#pragma unroll 1
    for (int e = 0; e < (is_empty() ? 0 : min(end, kCount)); ++e, shift_in(0, words)) {
      if (e >= begin) first[e].bits = static_cast<std::uint16_t>(words[0]);
    }
  }

  // Elements pass through the ends, so that the loops need no indexing.
  static GBIO_DEVICE void shift_in(std::uint32_t last, Words& words) {
#pragma unroll
    for (int w = 0; w < 4; ++w)
      words[w] = __funnelshift_r(words[w], w < 3 ? words[w + 1] : last, 16);
  }
};

// Four lanes trade their pairs, so that each moves whole chunks. It loads a few before it stores
// the first. A plain tile needs no checks.
template <bool kNeedsOld, bool kIsPlain, class T, class Sums>
GBIO_DEVICE void update_chunks(const ResultTile<T>& tile, const Sums& sums, const Blend<T>& blend) {
  constexpr int kAhead = kNeedsOld ? 2 : 1;
#pragma unroll
  for (int at = 0; at < Sums::kRows * Sums::kCols; at += 8 * kAhead) {
    const int i = at / Sums::kCols, first = at % Sums::kCols;
    const auto wanted = tile.columns_of(Sums::row(i));
    const auto chunk = [&](int ahead) {
      const int col = 4 * (first + 8 * ahead) + warp::lane() % 4 * 8;
      return ResultChunk<T>{tile.at(Sums::row(i), col), kIsPlain ? 0 : wanted.begin - col,
                            kIsPlain ? 8 : wanted.end - col};
    };
    if (!kIsPlain && !warp::any(wanted.end > 4 * first)) continue;
    Pack<std::uint32_t, 4> all[kAhead] = {};
#pragma unroll
    for (int ahead = 0; ahead < (kNeedsOld ? kAhead : 0); ++ahead) all[ahead] = chunk(ahead).load();
#pragma unroll
    for (int ahead = 0; ahead < kAhead; ++ahead) {
      Pack<std::uint32_t, 4>& words = all[ahead];
      if constexpr (kNeedsOld) transpose_among_four(words);
#pragma unroll
      for (int w = 0; w < 4; ++w) {
        const auto old = bit_cast<Pack<T, 2>>(words[w]);
        float pair[2];
#pragma unroll
        for (int e = 0; e < 2; ++e) {
          pair[e] = blend.alpha * sums.sum(i, first + 8 * ahead + 2 * w + e);
          if constexpr (kNeedsOld) pair[e] = blend.plus_old(pair[e], old[e]);
        }
        words[w] = bit_cast<std::uint32_t>(narrow_pack<T, 2>(pair));
      }
      transpose_among_four(words);
      chunk(ahead).store(words);
    }
  }
}

template <class T, class Sums>
GBIO_DEVICE void finish_tile(const ResultTile<T>& tile, const Sums& sums,
                             const TiledArgs<T>& args) {
  const Blend<T> blend = tile.blend();
  if (args.product.keeps_wide)
    return tile.update_checked(sums, Blend<float>{blend.alpha, blend.beta});
  if (!args.tiling.c_aligned) return tile.update_checked(sums, blend);
  if (tile.is_plain()) {
    return blend.needs_old() ? update_chunks<true, true>(tile, sums, blend)
                             : update_chunks<false, true>(tile, sums, blend);
  }
  blend.needs_old() ? update_chunks<true, false>(tile, sums, blend)
                    : update_chunks<false, false>(tile, sums, blend);
}

template <class T, int kCols>
__global__ void __launch_bounds__(Hopper::kThreads, HopperShape<kCols>::kBlocks)
    multiply_on_hopper(const __grid_constant__ HopperArgs<T> args) {
  __shared__ Barriers<kCols> barriers;
  if (threadIdx.x < HopperShape<kCols>::kStages) {
    barriers.filled[threadIdx.x].initialize(1);
    barriers.released[threadIdx.x].initialize(Hopper::kMultiplyingThreads / kWarpgroupThreads);
  }
  __syncthreads();

  const auto for_each_tile = [&](const auto& work) {
    const std::int64_t units = args.tiled.tiling.split.units;
    for (std::int64_t unit = blockIdx.x; unit < units * args.tiled.product.piece_count;
         unit += gridDim.x) {
      const ResultTile<T> tile{args.tiled, unit % units, static_cast<int>(unit / units)};
      if (tile.is_wanted()) work(tile);
    }
  };
  Ring<kCols> ring;
  if (threadIdx.x < Hopper::kMultiplyingThreads) {
    for_each_tile([&](const ResultTile<T>& tile) {
      WarpgroupSums<kCols> sums;
      if (tile.blend().needs_sum()) {
        const Product& product = args.tiled.product;
        with_directions(product.a.along_depth, product.b.along_depth, [&]<class A, class B>(A, B) {
          accumulate_tile<T, A::value, B::value>(static_cast<int>(tile.depths()), ring, barriers,
                                                 sums);
        });
      }
      finish_tile(tile, sums, args.tiled);
    });
  } else if (threadIdx.x == Hopper::kMultiplyingThreads) {
    for_each_tile([&](const ResultTile<T>& tile) {
      if (tile.blend().needs_sum()) feed_tile(args, tile, ring, barriers);
    });
  }
}

template <class T, int kCols>
void launch_as(const ProductCall& call, const Tiling& tiling, const TensorMap& a,
               const TensorMap& b, Plan& plan) {
  const auto blocks =
      std::min<std::int64_t>(tiling.split.units * call.product.piece_count,
                             HopperShape<kCols>::kBlocks * plan.device().multiprocessors);
  plan.launch(
      kernel_handle<multiply_on_hopper<T, kCols>>(),
      {{static_cast<unsigned>(blocks)}, {Hopper::kThreads}, HopperShape<kCols>::kSharedBytes},
      {a, b, {call.product, call.scalars<T>(), tiling}});
}

}  // namespace

void launch_on_hopper(const ProductCall& call, const Tiling& tiling, const TensorMap& a,
                      const TensorMap& b, Plan& plan) {
  const auto launch = [&]<class T>(T) {
    (tiling.split.cols == Hopper::kWide ? launch_as<T, Hopper::kWide>
                                        : launch_as<T, Hopper::kNarrow>)(call, tiling, a, b, plan);
  };
  call.type == NumberType::f16 ? launch(half{}) : launch(bfloat16{});
}

}  // namespace gbio::detail::level3
