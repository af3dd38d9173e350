// The kernels that run an algorithm with a team of threads for each entry.
//
// Work split: a block has one team of several warps, or many teams of up to 32 lanes.
// Memory: `in_shared` copies its entries to tiles, does all of the job's steps there and writes
//   the results back, so each element passes through global memory once. `in_global` is for
//   entries that do not fit, and works where they lie.
// Invariants:
//   - Every team of a warp runs the algorithm, since they share its collectives. Those past the
//     end of the batch work on whatever their tiles hold, and their results are dropped.
//   - The first thread of a team knows the entry's `info`.
#pragma once

#include "kernels/factor/staging.cuh"
#include "kernels/factor/team.cuh"

namespace gbio::detail::factor {

// The tile of the block's entry `index`. Tiles for quads have adjacent columns, which the compiler
// is told here.
template <class T, Tiling::Access kAccess>
GBIO_DEVICE Tile<T> tile_of(const Operand& operand, const Slab& slab, int index) {
  return {reinterpret_cast<T*>(dynamic_shared<char>() + slab.offset) + index * slab.entry_step,
          slab.row_step, operand.rows, operand.cols,
          kAccess == Tiling::Access::elements ? slab.col_step : 1};
}

// Only with kHasRounds may the block have more entries than teams.
template <class Algorithm, class T, Tiling::Access kAccess, bool kHasRounds = false>
GBIO_DEVICE void run_on_tiles(const TeamArgs& args, Team& team) {
  using Item = typename Algorithm::template Item<T>;
  constexpr bool kHasImages = kAccess == Tiling::Access::elements;
  constexpr bool kHasList = Algorithm::kMethod != Method::cholesky;
  constexpr bool kHasSides = Algorithm::kMethod != Method::eigen &&
                             (Algorithm::kMethod != Method::qr || kAccess == Tiling::Access::quads);
  constexpr bool kReadsList = kHasSides && kHasList && kAccess != Tiling::Access::joined;
  const Job& job = args.job;
  const Tiling& tiling = args.tiling;
  const std::int64_t entries = kAccess == Tiling::Access::joined ? 1 : tiling.entries;
  const std::int64_t first = blockIdx.x * entries;
  const Share<kHasImages> share{first, static_cast<int>(min(entries, job.batch_count - first))};

  BulkLoads bulk{kHasImages};
  // As passes of a loop, the copies of a and b are compiled once.
  const int loaded = kHasSides && !job.steps.invert && !job.b.empty() ? 2 : 1;
#pragma unroll 1
  for (int pass = 0; pass < loaded; ++pass) {
    share.template start_load<T>(pass == 0 ? job.a : job.b, pass == 0 ? tiling.a : tiling.b, bulk,
                                 pass == 0 ? job.part : Part::all);
  }
  if (kReadsList && !job.steps.factor) share.template start_load<Item>(job.list, tiling.list, bulk);
  if (kHasImages && threadIdx.x == 0 && args.ahead > 0 && blockIdx.x + args.ahead + 1 < gridDim.x) {
    BulkLoads::prefetch(job.a.at<T>(first + args.ahead * entries),
                        static_cast<unsigned>(entries * job.a.stride * sizeof(T)));
  }
  bulk.await();
  await_copies();

  int index = team.index();
#pragma unroll 1
  do {
    char* work = dynamic_shared<char>() + tiling.work_offset + index * tiling.work_bytes;
    const Entry<Tile, T, Item> entry{
        tile_of<T, kAccess>(job.a, tiling.a, index), tile_of<T, kAccess>(job.b, tiling.b, index),
        tile_of<Item, kAccess>(job.list, tiling.list, index), reinterpret_cast<T*>(work)};
    const int info = run_entry<Algorithm>(team, job, entry);
    if (team.rank == 0 && index < share.count) job.report(share.first + index, info);
    index += static_cast<int>(blockDim.x) / team.size;
  } while (kHasRounds && index < tiling.entries);
  if (kHasImages) BulkStores::publish();
  __syncthreads();

  const int stored = kHasSides && !job.b.empty() ? 2 : 1;
#pragma unroll 1
  for (int pass = job.writes_a() ? 0 : 1; pass < stored; ++pass) {
    share.template store<T>(pass == 0 ? job.a : job.b, pass == 0 ? tiling.a : tiling.b,
                            pass == 0 ? written_part(Algorithm::kMethod) : Part::all);
  }
  if (kHasList && job.steps.factor && job.list.has_address())
    share.template store<Item>(job.list, tiling.list);
  if (kHasImages && threadIdx.x == 0) BulkStores::await();
}

template <class Algorithm, class T>
__global__ void __launch_bounds__(kMaxThreads, 16 / sizeof(T))
    in_shared(const __grid_constant__ TeamArgs args) {
  Team team{args.tiling.team};
  run_on_tiles<Algorithm, T, Tiling::Access::quads>(args, team);
}

template <class Algorithm, class T>
GBIO_DEVICE void run_in_place(const Job& job, std::int64_t index, Team& team) {
  using Item = typename Algorithm::template Item<T>;
  const Entry<InPlace, T, Item> entry{
      InPlace<T>::of(job.a, index, written_part(Algorithm::kMethod)), InPlace<T>::of(job.b, index),
      InPlace<Item>::of(job.list, index),
      reinterpret_cast<T*>(dynamic_shared<char>() + kTeamBytes)};
  const int info = run_entry<Algorithm>(team, job, entry);
  if (team.rank == 0) job.report(index, info);
}

template <class Algorithm, class T>
__global__ void __launch_bounds__(kMaxThreads) in_global(const __grid_constant__ TeamArgs args) {
  Team team{kMaxThreads};
  run_in_place<Algorithm, T>(args.job, blockIdx.x, team);
}

template <class Algorithm>
Kernel<TeamArgs> team_kernel(NumberType type, Place place) {
  return with_element(type, [&]<class T>(T) {
    return place == Place::shared ? kernel_handle<in_shared<Algorithm, T>>()
                                  : kernel_handle<in_global<Algorithm, T>>();
  });
}

}  // namespace gbio::detail::factor
