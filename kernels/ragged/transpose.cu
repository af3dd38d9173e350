// transpose on ragged batches.
//
// Work split: see schedule.cuh. A warp moves a tile of 1,024 elements, and in a block of small
// entries a thread moves 2 x 2 elements.
// Memory: a tile passes through the warp's shared memory, so that both sides coalesce.
// Invariants:
//   - An entry whose addresses are no multiple of the size of an element moves byte by byte.
#include "kernels/ragged/slice.cuh"
#include "kernels/ragged/tile.cuh"

namespace gbio::detail::ragged {
namespace {

template <int kBytes>
struct TransposeWork : MatrixWork<Bytes<kBytes>, Kind::transpose> {
  using Whole = Word<kBytes>;
  static constexpr int kPitch = kTile + (kBytes < 4 ? 4 / kBytes : 1);
  static constexpr int kWarpBytes = kTile * kPitch * kBytes;
  static constexpr int kLeastBlocks = kBytes <= 8 ? 6 : 3;

  static GBIO_DEVICE void run(const Args& args, const Task& task) {
    const Job& job = *task.job;
    const bool conjugate = args.problem.a.conjugate;
    const bool is_aligned = (reinterpret_cast<std::uintptr_t>(job.a.first) |
                             reinterpret_cast<std::uintptr_t>(job.c.first)) %
                                kBytes ==
                            0;
#pragma unroll 1
    for (std::int64_t number = task.first; number < task.end; ++number) {
      if (task.lanes == 1) {
        const Rectangle square = rectangle_of(job, number, 2, 2);
        is_aligned ? move_alone<Whole>(job, square, conjugate)
                   : move_alone<Bytes<kBytes>>(job, square, conjugate);
        continue;
      }
      const int width = transpose_cols(job.n);
      const Rectangle tile = rectangle_of(job, number, kTile * kTile / width, width);
      if (is_aligned) {
        move_tile(job, tile, width, conjugate);
      } else {
#pragma unroll 1
        for (int i = warp::lane(); i < tile.rows * tile.cols; i += warp::kLanes) {
          const int row = tile.row + i / tile.cols, col = tile.col + i % tile.cols;
          *job.c.at<Bytes<kBytes>>(row, col) =
              flipped(*job.a.at<Bytes<kBytes>>(row, col), conjugate);
        }
      }
    }
  }

 private:
  template <class T>
  static GBIO_DEVICE void move_alone(const Job& job, const Rectangle& square, bool conjugate) {
    const Matrix a = job.a, c = job.c;
    T values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      values[i] = *a.at<T>(square.row + min(i / 2, square.rows - 1),
                           square.col + min(i % 2, square.cols - 1));
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i / 2 < square.rows && i % 2 < square.cols)
        *c.at<T>(square.row + i / 2, square.col + i % 2) = flipped(values[i], conjugate);
    }
  }

  static GBIO_DEVICE void move_tile(const Job& job, const Rectangle& tile, int width,
                                    bool conjugate) {
    // Rows of a multiple of 16 elements would share their banks in a run.
    const bool is_run =
        !conjugate && job.c.col_step == 1 && job.c.row_step == tile.cols && tile.cols % 16 != 0;
    Whole* corner = job.c.at<Whole>(tile.row, tile.col);
    Whole* shared = warp_memory<TransposeWork, Whole>() + (is_run ? phase_of(corner) / kBytes : 0);
    const int pitch = is_run ? tile.cols : width + kPitch - kTile;
    const auto for_each_square = [&](const Matrix& matrix, const auto& body) {
#pragma unroll 1
      for (int col = 0; col < tile.cols; col += kTile) {
        body(Tile<Whole>{matrix,
                         tile.row,
                         tile.col + col,
                         tile.rows,
                         min(kTile, tile.cols - col),
                         {shared + col, pitch, 1}});
      }
    };
    for_each_square(job.a, [](const Tile<Whole>& from) {
      if constexpr (kBytes < 4) {
        constexpr int kAtOnce = 16;
#pragma unroll 1
        for (int first = 0; first < from.passes(); first += kAtOnce)
          from.put(first, from.template fetch<kAtOnce>(first));
      } else {
        from.start_load();
      }
    });
    await_warp_copies();
    if (is_run) {
      store_run<Whole, Team<1>>(corner, shared_address(shared), tile.rows * tile.cols);
    } else {
      for_each_square(job.c, [conjugate](const Tile<Whole>& to) {
        to.for_each([conjugate](Whole* global, const Whole* own, int) {
          *global = flipped(*own, conjugate);
        });
      });
    }
    warp::sync();
  }
};

}  // namespace

RaggedKernel transpose_kernel(int element_bytes) {
  return with_size(element_bytes,
                   []<class T>(T) { return ragged_kernel<TransposeWork<sizeof(T)>>(); });
}

}  // namespace gbio::detail::ragged
