// gemm, syrk and herk on ragged batches.
//
// Work split: see schedule.cuh. A warp computes a tile of 32 x 32 by itself, on the tensor cores
//   for double and the 16-bit types. In a block of small entries a thread computes 2 x 2 results.
// Memory: a warp stages kDepth depths of both operands in shared memory of its own, with outer
//   along the lines whatever they are in global memory, and its sums leave through the same memory.
//   There is no barrier between warps, so they hide each other's latency.
// Invariants:
//   - Rows and columns past the end of a tile sum whatever lies in shared memory, and are dropped.
#include "kernels/matmul/warp_task.cuh"
#include "kernels/ragged/tile.cuh"

namespace gbio::detail::ragged {
namespace {

using level3::Blend;

constexpr int kDepth = 16;
constexpr int kSumPitch = kTile + 4;

// Each lane has one or two squares of 4 x 4. One is enough if either side of the tile is at
// most 16.
template <class T>
class FusedSums {
  static constexpr int kSide = 4;
  static constexpr int kPack = level3::kChunkBytes / sizeof(T);

 public:
  static constexpr int kPitch = kTile + 4;

  GBIO_DEVICE FusedSums(int rows, int cols)
      : row_(warp::lane() / (cols <= 16 ? 4 : 8) * kSide),
        col_(warp::lane() % (cols <= 16 ? 4 : 8) * kSide),
        has_two_(rows > 16 && cols > 16) {}

  GBIO_DEVICE void accumulate(const Problem& problem, const T* a, const T* b, int depths) {
    has_two_ ? add<2>(problem, a + row_, b + col_, depths)
             : add<1>(problem, a + row_, b + col_, depths);
  }

  GBIO_DEVICE void spill(T* to) {
#pragma unroll
    for (int i = 0; i < 2 * kSide; ++i) {
      if (i == kSide && !has_two_) break;
#pragma unroll
      for (int j = 0; j < kSide; j += kPack) {
        Pack<T, kPack> pack;
#pragma unroll
        for (int e = 0; e < kPack; ++e) pack[e] = sums_[i][j + e];
        store_pack(to + (row_ + i / kSide * 16 + i % kSide) * kSumPitch + col_ + j, pack);
      }
    }
  }

 private:
  static GBIO_DEVICE void read(const T* from, bool conjugate, T* to) {
#pragma unroll
    for (int i = 0; i < kSide; i += kPack) {
      const Pack<T, kPack> pack = load_pack<kPack>(from + i);
#pragma unroll
      for (int e = 0; e < kPack; ++e) to[i + e] = conjugate_if(conjugate, pack[e]);
    }
  }

  template <int kSquares>
  GBIO_DEVICE void add(const Problem& problem, const T* a, const T* b, int depths) {
    [[maybe_unused]] constexpr int kUnroll = kIsComplex<T> ? 1 : 4;
#pragma unroll kUnroll
    for (int depth = 0; depth < depths; ++depth, a += kPitch, b += kPitch) {
      T from_a[kSquares * kSide], from_b[kSide];
      read(b, problem.b.conjugate, from_b);
#pragma unroll
      for (int s = 0; s < kSquares; ++s) read(a + 16 * s, problem.a.conjugate, from_a + s * kSide);
#pragma unroll
      for (int i = 0; i < kSquares * kSide * kSide; ++i) {
        T& sum = sums_[i / kSide][i % kSide];
        sum = multiply_add(from_a[i / kSide], from_b[i % kSide], sum);
      }
    }
  }

  int row_, col_;
  bool has_two_;
  T sums_[2 * kSide][kSide] = {};
};

template <class T>
class TensorSums {
  using Sums = level3::WarpTask<T, kTile / 8>;

 public:
  // Either keeps the reads of a warp in different banks.
  static constexpr int kPitch = kTile + (sizeof(T) == 2 ? 8 : 2);

  GBIO_DEVICE TensorSums(int rows, int cols) : rows_(rows), cols_(cols) {}

  GBIO_DEVICE void accumulate(const Problem&, const T* a, const T* b, int depths) {
    sums_.accumulate(side(rows_), a, side(cols_), b, depths);
  }

  GBIO_DEVICE void spill(Wide<T>* to) {
    sums_.finish(side(rows_), side(cols_), to, stage(kSumPitch), Blend<Wide<T>>{1, 0});
  }

 private:
  static GBIO_DEVICE level3::Stage stage(int pitch) {
    level3::Stage own{};
    own.line_pitch = pitch;
    own.alignment = level3::kChunkBytes;
    return own;
  }
  static GBIO_DEVICE typename Sums::Side side(int extent) {
    return {{level3::Input{}, stage(kPitch)}, 0, 1, extent};
  }

  int rows_, cols_;
  Sums sums_;
};

template <class T>
struct ProductWork : MatrixWork<T, Kind::product> {
  using W = Wide<T>;
  using Sums =
      std::conditional_t<sizeof(T) == 2 || std::is_same_v<T, double>, TensorSums<T>, FusedSums<T>>;

  static constexpr int kWarpBytes = kTile * kSumPitch * sizeof(W);
  static constexpr int kLeastBlocks = sizeof(T) <= 4 ? 5 : sizeof(T) == 8 ? 4 : 2;
  static_assert(2 * kDepth * Sums::kPitch * sizeof(T) <= kWarpBytes);

  static GBIO_DEVICE void run(const Args& args, const Task& task) {
    if (task.first >= task.end) return;
    const Blend<T> blend = args.problem.blend<T>(*task.job, task.entry);
    if (task.lanes == 1)
      return multiply_alone(args.problem, *task.job, {*task.job, task.first}, blend);
    const Square<kTile> tile{*task.job, task.first};
    if (!args.problem.touches(tile.row, tile.col, tile.rows, tile.cols)) return;
    sum_tile(args.problem, *task.job, tile, blend.needs_sum() ? task.job->k : 0);
    write_tile(args.problem, *task.job, tile, args.problem.blend<T>(*task.job, task.entry));
  }

 private:
  // Leaves the sums in shared memory.
  static GBIO_DEVICE void sum_tile(const Problem& problem, const Job& job,
                                   const Square<kTile>& tile, int k) {
    T* a = warp_memory<ProductWork, T>();
    T* b = a + kDepth * Sums::kPitch;
    Sums sums{tile.rows, tile.cols};
#pragma unroll 1
    for (int left = k; left > 0; left -= kDepth) {
      const int depths = min(kDepth, left);
      const Tile<T> of_a{job.a, tile.row, k - left, tile.rows, depths, {a, 1, Sums::kPitch}};
      const Tile<T> of_b{job.b, tile.col, k - left, tile.cols, depths, {b, 1, Sums::kPitch}};
      if constexpr (sizeof(T) == 2) {
        const auto from_a = of_a.template fetch<kDepth>(0);
        const auto from_b = of_b.template fetch<kDepth>(0);
        of_a.put(0, from_a);
        of_b.put(0, from_b);
      } else {
        of_a.start_load();
        of_b.start_load();
      }
      await_warp_copies();
      sums.accumulate(problem, a, b, depths);
      warp::sync();
    }
    sums.spill(warp_memory<ProductWork, W>());
    warp::sync();
  }

  static GBIO_DEVICE void write_tile(const Problem& problem, const Job& job,
                                     const Square<kTile>& tile, const Blend<T>& blend) {
    constexpr int kAtOnce = 8;
    const Tile<T, W> c{job.c,     tile.row,  tile.col,
                       tile.rows, tile.cols, {warp_memory<ProductWork, W>(), kSumPitch, 1}};
    if (problem.part == level3::Part::all && !blend.needs_old()) {
      c.for_each([&](T* global, const W* sum, int) { *global = blend(*sum); });
    } else {
      const auto is_wanted = [&](int pass) {
        return pass < c.passes() && problem.touches(tile.row + c.row(pass), tile.col + c.col(pass));
      };
#pragma unroll 1
      for (int first = 0; first < c.passes(); first += kAtOnce) {
        T values[kAtOnce] = {};
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) {
          if (blend.needs_old() && is_wanted(first + i)) values[i] = c.global(first + i);
        }
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) {
          if (!is_wanted(first + i)) continue;
          const bool is_real =
              problem.is_hermitian && tile.row + c.row(first + i) == tile.col + c.col(first + i);
          level3::update_element(blend, values[i], c.shared(first + i), is_real);
          c.global(first + i) = values[i];
        }
      }
    }
    warp::sync();
  }

  static GBIO_DEVICE void multiply_alone(const Problem& problem, const Job& job,
                                         const Square<2>& square, const Blend<T>& blend) {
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
};

}  // namespace

RaggedKernel product_kernel(NumberType type) {
  return with_type(type, []<class T>(T) { return ragged_kernel<ProductWork<T>>(); });
}

}  // namespace gbio::detail::ragged
