// trsm on ragged batches.
//
// Work split: see schedule.cuh. A warp takes 32 right-hand sides, one for each lane, and walks the
//   diagonal in steps of kRows unknowns, which it holds in registers. In a block of small entries
//   each thread solves one right-hand side, and reads the matrix from the cache.
// Memory: blocks of the matrix, by columns, and of the unknowns pass through the warp's shared
//   memory.
// Invariants:
//   - Each unknown subtracts the others in the order in which they were solved, as on the CPU.
#include "kernels/ragged/tile.cuh"

namespace gbio::detail::ragged {
namespace {

template <class T>
struct SolveWork : MatrixWork<T, Kind::solve> {
  static constexpr int kRows = sizeof(T) == 16 ? 8 : 16;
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
    const int side = static_cast<int>(task.first) * task.lanes;
    if (task.lanes == 1) return solve_alone(args.problem, job, alpha, side);
#pragma unroll 1
    for (int left = job.m; left > 0; left -= kRows) {
      solve_rows(args.problem, job, alpha, job.m - left, min(kRows, left), side,
                 min(warp::kLanes, job.n - side));
    }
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

  static GBIO_DEVICE void subtract(const T* column, bool conjugate, T known, int first,
                                   T (&x)[kRows]) {
#pragma unroll
    for (int r = 0; r < kRows; r += kPack) {
      if (r + kPack <= first) continue;
      const Pack<T, kPack> pack = load_pack<kPack>(column + r);
#pragma unroll
      for (int e = 0; e < kPack; ++e) {
        if (r + e >= first)
          x[r + e] = multiply_add(conjugate_if(conjugate, pack[e]), -known, x[r + e]);
      }
    }
  }

  static GBIO_DEVICE void solve_rows(const Problem& problem, const Job& job, T alpha, int row,
                                     int rows, int side, int sides) {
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
      block_of_sides(col, kRows).start_load();
      Tile<T>{job.a, row, col, rows, kRows, {beside, 1, kColumnPitch}}.start_load();
      await_warp_copies();
#pragma unroll 2
      for (int l = 0; l < (is_active ? kRows : 0); ++l) {
        subtract(beside + l * kColumnPitch, conjugate, unknowns[l * kSidePitch + warp::lane()], 0,
                 x);
      }
    }
#pragma unroll
    for (int l = 0; l < kRows; ++l) {
      if (l >= rows || !is_active) break;
      const T* column = diagonal + l * kColumnPitch;
      if (!problem.unit_diagonal) x[l] = x[l] / conjugate_if(conjugate, column[l]);
      subtract(column, conjugate, x[l], l + 1, x);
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
