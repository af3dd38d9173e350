// How a pair is cut into strips, and the working memory that it then takes.
#pragma once

#include "kernels/common/rounding.hpp"
#include "kernels/pairwise/rules.hpp"

namespace gbio::detail::pairwise {

// A lane has two runs of this many rows, one in each half of its words.
constexpr int kRunRows = 16;
constexpr int kLaneRows = 2 * kRunRows;
// The flags of one piece that a lane produces in a step.
constexpr int kStepBytes = kLaneRows * kFlagsPerPiece / 8;

// The sizes of a group of lanes. Each is the largest that fits into a warp so many times.
constexpr int kGroupSizes = 10;
GBIO_HOST_DEVICE constexpr int group_lanes(int size_index) {
  return size_index < 6 ? 32 / (size_index + 1) : kGroupSizes - size_index;
}

// Scores are held in 15 bits, relative to a score nearby. That one is kept within kMostDrift of
// kCentre, and no other is more than kReach from it.
constexpr int kCentre = 1 << 14;
constexpr int kMostDrift = 512;
constexpr int kReach = 14800;
constexpr int kMinusInfinity = 512;

// The start of a row between two strips. An entry for each column follows.
struct alignas(16) RowHeader {
  int strip;   // The one below the row.
  int anchor;  // The score of the first entry. Entries hold scores modulo 2^16.
};

// Strips are aligned to the last row, so the first one begins with copies of row 0.
struct Strips {
  Grid grid;
  int lanes = 1;
  int pieces = 1;

  GBIO_HOST_DEVICE int height() const { return lanes * kLaneRows; }
  GBIO_HOST_DEVICE int count() const { return divide_up(grid.rows, height()); }
  GBIO_HOST_DEVICE int row_above(int strip) const {
    return grid.rows - (count() - strip) * height();
  }
  GBIO_HOST_DEVICE int strip_of(int row) const { return (row - row_above(0) - 1) / height(); }

  // The columns of a row's entries. The strip below it starts one column later.
  GBIO_HOST_DEVICE int first_entry(int row) const { return std::max(0, row - grid.band); }
  GBIO_HOST_DEVICE int last_entry(int row) const {
    return std::min(grid.columns, std::max(row, 0) + grid.band);
  }

  GBIO_HOST_DEVICE int most_steps() const {
    return std::min(grid.columns, 2 * grid.band + height()) + 2 * lanes - 1;
  }

  static GBIO_HOST_DEVICE std::int64_t aligned(std::int64_t bytes) { return (bytes + 31) & ~31; }

  GBIO_HOST_DEVICE std::int64_t row_bytes() const {
    const std::int64_t entries = std::min(grid.columns, 2 * grid.band) + 1;
    return aligned(std::int64_t{sizeof(RowHeader)} + entries * 4 * pieces);
  }
  GBIO_HOST_DEVICE std::int64_t trace_bytes() const {
    return aligned(std::int64_t{most_steps()} * lanes * kStepBytes * pieces);
  }
};

GBIO_HOST_DEVICE inline int bits_of(int number) {
  int bits = 0;
  for (; number > 0; number >>= 1) ++bits;
  return bits;
}

// Offsets into a pair's working memory, which starts with the tops of its anti-diagonals.
struct Layout {
  std::int64_t cigar_end;  // Also where the row in use begins.
  std::int64_t trace;
  std::int64_t kept_rows;    // After the trace of one strip.
  std::int64_t whole_bytes;  // With the traces of all strips, and no kept rows.
  std::int64_t least_bytes;

  GBIO_HOST_DEVICE Layout(const Strips& strips, bool tops, bool walks) {
    const Grid& grid = strips.grid;
    cigar_end = Strips::aligned((tops ? 8 * (grid.rows + grid.columns + 1) : 0) +
                                (walks ? 4 * max_cigar_size(grid.rows, grid.columns) : 0));
    trace = cigar_end + strips.row_bytes();
    kept_rows = trace + strips.trace_bytes();
    whole_bytes = walks ? trace + strips.count() * strips.trace_bytes() : trace;
    least_bytes = walks ? kept_rows + (bits_of(strips.count()) + 1) * strips.row_bytes() : trace;
  }
};

}  // namespace gbio::detail::pairwise
