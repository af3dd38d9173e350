// The sampling weights of a read's slots, as a binary tree of float sums. Shared by kernels and the
// host.
//
// Only the leaves persist, in quads. The two levels above them are added up when needed, and the
// rest once a round. Every operation is rounded on its own, so that all back ends draw alike.
#pragma once

#include <cstdint>

#include "gbio/span.hpp"
#include "kernels/select/rolled.hpp"

namespace gbio::detail::selection {

// The unit in which lists are stored and moved.
template <class T>
struct alignas(16) Quad {
  T a, b, c, d;
};

GBIO_HOST_DEVICE constexpr unsigned quads_of(unsigned length) { return (length + 3) / 4; }

// The quads of a list once it is padded to a power of two.
GBIO_HOST_DEVICE inline unsigned padded_quads_of(unsigned length) {
  if (length <= 4) return 1;
#ifdef __CUDA_ARCH__
  return 0x40000000U >> __clz(static_cast<int>(length - 1));
#else
  return 0x40000000U >> __builtin_clz(length - 1);
#endif
}

// nvcc fuses a plain product with a later sum; the host is built with contraction off.
GBIO_HOST_DEVICE inline float product(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(a, b);
#else
  return a * b;
#endif
}

GBIO_HOST_DEVICE inline float quotient(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fdiv_rn(a, b);
#else
  return a / b;
#endif
}

GBIO_HOST_DEVICE inline float weight_of(std::uint32_t size) {
  const auto rows = static_cast<float>(size > 0 ? size : 1);
  const float weight = quotient(1.0F, product(rows, rows));
  return size > 0 ? weight : 0.0F;
}

GBIO_HOST_DEVICE inline float sum_of(const Quad<float>& w) { return (w.a + w.b) + (w.c + w.d); }

// Node i is at sums[i * kStride]: the root is 1, and quad q is node `width + q`.
template <int kStride = 1>
struct WeightTree {
  Quad<float>* leaves;
  float* sums;
  unsigned length;
  unsigned width;

  GBIO_HOST_DEVICE WeightTree(Quad<float>* leaves, float* sums, unsigned length)
      : leaves(leaves), sums(sums), length(length), width(padded_quads_of(length)) {}

  GBIO_HOST_DEVICE float& node(unsigned i) const { return sums[i * kStride]; }
  GBIO_HOST_DEVICE float root() const { return node(1); }

  GBIO_HOST_DEVICE void add_leaves(unsigned quad) const {
    node(width + quad) = quad < quads_of(length) ? sum_of(leaves[quad]) : 0.0F;
  }
  GBIO_HOST_DEVICE void add_children(unsigned i) const { node(i) = node(2 * i) + node(2 * i + 1); }

  // Completes the tree, given the nodes of the list's own quads.
  GBIO_HOST_DEVICE void complete() const {
    GBIO_ROLLED
    for (unsigned quad = quads_of(length); quad < width; ++quad) node(width + quad) = 0.0F;
    GBIO_ROLLED
    for (unsigned i = width - 1; i > 0; --i) add_children(i);
  }

  // Advances the generator and returns a slot. The root must not be 0; no node of weight 0 is then
  // ever entered, so padding is never reached.
  GBIO_HOST_DEVICE unsigned draw(std::uint32_t& state) const {
    state = 1664525U * state + 1013904223U;
    float v = product(static_cast<float>(state), 0x1p-32F);
    unsigned i = 1;
    while (i < width) i = 2 * i + branch(v, node(2 * i), node(2 * i + 1));
    const Quad<float> w = leaves[i - width];
    const unsigned pair = length > 2 ? branch(v, w.a + w.b, w.c + w.d) : 0;
    return 4 * (i - width) + 2 * pair + branch(v, pair != 0 ? w.c : w.a, pair != 0 ? w.d : w.b);
  }

  GBIO_HOST_DEVICE void clear(unsigned slot) const {
    const Quad<float> w = leaves[slot / 4];
    const unsigned at = slot % 4;
    const Quad<float> cleared{at == 0 ? 0.0F : w.a, at == 1 ? 0.0F : w.b, at == 2 ? 0.0F : w.c,
                              at == 3 ? 0.0F : w.d};
    leaves[slot / 4] = cleared;
    unsigned i = width + slot / 4;
    float sum = sum_of(cleared);
    for (; i > 1; i /= 2) {
      node(i) = sum;
      sum += node(i ^ 1);
    }
    node(1) = sum;
  }

 private:
  // Returns 0 for left and 1 for right, and rescales `v` to that side.
  GBIO_HOST_DEVICE static unsigned branch(float& v, float left, float right) {
    const float p = product(v, left + right);
    const bool go_left = p < left || right == 0.0F;
    const float scaled = quotient(go_left ? p : p - left, go_left ? left : right);
    v = scaled < 1.0F ? scaled : 1.0F;
    return go_left ? 0 : 1;
  }
};

}  // namespace gbio::detail::selection
