// The product for any type, shape and alignment. It is built for small matrices, whose speed is
// that of memory.
//
// Work split: a block takes a unit, which is many whole entries or one tile of a few. Its workers,
//   threads or warps, take the unit's tasks in rounds.
// Memory: all three operands pass through shared memory, so every global access is an aligned
//   16-byte chunk next to its neighbour's, whatever the sizes. There is one buffer: the other
//   blocks of the multiprocessor keep the memory busy while this one computes.
// Invariants:
//   - If k does not fit at once, there is a single round, so sums stay in registers.
//   - The third axis of the grid is the piece of the sums, which has depths and a c of its own.
//   - The order of each sum depends on the Task alone, not on the split or the place in the batch.
#include "kernels/matmul/complex_task.cuh"
#include "kernels/matmul/lanes.cuh"
#include "kernels/matmul/thread_task.cuh"
#include "kernels/matmul/warp_task.cuh"

namespace gbio::detail::level3 {
namespace {

// The operands of a unit, of which `depths` are staged.
template <class T, class Out>
struct Slice {
  const Box<T>&a, &b;
  const Box<Out>& c;
  int depths;
  bool is_last;
};

// Host values, the usual kind, skip the arithmetic of addresses.
template <class Out, class T>
GBIO_DEVICE Blend<Out> blend_for(const StagedArgs<T>& args, std::int64_t entry) {
  const auto& [alpha, beta] = args.scalars;
  if (alpha.pointer == nullptr && beta.pointer == nullptr) return {alpha.value, beta.value};
  return blend_of<Out>(args.product, args.scalars, entry);
}

// Whether any entry of the unit needs its old c. It is for the whole block.
template <class T>
GBIO_DEVICE bool reads_c(const StagedArgs<T>& args, const Unit& unit) {
  if (args.scalars.beta.pointer == nullptr) return !is_zero(args.scalars.beta.value);
  bool found = false;
#pragma unroll 1
  for (int e = threadIdx.x; e < unit.entries; e += blockDim.x)
    found |= blend_for<T>(args, unit.entry + e).needs_old();
  return __syncthreads_or(found) != 0;
}

// Clears the imaginary parts on the diagonal of a Hermitian result. It is for the whole block.
template <class T>
GBIO_DEVICE void make_diagonal_real(const StagedArgs<T>& args, const Unit& unit, const Box<T>& c) {
#pragma unroll 1
  for (int index = threadIdx.x; index < unit.entries * unit.rows; index += blockDim.x) {
    const int i = index % unit.rows;
    const std::int64_t j = unit.row + i - unit.col;
    if (j >= 0 && j < unit.cols)
      c.shared(index / unit.rows)[i * args.staging.c.line_pitch + j].im = 0;
  }
  __syncthreads();
}

// A worker keeps its place in the tile from entry to entry, and so its offsets into shared memory.
template <class T, class Out, class Task>
GBIO_DEVICE void multiply_slice(const StagedArgs<T>& args, const Unit& unit,
                                const Slice<T, Out>& slice, Task& task) {
  const Staging& staging = args.staging;
  const int places = staging.row_tasks.value * staging.col_tasks.value;
#pragma unroll 1
  for (int index = Task::kThreads == 1 ? static_cast<int>(threadIdx.x) : warp_in_block();
       index < places * staging.entries_at_once; index += blockDim.x / Task::kThreads) {
    const int task_row = staging.col_tasks.quotient(index);
    const int first_entry = staging.row_tasks.quotient(task_row);
    const typename Task::Side rows{{args.product.a, staging.a},
                                   task_row - first_entry * staging.row_tasks.value,
                                   staging.row_tasks.value,
                                   unit.rows};
    const typename Task::Side cols{{args.product.b, staging.b},
                                   index - task_row * staging.col_tasks.value,
                                   staging.col_tasks.value,
                                   unit.cols};
#pragma unroll 1
    for (int entry = first_entry; entry < unit.entries; entry += staging.entries_at_once) {
      task.accumulate(rows, slice.a.shared(entry), cols, slice.b.shared(entry), slice.depths);
      if (!slice.is_last) break;
      task.finish(rows, cols, slice.c.shared(entry), staging.c,
                  blend_for<Out>(args, unit.entry + entry));
      task = {};
    }
  }
}

template <class T, class Out, class Task>
GBIO_DEVICE void multiply_unit(const StagedArgs<T>& args, const Unit& unit) {
  const Product& product = args.product;
  const Staging& staging = args.staging;
  Out* corner =
      product.c.at<Out>(unit.entry, unit.row, unit.col) + blockIdx.z * product.pieces.c_stride;
  const Box<Out> c{product.c,
                   staging.c,
                   corner,
                   unit.entries,
                   unit.rows,
                   unit.cols,
                   band_of(product.part, unit.row, unit.col)};
  if (reads_c(args, unit)) c.start_load();

  Task task;
  std::int64_t depth = blockIdx.z * product.k;
  const std::int64_t end = depth + product.depth_of(static_cast<int>(blockIdx.z));
#pragma unroll 1
  do {
    const int depths = Unit::up_to(staging.depth, end - depth);
    const Box<T> a = unit.box<T>(product.a, staging.a, unit.row, unit.rows, depth, depths);
    const Box<T> b = unit.box<T>(product.b, staging.b, unit.col, unit.cols, depth, depths);
    a.start_load();
    if (!staging.b_is_a) b.start_load();
    await_copies();
    depth += depths;
    if constexpr (kIsComplex<T>) {
      if (product.is_hermitian && depth == end) make_diagonal_real(args, unit, c);
    }
    multiply_slice<T, Out>(args, unit, {a, b, c, depths, depth == end}, task);
    __syncthreads();
  } while (depth < end);
  if constexpr (kIsComplex<T>) {
    if (product.is_hermitian) make_diagonal_real(args, unit, c);
  }
  c.store();
}

template <class T, class Out, class Task>
__global__ void __launch_bounds__(kMaxStagedThreads, sizeof(T) <= 4 ? 3 : 2)
    multiply_staged(const __grid_constant__ StagedArgs<T> args) {
  const Product& product = args.product;
  if (unit_of_block() >= args.staging.split.units) return;
  const Unit unit{args.staging.split, unit_of_block(), product.batch_count, product.m, product.n};
  if (product.touches(unit.row, unit.col, unit.rows, unit.cols))
    multiply_unit<T, Out, Task>(args, unit);
}

template <class T, class Out>
Kernel<StagedArgs<T>> staged_kernel_of(Worker worker) {
  if constexpr (sizeof(T) == 2 || std::is_same_v<T, double>) {
    if (worker == Worker::warp_16x16)
      return kernel_handle<multiply_staged<T, Out, WarpTask<T, 2>>>();
    if (worker == Worker::warp_32x32)
      return kernel_handle<multiply_staged<T, Out, WarpTask<T, 4>>>();
  }
  if constexpr (std::is_same_v<T, Complex<double>>) {
    if (worker == Worker::warp_16x16) return kernel_handle<multiply_staged<T, Out, ComplexTask>>();
  }
  return kernel_handle<multiply_staged<T, Out, ThreadTask<T>>>();
}

}  // namespace

void launch_staged(const ProductCall& call, const Staging& staging, Worker worker, Plan& plan) {
  const Product& product = call.product;
  with_type(call.type, [&]<class T>(T) {
    plan.launch(
        product.keeps_wide ? staged_kernel_of<T, Wide<T>>(worker) : staged_kernel_of<T, T>(worker),
        staging.split.shape(staging.threads, staging.shared_bytes, product.piece_count),
        {product, call.scalars<T>(), staging});
  });
}

}  // namespace gbio::detail::level3
