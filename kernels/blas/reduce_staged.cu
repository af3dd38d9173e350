// Reductions over dense operands, staged through shared memory.
//
// Work split: a block takes one tile of many short results, and its groups fold them in rounds; or
//   it takes one part of a long result, tile after tile.
// Memory: a tile's operand is one range of addresses, gaps included. The block copies it in aligned
//   packs whatever the length and alignment of the rows, and without passing through registers, so
//   the bytes in flight are bounded by shared memory alone. Blocks overlap each other's phases.
// Invariants:
//   - Nothing is read outside the range from a tile's lowest element to its highest.
//   - A copy has the same address modulo a line as its source, and a warp copies whole lines.
//   - All threads of a block reach every barrier and `merge_lanes`.
#include "kernels/blas/group.cuh"
#include "kernels/common/async_copy.cuh"

namespace gbio::detail::blas {
namespace {

// The copy of one operand of a tile. Positions are bytes from the line that holds its first byte.
template <class T>
class Transfer {
 public:
  GBIO_DEVICE Transfer(const Strided& operand, const Window& window, const Index& corner,
                       const Axes<int>& size)
      : to_(dynamic_shared<char>() + window.offset) {
    const int entries = (size.entry - 1) * window.step.entry;
    const int rows = (size.row - 1) * window.step.row;
    const int items = (size.item - 1) * window.step.item;
    const int lowest = min(entries, 0) + min(rows, 0) + min(items, 0);
    const int highest = max(entries, 0) + max(rows, 0) + max(items, 0);
    const char* first = reinterpret_cast<const char*>(operand.at<T>(corner) + lowest);
    begin_ = static_cast<int>(reinterpret_cast<std::uintptr_t>(first) % kLineBytes);
    end_ = begin_ + (highest - lowest + 1) * static_cast<int>(sizeof(T));
    from_ = first - begin_;
    corner_ = reinterpret_cast<const T*>(to_ + begin_) - lowest;
  }

  GBIO_DEVICE void start_packs() const {
    const int step = static_cast<int>(blockDim.x) * kPackBytes;
    int at = static_cast<int>(threadIdx.x) * kPackBytes;
    if (at >= packs_begin() && at < packs_end()) start_wide_copy(to_ + at, from_ + at);
#pragma unroll 1
    for (at += step; at < packs_end(); at += 4 * step) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (at + i * step < packs_end())
          start_wide_copy(to_ + at + i * step, from_ + at + i * step);
      }
    }
  }

  // Workers 0 to 7 copy what lies before the packs, 8 to 15 what lies after, two bytes each.
  GBIO_DEVICE void copy_edges(int worker) const {
    if (worker >= kPackBytes) return;
    const bool before = worker < kPackBytes / 2;
    const int at = (before ? packs_begin() : packs_end()) + 2 * worker - kPackBytes;
    if (at < begin_ || at >= end_) return;
    *reinterpret_cast<std::uint16_t*>(to_ + at) =
        *reinterpret_cast<const std::uint16_t*>(from_ + at);
  }

  // The copy of the element at the tile's corner.
  GBIO_DEVICE const T* corner() const { return corner_; }

 private:
  GBIO_DEVICE int packs_begin() const { return (begin_ + kPackBytes - 1) & -kPackBytes; }
  GBIO_DEVICE int packs_end() const { return max(end_ & -kPackBytes, packs_begin()); }

  char* to_;
  const char* from_;
  const T* corner_;
  int begin_, end_;
};

// The items of one result in shared memory.
template <class T>
struct Row {
  const T* a;
  const T* x;
  int base;  // The position of its first item within the part.
};

template <class Fold, class T = typename Fold::Element>
GBIO_DEVICE Row<T> stage(const ReduceArgs& args, const Index& corner, const Axes<int>& size,
                         int base) {
  const Transfer<T> a{args.problem.a, args.staging.a, corner, size};
  const Transfer<T> x{args.problem.x, args.staging.x, corner, size};
  a.start_packs();
  if constexpr (Fold::kProduct) {
    x.start_packs();
    x.copy_edges(static_cast<int>(blockDim.x - 1 - threadIdx.x));
  }
  a.copy_edges(static_cast<int>(threadIdx.x));
  finish_wide_copies();
  __syncthreads();
  return {a.corner(), x.corner(), base};
}

// The accesses by which a lane takes its share of a row: whole packs, then single items.
template <class T>
class Share {
  static constexpr int kPack = Access<T, true>::kCount;

 public:
  // The whole row.
  GBIO_DEVICE Share(const ReduceArgs& args, int items)
      : in_packs_(args.staging.wide ? items & -kPack : 0),
        packs_(static_cast<unsigned>(in_packs_) / kPack),
        singles_(items - in_packs_) {}

  GBIO_DEVICE Share(const ReduceArgs& args, int items, const Group& group) : Share(args, items) {
    packs_ = share_of(packs_, group, args);
    singles_ = share_of(singles_, group, args);
    lane_ = group.lane;
    lanes_ = group.lanes;
  }

  template <class Fold>
  GBIO_DEVICE void add_to(Fold& fold, const ReduceArgs& args, const Row<T>& row) const {
    add<true>(fold, args, row, lane_ * kPack, packs_);
    add<false>(fold, args, row, in_packs_ + lane_, singles_);
  }

 private:
  template <bool kWide, class Fold>
  GBIO_DEVICE void add(Fold& fold, const ReduceArgs& args, const Row<T>& row, int first,
                       int count) const {
    using Memory = Access<T, kWide>;
    const int a_step = kWide ? 1 : args.staging.a.step.item;
    const int x_step = kWide ? 1 : args.staging.x.step.item;
    const int hop = lanes_ * Memory::kCount;
    const T* a = row.a + first * a_step;
    const T* x = row.x + first * x_step;
    int position = row.base + first;
    const auto add_next = [&] {
      const auto a_items = Memory::load(a);
      const auto x_items = Fold::kProduct ? Memory::load(x) : a_items;
#pragma unroll
      for (int i = 0; i < Memory::kCount; ++i) {
        add_term(fold, a_items[i], x_items[i], args.problem.conjugate, position + i);
      }
      a += hop * a_step;
      x += hop * x_step;
      position += hop;
    };
    if constexpr (!kWide) {
#pragma unroll 1
      for (; count >= 4; count -= 4) {
#pragma unroll
        for (int i = 0; i < 4; ++i) add_next();
      }
    }
#pragma unroll 1
    for (; count > 0; --count) add_next();
  }

  int in_packs_, packs_, singles_;
  int lane_ = 0, lanes_ = 1;
};

// A tile in shared memory whose results are complete with it.
template <class Fold>
struct LastTile {
  using T = typename Fold::Element;

  const ReduceArgs& args;
  Index corner;
  Axes<int> size;
  Row<T> first;

  // Each thread forms whole results. For the shortest vectors, the bookkeeping of groups would
  // cost more than the sums.
  GBIO_DEVICE void fold_alone() const {
    const Share<T> share{args, size.item};
#pragma unroll 1
    for (int result = threadIdx.x; result < results(); result += blockDim.x) {
      const Axes<int> place = place_of(result);
      Fold fold{};
      share.add_to(fold, args, row_at(place));
      fold.emit(args.problem, index_of(place));
    }
  }

  // `fold` holds the earlier tiles of the first result.
  GBIO_DEVICE void fold_in_groups(Fold fold, const Group& group, std::int64_t part) const {
    const Share<T> share{args, size.item, group};
#pragma unroll 1
    for (int round = 0; round < results(); round += group.count, fold = {}) {
      const bool has_result = round + group.number < results();
      const Axes<int> place = place_of(round + group.number);
      if (has_result) share.add_to(fold, args, row_at(place));
      merge_lanes(fold, args);
      if (has_result && group.lane == 0) deliver(fold, args, index_of(place), part);
    }
  }

  GBIO_DEVICE int results() const { return size.entry * size.row; }

  GBIO_DEVICE Axes<int> place_of(int result) const {
    if constexpr (!Fold::kProduct) return {result, 0, 0};
    const auto entry =
        static_cast<int>((std::uint64_t{2U * result} * args.staging.row_reciprocal) >> 32);
    return {entry, result - entry * args.staging.tile.row, 0};
  }

  GBIO_DEVICE Index index_of(const Axes<int>& place) const {
    return {corner.entry + place.entry, corner.row + place.row, 0};
  }

  GBIO_DEVICE Row<T> row_at(const Axes<int>& place) const {
    const Staging& staging = args.staging;
    return {first.a + (place.entry * staging.a.step.entry + place.row * staging.a.step.row),
            first.x + place.entry * staging.x.step.entry, first.base};
  }
};

template <class Fold>
__global__ __launch_bounds__(kMaxReduceThreads, 2)  //
    void reduce_staged(const __grid_constant__ ReduceArgs args) {
  using T = typename Fold::Element;
  const Staging& staging = args.staging;
  const auto [part, tile] = args.tiles.divide(block_number());
  if (part >= args.parts) return;
  Index corner{tile * staging.tile.entry, 0, part * args.part_items};
  Axes<int> size{1, 1, 0};
  if constexpr (Fold::kProduct) {
    const auto [entry_tile, row_tile] = staging.tiles_per_entry.divide(tile);
    corner.entry = entry_tile * staging.tile.entry;
    corner.row = row_tile * staging.tile.row;
    size.row = min(std::int64_t{staging.tile.row}, args.problem.extent.row - corner.row);
  }
  size.entry = min(std::int64_t{staging.tile.entry}, args.problem.extent.entry - corner.entry);
  const int items = items_of_part(args, part);
  const Group group{args};

  // All tiles but the last belong to one long result.
  Fold fold{};
  Row<T> first{};
  for (int done = 0;; done += size.item, corner.item += size.item) {
    size.item = min(staging.tile.item, items - done);
    first = stage<Fold>(args, corner, size, done);
    if (done + size.item == items) break;
    if (group.number == 0) Share<T>{args, size.item, group}.add_to(fold, args, first);
    __syncthreads();
  }

  const LastTile<Fold> last{args, corner, size, first};
  if (group.lanes == 1 && size.item == args.problem.extent.item) return last.fold_alone();
  last.fold_in_groups(fold, group, part);
}

}  // namespace

Kernel<ReduceArgs> staged_kernel(ReduceOp op, NumberType type) {
  return with_fold(op, type, []<class Fold>(Fold) { return kernel_handle<reduce_staged<Fold>>(); });
}

}  // namespace gbio::detail::blas
