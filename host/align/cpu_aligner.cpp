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

int last_word(const Piece& piece, int column) {
  return std::min(piece.rows - 1, column + piece.below()) / kWordBits;
}

std::size_t words_for(int rows) { return (rows + kWordBits - 1) / kWordBits; }

// The scores of rows `first` to `last` after so many columns. The words above the band keep their
// last deltas, so the score there is taken to grow by 1 a column.
template <class DeltasOfWord>
void read_scores(const DeltasOfWord& deltas_of, int columns, int first, int last,
                 std::vector<int>& scores) {
  int score = columns;
  int row = 0;
  for (; row + kWordBits <= first; row += kWordBits) {
    const auto [plus, minus] = deltas_of(row / kWordBits);
    score += std::popcount(plus) - std::popcount(minus);
  }
  scores.assign(last - first + 1, score);
  for (; row < last; ++row) {
    const auto [plus, minus] = deltas_of(row / kWordBits);
    score += static_cast<int>(plus >> row % kWordBits & 1);
    score -= static_cast<int>(minus >> row % kWordBits & 1);
    scores[std::max(row + 1 - first, 0)] = score;
  }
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

// For each symbol, `words` words with a bit for each of the first `rows` rows that has it.
template <int kDirection>
void CpuAligner::index_rows(const Piece& piece, int rows, std::vector<Word>& index) const {
  const unsigned char* const query = query_ + piece.query + (kDirection > 0 ? 0 : piece.rows - 1);
  const std::size_t words = words_for(rows);
  index.assign(symbols_ * words, 0);
  for (int row = 0; row < rows; ++row) {
    const std::size_t symbol = symbol_of_[query[kDirection * row]];
    index[symbol * words + row / kWordBits] |= Word{1} << row % kWordBits;
  }
}

int CpuAligner::sweep_traced(const Piece& piece) {
  const std::size_t words = words_for(piece.rows);
  index_rows<1>(piece, piece.rows, forward_index_);
  column_.assign(words, {~Word{0}, 0});
  Deltas<Word>* const vertical = column_.data();
  const std::size_t stride = trace_stride(piece);
  TraceWord* trace = at_least(trace_, stride * piece.columns);
  for (int column = 0; column < piece.columns; ++column, trace += stride) {
    const Word* const matches = &forward_index_[symbol_of_[target_[piece.target + column]] * words];
    const int first = first_word(piece, column);
    Deltas<Word> horizontal{~Word{0}, 0};
    for (int word = first, last = last_word(piece, column); word <= last; ++word) {
      horizontal = advance(vertical[word], matches[word], horizontal);
      trace[word - first] = {vertical[word].plus, horizontal.plus};
    }
  }
  const auto deltas = [&](int word) { return vertical[word]; };
  read_scores(deltas, piece.columns, piece.rows, piece.rows, forward_);
  return forward_.front();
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
  const int before = piece.middle();
  const int after = piece.columns - before;
  const int rows = std::min(piece.rows, after + piece.below());
  const std::size_t words = words_for(rows);
  index_rows<1>(piece, rows, forward_index_);
  index_rows<-1>(piece, rows, backward_index_);
  columns_.assign(words, {~WordPair{}, WordPair{}});
  Deltas<WordPair>* const vertical = columns_.data();
  const unsigned char* const target = target_ + piece.target;
  const auto cross = [&](int column) {
    const Word* const ahead = &forward_index_[symbol_of_[target[column]] * words];
    const Word* const back =
        &backward_index_[symbol_of_[target[piece.columns - 1 - column]] * words];
    Deltas<WordPair> horizontal{~WordPair{}, WordPair{}};
    for (int word = first_word(piece, column), last = last_word(piece, column); word <= last;
         ++word) {
      horizontal = advance<WordPair, kWordBits>(vertical[word], WordPair{ahead[word], back[word]},
                                                horizontal);
    }
  };
  const auto lane = [&](int index) {
    return [=](int word) {
      return Deltas<Word>{vertical[word].plus[index], vertical[word].minus[index]};
    };
  };

  const int first = piece.first_cut();
  const int last = piece.last_cut();
  for (int column = 0; column < before; ++column) cross(column);
  read_scores(lane(0), before, first, last, forward_);
  if (after > before) cross(before);
  read_scores(lane(1), after, piece.rows - last, piece.rows - first, backward_);

  std::int64_t best = std::numeric_limits<std::int64_t>::max();
  for (int row = first; row <= last; ++row) {
    best = std::min(best, piece.cut_key(row, forward_[row - first] + backward_[last - row]));
  }
  const int row = piece.row_of(best);
  return {row, forward_[row - first], backward_[last - row]};
}

}  // namespace gbio::detail::align
