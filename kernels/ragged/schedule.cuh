// The one kernel of every ragged routine, which finds tasks and hands them to a Work.
//
// Work split: in the first phase a thread reads and checks the sizes and addresses of one entry.
//   The block then picks a size of team that suits its entries, from one lane to a warp, and
//   numbers their tasks. Warps draw these from a counter, so that uneven ones balance. In the
//   second phase, warps take the tasks of the listed entries in turn.
// Memory: the jobs lie in shared memory, after that of the warps.
// Invariants:
//   - All lanes of a warp call Work::run together, those of a team without a task too.
//   - No result depends on the order of the list, or on which warp takes a task.
#pragma once

#include "gbio/status.hpp"
#include "kernels/ragged/list.cuh"

namespace gbio::detail::ragged {

// The tasks from `first` to `end` of one entry, for one team. Only a listed entry has several.
struct Task {
  const Job* job;
  std::int64_t entry, first, end;
  int lanes;
  std::int64_t turn;  // Its turn on the list, or -1.

  GBIO_DEVICE int lane() const { return static_cast<int>(threadIdx.x) & (lanes - 1); }
};

// The power of two from 1 to a warp that is not below `wanted`.
GBIO_DEVICE int team_of(int wanted) {
  return wanted <= 1 ? 1 : 1 << min(5, 32 - __clz(wanted - 1));
}

template <class Work>
GBIO_DEVICE Job* shared_jobs() {
  return reinterpret_cast<Job*>(dynamic_shared<char>() +
                                blockDim.x / warp::kLanes * Work::kWarpBytes);
}

template <class Work, class T>
GBIO_DEVICE T* warp_memory() {
  return reinterpret_cast<T*>(dynamic_shared<char>() +
                              threadIdx.x / warp::kLanes * Work::kWarpBytes);
}

// Starts to bring an element of an array into the cache, unless the array is null.
template <class T>
GBIO_DEVICE void prefetch([[maybe_unused]] const T* array, [[maybe_unused]] std::int64_t index) {
#ifdef __CUDA_ARCH__
  if (array != nullptr) asm volatile("prefetch.global.L1 [%0];" ::"l"(array + index));
#endif
}

// The checks of an entry read its sizes and addresses one after another, and would wait for each.
GBIO_DEVICE void prefetch_entry(const AnyRagged& view, std::int64_t entry) {
  if (view.batch_count <= 1) return;
  prefetch(view.rows.array(), entry);
  prefetch(view.cols.array(), entry);
  prefetch(view.ld.array(), entry);
  prefetch(static_cast<const std::int64_t*>(view.table), entry);
}

GBIO_DEVICE void prefetch_entry(const Problem& problem, std::int64_t entry) {
  prefetch_entry(problem.a.view, entry);
  prefetch_entry(problem.b.view, entry);
  prefetch_entry(problem.c.view, entry);
}

// The tasks of a block's own entries.
struct Board {
  static constexpr int kWarps = kMostThreads / warp::kLanes;

  int ends[kMostThreads];  // Of the tasks of each entry.
  int sizes[kWarps], largest[kWarps], tasks[kWarps];
  int next, lanes;

  // For the whole block.
  template <class Work>
  GBIO_DEVICE void fill(const Args& args) {
    const Problem& problem = args.problem;
    const int thread = static_cast<int>(threadIdx.x);
    const int own_warp = thread / warp::kLanes;
    const int warps = static_cast<int>(blockDim.x) / warp::kLanes;
    const std::int64_t entry = std::int64_t{blockIdx.x} * args.entries + thread;
    Job job{};
    if (thread < args.entries && entry < problem.batch_count) {
      prefetch_entry(problem, entry);
      job = problem.job<typename Work::Element>(entry, Work::kKind);
      if (problem.status != nullptr) problem.status[entry] = job.is_valid ? kEntryOk : kBadEntry;
      shared_jobs<Work>()[thread] = job;
    }
    const std::int64_t listed =
        job.is_valid ? args.listed_tasks(Work::kKind, job.m, job.n, job.k) : 0;
    if (listed > 0) append(args.list, entry, listed);
    const bool stays = job.is_valid && listed == 0 &&
                       tasks_of(problem, Work::kKind, job.m, job.n, warp::kLanes) > 0;

    const int size = stays ? min(Work::size_of(problem, job), 1 << 20) : 0;
    const int sum = warp::sum(size);
    const int most = warp::maximum(size);
    if (warp::lane() == 0) {
      sizes[own_warp] = sum;
      largest[own_warp] = most;
    }
    const int staying = __syncthreads_count(stays);
    int all_sizes = 0, all_largest = 0;
    for (int w = 0; w < warps; ++w) {
      all_sizes += sizes[w];
      all_largest = max(all_largest, largest[w]);
    }
    const int team = Work::lanes_for(problem, all_sizes / max(1, staying), all_largest);

    const int own =
        stays ? static_cast<int>(tasks_of(problem, Work::kKind, job.m, job.n, team)) : 0;
    int end = warp::inclusive_scan(own, [](int a, int b) { return a + b; });
    if (warp::lane() == warp::kLanes - 1) tasks[own_warp] = end;
    __syncthreads();
    for (int w = 0; w < own_warp; ++w) end += tasks[w];
    ends[thread] = end;
    if (thread == 0) {
      next = 0;
      lanes = team;
    }
    __syncthreads();
  }

  // Gives each team of the warp its next task. False once there are none for any.
  template <class Work>
  GBIO_DEVICE bool draw(const Args& args, Task& task) {
    const int team_bits = 31 - __clz(lanes);
    const int all = ends[args.entries - 1];
    int number = warp::lane() == 0 ? atomicAdd(&next, warp::kLanes >> team_bits) : 0;
    number = warp::from(number, 0);
    if (number >= all) return false;
    number += warp::lane() >> team_bits;
    const bool has_task = number < all;
    number = min(number, all - 1);
    int index = 0;
    for (int step = 1 << (31 - __clz(args.entries)); step > 0; step /= 2) {
      if (index + step <= args.entries && ends[index + step - 1] <= number) index += step;
    }
    const int first = number - (index > 0 ? ends[index - 1] : 0);
    task = {shared_jobs<Work>() + index,
            std::int64_t{blockIdx.x} * args.entries + index,
            first,
            first + (has_task ? 1 : 0),
            lanes,
            -1};
    return true;
  }
};

// The tasks of the listed entries, in turns. Each entry starts on a turn of its own.
template <class Work>
class List {
 public:
  GBIO_DEVICE explicit List(const Args& args) : args_(args) {
    const auto [count, tasks] = ListSize{args.list};
    count_ = count;
    while (Work::kKind == Kind::reduce && tasks >> bits_ > kMostParts) ++bits_;
    turns_ = (tasks >> bits_) + (bits_ > 0 ? count_ : 0);
  }

  GBIO_DEVICE int count() const { return count_; }
  GBIO_DEVICE std::int64_t turns() const { return turns_; }
  GBIO_DEVICE std::int64_t first_turn(int index) const {
    return (args_.list.entries[index].first_task >> bits_) + (bits_ > 0 ? index : 0);
  }
  GBIO_DEVICE std::int64_t turns_of(const Job& job) const {
    return ((tasks_in(job) - 1) >> bits_) + 1;
  }

  // It may hold no task. For the whole warp.
  GBIO_DEVICE Task task_of(std::int64_t turn) const {
    const int index = last_begun(count_, [&](int i) { return first_turn(i) <= turn; });
    const std::int64_t entry = args_.list.entries[index].entry;
    const Job job = args_.problem.template job<typename Work::Element>(entry, Work::kKind);
    Job* shared = shared_jobs<Work>() + threadIdx.x / warp::kLanes;
    warp::sync();
    if (warp::lane() == 0) *shared = job;
    warp::sync();
    const std::int64_t first = (turn - first_turn(index)) << bits_;
    return {shared, entry, first, min(first + (1 << bits_), tasks_in(job)), warp::kLanes, turn};
  }

 private:
  GBIO_DEVICE std::int64_t tasks_in(const Job& job) const {
    return args_.listed_tasks(Work::kKind, job.m, job.n, job.k);
  }

  const Args& args_;
  int count_;
  int bits_ = turn_bits(Work::kKind);
  std::int64_t turns_;
};

GBIO_DEVICE std::int64_t warp_of_grid() {
  return (std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / warp::kLanes;
}
GBIO_DEVICE int warps_of_grid() {
  return static_cast<int>(gridDim.x * (blockDim.x / warp::kLanes));
}

// A Work has its Element, kKind, kWarpBytes and kLeastBlocks, and:
//   size_of(problem, job)               the extent that the size of the teams should follow
//   lanes_for(problem, mean, largest)   that size, for the entries of a block
//   run(args, task)
template <class Work>
__global__ void __launch_bounds__(kMostThreads, Work::kLeastBlocks)
    run_tasks(const __grid_constant__ Args args) {
  if constexpr (Work::kKind == Kind::reduce) {
    if (args.phase == Phase::merge) return Work::merge(args);
  }
  __shared__ Board board;
  if (args.phase == Phase::blocks) board.fill<Work>(args);
#pragma unroll 1
  for (std::int64_t turn = warp_of_grid();; turn += warps_of_grid()) {
    Task task;
    if (Work::kKind == Kind::gemv || args.phase == Phase::blocks) {
      if (!board.draw<Work>(args, task)) return;
    } else {
      const List<Work> list{args};
      if (list.count() == 0) return;
      // A task may wait only for those that a running warp has taken.
      if constexpr (Work::kKind == Kind::solve) {
        turn = static_cast<std::int64_t>(
            warp::from(warp::lane() == 0 ? atomicAdd(args.list.counter + 1, 1ULL) : 0ULL, 0));
      }
      if (turn >= list.turns()) return;
      task = list.task_of(turn);
    }
    Work::run(args, task);
  }
}

template <class Work>
RaggedKernel ragged_kernel() {
  return {kernel_handle<run_tasks<Work>>(), Work::kWarpBytes, Work::kLeastBlocks * kMostThreads};
}

}  // namespace gbio::detail::ragged
