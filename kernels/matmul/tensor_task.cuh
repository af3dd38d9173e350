// A rectangle of a product, computed by one warp from shared memory on the tensor cores. It costs
// only as many blocks as it covers.
//
// 16-bit numbers are summed in float, and all others in double: the tensor cores have no exact
// float, but are as fast in double as the other cores in float, and need a quarter of the loads.
#pragma once

#include "kernels/matmul/by_elements.hpp"
#include "kernels/matmul/lanes.cuh"
#include "kernels/matmul/mma.cuh"
#include "kernels/matmul/tensor.hpp"

namespace gbio::detail::level3 {

// The rows, or columns, of a task in an input. An outer past the end reads from the last one, and
// its sums are dropped.
template <class T>
class TaskSide {
  static constexpr int kSize = sizeof(T);
  static constexpr int kBlocks = (kSize == 2 ? kMostLongTaskCols : kMostTaskRows) / kBlockSide;

 public:
  static constexpr int kDepth = kSize == 2 ? 8 : 4;  // Of one instruction.
  using Value = std::conditional_t<kSize == 2, std::uint32_t,
                                   std::conditional_t<kIsComplex<T>, Complex<double>, double>>;

  GBIO_DEVICE TaskSide(const Input& input, const Slots& slots, int first, int count,
                       bool by_fragments, bool is_sliced, bool spreads_pairs = false,
                       int sweep_bits = 0)
      : first(first),
        count(count),
        spreads_pairs(spreads_pairs),
        input_(input),
        slots_(slots),
        sweep_bits_(sweep_bits) {
    const auto turn_of = [&](int line) { return is_sliced ? slots.turn_of(line) : 0; };
    const int outer_step = input.along_depth ? slots.line_pitch : kSize;
    const auto offset = [&](int outer, int depth) {
      return depth * depth_step() + (outer * outer_step ^ (input.along_depth ? 0 : turn_of(depth)));
    };
    const int own = spreads_pairs ? warp::lane() / 8 + (warp::lane() & 4) : warp::lane() / 4;
#pragma unroll
    for (int i = 0; i < kBlocks; ++i)
      offsets_[i] = offset(first + min(i * kBlockSide + own, count - 1), lane_depth());
    if (by_fragments) {
      const int line = warp::lane() % kBlockSide;
      offsets_[0] = input.along_depth
                        ? offset(first + min(warp::lane(), count - 1), 0)
                        : offset(first + min(warp::lane() - line, (count - 1) & -kBlockSide), line);
    }
    turn_ = input.along_depth ? turn_of(by_fragments ? warp::lane() : own) : 0;
  }

  // Reads kDepth depths from the address `at` on, and moves past them. The planner leaves room for
  // those that an operand lacks.
  template <bool kByFragments, int kCount>
  GBIO_DEVICE void read(int& at, Value (&to)[kCount]) const {
    const int from = at ^ turn_;
    at += kDepth * depth_step();
    if constexpr (kByFragments) {
      read_fragments(from + offsets_[0], to);
    } else {
#pragma unroll
      for (int i = 0; i < kCount; ++i) to[i] = value_at(from + offsets_[i]);
    }
  }

  template <bool kByFragments, int kCount>
  static GBIO_DEVICE void clear_from(int depth, Value (&values)[kCount]) {
#pragma unroll
    for (Value& value : values) {
      if constexpr (kByFragments) {
        value = keep_first(depth - 2 * lane_depth(), value);
      } else if constexpr (kSize == 2) {
        value = keep_first((depth - lane_depth() + 3) >> 2, value);
      } else if (lane_depth() >= depth) {
        value = {};
      }
    }
  }

  const int first, count;
  // For columns that are not read by fragments: whether a lane's two of each block lie 4 apart, not
  // side by side. A warp then writes adjacent elements of a row at once, which meet in fewer banks.
  const bool spreads_pairs;

 private:
  // A lane that reads 16-bit elements one by one takes this depth and the fourth after it, which
  // meet in fewer banks than two neighbours.
  static GBIO_DEVICE int lane_depth() { return warp::lane() % 4; }
  GBIO_DEVICE int depth_step() const {
    return input_.along_depth ? kSize : slots_.line_pitch << sweep_bits_;
  }

  static GBIO_DEVICE T load(int address) {
    const Word<kSize> word = *at_shared_address<const Word<kSize>>(address);
    return bit_cast<T>(word);
  }

  GBIO_DEVICE Value value_at(int address) const {
    if constexpr (kSize == 2) {
      // Where fragments can be loaded, no swizzled lines come this way.
      const int turn = kHasFragmentLoads || input_.along_depth ? 0 : slots_.turn_of(4);
      return fragment_of(load(address), load((address ^ turn) + 4 * depth_step()));
    } else if constexpr (kIsComplex<T>) {
      const T value = conjugate_if(input_.conjugate, load(address));
      return {value.re, value.im};
    } else {
      return load(address);
    }
  }

  template <int kCount>
  GBIO_DEVICE void read_fragments(int address, Value (&to)[kCount]) const {
    Value all[kCount <= 2 ? 2 : 4];
    const char* line = at_shared_address<const char>(address);
    input_.along_depth ? load_fragments<true>(all, line) : load_fragments<false>(all, line);
#pragma unroll
    for (int i = 0; i < kCount; ++i) to[i] = all[i];
  }

  const Input& input_;
  const Slots& slots_;
  int sweep_bits_;
  int turn_;              // Of swizzled lines along depth.
  int offsets_[kBlocks];  // In bytes: of this lane's element of each block.
};

// Aligned 16-bit inputs are read by one instruction for all blocks.
template <class T>
constexpr bool kMayLoadFragments = sizeof(T) == 2 && kHasFragmentLoads;

template <class T>
constexpr int kMostColBlocks = most_task_cols(kIsComplex<T>) / kBlockSide;

// Blocks deal their tasks from different warps on, so small tasks fall to all schedulers alike.
GBIO_DEVICE int first_turn(const Divisor& warps) {
  const int turn = warp_in_block() + ((blockIdx.x + blockIdx.z) * 0x9E3779B9U >> 24);
  return turn - warps.quotient(turn) * warps.value;
}

// Where a warp's task lies in a unit.
template <class T>
struct Place {
  TaskSide<T> rows, cols;
  bool by_fragments;
};

// The blocks that a task covers.
template <int kDown, int kAcross>
struct Blocks {
  static constexpr int kRows = kDown, kCols = kAcross;
};

// Calls body(Blocks) with the fewest that cover a place.
template <class T, int kCols = kMostColBlocks<T>, class Body>
GBIO_DEVICE void with_blocks(const Place<T>& place, const Body& body) {
  if constexpr (kCols > 1) {
    if (place.cols.count <= (kCols - 1) * kBlockSide) return with_blocks<T, kCols - 1>(place, body);
  }
  place.rows.count > 2 * kBlockSide ? body(Blocks<4, kCols>{}) : body(Blocks<2, kCols>{});
}

// The same for a place that may be that of a long task.
template <class T, class Body>
GBIO_DEVICE void with_any_blocks(const Place<T>& place, const Body& body) {
  if constexpr (sizeof(T) == 2) {
    if (place.cols.count > 5 * kBlockSide) return body(Blocks<2, 6>{});
    if (place.cols.count > 4 * kBlockSide) return body(Blocks<2, 5>{});
  }
  with_blocks(place, body);
}

// The sums of up to so many blocks.
template <class T, class Room = Blocks<kMostTaskRows / kBlockSide, kMostColBlocks<T>>>
class TensorTask {
  using Side = TaskSide<T>;
  using Value = typename Side::Value;
  using Sums = std::conditional_t<sizeof(T) == 2, float, double>[Room::kRows][2 * Room::kCols];

 public:
  // `a` and `b` are the addresses in shared memory at which the entry's operands begin.
  template <class Used>
  GBIO_DEVICE void accumulate(Used, const Place<T>& place, int a, int b, int depths) {
    if constexpr (kMayLoadFragments<T> && Used::kCols <= kMostColBlocks<T>) {
      if (place.by_fragments) return add_depths<Used, true>(place, a, b, depths);
    }
    add_depths<Used, false>(place, a, b, depths);
  }

  // The blocks of `Least` are known to be needed. The diagonal of a Hermitian result is where
  // column - row is `diagonal`.
  template <class Least, class Out>
  GBIO_DEVICE void finish(Least, const Place<T>& place, int c, int pitch, const Blend<Out>& blend,
                          int diagonal) const {
    const int gap = place.cols.spreads_pairs ? 4 : 1;
    const int row = warp::lane() / 4, col = warp::lane() % 4 * (gap == 1 ? 2 : 1);
    const int first_row = place.rows.first + row, first_col = place.cols.first + col;
    const int corner = c + first_row * pitch + first_col * int{sizeof(Out)};
    const int rows_left = place.rows.count - row, cols_left = place.cols.count - col;
    const auto update_all = [&] {
#pragma unroll
      for (int i = 0; i < Room::kRows; ++i) {
        if (i >= Least::kRows - 2 && i * kBlockSide >= rows_left) break;
        Out* line = at_shared_address<Out>(corner + i * kBlockSide * pitch);
#pragma unroll
        for (int j = 0; j < 2 * Room::kCols; ++j) {
          const int at = j / 2 * kBlockSide + j % 2 * gap;
          const bool is_real = first_col + at - (first_row + i * kBlockSide) == diagonal;
          if (j / 2 < Least::kCols - 1 || at < cols_left)
            update_element(blend, line[at], sum(i, j), is_real);
        }
      }
    };
    // The same steps are compiled once with the old c, and once without.
    if (blend.needs_old()) return update_all();
    update_all();
  }

 private:
  template <class Used, bool kByFragments>
  GBIO_DEVICE void add_depths(const Place<T>& place, int a, int b, int depths) {
    const auto step = [&](bool is_partial) {
      Value from_a[Used::kRows], from_b[Used::kCols];
      place.rows.template read<kByFragments>(a, from_a);
      place.cols.template read<kByFragments>(b, from_b);
      if (is_partial) {
        Side::template clear_from<kByFragments>(depths, from_a);
        Side::template clear_from<kByFragments>(depths, from_b);
      }
#pragma unroll
      for (int i = 0; i < Used::kRows; i += 2) {
#pragma unroll
        for (int j = 0; j < Used::kCols; ++j)
          multiply(i, 2 * j, from_a[i], from_a[i + 1], from_b[j]);
      }
    };
#pragma unroll 1
    for (; depths >= Side::kDepth; depths -= Side::kDepth) step(false);
    if (depths > 0) step(true);
  }

  GBIO_DEVICE void multiply(int i, int j, Value upper, Value lower, Value b) {
    if constexpr (sizeof(T) == 2) {
      mma_16x8x8<T>(&re_[i][j], &re_[i + 1][j], upper, lower, b);
    } else if constexpr (kIsComplex<T>) {
      mma_16x8x4(&re_[i][j], &re_[i + 1][j], upper.im, lower.im, -b.im);
      mma_16x8x4(&im_[i][j], &im_[i + 1][j], upper.im, lower.im, b.re);
      mma_16x8x4(&re_[i][j], &re_[i + 1][j], upper.re, lower.re, b.re);
      mma_16x8x4(&im_[i][j], &im_[i + 1][j], upper.re, lower.re, b.im);
    } else {
      mma_16x8x4(&re_[i][j], &re_[i + 1][j], upper, lower, b);
    }
  }

  GBIO_DEVICE Wide<T> sum(int i, int j) const {
    if constexpr (kIsComplex<T>) {
      return {static_cast<Real<T>>(re_[i][j]), static_cast<Real<T>>(im_[i][j])};
    } else {
      return static_cast<Wide<T>>(re_[i][j]);
    }
  }

  Sums re_ = {}, im_ = {};
};

}  // namespace gbio::detail::level3
