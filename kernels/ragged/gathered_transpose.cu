// transpose on entries of one shape at any addresses, for elements of 2, 4 or 8 bytes.
//
// Work split: a block takes several whole entries, or one tile. A warp walks along a strip of 8
//   columns or rows, 4 elements of each at a time, which spreads both sides over the banks.
// Memory: both operands pass through shared memory in chunks, whatever their alignment.
#include "kernels/common/residency.cuh"
#include "kernels/ragged/gathered_unit.cuh"

namespace gbio::detail::ragged {
namespace {

// An axis of the unit, and the bytes of a step along it in shared memory.
struct Axis {
  int extent, from_step, to_step;
};

// T stands for any element of its size.
template <class T>
__global__ void __launch_bounds__(level3::kMaxStagedThreads,
                                  blocks_that_fit(level3::kMaxStagedThreads, 5))
    transpose_gathered(const __grid_constant__ GatheredArgs<T> args) {
  constexpr int kSize = sizeof(T), kAtOnce = warp::kLanes / kStripWidth;
  const Gathering& gathering = args.gathering;
  GatheredUnit<T, Origins> unit{args};
  if (!unit.find_operands()) return;
  const bool by_rows = args.product.a.along_depth;
  auto a = unit.a();
  a.advance(unit.col * (by_rows ? kSize : gathering.a.line_step));
  by_rows ? a.resize(unit.rows, unit.cols) : a.resize(unit.cols, unit.rows);
  a.start_load();
  a.load_ends();
  unit.await_loads();

  const auto c = unit.c();
  const Axis down{unit.rows, by_rows ? gathering.a.line_pitch : kSize, gathering.c.line_pitch};
  const Axis right{unit.cols, by_rows ? kSize : gathering.a.line_pitch, kSize};
  const Axis along = gathering.has_strips_of_rows ? right : down;
  const Axis across = gathering.has_strips_of_rows ? down : right;
  const Divisor& strips = gathering.col_tasks;
#pragma unroll 1
  for (int task = threadIdx.x / warp::kLanes; task < unit.entries * strips.value;
       task += gathering.warps.value) {
    const int e = strips.quotient(task);
    const int own = (task - e * strips.value) * kStripWidth + warp::lane() % kStripWidth;
    if (own >= across.extent) continue;
    const int from = a.shared(e) + own * across.from_step, to = c.shared(e) + own * across.to_step;
#pragma unroll 4
    for (int i = warp::lane() / kStripWidth; i < along.extent; i += kAtOnce) {
      copy_now<kSize>(at_shared_address<char>(to + i * along.to_step),
                      at_shared_address<char>(from + i * along.from_step));
    }
  }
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
