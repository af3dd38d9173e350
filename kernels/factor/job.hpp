// The one problem to which every factorisation and solve reduces. Kernels and the CPU back end see
// nothing else.
#pragma once

#include <cstdint>

#include "kernels/common/number.hpp"
#include "kernels/common/rounding.hpp"

namespace gbio::detail::factor {

// Every algorithm advances by panels of this many columns.
constexpr int kPanel = 4;

constexpr int kWarpLanes = 32;

// Rows and columns are counted in int, with room to step past the end.
constexpr int kMaxExtent = 1 << 30;

// A batch of matrices, or of vectors as single columns, in the back end's memory.
struct Operand {
  void* first = nullptr;  // Element (0, 0) of entry 0.
  std::int64_t stride = 0, row_step = 0, col_step = 0;
  int rows = 0, cols = 0;
  // If set, it has the address of each entry, in place of `first` and `stride`. Only the copies to
  // and from tiles or scratch memory read it, and they skip an entry whose address is null.
  void* const* table = nullptr;

  template <class T>
  GBIO_INLINE T* at(std::int64_t entry, int row = 0, int col = 0) const {
    return static_cast<T*>(first) + (entry * stride + row * row_step + col * col_step);
  }
  GBIO_INLINE bool empty() const { return rows == 0 || cols == 0; }
  GBIO_INLINE bool has_address() const { return first != nullptr || table != nullptr; }
  GBIO_INLINE bool by_columns() const { return col_step != 1; }
  GBIO_INLINE Operand transposed() const {
    return {first, stride, col_step, row_step, cols, rows, table};
  }
};

// The elements of a matrix that may be touched.
enum class Part : int { all, lower, upper };

GBIO_INLINE bool holds(Part part, int row, int col) {
  return part == Part::all || (part == Part::lower ? col <= row : row <= col);
}

enum class Method : int { lu, cholesky, qr, eigen };

GBIO_INLINE constexpr Part written_part(Method method) {
  return method == Method::cholesky ? Part::lower : Part::all;
}

// What is done to each entry, in this order.
struct Steps {
  bool factor = false;
  bool form_q = false;     // Replaces a with Q, or with the eigenvectors.
  bool invert = false;     // b starts as the identity.
  bool apply_q = false;    // Multiplies b by Q.
  bool solve = false;      // Replaces b with the solution.
  bool adjoint = false;    // The last two use the conjugate transpose of the matrix.
  bool conjugate = false;  // b is conjugated before and after them.
};

struct Job {
  Method method;
  NumberType type;
  Steps steps;
  std::int64_t batch_count = 0;
  Operand a, b;
  // The pivots, the reflectors' factors or the eigenvalues. With a null address, it is not kept.
  Operand list;
  Part part = Part::all;  // Of a, on input.
  std::int32_t* info = nullptr;
  // Where a starts on the diagonal of a larger matrix, in which pivots and `info` are counted.
  int offset = 0;

  GBIO_INLINE bool writes_a() const {
    return steps.form_q || (steps.factor && method != Method::eigen);
  }
  GBIO_INLINE int item_bytes(int element_bytes) const {
    const bool is_complex = type == NumberType::c32 || type == NumberType::c64;
    return method == Method::lu                    ? 4
           : method == Method::eigen && is_complex ? element_bytes / 2
                                                   : element_bytes;
  }

  // A later block of a matrix keeps the outcome of an earlier one.
  GBIO_INLINE void report(std::int64_t entry, int outcome) const {
    if (info == nullptr || (a.table != nullptr && a.table[entry] == nullptr)) return;
    if (offset == 0) {
      info[entry] = outcome;
    } else if (outcome != 0 && info[entry] == 0) {
      info[entry] = offset + outcome;
    }
  }
};

// The elements that an entry needs besides its operands: five vectors, for eigenvalues.
GBIO_INLINE int work_elements(const Job& job) {
  return job.method == Method::eigen ? 5 * round_up(job.a.cols, kPanel) : 0;
}

// Calls body(T{}) with the element type that `type` names.
template <class Body>
decltype(auto) with_element(NumberType type, const Body& body) {
  if (type == NumberType::f32) return body(float{});
  if (type == NumberType::f64) return body(double{});
  if (type == NumberType::c32) return body(Complex<float>{});
  return body(Complex<double>{});
}

inline int element_bytes_of(NumberType type) {
  return with_element(type, [](auto element) { return static_cast<int>(sizeof element); });
}

}  // namespace gbio::detail::factor
