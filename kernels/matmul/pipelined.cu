// The product of large matrices of float or double.
//
// Work split: a block of four warps, two by two, takes one tile of the result. In float a thread
//   holds 16 x 8 sums; in double a warp holds 64 x 32, on the tensor cores.
// Memory: slices of both operands, kDepth deep, pass through a ring of stages in shared memory and
//   are copied while earlier ones are multiplied. The result goes straight to global memory.
// Invariants:
//   - What lies outside an operand is staged as 0 in a and -0 in b. Adding their product changes
//     no bit, so float gives the same results as the staged kernel.
//   - One barrier a slice is enough: the stage that is refilled after it was read before it.
#include "kernels/matmul/mma.cuh"
#include "kernels/matmul/result.cuh"

namespace gbio::detail::level3 {
namespace {

// The slices of one operand. Those of float are staged with outer along the lines, even if the
// copy has to transpose them, so that a thread reads four rows at once.
template <class T, int kOuter, bool kAlongDepth>
class Slices {
  using Shape = Pipeline<T>;
  static constexpr bool kTransposes = kAlongDepth && sizeof(T) == 4;
  static constexpr bool kStagedAlongDepth = kAlongDepth && !kTransposes;
  static constexpr int kLines = kAlongDepth ? kOuter : Shape::kDepth;
  static constexpr int kLength = kAlongDepth ? Shape::kDepth : kOuter;
  static constexpr int kWidth = kTransposes ? 1 : kChunkBytes / sizeof(T);
  // The threads that share a line. Eight keep a transposing copy free of bank conflicts.
  static constexpr int kLanes = kAlongDepth ? 8 : 32;

 public:
  static constexpr int kOuterStep = kStagedAlongDepth ? Shape::kDepth + Shape::kPadding : 1;
  static constexpr int kDepthStep = kStagedAlongDepth ? 1 : kOuter + Shape::kPadding;

  GBIO_DEVICE Slices(const Input& input, bool aligned, std::int64_t entry, std::int64_t outer,
                     int outers, std::int64_t depth, T filler)
      : next_(input.at<T>(entry, kAlongDepth ? outer : depth, kAlongDepth ? depth : outer)),
        ld_(input.ld),
        outers_(outers),
        filler_(filler),
        is_plain_(outers == kOuter && (aligned || kWidth == 1)) {}

  // Starts to copy the next slice, of which `depths` are inside the operand.
  GBIO_DEVICE void start_load(T* stage, int depths) {
    if (is_plain_ && depths == Shape::kDepth) {
      load_plain(stage);
    } else {
      load_checked(stage, kAlongDepth ? outers_ : depths, kAlongDepth ? depths : outers_);
    }
    next_ += kAlongDepth ? Shape::kDepth : Shape::kDepth * ld_;
  }

 private:
  static constexpr int kLinesAtOnce = Shape::kThreads / kLanes;

  static GBIO_DEVICE int offset(int line, int position) {
    return kAlongDepth ? line * kOuterStep + position * kDepthStep : line * kDepthStep + position;
  }

  GBIO_DEVICE void load_plain(T* stage) const {
    const int line = threadIdx.x / kLanes;
    const int position = threadIdx.x % kLanes * kWidth;
    const T* from = next_ + line * ld_ + position;
    T* to = stage + offset(line, position);
#pragma unroll
    for (int l = 0; l < kLines; l += kLinesAtOnce, from += kLinesAtOnce * ld_) {
#pragma unroll
      for (int p = 0; p < kLength; p += kLanes * kWidth) {
        start_copy<kWidth * sizeof(T)>(to + offset(l, p), from + p);
      }
    }
  }

  GBIO_DEVICE void load_checked(T* stage, int lines, int length) const {
#pragma unroll 1
    for (int line = threadIdx.x / kLanes; line < kLines; line += kLinesAtOnce) {
#pragma unroll
      for (int p = 0; p < kLength; p += kLanes) {
        const int position = p + threadIdx.x % kLanes;
        if (line < lines && position < length) {
          start_copy<sizeof(T)>(stage + offset(line, position), next_ + line * ld_ + position);
        } else {
          stage[offset(line, position)] = filler_;
        }
      }
    }
  }

  const T* next_;
  std::int64_t ld_;
  int outers_;
  T filler_;
  bool is_plain_;
};

// A thread's share of the tile. sums[i][j] belongs to (row(i), col(j)), and each kPack columns are
// adjacent.
template <class T>
struct Sums;

template <>
struct Sums<float> {
  static constexpr int kRows = 16, kCols = 8, kPack = 4;
  float sums[kRows][kCols] = {};

  GBIO_DEVICE float sum(int i, int j) const { return sums[i][j]; }
  static GBIO_DEVICE int row(int i) {
    return threadIdx.x / 64 * 64 + warp::lane() / 8 * kPack + i / kPack * 16 + i % kPack;
  }
  static GBIO_DEVICE int col(int j) {
    return threadIdx.x / 32 % 2 * 64 + warp::lane() % 8 * kPack + j / kPack * 32 + j % kPack;
  }

  template <class A, class B>
  GBIO_DEVICE void accumulate(const float* a, const float* b) {
#pragma unroll 8
    for (int depth = 0; depth < Pipeline<float>::kDepth; ++depth) {
      Pack<float, kPack> from_a[kRows / kPack];
      Pack<float, kPack> from_b[kCols / kPack];
#pragma unroll
      for (int i = 0; i < kRows; i += kPack) {
        from_a[i / kPack] = load_pack<kPack>(a + depth * A::kDepthStep + row(i));
      }
#pragma unroll
      for (int j = 0; j < kCols; j += kPack) {
        from_b[j / kPack] = load_pack<kPack>(b + depth * B::kDepthStep + col(j));
      }
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
#pragma unroll
        for (int step = 0; step < kCols; ++step) {
          // Back and forth, so that each instruction shares an operand with the one before.
          const int j = i % 2 == 0 ? step : kCols - 1 - step;
          sums[i][j] =
              multiply_add(from_a[i / kPack][i % kPack], from_b[j / kPack][j % kPack], sums[i][j]);
        }
      }
    }
  }
};

template <>
struct Sums<double> {
  static constexpr int kRows = 8, kCols = 8, kPack = 2;
  double sums[kRows][kCols] = {};

  GBIO_DEVICE double sum(int i, int j) const { return sums[i][j]; }
  static GBIO_DEVICE int row(int i) { return threadIdx.x / 64 * 64 + warp::lane() / 4 + i * 8; }
  static GBIO_DEVICE int first_col() { return threadIdx.x / 32 % 2 * 32; }
  static GBIO_DEVICE int col(int j) {
    return first_col() + warp::lane() % 4 * kPack + j / kPack * 8 + j % kPack;
  }

  template <class A, class B>
  GBIO_DEVICE void accumulate(const double* a, const double* b) {
    a += row(0) * A::kOuterStep + warp::lane() % 4 * A::kDepthStep;
    b += (first_col() + warp::lane() / 4) * B::kOuterStep + warp::lane() % 4 * B::kDepthStep;
#pragma unroll
    for (int depth = 0; depth < Pipeline<double>::kDepth; depth += 4) {
#pragma unroll
      for (int i = 0; i < kRows; i += 2) {
        const double* upper = a + i * 8 * A::kOuterStep + depth * A::kDepthStep;
#pragma unroll
        for (int j = 0; j < kCols; j += kPack) {
          mma_16x8x4(&sums[i][j], &sums[i + 1][j], upper[0], upper[8 * A::kOuterStep],
                     b[j / kPack * 8 * B::kOuterStep + depth * B::kDepthStep]);
        }
      }
    }
  }
};

template <class T, bool kAAlongDepth, bool kBAlongDepth>
GBIO_DEVICE void accumulate_tile(const TiledArgs<T>& args, const ResultTile<T>& tile,
                                 Sums<T>& own) {
  using Shape = Pipeline<T>;
  using A = Slices<T, Shape::kRows, kAAlongDepth>;
  using B = Slices<T, Shape::kCols, kBAlongDepth>;
  constexpr int kAElements = Shape::elements(Shape::kRows);
  constexpr int kStageElements = kAElements + Shape::elements(Shape::kCols);
  A a{args.product.a, args.tiling.a_aligned, tile.entry, tile.row,
      tile.rows,      tile.first_depth(),    T{0}};
  B b{args.product.b, args.tiling.b_aligned, tile.entry, tile.col,
      tile.cols,      tile.first_depth(),    -T{0}};

  // Loading runs kStages - 1 slices ahead, into the stage that was multiplied last.
  constexpr int kLead = (Shape::kStages - 1) * Shape::kDepth;
  const std::int64_t k = tile.depths();
  int filling = 0;
#pragma unroll 1
  for (std::int64_t left = k; left > -kLead; left -= Shape::kDepth) {
    await_copy_groups<Shape::kStages - 2>();
    if (left > 0) {
      T* stage = dynamic_shared<T>() + filling * kStageElements;
      a.start_load(stage, Unit::up_to(Shape::kDepth, left));
      b.start_load(stage + kAElements, Unit::up_to(Shape::kDepth, left));
    }
    close_copy_group();
    filling = filling + 1 == Shape::kStages ? 0 : filling + 1;
    if (k - left >= kLead) {
      const T* stage = dynamic_shared<T>() + filling * kStageElements;
      own.template accumulate<A, B>(stage, stage + kAElements);
    }
  }
}

template <class T>
GBIO_DEVICE void finish_tile(const ResultTile<T>& tile, const Sums<T>& own, const Blend<T>& blend) {
  using Own = Sums<T>;
  if (!tile.is_plain()) return tile.update_checked(own, blend);
  T* corner = tile.at(Own::row(0), Own::col(0));
#pragma unroll
  for (int i = 0; i < Own::kRows; ++i) {
    T* line = corner + (Own::row(i) - Own::row(0)) * tile.ld();
#pragma unroll
    for (int j = 0; j < Own::kCols; j += Own::kPack) {
      update_pack<Own::kPack>(line + (Own::col(j) - Own::col(0)), &own.sums[i][j], blend);
    }
  }
}

template <class T>
__global__ void __launch_bounds__(Pipeline<T>::kThreads, 2)
    multiply_pipelined(const __grid_constant__ TiledArgs<T> args) {
  if (unit_of_block() >= args.tiling.split.units) return;
  const ResultTile<T> tile{args, unit_of_block(), static_cast<int>(blockIdx.z)};
  if (!tile.is_wanted()) return;
  Sums<T> own;
  if (tile.blend().needs_sum()) {
    with_directions(
        args.product.a.along_depth, args.product.b.along_depth,
        [&]<class A, class B>(A, B) { accumulate_tile<T, A::value, B::value>(args, tile, own); });
  }
  finish_tile(tile, own, tile.blend());
}

template <class T>
void launch_as(const ProductCall& call, const Tiling& tiling, Plan& plan) {
  plan.launch(kernel_handle<multiply_pipelined<T>>(),
              tiling.split.shape(Pipeline<T>::kThreads, Pipeline<T>::kSharedBytes,
                                 call.product.piece_count),
              {call.product, call.scalars<T>(), tiling});
}

}  // namespace

void launch_pipelined(const ProductCall& call, const Tiling& tiling, Plan& plan) {
  (call.type == NumberType::f32 ? launch_as<float> : launch_as<double>)(call, tiling, plan);
}

}  // namespace gbio::detail::level3
