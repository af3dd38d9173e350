#include "host/align/cpu_aligner.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace gbio::detail::align {
namespace {

constexpr int kWordBits = 64;
constexpr int kFirstSlack = 96;

void mark(std::uint32_t* mask, int begin, int count) {
  for (int at = begin; at < begin + count; ++at) mask[at / 32] |= 1U << at % 32;
}

// Rows and columns count from 0 here, and stand for bases.
int first_word(const Piece& piece, int column) {
  return std::max(0, column - piece.above()) / kWordBits;
}

int trace_stride(const Piece& piece) { return std::min(piece.rows, piece.limit) / kWordBits + 2; }

template <class T>
T* at_least(std::vector<T>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

}  // namespace

int CpuAligner::align(const char* bases, const EditPair& pair, std::uint32_t* paths) {
  query_ = reinterpret_cast<const unsigned char*>(bases + pair.query);
  target_ = reinterpret_cast<const unsigned char*>(bases + pair.target);
  inserted_ = paths + pair.path;
  deleted_ = inserted_ + edit_mask_words(pair.query_length);
  std::fill_n(inserted_, edit_path_words(pair), 0);

  symbol_of_.fill(0);
  symbols_ = 1;
  for (int row = 0; row < pair.query_length; ++row) {
    if (symbol_of_[query_[row]] == 0) symbol_of_[query_[row]] = symbols_++;
  }
  return search(*this, pair.query_length, pair.target_length, kFirstSlack);
}

void CpuAligner::mark_inserted(int begin, int count) { mark(inserted_, begin, count); }
void CpuAligner::mark_deleted(int begin, int count) { mark(deleted_, begin, count); }

// Fills `rows_of_symbol_` for the first `rows` rows, and returns the words of each symbol.
template <int kDirection>
int CpuAligner::index_rows(const Piece& piece, int rows) {
  const unsigned char* const query = query_ + piece.query + (kDirection > 0 ? 0 : piece.rows - 1);
  const int words = (rows + kWordBits - 1) / kWordBits;
  rows_of_symbol_.assign(std::size_t{1} * symbols_ * words, 0);
  for (int row = 0; row < rows; ++row) {
    const std::size_t symbol = symbol_of_[query[kDirection * row]];
    rows_of_symbol_[symbol * words + row / kWordBits] |= Word{1} << row % kWordBits;
  }
  return words;
}

template <int kDirection, bool kTraced>
void CpuAligner::sweep(const Piece& piece, int columns, std::vector<int>& scores) {
  const unsigned char* const target =
      target_ + piece.target + (kDirection > 0 ? 0 : piece.columns - 1);
  const int rows = std::min(piece.rows, columns + piece.below());
  const int words = index_rows<kDirection>(piece, rows);
  column_.assign(words, {~Word{0}, 0});
  Deltas<Word>* const vertical = column_.data();
  const std::size_t stride = trace_stride(piece);
  TraceWord* const trace = kTraced ? at_least(trace_, stride * columns) : nullptr;

  int first = 0;
  int score = 0;  // Of the row above word `first`, where it is taken to grow by 1 a column.
  for (int column = 0; column < columns; ++column, ++score) {
    if (first < first_word(piece, column)) {
      score += std::popcount(vertical[first].plus) - std::popcount(vertical[first].minus);
      ++first;
    }
    const int last = std::min(rows - 1, column + piece.below()) / kWordBits;
    const std::size_t symbol = symbol_of_[target[kDirection * column]];
    const Word* const matches = &rows_of_symbol_[symbol * words];
    Deltas<Word> horizontal{~Word{0}, 0};
    for (int word = first; word <= last; ++word) {
      horizontal = advance(vertical[word], matches[word], horizontal);
      if constexpr (kTraced) {
        trace[column * stride + word - first] = {vertical[word].plus, horizontal.plus};
      }
    }
  }

  int* const score_of_row = at_least(scores, rows + 1);
  score_of_row[first * kWordBits] = score;
  for (int row = first * kWordBits; row < rows; ++row) {
    const auto [plus, minus] = vertical[row / kWordBits];
    score += static_cast<int>(plus >> row % kWordBits & 1);
    score -= static_cast<int>(minus >> row % kWordBits & 1);
    score_of_row[row + 1] = score;
  }
}

int CpuAligner::sweep_traced(const Piece& piece) {
  sweep<1, true>(piece, piece.columns, forward_);
  return forward_[piece.rows];
}

void CpuAligner::trace_back(const Piece& piece) {
  const std::size_t stride = trace_stride(piece);
  int row = piece.rows - 1;
  int column = piece.columns - 1;
  while (row >= 0 && column >= 0) {
    const TraceWord& word = trace_[column * stride + row / kWordBits - first_word(piece, column)];
    const Word bit = Word{1} << row % kWordBits;
    if ((word.up & bit) != 0) {
      mark_inserted(piece.query + row--, 1);
    } else if ((word.left & bit) != 0) {
      mark_deleted(piece.target + column--, 1);
    } else {
      --row;
      --column;
    }
  }
  mark_inserted(piece.query, row + 1);
  mark_deleted(piece.target, column + 1);
}

Cut CpuAligner::find_cut(const Piece& piece) {
  sweep<1, false>(piece, piece.middle(), forward_);
  sweep<-1, false>(piece, piece.columns - piece.middle(), backward_);
  std::int64_t best = std::numeric_limits<std::int64_t>::max();
  for (int row = piece.first_cut(); row <= piece.last_cut(); ++row) {
    best = std::min(best, piece.cut_key(row, forward_[row] + backward_[piece.rows - row]));
  }
  const int row = piece.row_of(best);
  return {row, forward_[row], backward_[piece.rows - row]};
}

}  // namespace gbio::detail::align
