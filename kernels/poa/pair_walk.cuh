// One lane's search for a path without gaps between two anchors.
#pragma once

#include "kernels/poa/progress.cuh"

namespace gbio::detail::poa {

class PairWalk {
 public:
  static constexpr int kNone = -1;

  GBIO_DEVICE PairWalk(const Team& team, const Progress& progress)
      : team_(team),
        seed_length_(progress.seeds.length),
        bases_(progress.matrix.bases(team)),
        briefs_(team.mine(&Scratch::briefs)),
        paired_rows_(team.mine(&Scratch::paired_rows)) {}

  // Returns the path's mismatches, or kNone. The search is depth first and in the order of the
  // in-edges, so a path of matches alone is the one that a traceback takes. The rows paired so far
  // are its stack. If it `may_mismatch`, it does so at the first dead end before the last seed, and
  // never turns back from there.
  GBIO_DEVICE int find(const Anchor& from, const Anchor& to, bool may_mismatch) const {
    const bool starts_anywhere = from.row == 0 && team_.settings.mode != PoaMode::global;
    const int last_mismatch = may_mismatch ? to.column - seed_length_ : 0;
    int mismatches = 0;
    int base = to.column - 1;
    int row = paired_rows_[base] = to.row;
    unsigned unasked = first_distances(row, brief(row));
#pragma unroll 1
    for (int steps = most_walk_steps(to.column - from.column); steps > 0; --steps) {
      const int distance = static_cast<int>(unasked & 0xFF);
      if (distance == kUnknownDistance) return kNone;
      const int above = distance == 0 ? 0 : row - distance;
      unasked >>= 8;
      if (base == from.column) {
        if (above == from.row || starts_anywhere) return mismatches;
      } else if (above > from.row) {
        const RowBrief other = brief(above);
        const bool matches = other.letter() == code_of(bases_[static_cast<unsigned>(base - 1)]);
        if (matches || (unasked == 0 && base <= last_mismatch && mismatches == 0)) {
          mismatches += matches ? 0 : 1;
          row = paired_rows_[static_cast<unsigned>(--base)] = above;
          unasked = first_distances(row, other);
          continue;
        }
      }
#pragma unroll 1
      while (unasked == 0) {
        if (++base == to.column || mismatches != 0) return kNone;
        const int dead_end = row;
        row = paired_rows_[base];
        unasked = first_distances(row, brief(row));
#pragma unroll 1
        while (static_cast<int>(unasked & 0xFF) != row - dead_end) unasked >>= 8;
        unasked >>= 8;
      }
    }
    return kNone;
  }

 private:
  static constexpr int kUnknownDistance = 0xFF;

  GBIO_DEVICE RowBrief brief(int row) const { return briefs_[static_cast<unsigned>(row)]; }

  // As in RowRecord, for up to four predecessors. A walk leaves any others to a box.
  GBIO_DEVICE unsigned first_distances(int row, RowBrief brief) const {
    if (!brief.needs_record()) return brief.distances();
    const RowRecord own = load_record(team_.mine(&Scratch::records), row);
    if (own.has(RowRecord::kUnlisted)) return kUnknownDistance;
    const unsigned more = own.distances >> 32 != 0 ? unsigned{kUnknownDistance} << 24 : 0;
    return static_cast<unsigned>(own.distances) | more;
  }

  const Team& team_;
  int seed_length_;
  const std::uint8_t* bases_;
  const RowBrief* briefs_;
  int* paired_rows_;
};

}  // namespace gbio::detail::poa
