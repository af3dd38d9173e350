// LU with partial pivoting in the registers of a block; see middle.cuh.
//
// Work split: a warp has whole columns. So it finds a pivot alone, and gets its part of the pivot's
//   row by shuffles.
// Invariants: as in small_lu.cu, rows never move. Each knows the *place* that the exchanges have
//   given it, and is written there at the end. Rows past the order have place -1.
#include "kernels/factor/lu.hpp"
#include "kernels/factor/middle.cuh"

namespace gbio::detail::factor {
namespace {

template <class T, int kIndex>
using LuSquare =
    MiddleSquare<Method::lu, T, kMiddleLuShapes[kIndex].order, kMiddleLuShapes[kIndex].team>;

template <class T, int kIndex>
class MiddleLu : public LuSquare<T, kIndex> {
  using Square = LuSquare<T, kIndex>;
  using Square::kOrder, Square::kSlots, Square::kWarps;
  using typename Square::Post;
  static constexpr int kPhases = kOrder / kWarps;

 public:
  static constexpr int kShapes = kMiddleLuShapes.size();
  static constexpr int kNumbers = kSlots * kPhases;
  template <class>
  using Item = std::int32_t;

  // It neither inverts nor solves transposed systems.
  GBIO_DEVICE static int run(Team& team, const Job& job,
                             const Entry<Tile, T, std::int32_t>& entry) {
    int info = 0;
    if (job.steps.factor) {
      MiddleLu columns{entry.a};
      columns.factor(entry.list, job.offset + 1);
      columns.write_back(entry.b);
      info = Square::first_on_diagonal(entry.a, [](T pivot) { return pivot == 0; });
    } else {
      permute(team, entry.list, entry.b, true);
    }
    if (job.steps.solve) Square::solve(entry.a, entry.b);
    return info;
  }

 private:
  // A row's tag has its place, then its number, and then the sign of its element in the column.
  // Of equal magnitudes, the least tag is then the one that LAPACK takes.
  GBIO_DEVICE static int tag_of(int place, int row, bool is_negative) {
    return place * 256 + row * 2 + (is_negative ? 1 : 0);
  }
  GBIO_DEVICE static int place_in(int tag) { return tag >> 8; }
  GBIO_DEVICE static int row_in(int tag) { return (tag >> 1) & 127; }

  GBIO_DEVICE explicit MiddleLu(const Tile<T>& a) : a_(a), skipped_(kOrder - a.rows) {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const int row = Square::row_of(s);
      places_[s] = row < a.rows ? row : -1;
#pragma unroll
      for (int t = 0; t < kPhases; ++t) own_[s][t] = a(min(row, a.rows - 1), max(column_of(t), 0));
    }
  }

  GBIO_DEVICE int column_of(int phase) const {
    return phase * kWarps + Square::own_warp() - skipped_;
  }

  GBIO_DEVICE void factor(const Tile<std::int32_t>& pivots, int base) {
    int k = 0;
#pragma unroll
    for (int phase = 0; phase < kPhases; ++phase) {
#pragma unroll 1
      for (; k < (phase + 1) * kWarps - skipped_; ++k) {
        Post& post = Square::post_of(k);
        if (column_of(phase) == k) {
          const int tag = finish_column(phase, k, post);
          if (warp::lane() == 0) pivots.first[k] = base + place_in(tag);
        }
        __syncthreads();
        update(phase, k, post);
      }
    }
  }

  // Posts the multipliers of column k and the tag of its pivot, which it also returns.
  GBIO_DEVICE int finish_column(int phase, int k, Post& post) {
    Candidate<Key<T>> best;
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const T element = own_[s][phase];
      const Candidate<Key<T>> row{places_[s] >= k ? key_of(element) : -1,
                                  tag_of(places_[s], Square::row_of(s), element < 0)};
      if (s == 0 || row.beats(best)) best = row;
    }
    const auto [magnitude, tag] = Team::best_of_warp(best);
    const auto reciprocal = Reciprocal<T>::for_column(bit_cast<T>(magnitude));
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const bool is_below = places_[s] >= k && places_[s] != place_in(tag);
      const T ratio = reciprocal.times(own_[s][phase]);
      if (is_below) own_[s][phase] = tag % 2 == 0 ? ratio : -ratio;
      post.column[Square::row_of(s)] = is_below ? own_[s][phase] : 0;
    }
    if (warp::lane() == 0) post.pivot = tag;
    return tag;
  }

  GBIO_DEVICE void update(int phase, int k, const Post& post) {
    const int tag = post.pivot;
    T multipliers[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      multipliers[s] = post.column[Square::row_of(s)];
      places_[s] = places_[s] == place_in(tag) ? k : places_[s] == k ? place_in(tag) : places_[s];
    }
    T above[kPhases];
    fetch_row<0>(row_in(tag), phase, above);
    if (column_of(phase) <= k) above[phase] = 0;
#pragma unroll
    for (int t = 0; t < kPhases; ++t) {
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (t >= phase) own_[s][t] -= multipliers[s] * above[t];
      }
    }
  }

  // The whole block takes the same branch, which is cheaper than choosing a slot for each element.
  template <int kSlot>
  GBIO_DEVICE void fetch_row(int row, int phase, T (&elements)[kPhases]) const {
    if constexpr (kSlot + 1 < kSlots) {
      if (row >= (kSlot + 1) * warp::kLanes) return fetch_row<kSlot + 1>(row, phase, elements);
    }
#pragma unroll
    for (int t = 0; t < kPhases; ++t) {
      if (t >= phase) elements[t] = warp::from(own_[kSlot][t], row);
    }
  }

  // Moves the rows of b to their places too.
  GBIO_DEVICE void write_back(const Tile<T>& b) const {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
#pragma unroll
      for (int t = 0; t < kPhases; ++t) {
        if (places_[s] >= 0 && column_of(t) >= 0) a_(places_[s], column_of(t)) = own_[s][t];
      }
    }
#pragma unroll 1
    for (int col = Square::own_warp(); col < b.cols; col += kWarps) {
      T side[kSlots];
#pragma unroll
      for (int s = 0; s < kSlots; ++s) side[s] = b(min(Square::row_of(s), b.rows - 1), col);
      warp::sync();
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (places_[s] >= 0) b(places_[s], col) = side[s];
      }
    }
    __syncthreads();
  }

  const Tile<T>& a_;
  const int skipped_;
  T own_[kSlots][kPhases];
  int places_[kSlots];
};

}  // namespace

Kernel<TeamArgs> middle_lu_kernel(NumberType type, int index) {
  return register_kernel<MiddleLu>(type, index);
}

}  // namespace gbio::detail::factor
