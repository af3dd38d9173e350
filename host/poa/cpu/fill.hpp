// The vectorised recurrence, for the processor that the program runs on.
#pragma once

#include <cstdint>

#include "host/poa/cpu/rows.hpp"
#include "kernels/poa/scoring.hpp"

namespace gbio::detail::poa {

// Below every score. 16-bit sums saturate; the 32-bit value leaves room for a gap of any length.
template <class Cell>
constexpr Cell kMinusInfinity = sizeof(Cell) == 2 ? INT16_MIN : -3 * (1 << 29);

// The lines of the gap score that need a plane of their own for vertical gaps.
constexpr int gap_planes(GapModel model) { return static_cast<int>(model); }

// A matrix whose columns 1 to n are striped: a plane is `segments` vectors, and lane l of vector s
// holds column 1 + l * segments + s. A row is the plane of scores, followed by its gap planes.
template <class Cell>
struct StripedMatrix {
  const Rows* rows;
  Scoring scoring;
  bool local;
  std::int32_t segments;
  const Cell* bases;  // A plane of the sequence; no base equals the padding.
  // A plane of mismatch scores, negative in the padding. With a matrix, no base equals any cell of
  // `bases`, and there is a plane for each letter that a node may have.
  const Cell* mismatches;
  const Cell* border;  // Column 0, by row.
  Cell* const* cells;  // Where each row is kept.
  Cell* row_best;      // In local mode, receives the greatest score of each row.
};

// How many cells of this size are in one of the vectors that `fill` uses.
int vector_lanes(int cell_bytes);

// Computes the rows [begin, end), whose earlier predecessors must be in place.
void fill(const StripedMatrix<std::int16_t>& matrix, std::int32_t begin, std::int32_t end);
void fill(const StripedMatrix<std::int32_t>& matrix, std::int32_t begin, std::int32_t end);

}  // namespace gbio::detail::poa
