// Reads the cells that a fill has stored.
#pragma once

#include "kernels/poa/matrix.cuh"
#include "kernels/poa/records.cuh"

namespace gbio::detail::poa {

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
    int word;        // Of H, from the start of a stored row.
    Word selectors;  // They take its cell out of the word.
  };

  GBIO_DEVICE StoredCells(const Team& team, const Matrix& matrix)
      : costs_{team.settings},
        packed_(matrix.shape.packed),
        lane_words_(matrix.shape.lane_words),
        lane_columns_(matrix.shape.lane_columns()),
        slot_words_(band_words(lane_words_, kPlanes)),
        row_words_(slot_words_ * matrix.band.lanes),
        first_row_(matrix.rows.first),
        reciprocal_(~0U / lane_columns_ + 1),
        band_(matrix.band),
        records_(team.mine(&Scratch::records)),
        words_(team.mine(&Scratch::band)) {}

  GBIO_DEVICE Column locate(int column) const {
    const int lane = static_cast<int>(__umulhi(column, reciprocal_));
    const int place = column - lane * lane_columns_;
    const int word = (lane & (band_.lanes - 1)) * slot_words_ + place;
    if (place >= lane_words_) return {column, lane, word - lane_words_, kHighHalfWithSign};
    return {column, lane, word, packed_ ? kLowHalfWithSign : kWholeWord};
  }

  GBIO_DEVICE RowRecord record(int row) const {
    return load_record(records_, max(row, first_row_));
  }
  GBIO_DEVICE bool holds(const RowRecord& record, const Column& column) const {
    return band_.holds(band_.first_lane(record.position), column.lane);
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
    const Word* words =
        words_ + std::size_t{static_cast<unsigned>(max(row, first_row_))} * row_words_;
    const Word word = words[static_cast<unsigned>(column.word + plane * lane_words_)];
    return static_cast<int>(permute_with_signs(word, 0, column.selectors));
  }

  Costs<kRecurrence> costs_;
  bool packed_;
  int lane_words_;
  int lane_columns_;
  int slot_words_;
  unsigned row_words_;
  int first_row_;
  unsigned reciprocal_;
  Band band_;
  const RowRecord* records_;
  const Word* words_;
};

}  // namespace gbio::detail::poa
