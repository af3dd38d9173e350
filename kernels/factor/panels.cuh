// The steps that LU and Cholesky share at middle orders, where a block has one real matrix.
//
// Work split: the matrix advances by *wide panels* of eight columns. A lane holds up to four rows
//   of a panel in registers, as its slots, and the warps share out the columns beyond it. A block
//   of many warps *looks ahead*: it updates the next panel first, and factors that while the other
//   columns are updated.
// Memory: the tile is row-major, and moves in *units* of 16 bytes. The right-hand sides are joined
//   to it, so the factorisation also does the forward substitution.
// Invariants: the last unit of a row may end in padding, on which no result depends.
#pragma once

#include "kernels/factor/kernels.cuh"

namespace gbio::detail::factor {

constexpr int kWidePanel = 8;
constexpr int kMostSlots = kMostPanelRows / warp::kLanes;

// Calls body(the count of slots that `rows` take, as a type).
template <int kSlots = 1, class Body>
GBIO_DEVICE void with_slots(int rows, const Body& body) {
  if constexpr (kSlots < kMostSlots) {
    if (rows > kSlots * warp::kLanes) return with_slots<kSlots + 1>(rows, body);
  }
  body(std::integral_constant<int, kSlots>{});
}

// Some adjacent warps of the block, and which of them this is.
struct Warps {
  int index, count;

  // The shuffle tells the compiler that the lanes agree. Otherwise it compiles all that depends on
  // the index a second time, for lanes that have parted.
  GBIO_DEVICE static Warps of_block() {
    return {warp::from(static_cast<int>(threadIdx.x) / warp::kLanes, 0),
            static_cast<int>(blockDim.x) / warp::kLanes};
  }

  // All but the first `busy`, unless that leaves none. The others get a negative index.
  GBIO_DEVICE Warps after(int busy) const {
    return busy < count ? Warps{index - busy, count - busy} : *this;
  }
};

template <class T>
struct PanelTile : Tile<T> {
  static constexpr int kUnit = kWideBytes / sizeof(T);
  struct alignas(kWideBytes) Unit : Pack<T, kUnit> {};
  using PanelRow = T[kWidePanel];

  GBIO_DEVICE Unit unit(int row, int col) const {
    return *reinterpret_cast<const Unit*>(&(*this)(row, col));
  }
  GBIO_DEVICE void set_unit(int row, int col, const Unit& unit) const {
    *reinterpret_cast<Unit*>(&(*this)(row, col)) = unit;
  }

  // A row of the panel at column k, of which only the units with some of `width` columns exist.
  GBIO_DEVICE void read(int row, int k, int width, PanelRow& to) const {
#pragma unroll
    for (int c = 0; c < kWidePanel; c += kUnit) {
      const Unit part = c < width ? unit(row, k + c) : Unit{};
#pragma unroll
      for (int i = 0; i < kUnit; ++i) to[c + i] = part[i];
    }
  }
  GBIO_DEVICE void write(int row, int k, int width, const PanelRow& from) const {
#pragma unroll
    for (int c = 0; c < kWidePanel; c += kUnit) {
      Unit part;
#pragma unroll
      for (int i = 0; i < kUnit; ++i) part[i] = from[c + i];
      if (c < width) set_unit(row, k + c, part);
    }
  }

  // Subtracts the product of the panel at column k and the rows beside it from the columns from
  // `first` to `end` below those rows. If kSymmetric, they are the panel's transpose, and the lower
  // half suffices.
  template <bool kSymmetric>
  GBIO_DEVICE void update(const Warps& warps, int k, int first, int end) const {
    const int top = k + kWidePanel;
    if (warps.index < 0 || k < 0 || top >= this->rows) return;
    end = min(end, this->cols);
#pragma unroll 1
    for (int col = first + warps.index * kUnit; col < end;) {
      with_slots(this->rows - (kSymmetric ? col : top), [&](auto slots) {
        const int last = kSymmetric ? min(end, this->rows - (slots - 1) * warp::kLanes) : end;
        col = update_columns<kSymmetric, slots>(k, col, last, warps.count * kUnit);
      });
    }
  }

 private:
  // The slots count from the last row up, so that a triangle needs fewer of them further right.
  // Returns the warp's first column from `end` on.
  template <bool kSymmetric, int kSlots>
  GBIO_DEVICE int update_columns(int k, int col, int end, int step) const {
    const auto row_of = [&](int s) { return this->rows - 1 - s * warp::kLanes - warp::lane(); };
    const auto has = [&](int s) { return s + 1 < kSlots || row_of(s) >= k + kWidePanel; };
    PanelRow left[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) read(max(row_of(s), k + kWidePanel), k, kWidePanel, left[s]);
#pragma unroll 1
    for (; col < end; col += step) {
      PanelRow above[kUnit];
      read_above<kSymmetric>(k, col, above);
      Unit sums[kSlots];
#pragma unroll
      for (int s = 0; s < kSlots; ++s) sums[s] = has(s) ? unit(row_of(s), col) : Unit{};
#pragma unroll
      for (int c = 0; c < kWidePanel; ++c) {
#pragma unroll
        for (int s = 0; s < kSlots; ++s) {
#pragma unroll
          for (int i = 0; i < kUnit; ++i) sums[s][i] -= left[s][c] * above[i][c];
        }
      }
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (has(s)) set_unit(row_of(s), col, sums[s]);
      }
    }
    return col;
  }

  // The columns of a unit, in the rows beside the panel.
  template <bool kSymmetric>
  GBIO_DEVICE void read_above(int k, int col, PanelRow (&to)[kUnit]) const {
    if constexpr (kSymmetric) {
#pragma unroll
      for (int i = 0; i < kUnit; ++i) read(min(col + i, this->rows - 1), k, kWidePanel, to[i]);
    } else {
#pragma unroll
      for (int c = 0; c < kWidePanel; ++c) {
        const Unit part = unit(k + c, col);
#pragma unroll
        for (int i = 0; i < kUnit; ++i) to[i][c] = part[i];
      }
    }
  }
};

// Replaces b with the solution of an upper triangular system. A warp takes a column at a time.
template <class T>
GBIO_DEVICE void substitute_back(const Warps& warps, const Tile<T>& upper, const Tile<T>& b) {
  const int last = b.rows - 1;
#pragma unroll 1
  for (int col = warps.index; col < b.cols; col += warps.count) {
    const auto row_of = [&](int s) { return min(s * warp::kLanes + warp::lane(), last); };
    T x[kMostSlots];
#pragma unroll
    for (int s = 0; s < kMostSlots; ++s) x[s] = b(row_of(s), col);
    warp::sync();
#pragma unroll
    for (int s = kMostSlots - 1; s >= 0; --s) {
      const int first = s * warp::kLanes;
      if (first > last) continue;
      const Reciprocal<T> diagonal{upper(row_of(s), row_of(s))};
#pragma unroll 4
      for (int k = min(first + warp::kLanes - 1, last); k >= first; --k) {
        const T beside = upper(row_of(s), k);
        const T known = warp::from(diagonal.times(x[s]), k - first);
        if (first + warp::lane() < k) x[s] -= beside * known;
#pragma unroll
        for (int t = 0; t < s; ++t) x[t] -= upper(row_of(t), k) * known;
      }
      if (first + warp::lane() <= last) b(row_of(s), col) = diagonal.times(x[s]);
    }
  }
}

}  // namespace gbio::detail::factor
