// Turning sums into elements of the result.
#pragma once

#include "kernels/common/pack.cuh"
#include "kernels/matmul/copy.cuh"

namespace gbio::detail::level3 {

// Two 16-bit numbers are rounded by one instruction where the GPU has it.
template <class T, int kCount>
GBIO_DEVICE Pack<T, kCount> narrow_pack(const Wide<T>* values) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == 2 && kCount > 1) {
    Pack<std::uint32_t, kCount / 2> pairs;
#pragma unroll
    for (int i = 0; i < kCount; i += 2) {
      if constexpr (std::is_same_v<T, half>) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;"
            : "=r"(pairs[i / 2])
            : "f"(values[i + 1]), "f"(values[i]));
      } else {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
            : "=r"(pairs[i / 2])
            : "f"(values[i + 1]), "f"(values[i]));
      }
    }
    return bit_cast<Pack<T, kCount>>(pairs);
  } else
#endif
  {
    Pack<T, kCount> pack;
#pragma unroll
    for (int i = 0; i < kCount; ++i) pack[i] = narrow<T>(values[i]);
    return pack;
  }
}

// Updates kCount adjacent elements, whose address is a multiple of their size, in one access.
template <int kCount, class T>
GBIO_DEVICE void update_pack(T* c, const Wide<T>* sums, const Blend<T>& blend) {
  Pack<T, kCount> pack;
  if (blend.needs_old()) {
    pack = load_pack<kCount>(c);
#pragma unroll
    for (int i = 0; i < kCount; ++i) pack[i] = blend(sums[i], pack[i]);
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i) pack[i] = blend(sums[i]);
  }
  store_pack(c, pack);
}

// Updates a worker's share of a result in shared memory, in packs of kCount. for_each_pack(body)
// must call body(address, sums) for each of them. The steps are those of Blend, but each is taken
// for all sums at once, so the usual scalars cost a branch apiece.
template <int kCount, class T, int kRows, int kCols, class ForEachPack>
GBIO_DEVICE void update_share(Wide<T> (&sums)[kRows][kCols], const Blend<T>& blend,
                              const ForEachPack& for_each_pack) {
  if (!blend.keeps_sum()) {
#pragma unroll
    for (int i = 0; i < kRows * kCols; ++i) {
      Wide<T>& sum = sums[i / kCols][i % kCols];
      sum = blend.alpha * (blend.needs_sum() ? sum : Wide<T>{});
    }
  }
  if (blend.needs_old()) {
    for_each_pack([&](const T* c, Wide<T>* values) {
      const Pack<T, kCount> old = load_pack<kCount>(c);
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] = blend.plus_old(values[i], old[i]);
    });
  }
  for_each_pack([](T* c, const Wide<T>* values) { store_pack(c, narrow_pack<T, kCount>(values)); });
}

// Calls body with two inputs' along_depth as compile-time constants.
template <class Body>
GBIO_DEVICE void with_directions(bool a_along_depth, bool b_along_depth, const Body& body) {
  const auto with_a = [&](auto a) {
    b_along_depth ? body(a, std::true_type{}) : body(a, std::false_type{});
  };
  a_along_depth ? with_a(std::true_type{}) : with_a(std::false_type{});
}

// What `part` has of the tile that starts at (row, col). The tile touches it, so only one side can
// be far from the diagonal.
GBIO_DEVICE Band band_of(Part part, std::int64_t row, std::int64_t col) {
  Band band;
  if (part == Part::lower) band.end = Unit::up_to(Band::kFar, row - col + 1);
  if (part == Part::upper) band.begin = -Unit::up_to(Band::kFar, col - row);
  return band;
}

// One large tile of one entry's result, in global memory.
template <class T>
class ResultTile {
 public:
  // Units count down bands of kBand tiles, so that blocks that run together share both operands.
  GBIO_DEVICE ResultTile(const TiledArgs<T>& args, std::int64_t unit, int piece)
      : piece(piece), args_(args) {
    constexpr int kBand = 8;
    const Split& split = args.tiling.split;
    entry = unit / (split.row_tiles * split.col_tiles);
    unit -= entry * split.row_tiles * split.col_tiles;
    const std::int64_t band_start = unit / (kBand * split.col_tiles) * kBand;
    const int band_rows = Unit::up_to(kBand, split.row_tiles - band_start);
    unit -= band_start * split.col_tiles;
    row = (band_start + unit % band_rows) * split.rows;
    col = unit / band_rows * split.cols;
    rows = Unit::up_to(split.rows, args.product.m - row);
    cols = Unit::up_to(split.cols, args.product.n - col);
  }

  GBIO_DEVICE bool is_wanted() const { return args_.product.touches(row, col, rows, cols); }

  // Whether all of a full tile is written, and its lines are aligned.
  GBIO_DEVICE bool is_plain() const {
    const Product& product = args_.product;
    return args_.tiling.c_aligned && rows == args_.tiling.split.rows &&
           cols == args_.tiling.split.cols && product.touches(row, col + cols - 1) &&
           product.touches(row + rows - 1, col);
  }

  GBIO_DEVICE Blend<T> blend() const {
    return {args_.scalars.alpha[entry], args_.scalars.beta[entry]};
  }

  template <class Out = T>
  GBIO_DEVICE Out* at(int i, int j) const {
    return args_.product.c.template at<Out>(entry, row + i, col + j) +
           piece * args_.product.pieces.c_stride;
  }

  // The depths that the tile sums over.
  GBIO_DEVICE std::int64_t first_depth() const { return piece * args_.product.k; }
  GBIO_DEVICE std::int64_t depths() const { return args_.product.depth_of(piece); }

  GBIO_DEVICE std::int64_t ld() const { return args_.product.c.ld; }

  // Updates a thread's share of a tile that is not plain: sum(i, j) belongs to (row(i), col(j)),
  // and each kPack columns are adjacent.
  template <class Share, class Out>
  GBIO_DEVICE void update_checked(const Share& share, const Blend<Out>& blend) const {
#pragma unroll
    for (int i = 0; i < Share::kRows; ++i) {
      const Columns wanted = columns_of(Share::row(i));
      Out* line = at<Out>(Share::row(i), 0);
#pragma unroll
      for (int j = 0; j < Share::kCols; j += Share::kPack) {
        Pack<Wide<T>, Share::kPack> sums;
#pragma unroll
        for (int e = 0; e < Share::kPack; ++e) sums[e] = share.sum(i, j + e);
        update_within(wanted, line, Share::col(j), sums, blend);
      }
    }
  }

  struct Columns {
    int begin, end;
  };

  // Those of row i that are written.
  GBIO_DEVICE Columns columns_of(int i) const {
    const Band band = band_of(args_.product.part, row, col);
    return {max(0, i + band.begin), i < rows ? min(cols, i + band.end) : 0};
  }

  std::int64_t entry, row, col;
  int rows, cols, piece;

 private:
  template <int kCount, class Out>
  GBIO_DEVICE void update_within(Columns wanted, Out* line, int j, Pack<Wide<T>, kCount> sums,
                                 const Blend<Out>& blend) const {
    if (j + kCount <= wanted.begin || j >= wanted.end) return;
    if (args_.tiling.c_aligned && j >= wanted.begin && j + kCount <= wanted.end) {
      return update_pack<kCount>(line + j, sums.items, blend);
    }
    // The sums pass through the first place, so that this loop is compiled once, without indexing.
#pragma unroll 1
    for (const int end = min(j + kCount, wanted.end); j < end; ++j) {
      if (j >= wanted.begin) update_pack<1>(line + j, sums.items, blend);
#pragma unroll
      for (int e = 1; e < kCount; ++e) sums[e - 1] = sums[e];
    }
  }

  const TiledArgs<T>& args_;
};

}  // namespace gbio::detail::level3
