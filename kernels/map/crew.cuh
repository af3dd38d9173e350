// The threads that share one task: a warp, or for a large task a whole block. All members call
// these together.
#pragma once

#include "kernels/map/launch.hpp"
#include "kernels/map/team.cuh"

namespace gbio::detail::map {

// A sum over the members before one, and over all.
struct Sums {
  int before, total;
};

struct WarpCrew {
  static constexpr bool kIsBlock = false;

  static GBIO_DEVICE int warps() { return 1; }
  static GBIO_DEVICE int size() { return warp::kLanes; }
  static GBIO_DEVICE int member() { return warp::lane(); }
  static GBIO_DEVICE int own_warp() { return 0; }
  static GBIO_DEVICE void sync() { warp::sync(); }
  // It synchronises too.
  static GBIO_DEVICE bool any(bool vote) {
    warp::sync();
    return warp::any(vote);
  }
  static GBIO_DEVICE int from(int value, int source) { return warp::from(value, source); }
  // Of a value that the lanes of each warp agree on.
  static GBIO_DEVICE Sums sum_warps(int value) { return {0, value}; }
  static GBIO_DEVICE unsigned unite(unsigned bits) { return warp::unite(bits); }
};

struct BlockCrew {
  static constexpr bool kIsBlock = true;

  static GBIO_DEVICE int warps() { return size() / warp::kLanes; }
  static GBIO_DEVICE int size() { return static_cast<int>(blockDim.x); }
  static GBIO_DEVICE int member() { return static_cast<int>(threadIdx.x); }
  static GBIO_DEVICE int own_warp() { return warp_in_block(); }
  static GBIO_DEVICE void sync() { __syncthreads(); }
  static GBIO_DEVICE bool any(bool vote) { return __syncthreads_or(vote ? 1 : 0) != 0; }
  static GBIO_DEVICE int from(int value, int source) {
    return warp::from(of_warps(warp::from(value, source % warp::kLanes)), source / warp::kLanes);
  }
  static GBIO_DEVICE Sums sum_warps(int value) {
    const int theirs = of_warps(value);
    return {warp::sum(warp::lane() < own_warp() ? theirs : 0), warp::sum(theirs)};
  }
  static GBIO_DEVICE unsigned unite(unsigned bits) {
    return warp::unite(of_warps(static_cast<int>(warp::unite(bits))));
  }

 private:
  // Lane w gets the value of warp w, and the other lanes 0.
  static GBIO_DEVICE int of_warps(int value) {
    __shared__ int posted[kMostCrewWarps];
    sync();
    if (warp::lane() == 0) posted[own_warp()] = value;
    sync();
    return warp::lane() < warps() ? posted[warp::lane()] : 0;
  }
};

// By one thread.
GBIO_DEVICE void push(const Queue& queue, const Task& task) {
  const int size_class = Queue::class_of(task.size);
  queue.of_class(size_class)[atomicAdd(queue.counts + size_class, 1)] = task;
}

// Takes the tasks of the classes from `highest` down to `lowest`, until none is left. Warps and
// blocks count their turns apart.
template <class Crew = WarpCrew, class Work>
GBIO_DEVICE void for_each_task(const Queue& queue, Work work, int lowest = 0,
                               int highest = Queue::kClasses - 1) {
  int* const taken = queue.taken + (Crew::kIsBlock ? 1 : 0);
  for (;;) {
    int ticket = Crew::from(Crew::member() == 0 ? atomicAdd(taken, 1) : 0, 0);
    int size_class = highest;
    for (; size_class >= lowest && ticket >= queue.counts[size_class]; --size_class) {
      ticket -= queue.counts[size_class];
    }
    if (size_class < lowest) return;
    work(Task{queue.of_class(size_class)[ticket]});
    Crew::sync();
  }
}

}  // namespace gbio::detail::map
