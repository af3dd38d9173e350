// One tile of a product, computed by a warp or a block.
//
// Memory: both inputs pass through the team's shared memory in slices of as many depths as fit.
//   There is one buffer: other teams keep the memory busy while this one computes. The results
//   leave through the same buffer, so that adjacent lanes store adjacent ones.
#pragma once

#include "kernels/matmul/lanes.cuh"
#include "kernels/ragged/slice.cuh"
#include "kernels/ragged/sums.cuh"

namespace gbio::detail::ragged {

// Plans the slices of `tiled`, whose tiles are known.
template <class T>
GBIO_DEVICE void cut_into_slices(TiledJob& tiled, int memory_bytes) {
  constexpr int kStep = WarpSums<T>::kDepthStep, kDeepest = 4096;
  const Job& job = tiled.job;
  const SlicePlanner<T> a{job.a, tiled.rows, job.k}, b{job.b, tiled.cols, job.k};
  int depth = (min(max(job.k, 1), kDeepest) + kStep - 1) & -kStep;
  if (a.bytes(depth) + b.bytes(depth) > memory_bytes) {
    depth = (memory_bytes - a.fixed_bytes() - b.fixed_bytes()) /
                (a.bytes_per_depth() + b.bytes_per_depth()) &
            -kStep;
  }
  tiled.depth = static_cast<std::uint16_t>(depth);
  tiled.a = a.layout(0, depth);
  tiled.b = b.layout(a.bytes(depth), depth);
}

// Plans the tiles of tiled.job for a block. Where they can, they span whole rows, which are then
// written as one run.
template <class T>
GBIO_DEVICE void cut_into_tiles(TiledJob& tiled, level3::Part part, int memory_bytes) {
  constexpr std::int64_t kMostTiles = 1 << 30;  // No memory holds a result that has more.
  constexpr int kWidest = kProductWarps * kTile;
  const Job& job = tiled.job;
  // Squares load less, and suit a triangle, or rows that they cut at the ends of sectors.
  const bool wants_run =
      part == level3::Part::all && job.n <= kWidest && job.c.row_step == job.n &&
      (reinterpret_cast<std::uintptr_t>(job.c.first) | job.n * sizeof(T)) % 32 != 0;
  const bool is_wide = job.n > 2 * kTile && (job.m <= kTile || wants_run);
  tiled.warp_row_bits = is_wide ? 0 : job.n <= kTile && job.m > 2 * kTile ? 2 : 1;
  const int down = parts_of(job.m, kTile << tiled.warp_row_bits);
  tiled.across = parts_of(job.n, kWidest >> tiled.warp_row_bits);
  tiled.tiles = static_cast<int>(min(std::int64_t{down} * tiled.across, kMostTiles));
  const auto even_share = [](int extent, int parts) {
    return static_cast<std::uint16_t>(parts == 1 ? extent : (parts_of(extent, parts) + 15) & -16);
  };
  tiled.rows = even_share(job.m, down);
  tiled.cols = even_share(job.n, tiled.across);
  cut_into_slices<T>(tiled, memory_bytes);
}

GBIO_DEVICE Rectangle tile_of(const TiledJob& tiled, int number) {
  const int down = tiled.across == 1 ? number : number / tiled.across;
  const int rows = tiled.rows, cols = tiled.cols;
  const int row = down * rows, col = (number - down * tiled.across) * cols;
  return {row, col, min(rows, tiled.job.m - row), min(cols, tiled.job.n - col)};
}

template <class T, class Team>
class TileProduct {
  using Sums = WarpSums<T>;
  using Blend = level3::Blend<T>;
  using W = Wide<T>;
  static constexpr int kSize = sizeof(T);
  static constexpr int kStrip = 8;  // The rows that a warp writes at once.
  static constexpr int kStripPitch = kTile + (sizeof(W) == 4 ? 4 : 2);

 public:
  // `memory` is the address of the team's shared memory. In a block, the warps' places in the tile
  // go round with `turn`, since some have more to do than others.
  GBIO_DEVICE TileProduct(const Problem& problem, const TiledJob& tiled, const Rectangle& tile,
                          int memory, int turn = 0)
      : problem_(problem),
        tiled_(tiled),
        tile_(tile),
        own_{0, 0, tile.rows, tile.cols},
        memory_(memory) {
    if constexpr (!Team::kIsWarp) {
      const int place = (level3::warp_in_block() + turn) & (kProductWarps - 1);
      const int row_bits = tiled.warp_row_bits, col_bits = 2 - row_bits;
      const int rows = tile.rows <= 16 << row_bits ? 16 : kTile;
      const int cols = tile.cols <= 16 << col_bits ? 16 : kTile;
      own_.row = (place >> col_bits) * rows;
      own_.col = (place & ((1 << col_bits) - 1)) * cols;
      own_.rows = min(rows, tile.rows - own_.row);
      own_.cols = min(cols, tile.cols - own_.col);
      if (own_.cols <= 0 ||
          !problem.touches(tile.row + own_.row, tile.col + own_.col, own_.rows, own_.cols)) {
        own_.rows = 0;
      }
    }
  }

  GBIO_DEVICE void prefetch_old() const {
    constexpr int kPerLine = 128 / kSize;
#pragma unroll 1
    for (int row = Team::thread(); row < tile_.rows; row += Team::kThreads) {
#pragma unroll 1
      for (int col = 0; col < tile_.cols + kPerLine - 1; col += kPerLine)
        prefetch_to_l2(tiled_.job.c.at<T>(tile_.row + row, tile_.col + min(col, tile_.cols - 1)));
    }
  }

  // Adds `count` depths from `depth` on. Calls while_loading() once the loads of a slice have
  // started.
  template <class WhileLoading>
  GBIO_DEVICE void sum(int depth, int count, const WhileLoading& while_loading) {
#pragma unroll 1
    while (count > 0) {
      const int depths = min(count, static_cast<int>(tiled_.depth));
      Slice<T, Team>{tiled_, tile_, memory_, depth, depths}.start_load();
      while_loading();
      finish_wide_copies();
      Team::sync();
      if (Team::kIsWarp || own_.rows > 0) {
        sums_.accumulate(
            own_slice(tiled_.a.at(tile_.row, depth), own_.row, own_.rows, problem_.a.conjugate),
            own_slice(tiled_.b.at(tile_.col, depth), own_.col, own_.cols, problem_.b.conjugate),
            depths);
      }
      Team::sync();
      depth += depths;
      count -= depths;
    }
  }

  GBIO_DEVICE void write(const Blend& blend) const {
    const Matrix& c = tiled_.job.c;
    if constexpr (kSize <= 8) {
      // Rows of a multiple of 64 bytes would share their banks, and need no run if they fill
      // sectors.
      const auto address = reinterpret_cast<std::uintptr_t>(c.first);
      const bool fills_sectors = tile_.cols * kSize % 64 == 0 && address % 32 == 0;
      if (problem_.part == level3::Part::all && c.col_step == 1 && c.row_step == tile_.cols &&
          !fills_sectors && (!kIsComplex<T> || address % kSize == 0)) {
        return write_run(blend);
      }
    }
    for_each_strip([&](int row, int col, int rows, int sums) {
      T* first = c.at<T>(tile_.row + row, tile_.col + col);
      const std::int64_t step = c.row_step;
      const int diagonal = tile_.col + col - tile_.row - row;
      const int begin = problem_.part == level3::Part::lower ? diagonal : 0;
      const int end = problem_.part == level3::Part::upper ? min(diagonal + 1, rows) : rows;
      T values[kStrip] = {};
      if (blend.needs_old()) {
#pragma unroll
        for (int r = 0; r < kStrip; ++r) {
          if (r >= begin && r < end) values[r] = first[r * step];
        }
#pragma unroll
        for (int r = 0; r < kStrip; ++r) {
          level3::update_element(blend, values[r], in_strip(sums, r),
                                 problem_.is_hermitian && r == diagonal);
        }
      } else {
#pragma unroll
        for (int r = 0; r < kStrip; ++r) {
          level3::update_element(Blend{blend.alpha, {}}, values[r], in_strip(sums, r),
                                 problem_.is_hermitian && r == diagonal);
        }
      }
#pragma unroll
      for (int r = 0; r < kStrip; ++r) {
        if (r >= begin && r < end) first[r * step] = values[r];
      }
    });
  }

  // Leaves the bare sums in `part`, row after row.
  GBIO_DEVICE void write_part(W* part) const {
    for_each_strip([&](int row, int col, int rows, int sums) {
#pragma unroll 1
      for (int r = 0; r < rows; ++r) part[(row + r) * tile_.cols + col] = in_strip(sums, r);
    });
  }

 private:
  GBIO_DEVICE WarpSlice own_slice(const SliceLayout& layout, int outer, int outers,
                                  bool conjugate) const {
    return {memory_ + layout.offset + outer * layout.outer_step, layout.outer_step,
            layout.depth_step, outers, conjugate};
  }

  // For a tile that is one run of elements in global memory.
  GBIO_DEVICE void write_run(const Blend& blend) const {
    T* corner = tiled_.job.c.at<T>(tile_.row, tile_.col);
    const int first = memory_ + phase_of(corner), pitch = tile_.cols * kSize;
    const int own = first + (own_.row + Sums::row(0)) * pitch + (own_.col + Sums::col(0)) * kSize;
    const int cols_left = own_.cols - Sums::col(0);
    const auto update = [&](const auto& result) {
#pragma unroll
      for (int r = 0; r < 8; ++r) {
        if (r % 2 == 0 && r / 2 * kStrip >= own_.rows) break;
        T* line = at_shared_address<T>(own + (r / 2 * kStrip + r % 2) * pitch);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (8 * i < cols_left) line[8 * i] = result(sums_.at(r, i), line[8 * i]);
        }
      }
    };
    if (blend.needs_old()) {
      start_run_load<T, Team::kThreads>(
          {reinterpret_cast<std::uintptr_t>(corner), pitch, first, pitch, tile_.rows, pitch});
      finish_wide_copies();
      Team::sync();
      update([&](W sum, const T& old) { return blend(sum, old); });
    } else {
      update([&](W sum, const T&) { return blend(sum); });
    }
    Team::sync();
    store_run<T, Team>(corner, first, tile_.rows * tile_.cols);
    Team::sync();
  }

  static GBIO_DEVICE W in_strip(int sums, int row) {
    return at_shared_address<W>(sums)[row * kStripPitch];
  }

  // Calls body(row, col, rows, sums) for this lane's column of each strip of the warp's part.
  template <class Body>
  GBIO_DEVICE void for_each_strip(const Body& body) const {
    constexpr int kWide = sizeof(W);
    const int strip = memory_ + Team::thread() / warp::kLanes * kStrip * kStripPitch * kWide;
#pragma unroll 1
    for (int row = 0; row < own_.rows; row += kStrip) {
      const auto spill = [&](int r) {
        W* own = at_shared_address<W>(strip + (Sums::row(0) * kStripPitch + Sums::col(0)) * kWide);
#pragma unroll
        for (int n = 0; n < 8; ++n)
          own[n / 4 * kStripPitch + n % 4 * 8] = sums_.at(r + n / 4, n % 4);
      };
      row == 0 ? spill(0) : row == kStrip ? spill(2) : row == 2 * kStrip ? spill(4) : spill(6);
      warp::sync();
      if (warp::lane() < own_.cols) {
        body(own_.row + row, own_.col + warp::lane(), min(kStrip, own_.rows - row),
             strip + warp::lane() * kWide);
      }
      warp::sync();
    }
    Team::sync();
  }

  const Problem& problem_;
  const TiledJob& tiled_;
  Rectangle tile_;
  Rectangle own_;  // This warp's part, from the corner of the tile.
  int memory_;
  Sums sums_;
};

}  // namespace gbio::detail::ragged
