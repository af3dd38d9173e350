// Triangular systems up to order 128 with few right-hand sides, where latency is what counts. It
// also solves the diagonal blocks of larger systems.
//
// Work split: a block takes some right-hand sides of one entry, and each warp solves one at a time.
//   Lane t holds the unknowns t, t + 32, ..., counted in the order of solving. A step broadcasts
//   one unknown, and every lane subtracts its share from those below.
// Memory: the triangle is staged once, packed by columns in the order of solving, so that a step
//   reads consecutive elements. The unknowns stay in registers.
// Invariants:
//   - Each unknown subtracts the others in the order in which they were solved, and quotients are
//     correctly rounded, so the results are those of the staged kernel and of the CPU.
#include "kernels/matmul/copy.cuh"
#include "kernels/matmul/lanes.cuh"
#include "kernels/matmul/pivot.cuh"

namespace gbio::detail::level3 {
namespace {

constexpr int kRowsPerLane = kMaxWarpSolveOrder / warp::kLanes;

template <class T>
struct WarpSolveArgs {
  System system;
  Factor<T> alpha;
  Split split;
};

template <class T>
class StagedTriangle {
 public:
  GBIO_DEVICE explicit StagedTriangle(const System& system)
      : system_(system), order_(static_cast<int>(system.order)) {}

  // Between an index as stored and its place in the order of solving, either way.
  GBIO_DEVICE int turn(int index) const { return system_.lower ? index : order_ - 1 - index; }

  // Element `row` of this is that of the matrix, if row >= col.
  GBIO_DEVICE T* column(int col) const {
    return dynamic_shared<T>() + order_ + col * (2 * order_ - col - 1) / 2;
  }

  // For the whole block.
  GBIO_DEVICE void load(std::int64_t entry) const {
    const Input& a = system_.a;
    const int least = system_.unit_diagonal ? 1 : 0;
#pragma unroll 1
    for (int line = threadIdx.x / warp::kLanes; line < order_; line += blockDim.x / warp::kLanes) {
#pragma unroll
      for (int r = 0; r < kRowsPerLane; ++r) {
        const int position = r * warp::kLanes + warp::lane();
        const int row = turn(a.along_depth ? line : position);
        const int col = turn(a.along_depth ? position : line);
        if (position < order_ && row - col >= least)
          start_element_copy(column(col) + row, a.at<T>(entry, line, position));
      }
    }
    await_copies();
    for (int i = threadIdx.x; i < (system_.unit_diagonal ? 0 : order_); i += blockDim.x)
      dynamic_shared<T>()[i] = prepare_pivot(column(i)[i], a.conjugate);
    __syncthreads();
  }

  // Divides by the pivot of `step`.
  GBIO_DEVICE T divided(T value, int step) const {
    return divide_by_pivot(value, column(step)[step], dynamic_shared<T>()[step]);
  }

 private:
  const System& system_;
  int order_;
};

template <class T>
GBIO_DEVICE void substitute(const System& system, const StagedTriangle<T>& triangle,
                            T (&x)[kRowsPerLane]) {
  const int order = static_cast<int>(system.order);
#pragma unroll
  for (int own = 0; own < kRowsPerLane; ++own) {
#pragma unroll 1
    for (int step = own * warp::kLanes; step < min(order, (own + 1) * warp::kLanes); ++step) {
      const T* column = triangle.column(step);
      T below[kRowsPerLane] = {};
#pragma unroll
      for (int r = own; r < kRowsPerLane; ++r) {
        const int row = r * warp::kLanes + warp::lane();
        if (row > step && row < order) below[r] = conjugate_if(system.a.conjugate, column[row]);
      }
      T known = from_lane(x[own], step % warp::kLanes);
      if (!system.unit_diagonal) known = triangle.divided(known, step);
#pragma unroll
      for (int r = own; r < kRowsPerLane; ++r) {
        const int row = r * warp::kLanes + warp::lane();
        if (r > own || row >= step)
          x[r] = r == own && row == step ? known : multiply_add(below[r], -known, x[r]);
      }
    }
  }
}

template <class T>
__global__ void __launch_bounds__(kMaxStagedThreads)
    solve_by_warps(const __grid_constant__ WarpSolveArgs<T> args) {
  const System& system = args.system;
  if (unit_of_block() >= args.split.units) return;
  const Unit unit{args.split, unit_of_block(), system.batch_count, system.order, system.sides};
  const StagedTriangle<T> triangle{system};
  triangle.load(unit.entry);
  const T alpha = args.alpha[unit.entry];
#pragma unroll 1
  for (int side = threadIdx.x / warp::kLanes; side < unit.cols; side += blockDim.x / warp::kLanes) {
    const auto for_each_unknown = [&](const auto& body) {
#pragma unroll
      for (int r = 0; r < kRowsPerLane; ++r) {
        const int row = r * warp::kLanes + warp::lane();
        if (row < system.order)
          body(r, *system.b.template element<T>(unit.entry, unit.col + side, triangle.turn(row)));
      }
    };
    T x[kRowsPerLane] = {};
    if (!is_zero(alpha)) {
      for_each_unknown([&](int r, const T& b) { x[r] = system.is_scaled ? b : scaled(alpha, b); });
      substitute(system, triangle, x);
    }
    for_each_unknown([&](int r, T& b) { b = x[r]; });
  }
}

}  // namespace

void launch_solve_by_warps(const SystemCall& call, const Split& split, int threads, Plan& plan) {
  with_type(call.type, [&]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      const int bytes = warp_solve_bytes(static_cast<int>(call.system.order), sizeof(T));
      plan.launch(kernel_handle<solve_by_warps<T>>(), split.shape(threads, bytes),
                  {call.system, factor_of<T>(call.alpha), split});
    }
  });
}

}  // namespace gbio::detail::level3
