// gemv, gemm and syrk on entries of one shape at any addresses, on the tensor cores.
//
// Work split: that of the strided kernel in matmul/tensor.cu, whose planner and tasks these share.
// Memory: a block first reads and checks its addresses. All three operands then pass through shared
//   memory.
// Invariants:
//   - A bad entry among several is multiplied from whatever lies in shared memory, and dropped.
#include "kernels/matmul/tensor_task.cuh"
#include "kernels/ragged/gathered_unit.cuh"

namespace gbio::detail::ragged {
namespace {

using level3::Band;
using level3::TensorTask;

// An input in the terms of a task.
struct TaskInput {
  level3::Input input;
  level3::Slots slots;

  GBIO_DEVICE TaskInput(const UniformOperand& operand, const Placement& placement)
      : input{{}, operand.along_depth, operand.conjugate},
        slots{.line_pitch = placement.line_pitch, .swizzle = placement.swizzle} {}
};

// The squares of a tile that the warps compute.
template <class T>
class WarpTasks {
 public:
  GBIO_DEVICE explicit WarpTasks(const GatheredArgs<T>& args)
      : gathering_(args.gathering),
        a_(args.product.a, args.gathering.a),
        b_(args.product.b, args.gathering.b) {}

  template <class From>
  GBIO_DEVICE level3::Place<T> place(int number, const GatheredUnit<T, From>& unit,
                                     bool is_sliced) const {
    const int down = gathering_.col_tasks.quotient(number);
    const int across = number - down * gathering_.col_tasks.value;
    const bool by_fragments = level3::kMayLoadFragments<T> && gathering_.has_aligned_inputs;
    const int row = down * gathering_.task_rows, col = across * gathering_.task_cols;
    const int rows = min(gathering_.task_rows, unit.rows - row);
    const int cols = min(gathering_.task_cols, unit.cols - col);
    return {
        {a_.input, a_.slots, row, rows, by_fragments, is_sliced},
        {b_.input, b_.slots, col, cols, by_fragments, is_sliced, sizeof(T) == 2 && !by_fragments},
        by_fragments};
  }

 private:
  const Gathering& gathering_;
  TaskInput a_, b_;
};

// A place may lie past the end of the tile, or of the triangle.
template <class T, class From>
GBIO_DEVICE bool has_results(const GatheredUnit<T, From>& unit, const level3::Place<T>& place) {
  return min(place.rows.count, place.cols.count) > 0 &&
         unit.touches(place.rows.first, place.cols.first, place.rows.count, place.cols.count);
}

template <class T>
constexpr int kGatheredBlocks = sizeof(T) == 2 ? 3 : 2;

template <class T>
__global__ void __launch_bounds__(level3::kMaxStagedThreads, kGatheredBlocks<T>)
    multiply_gathered(const __grid_constant__ GatheredArgs<T> args) {
  const Gathering& gathering = args.gathering;
  GatheredUnit<T, Origins> unit{args};
  if (!unit.find_operands()) return;
  auto a = unit.a(), b = unit.b();
  const auto c = unit.c();
  unit.load(a, b, c);

  const WarpTasks<T> tasks{args};
  const Divisor& at_once = gathering.entries_at_once;
  const int turns = gathering.row_tasks.value * gathering.col_tasks.value * at_once.value;
#pragma unroll 1
  for (int turn = level3::first_turn(gathering.warps); turn < turns;
       turn += gathering.warps.value) {
    const int number = at_once.quotient(turn);
    const level3::Place<T> place = tasks.place(number, unit, false);
    if (!has_results(unit, place)) continue;
    level3::with_any_blocks(place, [&]<class Used>(Used used) {
#pragma unroll 1
      for (int e = turn - number * at_once.value; e < unit.entries; e += at_once.value) {
        const level3::Blend<T> blend = unit.blend(e);
        TensorTask<T, Used> task;
        task.accumulate(used, place, a.shared(e), b.shared(e),
                        blend.needs_sum() ? args.product.k : 0);
        task.finish(used, place, c.shared(e), gathering.c.line_pitch, blend, Band::kFar);
      }
    });
  }
  unit.c().store();
}

// Loading runs ahead through a ring of stages, into the one that was multiplied last.
template <class T>
GBIO_DEVICE void sum_slices(const GatheredArgs<T>& args, const GatheredUnit<T, OneOrigin>& unit,
                            const level3::Place<T>& place, TensorTask<T>& task) {
  constexpr int kAhead = level3::kRingStages - 1;
  const Gathering& gathering = args.gathering;
  const int depth = gathering.depth, k = args.product.k;
  const bool is_busy = has_results(unit, place);
  auto a = unit.a(), b = unit.b();
  int stage = 0;
#pragma unroll 1
  for (int loaded = 0, summed = -kAhead * depth; summed < k; loaded += depth, summed += depth) {
    await_copy_groups<kAhead - 1>();
    if (loaded < k) unit.start_load(a, b, min(depth, k - loaded), stage, [] {});
    close_copy_group();
    if (loaded + depth < k) {
      a.advance(depth * (args.product.a.along_depth ? int{sizeof(T)} : gathering.a.line_step));
      b.advance(depth * (args.product.b.along_depth ? int{sizeof(T)} : gathering.b.line_step));
    }
    stage = stage == kAhead * gathering.stage_bytes ? 0 : stage + gathering.stage_bytes;
    if (summed < 0 || !is_busy) continue;
    level3::with_blocks(place, [&](auto used) {
      task.accumulate(used, place, a.shared(0) + stage, b.shared(0) + stage,
                      min(depth, k - summed));
    });
  }
}

template <class T>
__global__ void __launch_bounds__(level3::kMaxStagedThreads, kGatheredBlocks<T>)
    multiply_gathered_slices(const __grid_constant__ GatheredArgs<T> args) {
  GatheredUnit<T, OneOrigin> unit{args};
  if (!unit.find_operands()) return;
  const WarpTasks<T> tasks{args};
  const level3::Place<T> place = tasks.place(level3::first_turn(args.gathering.warps), unit, true);
  TensorTask<T> task;
  if (unit.blend(0).needs_sum()) sum_slices(args, unit, place, task);
  // c takes the place of the ring.
  __syncthreads();
  const auto c = unit.c();
  if (unit.reads_c()) {
    c.start_load();
    c.load_ends();
    await_copies();
  }
  if (has_results(unit, place)) {
    task.finish(level3::Blocks<2, 1>{}, place, c.shared(0), args.gathering.c.line_pitch,
                unit.blend(0), Band::kFar);
  }
  unit.c().store();
}

}  // namespace

void launch_on_tensor_cores(const UniformProduct& product, const level3::ProductCall& call,
                            const Gathering& gathering, Plan& plan) {
  with_type(call.type, [&]<class T>(T) {
    plan.launch(gathering.is_sliced ? kernel_handle<multiply_gathered_slices<T>>()
                                    : kernel_handle<multiply_gathered<T>>(),
                gathering.split.shape(gathering.warps.value * warp::kLanes, gathering.shared_bytes),
                {product, call.scalars<T>(), gathering});
  });
}

}  // namespace gbio::detail::ragged
