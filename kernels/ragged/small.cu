// gemv, trsm and transpose on small entries of one shape at any addresses.
//
// Work split: a block takes many entries, and first reads and checks their addresses. To move an
//   operand, a thread keeps its place in the matrix and goes from entry to entry. To compute, it
//   takes one row of a gemv, or one right-hand side.
// Memory: a transpose goes straight from the cache to global memory. The others stage their inputs
//   in shared memory, where the host has placed them so that the threads read different banks.
// Invariants:
//   - Each sum runs in ascending order, as on the CPU.
#include "kernels/ragged/addresses.cuh"
#include "kernels/ragged/small.hpp"
#include "kernels/ragged/tile.cuh"

namespace gbio::detail::ragged {
namespace {

// An element of a matrix, and the first of the block's entries in which a thread takes it.
struct Spot {
  int entry, row, col;
};

template <class T>
class SmallEntries {
 public:
  // For the whole block.
  GBIO_DEVICE explicit SmallEntries(const SmallArgs& args)
      : first_(std::int64_t{blockIdx.x} * args.entries),
        count_(static_cast<int>(min(args.shape.batch_count - first_, std::int64_t{args.entries}))) {
    std::uintptr_t all = 0;
#pragma unroll 1
    for (int e = static_cast<int>(threadIdx.x); e < count_; e += kSmallThreads) {
      prefetch_for_later_block(args.shape, first_ + e, args.entries);
      const Addresses own = addresses_of(args.shape, first_ + e, true);
      dynamic_shared<Addresses>()[e] = own;
      all |= own.a | own.c;
    }
    are_aligned_ = __syncthreads_or(all % sizeof(T) != 0) == 0;
  }

  GBIO_DEVICE int count() const { return count_; }
  GBIO_DEVICE std::int64_t number(int entry) const { return first_ + entry; }
  GBIO_DEVICE bool are_aligned() const { return are_aligned_; }  // To the size of an element.
  static GBIO_DEVICE const Addresses& addresses(int entry) {
    return dynamic_shared<Addresses>()[entry];
  }

  static GBIO_DEVICE int offset(const UniformOperand& operand, int row, int col) {
    return (operand.along_depth ? row * operand.ld + col : col * operand.ld + row) * sizeof(T);
  }
  static GBIO_DEVICE T* staged(const Image& image, int entry, int row = 0, int col = 0) {
    return reinterpret_cast<T*>(
        dynamic_shared<char>() +
        (image.first + entry * image.entry_step + row * image.row_step + col * image.col_step));
  }

  template <class Body>
  static GBIO_DEVICE void for_each_spot(const UniformOperand& operand, const Walk& walk,
                                        const Body& body) {
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < walk.elements.value * walk.entries_at_once;
         i += kSmallThreads) {
      const int entry = walk.elements.quotient(i), element = i - entry * walk.elements.value;
      const int line = walk.length.quotient(element), position = element - line * walk.length.value;
      body(operand.along_depth ? Spot{entry, line, position} : Spot{entry, position, line});
    }
  }

  // Moves the elements for which is_wanted(row, col) to shared memory, or back.
  template <bool kLoad, class IsWanted>
  GBIO_DEVICE void move(std::uintptr_t Addresses::*which, const UniformOperand& operand,
                        const SmallOperand& small, const IsWanted& is_wanted) const {
    for_each_spot(operand, small.walk, [&](const Spot& spot) {
      if (!is_wanted(spot.row, spot.col)) return;
      const unsigned at = offset(operand, spot.row, spot.col);
#pragma unroll 4
      for (int e = spot.entry; e < count_; e += small.walk.entries_at_once) {
        const std::uintptr_t address = addresses(e).*which;
        T* global = reinterpret_cast<T*>(address + at);
        T* shared = staged(small.image, e, spot.row, spot.col);
        if constexpr (kLoad) {
          if (address != 0) level3::start_element_copy(shared, global);
        } else {
          const T value = *shared;
          if (address != 0) *global = value;
        }
      }
    });
  }

  // Calls body(entry, task) for the good entries.
  template <class Body>
  GBIO_DEVICE void for_each_task(const Divisor& tasks, const Body& body) const {
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < count_ * tasks.value; i += kSmallThreads) {
      const int entry = tasks.quotient(i);
      if (addresses(entry).c != 0) body(entry, i - entry * tasks.value);
    }
  }

 private:
  std::int64_t first_;
  int count_;
  bool are_aligned_;
};

struct Everything {
  GBIO_DEVICE bool operator()(int, int) const { return true; }
};

template <class T>
__global__ void __launch_bounds__(kSmallThreads)
    gemv_small(const __grid_constant__ SmallArgs args) {
  const UniformProduct& shape = args.shape;
  const SmallEntries<T> entries{args};
  entries.template move<true>(&Addresses::a, shape.a, args.a, Everything{});
  entries.template move<true>(&Addresses::b, shape.b, args.b, Everything{});
  await_copies();
  entries.for_each_task(args.tasks, [&](int e, int row) {
    const std::int64_t index = entries.number(e);
    const level3::Blend<T> blend{args.alpha.at<T>(index), args.beta.at<T>(index)};
    const T *a = entries.staged(args.a.image, e, row), *x = entries.staged(args.b.image, e);
    T sum{};
#pragma unroll 4
    for (int l = 0; l < (blend.needs_sum() ? shape.k : 0); ++l)
      sum = multiply_add(conjugate_if(shape.a.conjugate, a[l]), x[l], sum);
    T* y = reinterpret_cast<T*>(entries.addresses(e).c + entries.offset(shape.c, row, 0));
    level3::update_element(blend, *y, sum, false);
  });
}

// `a` is a lower triangle whose columns are `pitch` apart.
template <class T>
GBIO_DEVICE void solve_side(const SmallArgs& args, const T* a, int pitch, T alpha, T* x) {
  const int order = args.shape.m;
  const bool conjugate = args.shape.a.conjugate;
#pragma unroll 1
  for (int row = 0; row < order; row += kSolveStrip) {
    T strip[kSolveStrip];
#pragma unroll
    for (int r = 0; r < kSolveStrip; ++r)
      strip[r] = row + r < order ? scaled(alpha, x[row + r]) : T{};
#pragma unroll 2
    for (int l = 0; l < row; ++l) subtract_column(a + l * pitch + row, conjugate, x[l], 0, strip);
#pragma unroll
    for (int r = 0; r < kSolveStrip; ++r) {
      if (row + r == order) break;
      const T* column = a + (row + r) * pitch + row;
      if (!args.unit_diagonal) strip[r] = strip[r] / conjugate_if(conjugate, column[r]);
      subtract_column(column, conjugate, strip[r], r + 1, strip);
      x[row + r] = strip[r];
    }
  }
}

// The images of an upper triangle and its right-hand sides run backwards, which makes it a lower.
template <class T>
__global__ void __launch_bounds__(kSmallThreads)
    solve_small(const __grid_constant__ SmallArgs args) {
  const UniformProduct& shape = args.shape;
  const SmallEntries<T> entries{args};
  const bool is_lower = shape.part == level3::Part::lower;
  entries.template move<true>(&Addresses::a, shape.a, args.a, [&](int row, int col) {
    return (is_lower ? row - col : col - row) >= (args.unit_diagonal ? 1 : 0);
  });
  entries.template move<true>(&Addresses::c, shape.c, args.c, Everything{});
  await_copies();
  entries.for_each_task(args.tasks, [&](int e, int side) {
    const int top = is_lower ? 0 : shape.m - 1;
    const T alpha = args.alpha.at<T>(entries.number(e));
    T* x = entries.staged(args.c.image, e, top, side);
    if (is_zero(alpha)) {
      for (int i = 0; i < shape.m; ++i) x[i] = {};
    } else {
      const int pitch = (is_lower ? 1 : -1) * args.a.image.col_step / static_cast<int>(sizeof(T));
      solve_side(args, entries.staged(args.a.image, e, top, top), pitch, alpha, x);
    }
  });
  __syncthreads();
  entries.template move<false>(&Addresses::c, shape.c, args.c, Everything{});
}

template <class Unit, int kAtOnce, class Entries>
GBIO_DEVICE void transpose_as(const SmallArgs& args, const Entries& entries) {
  const UniformProduct& shape = args.shape;
  const int step = args.c.walk.entries_at_once;
  entries.for_each_spot(shape.c, args.c.walk, [&](const Spot& spot) {
    const unsigned from = entries.offset(shape.a, spot.row, spot.col);
    const unsigned to = entries.offset(shape.c, spot.row, spot.col);
#pragma unroll 1
    for (int first = spot.entry; first < entries.count(); first += kAtOnce * step) {
      Unit values[kAtOnce] = {};
      const auto address = [&](int i, std::uintptr_t Addresses::*which) {
        return first + i * step < entries.count() ? entries.addresses(first + i * step).*which : 0;
      };
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (const auto a = address(i, &Addresses::a))
          values[i] = *reinterpret_cast<Unit*>(a + from);
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (const auto c = address(i, &Addresses::c))
          *reinterpret_cast<Unit*>(c + to) = flipped(values[i], shape.a.conjugate);
      }
    }
  });
}

template <int kBytes>
__global__ void __launch_bounds__(kSmallThreads)
    transpose_small(const __grid_constant__ SmallArgs args) {
  const SmallEntries<Bytes<kBytes>> entries{args};
  entries.are_aligned() ? transpose_as<Word<kBytes>, (kBytes > 8 ? 4 : 8)>(args, entries)
                        : transpose_as<Bytes<kBytes>, 1>(args, entries);
}

}  // namespace

Kernel<SmallArgs> small_kernel(Kind kind, NumberType type, int element_bytes) {
  if (kind == Kind::transpose) {
    return with_size(element_bytes,
                     []<class T>(T) { return kernel_handle<transpose_small<sizeof(T)>>(); });
  }
  return with_type(type, [kind]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      return kind == Kind::gemv ? kernel_handle<gemv_small<T>>() : kernel_handle<solve_small<T>>();
    } else {
      return Kernel<SmallArgs>{};
    }
  });
}

}  // namespace gbio::detail::ragged
