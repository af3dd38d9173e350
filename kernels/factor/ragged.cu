// LU and Cholesky for entries whose sizes the host does not know.
//
// Work split: each warp has up to 32 entries, and tries ever larger teams on them. It does the
//   smallest four at a time in registers, and then one at a time those that fit in its share of the
//   block's shared memory. At last the whole block does the others, one after another.
// Memory: an entry that does not fit in all of the shared memory is worked on where it lies.
#include "kernels/factor/cholesky.hpp"
#include "kernels/factor/copies.hpp"
#include "kernels/factor/ragged_job.hpp"
#include "kernels/factor/small_cholesky.cuh"
#include "kernels/factor/small_lu.cuh"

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
    char* memory = dynamic_shared<char>() + kArenaOffset + team.index() * room;
    run_on_copy<Algorithm>(team, job, 0, reinterpret_cast<T*>(memory));
    return true;
  }
  if (!by_warp) run_in_place<Algorithm, T>(job, 0, team);
  return !by_warp;
}

// The teams of a warp must take the same steps, so each pads its entry with the identity to the
// largest order among them.
template <Method kMethod, class T>
class PaddedEntries {
  using Orders = OrderRange<1, 16, 8>;
  using Algorithm =
      std::conditional_t<kMethod == Method::lu, SmallLu<T, Orders>, SmallCholesky<T, Orders>>;
  using Item = typename Algorithm::template Item<T>;
  static constexpr int kTeams = warp::kLanes / Orders::kTeam;
  static constexpr int kMostSides = 4;
  // Those of a team's tiles. The odd multiple of its size gives each lane a bank of its own.
  static constexpr int kElements =
      (divide_up((Orders::kOrder + 1) * (Orders::kOrder + kMostSides + 1), Orders::kTeam) | 1) *
      Orders::kTeam;

 public:
  // Takes a bit for each entry from `first` on, and returns those that are still to do.
  GBIO_DEVICE static unsigned run(const RaggedArgs& args, std::int64_t first, unsigned waiting) {
    const int room = args.arena_bytes / kRaggedWarps;
    const Steps& steps = args.job.steps;
    if (steps.adjoint || steps.invert || room < kTeams * kElements * int{sizeof(T)}) return waiting;
    const std::int64_t own = first + warp::lane();
    const bool is_small = (waiting >> warp::lane() & 1) != 0 &&
                          args.job.a.rows[args.job.a.batch_count == 1 ? 0 : own] <= Orders::kOrder;
    char* memory = dynamic_shared<char>() + kArenaOffset + threadIdx.x / warp::kLanes * room;
    const int team_index = warp::lane() / Orders::kTeam;
#pragma unroll 1
    for (unsigned small = warp::ballot(is_small); small != 0;) {
      int entry = -1;
#pragma unroll
      for (int t = 0; t < kTeams; ++t, small &= small - 1) {
        if (t == team_index) entry = warp::first_lane(small);
      }
      const bool is_done = try_padded(args.job, entry < 0 ? -1 : first + entry,
                                      reinterpret_cast<T*>(memory) + team_index * kElements);
      waiting &= ~warp::unite(is_done ? 1U << entry : 0);
    }
    return waiting;
  }

 private:
  // A team without an entry has a negative index.
  GBIO_DEVICE static bool try_padded(const RaggedJob& ragged, std::int64_t index, T* memory) {
    Job job;
    const bool fits = index >= 0 && ragged.find_entry<T>(index, job) && job.a.rows == job.a.cols &&
                      job.a.rows > 0 && job.b.cols <= kMostSides;
    if (!fits) job = {};
    job.method = kMethod;
    job.steps = ragged.steps;
    const int order = warp::maximum(job.a.rows);
    const int sides = warp::maximum(job.b.cols);
    if (order == 0) return false;
    const int pitch = order | 1;
    const Entry<Tile, T, Item> tiles{
        {memory, 1, order, order, pitch},
        {memory + order * pitch, 1, order, sides, pitch},
        {reinterpret_cast<Item*>(memory + (order + sides) * pitch), 1, order, 1}};
    CopyingTeam team{Orders::kTeam};
#pragma unroll 1
    for (int i = team.rank; i < order; i += Orders::kTeam) {
#pragma unroll 4
      for (int j = 0; j < order + sides; ++j) tiles.a(i, j) = i == j ? 1 : 0;
      tiles.list(i) = 0;
    }
    team.sync();
    run_through<Algorithm>(team, job, 0, tiles);
    team.sync();
    return fits;
  }
};

template <class Algorithm, class T>
__global__ void __launch_bounds__(kRaggedThreads, sizeof(T) == 16 ? 1 : 2)
    each_by_its_size(const __grid_constant__ RaggedArgs args) {
  const auto first_of = [&](int warp_index) {
    return (std::int64_t{blockIdx.x} * kRaggedWarps + warp_index) * args.entries / kRaggedWarps;
  };
  const int own_warp = static_cast<int>(threadIdx.x) / warp::kLanes;
  const std::int64_t end = min(first_of(own_warp + 1), args.job.batch_count);
  // A bit for each of a warp's entries that is yet to be tried.
  unsigned waiting = warp::ballot(first_of(own_warp) + warp::lane() < end);
  if constexpr (!kIsComplex<T>) {
    waiting = PaddedEntries<Algorithm::kMethod, T>::run(args, first_of(own_warp), waiting);
  }
  // In turn -1 the warps work alone, and in each other the block takes what one of them left. They
  // are passes of one loop, so that the algorithm is compiled once.
  unsigned* const left = dynamic_shared<unsigned>() + kTeamBytes / sizeof(unsigned);
#pragma unroll 1
  for (int turn = -1; turn < kRaggedWarps; ++turn) {
    const bool by_warp = turn < 0;
    unsigned too_large = 0;
#pragma unroll 1
    for (waiting = by_warp ? waiting : left[turn]; waiting != 0; waiting &= waiting - 1) {
      const int entry = warp::first_lane(waiting);
      if (!try_entry<Algorithm, T>(args, first_of(by_warp ? own_warp : turn) + entry, by_warp)) {
        too_large |= 1U << entry;
      }
      Team{by_warp ? warp::kLanes : kRaggedThreads}.sync();
    }
    if (!by_warp) continue;
    if (warp::lane() == 0) left[own_warp] = too_large;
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
