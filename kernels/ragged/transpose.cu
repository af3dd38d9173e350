// transpose on ragged batches.
//
// Work split: see schedule.cuh. A warp moves a tile of 32 x 32, and in a block of small entries a
//   thread moves 2 x 2 elements.
// Memory: a tile passes through the warp's shared memory, so that both sides coalesce.
// Invariants:
//   - An entry whose addresses are no multiple of the size of an element moves byte by byte.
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
        const Square<2> square{job, number};
        is_aligned ? move_alone<Whole>(job, square, conjugate)
                   : move_alone<Bytes<kBytes>>(job, square, conjugate);
      } else if (is_aligned) {
        move_tile(job, {job, number}, conjugate);
      } else {
        const Square<kTile> tile{job, number};
#pragma unroll 1
        for (int row = tile.row; row < (warp::lane() < tile.cols ? tile.row + tile.rows : 0);
             ++row) {
          const int col = tile.col + warp::lane();
          *job.c.at<Bytes<kBytes>>(row, col) =
              flipped(*job.a.at<Bytes<kBytes>>(row, col), conjugate);
        }
      }
    }
  }

 private:
  // Only complex numbers are conjugated. Their last bit is the sign of the imaginary part.
  template <class T>
  static GBIO_DEVICE T flipped(T value, bool conjugate) {
    if constexpr (kBytes >= 8) {
      auto words = bit_cast<Pack<std::uint32_t, kBytes / 4>>(value);
      words[kBytes / 4 - 1] ^= conjugate ? 1U << 31 : 0;
      value = bit_cast<T>(words);
    }
    static_cast<void>(conjugate);
    return value;
  }

  template <class T>
  static GBIO_DEVICE void move_alone(const Job& job, const Square<2>& square, bool conjugate) {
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

  static GBIO_DEVICE void move_tile(const Job& job, const Square<kTile>& tile, bool conjugate) {
    constexpr int kAtOnce = 16;
    const Place<Whole> place{warp_memory<TransposeWork, Whole>(), kPitch, 1};
    const Tile<Whole> from{job.a, tile.row, tile.col, tile.rows, tile.cols, place};
    if constexpr (kBytes < 4) {
#pragma unroll 1
      for (int first = 0; first < from.passes(); first += kAtOnce)
        from.put(first, from.template fetch<kAtOnce>(first));
    } else {
      from.start_load();
    }
    await_warp_copies();
    Tile<Whole>{job.c, tile.row, tile.col, tile.rows, tile.cols, place}.for_each(
        [conjugate](Whole* global, const Whole* shared, int) {
          *global = flipped(*shared, conjugate);
        });
    warp::sync();
  }
};

}  // namespace

RaggedKernel transpose_kernel(int element_bytes) {
  return with_size(element_bytes,
                   []<class T>(T) { return ragged_kernel<TransposeWork<sizeof(T)>>(); });
}

}  // namespace gbio::detail::ragged
