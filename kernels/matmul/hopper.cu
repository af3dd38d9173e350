// The product of matrices of half or bfloat16. This file alone is compiled for sm_90a.
//
// Work split: the blocks of each multiprocessor take tiles of the result in turn. A block's last
//   warp works out where they lie, and feeds a ring of stages by TMA, running ahead into the next
//   tile. Each of its one or two warpgroups multiplies 64 rows of the tile with wgmma.
// Memory: a stage holds 64 x 64 squares of both operands, swizzled, as they lie in global memory;
//   the tensor cores transpose where needed. TMA fills what is outside with 0. Squares that
//   lie wholly outside are not loaded, since their sums are dropped.
// Invariants:
//   - Every tile takes at least one stage, and its order comes with the first.
//   - A stage is released only once the instructions that read it have completed.
#include <numeric>

#include "kernels/matmul/hopper.hpp"
#include "kernels/matmul/lanes.cuh"
#include "kernels/matmul/warp_rows.cuh"

namespace gbio::detail::level3 {
namespace {

// What the two roles tell each other about a stage.
struct Signals {
  TileOrder order;
  PhaseBarrier filled, released;
};

// One role's position in the ring. The warps' slabs of results lie before its first stage.
template <int kCols>
class Ring {
 public:
  static constexpr int kOffsetOfB = HopperShape::of(kCols).a_bytes();

  GBIO_DEVICE explicit Ring(int stages) : stages_(stages) {}

  static GBIO_DEVICE unsigned slabs() {
    return round_up(start(), unsigned{Hopper::kSwizzleAlignment});
  }
  GBIO_DEVICE unsigned address() const { return address_of(stage); }

  // They take what the alignment leaves over, since two narrow blocks have not a byte to spare.
  GBIO_DEVICE Signals& signals(int of) const {
    const bool go_first = start() + Hopper::kMostStages * sizeof(Signals) <= slabs();
    return *at_shared_address<Signals>((go_first ? start() : address_of(stages_)) +
                                       of * sizeof(Signals));
  }
  GBIO_DEVICE Signals& signals() const { return signals(stage); }

  GBIO_DEVICE void advance() {
    if (++stage < stages_) return;
    stage = 0;
    phase ^= 1;
  }

  int stage = 0;
  unsigned phase = 0;

 private:
  static constexpr int kStageBytes = HopperShape::of(kCols).stage_bytes();

  static GBIO_DEVICE unsigned start() { return shared_address(dynamic_shared<char>()); }
  static GBIO_DEVICE unsigned address_of(int stage) {
    return slabs() + kOffsetOfB + stage * kStageBytes;
  }

  int stages_;
};

template <class T>
GBIO_DEVICE bool b_is_a(const HopperArgs<T>& args, const TileOrder& tile) {
  return args.mirrors && tile.diagonal == 0;
}

GBIO_DEVICE void load_squares(const TensorMap& map, const Input& input, int entry, int first,
                              int squares, int depth, unsigned to, PhaseBarrier& filled) {
#pragma unroll 1
  for (int i = 0; i < squares; ++i) {
    const int outer = first + i * Hopper::kSquare;
    start_tma_load(to + i * Hopper::kSquareBytes, &map, input.along_depth ? depth : outer,
                   input.along_depth ? outer : depth, input.stride == 0 ? 0 : entry, filled);
  }
}

template <class T>
GBIO_DEVICE TileOrder order_of(const ResultTile<T>& tile, const Product& product) {
  const Blend<T> blend = tile.blend();
  return {product.keeps_wide ? static_cast<void*>(tile.template at<float>(0, 0)) : tile.at(0, 0),
          tile.rows,
          tile.cols,
          static_cast<int>(tile.row - tile.col),
          blend.needs_sum() ? static_cast<int>(tile.depths()) : 0,
          blend.alpha,
          blend.beta};
}

// For one lane.
template <class T, int kCols>
GBIO_DEVICE void feed_tile(const HopperArgs<T>& args, const ResultTile<T>& tile,
                           const TileOrder& order, Ring<kCols>& ring) {
  const Product& product = args.tiled.product;
  const int down = order.depths == 0 ? 0 : divide_up(tile.rows, Hopper::kSquare);
  const int across = down == 0 || b_is_a(args, order) ? 0 : divide_up(tile.cols, Hopper::kSquare);
  const auto first = static_cast<int>(tile.first_depth());
#pragma unroll 1
  for (int done = 0; done < max(order.depths, 1); done += Hopper::kSquare, ring.advance()) {
    Signals& signals = ring.signals();
    signals.released.wait(ring.phase ^ 1);
    if (done == 0) signals.order = order;
    signals.filled.arrive_expecting((down + across) * Hopper::kSquareBytes);
    load_squares(args.a, product.a, tile.entry, tile.row, down, first + done, ring.address(),
                 signals.filled);
    load_squares(args.b, product.b, tile.entry, tile.col, across, first + done,
                 ring.address() + ring.kOffsetOfB, signals.filled);
  }
}

// Each lane works out one of the block's next tiles, which takes longer than to multiply a small
// one. Then they feed them in turn.
template <class T, int kCols>
GBIO_DEVICE void feed_tiles(const HopperArgs<T>& args, Ring<kCols> ring) {
  const Product& product = args.tiled.product;
  const std::int64_t units = args.tiled.tiling.split.units, all = units * product.piece_count;
#pragma unroll 1
  for (std::int64_t first = blockIdx.x; first < all; first += warp::kLanes * gridDim.x) {
    const std::int64_t own = first + warp::lane() * gridDim.x, unit = min(own, all - 1);
    const int piece = product.piece_count == 1 ? 0 : static_cast<int>(unit / units);
    const ResultTile<T> tile{args.tiled, unit - piece * units, piece};
    const TileOrder order = order_of(tile, product);
#pragma unroll 1
    for (unsigned left = warp::ballot(own < all && tile.is_wanted()); left != 0; left &= left - 1) {
      const int feeder = warp::first_lane(left);
      if (warp::lane() == feeder) feed_tile(args, tile, order, ring);
      ring.stage = warp::from(ring.stage, feeder);
      ring.phase = warp::from(ring.phase, feeder);
    }
  }
  if (warp::lane() != 0) return;
  ring.signals().released.wait(ring.phase ^ 1);
  ring.signals().order.rows = 0;
  ring.signals().filled.arrive();
}

// For each warp that multiplies.
GBIO_DEVICE void release(Signals& signals) {
  warp::sync();
  if (warp::lane() == 0) signals.released.arrive();
}

// The descriptor of 16 depths, from `depth` on, of the squares at `address`.
template <bool kAlongDepth>
GBIO_DEVICE std::uint64_t describe(unsigned address, int depth) {
  constexpr int kLineBytes = Hopper::kSquare * 2;
  // A descriptor begins with its address, in chunks.
  return swizzled_descriptor(address, Hopper::kSquareBytes, 8 * kLineBytes) +
         depth * (kAlongDepth ? 2 : kLineBytes) / kChunkBytes;
}

template <class T, bool kAAlongDepth, bool kBAlongDepth, int kCols>
GBIO_DEVICE void accumulate_tile(int k, int offset_of_a, int offset_of_b, Ring<kCols>& ring,
                                 WarpgroupSums<kCols>& sums) {
  int previous = 0;
#pragma unroll 1
  for (int first = 0; first < k; first += Hopper::kSquare, ring.advance()) {
    if (first > 0) ring.signals().filled.wait(ring.phase);
    sums.begin_group();
#pragma unroll
    for (int depth = 0; depth < Hopper::kSquare; depth += 16) {
      sums.template add_16_depths<T, kAAlongDepth, kBAlongDepth>(
          describe<kAAlongDepth>(ring.address() + offset_of_a, depth),
          describe<kBAlongDepth>(ring.address() + offset_of_b, depth));
    }
    sums.close_group();
    sums.template await_groups<1>();
    if (first > 0) release(ring.signals(previous));
    previous = ring.stage;
  }
  sums.await_all();
  release(ring.signals(previous));
}

template <class T, int kCols>
GBIO_DEVICE void multiply_tiles(const HopperArgs<T>& args, int first_row, Ring<kCols> ring) {
  const Product& product = args.tiled.product;
#pragma unroll 1
  for (;;) {
    ring.signals().filled.wait(ring.phase);
    TileOrder tile = ring.signals().order;
    for (int* size : {&tile.rows, &tile.cols, &tile.diagonal, &tile.depths}) *size = uniform(*size);
    if (tile.rows == 0) return;
    const WarpRows<T> own_rows{args.tiled, tile, first_row, static_cast<int>(ring.slabs())};
    own_rows.start_load();
    WarpgroupSums<kCols> sums;
    if (tile.depths > 0) {
      with_directions(product.a.along_depth, product.b.along_depth, [&]<class A, class B>(A, B) {
        accumulate_tile<T, A::value, B::value>(
            tile.depths, first_row / Hopper::kSquare * Hopper::kSquareBytes,
            b_is_a(args, tile) ? 0 : ring.kOffsetOfB, ring, sums);
      });
    } else {
      release(ring.signals());
      ring.advance();
    }
    own_rows.update(sums);
  }
}

template <class T, int kCols>
__global__ void __launch_bounds__(HopperShape::of(kCols).threads(), HopperShape::of(kCols).blocks)
    multiply_on_hopper(const __grid_constant__ HopperArgs<T> args) {
  constexpr int kMultiplyingThreads = HopperShape::of(kCols).multiplying_threads();
  Ring<kCols> ring{args.stages};
  if (threadIdx.x < Hopper::kMostStages) {
    ring.signals(threadIdx.x).filled.initialize(1);
    ring.signals(threadIdx.x).released.initialize(kMultiplyingThreads / warp::kLanes);
  }
  __syncthreads();
  const int first_row = warp_in_block() * WarpRows<T>::kRows;
  2 * first_row < kMultiplyingThreads ? multiply_tiles(args, first_row, ring)
                                      : feed_tiles(args, ring);
}

// Tiles differ in their cost, most of all in a triangle. So no block takes the same of each entry.
unsigned count_blocks(const Product& product, const Split& split, std::int64_t resident) {
  const std::int64_t units = split.units * product.piece_count;
  if (units <= resident) return static_cast<unsigned>(units);
  while (product.part != Part::all && std::gcd(resident, split.row_tiles * split.col_tiles) > 1)
    --resident;
  return static_cast<unsigned>(resident);
}

}  // namespace

void launch_on_hopper(const ProductCall& call, const Tiling& tiling, const TensorMap& a,
                      const TensorMap& b, bool mirrors, Plan& plan) {
  const HopperShape shape = HopperShape::of(tiling.split.cols, call.product.k);
  const unsigned blocks =
      count_blocks(call.product, tiling.split, shape.blocks * plan.device().multiprocessors);
  const auto launch = [&]<class T>(T) {
    plan.launch(shape.cols == Hopper::kWide ? kernel_handle<multiply_on_hopper<T, Hopper::kWide>>()
                : shape.cols == Hopper::kNarrow
                    ? kernel_handle<multiply_on_hopper<T, Hopper::kNarrow>>()
                    : kernel_handle<multiply_on_hopper<T, Hopper::kSmall>>(),
                {{blocks},
                 {static_cast<unsigned>(shape.threads())},
                 static_cast<std::size_t>(shape.shared_bytes())},
                {a, b, {call.product, call.scalars<T>(), tiling}, shape.stages, mirrors});
  };
  call.type == NumberType::f16 ? launch(half{}) : launch(bfloat16{});
}

}  // namespace gbio::detail::level3
