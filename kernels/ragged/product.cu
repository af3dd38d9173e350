// gemm, syrk and herk on ragged batches.
//
// Work split: see schedule.cuh. A warp computes a tile of 32 x 32 by itself, on the tensor cores
//   for double and the 16-bit types. In a block of small entries a thread computes 2 x 2 results.
// Memory: a warp stages kDepth depths of both operands in shared memory of its own, with outer
//   along the lines whatever they are in global memory, and its sums leave through the same memory.
//   There is no barrier between warps, so they hide each other's latency.
// Invariants:
//   - Rows and columns past the end of a tile sum whatever lies in shared memory, and are dropped.
//   - The steps of the operands are not negative, and fit an int.
#include "kernels/matmul/warp_task.cuh"
#include "kernels/ragged/tile.cuh"

namespace gbio::detail::ragged {
namespace {

using level3::Blend;

constexpr int kDepth = 16;
constexpr int kSumPitch = kTile + 4;

// One operand of a tile, which a warp stages kDepth depths at a time. Adjacent lanes take adjacent
// elements in global memory: the depths of two outers in each pass, or the outers of one depth.
template <class T, int kPitch>
class Slices {
 public:
  GBIO_DEVICE Slices(const Matrix& matrix, int outer, int outers, T* shared)
      : along_depth_(matrix.col_step < matrix.row_step) {
    const int own_outer = along_depth_ ? warp::lane() / kDepth : warp::lane();
    const int own_depth = along_depth_ ? warp::lane() % kDepth : 0;
    const auto outer_step = static_cast<int>(matrix.row_step);
    depth_step_ = static_cast<int>(matrix.col_step);
    pass_step_ = along_depth_ ? outer_step : depth_step_;
    global_ = static_cast<const T*>(matrix.first) + std::int64_t{outer_step} * outer +
              std::int64_t{outer_step} * own_outer + std::int64_t{depth_step_} * own_depth;
    shared_ = shared + own_depth * kPitch + own_outer;
    outers_left_ = outers - own_outer;
  }

  GBIO_DEVICE void start_load(int depths) const {
    for_each(depths,
             [](int, const T* global, T* shared) { level3::start_element_copy(shared, global); });
  }

  // Elements too narrow for an asynchronous copy pass through registers.
  GBIO_DEVICE void fetch(int depths, T (&values)[kDepth]) const {
    for_each(depths, [&](int pass, const T* global, T*) { values[pass] = *global; });
  }
  GBIO_DEVICE void put(int depths, const T (&values)[kDepth]) const {
    for_each(depths, [&](int pass, const T*, T* shared) { *shared = values[pass]; });
  }

  GBIO_DEVICE void advance() { global_ += std::int64_t{depth_step_} * kDepth; }

 private:
  // Calls body(pass, global, shared) for each element of this lane.
  template <class Body>
  GBIO_DEVICE void for_each(int depths, const Body& body) const {
    if (along_depth_) {
      in_passes<2, 2>(warp::lane() % kDepth < depths ? (outers_left_ + 1) / 2 : 0, body);
    } else {
      in_passes<1, kPitch>(outers_left_ > 0 ? depths : 0, body);
    }
  }

  // With constant distances, an element takes one instruction for its addresses.
  template <int kLines, int kSharedStep, class Body>
  GBIO_DEVICE void in_passes(int passes, const Body& body) const {
#pragma unroll
    for (int pass = 0; pass < kDepth; ++pass) {
      if (pass == kDepth / 2 && passes <= pass) break;
      const std::int64_t bytes =
          std::int64_t{pass_step_} * static_cast<int>(pass * kLines * sizeof(T));
      if (pass < passes)
        body(pass, reinterpret_cast<const T*>(reinterpret_cast<const char*>(global_) + bytes),
             shared_ + pass * kSharedStep);
    }
  }

  bool along_depth_;
  int depth_step_, pass_step_, outers_left_;
  const T* global_;
  T* shared_;
};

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
    Slices<T, Sums::kPitch> of_a{job.a, tile.row, tile.rows, a},
        of_b{job.b, tile.col, tile.cols, b};
    Sums sums{tile.rows, tile.cols};
#pragma unroll 1
    for (int left = k; left > 0; left -= kDepth) {
      const int depths = min(kDepth, left);
      if constexpr (sizeof(T) == 2) {
        T from_a[kDepth] = {}, from_b[kDepth] = {};
        of_a.fetch(depths, from_a);
        of_b.fetch(depths, from_b);
        of_a.put(depths, from_a);
        of_b.put(depths, from_b);
      } else {
        of_a.start_load(depths);
        of_b.start_load(depths);
      }
      of_a.advance();
      of_b.advance();
      await_warp_copies();
      sums.accumulate(problem, a, b, depths);
      warp::sync();
    }
    sums.spill(warp_memory<ProductWork, W>());
    warp::sync();
  }

  // A lane walks down one column, several rows at a time.
  static GBIO_DEVICE void write_tile(const Problem& problem, const Job& job,
                                     const Square<kTile>& tile, const Blend<T>& blend) {
    constexpr int kAtOnce = 8;
    const int diagonal = tile.col - tile.row + warp::lane();
    const int first = problem.part == level3::Part::lower ? max(0, diagonal) : 0;
    const int rows = warp::lane() < tile.cols ? tile.rows : 0;
    const int end = problem.part == level3::Part::upper ? min(rows, diagonal + 1) : rows;
    const auto step = static_cast<int>(job.c.row_step);
    T* c = job.c.at<T>(tile.row, tile.col + warp::lane());
    const W* sums = warp_memory<ProductWork, W>() + warp::lane();
#pragma unroll 1
    for (int row = 0; row < end; row += kAtOnce) {
      const auto for_each_row = [&](const auto& body) {
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) {
          if (row + i >= first && row + i < end) body(i, c[std::int64_t{step} * i]);
        }
      };
      if (blend.needs_old() || kIsComplex<T>) {
        T values[kAtOnce] = {};
        if (blend.needs_old()) for_each_row([&](int i, T& element) { values[i] = element; });
        for_each_row([&](int i, T& element) {
          level3::update_element(blend, values[i], sums[i * kSumPitch],
                                 problem.is_hermitian && row + i == diagonal);
          element = values[i];
        });
      } else {
        for_each_row([&](int i, T& element) { element = blend(sums[i * kSumPitch]); });
      }
      c += std::int64_t{step} * kAtOnce;
      sums += kAtOnce * kSumPitch;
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
