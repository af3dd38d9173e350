// The box between two anchors. Every cell of it is stored: in shared memory if they fit, and else
// in place of the matrix's band.
#pragma once

#include "kernels/poa/progress.cuh"

namespace gbio::detail::poa {

// Its row 0 and column 0 are those of the first anchor.
struct BoxShape {
  // Cells have 16 bits. No box can gain more than this, and one that loses more joins nothing.
  static constexpr int kMostScore = 1 << 13;
  static constexpr int kLaneWords = 2;
  static constexpr int kLaneColumns = PackedCells::kPerWord * kLaneWords;

  int row_offset;
  int rows;  // The last row, and the last column.
  int columns;

  GBIO_DEVICE BoxShape(const Rows& all, const Piece& piece)
      : row_offset(piece.from.row == 0 ? all.first - 1 : piece.from.row),
        rows(piece.to.row - row_offset),
        columns(piece.to.column - piece.from.column) {}

  // What a lane stores of a row: H, and the gaps in both directions.
  static GBIO_DEVICE int slot_words(int gap_planes) { return (1 + 2 * gap_planes) * kLaneWords; }

  GBIO_DEVICE int lanes() const { return static_cast<unsigned>(columns) / kLaneColumns + 1; }
  GBIO_DEVICE std::size_t words(int gap_planes) const {
    return static_cast<std::size_t>(rows + 1) * (lanes() * slot_words(gap_planes));
  }
};

// The words of scratch memory that each warp has for a box. Their number is even.
GBIO_DEVICE std::size_t box_room(const Team& team) {
  return team.capacity.band_words >> (32 - __clz(team.warps - 1)) & ~std::size_t{1};
}

// Rows and columns count from the box's first anchor.
template <Recurrence kRecurrence>
class Box {
  static constexpr int kPlanes = gap_planes(kRecurrence);

 public:
  // In place of an address in shared memory.
  static constexpr int kInScratch = -1;

  GBIO_DEVICE Box(const Team& team, const Progress& progress, const Piece& piece, int address)
      : shape(progress.matrix.rows, piece),
        is_first(piece.from.row == 0),
        start(is_first ? Costs<kRecurrence>{team.settings}.mode() : PoaMode::global),
        bases(progress.matrix.bases(team) + piece.from.column),
        team_(team),
        now_(progress),
        briefs_(team.mine(&Scratch::briefs)),
        words_(in_one_piece(address != kInScratch
                                ? at_shared_address<Word>(address)
                                : team.mine(&Scratch::band) + team.warp * box_room(team))) {}

  GBIO_DEVICE RowBrief brief(int row) const {
    return briefs_[static_cast<unsigned>(shape.row_offset + row)];
  }
  GBIO_DEVICE RowRecord record(int row) const {
    return load_record(team_.mine(&Scratch::records), shape.row_offset + row);
  }

  // The first predecessor of `row` within the box that passes `test`, or -1.
  template <class Test>
  GBIO_DEVICE int first_predecessor(int row, RowBrief brief, const Test& test) const {
    if (brief.needs_record()) return first_in_record(row, test);
    unsigned distances = brief.distances();
    // The predecessor of a source is the start row.
    if (distances == 0) return is_first && test(0) ? 0 : -1;
#pragma unroll 1
    do {
      const int above = row - static_cast<int>(distances & 0xFF);
      if (above >= 0 && test(above)) return above;
    } while ((distances >>= 8) != 0);
    return -1;
  }

  GBIO_DEVICE Word* slot(unsigned row, unsigned lane) const {
    return words_ + (row * shape.lanes() + lane) * BoxShape::slot_words(kPlanes);
  }

  // These are as in StoredCells.
  GBIO_DEVICE int score(int row, int column) const {
    return read(row, column, 0) - Costs<kRecurrence>{team_.settings}.tilt() * column;
  }
  GBIO_DEVICE int vertical(int line, int row, int column) const {
    return read(row, column, 1 + line);
  }
  GBIO_DEVICE int horizontal(int line, int row, int column) const {
    return max(read(row, column, 1 + kPlanes + line), score(row, column));
  }

  const BoxShape shape;
  const bool is_first;
  const PoaMode start;  // The mode whose borders it has.
  const std::uint8_t* const bases;

 private:
  template <class Test>
  GBIO_DEVICE int first_in_record(int row, const Test& test) const {
    const RowRecord own = record(row);
    Unasked unasked(own);
#pragma unroll 1
    while (true) {
      const auto [tail, is_last] =
          unasked.take(team_, now_.graph, now_.matrix.rows, shape.row_offset + row, own);
      const int above = tail == 0 && is_first ? 0 : tail - shape.row_offset;
      if (above >= 0 && test(above)) return above;
      if (is_last) return -1;
    }
  }

  GBIO_DEVICE int read(unsigned row, unsigned column, unsigned plane) const {
    constexpr unsigned kWords = BoxShape::kLaneWords;
    constexpr unsigned kPerWord = PackedCells::kPerWord;
    const unsigned slot_cells = BoxShape::slot_words(kPlanes) * kPerWord;
    const unsigned in_row = column / BoxShape::kLaneColumns * slot_cells +
                            (plane * kWords + column % kWords) * kPerWord +
                            column / kWords % kPerWord;
    return reinterpret_cast<const std::int16_t*>(
        words_)[row * (shape.lanes() * slot_cells) + in_row];
  }

  const Team& team_;
  const Progress& now_;
  const RowBrief* briefs_;
  Word* words_;
};

}  // namespace gbio::detail::poa
