// The course of one pair in each group of a warp: search for the end, then walk back from it.
//
// Work split: the groups take every sweep and every step of a walk together, and one that has
//   nothing to do idles. The lanes of a group hold the same state.
// Memory: if the traces of all strips fit, the search writes them. Otherwise it keeps some of the
//   rows between strips, and the walk computes each strip again from the nearest of them.
// Invariants: a strip is computed again only up to the column that the walk has reached.
#pragma once

#include "kernels/pairwise/profile.cuh"
#include "kernels/pairwise/sweep.cuh"

namespace gbio::detail::pairwise {

// The row above the next strip to sweep, and a stack of earlier rows to go back to.
class Rows {
 public:
  GBIO_DEVICE Rows(unsigned char* spare, unsigned char* kept, std::int64_t row_bytes, int capacity)
      : spare_(reinterpret_cast<RowHeader*>(spare)),
        kept_(kept),
        row_bytes_(row_bytes),
        capacity_(capacity),
        size_(capacity > 0 ? 1 : 0),
        current_(capacity > 0 ? slot(0) : spare_) {}

  GBIO_DEVICE RowHeader* current() const { return current_; }
  GBIO_DEVICE int strip() const { return header_.strip; }
  GBIO_DEVICE int anchor() const { return header_.anchor; }

  // Where the next row goes, on the way to the one above strip `goal`. If not all rows can be
  // kept, they are spaced so that slots are left for the ways between them.
  GBIO_DEVICE RowHeader* make_room(int goal) {
    const int distance = goal - strip();
    const int free = capacity_ - size_;
    if (distance <= 0 || free <= 0) return spare_;
    if (next_kept_ <= strip()) {
      const int parts = free >= distance ? distance : max(2, free / bits_of(distance));
      next_kept_ = strip() + divide_up(distance, parts);
    }
    return strip() + 1 == next_kept_ ? slot(size_++) : spare_;
  }

  GBIO_DEVICE void arrive(RowHeader* row, const RowHeader& header, bool writes) {
    current_ = row;
    header_ = header;
    if (writes) *row = header;
  }

  GBIO_DEVICE void go_back(int goal) {
    while (slot(size_ - 1)->strip > goal) --size_;
    current_ = slot(size_ - 1);
    header_ = *current_;
    next_kept_ = 0;
  }

 private:
  GBIO_DEVICE RowHeader* slot(int index) const {
    return reinterpret_cast<RowHeader*>(kept_ + index * row_bytes_);
  }

  RowHeader* spare_;
  unsigned char* kept_;
  std::int64_t row_bytes_;
  int capacity_;
  int size_;
  RowHeader* current_;
  RowHeader header_{0, 0};
  int next_kept_ = 0;
};

// Claims room among the staged CIGARs. Returns its place, or -1 if there is none.
GBIO_DEVICE std::int64_t stage_cigar(const AlignArgs& args, std::int64_t pair, int size) {
  if (size == 0) return 0;
  const auto at = static_cast<std::int64_t>(
      atomicAdd(&args.schedule->cigar_elements, static_cast<unsigned long long>(size)));
  if (at + size > args.pairs.results.cigars.size()) {
    args.pairs.results.status[pair] = kAlignCigarsFull;
    return -1;
  }
  args.staged_at[pair] = at;
  args.pairs.results.cigar_offsets[pair] = size;
  return at;
}

// A group's pair and working memory. `pair` is -1 if it has none.
struct Assignment {
  std::int64_t pair;
  unsigned char* memory;
  std::int64_t bytes;
};

template <int kPieces, Search kSearch>
class Aligner {
  static constexpr bool kTops = kSearch == Search::tops;

 public:
  GBIO_DEVICE Aligner(const AlignArgs& args, const Group& group, const Assignment& work)
      : args_(args),
        rules_(args.rules),
        group_(group),
        work_(work),
        query_(has_pair() ? args.pairs.query(work.pair) : Span<const char>{}),
        target_(has_pair() ? args.pairs.target(work.pair) : Span<const char>{}),
        strips_{Grid::of(static_cast<int>(query_.size()), static_cast<int>(target_.size()),
                         rules_.band),
                group.lanes, kPieces},
        layout_(strips_, kTops, args_.walks),
        whole_(args_.walks && !kTops && !warp::any(has_pair() && layout_.whole_bytes > work.bytes)),
        rows_(work.memory + layout_.cigar_end, work.memory + layout_.kept_rows, strips_.row_bytes(),
              kept_capacity()) {}

  // Both kinds of sweep stand here once, since they are most of the kernel's code.
  GBIO_DEVICE void run() {
    start();
    bool searching = true;
    bool active = has_pair();
    while (true) {
      const bool behind = active && rows_.strip() < goal_;
      const bool traced = searching ? whole_ : !warp::any(behind);
      const SweepResult result = sweep(searching || traced ? active : behind, searching, traced);
      if (searching) {
        active = search(active, result);
        searching = warp::any(active);
        if (searching) continue;
        active = start_walk();
      } else if (!traced) {
        continue;
      }
      if (traced) active = walk(active);
      if (!warp::any(active)) break;
      if (active) rows_.go_back(goal_);
    }
    report();
  }

 private:
  GBIO_DEVICE bool has_pair() const { return work_.pair >= 0; }
  GBIO_DEVICE TopKey::Bits* tops() const { return reinterpret_cast<TopKey::Bits*>(work_.memory); }
  GBIO_DEVICE std::uint32_t* cigar_end() const {
    return reinterpret_cast<std::uint32_t*>(work_.memory + layout_.cigar_end);
  }
  GBIO_DEVICE uint4* trace(int strip) const {
    return reinterpret_cast<uint4*>(work_.memory + layout_.trace +
                                    (whole_ ? strip * strips_.trace_bytes() : 0));
  }
  GBIO_DEVICE int kept_capacity() const {
    if (!args_.walks || whole_ || !has_pair()) return 0;
    const std::int64_t rows = (work_.bytes - layout_.kept_rows) / strips_.row_bytes();
    return rows < strips_.count() ? static_cast<int>(rows) : strips_.count();
  }

  GBIO_DEVICE void start() {
    goal_ = strips_.count() - 1;
    if (has_pair()) {
      RowEntry<kPieces>* const entries = entries_of<kPieces>(rows_.current());
      for (int column = group_.rank; column <= strips_.last_entry(0); column += group_.lanes) {
        const int score = rules_.top_border(column);
        RowEntry<kPieces> entry;
#pragma unroll
        for (int piece = 0; piece < kPieces; ++piece) {
          entry.words[piece] = pack(score, score + rules_.open[piece]);
        }
        entries[column] = entry;
      }
      rows_.arrive(rows_.current(), {0, 0}, group_.leads());
      if constexpr (kTops) {
        const int last = strips_.grid.rows + strips_.grid.columns;
        for (int sum = group_.rank; sum <= last; sum += group_.lanes) tops()[sum] = TopKey::kNone;
      }
    }
    warp::sync();
  }

  GBIO_DEVICE SweepResult sweep(bool active, bool searching, bool traced) {
    StripJob job{.query = query_.data(),
                 .target = target_.data(),
                 .strips = strips_,
                 .row_above = strips_.row_above(rows_.strip()),
                 .anchor = rows_.anchor(),
                 .above = rows_.current(),
                 .below = rows_.current(),
                 .trace = trace(rows_.strip()),
                 .tops = tops(),
                 .searching = searching,
                 .score_to_beat = searching ? max(ends_.best.score - 1, 0) : -kNoScore};
    if (active) {
      job.below = rows_.make_room(goal_);
      job.last_column = strips_.last_entry(job.row_above + strips_.height());
      if (!searching) job.last_column = min(job.last_column, walk_.at.column);
    }
    build_profile(args_, job, job.row_above + group_.rank * kLaneRows + 1);
    const SweepResult result = traced ? Sweep<kPieces, kSearch, true>{args_, group_, job}.run()
                                      : Sweep<kPieces, kSearch, false>{args_, group_, job}.run();
    warp::sync();
    if (active && (searching || !traced)) {
      const int anchor = unwrap(entries_of<kPieces>(job.below)->words[0], job.anchor);
      rows_.arrive(job.below, {rows_.strip() + 1, anchor}, group_.leads());
    }
    warp::sync();
    return result;
  }

  // Takes in what a strip has shown. Returns whether the search goes on.
  GBIO_DEVICE bool search(bool active, const SweepResult& result) {
    const bool last = rows_.strip() == strips_.count();
    if constexpr (kSearch == Search::best_cell) {
      const Cell best = group_.best(result.found);
      if (active) ends_.best = better(ends_.best, best);
    } else {
      if (kTops && active) visit_tops();
      Cell edge = result.found;
      if (active && last) edge = better(edge, search_last_row(result.last_score));
      if (rules_.free.query_end || warp::any(active && last)) edge = group_.best(edge);
      if (active) ends_.edge = better(ends_.edge, edge);
    }
    return active && !last && !ends_.dropped;
  }

  GBIO_DEVICE void visit_tops() {
    const Grid& grid = strips_.grid;
    const int complete = grid.complete_after(strips_.row_above(rows_.strip()), grid.rows);
    // The atomics that wrote them went past this multiprocessor's cache.
    const volatile TopKey::Bits* const keys = tops();
    constexpr int kAtOnce = 4;
    while (next_top_ <= complete && !ends_.dropped) {
      TopKey::Bits some[kAtOnce];
#pragma unroll
      for (int at = 0; at < kAtOnce; ++at) some[at] = keys[min(next_top_ + at, complete)];
#pragma unroll
      for (const TopKey::Bits key : some) {
        if (next_top_ > complete || ends_.dropped) break;
        ends_.visit_top(rules_, TopKey::cell(key, grid.anti_diagonal(next_top_), next_top_));
        ++next_top_;
      }
    }
  }

  // This lane's share of the last row's candidates.
  GBIO_DEVICE Cell search_last_row(int last_score) const {
    const Grid& grid = strips_.grid;
    const RowEntry<kPieces>* const entries = entries_of<kPieces>(rows_.current());
    const int first = strips_.first_entry(grid.rows);
    if (rules_.mode == AlignMode::global && !rules_.free.target_end) {
      return {unwrap(entries[grid.columns - first].words[0], last_score), grid.rows, grid.columns};
    }
    Cell best;
    int score = rows_.anchor();
    for (int column = first + group_.rank; column <= grid.columns; column += group_.lanes) {
      score = unwrap(entries[column - first].words[0], score);
      if (column > 0 && score > best.score) best = {score, grid.rows, column};
    }
    return best;
  }

  GBIO_DEVICE bool start_walk() {
    end_ = ends_.choose(rules_, strips_.grid);
    walk_.at = args_.walks ? end_ : Cell{};
    if (has_pair() && group_.leads()) walk_.cigar.end = cigar_end();
    const bool active = has_pair() && !walk_.done(rules_);
    if (active) goal_ = strips_.strip_of(end_.row);
    return active;
  }

  // Walks through the traced strips. Returns whether the path goes on above them.
  GBIO_DEVICE bool walk(bool active) {
    int row_above = strips_.row_above(goal_);
    bool traced = active;
    while (warp::any(traced)) {
      follow_move(traced, row_above);
      active = active && !walk_.done(rules_);
      if (traced && walk_.at.row <= row_above) {
        --goal_;
        row_above -= strips_.height();
        traced = whole_;
      }
      traced = traced && active;
    }
    return active;
  }

  // Each lane looks one cell further along the present move, and the walk follows it to its end.
  GBIO_DEVICE void follow_move(bool active, int row_above) {
    const Move move = walk_.move;
    const int row = walk_.at.row - group_.rank * move.rows();
    const int column = walk_.at.column - group_.rank * move.columns();
    const int first_entry = strips_.first_entry(row_above);
    const bool inside = active && row > max(row_above, 0) && column > first_entry;
    unsigned flags = 0;
    char query = 0;
    char target = 0;
    if (inside) {
      flags = flags_at<kPieces>(trace(goal_), group_.lanes, row - row_above - 1,
                                column - first_entry - 1);
      query = query_[row - 1];
      target = target_[column - 1];
    }
    bool goes_on = inside && move.goes_on(flags);
    int gained = 0;
    if constexpr (kSearch == Search::best_cell) {
      const int letter = WarpTables::codes()[static_cast<std::uint8_t>(target)];
      const int other = WarpTables::codes()[static_cast<std::uint8_t>(query)];
      const int score = args_.table->scores[letter / 4][other][letter % 4];
      gained = group_.inclusive_sum(score);
      goes_on = goes_on && (move.gap || gained - score != walk_.at.score);
    }
    const unsigned going = group_.ballot(goes_on);
    const int steps = __popc(going & ~(going + 1));
    const unsigned equal = group_.ballot(equal_but_for_case(query, target));
    const int last_flags = group_.from(inside ? static_cast<int>(flags) : -1, steps);
    if constexpr (kSearch == Search::best_cell) gained = group_.from(gained, max(steps - 1, 0));
    if (!active) return;

    if (move.gap) {
      walk_.follow_gap(rules_, steps);
    } else if (steps > 0) {
      add_pairs(equal, steps);
      walk_.at = {walk_.at.score - gained, walk_.at.row - steps, walk_.at.column - steps};
    }
    if (steps < group_.lanes && last_flags >= 0) walk_.turn(rules_, last_flags);
  }

  // `equal` has a bit for each of `count` pairs of bases.
  GBIO_DEVICE void add_pairs(unsigned equal, int count) {
    for (int at = 0; at < count;) {
      const bool same = (equal >> at & 1) != 0;
      const unsigned others = (same ? ~equal : equal) >> at;
      const int length = others == 0 ? count - at : min(warp::first_lane(others), count - at);
      walk_.cigar.add(same ? CigarOp::equal : CigarOp::different, length);
      at += length;
    }
  }

  GBIO_DEVICE void report() {
    const AlignViews& results = args_.pairs.results;
    const AlignIntervals intervals = walk_.finish(rules_, end_);
    std::int64_t at = -1;
    if (has_pair() && group_.leads()) {
      results.scores[work_.pair] = end_.score;
      results.status[work_.pair] = ends_.dropped || strips_.grid.cut ? kAlignStopped : kEntryOk;
      if (!results.intervals.empty()) results.intervals[work_.pair] = intervals;
      if (args_.pairs.wants_cigars()) at = stage_cigar(args_, work_.pair, walk_.cigar.size);
    }
    warp::sync();
    at = group_.from(at, 0);
    if (has_pair() && at >= 0) {
      const int size = walk_.cigar.size;
      for (int element = group_.rank; element < size; element += group_.lanes) {
        args_.staged[at + element] = cigar_end()[element - size];
      }
    }
    warp::sync();
  }

  const AlignArgs& args_;
  const Rules& rules_;
  const Group& group_;
  const Assignment work_;
  const Span<const char> query_;
  const Span<const char> target_;
  const Strips strips_;
  const Layout layout_;
  const bool whole_;  // The search writes the traces of all strips.
  Rows rows_;

  int goal_ = 0;  // The strip whose trace is needed next.
  int next_top_ = 2;
  Ends ends_;
  Cell end_;
  Walk walk_;
};

}  // namespace gbio::detail::pairwise
