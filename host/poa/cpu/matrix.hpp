// The alignment matrix of one sequence against the rows of a graph.
//
// A large matrix is never held whole. Its rows come in blocks that share one buffer, and only rows
// with a successor in a later block have a place of their own. From those any block can be computed
// again, so memory grows with the square root of the rows, for twice the arithmetic.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "host/poa/cpu/fill.hpp"
#include "host/poa/cpu/workspace.hpp"

namespace gbio::detail::poa {

template <class Cell>
class Matrix {
 public:
  Matrix(const Rows& rows, std::string_view bases, const Scoring& scoring, PoaMode mode,
         Workspace& workspace)
      : rows_(rows),
        lanes_(vector_lanes(sizeof(Cell))),
        segments_(std::max(static_cast<std::int32_t>((bases.size() + lanes_ - 1) / lanes_), 1)),
        width_(std::int64_t{segments_} * lanes_),
        cells_(rows.size()),
        border_(rows.size()),
        row_best_(rows.size()),
        offsets_(width_ + 1) {
    for (std::int32_t lane = 0, column = 1; lane < lanes_; ++lane) {
      for (std::int32_t s = 0; s < segments_; ++s) offsets_[column++] = s * lanes_ + lane;
    }
    const int letters = scoring.matrix != nullptr ? scoring.matrix->size() : 1;
    Cell* planes = place_rows(1 + gap_planes(scoring.model), 1 + letters, workspace);
    stripe(bases, scoring, planes, planes + width_);
    set_borders(scoring, mode);
    view_ = {&rows,           scoring,        mode == PoaMode::local, segments_,       planes,
             planes + width_, border_.data(), cells_.data(),          row_best_.data()};
  }

  // Makes a row and its predecessors readable. Blocks must first be reached in ascending order.
  void reach(std::int32_t row) {
    if (row == 0 || (row >= begin_ && row < end_)) return;
    begin_ = block_begin(row);
    end_ = begin_ + std::min(block_rows_, rows_.size() - begin_);
    fill(view_, begin_, end_);
  }

  std::int32_t score(std::int32_t row, std::int32_t column) const {
    return column == 0 ? border_[row] : cells_[row][offsets_[column]];
  }

  // The best score that ends in a vertical gap on one line of the gap score; `column` is not 0.
  std::int32_t vertical(int line, std::int32_t row, std::int32_t column) const {
    return cells_[row][(line + 1) * width_ + offsets_[column]];
  }

  // In local mode. It may come from the padding, but then an earlier row has as much.
  std::int32_t row_best(std::int32_t row) const { return row_best_[row]; }

 private:
  // Up to this size, keeping a matrix is faster than computing it twice.
  static constexpr std::size_t kWholeBytes = std::size_t{32} << 20;

  std::int32_t block_begin(std::int32_t row) const { return row - (row - 1) % block_rows_; }

  // Gives each row its place, and returns `more_planes` after them.
  Cell* place_rows(int planes, int more_planes, Workspace& workspace) {
    const std::int64_t row_size = planes * width_;
    const auto bytes_for = [&](std::int64_t rows) {
      return (rows * row_size + more_planes * width_) * sizeof(Cell);
    };
    const std::int32_t nodes = rows_.size() - 1;
    const bool whole = bytes_for(rows_.size()) <= std::min(kWholeBytes, workspace.limit());
    block_rows_ = whole ? nodes : std::min(nodes, static_cast<std::int32_t>(2 * std::sqrt(nodes)));

    // Calls place(row, slot), where slots [0, block_rows_) are the shared ones.
    const auto assign_slots = [&](const auto& place) {
      std::int64_t slots = block_rows_;
      place(0, slots++);
      for (std::int32_t row = 1, slot = 0; row <= nodes; ++row, ++slot) {
        if (slot == block_rows_) slot = 0;
        const bool outlives_block = rows_[row].last_successor - (row - slot) >= block_rows_;
        place(row, outlives_block ? slots++ : slot);
      }
      return slots;
    };
    const std::int64_t slots = assign_slots([](std::int32_t, std::int64_t) {});
    auto* memory = static_cast<Cell*>(workspace.reserve(bytes_for(slots)));
    assign_slots([&](std::int32_t row, std::int64_t at) { cells_[row] = memory + at * row_size; });
    return memory + slots * row_size;
  }

  void stripe(std::string_view sequence, const Scoring& scoring, Cell* bases, Cell* mismatches) {
    for (std::int64_t at = 0; at < width_; ++at) {
      const bool padding = at >= std::ssize(sequence);
      bases[offsets_[at + 1]] = padding ? -1 : static_cast<std::uint8_t>(sequence[at]);
      mismatches[offsets_[at + 1]] = padding ? -1 : scoring.mismatch;
    }
    if (scoring.matrix == nullptr) return;
    std::fill_n(bases, width_, -1);
    std::fill_n(mismatches, scoring.matrix->size() * width_, -1);
    for (std::int64_t at = 0; at < std::ssize(sequence); ++at) {
      const int own = scoring.matrix->index_of(sequence[at]);
      for (int letter = 0; letter < scoring.matrix->size(); ++letter) {
        mismatches[letter * width_ + offsets_[at + 1]] = scoring.matrix->at(own, letter);
      }
    }
  }

  void set_borders(const Scoring& scoring, PoaMode mode) {
    if (mode == PoaMode::global) {
      for (std::int32_t row = 1; row < rows_.size(); ++row) {
        border_[row] = scoring.gap(rows_[row].depth);
      }
    }
    for (std::int64_t column = 1; column <= width_; ++column) {
      const std::int64_t score = mode == PoaMode::local ? 0 : scoring.gap(column);
      cells_[0][offsets_[column]] = std::max<std::int64_t>(score, kMinusInfinity<Cell>);
    }
    std::fill_n(cells_[0] + width_, gap_planes(scoring.model) * width_, kMinusInfinity<Cell>);
  }

  const Rows& rows_;
  std::int32_t lanes_;
  std::int32_t segments_;
  std::int64_t width_;
  std::vector<Cell*> cells_;
  std::vector<Cell> border_;
  std::vector<Cell> row_best_;
  std::vector<std::int32_t> offsets_;  // Where each column is in a plane.
  StripedMatrix<Cell> view_{};
  std::int32_t block_rows_ = 0;
  std::int32_t begin_ = 0;  // The rows that the shared buffer holds.
  std::int32_t end_ = 0;
};

}  // namespace gbio::detail::poa
