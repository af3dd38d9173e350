// The steps of a round of chaining, between its sorts.
//
// Work split: warps take tasks from a queue, the largest first. To be scored, a read is cut into
//   pieces that no chain leaves. A block scores a dense piece. Every other step takes a whole read.
// Memory: a task uses the part of each array that its anchors cover. A read whose anchors start at
//   b has its chains from b / min_anchors on, where they cannot reach the next read's.
// Invariants: a read with a tie keeps its sorted anchors, with hints, and takes no further step.

#include "kernels/map/hints.hpp"
#include "kernels/map/rescore.cuh"
#include "kernels/map/score.cuh"

namespace gbio::detail::map {
namespace {

constexpr int kBlockThreads = kBlockWarps * warp::kLanes;
constexpr int kMostCrewThreads = kMostCrewWarps * warp::kLanes;

GBIO_DEVICE FoundChains found_chains_of(const ChainArgs& args, int begin) {
  const int first = begin / args.rules.min_anchors;
  return {args.stamps + begin, args.found + first, args.order + first};
}

__global__ void enlist_reads(ChainArgs args) {
  const std::int64_t read = thread_in_grid();
  if (read > args.reads.size()) return;
  args.chain_offsets[read] = 0;
  if (read == args.reads.size() || args.status[read] != kEntryOk) return;
  const auto begin = static_cast<int>(args.offsets[read]);
  const auto size = static_cast<int>(args.offsets[read + 1] - begin);
  if (size >= args.rules.min_anchors) push(args.to, {begin, size, static_cast<int>(read)});
}

// The first round takes short pieces together, since most of them are lone anchors.
__global__ void cut_pieces(ChainArgs args) {
  const int least = args.joining ? 1 : kLeastPiece;
  for_each_task(args.from, [&](const Task& read) {
    const int end = read.begin + read.size;
    int begin = read.begin;
    int repeats = 0;  // Of an x, in the piece so far or close to it.
    const auto cut_at = [&](int cut) {
      const int size = cut - begin;
      const bool is_dense = size >= args.least_dense && repeats >= size / 3;
      if (warp::lane() == 0) push(args.to, {begin, size, read.read, is_dense});
      begin = cut;
      repeats = 0;
    };
    for (int base = read.begin; base < end; base += warp::kLanes) {
      const int own = min(base + warp::lane(), end - 1);
      prefetch_ahead<WarpTeam>(args.anchors, own, end);
      const Anchor anchor = args.anchors[own];
      const Anchor before = args.anchors[max(own - 1, read.begin)];
      if (args.joining) {
        args.words[own] = y_key(anchor.y(), own);
      } else {
        args.diagonals[own] = anchor.x() - anchor.y();
      }
      const bool may_cut = is_cut(before, anchor, args.rules.reach);
      while (const unsigned cuts = warp::ballot(may_cut && own - begin >= least)) {
        cut_at(base + warp::first_lane(cuts));
      }
      repeats += __popc(warp::ballot(before.target_word == anchor.target_word));
    }
    cut_at(end);
  });
}

// Blocks take the dense pieces, and then their warps the others.
template <class ByBlock, class ByWarp>
GBIO_DEVICE void for_each_piece(const ChainArgs& args, ByBlock by_block, ByWarp by_warp) {
  const auto if_dense = [&](const Task& piece) {
    if (piece.is_dense) by_block(piece);
  };
  for_each_task<BlockCrew>(args.from, if_dense, Queue::class_of(args.least_dense));
  for_each_task(args.from, [&](const Task& piece) {
    if (!piece.is_dense) by_warp(piece);
  });
}

__global__ void __launch_bounds__(kMostCrewThreads, 2) score_pieces(ChainArgs args) {
  for_each_piece(
      args,
      [&](const Task& piece) {
        DenseScorer{args, piece}.run();
      },
      [&](const Task& piece) { PieceScorer{args}.run(piece); });
}

__global__ void __launch_bounds__(kMostCrewThreads, 2) rescore_pieces(ChainArgs args) {
  const auto report = [&](const Task& piece, bool is_settled) {
    if (is_settled || warp::lane() != 0) return;
    args.status[piece.read] = kChainTie;
    args.links[piece.begin].score = kUnsettledScore;
  };
  int* const own_words = dynamic_shared<int>() + warp_in_block() * warp::kLanes;
  for_each_piece(
      args,
      [&](const Task& piece) {
        report(piece, DenseRescorer{args, piece}.run());
      },
      [&](const Task& piece) { report(piece, rescore_piece(args, piece, own_words)); });
}

// In two passes, of which the first leaves the fourth ancestors in the stamps.
__global__ void find_leaps(ChainArgs args) {
  const auto climb = [](const Task& read, int steps, int* to, auto step) {
    for (int own = read.begin + BlockCrew::member(); own < read.begin + read.size;
         own += BlockCrew::size()) {
      int anchor = own;
      for (int done = 0; done < steps && anchor != kNoParent; ++done) anchor = step(anchor);
      to[own] = anchor;
    }
    BlockCrew::sync();
  };
  const auto find = [&](const Task& read) {
    if (read.size < args.least_dense || args.status[read.read] == kChainTie) return;
    climb(read, 4, args.stamps, [&](int anchor) { return args.links[anchor].parent; });
    climb(read, warp::kLanes / 4, args.leaps, [&](int anchor) { return args.stamps[anchor]; });
  };
  for_each_task<BlockCrew>(args.from, find, Queue::class_of(args.least_dense));
}

GBIO_DEVICE void leave_to_host(const ChainArgs& args, const Task& read) {
  const auto with_hint = [&](int index) {
    Anchor anchor = args.anchors[index];
    set_hint(anchor, hint_for(args.links[index], index));
    return anchor;
  };
  sweep(warp::kLanes, read.begin + warp::lane(), read.begin + read.size, with_hint,
        [&](int index, const Anchor& anchor) { args.anchors[index] = anchor; });
  if (warp::lane() != 0) return;
  args.chain_offsets[read.read] = 1;
  args.kept[read.begin / args.rules.min_anchors] = {read.read, read.begin, read.size, 0};
}

__global__ void list_read_ends(ChainArgs args) {
  for_each_task(args.from, [&](const Task& read) {
    if (args.status[read.read] == kChainTie) return leave_to_host(args, read);
    const int ends = list_ends<WarpTeam>(args.links, read.begin, read.size, args.rules.min_score,
                                         args.words + read.begin);
    if (warp::lane() != 0) return;
    args.chain_offsets[read.read] = 0;
    if (ends > 0) push(args.to, {read.begin, ends, read.read, read.size >= args.least_dense});
  });
}

__global__ void __launch_bounds__(kBlockThreads) backtrack_reads(ChainArgs args) {
  __shared__ Link windows[kBlockWarps][kLinkWindow];
  for_each_task(args.from, [&](const Task& ends) {
    Backtrack<WarpTeam> backtrack{args.anchors,
                                  args.links,
                                  ends.begin,
                                  args.rules,
                                  found_chains_of(args, ends.begin),
                                  windows[warp_in_block()],
                                  ends.is_dense ? args.leaps : nullptr};
    const int chains = backtrack.run(args.words + ends.begin, ends.size);
    if (warp::lane() == 0 && chains > 0) {
      push(args.to, {ends.begin / args.rules.min_anchors, chains, ends.read});
    }
  });
}

__global__ void gather_read_chains(ChainArgs args) {
  for_each_task(args.from, [&](const Task& chains) {
    const auto begin = static_cast<int>(args.offsets[chains.read]);
    Chain* const kept = args.kept + chains.begin;
    const int chained =
        gather_chains<WarpTeam>(found_chains_of(args, begin), chains.size, chains.read,
                                args.anchors, begin, args.spare + begin, kept);
    if (warp::lane() != 0) return;
    args.chain_offsets[chains.read] = chains.size;
    if (args.will_join && needs_joining(chains.size, args.anchors + begin, kept->count,
                                        args.reads[chains.read].length)) {
      push(args.to, {begin, chained, chains.read});
    }
  });
}

__global__ void pack_chains(ChainArgs args) {
  const std::int64_t read = warp_in_grid();
  if (read >= args.reads.size()) return;
  const std::int64_t first = args.chain_offsets[read];
  for (auto chain = first + warp::lane(); chain < args.chain_offsets[read + 1];
       chain += warp::kLanes) {
    args.chains[chain] = args.kept[args.offsets[read] / args.rules.min_anchors + chain - first];
  }
}

}  // namespace

Kernel<ChainArgs> enlist_reads_kernel() { return kernel_handle<enlist_reads>(); }
Kernel<ChainArgs> cut_pieces_kernel() { return kernel_handle<cut_pieces>(); }
Kernel<ChainArgs> score_kernel() { return kernel_handle<score_pieces>(); }
Kernel<ChainArgs> rescore_kernel() { return kernel_handle<rescore_pieces>(); }
Kernel<ChainArgs> find_leaps_kernel() { return kernel_handle<find_leaps>(); }
Kernel<ChainArgs> list_ends_kernel() { return kernel_handle<list_read_ends>(); }
Kernel<ChainArgs> backtrack_kernel() { return kernel_handle<backtrack_reads>(); }
Kernel<ChainArgs> gather_kernel() { return kernel_handle<gather_read_chains>(); }
Kernel<ChainArgs> pack_chains_kernel() { return kernel_handle<pack_chains>(); }

}  // namespace gbio::detail::map
