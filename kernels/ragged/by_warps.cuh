// The first launch of a product of any sizes.
//
// Work split: a thread reads and checks one of its block's entries. If most of them have up to
//   32 x 32 results, the warps take those in turn, and if all are tiny, a thread computes 2 x 2
//   results. All other entries are left to the second launch.
// Memory: the jobs lie in shared memory, after that of the warps.
#pragma once

#include "kernels/ragged/schedule.cuh"
#include "kernels/ragged/tile_product.cuh"

namespace gbio::detail::ragged {

template <class T>
class BlockEntries {
  using Blend = level3::Blend<T>;
  static constexpr int kTinySide = 8;
  static constexpr int kTinyDepth = 32;
  static constexpr int kShortDepth = 32, kMostLastEntries = 2048;

 public:
  GBIO_DEVICE explicit BlockEntries(const ProductArgs& args)
      : args_(args),
        first_(static_cast<int>(blockIdx.x) * args.block_entries),
        count_(min(args.entries - first_, static_cast<int>(args.block_entries))) {}

  GBIO_DEVICE void multiply() const {
    const int thread = static_cast<int>(threadIdx.x);
    TiledJob tiled{thread < count_ ? read_entry(thread) : Job{}};
    const Job& job = tiled.job;
    const int side = job.is_valid && job.m > 0 && job.n > 0 ? max(job.m, job.n) : 0;
    const bool is_small = side <= kTile && job.k <= kUnitDepth;
    // A few small entries would only delay the second launch.
    const bool are_small = 2 * __syncthreads_count(side > 0 && !is_small) < count_;
    tiled.is_for_warp = side > 0 && is_small && are_small;
    enqueue(thread, job.k, side > 0 && !tiled.is_for_warp ? leave_to_blocks(tiled, thread) : 0);
    if (!are_small) return;

    const bool are_tiny =
        __syncthreads_or(tiled.is_for_warp && (side > kTinySide || job.k > kTinyDepth)) == 0;
    if (tiled.is_for_warp && are_tiny) {
      prefetch_input(job.a, job.m * job.k, 0, 1);
      prefetch_input(job.b, job.n * job.k, 0, 1);
    } else if (tiled.is_for_warp) {
      tiled.rows = static_cast<std::uint16_t>(job.m);
      tiled.cols = static_cast<std::uint16_t>(job.n);
      cut_into_slices<T>(tiled, args_.warp_bytes);
    }
    if (thread < count_) jobs()[thread] = tiled;
    const int square_bits = __syncthreads_or(side > kTinySide / 2) != 0 ? 2 : 1;
    if (are_tiny) return multiply_by_threads(square_bits);
    const int own_warp = level3::warp_in_block();
    const int memory = shared_address(dynamic_shared<char>()) + own_warp * args_.warp_bytes;
#pragma unroll 1
    for (int index = own_warp; index < count_; index += kProductWarps) {
      if (jobs()[index].is_for_warp) multiply_by_warp(index, memory);
    }
  }

 private:
  GBIO_DEVICE TiledJob* jobs() const {
    return reinterpret_cast<TiledJob*>(dynamic_shared<char>() + kProductWarps * args_.warp_bytes);
  }
  GBIO_DEVICE int entry_of(int index) const { return args_.first_entry + first_ + index; }

  GBIO_DEVICE Job read_entry(int index) const {
    const Problem& problem = args_.problem;
    prefetch_entry(problem, entry_of(index));
    const Job job = problem.job<T>(entry_of(index), Kind::product);
    if (problem.status != nullptr)
      problem.status[entry_of(index)] = job.is_valid ? kEntryOk : kBadEntry;
    return job;
  }

  // Returns the entry's tasks for the queue.
  GBIO_DEVICE int leave_to_blocks(TiledJob& tiled, int index) const {
    cut_into_tiles<T>(tiled, args_.problem.part, args_.block_bytes);
    const std::int64_t units = product_work(tiled.tiles, tiled.job.k, args_.entries);
    const int tasks = min(tiled.tiles, kQueuedTasks);
    if (units > args_.most_units * tasks) {
      append(args_.list, entry_of(index), units);
      return 0;
    }
    args_.jobs[first_ + index] = tiled;
    return tasks;
  }

  // For the whole warp, since additions to the queue's one counter take turns.
  GBIO_DEVICE void enqueue(int index, int k, int tasks) const {
    if (!warp::any(tasks > 0)) return;
    // Some short tasks are kept for the end, so that all blocks finish at about the same time.
    const bool comes_last = k <= kShortDepth && first_ + index < kMostLastEntries;
    const int shift = comes_last ? 32 : 0;
    const std::uint64_t end = warp::inclusive_scan(static_cast<std::uint64_t>(tasks) << shift,
                                                   [](auto a, auto b) { return a + b; });
    std::uint64_t before = 0;
    if (warp::lane() == warp::kLanes - 1) before = atomicAdd(args_.list.counter + kQueued, end);
    const auto own_end = static_cast<int>((warp::from(before, warp::kLanes - 1) + end) >> shift);
    int* queued = args_.queue() + (comes_last ? args_.queue_room() - own_end : own_end - tasks);
    for (int task = 0; task < tasks; ++task) queued[task] = (first_ + index) * kQueuedTasks + task;
  }

  // As far as it would reach without gaps, by so many threads.
  static GBIO_DEVICE void prefetch_input(const Matrix& input, int elements, int thread,
                                         int threads) {
    constexpr int kPerLine = 128 / sizeof(T);
#pragma unroll 1
    for (int at = thread * kPerLine; at < elements; at += threads * kPerLine)
      prefetch_to_l2(static_cast<const T*>(input.first) + at);
  }

  static GBIO_DEVICE void prefetch_inputs(const Job& job) {
    constexpr int kHalf = warp::kLanes / 2;
    const bool is_a = warp::lane() < kHalf;
    prefetch_input(is_a ? job.a : job.b, (is_a ? job.m : job.n) * job.k, warp::lane() % kHalf,
                   kHalf);
  }

  GBIO_DEVICE void multiply_by_warp(int index, int memory) const {
    const TiledJob& tiled = jobs()[index];
    const Blend blend = args_.problem.blend<T>(tiled.job, entry_of(index));
    TileProduct<T, Team<1>> product{args_.problem, tiled, {0, 0, tiled.job.m, tiled.job.n}, memory};
    if (blend.needs_old()) product.prefetch_old();
    product.sum(0, blend.needs_sum() ? tiled.job.k : 0, [&] {
      const int next = index + kProductWarps;
      if (next < count_ && jobs()[next].is_for_warp) prefetch_inputs(jobs()[next].job);
    });
    product.write(blend);
  }

  // Each entry gets a square of threads with a side of 2^bits.
  GBIO_DEVICE void multiply_by_threads(int bits) const {
    const int mask = (1 << bits) - 1;
#pragma unroll 1
    for (int task = static_cast<int>(threadIdx.x); task < count_ << 2 * bits;
         task += kProductThreads) {
      const TiledJob& tiled = jobs()[task >> 2 * bits];
      if (!tiled.is_for_warp) continue;
      const int row = 2 * (task >> bits & mask), col = 2 * (task & mask);
      const Rectangle square{row, col, min(2, tiled.job.m - row), min(2, tiled.job.n - col)};
      if (square.rows > 0 && square.cols > 0) {
        multiply_alone(args_.problem, tiled.job, square,
                       args_.problem.blend<T>(tiled.job, entry_of(task >> 2 * bits)));
      }
    }
  }

  static GBIO_DEVICE void multiply_alone(const Problem& problem, const Job& job,
                                         const Rectangle& square, const Blend& blend) {
    using W = Wide<T>;
    if (!problem.touches(square.row, square.col, square.rows, square.cols)) return;
    // A second row or column that does not exist repeats the first.
    const T* a = job.a.at<T>(square.row);
    const T* b = job.b.at<T>(square.col);
    const std::int64_t second_a = (square.rows - 1) * job.a.row_step, a_step = job.a.col_step;
    const std::int64_t second_b = (square.cols - 1) * job.b.row_step, b_step = job.b.col_step;
    W sums[4] = {};
#pragma unroll 4
    for (int left = blend.needs_sum() ? job.k : 0; left > 0; --left, a += a_step, b += b_step) {
      const W from_a[] = {conjugate_if(problem.a.conjugate, widen(a[0])),
                          conjugate_if(problem.a.conjugate, widen(a[second_a]))};
      const W from_b[] = {conjugate_if(problem.b.conjugate, widen(b[0])),
                          conjugate_if(problem.b.conjugate, widen(b[second_b]))};
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[i] = multiply_add(from_a[i / 2], from_b[i % 2], sums[i]);
    }
    const Matrix c = job.c;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = square.row + i / 2, col = square.col + i % 2;
      if (i / 2 < square.rows && i % 2 < square.cols && problem.touches(row, col)) {
        level3::update_element(blend, *c.at<T>(row, col), sums[i],
                               problem.is_hermitian && row == col);
      }
    }
  }

  const ProductArgs& args_;
  int first_, count_;  // Among the entries of the launch.
};

}  // namespace gbio::detail::ragged
