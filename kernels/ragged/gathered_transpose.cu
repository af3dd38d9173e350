// transpose on entries of one shape at any addresses, for elements of 2, 4 or 8 bytes.
//
// Work split: a block takes several whole entries, or one tile. A warp walks down a strip of 8
//   columns of the result, 4 rows at a time, which spreads both sides over the banks.
// Memory: both operands pass through shared memory in chunks, whatever their alignment.
#include "kernels/common/residency.cuh"
#include "kernels/ragged/gathered_unit.cuh"

namespace gbio::detail::ragged {
namespace {

// T stands for any element of its size.
template <class T>
__global__ void __launch_bounds__(level3::kMaxStagedThreads,
                                  blocks_that_fit(level3::kMaxStagedThreads, 5))
    transpose_gathered(const __grid_constant__ GatheredArgs<T> args) {
  constexpr int kSize = sizeof(T), kRowsAtOnce = warp::kLanes / kStripCols;
  const Gathering& gathering = args.gathering;
  GatheredUnit<T, Origins> unit{args};
  if (!unit.find_operands()) return;
  const bool by_rows = args.product.a.along_depth;
  auto a = unit.a();
  a.advance(static_cast<int>(unit.col) * (by_rows ? kSize : gathering.a.line_step));
  by_rows ? a.resize(unit.rows, unit.cols) : a.resize(unit.cols, unit.rows);
  a.start_load();
  a.load_ends();
  await_copies();

  const auto c = unit.c();
  const int row_step = by_rows ? gathering.a.line_pitch : kSize;
  const int col_step = by_rows ? kSize : gathering.a.line_pitch;
  const Divisor& strips = gathering.col_tasks;
#pragma unroll 1
  for (int task = threadIdx.x / warp::kLanes; task < unit.entries * strips.value;
       task += gathering.warps.value) {
    const int e = strips.quotient(task);
    const int col = (task - e * strips.value) * kStripCols + warp::lane() % kStripCols;
    if (col >= unit.cols) continue;
    const int from = a.shared(e) + col * col_step, to = c.shared(e) + col * kSize;
#pragma unroll 4
    for (int row = warp::lane() / kStripCols; row < unit.rows; row += kRowsAtOnce) {
      copy_now<kSize>(at_shared_address<char>(to + row * gathering.c.line_pitch),
                      at_shared_address<char>(from + row * row_step));
    }
  }
  __syncthreads();
  c.store();
}

}  // namespace

void launch_transpose(const UniformProduct& shape, int element_bytes, const Gathering& gathering,
                      Plan& plan) {
  const auto launch = [&]<class T>(T) {
    plan.launch(kernel_handle<transpose_gathered<T>>(),
                gathering.split.shape(gathering.warps.value * warp::kLanes, gathering.shared_bytes),
                {shape, {}, gathering});
  };
  element_bytes == 2 ? launch(half{}) : element_bytes == 4 ? launch(float{}) : launch(double{});
}

}  // namespace gbio::detail::ragged
