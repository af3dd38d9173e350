// gemv, gemm and syrk on small entries of one shape at any addresses, without the tensor cores. It
// also has the kernel that prepares such entries for cuBLAS.
//
// Work split: a block takes many whole entries. A thread computes 4 x 4 results, or 4 rows of a
//   gemv.
// Memory: the block first reads and checks its addresses. All three operands then pass through
//   shared memory.
// Invariants:
//   - A bad entry is multiplied from whatever lies in shared memory, and dropped.
#include "kernels/matmul/by_elements.hpp"
#include "kernels/matmul/thread_task.cuh"
#include "kernels/ragged/gathered_unit.cuh"

namespace gbio::detail::ragged {
namespace {

constexpr unsigned kAddressThreads = 128;

__global__ void fill_address_tables(const __grid_constant__ AddressArgs args) {
  const UniformProduct& product = args.product;
  const std::int64_t entry = std::int64_t{blockIdx.x} * kAddressThreads + threadIdx.x;
  if (entry >= product.batch_count) return;
  const auto [a, b, c] = addresses_of(product, entry, true);
  const bool is_left_over = ((a | b | c) & (args.alignment - 1)) != 0;
  if (is_left_over)
    append(args.list, entry,
           product_work(parts_of(product.m, 2 * kTile) * parts_of(product.n, 2 * kTile), product.k,
                        product.batch_count));
  const auto set = [&](int table, std::uintptr_t address) {
    args.tables[table * product.batch_count + entry] =
        address == 0 || is_left_over ? args.spare : reinterpret_cast<void*>(address);
  };
  set(0, a);
  set(1, b);
  set(2, c);
}

// An operand in the terms of a task.
template <class T>
GBIO_DEVICE level3::Stage stage_of(const Placement& placement) {
  return {.line_pitch = placement.line_pitch / int{sizeof(T)}, .alignment = placement.alignment};
}

// A unit whose operands are in shared memory.
template <class T>
struct Boxes {
  const GatheredUnit<T, Origins>& unit;
  const GatheredBox<T, Origins>&a, &b;
  const GatheredBox<T, Origins, true>& c;
};

template <class T>
GBIO_DEVICE void multiply_squares(const GatheredArgs<T>& args, const Boxes<T>& boxes) {
  using Task = level3::ThreadTask<T>;
  const Gathering& gathering = args.gathering;
  const auto& [unit, a, b, c] = boxes;
  const auto layout_of = [](const UniformOperand& input, const Placement& placement) {
    return level3::SharedLayout{{{}, input.along_depth, input.conjugate}, stage_of<T>(placement)};
  };
  const int down = gathering.row_tasks.value, across = gathering.col_tasks.value;
  const int at_once = gathering.entries_at_once.value;
#pragma unroll 1
  for (int index = threadIdx.x; index < down * across * at_once; index += blockDim.x) {
    const int task_row = gathering.col_tasks.quotient(index);
    const int first = gathering.row_tasks.quotient(task_row);
    const typename Task::Side rows{layout_of(args.product.a, gathering.a), task_row - first * down,
                                   down, unit.rows};
    const typename Task::Side cols{layout_of(args.product.b, gathering.b),
                                   index - task_row * across, across, unit.cols};
#pragma unroll 1
    for (int e = first; e < unit.entries; e += at_once) {
      Task task;
      task.accumulate(rows, at_shared_address<T>(a.shared(e)), cols,
                      at_shared_address<T>(b.shared(e)), args.product.k);
      task.finish(rows, cols, at_shared_address<T>(c.shared(e)), stage_of<T>(gathering.c),
                  unit.blend(e));
    }
  }
}

// A gemv has no use for the other columns of a square.
template <class T>
GBIO_DEVICE void multiply_rows(const GatheredArgs<T>& args, const Boxes<T>& boxes) {
  constexpr int kSize = sizeof(T), kRows = 4;
  const auto& [unit, a, b, c] = boxes;
  const UniformProduct& product = args.product;
  const Gathering& gathering = args.gathering;
  const int row_step = product.a.along_depth ? gathering.a.line_pitch : kSize;
  const int a_step = product.a.along_depth ? kSize : gathering.a.line_pitch;
  const int x_step = product.b.along_depth ? kSize : gathering.b.line_pitch;
  const Divisor& tasks = gathering.row_tasks;
#pragma unroll 1
  for (int index = threadIdx.x; index < unit.entries * tasks.value; index += blockDim.x) {
    const int e = tasks.quotient(index), first = index - e * tasks.value;
    const level3::Blend<T> blend = unit.blend(e);
    int from_a[kRows], from_x = b.shared(e);
#pragma unroll
    for (int r = 0; r < kRows; ++r)
      from_a[r] = a.shared(e) + min(first + r * tasks.value, unit.rows - 1) * row_step;
    Wide<T> sums[kRows] = {};
#pragma unroll 2
    for (int l = 0; l < (blend.needs_sum() ? product.k : 0); ++l) {
      const auto x =
          conjugate_if(product.b.conjugate, widen(*at_shared_address<T>(from_x + l * x_step)));
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const T element = *at_shared_address<T>(from_a[r] + l * a_step);
        sums[r] = multiply_add(conjugate_if(product.a.conjugate, widen(element)), x, sums[r]);
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int row = first + r * tasks.value;
      if (row >= unit.rows) break;
      level3::update_element(
          blend, *at_shared_address<T>(c.shared(e) + row * gathering.c.line_pitch), sums[r], false);
    }
  }
}

template <class T>
__global__ void __launch_bounds__(level3::kMaxStagedThreads, sizeof(T) <= 4 ? 3 : 2)
    multiply_by_threads(const __grid_constant__ GatheredArgs<T> args) {
  GatheredUnit<T, Origins> unit{args};
  if (!unit.find_operands()) return;
  auto a = unit.a(), b = unit.b();
  const auto c = unit.c();
  unit.load(a, b, c);

  const Boxes<T> boxes{unit, a, b, c};
  args.product.n == 1 ? multiply_rows(args, boxes) : multiply_squares(args, boxes);
  unit.c().store();  // Made anew, the box takes no registers during the products.
}

}  // namespace

void launch_on_threads(const UniformProduct& product, const level3::ProductCall& call,
                       const Gathering& gathering, Plan& plan) {
  with_type(call.type, [&]<class T>(T) {
    plan.launch(kernel_handle<multiply_by_threads<T>>(),
                gathering.split.shape(gathering.warps.value * warp::kLanes, gathering.shared_bytes),
                {product, call.scalars<T>(), gathering});
  });
}

void launch_addresses(const AddressArgs& args, Plan& plan) {
  const auto blocks = static_cast<unsigned>(divide_up(args.product.batch_count, kAddressThreads));
  plan.launch(kernel_handle<fill_address_tables>(), {{blocks}, {kAddressThreads}}, args);
}

}  // namespace gbio::detail::ragged
