// The product of large matrices of half or bfloat16. This file alone is compiled for sm_90a.
//
// Work split: one block for each multiprocessor takes tiles of the result in turn. Its last warp
//   feeds a ring of stages by TMA, running ahead into the next tile. Each of two
//   warpgroups multiplies 64 rows of the tile with wgmma.
// Memory: a stage holds 64 x 64 squares of both operands, swizzled, as they lie in global memory;
//   the tensor cores transpose where needed. TMA fills what is outside with 0.
// Invariants:
//   - Both roles skip the same tiles, so they count the same stages.
//   - A stage is released only once the instructions that read it have completed.
#include "kernels/matmul/hopper.hpp"
#include "kernels/matmul/result.cuh"
#include "kernels/matmul/warpgroup.cuh"

namespace gbio::detail::level3 {
namespace {

struct Barriers {
  PhaseBarrier filled[Hopper::kStages];
  PhaseBarrier released[Hopper::kStages];
};

// One role's position in the ring.
struct Ring {
  int stage = 0;
  unsigned phase = 0;

  GBIO_DEVICE unsigned address() const {
    const unsigned first = shared_address(dynamic_shared<char>()) + Hopper::kSwizzleAlignment - 1;
    return first - first % Hopper::kSwizzleAlignment + stage * Hopper::kStageBytes;
  }
  GBIO_DEVICE void advance() {
    if (++stage < Hopper::kStages) return;
    stage = 0;
    phase ^= 1;
  }
};

constexpr int kOffsetOfB = Hopper::kRows / Hopper::kSquare * Hopper::kSquareBytes;

template <int kOuter>
GBIO_DEVICE void load_squares(const TensorMap& map, const Input& input, int entry, int first,
                              int depth, unsigned to, PhaseBarrier& filled) {
#pragma unroll
  for (int i = 0; i < kOuter / Hopper::kSquare; ++i) {
    const int outer = first + i * Hopper::kSquare;
    start_tma_load(to + i * Hopper::kSquareBytes, &map, input.along_depth ? depth : outer,
                   input.along_depth ? outer : depth, input.stride == 0 ? 0 : entry, filled);
  }
}

template <class T>
GBIO_DEVICE void feed_tile(const HopperArgs<T>& args, const ResultTile<T>& tile, Ring& ring,
                           Barriers& barriers) {
  const Product& product = args.tiled.product;
  const auto end = static_cast<int>(tile.first_depth() + tile.depths());
  for (auto depth = static_cast<int>(tile.first_depth()); depth < end;
       depth += Hopper::kSquare, ring.advance()) {
    barriers.released[ring.stage].wait(ring.phase ^ 1);
    PhaseBarrier& filled = barriers.filled[ring.stage];
    filled.arrive_expecting(Hopper::kStageBytes);
    load_squares<Hopper::kRows>(args.a, product.a, tile.entry, tile.row, depth, ring.address(),
                                filled);
    load_squares<Hopper::kCols>(args.b, product.b, tile.entry, tile.col, depth,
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

template <class T, bool kAAlongDepth, bool kBAlongDepth>
GBIO_DEVICE void accumulate_tile(int k, Ring& ring, Barriers& barriers, WarpgroupSums& sums) {
  const unsigned own_rows = threadIdx.x / kWarpgroupThreads * Hopper::kSquareBytes;
  const auto release = [&](int stage) {
    if (threadIdx.x % kWarpgroupThreads == 0) barriers.released[stage].arrive();
  };
  int previous = 0;
  for (int first = 0; first < k; first += Hopper::kSquare, ring.advance()) {
    barriers.filled[ring.stage].wait(ring.phase);
    sums.begin_group();
#pragma unroll
    for (int depth = 0; depth < Hopper::kSquare; depth += 16) {
      sums.add_64x256x16<T, kAAlongDepth, kBAlongDepth>(
          describe<kAAlongDepth>(ring.address() + own_rows, depth),
          describe<kBAlongDepth>(ring.address() + kOffsetOfB, depth));
    }
    sums.close_group();
    sums.await_groups<1>();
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

// Four lanes trade their pairs, so that each moves whole chunks.
template <bool kNeedsOld, class T>
GBIO_DEVICE void update_plain(const ResultTile<T>& tile, const WarpgroupSums& sums,
                              const Blend<T>& blend) {
#pragma unroll
  for (int i = 0; i < WarpgroupSums::kRows; ++i) {
    T* line = tile.at(WarpgroupSums::row(i), warp::lane() % 4 * 8);
#pragma unroll
    for (int j = 0; j < WarpgroupSums::kCols; j += 8) {
      auto* chunk = reinterpret_cast<std::uint32_t*>(line + 4 * j);
      Pack<std::uint32_t, 4> words{};
      if constexpr (kNeedsOld) {
        words = load_pack<4>(chunk);
        transpose_among_four(words);
      }
#pragma unroll
      for (int w = 0; w < 4; ++w) {
        const auto updated = [&](int e) -> std::uint32_t {
          const float sum = sums.sum(i, j + 2 * w + e);
          const auto old = bit_cast<T>(static_cast<std::uint16_t>(words[w] >> 16 * e));
          return (kNeedsOld ? blend(sum, old) : blend(sum)).bits;
        };
        words[w] = updated(0) | updated(1) << 16;
      }
      transpose_among_four(words);
      store_pack(chunk, words);
    }
  }
}

template <class T>
GBIO_DEVICE void finish_tile(const ResultTile<T>& tile, const WarpgroupSums& sums,
                             bool keeps_wide) {
  const Blend<T> blend = tile.blend();
  if (keeps_wide) return tile.update_checked(sums, Blend<float>{blend.alpha, blend.beta});
  if (!tile.is_plain()) return tile.update_checked(sums, blend);
  blend.needs_old() ? update_plain<true>(tile, sums, blend)
                    : update_plain<false>(tile, sums, blend);
}

template <class T>
__global__ void __launch_bounds__(Hopper::kThreads, 1)
    multiply_on_hopper(const __grid_constant__ HopperArgs<T> args) {
  __shared__ Barriers barriers;
  if (threadIdx.x < Hopper::kStages) {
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
  Ring ring;
  if (threadIdx.x < Hopper::kMultiplyingThreads) {
    for_each_tile([&](const ResultTile<T>& tile) {
      WarpgroupSums sums;
      if (tile.blend().needs_sum()) {
        const Product& product = args.tiled.product;
        with_directions(product.a.along_depth, product.b.along_depth, [&]<class A, class B>(A, B) {
          accumulate_tile<T, A::value, B::value>(static_cast<int>(tile.depths()), ring, barriers,
                                                 sums);
        });
      }
      finish_tile(tile, sums, args.tiled.product.keeps_wide);
    });
  } else if (threadIdx.x == Hopper::kMultiplyingThreads) {
    for_each_tile([&](const ResultTile<T>& tile) {
      if (tile.blend().needs_sum()) feed_tile(args, tile, ring, barriers);
    });
  }
}

template <class T>
void launch_as(const ProductCall& call, const Tiling& tiling, const TensorMap& a,
               const TensorMap& b, Plan& plan) {
  const auto blocks = std::min<std::int64_t>(tiling.split.units * call.product.piece_count,
                                             plan.device().multiprocessors);
  plan.launch(kernel_handle<multiply_on_hopper<T>>(),
              {{static_cast<unsigned>(blocks)}, {Hopper::kThreads}, Hopper::kSharedBytes},
              {a, b, {call.product, call.scalars<T>(), tiling}});
}

}  // namespace

void launch_on_hopper(const ProductCall& call, const Tiling& tiling, const TensorMap& a,
                      const TensorMap& b, Plan& plan) {
  (call.type == NumberType::f16 ? launch_as<half> : launch_as<bfloat16>)(call, tiling, a, b, plan);
}

}  // namespace gbio::detail::level3
