// The product for calls so small that latency is all they cost, as in a chain of graph nodes.
//
// Work split: a thread for each element of the result.
// Memory: straight from and to global memory, with no barrier.
// Invariants:
//   - The batch has at most kMaxUnstagedResults elements.
//   - Each sum runs over depth in ascending order, as in a ThreadTask and on the CPU.
#include "kernels/common/device.cuh"
#include "kernels/matmul/launch.hpp"

namespace gbio::detail::level3 {
namespace {

constexpr unsigned kThreads = 128;

template <class T>
struct UnstagedArgs {
  Product product;
  Scalars<Wide<T>> scalars;
};

// One row of an input.
template <class T>
struct Row {
  GBIO_DEVICE Row(const Input& input, unsigned entry, unsigned outer)
      : first(input.element<T>(entry, outer, 0)),
        step(input.along_depth ? 1 : input.ld),
        conjugate(input.conjugate) {}

  GBIO_DEVICE Wide<T> operator[](std::int64_t depth) const {
    return conjugate_if(conjugate, widen(first[depth * step]));
  }

  const T* first;
  std::int64_t step;
  bool conjugate;
};

template <class T>
__global__ void multiply_unstaged(const __grid_constant__ UnstagedArgs<T> args) {
  const Product& product = args.product;
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  const unsigned line = index / static_cast<unsigned>(product.n);
  const unsigned entry = line / static_cast<unsigned>(product.m);
  const unsigned i = line - entry * static_cast<unsigned>(product.m);
  const unsigned j = index - line * static_cast<unsigned>(product.n);
  if (entry >= product.batch_count || !product.touches(i, j)) return;

  const Blend<T> blend{args.scalars.alpha[entry], args.scalars.beta[entry]};
  const Row<T> a{product.a, entry, i};
  const Row<T> b{product.b, entry, j};
  const std::int64_t k = blend.needs_sum() ? product.k : 0;
  Wide<T> sum{};
#pragma unroll 8
  for (std::int64_t depth = 0; depth < k; ++depth) sum = multiply_add(a[depth], b[depth], sum);
  T& c = *product.c.at<T>(entry, i, j);
  c = blend.needs_old() ? blend(sum, c) : blend(sum);
}

}  // namespace

void launch_unstaged(const ProductCall& call, Plan& plan) {
  const Product& product = call.product;
  const auto results = static_cast<unsigned>(product.batch_count * product.m * product.n);
  with_type(call.type, [&]<class T>(T) {
    plan.launch(kernel_handle<multiply_unstaged<T>>(), {{divide_up(results, kThreads)}, {kThreads}},
                {product, call.scalars<T>()});
  });
}

}  // namespace gbio::detail::level3
