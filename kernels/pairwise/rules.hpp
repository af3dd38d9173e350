// The rules that decide an alignment, shared by both back ends. docs/internals/pairwise.md states
// them. Rows count query bases and columns target bases; row 0 and column 0 are the borders.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gbio/pairwise.hpp"

namespace gbio::detail::pairwise {

constexpr int kNoBand = 4 * kAlignMaxLength;
constexpr int kNoZdrop = -1;
// Below every score, with room for a few more steps down.
constexpr int kNoScore = -(3 << 29);

struct Cell {
  int score = kNoScore;
  int row = 0;
  int column = 0;
};

// The greater score, then the lower column, then the lower row.
GBIO_HOST_DEVICE inline Cell better(const Cell& a, const Cell& b) {
  if (a.score != b.score) return a.score > b.score ? a : b;
  if (a.column != b.column) return a.column < b.column ? a : b;
  return a.row <= b.row ? a : b;
}

// The options of a call, resolved. With one piece, the second equals the first.
struct Rules {
  AlignMode mode;
  FreeEnds free;  // Local mode frees both begins.
  AlignTies ties;
  int pieces;
  int open[2];
  int extend[2];
  int band;
  int zdrop;
  int end_bonus;

  GBIO_HOST_DEVICE bool local() const { return mode == AlignMode::local; }

  GBIO_HOST_DEVICE int gap(int length) const {
    if (length <= 0) return 0;
    return std::max(open[0] + (length - 1) * extend[0], open[1] + (length - 1) * extend[1]);
  }
  GBIO_HOST_DEVICE int left_border(int row) const { return free.query_begin ? 0 : gap(row); }
  GBIO_HOST_DEVICE int top_border(int column) const { return free.target_begin ? 0 : gap(column); }

  // Each choice between two moves is `a - b + bias >= 0`, with a bias of 0 or -1.
  GBIO_HOST_DEVICE int deletion_bias() const { return ties == AlignTies::left ? 0 : -1; }
  GBIO_HOST_DEVICE int later_move_bias() const { return ties == AlignTies::right ? 0 : -1; }
  // Here `a` is the gap's score in a cell, and `b` the cell's own.
  GBIO_HOST_DEVICE int go_on_bias(int piece) const {
    return extend[piece] - open[piece] - (ties == AlignTies::left ? 1 : 0);
  }
};

// What a traced cell remembers: four bits for each piece. The first two choose the move into the
// cell. The others tell whether the gaps that leave the cell began before it.
enum Flag : unsigned {
  kDeletionWins = 1,  // Over the insertion of the same piece.
  kPieceWins = 2,     // The first piece over the diagonal, or the second over the first.
  kInsertionGoesOn = 4,
  kDeletionGoesOn = 8,
};
constexpr int kFlagsPerPiece = 4;

// The direction of a traceback: the diagonal, or one kind of gap of one piece.
struct Move {
  bool gap = false;
  bool deletion = false;
  int piece = 0;

  static GBIO_HOST_DEVICE Move into(unsigned flags) {
    if ((flags & kPieceWins) == 0) return {};
    const int piece = (flags >> kFlagsPerPiece & kPieceWins) != 0 ? 1 : 0;
    return {true, (flags >> kFlagsPerPiece * piece & kDeletionWins) != 0, piece};
  }
  // Whether a traceback that reaches a cell by this move leaves it by the same.
  GBIO_HOST_DEVICE bool goes_on(unsigned flags) const {
    if (!gap) return (flags & kPieceWins) == 0;
    return (flags >> kFlagsPerPiece * piece & (deletion ? kDeletionGoesOn : kInsertionGoesOn)) != 0;
  }
  GBIO_HOST_DEVICE int rows() const { return gap && deletion ? 0 : 1; }
  GBIO_HOST_DEVICE int columns() const { return gap && !deletion ? 0 : 1; }
  GBIO_HOST_DEVICE CigarOp gap_op() const {
    return deletion ? CigarOp::deletion : CigarOp::insertion;
  }
};

GBIO_HOST_DEVICE inline bool equal_but_for_case(char a, char b) {
  return a == b || ((a ^ b) == ' ' && static_cast<unsigned char>((a | ' ') - 'a') < 26);
}

// The inner cells of an anti-diagonal, numbered from 0 to `last` by rising column.
struct AntiDiagonal {
  int first_column;
  int last;

  // ksw2 scans four cells at a time, and that order decides between equal scores: the last cell,
  // then whole fours by their place among the four, then the rest.
  GBIO_HOST_DEVICE int rank(int number) const {
    return number == last ? 5 : number >= (last & ~3) ? 0 : 4 - (number & 3);
  }
};

// The part of a pair's matrix that the band reaches.
struct Grid {
  int rows = 0;
  int columns = 0;
  int band = kNoBand;
  bool cut = false;  // The band misses the far corner.

  static GBIO_HOST_DEVICE Grid of(int query, int target, int band) {
    return {std::min(query, target + band), std::min(target, query + band), band,
            query > target + band || target > query + band};
  }

  // `sum` is a row plus a column.
  GBIO_HOST_DEVICE AntiDiagonal anti_diagonal(int sum) const {
    const int first = std::max(std::max(1, sum - rows), (sum - band + 1) >> 1);
    return {first, std::min(std::min(columns, sum - 1), (sum + band) >> 1) - first};
  }
  // The last anti-diagonal that is complete once `done` of the `all` rows, or columns, are.
  GBIO_HOST_DEVICE int complete_after(int done, int all) const {
    if (done == all) return rows + columns;
    return std::min(rows + columns, std::max(done + 1, 2 * done + 1 - band));
  }
};

// Whether the end depends on the top cell of each anti-diagonal.
GBIO_HOST_DEVICE inline bool follows_tops(const Rules& rules, bool cut) {
  return rules.mode == AlignMode::extend || rules.zdrop != kNoZdrop || cut;
}

// The candidates for the cell where an alignment ends.
struct Ends {
  Cell best{0, 0, 0};  // Of the whole matrix, or of the tops so far.
  Cell edge;           // Of the cells in the last row and column that compete.
  bool dropped = false;

  // Tops come in order, until one is `dropped`.
  GBIO_HOST_DEVICE void visit_top(const Rules& rules, const Cell& top) {
    const int down = top.row - best.row;
    const int right = top.column - best.column;
    if (top.score > best.score) {
      best = top;
    } else if (rules.zdrop != kNoZdrop && down >= 0 && right >= 0) {
      const int gap = -rules.extend[1] * (down > right ? down - right : right - down);
      dropped = std::int64_t{best.score} - top.score - gap > rules.zdrop;
    }
  }

  GBIO_HOST_DEVICE Cell choose(const Rules& rules, const Grid& grid) const {
    if (dropped || grid.cut || rules.local()) return best;
    if (rules.mode == AlignMode::global) return edge;
    return std::int64_t{edge.score} + rules.end_bonus > best.score ? edge : best;
  }
};

GBIO_HOST_DEVICE constexpr std::uint32_t cigar_element(CigarOp op, int length) {
  return static_cast<std::uint32_t>(length) << 4 | static_cast<std::uint32_t>(op);
}

// Writes a CIGAR from its end towards its beginning.
struct CigarWriter {
  std::uint32_t* end = nullptr;  // Null to write nothing.
  int size = 0;
  CigarOp op = CigarOp::equal;
  int length = 0;

  GBIO_HOST_DEVICE void add(CigarOp next, int count) {
    if (count == 0) return;
    if (next != op) flush();
    op = next;
    length += count;
  }
  GBIO_HOST_DEVICE void flush() {
    if (length == 0) return;
    ++size;
    if (end != nullptr) end[-size] = cigar_element(op, length);
    length = 0;
  }
};

// A traceback under way. In local mode `at.score` is what the path has gained up to here.
struct Walk {
  Cell at;
  Move move;
  CigarWriter cigar;

  GBIO_HOST_DEVICE bool done(const Rules& rules) const {
    return at.row == 0 || at.column == 0 || (rules.local() && !move.gap && at.score == 0);
  }

  GBIO_HOST_DEVICE void follow_gap(const Rules& rules, int steps) {
    cigar.add(move.gap_op(), steps);
    at.row -= steps * move.rows();
    at.column -= steps * move.columns();
    at.score -= steps * (move.piece == 0 ? rules.extend[0] : rules.extend[1]);
  }

  // Ends the present move in a cell with these flags, and takes the first step of any new gap.
  GBIO_HOST_DEVICE void turn(const Rules& rules, unsigned flags) {
    if (move.gap) {
      at.score -=
          move.piece == 0 ? rules.open[0] - rules.extend[0] : rules.open[1] - rules.extend[1];
    }
    move = {};
    if (done(rules)) return;
    move = Move::into(flags);
    if (move.gap) follow_gap(rules, 1);
  }

  // From a border that is not free, one gap leads to the origin.
  GBIO_HOST_DEVICE AlignIntervals finish(const Rules& rules, const Cell& end) {
    if (at.column == 0 && !rules.free.query_begin) {
      cigar.add(CigarOp::insertion, at.row);
      at.row = 0;
    } else if (at.row == 0 && !rules.free.target_begin) {
      cigar.add(CigarOp::deletion, at.column);
      at.column = 0;
    }
    cigar.flush();
    return {at.row, end.row, at.column, end.column};
  }
};

// Where the alignment of a pair with an empty sequence ends.
GBIO_HOST_DEVICE inline Cell end_without_cells(const Rules& rules, int query, int target) {
  const bool free = query > 0 ? rules.free.query_begin || rules.free.query_end
                              : rules.free.target_begin || rules.free.target_end;
  if (rules.mode != AlignMode::global || free) return {0, 0, 0};
  return {rules.gap(query + target), query, target};
}

// The sequences and results of a call.
struct Pairs {
  SequenceBatch queries;
  SequenceBatch targets;
  AlignViews results;

  GBIO_HOST_DEVICE std::int64_t size() const { return results.scores.size(); }
  GBIO_HOST_DEVICE bool wants_cigars() const { return !results.cigar_offsets.empty(); }
  GBIO_HOST_DEVICE bool wants_walks(const Rules& rules) const {
    return wants_cigars() ||
           (!results.intervals.empty() && (rules.free.query_begin || rules.free.target_begin));
  }

  GBIO_HOST_DEVICE bool is_valid(std::int64_t pair) const {
    return queries.holds(index_in(queries, pair)) && targets.holds(index_in(targets, pair)) &&
           query(pair).size() <= kAlignMaxLength && target(pair).size() <= kAlignMaxLength;
  }
  GBIO_HOST_DEVICE Span<const char> query(std::int64_t pair) const {
    return queries[index_in(queries, pair)];
  }
  GBIO_HOST_DEVICE Span<const char> target(std::int64_t pair) const {
    return targets[index_in(targets, pair)];
  }

  static GBIO_HOST_DEVICE std::int64_t index_in(const SequenceBatch& batch, std::int64_t pair) {
    return batch.size() == 1 ? 0 : pair;
  }
};

}  // namespace gbio::detail::pairwise
