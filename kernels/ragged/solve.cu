// trsm on ragged batches.
//
// Work split: see schedule.cuh. A warp takes 32 right-hand sides, one for each lane, and walks the
//   diagonal in steps of kRows unknowns, which it holds in registers. In a block of small entries
//   each thread solves one right-hand side, and reads the matrix from the cache. In a long system
//   each step is a task of its own, which subtracts the unknowns above it as others solve them.
// Memory: blocks of the matrix, by columns, and of the unknowns pass through the warp's shared
//   memory.
// Invariants:
//   - Each unknown subtracts the others in the order in which they were solved, as on the CPU.
#include "kernels/ragged/tile.cuh"

namespace gbio::detail::ragged {
namespace {

// The `count` listed tasks that one has to wait for, whose turns are `step` apart.
class Progress {
 public:
  GBIO_DEVICE Progress(const TaskList& list, std::int64_t first, int step, int count)
      : list_(list), first_(first), step_(step), count_(count) {}

  // These two are for the whole warp. Afterwards it sees what that task wrote.
  GBIO_DEVICE void await(int index) {
    if (index < done_ || index >= count_) return;
    while (done_ <= index) {
      const int own = done_ + warp::lane();
      const bool has_ended = own < count_ && is_done(list_, first_ + std::int64_t{own} * step_);
      done_ += __clz(static_cast<int>(__brev(~warp::ballot(has_ended))));
    }
    __threadfence();
    warp::sync();
  }

  static GBIO_DEVICE void publish(const TaskList& list, std::int64_t turn) {
    __threadfence();
    warp::sync();
    // The task that had its place in the ring comes first.
    while (turn >= kRingTasks && warp::any(!is_done(list, turn - kRingTasks))) {
    }
    if (warp::lane() == 0) atomicAdd(place_of(list, turn), 1ULL);
  }

 private:
  static GBIO_DEVICE unsigned long long* place_of(const TaskList& list, std::int64_t turn) {
    return list.counter + 2 + (turn & (kRingTasks - 1));
  }
  static GBIO_DEVICE bool is_done(const TaskList& list, std::int64_t turn) {
    const volatile unsigned long long* laps = place_of(list, turn);
    return *laps > static_cast<unsigned long long>(turn) / kRingTasks;
  }

  const TaskList& list_;
  std::int64_t first_;
  int step_, count_, done_ = 0;
};

template <class T>
struct SolveWork : MatrixWork<T, Kind::solve> {
  static constexpr int kRows = solve_rows_of(sizeof(T));
  static constexpr int kPack = level3::kChunkBytes / sizeof(T);
  static constexpr int kSidePitch = warp::kLanes + 1;
  static constexpr int kColumnPitch = kRows + kPack;
  static constexpr int kWarpBytes = kRows * (kSidePitch + 2 * kColumnPitch) * sizeof(T);
  static constexpr int kLeastBlocks = sizeof(T) == 4 ? 6 : 4;

  static GBIO_DEVICE int size_of(const Problem&, const Job& job) { return job.m; }

  static GBIO_DEVICE void run(const Args& args, const Task& task) {
    if (task.first >= task.end) return;
    const Job& job = *task.job;
    const T alpha = args.problem.factor<T>(args.problem.alpha, task.entry);
    if (task.lanes == 1) return solve_alone(args.problem, job, alpha, static_cast<int>(task.first));
    // In a long system, tasks are numbered along the right-hand sides, and then down the unknowns.
    const bool is_long = job.m > args.longest;
    const int across = parts_of(job.n, warp::kLanes);
    const int down = is_long ? static_cast<int>(task.first / across) : 0;
    const int side = static_cast<int>(task.first - std::int64_t{down} * across) * warp::kLanes;
    Progress above{args.list, task.turn - std::int64_t{down} * across, across, is_long ? down : 0};
    int row = down * kRows;
#pragma unroll 1
    do {
      solve_rows(args.problem, job, alpha, row, min(kRows, job.m - row), side,
                 min(warp::kLanes, job.n - side), above);
      row += kRows;
    } while (!is_long && row < job.m);
    if (task.turn >= 0) Progress::publish(args.list, task.turn);
  }

 private:
  static GBIO_DEVICE void solve_alone(const Problem& problem, const Job& job, T alpha, int side) {
    const int order = job.m;
    const Matrix a = job.a;
    T* const b = job.c.at<T>(0, side);
    const std::int64_t b_step = job.c.row_step;
    T x[kSmallSide] = {};
    if (!is_zero(alpha)) {
#pragma unroll
      for (int i = 0; i < kSmallSide; ++i) {
        if (i < order) x[i] = scaled(alpha, b[i * b_step]);
      }
#pragma unroll
      for (int i = 0; i < kSmallSide; ++i) {
        if (i == order) break;
        const T* next = a.at<T>(i);
#pragma unroll
        for (int l = 0; l < i; ++l, next += a.col_step)
          x[i] = multiply_add(conjugate_if(problem.a.conjugate, *next), -x[l], x[i]);
        if (!problem.unit_diagonal) x[i] = x[i] / conjugate_if(problem.a.conjugate, *next);
      }
    }
#pragma unroll
    for (int i = 0; i < kSmallSide; ++i) {
      if (i < order) b[i * b_step] = x[i];
    }
  }

  static GBIO_DEVICE void solve_rows(const Problem& problem, const Job& job, T alpha, int row,
                                     int rows, int side, int sides, Progress& above) {
    T* unknowns = warp_memory<SolveWork, T>();
    T* diagonal = unknowns + kRows * kSidePitch;
    T* beside = diagonal + kRows * kColumnPitch;
    const bool conjugate = problem.a.conjugate;
    const bool is_active = warp::lane() < sides && !is_zero(alpha);
    const auto block_of_sides = [&](int first, int count) {
      return Tile<T>{job.c, first, side, count, sides, {unknowns, kSidePitch, 1}};
    };

    block_of_sides(row, rows).start_load();
    const Tile<T> triangle{job.a, row, row, rows, rows, {diagonal, 1, kColumnPitch}};
    triangle.for_each([&](const T* global, T* shared, int pass) {
      if (triangle.row(pass) - triangle.col(pass) >= (problem.unit_diagonal ? 1 : 0))
        level3::start_element_copy(shared, global);
    });
    await_warp_copies();
    T x[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r)
      x[r] = is_active ? scaled(alpha, unknowns[r * kSidePitch + warp::lane()]) : T{};

#pragma unroll 1
    for (int col = 0; col < row; col += kRows) {
      warp::sync();
      Tile<T>{job.a, row, col, rows, kRows, {beside, 1, kColumnPitch}}.start_load();
      above.await(col / kRows);
      block_of_sides(col, kRows).start_load();
      await_warp_copies();
#pragma unroll 2
      for (int l = 0; l < (is_active ? kRows : 0); ++l) {
        subtract_column(beside + l * kColumnPitch, conjugate,
                        unknowns[l * kSidePitch + warp::lane()], 0, x);
      }
    }
#pragma unroll
    for (int l = 0; l < kRows; ++l) {
      if (l >= rows || !is_active) break;
      const T* column = diagonal + l * kColumnPitch;
      if (!problem.unit_diagonal) x[l] = x[l] / conjugate_if(conjugate, column[l]);
      subtract_column(column, conjugate, x[l], l + 1, x);
    }

#pragma unroll
    for (int r = 0; r < kRows; ++r) unknowns[r * kSidePitch + warp::lane()] = x[r];
    warp::sync();
    block_of_sides(row, rows).for_each([](T* global, const T* shared, int) { *global = *shared; });
    warp::sync();
  }
};

}  // namespace

RaggedKernel solve_kernel(NumberType type) {
  return with_type(type, []<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      return ragged_kernel<SolveWork<T>>();
    } else {
      return RaggedKernel{};
    }
  });
}

}  // namespace gbio::detail::ragged
