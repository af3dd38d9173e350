// Triangular systems, by substitution.
//
// Work split: a block takes a unit, which is many whole entries or some right-hand sides of one.
//   A thread solves one right-hand side, kStrip unknowns at a time in registers. The threads of an
//   entry read the same element of the matrix together. Off the diagonal the strips are
//   independent, so spare threads share them.
// Memory: the block walks the diagonal in steps of 16 or 32. For each step it stages the
//   unknowns, subtracts the share of each block solved before, solves and stores. Blocks of
//   the matrix are rearranged on the way in: by columns, and in the order of solving. So every
//   side, triangle and transpose is the same forward substitution, with wide reads.
// Invariants:
//   - A right-hand side belongs to one block, so a barrier orders its stores and later loads.
//   - Each unknown subtracts the others in the order in which they were solved, as on the CPU.
#include "kernels/matmul/copy.cuh"
#include "kernels/matmul/pivot.cuh"

namespace gbio::detail::level3 {
namespace {

// One right-hand side, by rows in the order of solving.
template <class T>
struct Vector {
  T* first;
  int step;

  GBIO_DEVICE T& operator[](int i) const { return first[i * step]; }
};

// A staged block of one entry's matrix.
template <class T>
struct Square {
  static constexpr int kPack = kChunkBytes / sizeof(T);

  const T* first;
  int pitch;
  bool conjugate;
  const T* prepared;  // For each complex pivot.

  // Reads the strip of column `col` that starts at `row`, but for the packs before element `from`.
  GBIO_DEVICE void read(int row, int col, T (&to)[kStrip], int from = 0) const {
#pragma unroll
    for (int r = 0; r < kStrip; r += kPack) {
      if (r + kPack <= from) continue;
      const Pack<T, kPack> pack = load_pack<kPack>(first + col * pitch + row + r);
#pragma unroll
      for (int e = 0; e < kPack; ++e) to[r + e] = conjugate_if(conjugate, pack[e]);
    }
  }
};

// Up to kStrip unknowns from `first` on. Rows past the end take in whatever lies in shared memory,
// but no other row depends on them, and they are dropped.
template <class T>
class Strip {
 public:
  GBIO_DEVICE Strip(const Vector<T>& b, int first, int rows) : first_(first), count_(rows - first) {
#pragma unroll
    for (int r = 0; r < kStrip; ++r) values_[r] = r < count_ ? b[first + r] : T{};
  }

  GBIO_DEVICE void scale(T alpha) {
#pragma unroll
    for (T& value : values_) value = scaled(alpha, value);
  }

  GBIO_DEVICE void subtract(const Square<T>& a, const Vector<T>& x, int count) {
#pragma unroll 4
    for (int l = 0; l < count; ++l) {
      T column[kStrip];
      a.read(first_, l, column);
      const T known = -x[l];
#pragma unroll
      for (int r = 0; r < kStrip; ++r) values_[r] = multiply_add(column[r], known, values_[r]);
    }
  }

  GBIO_DEVICE void solve(const Square<T>& a, bool unit_diagonal) {
#pragma unroll
    for (int l = 0; l < kStrip; ++l) {
      if (l >= count_) break;
      T column[kStrip];
      a.read(first_, first_ + l, column, l);
      if constexpr (kIsComplex<T>) {
        if (!unit_diagonal)
          values_[l] = divide_by_pivot(values_[l], column[l], a.prepared[first_ + l]);
      } else {
        if (!unit_diagonal) values_[l] = values_[l] / column[l];
      }
#pragma unroll
      for (int r = l + 1; r < kStrip; ++r) {
        values_[r] = multiply_add(column[r], -values_[l], values_[r]);
      }
    }
  }

  GBIO_DEVICE void store(const Vector<T>& b) const {
#pragma unroll
    for (int r = 0; r < kStrip; ++r) {
      if (r < count_) b[first_ + r] = values_[r];
    }
  }

 private:
  T values_[kStrip];
  int first_, count_;
};

template <class T>
GBIO_DEVICE std::int64_t blocks_of(const SolveArgs<T>& args) {
  return ((args.system.order - 1) >> args.staging.block_bits) + 1;
}

// The rows of a diagonal block, counted in the order of solving. Blocks start at multiples of their
// order in either direction, which keeps the alignment of their lines.
struct Rows {
  std::int64_t first;
  int count;
  bool forwards;

  template <class T>
  GBIO_DEVICE Rows(const SolveArgs<T>& args, std::int64_t block) : forwards(args.system.lower) {
    first = (forwards ? block : blocks_of(args) - 1 - block) << args.staging.block_bits;
    count = Unit::up_to(1 << args.staging.block_bits, args.system.order - first);
  }

  GBIO_DEVICE int start(int step) const { return forwards ? 0 : (count - 1) * step; }
  GBIO_DEVICE int direct(int step) const { return forwards ? step : -step; }
};

template <class T>
GBIO_DEVICE Vector<T> vector_of(T* entry, const SharedLayout& b, int side, const Rows& rows) {
  return {entry + side * b.outer_step + rows.start(b.depth_step), rows.direct(b.depth_step)};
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

// Returns the place of the block of entry 0.
template <class T>
GBIO_DEVICE T* start_matrix_load(const SolveArgs<T>& args, const Unit& unit, const Rows& rows,
                                 const Rows& cols) {
  const Input& a = args.system.a;
  const Stage& stage = args.staging.matrix;
  const Band band = rows.first == cols.first ? triangle_of(args.system) : Band{};
  const Box<T> box = unit.box<T>(a, stage, rows.first, rows.count, cols.first, cols.count, band);
  T* staged = reinterpret_cast<T*>(dynamic_shared<char>() + stage.offset);
  const int row_step = rows.direct(1);
  const int col_step = cols.direct(stage.line_pitch);
  box.start_load_to(staged + rows.start(1) + cols.start(stage.line_pitch),
                    a.along_depth ? row_step : col_step, a.along_depth ? col_step : row_step);
  return staged;
}

// A complex division takes three real ones, and the right-hand sides would each wait for all.
template <class T>
GBIO_DEVICE void prepare_pivots(const SolveArgs<T>& args, T* staged, int entries, int rows) {
  const Stage& stage = args.staging.matrix;
  const Divisor& order = stage.elements_per_line;
#pragma unroll 1
  for (int at = threadIdx.x; at < (stage.entry_pitch == 0 ? 1 : entries) * order.value;
       at += blockDim.x) {
    const int entry = order.quotient(at), row = at - entry * order.value;
    T* line = staged + entry * stage.entry_pitch + row;
    if (row < rows) {
      line[order.value * stage.line_pitch] =
          prepare_pivot(line[row * stage.line_pitch], args.system.a.conjugate);
    }
  }
  __syncthreads();
}

// Applies one block of the matrix to the staged unknowns: the diagonal block, or one before it.
template <class T>
GBIO_DEVICE void apply_block(const SolveArgs<T>& args, const Unit& unit, const Box<T>& unknown,
                             std::int64_t row_block, std::int64_t col_block) {
  const System& system = args.system;
  const SolveStaging& staging = args.staging;
  const Rows rows{args, row_block};
  const Rows cols{args, col_block};
  const bool on_diagonal = row_block == col_block;
  const Stage& x_stage = on_diagonal ? staging.unknown : staging.known;
  T* a = start_matrix_load(args, unit, rows, cols);
  const Box<T> x = unit.box<T>(system.b, x_stage, unit.col, unit.cols, cols.first, cols.count);
  if (!on_diagonal) x.start_load();
  await_copies();
  if constexpr (kIsComplex<T>) {
    if (on_diagonal && !system.unit_diagonal) prepare_pivots(args, a, unit.entries, rows.count);
  }

  const int tasks = unit.entries * staging.sides.value;
  const bool has_spare_threads = 2 * tasks <= static_cast<int>(blockDim.x);
  const int height = has_spare_threads && !on_diagonal ? kStrip : rows.count;
#pragma unroll 1
  for (int task = threadIdx.x, top = 0;; task += blockDim.x) {
    for (; task >= tasks && top < rows.count; task -= tasks) top += height;
    if (top >= rows.count) break;
    const int bottom = min(top + height, rows.count);
    const int entry = staging.sides.quotient(task);
    const int side = task - entry * staging.sides.value;
    if (side >= unit.cols) continue;
    const T alpha = args.alpha[unit.entry + entry];
    const Stage& stage = staging.matrix;
    const T* square = a + entry * stage.entry_pitch;
    const Square<T> matrix{square, stage.line_pitch, system.a.conjugate,
                           square + stage.elements_per_line.value * stage.line_pitch};
    const auto known = vector_of(x.shared(entry), {system.b, x_stage}, side, cols);
    const auto b = vector_of(unknown.shared(entry), {system.b, staging.unknown}, side, rows);
    if (is_zero(alpha)) {
#pragma unroll 1
      for (int i = top; i < bottom; ++i) b[i] = {};
      continue;
    }
#pragma unroll 1
    for (int first = top; first < bottom; first += kStrip) {
      Strip<T> strip{b, first, rows.count};
      if (col_block == 0 && !system.is_scaled) strip.scale(alpha);
      strip.subtract(matrix, known, on_diagonal ? first : cols.count);
      if (on_diagonal) strip.solve(matrix, system.unit_diagonal);
      strip.store(b);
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
  for (std::int64_t row = 0; row < blocks_of(args); ++row) {
    const Rows rows{args, row};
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
