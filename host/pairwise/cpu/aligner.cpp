#include "host/pairwise/cpu/aligner.hpp"

#include <array>
#include <bit>
#include <memory>
#include <numeric>

#include "host/pairwise/cpu/fill.hpp"
#include "host/pairwise/options.hpp"
#include "host/runtime/parallel.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::detail::pairwise {
namespace {

// Uninitialised memory that is aligned for any vector, and grows when asked for more.
class Room {
 public:
  template <class T>
  T* hold(std::int64_t count) {
    const std::size_t lines = divide_up(count * sizeof(T), sizeof(Line));
    if (lines > lines_) {
      lines_ = 0;
      memory_.reset();
      memory_ = std::make_unique_for_overwrite<Line[]>(lines);
      lines_ = lines;
    }
    return reinterpret_cast<T*>(memory_.get());
  }

 private:
  struct alignas(64) Line {
    unsigned char bytes[64];
  };
  std::unique_ptr<Line[]> memory_;
  std::size_t lines_ = 0;
};

// What a thread keeps from pair to pair.
struct Workspace {
  Room letters, profile, state, trace, tops, cigar;
};

// What all pairs of a call share.
struct Call {
  Pairs pairs;
  Rules rules;
  const ScoreMatrix& matrix;
  std::array<std::array<std::int8_t, ScoreMatrix::kMaxLetters>, ScoreMatrix::kMaxLetters> by_target;
  std::int64_t trace_limit;
};

bool is_striped(const Rules& rules, const Grid& grid) {
  return grid.band == kNoBand && !follows_tops(rules, grid.cut);
}

template <class Score>
class PairAligner {
 public:
  PairAligner(const Call& call, Workspace& room, const char* query, const char* target,
              const Grid& grid)
      : call_(call),
        rules_(call.rules),
        room_(room),
        query_(query),
        shape_{vector_lanes(sizeof(Score)), kFlagsPerPiece * rules_.pieces},
        column_bytes_(shape_.column_bytes(grid)),
        traced_columns_(static_cast<int>(
            std::clamp<std::int64_t>(call.trace_limit / column_bytes_, 1, grid.columns))),
        columns_{.rules = &rules_, .matrix = &call.matrix, .grid = grid, .target = target} {
    const bool striped = is_striped(rules_, grid);
    columns_.order = {striped, shape_.lanes, striped ? divide_up(grid.rows, shape_.lanes) : 1};
    const std::int64_t stride = round_up(grid.rows, kMostVectorLanes) + 2 * kMostVectorLanes;
    Score* const state = room.state.hold<Score>(5 * stride) + kMostVectorLanes;
    for (int plane = 0; plane < 2; ++plane) {
      columns_.cells[plane] = state + plane * stride;
      columns_.deletions[plane] = state + (2 + plane) * stride;
    }
    best_cells_ = state + 4 * stride;
    build_profile(stride - kMostVectorLanes);
  }

  // With `walks`, it keeps the trace if all of it fits.
  Ends search(bool walks) {
    const Grid& grid = columns_.grid;
    Ends ends;
    start();
    Columns<Score> searched = columns_;
    searched.last_row = grid.rows;
    searched.ends = &ends;
    if (walks && traced_columns_ == grid.columns) searched.trace = trace();
    if (walks && rules_.local()) searched.best_cells = best_cells_;
    if (follows_tops(rules_, grid.cut)) {
      const std::int64_t sums = grid.rows + grid.columns + kMostVectorLanes;
      auto* const tops = room_.tops.hold<std::int32_t>(3 * sums);
      std::fill_n(tops, 3 * sums, kNoScore);
      searched.tops = {tops, tops + sums, tops + 2 * sums};
    }
    fill(searched, 0, grid.columns);
    if (rules_.free.query_end) {
      ends.edge = better(ends.edge, best_of(columns_.cells[grid.columns % 2], grid.columns));
    }
    if (searched.best_cells != nullptr && ends.best.score > 0) {
      ends.best = best_of(best_cells_, ends.best.column);
    }
    return ends;
  }

  void walk_back(Walk& walk) {
    if (traced_columns_ == columns_.grid.columns) return follow_trace(walk, 0);
    start();
    recompute(walk, 0);
  }

 private:
  // The rows that the next column reads.
  struct Checkpoint {
    int column;
    int first_row;
    std::vector<Score> planes[3];
  };

  std::uint8_t* trace() {
    return room_.trace.hold<std::uint8_t>(traced_columns_ * column_bytes_ + 8);
  }

  // Calls visit(row, place) for each row in order.
  void for_each_row(const auto& visit) const {
    const RowOrder order = columns_.order;
    const int rows = columns_.grid.rows;
    const int run = order.striped ? order.segments : rows;
    const int step = order.striped ? order.lanes : 1;
    for (int lane = 0, row = 1; row <= rows; ++lane) {
      for (int place = lane, end = std::min(row + run, rows + 1); row < end; place += step)
        visit(row++, place);
    }
  }

  Cell best_of(const Score* cells, int column) const {
    Cell best;
    for_each_row([&](int row, int place) {
      if (cells[place] > best.score) best = {cells[place], row, column};
    });
    return best;
  }

  void build_profile(std::int64_t stride) {
    auto* const letters = room_.letters.hold<std::uint8_t>(stride);
    std::fill_n(letters, stride, kNoLetter);
    for_each_row([letters, query = query_, &matrix = call_.matrix](int row, int place) {
      letters[place] = matrix.index_of(query[row - 1]);
    });
    auto* const profile = room_.profile.hold<std::int8_t>(call_.matrix.size() * stride);
    for (int letter = 0; letter < call_.matrix.size(); ++letter) {
      look_up_scores(call_.by_target[letter].data(), letters, stride, profile + letter * stride);
    }
    columns_.profile = profile;
    columns_.profile_stride = stride;
  }

  // Sets up column 0.
  void start() {
    const Grid& grid = columns_.grid;
    for (Score* const plane : columns_.cells)
      std::fill_n(plane, grid.rows + kMostVectorLanes, kLowestScore<Score>);
    Score* const cells = columns_.cells[0];
    cells[-1] = 0;
    for_each_row([&](int row, int place) {
      if (row <= grid.band) cells[place] = rules_.left_border(row);
    });
    for (int piece = 0; piece < rules_.pieces; ++piece) {
      std::transform(cells, cells + grid.rows + kMostVectorLanes, columns_.deletions[piece],
                     [open = rules_.open[piece]](Score cell) { return cell + open; });
    }
  }

  Score* plane_of(int plane, int column) const {
    return plane == 0 ? columns_.cells[column % 2] : columns_.deletions[plane - 1];
  }

  Checkpoint save(int column) const {
    const int band = columns_.grid.band;
    const int last = columns_.order.striped ? columns_.order.segments * columns_.order.lanes
                                            : std::min(columns_.last_row, column + band);
    Checkpoint point{column, std::max(0, column - band)};
    for (int plane = 0; plane <= rules_.pieces; ++plane) {
      const Score* const scores = plane_of(plane, column) - 1;
      point.planes[plane].assign(scores + point.first_row, scores + last + 1);
    }
    return point;
  }

  void restore(const Checkpoint& point) {
    for (int plane = 0; plane <= rules_.pieces; ++plane) {
      std::ranges::copy(point.planes[plane], plane_of(plane, point.column) - 1 + point.first_row);
    }
  }

  // Walks as far as column `done`, which is the present one. Columns that are too many to trace at
  // once are cut into parts, the last of which is walked first.
  void recompute(Walk& walk, int done) {
    constexpr int kMostParts = 16;
    const int last = walk.at.column;
    columns_.last_row = walk.at.row;
    if (last - done <= traced_columns_) {
      Columns<Score> traced = columns_;
      traced.trace = trace();
      fill(traced, done, last);
      return follow_trace(walk, done);
    }
    const int width = std::max(traced_columns_, divide_up(last - done, kMostParts));
    std::vector<Checkpoint> points{save(done)};
    for (int column = done; column + width < last; column += width) {
      fill(columns_, column, column + width);
      points.push_back(save(column + width));
    }
    for (; !points.empty() && !walk.done(rules_); points.pop_back()) {
      restore(points.back());
      recompute(walk, points.back().column);
    }
  }

  // The trace holds the columns after `done`.
  void follow_trace(Walk& shared, int done) {
    const std::uint8_t* const columns = trace();
    const int lane_bits = std::countr_zero(static_cast<unsigned>(shape_.lanes));
    const int mask_bytes = shape_.mask_bytes();
    Walk walk = shared;
    while (walk.at.column > done && !walk.done(rules_)) {
      const int place =
          columns_.order.place(walk.at.row) - std::max(0, walk.at.column - columns_.grid.band - 1);
      const int lane = place & (shape_.lanes - 1);
      const std::uint8_t* const masks = columns + (walk.at.column - done - 1) * column_bytes_ +
                                        (place >> lane_bits) * shape_.flags * mask_bytes + lane / 8;
      const auto flag = [&](int index) {
        return (masks[index * mask_bytes] >> lane % 8 & 1U) << index;
      };
      unsigned flags = flag(1);
      if (walk.move.gap || flags != 0) {
        for (int index = 0; index < shape_.flags; ++index) flags |= flag(index);
      }
      if (!walk.move.goes_on(flags)) {
        walk.turn(rules_, flags);
      } else if (walk.move.gap) {
        walk.follow_gap(rules_, 1);
      } else {
        const char query = query_[--walk.at.row];
        const char target = columns_.target[--walk.at.column];
        walk.cigar.add(equal_but_for_case(query, target) ? CigarOp::equal : CigarOp::different, 1);
        walk.at.score -= call_.matrix.score(query, target);
      }
    }
    shared = walk;
  }

  const Call& call_;
  const Rules& rules_;
  Workspace& room_;
  const char* query_;
  TraceShape shape_;
  std::int64_t column_bytes_;
  int traced_columns_;
  Columns<Score> columns_;
  Score* best_cells_;
};

bool fits_16_bits(const Call& call, const Grid& grid) {
  const std::int64_t pairs = std::min(grid.rows, grid.columns);
  // Every cell is reached by pairs and one gap, and without a band by two gaps.
  std::int64_t lowest = pairs * std::min(call.matrix.lowest(), 0) +
                        call.rules.gap(std::min(grid.band, std::max(grid.rows, grid.columns)));
  if (grid.band == kNoBand) {
    lowest = std::max<std::int64_t>(
        lowest, std::int64_t{call.rules.gap(grid.rows)} + call.rules.gap(grid.columns));
  }
  // The scan of striped rows adds the extensions of a whole column.
  const std::int64_t ramp =
      is_striped(call.rules, grid) ? std::int64_t{grid.rows} * -call.rules.extend[0] : 0;
  return pairs * std::max(call.matrix.highest(), 0) + ramp <= kNarrowReach &&
         (call.rules.local() || lowest >= -kNarrowReach);
}

void align_pair(const Call& call, Workspace& room, std::int64_t pair,
                std::vector<std::uint32_t>& cigars) {
  const AlignViews& results = call.pairs.results;
  if (!call.pairs.is_valid(pair)) {
    results.status[pair] = kBadEntry;
    return;
  }
  const Rules& rules = call.rules;
  const Span<const char> query = call.pairs.query(pair), target = call.pairs.target(pair);
  const auto rows = static_cast<int>(query.size()), columns = static_cast<int>(target.size());
  const Grid grid = Grid::of(rows, columns, rules.band);
  const std::int64_t most = call.pairs.wants_cigars() ? max_cigar_size(grid.rows, grid.columns) : 0;
  Walk walk{.cigar = {.end = most > 0 ? room.cigar.hold<std::uint32_t>(most) + most : nullptr}};
  Cell end;
  bool stopped = false;
  const auto align = [&](auto aligner) {
    const bool walks = call.pairs.wants_walks(rules);
    const Ends ends = aligner.search(walks);
    end = ends.choose(rules, grid);
    stopped = ends.dropped || grid.cut;
    if (!walks) return;
    walk.at = end;
    if (!walk.done(rules)) aligner.walk_back(walk);
  };
  if (rows == 0 || columns == 0) {
    walk.at = end = end_without_cells(rules, rows, columns);
  } else if (fits_16_bits(call, grid)) {
    align(PairAligner<std::int16_t>{call, room, query.data(), target.data(), grid});
  } else {
    align(PairAligner<std::int32_t>{call, room, query.data(), target.data(), grid});
  }

  const AlignIntervals intervals = walk.finish(rules, end);
  results.scores[pair] = end.score;
  results.status[pair] = stopped ? kAlignStopped : kEntryOk;
  if (!results.intervals.empty()) results.intervals[pair] = intervals;
  if (call.pairs.wants_cigars()) {
    results.cigar_offsets[pair + 1] = walk.cigar.size;
    cigars.insert(cigars.end(), walk.cigar.end - walk.cigar.size, walk.cigar.end);
  }
}

}  // namespace

CigarPieces align_on_cpu(const Pairs& pairs, const AlignOptions& options, int threads) {
  constexpr std::size_t kMostTraceBytes = std::size_t{64} << 20;
  constexpr std::int64_t kPiecesPerThread = 256;
  // Half of a budget is left for the columns that are kept.
  const std::size_t share = options.memory_budget / 2 / threads;
  Call call{pairs,
            rules_of(options),
            options.matrix,
            {},
            static_cast<std::int64_t>(options.memory_budget == 0 ? kMostTraceBytes : share)};
  for (int row = 0; row < options.matrix.size(); ++row) {
    for (int column = 0; column < options.matrix.size(); ++column) {
      call.by_target[column][row] = static_cast<std::int8_t>(options.matrix.at(row, column));
    }
  }

  const Span<std::int64_t> offsets = pairs.results.cigar_offsets;
  std::fill(offsets.begin(), offsets.end(), 0);
  CigarPieces pieces(std::min(pairs.size(), kPiecesPerThread * threads));
  std::vector<Workspace> rooms(threads);
  parallel_for(threads, std::ssize(pieces), [&](int worker, std::int64_t piece) {
    std::vector<std::uint32_t> cigars;
    const std::int64_t end = pairs.size() * (piece + 1) / std::ssize(pieces);
    for (std::int64_t pair = pairs.size() * piece / std::ssize(pieces); pair < end; ++pair) {
      align_pair(call, rooms[worker], pair, cigars);
    }
    pieces[piece] = std::move(cigars);
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return pieces;
}

}  // namespace gbio::detail::pairwise
