// The sweeps of the CPU back end: a column at a time, 64 rows to a word.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/align/search.hpp"

namespace gbio::detail::align {

// It keeps its memory from pair to pair.
class CpuAligner {
 public:
  // Writes a valid pair's path and returns its distance.
  int align(const char* bases, const EditPair& pair, std::uint32_t* paths);

  // What `search` calls.
  bool matches(int row, int column) const { return query_[row] == target_[column]; }
  void mark_inserted(int begin, int count);
  void mark_deleted(int begin, int count);
  int sweep_traced(const Piece& piece);
  void trace_back(const Piece& piece);
  Cut find_cut(const Piece& piece);

 private:
  using Word = std::uint64_t;
  // The two sweeps towards a cut have the same band, and run in the lanes of one vector.
  using WordPair = Word __attribute__((vector_size(2 * sizeof(Word))));

  // Where a step up, and a step left, lowers the score.
  struct TraceWord {
    Word up, left;
  };

  template <int kDirection>
  void index_rows(const Piece& piece, int rows, std::vector<Word>& index) const;

  const unsigned char* query_ = nullptr;
  const unsigned char* target_ = nullptr;
  std::uint32_t* inserted_ = nullptr;
  std::uint32_t* deleted_ = nullptr;

  std::array<int, 256> symbol_of_{};  // 0 for the bytes that the query lacks.
  int symbols_ = 0;
  std::vector<Word> forward_index_, backward_index_;
  std::vector<Deltas<Word>> column_;
  std::vector<Deltas<WordPair>> columns_;
  std::vector<TraceWord> trace_;         // The band's words, column by column.
  std::vector<int> forward_, backward_;  // The scores of the band's rows in a sweep's last column.
};

}  // namespace gbio::detail::align
