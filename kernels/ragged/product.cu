// gemm, syrk and herk on entries of any sizes. product.hpp has the three launches.
//
// Work split: for the first launch see by_warps.cuh. The blocks of the second draw tasks from the
//   queue, where those of an entry are neighbours, so that they share its inputs in the cache. Then
//   they take equal shares of the list's work, for which long sums are cut into pieces.
// Memory: see tile_product.cuh.
// Invariants:
//   - The pieces of a sum depend on the total work of the list, but not on its order.
#include "kernels/ragged/by_warps.cuh"

namespace gbio::detail::ragged {
namespace {

// What a block takes of one entry: every so many of its tiles, or of their pieces.
struct Share {
  int entry, first, end, step, pieces, first_part;
};

// The block's end of the queue. The way to a job has three loads, of which the first two are under
// way while the block works on the job before.
class Queue {
 public:
  GBIO_DEVICE explicit Queue(const ProductArgs& args) : args_(args) {
    place_ = static_cast<int>(blockIdx.x);
    look_up();
  }

  // For the whole block. False once the queue is empty.
  GBIO_DEVICE bool take(TiledJob& tiled, Share& share) {
    constexpr int kChunks = sizeof(TiledJob) / kChunk;
    if (threadIdx.x < warp::kLanes) {
      const int task = warp::from(task_, 0);
      if (task >= 0 && threadIdx.x == 0)
        place_ = static_cast<int>(gridDim.x + atomicAdd(args_.list.counter + kDrawn, 1));
      if (task >= 0 && threadIdx.x < kChunks) {
        copy_now<kChunk>(
            reinterpret_cast<uint4*>(&tiled) + threadIdx.x,
            reinterpret_cast<const uint4*>(args_.jobs + task / kQueuedTasks) + threadIdx.x);
      }
      if (threadIdx.x == 0) taken() = task;
    }
    __syncthreads();
    const int task = taken();
    if (task < 0) return false;
    share = Share{args_.first_entry + task / kQueuedTasks,
                  task % kQueuedTasks,
                  tiled.tiles,
                  kQueuedTasks,
                  1,
                  0};
    return true;
  }

  // Between two calls of take.
  GBIO_DEVICE void look_up() {
    if (threadIdx.x != 0) return;
    const bool exists = static_cast<unsigned>(place_) < args_.list.counter[kQueued];
    task_ = exists ? args_.queue()[place_] : -1;
  }

 private:
  static GBIO_DEVICE int& taken() {
    __shared__ int task;
    return task;
  }

  const ProductArgs& args_;
  int place_, task_ = -1;  // Of thread 0.
};

// Finds one turn of the list's work, of which there are about as many as blocks. Each entry starts
// on a turn of its own. False past the last. For the whole block.
template <class T>
GBIO_DEVICE bool take_listed(const ProductArgs& args, int turn, TiledJob& tiled, Share& share) {
  const ListSize size{args.list};
  if (size.entries == 0) return false;
  const Listed* listed = args.list.entries;
  const std::int64_t per_turn = (size.tasks - 1) / gridDim.x + 1;
  if (turn >= size.tasks / per_turn + size.entries) return false;
  const int index = last_begun(
      size.entries, [&](int i) { return listed[i].first_task < (turn - i + 1) * per_turn; });
  const auto [entry, before] = listed[index];
  const std::int64_t units =
      (index + 1 < size.entries ? listed[index + 1].first_task : size.tasks) - before;
  if (threadIdx.x == 0) {
    TiledJob own{args.problem.job<T>(entry, Kind::product)};
    cut_into_tiles<T>(own, args.problem.part, args.block_bytes);
    tiled = own;
  }
  __syncthreads();
  // No more pieces than whole turns, so that each has a place among the parts.
  const auto pieces = static_cast<int>(
      max(min(units / per_turn / tiled.tiles, std::int64_t{tiled.job.k / kUnitDepth}),
          std::int64_t{1}));
  const auto first_part = static_cast<int>(before / per_turn);
  const auto turns = static_cast<int>((units - 1) / per_turn + 1);
  const int first = turn - index - first_part;
  share = Share{static_cast<int>(entry),
                first,
                first < turns ? tiled.tiles * pieces : 0,
                turns,
                pieces,
                first_part};
  return true;
}

template <class T>
GBIO_DEVICE Wide<T>* part_of(const ProductArgs& args, const Share& share, int task) {
  return static_cast<Wide<T>*>(args.parts) + (share.first_part + task) * kBlockTileElements;
}

// The task of each piece adds up all pieces for its share of the tile's elements.
template <class T>
GBIO_DEVICE void merge_pieces(const ProductArgs& args, const TiledJob& tiled, const Share& share) {
  using W = Wide<T>;
  if (share.pieces == 1 || share.first >= share.end) return;
  const Problem& problem = args.problem;
  const Job& job = tiled.job;
  const int piece = share.first % share.pieces;
  const Rectangle tile = tile_of(tiled, share.first / share.pieces);
  const W* parts = part_of<T>(args, share, share.first - piece);
  const int lanes = share.pieces >= 16 ? warp::kLanes : 1, teams = kProductThreads / lanes;
  const int lane = static_cast<int>(threadIdx.x) % lanes;
#pragma unroll 1
  for (int i = piece * teams + static_cast<int>(threadIdx.x) / lanes; i < tile.rows * tile.cols;
       i += share.pieces * teams) {
    const int row = tile.row + i / tile.cols, col = tile.col + i % tile.cols;
    if (!problem.touches(row, col)) continue;
    W sum{};
#pragma unroll 4
    for (int p = lane; p < share.pieces; p += lanes) sum = sum + parts[p * kBlockTileElements + i];
    if (lanes > 1) {
      const auto total = [](Real<W> own) {
        return warp::reduce(own, [](Real<W> a, Real<W> b) { return a + b; });
      };
      if constexpr (kIsComplex<T>) {
        sum = {total(sum.re), total(sum.im)};
      } else {
        sum = total(sum);
      }
    }
    if (lane != 0) continue;
    level3::update_element(problem.blend<T>(job, share.entry), *job.c.at<T>(row, col), sum,
                           problem.is_hermitian && row == col);
  }
}

// Calls halfway() once or more.
template <class T, class Halfway>
GBIO_DEVICE void multiply_share(const ProductArgs& args, const TiledJob& tiled, const Share& share,
                                const Halfway& halfway) {
  const Problem& problem = args.problem;
#pragma unroll 1
  for (int task = share.first; task < share.end; task += share.step) {
    int number = task, begin = 0, end = tiled.job.k;
    if (share.pieces > 1) {
      const int piece = task % share.pieces;
      const int depth = tiled.job.k / share.pieces & -WarpSums<T>::kDepthStep;
      number = task / share.pieces;
      begin = piece * depth;
      if (piece + 1 < share.pieces) end = begin + depth;
    }
    const Rectangle tile = tile_of(tiled, number);
    if (!problem.touches(tile.row, tile.col, tile.rows, tile.cols)) {
      halfway();
      continue;
    }
    TileProduct<T, Team<kProductWarps>> product{problem, tiled, tile,
                                                shared_address(dynamic_shared<char>()),
                                                share.entry + task % kProductWarps};
    const level3::Blend<T> blend = problem.blend<T>(tiled.job, share.entry);
    if (blend.needs_old()) product.prefetch_old();
    product.sum(begin, blend.needs_sum() ? end - begin : 0);
    halfway();
    share.pieces > 1 ? product.write_part(part_of<T>(args, share, task))
                     : product.write(problem.blend<T>(tiled.job, share.entry));
  }
}

template <class T>
constexpr int kResidentBlocks = resident_product_blocks(sizeof(T), kIsComplex<T>);

template <class T>
__global__ void __launch_bounds__(kProductThreads, kResidentBlocks<T>)
    multiply_by_warps(const __grid_constant__ ProductArgs args) {
  BlockEntries<T>{args}.multiply();
}

template <class T>
__global__ void __launch_bounds__(kProductThreads, kResidentBlocks<T>)
    multiply_by_blocks(const __grid_constant__ ProductArgs args) {
  __shared__ TiledJob tiled;
  Queue queue{args};
  // Negative until the queue is empty.
  int turn = -1;
#pragma unroll 1
  for (Share share{};; __syncthreads()) {
    if (turn >= 0 || !queue.take(tiled, share)) {
      turn = static_cast<int>(turn < 0 ? blockIdx.x : turn + gridDim.x);
      if (!take_listed<T>(args, turn, tiled, share)) return;
    }
    multiply_share<T>(args, tiled, share, [&] { queue.look_up(); });
  }
}

template <class T>
__global__ void __launch_bounds__(kProductThreads)
    merge_listed(const __grid_constant__ ProductArgs args) {
  __shared__ TiledJob tiled;
  Share share{};
#pragma unroll 1
  for (unsigned turn = blockIdx.x; take_listed<T>(args, static_cast<int>(turn), tiled, share);
       turn += gridDim.x) {
    merge_pieces<T>(args, tiled, share);
    __syncthreads();
  }
}

}  // namespace

ProductKernels product_kernels(NumberType type) {
  return with_type(type, []<class T>(T) {
    return ProductKernels{kernel_handle<multiply_by_warps<T>>(),
                          kernel_handle<multiply_by_blocks<T>>(), kernel_handle<merge_listed<T>>()};
  });
}

}  // namespace gbio::detail::ragged
