// Writing the 16 rows of results that a warp of the kernel for Hopper holds.
//
// Memory: the rows pass through shared memory in *slabs* of 128 bytes each, so that adjacent lanes
//   move adjacent bytes. Aligned 16-bit results move as chunks, but for the 16 x 16 of them that
//   the diagonal crosses. All other results pass as float sums, and move by elements.
#pragma once

#include "kernels/matmul/result.cuh"
#include "kernels/matmul/warpgroup.cuh"

namespace gbio::detail::level3 {

// All that the warps which multiply need to know of a tile.
struct alignas(16) TileOrder {
  void* first;     // Its first result.
  int rows, cols;  // No rows means that no more tiles come.
  int diagonal;    // The column in which the diagonal of c meets its first row.
  int depths;      // 0 if alpha is.
  float alpha, beta;
};

template <class T>
class WarpRows {
 public:
  static constexpr int kRows = 16, kRowBytes = 128;

  // `slabs` is the address of those of all warps, and is aligned to kRowBytes.
  GBIO_DEVICE WarpRows(const TiledArgs<T>& args, const TileOrder& tile, int first_row, int slabs)
      : product_(args.product),
        first_(static_cast<char*>(tile.first) +
               first_row * product_.c.ld * (product_.keeps_wide ? 4 : 2)),
        rows_(tile.rows - first_row),
        diagonal_(tile.diagonal + first_row),
        begin_(product_.part == Part::upper ? max(diagonal_, 0) : 0),
        end_(rows_ <= 0                     ? 0
             : product_.part == Part::lower ? min(diagonal_ + kRows, tile.cols)
                                            : tile.cols),
        slab_(slabs + first_row * kRowBytes),
        in_chunks_(args.tiling.c_aligned && !product_.keeps_wide && tile.cols % kPerChunk == 0),
        blend_{tile.alpha, tile.beta} {}

  // Starts to bring the first slab of old results, and the others into the L2 cache.
  GBIO_DEVICE void start_load() const {
    if (!blend_.needs_old() || !in_chunks_ || begin_ >= end_) return;
    const int left = begin_ & -kChunkCols, row = warp::lane() % kRows;
    start_load_of_slab(left);
#pragma unroll 1
    for (int col = left + kChunkCols + warp::lane() / kRows * 32; col < end_ && row < rows_;
         col += 64)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(global<T>(row, col)));
  }

  template <class Sums>
  GBIO_DEVICE void update(const Sums& sums) const {
    if (in_chunks_) {
      return for_each_slab<Sums, kChunkCols>([&](int left) { blend_into_slab(sums, left); },
                                             [&](int left) { store_slab(left); });
    }
    for_each_slab<Sums, kRowBytes / 4>([&](int left) { copy_into_slab(sums, left); },
                                       [&](int left) {
                                         product_.keeps_wide ? update_elements<float>(left)
                                                             : update_elements<T>(left);
                                       });
  }

 private:
  static constexpr int kPerChunk = 8, kChunkCols = kRowBytes / 2;

  // Only the step that fills a slab from registers is compiled for each.
  template <class Sums, int kCols, class Fill, class Drain>
  GBIO_DEVICE void for_each_slab(const Fill& fill, const Drain& drain) const {
    if (begin_ >= end_) return;
#pragma unroll 1
    for (int left = begin_ & -kCols; left < end_; left += kCols) {
#pragma unroll
      for (int known = 0; known < 4 * Sums::kCols; known += kCols) {
        if (4 * Sums::kCols == kCols || known == left) fill(known);
      }
      warp::sync();
      drain(left);
      warp::sync();
    }
  }

  template <class Out>
  GBIO_DEVICE Out* global(int row, int col) const {
    __builtin_assume(__isGlobal(first_));
    return reinterpret_cast<Out*>(first_) + (row * product_.c.ld + col);
  }

  // The rows trade the parts that a warp accesses at once, which avoids conflicts in the banks.
  template <class Element>
  static GBIO_DEVICE int turned(int row, int col) {
    constexpr int kSize = sizeof(Element);
    return col * kSize ^ (row * 8 * kSize & (kRowBytes - 1));
  }
  // A known step `down` or `across` costs one instruction. It shares no bit with `row` or `col`.
  template <class Element>
  GBIO_DEVICE Element* shared(int row, int col, int down = 0, int across = 0) const {
    const int corner = slab_ + row * kRowBytes + turned<Element>(row, col);
    return at_shared_address<Element>((corner ^ turned<Element>(down, across)) + down * kRowBytes);
  }

  // Calls move(global, shared) for this lane's chunks of a slab, if `is_wanted`.
  template <class Move>
  GBIO_DEVICE void for_each_chunk(int left, bool is_wanted, const Move& move) const {
    const int row = warp::lane() / 8, col = warp::lane() % 8 * kPerChunk;
    const int rows = is_wanted && left + col >= begin_ && left + col < end_ ? rows_ - row : 0;
    T* place = global<T>(row, left + col);
#pragma unroll
    for (int down = 0; down < kRows; down += 4, place += 4 * product_.c.ld) {
      if (down < rows) move(place, shared<T>(row, col, down));
    }
  }

  // Some chunks hold elements of the other triangle, whose results are dropped.
  GBIO_DEVICE void start_load_of_slab(int left) const {
    for_each_chunk(left, true, [](const T* from, T* to) { start_wide_copy(to, from); });
  }

  // The slab holds the old results, if they are needed.
  template <class Sums>
  GBIO_DEVICE void blend_into_slab(const Sums& sums, int left) const {
    // This keeps the compiler from forming the products of all slabs ahead, in registers it lacks.
    float alpha = blend_.alpha;
    asm volatile("" : "+f"(alpha));
    if (blend_.needs_old()) {
      finish_wide_copies();
      warp::sync();
    }
#pragma unroll
    for (int col = 0; col < kChunkCols; col += 2 * kPerChunk) {
      const T* line = shared<T>(warp::lane() % kRows, warp::lane() / kRows * kPerChunk, 0, col);
      float pairs[4][2];
      std::uint32_t words[4];
#pragma unroll
      for (int i = 0; i < 8; ++i)
        pairs[i / 2][i % 2] = alpha * sums.sum(i / 2 % 2, (left + col) / 4 + i / 4 * 2 + i % 2);
      if (blend_.needs_old()) {
        load_blocks(words, line);
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          const auto old = bit_cast<Pack<T, 2>>(words[i / 2]);
          pairs[i / 2][i % 2] = blend_.plus_old(pairs[i / 2][i % 2], old[i % 2]);
        }
      }
#pragma unroll
      for (int w = 0; w < 4; ++w) words[w] = bit_cast<std::uint32_t>(narrow_pack<T, 2>(pairs[w]));
      store_blocks(line, words);
    }
  }

  GBIO_DEVICE void store_slab(int left) const {
    const int crossed = product_.part == Part::all ? -kRows : diagonal_ - left;
    for_each_chunk(left, (warp::lane() % 8 * kPerChunk & -kRows) != crossed,
                   [](T* to, const T* from) { copy_now<kChunkBytes>(to, from); });
    if (crossed >= 0 && crossed < kChunkCols) store_crossed(crossed);
    if (!blend_.needs_old() || left + kChunkCols >= end_) return;
    warp::sync();
    start_load_of_slab(left + kChunkCols);
  }

  // By elements, so that each row reaches the cache in one write. It begins at column `crossed` of
  // the slab.
  GBIO_DEVICE void store_crossed(int crossed) const {
    const int row = warp::lane() / kRows, col = warp::lane() % kRows;
    const int top = product_.part == Part::lower ? col - row : 0;
    const int bottom = diagonal_ + col >= end_
                           ? 0
                           : min(rows_, product_.part == Part::lower ? kRows : col + 1) - row;
    T* place = global<T>(row, diagonal_ + col);
#pragma unroll
    for (int down = 0; down < kRows; down += 2, place += 2 * product_.c.ld) {
      const T value = *shared<T>(row, crossed + col, down);
      if (down >= top && down < bottom) *place = value;
    }
  }

  template <class Sums>
  GBIO_DEVICE void copy_into_slab(const Sums& sums, int left) const {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int j = left / 4 + i / 2 * 2;
      store_pack(shared<float>(warp::lane() / 4, warp::lane() % 4 * 2, i % 2 * 8, i / 2 * 8),
                 Pack<float, 2>{sums.sum(i % 2, j), sums.sum(i % 2, j + 1)});
    }
  }

  // A lane takes a column, and loads a few old results before it stores the first.
  template <class Out>
  GBIO_DEVICE void update_elements(int left) const {
    constexpr int kAhead = 4;
    const Blend<Out> blend{blend_.alpha, blend_.beta};
    const int col = left + warp::lane();
    const int top = product_.part == Part::lower ? col - diagonal_ : 0;
    const int bottom = col >= end_                    ? 0
                       : product_.part == Part::upper ? min(rows_, col - diagonal_ + 1)
                                                      : rows_;
#pragma unroll 1
    for (int row = 0; row < min(rows_, kRows); row += kAhead) {
      const auto for_each_row = [&](const auto& body) {
        Out* place = global<Out>(row, col);
#pragma unroll
        for (int i = 0; i < kAhead; ++i, place += product_.c.ld) {
          if (row + i >= top && row + i < bottom) body(i, *place);
        }
      };
      const auto sum = [&](int i) { return *shared<float>(row, warp::lane(), i); };
      if (blend.needs_old()) {
        Out old[kAhead] = {};
        for_each_row([&](int i, const Out& c) { old[i] = c; });
        for_each_row([&](int i, Out& c) { c = blend(sum(i), old[i]); });
      } else {
        for_each_row([&](int i, Out& c) { c = blend(sum(i)); });
      }
    }
  }

  const Product& product_;
  char* first_;
  int rows_;  // From its first to the end of the tile.
  int diagonal_;
  int begin_, end_;  // The columns of which some row has a result.
  int slab_;
  bool in_chunks_;
  Blend<T> blend_;
};

}  // namespace gbio::detail::level3
