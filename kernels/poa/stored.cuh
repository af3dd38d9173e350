// Reads the cells that a fill has stored, for a traceback.
#pragma once

#include "kernels/poa/matrix.cuh"
#include "kernels/poa/records.cuh"

namespace gbio::detail::poa {

// Where a traceback stands. It can stop at any step for want of a cell, and go on from there.
struct Cursor {
  // The states from kDiagonal on name the move that is tried next.
  enum State { kFindingEnd, kDone, kDiagonal, kUp, kUpRun, kEndOfUpRun, kLeftRun };

  State state;
  int row;
  int column;  // While finding the end, the first column of the lane that has it.
  int first_paired_row;
};

template <Recurrence kRecurrence>
class StoredCells {
  static constexpr int kPlanes = gap_planes(kRecurrence);
  // For permute_with_signs.
  static constexpr Word kLowHalfWithSign = 0x9910;
  static constexpr Word kHighHalfWithSign = 0xBB32;
  static constexpr Word kWholeWord = 0x3210;

 public:
  struct Column {
    int index;
    int lane;
    const Word* word;  // Of H, in row 0.
    Word selectors;    // They take its cell out of the word.
  };

  GBIO_DEVICE StoredCells(const Team& team, const Matrix& matrix)
      : costs_{team.settings},
        low_selectors_(matrix.shape.packed ? kLowHalfWithSign : kWholeWord),
        lane_words_(matrix.shape.lane_words),
        lane_columns_(matrix.shape.lane_columns()),
        slot_words_(band_words(lane_words_, kPlanes)),
        row_bytes_(slot_words_ * matrix.band.lanes * sizeof(Word)),
        first_row_(matrix.rows.first),
        reciprocal_(~0U / lane_columns_ + 1),
        band_(matrix.band),
        records_(team.mine(&Scratch::records)),
        words_(team.mine(&Scratch::band)) {}

  GBIO_DEVICE Column locate(int column) const {
    const int lane = static_cast<int>(__umulhi(column, reciprocal_));
    const int place = column - lane * lane_columns_;
    const int word = (lane & (band_.lanes - 1)) * slot_words_ + place;
    const bool is_high = place >= lane_words_;
    return {column, lane, words_ + static_cast<unsigned>(is_high ? word - lane_words_ : word),
            is_high ? kHighHalfWithSign : low_selectors_};
  }

  GBIO_DEVICE RowRecord record(int row) const {
    return load_record(records_, max(row, first_row_));
  }
  GBIO_DEVICE bool holds(Word24x8 position, const Column& column) const {
    return band_.holds(band_.first_lane(position), column.lane);
  }

  // For a reader that issues all its loads before it waits for one.
  GBIO_DEVICE Word24x8 position(int row) const {
    return records_[static_cast<unsigned>(max(row, first_row_))].position;
  }
  GBIO_DEVICE Word word(int row, const Column& column, int plane = 0) const {
    const auto* const in_row_0 =
        reinterpret_cast<const std::byte*>(column.word + plane * lane_words_);
    const auto stored_row = static_cast<unsigned>(max(row, first_row_));
    return *reinterpret_cast<const Word*>(in_row_0 + std::size_t{stored_row} * row_bytes_);
  }
  static GBIO_DEVICE int cell_in(Word word, const Column& column) {
    return static_cast<int>(permute_with_signs(word, 0, column.selectors));
  }

  GBIO_DEVICE int score(int row, const Column& column) const {
    const int stored = read(row, column, 0);
    return row == 0 ? costs_.start_row(column.index) : stored;
  }
  GBIO_DEVICE int vertical(int line, int row, const Column& column) const {
    const int stored = read(row, column, 1 + line);
    return row == 0 ? WideCells::kMinusInfinity : stored;
  }
  // The best score from which a horizontal gap can go on past this column, before it is opened.
  GBIO_DEVICE int horizontal(int line, int row, const Column& column) const {
    return max(read(row, column, 1 + kPlanes + line), read(row, column, 0));
  }

 private:
  // Any cell may be read, without waiting for its row's record. It has a meaning only if the band
  // holds it.
  GBIO_DEVICE int read(int row, const Column& column, int plane) const {
    return cell_in(word(row, column, plane), column);
  }

  Costs<kRecurrence> costs_;
  Word low_selectors_;
  int lane_words_;
  int lane_columns_;
  int slot_words_;
  unsigned row_bytes_;
  int first_row_;
  unsigned reciprocal_;
  Band band_;
  const RowRecord* records_;
  const Word* words_;
};

}  // namespace gbio::detail::poa
