// gemv, gemm and syrk on entries of one shape at any addresses.
//
// Work split: as in the strided kernel for small matrices, a block takes many whole entries or one
//   tile of a few, and its threads or warps take their tasks in rounds.
// Memory: the block first reads and checks the addresses of its entries. All three operands then
//   pass through shared memory.
// Invariants:
//   - If k does not fit at once, there is a single round, so sums stay in registers.
//   - A bad entry is multiplied from whatever lies in shared memory, and dropped.
#include "kernels/matmul/complex_task.cuh"
#include "kernels/matmul/thread_task.cuh"
#include "kernels/matmul/warp_task.cuh"
#include "kernels/ragged/addresses.cuh"
#include "kernels/ragged/gather.cuh"

namespace gbio::detail::ragged {
namespace {

constexpr unsigned kAddressThreads = 128;

template <class T>
__global__ void fill_address_tables(const __grid_constant__ AddressArgs args) {
  const UniformProduct& product = args.product;
  const std::int64_t entry = std::int64_t{blockIdx.x} * kAddressThreads + threadIdx.x;
  if (entry >= product.batch_count) return;
  const auto [a, b, c] = addresses_of<T>(product, entry, true);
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

template <class T>
class UniformUnit {
 public:
  GBIO_DEVICE explicit UniformUnit(const UniformArgs<T>& args)
      : args_(args),
        product_(args.product),
        unit_(args.staging.split, level3::unit_of_block(), product_.batch_count, product_.m,
              product_.n) {}

  GBIO_DEVICE bool is_wanted() const {
    const level3::Product whole{.part = product_.part};
    return whole.touches(unit_.row, unit_.col, unit_.rows, unit_.cols);
  }

  template <class Task>
  GBIO_DEVICE void multiply() const {
    const level3::Staging& staging = args_.staging;
    const bool on_chunks = find_addresses();
    const GatheredBox<T> c{
        addresses(2), unit_.entries, product_.c.ld,
        staging.c,    unit_.row,     unit_.col,
        unit_.rows,   unit_.cols,    level3::band_of(product_.part, unit_.row, unit_.col)};
    if (args_.scalars.beta.pointer != nullptr || !is_zero(args_.scalars.beta.value))
      c.start_load(on_chunks);

    Task task;
#pragma unroll 1
    for (int left = product_.k; left > 0; left -= staging.depth) {
      const GatheredBox<T> a = slice(0, product_.a, staging.a, unit_.row, unit_.rows, left);
      const GatheredBox<T> b = slice(1, product_.b, staging.b, unit_.col, unit_.cols, left);
      a.start_load(on_chunks);
      if (!staging.b_is_a) b.start_load(on_chunks);
      await_copies();
      run_tasks(task, a, b, c, left);
      __syncthreads();
    }
    c.store(on_chunks);
  }

 private:
  GBIO_DEVICE std::uintptr_t* addresses(int operand) const {
    return reinterpret_cast<std::uintptr_t*>(dynamic_shared<char>() + args_.addresses_offset) +
           operand * args_.staging.split.entries;
  }

  // Returns whether all entries start on chunks.
  GBIO_DEVICE bool find_addresses() const {
    std::uintptr_t all = 0;
#pragma unroll 1
    for (int e = threadIdx.x; e < unit_.entries; e += blockDim.x) {
      prefetch_for_later_block(product_, unit_.entry + e, args_.staging.split.entries);
      const Addresses own =
          addresses_of<T>(product_, unit_.entry + e, unit_.row == 0 && unit_.col == 0);
      addresses(0)[e] = own.a;
      addresses(1)[e] = own.b;
      addresses(2)[e] = own.c;
      all |= own.a | own.b | own.c;
    }
    return __syncthreads_or(all % level3::kChunkBytes != 0) == 0;
  }

  // The next depths of an input, of which so many are `left`.
  GBIO_DEVICE GatheredBox<T> slice(int operand, const UniformOperand& input,
                                   const level3::Stage& stage, std::int64_t outer, int outers,
                                   int left) const {
    const std::int64_t depth = product_.k - left;
    const int depths = min(left, args_.staging.depth);
    const bool along = input.along_depth;
    return {addresses(operand),
            unit_.entries,
            input.ld,
            stage,
            along ? outer : depth,
            along ? depth : outer,
            along ? outers : depths,
            along ? depths : outers};
  }

  static GBIO_DEVICE level3::SharedLayout layout_of(const UniformOperand& input,
                                                    const level3::Stage& stage) {
    return {level3::Input{{}, input.along_depth, input.conjugate}, stage};
  }

  // A worker keeps its place in the tile from entry to entry.
  template <class Task>
  GBIO_DEVICE void run_tasks(Task& task, const GatheredBox<T>& a, const GatheredBox<T>& b,
                             const GatheredBox<T>& c, int left) const {
    const level3::Staging& staging = args_.staging;
    const int down = staging.row_tasks.value, across = staging.col_tasks.value;
#pragma unroll 1
    for (int index = threadIdx.x / Task::kThreads; index < down * across * staging.entries_at_once;
         index += blockDim.x / Task::kThreads) {
      const int task_row = staging.col_tasks.quotient(index);
      const int first_entry = staging.row_tasks.quotient(task_row);
      const typename Task::Side rows{layout_of(product_.a, staging.a),
                                     task_row - first_entry * down, down, unit_.rows};
      const typename Task::Side cols{layout_of(product_.b, staging.b), index - task_row * across,
                                     across, unit_.cols};
#pragma unroll 1
      for (int e = first_entry; e < unit_.entries; e += staging.entries_at_once) {
        task.accumulate(rows, a.shared(e), cols, b.shared(e), min(left, staging.depth));
        if (left > staging.depth) break;
        const auto& [alpha, beta] = args_.scalars;
        task.finish(rows, cols, c.shared(e), staging.c,
                    level3::Blend<T>{alpha[unit_.entry + e], beta[unit_.entry + e]});
        task = {};
      }
    }
  }

  const UniformArgs<T>& args_;
  const UniformProduct& product_;
  level3::Unit unit_;
};

template <class T, class Task>
__global__ void __launch_bounds__(level3::kMaxStagedThreads, sizeof(T) <= 4 ? 3 : 2)
    multiply_uniform(const __grid_constant__ UniformArgs<T> args) {
  if (level3::unit_of_block() >= args.staging.split.units) return;
  const UniformUnit<T> unit{args};
  if (unit.is_wanted()) unit.template multiply<Task>();
}

template <class T>
Kernel<UniformArgs<T>> uniform_kernel(level3::Worker worker) {
  if constexpr (sizeof(T) == 2 || std::is_same_v<T, double>) {
    if (worker == level3::Worker::warp_16x16)
      return kernel_handle<multiply_uniform<T, level3::WarpTask<T, 2>>>();
    if (worker == level3::Worker::warp_32x32)
      return kernel_handle<multiply_uniform<T, level3::WarpTask<T, 4>>>();
  }
  if constexpr (std::is_same_v<T, Complex<double>>) {
    if (worker == level3::Worker::warp_16x16)
      return kernel_handle<multiply_uniform<T, level3::ComplexTask>>();
  }
  return kernel_handle<multiply_uniform<T, level3::ThreadTask<T>>>();
}

}  // namespace

void launch_uniform(const UniformProduct& product, const level3::ProductCall& call,
                    const level3::Staging& staging, int addresses_offset, level3::Worker worker,
                    Plan& plan) {
  with_type(call.type, [&]<class T>(T) {
    plan.launch(uniform_kernel<T>(worker),
                staging.split.shape(staging.threads, staging.shared_bytes),
                {product, call.scalars<T>(), staging, addresses_offset});
  });
}

void launch_addresses(const AddressArgs& args, NumberType type, Plan& plan) {
  const auto blocks = static_cast<unsigned>(divide_up(args.product.batch_count, kAddressThreads));
  with_type(type, [&]<class T>(T) {
    plan.launch(kernel_handle<fill_address_tables<Bytes<sizeof(T)>>>(),
                {{blocks}, {kAddressThreads}}, args);
  });
}

}  // namespace gbio::detail::ragged
