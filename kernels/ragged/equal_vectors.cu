// The level 1 routines on vectors of one length without gaps, at any addresses.
//
// Work split: a team of lanes takes a piece of one vector, and adjacent lanes take adjacent chunks
//   of 16 bytes. A second launch merges the pieces of a reduction.
// Memory: the elements before and after the whole chunks move one by one, and so do all if the
//   operands lie differently in their chunks.
// Invariants:
//   - Lanes and pieces merge in a fixed order, so the same call gives the same bits.
#include "kernels/common/residency.cuh"
#include "kernels/ragged/addresses.cuh"
#include "kernels/ragged/chunks.cuh"
#include "kernels/ragged/equal_vectors.hpp"
#include "kernels/ragged/vector_steps.cuh"

namespace gbio::detail::ragged {
namespace {

// The two ways in which a lane takes several elements of a piece.
template <class T>
struct WholeChunk {
  static constexpr int kCount = kChunk / sizeof(T);
  using Values = Pack<T, kCount>;

  int first;

  static GBIO_DEVICE bool has(int) { return true; }
  GBIO_DEVICE int position(int i) const { return first + i; }
  GBIO_DEVICE Values load(std::uintptr_t piece) const {
    return load_pack<kCount>(at_global_address<T>(piece) + first);
  }
  GBIO_DEVICE void store(std::uintptr_t piece, const Values& values) const {
    store_pack(at_global_address<T>(piece) + first, values);
  }
};

// Those outside the whole chunks are numbered, and the lane takes some that are `lanes` apart.
template <class T>
struct Singles {
  static constexpr int kCount = 4;
  using Values = Pack<T, kCount>;

  int first, lanes;
  int head, in_chunks, count;

  GBIO_DEVICE bool has(int i) const { return first + i * lanes < count; }
  GBIO_DEVICE int position(int i) const {
    const int number = first + i * lanes;
    return number < head ? number : number + in_chunks;
  }
  GBIO_DEVICE Values load(std::uintptr_t piece) const {
    Values values{};
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (has(i)) values[i] = at_global_address<T>(piece)[position(i)];
    }
    return values;
  }
  GBIO_DEVICE void store(std::uintptr_t piece, const Values& values) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (has(i)) at_global_address<T>(piece)[position(i)] = values[i];
    }
  }
};

// The piece of a team. That of a bad entry, or past the batch, is empty.
template <class T>
struct Piece {
  std::int64_t number, entry;
  int lanes, lane;
  int start = 0, length = 0;  // In its vector.
  Addresses addresses = {};

  GBIO_DEVICE explicit Piece(const EqualVectorArgs& args)
      : number((std::int64_t{blockIdx.x} * kVectorThreads + threadIdx.x) >> args.lane_bits),
        lanes(1 << args.lane_bits),
        lane(static_cast<int>(threadIdx.x) & (lanes - 1)) {
    const auto [vector, index] = args.pieces.divide(number);
    entry = vector;
    if (entry >= args.shape.batch_count) return;
    const bool is_first = lane == 0 && index == 0;
    if (is_first) prefetch_for_later_block(args.shape, entry, kVectorThreads >> args.lane_bits);
    const Addresses own = addresses_of<true>(args.shape, entry, is_first);
    if (own.a == 0) return;
    // Pieces part where lines of the cache do.
    const std::int64_t cut = index * args.piece_length - static_cast<int>(own.c % 128 / sizeof(T));
    const std::int64_t end =
        index + 1 == args.pieces.value() ? args.shape.m : cut + args.piece_length;
    start = index == 0 ? 0 : static_cast<int>(cut);
    length = static_cast<int>(end - start);
    const std::uintptr_t offset = start * sizeof(T);
    addresses = {own.a + offset, own.b + offset, own.c + offset};
  }

  // Calls use(share, x, y) for this lane's shares of the piece, with their elements of a and of b.
  template <class Use>
  GBIO_DEVICE void for_each_share(bool has_b, const Use& use) const {
    constexpr int kPerChunk = WholeChunk<T>::kCount;
    const std::uintptr_t a = addresses.a, b = addresses.b, c = addresses.c;
    const bool lie_alike = ((a ^ c) | (b ^ c)) % kChunk == 0;
    const int head = lie_alike ? min(length, static_cast<int>(-c % kChunk / sizeof(T))) : length;
    const int in_chunks = (length - head) & -kPerChunk;
    const int step = lanes * kPerChunk, end = head + in_chunks;
#pragma unroll 1
    for (int first = head + lane * kPerChunk; first < end; first += kChunksInFlight * step) {
      typename WholeChunk<T>::Values x[kChunksInFlight] = {}, y[kChunksInFlight] = {};
#pragma unroll
      for (int i = 0; i < kChunksInFlight; ++i) {
        const WholeChunk<T> chunk{first + i * step};
        if (chunk.first < end) x[i] = chunk.load(a);
        if (chunk.first < end && has_b) y[i] = chunk.load(b);
      }
#pragma unroll
      for (int i = 0; i < kChunksInFlight; ++i) {
        if (first + i * step < end) use(WholeChunk<T>{first + i * step}, x[i], y[i]);
      }
    }
#pragma unroll 1
    for (Singles<T> singles{lane, lanes, head, in_chunks, length - in_chunks}; singles.has(0);
         singles.first += Singles<T>::kCount * lanes) {
      typename Singles<T>::Values x = singles.load(a), y{};
      if (has_b) y = singles.load(b);
      use(singles, x, y);
    }
  }
};

template <class T>
__global__ void __launch_bounds__(kVectorThreads, blocks_that_fit(kVectorThreads, 9))
    map_equal_vectors(const __grid_constant__ EqualVectorArgs args) {
  const Piece<T> piece{args};
  if (piece.length == 0) return;
  const auto alpha = args.alpha.at<Wide<T>>(piece.entry), beta = args.beta.at<Wide<T>>(piece.entry);
  piece.for_each_share(args.has_b, [&](const auto& share, auto& x, const auto& y) {
    if (args.map == blas::MapOp::swap) share.store(piece.addresses.a, y);
    map_pack(args.map, alpha, beta, x, y);
    share.store(piece.addresses.c, x);
  });
}

template <class Fold>
__global__ void __launch_bounds__(kVectorThreads, blocks_that_fit(kVectorThreads, 10))
    reduce_equal_vectors(const __grid_constant__ EqualVectorArgs args) {
  using T = typename Fold::Element;
  auto* parts = static_cast<Fold*>(args.parts);
  if (args.merges) {
    const std::int64_t entry = warp_of_grid(), count = args.pieces.value();
    if (entry >= args.shape.batch_count || addresses_of<true>(args.shape, entry, false).a == 0)
      return;
    const Fold fold = merge_parts(parts + entry * count, count);
    if (warp::lane() == 0) emit(fold, args.reduce, args.results, entry);
    return;
  }
  const Piece<T> piece{args};
  // A fold must take its terms in ascending order, and the singles come last.
  Fold fold{}, of_singles{};
  piece.for_each_share(
      Fold::kProduct, [&]<class Share>(const Share& share, const auto& x, const auto& y) {
        Fold& own = std::is_same_v<Share, Singles<T>> ? of_singles : fold;
#pragma unroll
        for (int i = 0; i < Share::kCount; ++i) {
          if (share.has(i)) blas::add_term(own, x[i], y[i], false, piece.start + share.position(i));
        }
      });
  fold.merge(of_singles);
  merge_team(fold, piece.lanes);
  if (piece.lane != 0 || piece.length == 0) return;
  if (parts == nullptr) return emit(fold, args.reduce, args.results, piece.entry);
  parts[piece.number] = fold;
}

}  // namespace

Kernel<EqualVectorArgs> equal_vector_kernel(const Problem& problem, NumberType type) {
  return blas::with_fold(problem.reduce, type, [&]<class Fold>(Fold) {
    using T = typename Fold::Element;
    if constexpr (kIsComplex<T>) {
      return Kernel<EqualVectorArgs>{};
    } else {
      return problem.kind == Kind::map ? kernel_handle<map_equal_vectors<T>>()
                                       : kernel_handle<reduce_equal_vectors<Fold>>();
    }
  });
}

}  // namespace gbio::detail::ragged
