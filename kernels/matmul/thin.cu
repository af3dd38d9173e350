// Products with very few rows or columns, whose tiles would leave most threads of a block idle.
//
// Work split: the lanes of a team share the depths of one task, and add their sums at the end. The
//   third axis of the grid is the piece of the sums.
// Memory: operands come straight from global memory. Adjacent threads take adjacent elements of the
//   long operand: adjacent depths of one task, or the same depth of adjacent tasks.
// Invariants:
//   - All lanes of a warp reach the shuffles, those without a task too.
#include "kernels/matmul/thin.hpp"

#include "kernels/common/warp.cuh"
#include "kernels/matmul/by_elements.hpp"
#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {
namespace {

constexpr int kThinWarps = 4;

template <class T>
struct ThinArgs {
  ElementProduct<T> whole;  // Its a is the long operand.
  std::int64_t long_outers, short_outers;
  ThinSplit split;
  WideDivisor long_tasks, short_tasks;
};

// The outers of one operand that a task has: `first`, and the others `gap` apart.
template <class T, int kCount>
class Outers {
 public:
  GBIO_DEVICE Outers(const Elements& operand, std::int64_t entry, std::int64_t first,
                     std::int64_t gap, std::int64_t extent, std::int64_t depth, int lanes)
      : next_(operand.at<T>(entry, first, depth)),
        outer_step_(gap * operand.outer_step),
        depth_step_(lanes * operand.depth_step),
        conjugate_(operand.conjugate) {
#pragma unroll
    for (int i = 1; i < kCount; ++i) count_ += first + i * gap < extent ? 1 : 0;
  }

  GBIO_DEVICE bool has(int i) const { return i < count_; }

  // Reads one depth, if it exists, and moves on to this lane's next.
  GBIO_DEVICE void read(bool exists, T (&to)[kCount]) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) to[i] = exists && has(i) ? next_[i * outer_step_] : T{};
    next_ += depth_step_;
  }
  GBIO_DEVICE Wide<T> value(T element) const { return conjugate_if(conjugate_, widen(element)); }

 private:
  const T* next_;
  std::int64_t outer_step_, depth_step_;
  int count_ = 1;
  bool conjugate_;
};

template <class W>
GBIO_DEVICE W plus_lane(W sum, int distance) {
  if constexpr (kIsComplex<W>) {
    return {plus_lane(sum.re, distance), plus_lane(sum.im, distance)};
  } else {
    return sum + warp::from_xor(sum, distance);
  }
}

// A lane issues the loads of several depths before it uses the first.
template <class T, int kShort>
GBIO_DEVICE void add_depths(Outers<T, kThinSide>& a, Outers<T, kShort>& b, std::int64_t depths,
                            Wide<T> (&sums)[kThinSide * kShort]) {
  constexpr int kAhead = sizeof(T) <= 4 ? 4 : sizeof(T) == 8 || kShort == 1 ? 2 : 1;
#pragma unroll 1
  for (; depths > 0; depths -= kAhead) {
    T from_a[kAhead][kThinSide], from_b[kAhead][kShort];
#pragma unroll
    for (int d = 0; d < kAhead; ++d) {
      a.read(d < depths, from_a[d]);
      b.read(d < depths, from_b[d]);
    }
#pragma unroll
    for (int d = 0; d < kAhead; ++d) {
#pragma unroll
      for (int i = 0; i < kThinSide * kShort; ++i)
        sums[i] =
            multiply_add(a.value(from_a[d][i / kShort]), b.value(from_b[d][i % kShort]), sums[i]);
    }
  }
}

template <class T, int kShort>
__global__ void __launch_bounds__(kThinWarps* warp::kLanes)
    multiply_thin(const __grid_constant__ ThinArgs<T> args) {
  const Product& product = args.whole.product;
  const ThinSplit& split = args.split;
  const int lanes = 1 << split.lane_bits, team_bits = 5 - split.lane_bits;
  const int lane =
      split.lanes_are_adjacent ? warp::lane() & (lanes - 1) : warp::lane() >> team_bits;
  const int team = split.lanes_are_adjacent ? warp::lane() >> split.lane_bits
                                            : warp::lane() & ((1 << team_bits) - 1);
  const std::int64_t block = std::int64_t{blockIdx.y} * gridDim.x + blockIdx.x;
  const std::int64_t task = ((block * kThinWarps + threadIdx.x / warp::kLanes) << team_bits) + team;
  const auto [line, row] = args.long_tasks.divide(task);
  const auto [number, col] = args.short_tasks.divide(line);
  const bool has_task = number < product.batch_count;
  const std::int64_t entry = has_task ? number : 0;

  const int piece = static_cast<int>(blockIdx.z);
  const std::int64_t depth = piece * product.k + lane;
  Outers<T, kThinSide> a{args.whole.a,     entry, row,  split.long_tasks,
                         args.long_outers, depth, lanes};
  Outers<T, kShort> b{args.whole.b, entry, col, split.short_tasks, args.short_outers, depth, lanes};
  const Blend<T> blend = args.whole.blend(entry);
  Wide<T> sums[kThinSide * kShort] = {};
  if (has_task && blend.needs_sum())
    add_depths(a, b, (product.depth_of(piece) - lane + lanes - 1) >> split.lane_bits, sums);
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (Wide<T>& sum : sums)
      sum = plus_lane(sum, split.lanes_are_adjacent ? distance : distance << team_bits);
  }

  // Each lane has all sums now, so the lanes share the writing.
#pragma unroll 1
  for (int at = lane; at < (has_task ? kThinSide * kShort : 0); at += lanes) {
    Wide<T> sum = sums[0];
#pragma unroll
    for (int i = 1; i < kThinSide * kShort; ++i) sum = i == at ? sums[i] : sum;
    const std::int64_t of_long = row + at / kShort * split.long_tasks;
    const std::int64_t of_short = col + at % kShort * split.short_tasks;
    const std::int64_t i = split.b_is_long ? of_short : of_long,
                       j = split.b_is_long ? of_long : of_short;
    if (a.has(at / kShort) && b.has(at % kShort) && product.touches(i, j))
      args.whole.update(blend, entry, i, j + piece * product.pieces.c_stride, sum);
  }
}

}  // namespace

void launch_thin(const ProductCall& call, const ThinSplit& split, Plan& plan) {
  const Product& p = call.product;
  with_type(call.type, [&]<class T>(T) {
    ThinArgs<T> args{ElementProduct<T>::of(call),
                     std::max(p.m, p.n),
                     std::min(p.m, p.n),
                     split,
                     WideDivisor{split.long_tasks},
                     WideDivisor{split.short_tasks}};
    if (split.b_is_long) std::swap(args.whole.a, args.whole.b);
    plan.launch(args.short_outers == 1 ? kernel_handle<multiply_thin<T, 1>>()
                                       : kernel_handle<multiply_thin<T, kThinSide>>(),
                Split{.units = divide_up(split.warps, kThinWarps)}.shape(kThinWarps * warp::kLanes,
                                                                         0, p.piece_count),
                args);
  });
}

}  // namespace gbio::detail::level3
