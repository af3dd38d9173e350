// Batched edit distance with edlib's path.
//
// Work split: a block is one warp. It takes pairs from a shared counter and runs the whole search
//   of search.hpp on each, with every lane on the same course.
// Memory: a pair's scratch is proportional to its length, and a block has room for the trace of one
//   small piece, so nothing grows with rows times columns.
// Invariants: a path's words belong to one warp, which clears them and then only sets bits.

#include "kernels/align/sweep.cuh"

namespace gbio::detail::align {
namespace {

struct WarpAligner {
  const char* query;
  const char* target;
  Word* inserted;
  Word* deleted;
  ColumnWord* forward;
  ColumnWord* backward;
  Deltas<Word>* borders;
  TraceWord* trace;
  SharedTables& tables;

  static GBIO_DEVICE void mark(Word* mask, int begin, int count) {
    for (int at = begin + warp::lane(); at < begin + count; at += warp::kLanes) {
      atomicOr(mask + at / kWordBits, Word{1} << at % kWordBits);
    }
  }
  GBIO_DEVICE void mark_inserted(int begin, int count) const { mark(inserted, begin, count); }
  GBIO_DEVICE void mark_deleted(int begin, int count) const { mark(deleted, begin, count); }
  GBIO_DEVICE bool matches(int row, int column) const { return query[row] == target[column]; }

  GBIO_DEVICE int sweep_traced(const Piece& piece) const {
    const Sweep<true> sweep{.piece = piece,
                            .columns = piece.columns,
                            .tables = tables,
                            .trace = trace,
                            .query = {query + piece.query, 1},
                            .target = {target + piece.target, 1},
                            .own_columns = piece.columns,
                            .border = borders,
                            .last_column = forward};
    sweep.run();
    return score_at(forward, piece.columns, piece.rows);
  }

  // The lanes look at 32 cells of the diagonal at once, and the path follows it to the first gap.
  GBIO_DEVICE void trace_back(const Piece& piece) const {
    const TraceLayout layout = TraceLayout::of(piece.rows, piece.columns);
    int rows = piece.rows;
    int columns = piece.columns;
    while (rows > 0 && columns > 0) {
      const int row = rows - 1 - warp::lane();
      const int column = columns - 1 - warp::lane();
      TraceWord word{};
      if (row >= 0 && column >= 0) word = trace[layout.at(row / kWordBits, column)];
      const Word bit = Word{1} << (row & (kWordBits - 1));
      const unsigned up = warp::ballot((word.up & bit) != 0);
      const unsigned gaps = up | warp::ballot((word.left & bit) != 0);
      const int run = gaps != 0 ? warp::first_lane(gaps) : min(warp::kLanes, min(rows, columns));
      rows -= run;
      columns -= run;
      if (gaps == 0) continue;
      if ((up >> run & 1) != 0) {
        mark_inserted(piece.query + --rows, 1);
      } else {
        mark_deleted(piece.target + --columns, 1);
      }
    }
    mark_inserted(piece.query, rows);
    mark_deleted(piece.target, columns);
  }

  GBIO_DEVICE Cut find_cut(const Piece& piece) const {
    const int before = piece.middle();
    const int after = piece.columns - before;
    const bool back = Sweep<false>::leader() > 0;
    const auto strand = [back](const char* first, int length) {
      return back ? Strand{first + length - 1, -1} : Strand{first, 1};
    };
    const Sweep<false> sweeps{.piece = piece,
                              .columns = after,
                              .tables = tables,
                              .trace = nullptr,
                              .query = strand(query + piece.query, piece.rows),
                              .target = strand(target + piece.target, piece.columns),
                              .own_columns = back ? after : before,
                              .border = borders + (back ? after / Sweep<false>::kLanes + 1 : 0),
                              .last_column = back ? backward : forward};
    sweeps.run();
    const auto cut_at = [&](int row) {
      return Cut{row, score_at(forward, before, row), score_at(backward, after, piece.rows - row)};
    };
    const auto least = [](std::int64_t a, std::int64_t b) { return a < b ? a : b; };
    std::int64_t best = INT64_MAX;
    for (int row = piece.first_cut() + warp::lane(); row <= piece.last_cut(); row += warp::kLanes) {
      const Cut cut = cut_at(row);
      best = least(best, piece.cut_key(row, cut.cost_before + cut.cost_after));
    }
    return cut_at(piece.row_of(warp::reduce(best, least)));
  }
};

GBIO_DEVICE int align_pair(const EditPathsArgs& args, const EditPair& pair, SharedTables& tables) {
  if (!is_valid(pair, args.bases.size(), args.paths.size())) return -1;
  Word* const path = args.paths.data() + pair.path;
  for (int word = warp::lane(); word < edit_path_words(pair); word += warp::kLanes) path[word] = 0;
  warp::sync();
  const WarpAligner aligner{.query = args.bases.data() + pair.query,
                            .target = args.bases.data() + pair.target,
                            .inserted = path,
                            .deleted = path + edit_mask_words(pair.query_length),
                            .forward = args.forward + pair.path,
                            .backward = args.backward + pair.path,
                            .borders = args.borders + 2 * pair.path,
                            .trace = args.traces + blockIdx.x * kTraceWords,
                            .tables = tables};
  return search(aligner, pair.query_length, pair.target_length, args.first_slack);
}

// Turing and consumer Ampere hold at most 16 blocks on a multiprocessor.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ >= 890
constexpr int kResidentBlocks = 20;
#else
constexpr int kResidentBlocks = 16;
#endif

__global__ void __launch_bounds__(warp::kLanes, kResidentBlocks) align_pairs(EditPathsArgs args) {
  __shared__ SharedTables tables;
  while (true) {
    const auto index = static_cast<std::int64_t>(
        warp::from(warp::lane() == 0 ? atomicAdd(args.next_pair, 1ULL) : 0, 0));
    if (index >= args.pairs.size()) return;
    const int distance = align_pair(args, args.pairs[index], tables);
    if (warp::lane() == 0) args.distances[index] = distance;
  }
}

}  // namespace

Kernel<EditPathsArgs> edit_paths_kernel() { return kernel_handle<align_pairs>(); }

}  // namespace gbio::detail::align
