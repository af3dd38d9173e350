// LU and Cholesky for entries whose sizes the host does not know.
//
// Work split: a block has up to one entry for each warp. A warp does its own if that fits in its
//   share of the block's shared memory. Then the whole block does the others, one after another.
// Memory: an entry that does not fit in all of the shared memory is worked on where it lies.
#include "kernels/factor/cholesky.hpp"
#include "kernels/factor/copies.hpp"
#include "kernels/factor/kernels.cuh"
#include "kernels/factor/lu.hpp"
#include "kernels/factor/ragged_job.hpp"

namespace gbio::detail::factor {
namespace {

struct CopyingTeam : Team {
  using Team::Team;

  template <class T>
  GBIO_DEVICE static void fetch(T* shared, const T* global) {
    StartLoad{}(shared, global);
  }
  GBIO_DEVICE void await() const {
    finish_wide_copies();
    sync();
  }
};

// Returns false, having done nothing, if a warp is too small a team for the entry.
template <class Algorithm, class T>
GBIO_DEVICE bool try_entry(const RaggedArgs& args, std::int64_t index, bool by_warp) {
  Job job;
  if (!args.job.find_entry<T>(index, job)) {
    if (warp::lane() == 0) args.job.reject(index);
    return true;
  }
  CopyingTeam team{by_warp ? warp::kLanes : kRaggedThreads};
  const int room = by_warp ? args.arena_bytes / kRaggedWarps : args.arena_bytes;
  if (CopyLayout<T>{job}.end <= room / static_cast<int>(sizeof(T))) {
    char* memory = dynamic_shared<char>() + kTeamBytes + team.index() * room;
    run_on_copy<Algorithm>(team, job, 0, reinterpret_cast<T*>(memory));
    return true;
  }
  if (!by_warp) run_in_place<Algorithm, T>(job, 0, team);
  return !by_warp;
}

template <class Algorithm, class T>
__global__ void __launch_bounds__(kRaggedThreads, sizeof(T) == 16 ? 1 : 2)
    each_by_its_size(const __grid_constant__ RaggedArgs args) {
  const std::int64_t first = std::int64_t{blockIdx.x} * args.entries;
  const int own = static_cast<int>(threadIdx.x) / warp::kLanes;
  const bool has_own = own < args.entries && first + own < args.job.batch_count;
  // A bit for each entry that the block has yet to do. The warps' turn is a pass of the same loop,
  // so that the algorithm is compiled once.
  unsigned waiting = 0;
#pragma unroll 1
  for (bool by_warp = true; by_warp || waiting != 0; by_warp = false) {
    const int entry = by_warp ? own : warp::first_lane(waiting);
    const bool is_done =
        (by_warp && !has_own) || try_entry<Algorithm, T>(args, first + entry, by_warp);
    waiting = by_warp ? Team{kRaggedThreads}.sum(is_done || warp::lane() != 0 ? 0U : 1U << own)
                      : waiting & (waiting - 1);
    __syncthreads();
  }
}

template <class T>
__global__ void __launch_bounds__(kChoreThreads) survey(const __grid_constant__ SurveyArgs args) {
  const std::int64_t count = args.job.batch_count;
  const std::int64_t index = std::int64_t{blockIdx.x} * kChoreThreads + threadIdx.x;
  if (index >= count) return;
  Job job;
  const bool is_valid = args.job.find_entry<T>(index, job);
  if (!is_valid) args.job.reject(index);
  if (args.log_moduli == nullptr) {
    args.tables[index] = is_valid ? job.a.first : nullptr;
    if (args.job.steps.solve) args.tables[count + index] = is_valid ? job.b.first : nullptr;
    if (args.job.has_list) args.tables[2 * count + index] = is_valid ? job.list.first : nullptr;
  } else if (is_valid) {
    find_determinant(job.a, job.list, 0, static_cast<T*>(args.job.b.base)[index],
                     static_cast<Real<T>*>(args.log_moduli)[index]);
    job.report(0, kEntryOk);
  }
}

}  // namespace

Kernel<RaggedArgs> ragged_kernel(Method method, NumberType type) {
  return with_element(type, [&]<class T>(T) {
    return method == Method::lu ? kernel_handle<each_by_its_size<Lu, T>>()
                                : kernel_handle<each_by_its_size<Cholesky, T>>();
  });
}

Kernel<SurveyArgs> survey_kernel(NumberType type) {
  return with_element(type, []<class T>(T) { return kernel_handle<survey<T>>(); });
}

}  // namespace gbio::detail::factor
