// What the walkers of all gap models have in common. A walker takes one lane from a cell back
// through the stored band. Its `walk` notes the row that each base is paired with, and ends like
// the walk before if it meets that one.
#pragma once

#include "kernels/poa/stored.cuh"

namespace gbio::detail::poa {

template <Recurrence kRecurrence>
class WalkerBase {
 public:
  // Its walks begin in `first_column`, and go no further than `last_column`.
  GBIO_DEVICE WalkerBase(const Team& team, const Graph& graph, const Matrix& matrix,
                         const StoredCells<kRecurrence>& cells, int first_column, int last_column)
      : team_(team),
        costs_{team.settings},
        graph_(graph),
        matrix_(matrix),
        cells_(cells),
        last_column_(last_column),
        bases_(matrix.bases(team)),
        paired_rows_(team.mine(&Scratch::paired_rows)),
        at_{Cursor::kDone, 0, first_column, 0} {}

  GBIO_DEVICE const Cursor& cursor() const { return at_; }
  GBIO_DEVICE bool has_arrived() const {
    return at_.column == last_column_ && at_.state != Cursor::kDone;
  }

 protected:
  const Team& team_;
  Costs<kRecurrence> costs_;
  const Graph& graph_;
  const Matrix& matrix_;
  const StoredCells<kRecurrence>& cells_;
  int last_column_;
  const std::uint8_t* bases_;
  int* paired_rows_;
  Cursor at_;
  int score_ = 0;  // Of the cell that it stands in.
};

}  // namespace gbio::detail::poa
