// One lane's search for a path without gaps between two anchors.
#pragma once

#include "kernels/common/async_copy.cuh"
#include "kernels/poa/progress.cuh"

namespace gbio::detail::poa {

class PairWalk {
 public:
  static constexpr int kNone = -1;

  // Each step of a walk waits for its loads. So all lanes first move what the walks use into shared
  // memory, if it fits. Only unpacked bases are aligned for that.
  GBIO_DEVICE PairWalk(const Team& team, const Progress& progress, SharedPart shared)
      : team_(team),
        seed_length_(progress.seeds.length),
        length_(progress.matrix.length),
        bases_(progress.matrix.bases(team)),
        briefs_(team.mine(&Scratch::briefs)),
        paired_rows_(team.mine(&Scratch::paired_rows)) {
    const Rows& rows = progress.matrix.rows;
    const int first_row = rows.first & -(kGroupBytes / int{sizeof(RowBrief)});
    const int brief_groups = groups_of<RowBrief>(rows.last + 1 - first_row);
    const int base_groups = groups_of<std::uint8_t>(length_);
    const int groups = brief_groups + base_groups + groups_of<int>(length_);
    if (groups * kGroupBytes > shared.bytes) return;
    uint4* const copy = at_shared_address<uint4>(shared.address);
    briefs_ = copied(briefs_ + first_row, brief_groups, copy) - first_row;
    if (team.settings.has_packed_bases) bases_ = copied(bases_, base_groups, copy + brief_groups);
    paired_rows_ = reinterpret_cast<int*>(copy + brief_groups + base_groups);
    finish_wide_copies();
    converge();
  }

  // All lanes call this after the last walk.
  GBIO_DEVICE void keep_pairs() const {
    int* const kept = team_.mine(&Scratch::paired_rows);
    warp::sync();
    for_each_index(0, paired_rows_ == kept ? 0 : groups_of<int>(length_), [&](int at) {
      reinterpret_cast<uint4*>(kept)[at] = reinterpret_cast<const uint4*>(paired_rows_)[at];
    });
  }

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
    unsigned unasked = distances_of(brief(row));
#pragma unroll 1
    for (int steps = most_walk_steps(to.column - from.column); steps > 0; --steps) {
      const int distance = static_cast<std::uint8_t>(unasked);
      if (distance == RowBrief::kUnknownDistance) return kNone;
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
          unasked = distances_of(other);
          continue;
        }
      }
#pragma unroll 1
      while (unasked == 0) {
        if (++base == to.column || mismatches != 0) return kNone;
        const int dead_end = row;
        row = paired_rows_[base];
        unasked = distances_of(brief(row));
#pragma unroll 1
        while (static_cast<int>(unasked & 0xFF) != row - dead_end) unasked >>= 8;
        unasked >>= 8;
      }
    }
    return kNone;
  }

 private:
  static constexpr int kGroupBytes = sizeof(uint4);

  template <class T>
  static GBIO_DEVICE int groups_of(unsigned count) {
    return static_cast<int>((count * sizeof(T) + kGroupBytes - 1) / kGroupBytes);
  }
  template <class T>
  static GBIO_DEVICE const T* copied(const T* array, int groups, uint4* to) {
    for_each_index(0, groups, [&](int at) {
      start_wide_copy(to + at, reinterpret_cast<const uint4*>(array) + at);
    });
    return reinterpret_cast<const T*>(to);
  }

  GBIO_DEVICE RowBrief brief(int row) const { return briefs_[static_cast<unsigned>(row)]; }

  // A fourth predecessor is unknown, and leaves the piece to a box.
  static GBIO_DEVICE unsigned distances_of(RowBrief brief) {
    constexpr unsigned kThreeBytesAndTheSign = 0xB210;
    static_assert(RowBrief::kHasMorePredecessors == 1U << 31 && RowBrief::kUnknownDistance == 0xFF);
    return permute_with_signs(brief.bits, 0, kThreeBytesAndTheSign);
  }

  const Team& team_;
  int seed_length_;
  int length_;
  const std::uint8_t* bases_;
  const RowBrief* briefs_;
  int* paired_rows_;
};

}  // namespace gbio::detail::poa
