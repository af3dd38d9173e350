// Triangular systems, by substitution.
//
// Work split: a block takes a unit, which is many whole entries or some right-hand sides of one.
//   A thread solves one right-hand side, kStrip unknowns at a time in registers. The threads of an
//   entry read the same element of the matrix together.
// Memory: the block walks the diagonal in steps of kSolveBlock. For each step it stages the
//   unknowns, subtracts the share of each block solved before, solves and stores.
// Invariants:
//   - A right-hand side belongs to one block, so a barrier orders its stores and later loads.
//   - Each unknown subtracts the others in the order in which they were solved, as on the CPU.
#include "kernels/matmul/copy.cuh"

namespace gbio::detail::level3 {
namespace {

constexpr int kStrip = 8;

// The views of one thread. They count rows in the order of solving, so the matrix is lower.
template <class T>
struct Vector {
  T* first;
  int step;

  GBIO_DEVICE T& operator[](int i) const { return first[i * step]; }
};

template <class T>
struct Square {
  const T* first;
  int row_step, col_step;
  bool conjugate;

  GBIO_DEVICE T operator()(int i, int l) const {
    return conjugate_if(conjugate, first[i * row_step + l * col_step]);
  }
};

// Up to kStrip unknowns from `first` on. A row past the end repeats the last, and is dropped.
template <class T>
class Strip {
 public:
  GBIO_DEVICE Strip(const Vector<T>& b, int first, int rows) : first_(first), rows_(rows) {
#pragma unroll
    for (int r = 0; r < kStrip; ++r) values_[r] = b[row(r)];
  }

  GBIO_DEVICE void scale(T alpha) {
#pragma unroll
    for (T& value : values_) value = alpha * value;
  }

  GBIO_DEVICE void subtract(const Square<T>& a, const Vector<T>& x, int count) {
#pragma unroll 2
    for (int l = 0; l < count; ++l) {
      const T known = -x[l];
#pragma unroll
      for (int r = 0; r < kStrip; ++r) values_[r] = multiply_add(a(row(r), l), known, values_[r]);
    }
  }

  GBIO_DEVICE void solve(const Square<T>& a, bool unit_diagonal) {
#pragma unroll
    for (int l = 0; l < kStrip; ++l) {
      if (first_ + l >= rows_) break;
      if (!unit_diagonal) values_[l] = values_[l] / a(row(l), first_ + l);
#pragma unroll
      for (int r = l + 1; r < kStrip; ++r) {
        values_[r] = multiply_add(a(row(r), first_ + l), -values_[l], values_[r]);
      }
    }
  }

  GBIO_DEVICE void store(const Vector<T>& b, bool as_zero) const {
#pragma unroll
    for (int r = 0; r < kStrip; ++r) {
      if (first_ + r < rows_) b[first_ + r] = as_zero ? T{} : values_[r];
    }
  }

 private:
  GBIO_DEVICE int row(int r) const { return min(first_ + r, rows_ - 1); }

  T values_[kStrip];
  int first_, rows_;
};

GBIO_DEVICE std::int64_t blocks_of(const System& system) {
  return parts_of<std::uint64_t>(system.order, kSolveBlock);
}

// The rows of a diagonal block, counted in the order of solving. Blocks start at multiples of
// kSolveBlock in either direction, which keeps the alignment of their lines.
struct Rows {
  std::int64_t first;
  int count;
  bool forwards;

  GBIO_DEVICE Rows(const System& system, std::int64_t block) : forwards(system.lower) {
    first = (forwards ? block : blocks_of(system) - 1 - block) * kSolveBlock;
    count = Unit::up_to(kSolveBlock, system.order - first);
  }

  GBIO_DEVICE int start(int step) const { return forwards ? 0 : (count - 1) * step; }
  GBIO_DEVICE int direct(int step) const { return forwards ? step : -step; }
};

template <class T>
GBIO_DEVICE Vector<T> vector_of(T* entry, const SharedLayout& b, int side, const Rows& rows) {
  return {entry + side * b.outer_step + rows.start(b.depth_step), rows.direct(b.depth_step)};
}

template <class T>
GBIO_DEVICE Square<T> square_of(const T* entry, const SharedLayout& a, const Rows& rows,
                                const Rows& cols) {
  return {entry + rows.start(a.outer_step) + cols.start(a.depth_step), rows.direct(a.outer_step),
          cols.direct(a.depth_step), a.conjugate};
}

// The elements of a diagonal block that may be read.
GBIO_DEVICE Band triangle_of(const System& system) {
  Band band;
  if (system.lower == system.a.along_depth) {
    band.end = system.unit_diagonal ? 0 : 1;
  } else {
    band.begin = system.unit_diagonal ? 1 : 0;
  }
  return band;
}

// Applies one block of the matrix to the staged unknowns: the diagonal block, or one before it.
template <class T>
GBIO_DEVICE void apply_block(const SolveArgs<T>& args, const Unit& unit, const Box<T>& unknown,
                             std::int64_t row_block, std::int64_t col_block) {
  const System& system = args.system;
  const SolveStaging& staging = args.staging;
  const Rows rows{system, row_block};
  const Rows cols{system, col_block};
  const bool on_diagonal = row_block == col_block;
  const Stage& x_stage = on_diagonal ? staging.unknown : staging.known;
  const Box<T> a = unit.box<T>(system.a, staging.matrix, rows.first, rows.count, cols.first,
                               cols.count, on_diagonal ? triangle_of(system) : Band{});
  const Box<T> x = unit.box<T>(system.b, x_stage, unit.col, unit.cols, cols.first, cols.count);
  a.start_load();
  if (!on_diagonal) x.start_load();
  await_copies();

#pragma unroll 1
  for (int task = threadIdx.x; task < unit.entries * staging.sides.value; task += blockDim.x) {
    const int entry = staging.sides.quotient(task);
    const int side = task - entry * staging.sides.value;
    if (side >= unit.cols) continue;
    const T alpha = args.alpha[unit.entry + entry];
    const auto matrix = square_of(a.shared(entry), {system.a, staging.matrix}, rows, cols);
    const auto known = vector_of(x.shared(entry), {system.b, x_stage}, side, cols);
    const auto b = vector_of(unknown.shared(entry), {system.b, staging.unknown}, side, rows);
#pragma unroll 1
    for (int first = 0; first < rows.count; first += kStrip) {
      Strip<T> strip{b, first, rows.count};
      if (col_block == 0) strip.scale(alpha);
      strip.subtract(matrix, known, on_diagonal ? first : cols.count);
      if (on_diagonal) strip.solve(matrix, system.unit_diagonal);
      strip.store(b, is_zero(alpha));
    }
  }
  __syncthreads();
}

template <class T>
__global__ void __launch_bounds__(kMaxStagedThreads, sizeof(T) <= 8 ? 3 : 2)
    solve_staged(const __grid_constant__ SolveArgs<T> args) {
  const System& system = args.system;
  const SolveStaging& staging = args.staging;
  if (unit_of_block() >= staging.split.units) return;
  const Unit unit{staging.split, unit_of_block(), system.batch_count, system.order, system.sides};
#pragma unroll 1
  for (std::int64_t row = 0; row < blocks_of(system); ++row) {
    const Rows rows{system, row};
    const Box<T> unknown =
        unit.box<T>(system.b, staging.unknown, unit.col, unit.cols, rows.first, rows.count);
    if (row > 0) __syncthreads();
    unknown.start_load();
#pragma unroll 1
    for (std::int64_t col = 0; col <= row; ++col) apply_block(args, unit, unknown, row, col);
    unknown.store();
  }
}

}  // namespace

void launch_solve(const SystemCall& call, const SolveStaging& staging, int threads, Plan& plan) {
  with_type(call.type, [&]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      plan.launch(kernel_handle<solve_staged<T>>(),
                  staging.split.shape(threads, staging.shared_bytes),
                  {call.system, factor_of<T>(call.alpha), staging});
    }
  });
}

}  // namespace gbio::detail::level3
