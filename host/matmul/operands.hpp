// From callers' matrices to the terms of the kernels.
#pragma once

#include <bit>

#include "gbio/matmul.hpp"
#include "host/runtime/message.hpp"
#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {

inline int size_of(NumberType type) {
  return with_type(type, [](auto element) { return static_cast<int>(sizeof element); });
}

inline int result_size_of(const ProductCall& call) {
  return call.product.keeps_wide ? static_cast<int>(sizeof(float)) : size_of(call.type);
}

inline int sum_bytes_of(NumberType type) {
  return std::max(size_of(type), static_cast<int>(sizeof(float)));
}

inline bool has_scalars_in_memory(const ProductCall& call) {
  return call.alpha.in_memory || call.beta.in_memory;
}

inline bool has_scalars_by_entry(const ProductCall& call) {
  const auto varies = [](const AnyScalar& scalar) {
    return scalar.in_memory && scalar.stride != 0;
  };
  return call.product.batch_count > 1 && (varies(call.alpha) || varies(call.beta));
}

// Of all pieces.
inline std::int64_t whole_depth(const Product& product) {
  return product.k * product.piece_count - product.pieces.shortfall;
}

// Whether a and b are the same elements, as in syrk or a Gram matrix.
inline bool has_one_input(const Product& p) {
  return p.a.first == p.b.first && p.a.ld == p.b.ld && p.a.stride == p.b.stride &&
         p.a.along_depth == p.b.along_depth && p.m == p.n;
}

// Whether all entries share an input that a multiprocessor's own cache holds with ease.
inline bool is_reread(const Input& input, std::int64_t outers, std::int64_t depths, int bytes) {
  constexpr double kMostBytes = 12 << 10;
  return input.stride == 0 &&
         static_cast<double>(outers) * static_cast<double>(depths) * bytes <= kMostBytes;
}

inline double results_of(const Product& p) {
  return static_cast<double>(p.batch_count) * static_cast<double>(p.m) * static_cast<double>(p.n);
}

inline bool is_complex(NumberType type) {
  return type == NumberType::c32 || type == NumberType::c64;
}

// For the enumerations that have two values.
template <class Enum>
void check_either(const char* routine, const char* name, Enum value, const char* type) {
  const int number = static_cast<int>(value);
  if (number != 0 && number != 1) refuse(routine, name, " is ", number, ", which is no ", type);
}

// A step that is never taken is normalised, so that it cannot spoil the alignment.
inline Lines lines_of(const AnyMatrix& matrix) {
  const MatrixLayout& layout = matrix.layout;
  if (layout.empty() || matrix.data == nullptr) return {nullptr, 1, 0};
  return {static_cast<char*>(matrix.data) + layout.offset(0) * matrix.element_bytes,
          layout.outer() == 1 ? layout.inner() : layout.ld,
          layout.batch_count == 1 ? 0 : layout.stride};
}

// op(matrix), with its rows as outer and its columns as depth.
inline Input input_of(const AnyMatrix& matrix, Op op) {
  return {lines_of(matrix), (matrix.layout.order == Order::row_major) == (op == Op::none),
          op == Op::conjugate_transpose};
}

inline Input transposed(Input input) {
  input.along_depth = !input.along_depth;
  return input;
}

// As in a tuning key: "n" for an input that lies as in a row-major product, else "t".
inline std::string_view directions_of(const Input& a, const Input& b) {
  if (a.along_depth) return b.along_depth ? "nt" : "nn";
  return b.along_depth ? "tt" : "tn";
}

// The bytes, up to a chunk, to which the start of every line is aligned.
inline int alignment_of(const Lines& matrix, int element_bytes) {
  const auto steps = static_cast<std::uint64_t>(matrix.ld | matrix.stride) * element_bytes;
  return 1 << std::countr_zero(reinterpret_cast<std::uintptr_t>(matrix.first) | steps |
                               kChunkBytes);
}

}  // namespace gbio::detail::level3
