// gemm, syrk and herk on entries of any sizes. product.hpp has the three launches.
//
// Work split: for the first launch see by_warps.cuh. The blocks of the second draw tasks from the
//   queue, where those of an entry are neighbours, so that they share its inputs in the cache. Then
//   they take equal shares of the list's work, for which long sums are cut into pieces.
// Memory: see tile_product.cuh.
// Invariants:
//   - The pieces of a sum depend on the total work of the list, but not on its order.
#include "kernels/matmul/early_start.cuh"
#include "kernels/ragged/by_warps.cuh"

namespace gbio::detail::ragged {
namespace {

// What a block takes of one entry: every so many of its tiles, or of their pieces.
struct Share {
  int entry, first, end, step, pieces, first_part;
};

// The block's end of the queue. The way to a job has three loads, so the next job is fetched while
// the block waits for the inputs of this one. All members are for the whole block.
class Queue {
 public:
  GBIO_DEVICE explicit Queue(const ProductArgs& args)
      : args_(args), place_(static_cast<int>(blockIdx.x)) {
    if (lane() == 0) {
      const unsigned long long queued = args.list.counter[kQueued];
      shared().in_front = static_cast<int>(queued);
      shared().size = static_cast<int>(queued + (queued >> 32));
    }
    warp::sync();
  }

  GBIO_DEVICE TiledJob& job() const { return shared().jobs[slot_]; }

  // Waits for the block, and moves on to the next job. False once the queue is empty.
  GBIO_DEVICE bool take(Share& share) {
    fetch_next();
    await_copies();
    slot_ ^= 1;
    const int task = shared().tasks[slot_];
    if (task < 0) return false;
    if (lane() == 0)
      place_ = static_cast<int>(gridDim.x + atomicAdd(args_.list.counter + kDrawn, 1));
    is_fetched_ = false;
    share = Share{args_.first_entry + task / kQueuedTasks,
                  task % kQueuedTasks,
                  job().tiles,
                  kQueuedTasks,
                  1,
                  0};
    return true;
  }

  // Only the first call for each job does anything.
  GBIO_DEVICE void fetch_next() {
    constexpr int kChunks = sizeof(TiledJob) / kChunk;
    if (!is_fetched_ && lane() >= 0) {
      const int place = warp::from(place_, 0);
      const int gap = place < shared().in_front ? 0 : args_.queue_room() - shared().size;
      const int task = place < shared().size ? args_.queue()[place + gap] : -1;
      if (lane() == 0) shared().tasks[slot_ ^ 1] = task;
      if (task >= 0 && lane() < kChunks) {
        start_copy<kChunk>(
            reinterpret_cast<uint4*>(shared().jobs + (slot_ ^ 1)) + lane(),
            reinterpret_cast<const uint4*>(args_.jobs + task / kQueuedTasks) + lane());
      }
    }
    is_fetched_ = true;
  }

 private:
  struct Shared {
    TiledJob jobs[2];
    int tasks[2], in_front, size;
  };

  // In the last warp, which does the fetching since it has the least to load; else negative.
  static GBIO_DEVICE int lane() {
    return static_cast<int>(threadIdx.x) - (kProductThreads - warp::kLanes);
  }

  static GBIO_DEVICE Shared& shared() {
    __shared__ Shared state;
    return state;
  }

  const ProductArgs& args_;
  int place_;  // That of the next task. Only lane 0 knows it.
  int slot_ = 0;
  bool is_fetched_ = false;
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
  __syncthreads();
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

template <class T>
GBIO_DEVICE void multiply_share(const ProductArgs& args, Queue& queue, const Share& share) {
  const TiledJob& tiled = queue.job();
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
    if (!problem.touches(tile.row, tile.col, tile.rows, tile.cols)) continue;
    TileProduct<T, Team<kProductWarps>> product{problem, tiled, tile,
                                                shared_address(dynamic_shared<char>()),
                                                share.entry + task % kProductWarps};
    const level3::Blend<T> blend = problem.blend<T>(tiled.job, share.entry);
    if (blend.needs_old()) product.prefetch_old();
    product.sum(begin, blend.needs_sum() ? end - begin : 0, [&] { queue.fetch_next(); });
    share.pieces > 1 ? product.write_part(part_of<T>(args, share, task))
                     : product.write(problem.blend<T>(tiled.job, share.entry));
  }
}

template <class T>
__global__ void __launch_bounds__(kProductThreads, residency_of(sizeof(T), kIsComplex<T>).by_warps)
    multiply_by_warps(const __grid_constant__ ProductArgs args) {
  level3::admit_next_kernel();
  BlockEntries<T>{args}.multiply();
}

template <class T>
__global__ void __launch_bounds__(kProductThreads, residency_of(sizeof(T), kIsComplex<T>).by_blocks)
    multiply_by_blocks(const __grid_constant__ ProductArgs args) {
  level3::admit_next_kernel();
  level3::await_previous_kernel();
  Queue queue{args};
  int turn = -1;  // Until the queue is empty.
#pragma unroll 1
  for (Share share{};;) {
    if (turn >= 0 || !queue.take(share)) {
      turn = static_cast<int>(turn < 0 ? blockIdx.x : turn + gridDim.x);
      if (!take_listed<T>(args, turn, queue.job(), share)) return;
    }
    multiply_share<T>(args, queue, share);
  }
}

template <class T>
__global__ void __launch_bounds__(kProductThreads)
    merge_listed(const __grid_constant__ ProductArgs args) {
  level3::await_previous_kernel();
  __shared__ TiledJob tiled;
  Share share{};
#pragma unroll 1
  for (unsigned turn = blockIdx.x; take_listed<T>(args, static_cast<int>(turn), tiled, share);
       turn += gridDim.x) {
    merge_pieces<T>(args, tiled, share);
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
