// LU with partial pivoting in registers; see small.cuh.
//
// Rows never move between lanes. Each keeps track of the place that the exchanges have given it,
// and is written there at the end.
//
// A matrix below the kernel's order takes the last columns and places. It then skips the first
// steps, which are the longest, and does no more arithmetic than its own order needs.
#include "kernels/factor/lu.hpp"
#include "kernels/factor/small.cuh"

namespace gbio::detail::factor {
namespace {

template <class T, int kIndex>
class SmallLu : public SmallSquare<Method::lu, T, kIndex> {
  using Square = SmallSquare<Method::lu, T, kIndex>;
  using Square::kOrder, Square::kSlots;

 public:
  using Square::kTeam;
  static constexpr int kNumbers = kSlots * kOrder - (sizeof(T) == 8 ? 8 : 0);
  template <class>
  using Item = std::int32_t;

  // It neither inverts nor solves transposed systems.
  GBIO_DEVICE static int run(Team& team, const Job& job,
                             const Entry<Tile, T, std::int32_t>& entry) {
    int info = 0;
    if (job.steps.factor) {
      SmallLu rows{team, entry.a};
      rows.factor(entry.list, job.offset + 1);
      rows.write_back(entry.b);
      info = rows.first_zero();
    } else {
      permute(team, entry.list, entry.b, true);
    }
    if (job.steps.solve) Square::solve(team, entry.a, entry.b);
    return info;
  }

 private:
  // A tag is a row's place times 32, plus its lane. Rows past the order have a negative one.
  static constexpr int kPlaceShift = 5;
  static constexpr int kPlace = 1 << kPlaceShift;
  static constexpr int kNoTag = std::numeric_limits<int>::max();

  GBIO_DEVICE SmallLu(const Team& team, const Tile<T>& a)
      : team_(team), a_(a), lane_(warp::lane()), skipped_(kOrder - a.rows) {
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      is_open_[s] = Square::has_slot(team, a, s);
      tags_[s] = is_open_[s] ? (skipped_ + s * kTeam + team.rank) * kPlace + lane_ : -1;
      const TileRow<T> row{a, Square::row_of(team, a, s), skipped_};
#pragma unroll
      for (int j = 0; j < kOrder; ++j) rows_[s][j] = has_column(j) ? row[j] : 0;
    }
  }

  GBIO_DEVICE bool has_column(int j) const { return Square::has(a_, kOrder - 1 - j); }
  GBIO_DEVICE int row_at(int tag) const { return (tag >> kPlaceShift) - skipped_; }

  GBIO_DEVICE void factor(const Tile<std::int32_t>& pivots, int base) {
    // The last row needs no search.
#pragma unroll
    for (int k = 0; k + 1 < kOrder; ++k) {
      // In long code without a branch, the compiler puts off updates until it runs out of
      // predicates. So the larger kernels test even the steps that every matrix takes.
      if (kOrder > 16 ? k < skipped_ : !has_column(k)) continue;
      const int tag = find_pivot(k);
      if (team_.rank == 0) pivots.first[k - skipped_] = base + row_at(tag);
      eliminate(k, tag);
    }
    if (team_.rank == 0) pivots.first[a_.rows - 1] = base + a_.rows - 1;
  }

  // The tag of the first open row with the largest element in column k, or with a NaN.
  GBIO_DEVICE int find_pivot(int k) const {
    if constexpr (kTeam == warp::kLanes) {
      return Team::best_of_warp(Candidate<Key<T>>{is_open_[0] ? key_of(rows_[0][k]) : -1, tags_[0]})
          .row;
    }
    // Comparing doubles as numbers spares the integer unit, which is the busiest one here.
    const auto greater = [](T a, T b) { return sizeof(T) == 4 ? std::fmax(a, b) : a > b ? a : b; };
    T largest = 0;
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const T magnitude = std::fabs(rows_[s][k]);
      if (is_open_[s] && (s == 0 || magnitude > largest)) largest = magnitude;
    }
#pragma unroll
    for (int mask = 1; mask < kTeam; mask *= 2) {
      largest = greater(largest, warp::from_xor(largest, mask));
    }
    int tags[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      tags[s] = is_open_[s] && !(std::fabs(rows_[s][k]) < largest) ? tags_[s] : kNoTag;
    }
    return least(tags);
  }

  // Over all slots of the team.
  GBIO_DEVICE static int least(const int (&values)[kSlots]) {
    int result = values[0];
#pragma unroll
    for (int s = 1; s < kSlots; ++s) result = min(result, values[s]);
#pragma unroll
    for (int mask = 1; mask < kTeam; mask *= 2) result = min(result, warp::from_xor(result, mask));
    return result;
  }

  GBIO_DEVICE void eliminate(int k, int pivot_tag) {
    bool is_pivot[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) is_pivot[s] = tags_[s] == pivot_tag;
    const auto pivot_row = [&](int j) {
      T value = rows_[0][j];
#pragma unroll
      for (int s = 1; s < kSlots; ++s) value = is_pivot[s] ? rows_[s][j] : value;
      return kTeam == 1 ? value : warp::from(value, pivot_tag);
    };
    const auto reciprocal = Reciprocal<T>::for_column(pivot_row(k));
    const int own_place = k * kPlace + lane_;
    T multipliers[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      // The row at place k is one of the first k + 1.
      if (s * kTeam <= k && tags_[s] == own_place) tags_[s] = (pivot_tag & -kPlace) | lane_;
      if (is_pivot[s]) tags_[s] = own_place;
      is_open_[s] = is_open_[s] && !is_pivot[s];
      multipliers[s] = is_open_[s] ? reciprocal.times(rows_[s][k]) : 0;
      if (is_open_[s]) rows_[s][k] = multipliers[s];
    }
#pragma unroll
    for (int j = 0; j < kOrder; ++j) {
      if (j <= k) continue;
      const T above = pivot_row(j);
#pragma unroll
      for (int s = 0; s < kSlots; ++s) rows_[s][j] -= multipliers[s] * above;
    }
  }

  // Moves the rows of b to their places too.
  GBIO_DEVICE void write_back(const Tile<T>& b) const {
    team_.sync();
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      if (!Square::has_slot(team_, a_, s)) break;
      const TileRow<T> row{a_, row_at(tags_[s]), skipped_};
#pragma unroll
      for (int j = 0; j < kOrder; ++j) {
        if (has_column(j)) row[j] = rows_[s][j];
      }
    }
#pragma unroll 1
    for (int col = 0; col < b.cols; ++col) {
      T own[kSlots];
#pragma unroll
      for (int s = 0; s < kSlots; ++s) own[s] = b(Square::row_of(team_, a_, s), col);
      team_.sync();
#pragma unroll
      for (int s = 0; s < kSlots; ++s) {
        if (Square::has_slot(team_, a_, s)) b(row_at(tags_[s]), col) = own[s];
      }
    }
    team_.sync();
  }

  GBIO_DEVICE int first_zero() const {
    int rows[kSlots];
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      const int i = Square::row_of(team_, a_, s);
      rows[s] = a_(i, i) == 0 ? i : kNoTag;
    }
    const int row = least(rows);
    return row == kNoTag ? 0 : row + 1;
  }

  const Team& team_;
  const Tile<T>& a_;
  const int lane_;
  const int skipped_;
  T rows_[kSlots][kOrder];
  int tags_[kSlots];
  bool is_open_[kSlots];  // Whether the row is yet to be a pivot's.
};

}  // namespace

Kernel<TeamArgs> small_lu_kernel(NumberType type, int index) {
  return register_kernel<SmallLu>(type, index);
}

}  // namespace gbio::detail::factor
