// The product on the tensor cores, for any type, shape and alignment.
//
// Work split: a block takes a unit, and its warps take the unit's tasks.
//   - multiply_in_rounds: the unit is several whole entries, or one tile, with all of k. A warp
//     keeps its place in the tile from entry to entry.
//   - multiply_in_slices: the unit is one tile, and a warp has one task. k passes in slices through
//     a ring of stages, which are filled while earlier ones are multiplied.
// Memory: all three operands pass through shared memory in aligned chunks.
// Invariants:
//   - One barrier a slice is enough: the stage that is refilled after it was read before it.
//   - The third axis of the grid is the piece of the sums, which has depths and a c of its own.
#include "kernels/matmul/early_start.cuh"
#include "kernels/matmul/parcel.cuh"
#include "kernels/matmul/result.cuh"
#include "kernels/matmul/tensor_task.cuh"

namespace gbio::detail::level3 {
namespace {

template <class T>
struct TensorArgs {
  Product product;
  Scalars<Wide<T>> scalars;
  TensorTiling tiling;
};

// A unit's a or b.
template <class T>
class UnitInput {
 public:
  GBIO_DEVICE UnitInput(const Input& input, const Slots& slots, T* first, int outers, int shared)
      : input_(input), slots_(slots), next_(first), outers_(outers), shared_(shared) {}

  GBIO_DEVICE int shared(int entry) const { return shared_ + entry * slots_.entry_pitch; }

  // Each slice starts at the same byte of its stage.
  GBIO_DEVICE void start_load(int stage, int entries, int depths) const {
    const int lines = input_.along_depth ? outers_ : depths;
    const int length = input_.along_depth ? depths : outers_;
    Parcel<T>{input_, slots_, shared_ + stage, next_, entries, lines, length}.start_load();
  }
  GBIO_DEVICE void advance(int depths) {
    next_ += input_.along_depth ? depths : depths * input_.ld;
  }

 private:
  const Input& input_;
  const Slots& slots_;
  T* next_;
  int outers_, shared_;
};

// What a block knows of its unit. Results are of type T, or float for 16-bit inputs that keep them
// wide.
template <class T>
class Work {
 public:
  GBIO_DEVICE explicit Work(const TensorArgs<T>& args)
      : unit(args.tiling.split, unit_of_block(), args.product.batch_count, args.product.m,
             args.product.n),
        args_(args),
        product_(args.product),
        tiling_(args.tiling) {}

  GBIO_DEVICE bool is_wanted() const {
    return unit_of_block() < tiling_.split.units &&
           product_.touches(unit.row, unit.col, unit.rows, unit.cols);
  }

  GBIO_DEVICE UnitInput<T> a() const { return input(product_.a, tiling_.a, unit.row, unit.rows); }
  GBIO_DEVICE UnitInput<T> b() const {
    return input(product_.b, tiling_.b, unit.col, unit.cols,
                 b_is_a() ? tiling_.a.offset - tiling_.b.offset : 0);
  }
  GBIO_DEVICE bool b_is_a() const { return tiling_.mirrors && unit.row == unit.col; }
  GBIO_DEVICE std::int64_t depths() const { return product_.depth_of(blockIdx.z); }

  GBIO_DEVICE int sweep_bits() const { return sizeof(T) == 8 ? tiling_.sweep_bits : 0; }

  GBIO_DEVICE Place<T> place(int number, bool is_sliced) const {
    const int line = tiling_.col_tasks.quotient(number);
    const int row = line * tiling_.task_rows;
    const int col = (number - line * tiling_.col_tasks.value) * tiling_.task_cols;
    const bool by_fragments = kMayLoadFragments<T> && tiling_.has_aligned_inputs;
    const int bits = is_sliced ? sweep_bits() : 0;
    return {{product_.a, tiling_.a, row, min(tiling_.task_rows, unit.rows - row), by_fragments,
             is_sliced, false, bits},
            {product_.b, tiling_.b, col, min(tiling_.task_cols, unit.cols - col), by_fragments,
             is_sliced, sizeof(T) == 2 && !by_fragments, bits},
            by_fragments};
  }

  // A place may lie past the end of the unit, or of the triangle.
  GBIO_DEVICE bool is_wanted(const Place<T>& place) const {
    const auto& [rows, cols, by_fragments] = place;
    return rows.count > 0 && cols.count > 0 &&
           product_.touches(unit.row + rows.first, unit.col + cols.first, rows.count, cols.count);
  }

  // Host values, the usual kind, skip the arithmetic of addresses.
  GBIO_DEVICE Blend<T> blend(int entry) const {
    const auto& [alpha, beta] = args_.scalars;
    if (tiling_.has_host_scalars) return {alpha.value, beta.value};
    return blend_of<T>(product_, args_.scalars, unit.entry + entry);
  }

  // A beta in memory is taken to need it.
  GBIO_DEVICE bool reads_c() const {
    return args_.scalars.beta.pointer != nullptr || !is_zero(args_.scalars.beta.value);
  }
  GBIO_DEVICE void start_load_of_c() const {
    with_result_type([&]<class Out>(Out) { c<Out>().start_load(); });
  }
  GBIO_DEVICE void store_c() const {
    with_result_type([&]<class Out>(Out) { c<Out>().store(); });
  }
  GBIO_DEVICE int shared_c() const {
    return place_of(tiling_.c, sizeof(T) == 2 && product_.keeps_wide
                                   ? static_cast<void*>(corner<Wide<T>>())
                                   : corner<T>());
  }

  template <class Task, class Least>
  GBIO_DEVICE void update(const Task& task, Least least, const Place<T>& place, int shared,
                          const Blend<T>& blend) const {
    const int diagonal = product_.is_hermitian ? static_cast<int>(unit.row - unit.col) : Band::kFar;
    with_result_type([&]<class Out>(Out) {
      task.finish(least, place, shared, tiling_.c.line_pitch, Blend<Out>{blend.alpha, blend.beta},
                  diagonal);
    });
  }

  const Unit unit;

 private:
  GBIO_DEVICE UnitInput<T> input(const Input& matrix, const Slots& slots, std::int64_t outer,
                                 int outers, int shift = 0) const {
    T* first = matrix.element<T>(unit.entry, outer, blockIdx.z * product_.k);
    return {matrix, slots, first, outers, place_of(slots, first) + shift};
  }

  template <class Body>
  GBIO_DEVICE void with_result_type(const Body& body) const {
    if constexpr (sizeof(T) == 2) {
      if (product_.keeps_wide) return body(float{});
    }
    body(T{});
  }

  template <class Out>
  GBIO_DEVICE Out* corner() const {
    return product_.c.at<Out>(unit.entry, unit.row, unit.col) +
           blockIdx.z * product_.pieces.c_stride;
  }

  template <class Out>
  GBIO_DEVICE Parcel<Out, true> c() const {
    Band band;
    if (product_.part != Part::all && !(product_.touches(unit.row, unit.col + unit.cols - 1) &&
                                        product_.touches(unit.row + unit.rows - 1, unit.col))) {
      band = band_of(product_.part, unit.row, unit.col);
    }
    return {product_.c,   tiling_.c, shared_c(), corner<Out>(),
            unit.entries, unit.rows, unit.cols,  band};
  }

  const TensorArgs<T>& args_;
  const Product& product_;
  const TensorTiling& tiling_;
};

template <class T>
constexpr int kTensorBlocks = sizeof(T) == 2 ? 3 : 2;

template <class T>
__global__ void __launch_bounds__(kMaxStagedThreads, kTensorBlocks<T>)
    multiply_in_rounds(const __grid_constant__ TensorArgs<T> args) {
  const TensorTiling& tiling = args.tiling;
  const Work<T> work{args};
  if (!work.is_wanted()) return;
  const UnitInput<T> a = work.a(), b = work.b();
  const int depths = static_cast<int>(work.depths());
  a.start_load(0, work.unit.entries, depths);
  if (!work.b_is_a()) b.start_load(0, work.unit.entries, depths);
  if (work.reads_c()) work.start_load_of_c();
  const int c = work.shared_c();
  await_copies();

  const Divisor& at_once = tiling.entries_at_once;
  const int turns = tiling.row_tasks.value * tiling.col_tasks.value * at_once.value;
#pragma unroll 1
  for (int turn = first_turn(tiling.warps); turn < turns; turn += tiling.warps.value) {
    const int number = at_once.quotient(turn);
    const Place<T> place = work.place(number, false);
    if (!work.is_wanted(place)) continue;
    with_any_blocks(place, [&]<class Used>(Used used) {
#pragma unroll 1
      for (int entry = turn - number * at_once.value; entry < work.unit.entries;
           entry += at_once.value) {
        const Blend<T> blend = work.blend(entry);
        TensorTask<T, Used> task;
        task.accumulate(used, place, a.shared(entry), b.shared(entry),
                        blend.needs_sum() ? depths : 0);
        work.update(task, used, place, c + entry * tiling.c.entry_pitch, blend);
      }
    });
  }
  __syncthreads();
  work.store_c();
}

template <class T>
GBIO_DEVICE void accumulate_slices(const Work<T>& work, const TensorTiling& tiling,
                                   const Place<T>& place, TensorTask<T>& task) {
  UnitInput<T> a = work.a(), b = work.b();
  // Loading runs kRingStages - 1 slices ahead, into the stage that was multiplied last.
  const int lead = (kRingStages - 1) * tiling.depth;
  const int depths = static_cast<int>(work.depths());
  const bool is_wanted = work.is_wanted(place);
  int stage = 0;
#pragma unroll 1
  for (int left = depths; left > -lead; left -= tiling.depth) {
    await_copy_groups<kRingStages - 2>();
    if (left > 0) {
      a.start_load(stage, 1, min(tiling.depth, left));
      if (!work.b_is_a()) b.start_load(stage, 1, min(tiling.depth, left));
    }
    close_copy_group();
    if (left > tiling.depth) {
      a.advance(tiling.depth);
      b.advance(tiling.depth);
    }
    stage = stage == (kRingStages - 1) * tiling.stage_bytes ? 0 : stage + tiling.stage_bytes;
    if (!is_wanted || left + lead > depths) continue;
    with_blocks(place, [&](auto used) {
      const int sweeps = 1 << work.sweep_bits(), here = min(tiling.depth, left + lead);
#pragma unroll 1
      for (int sweep = 0; sweep < sweeps; ++sweep) {
        const int start = stage + sweep * tiling.a.line_pitch;
        task.accumulate(used, place, a.shared(0) + start, b.shared(0) + start,
                        (here - sweep + sweeps - 1) >> work.sweep_bits());
      }
    });
  }
}

template <class T>
__global__ void __launch_bounds__(kMaxStagedThreads, kTensorBlocks<T>)
    multiply_in_slices(const __grid_constant__ TensorArgs<T> args) {
  const Work<T> work{args};
  if (!work.is_wanted()) return;
  const Place<T> place = work.place(first_turn(args.tiling.warps), true);
  TensorTask<T> task;
  if (work.blend(0).needs_sum()) accumulate_slices(work, args.tiling, place, task);
  admit_next_kernel();
  // c takes the place of the ring.
  __syncthreads();
  if (work.reads_c()) {
    work.start_load_of_c();
    await_copies();
  }
  if (work.is_wanted(place))
    work.update(task, Blocks<2, 1>{}, place, work.shared_c(), work.blend(0));
  __syncthreads();
  work.store_c();
}

}  // namespace

void launch_tensor(const ProductCall& call, const TensorTiling& tiling, Plan& plan) {
  with_type(call.type, [&]<class T>(T) {
    plan.launch(tiling.is_sliced ? kernel_handle<multiply_in_slices<T>>()
                                 : kernel_handle<multiply_in_rounds<T>>(),
                tiling.split.shape(tiling.warps.value * warp::kLanes, tiling.shared_bytes,
                                   call.product.piece_count),
                {call.product, call.scalars<T>(), tiling});
  });
}

}  // namespace gbio::detail::level3
