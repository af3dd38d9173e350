// Products and solves one element at a time, for the CPU back end and the kernels that stage
// nothing.
#pragma once

#include "kernels/matmul/problem.hpp"

namespace gbio::detail::level3 {

// `is_real` is for the diagonal of a Hermitian result.
template <class T>
GBIO_INLINE void update_element(const Blend<T>& blend, T& c, Wide<T> sum, bool is_real) {
  const auto cleared = [is_real](auto value) {
    if constexpr (kIsComplex<T>) value.im = is_real ? 0 : value.im;
    static_cast<void>(is_real);
    return value;
  };
  c = cleared(blend.needs_old() ? blend(sum, cleared(c)) : blend(sum));
}

template <class T>
struct ElementProduct {
  Product product;
  Elements a, b, c;
  Scalars<Wide<T>> scalars;

  static ElementProduct of(const ProductCall& call) {
    const Product& p = call.product;
    return {p, Elements::of(p.a, call.inc.a), Elements::of(p.b, call.inc.b),
            Elements::of({p.c, true, false}, call.inc.c), call.scalars<T>()};
  }

  GBIO_INLINE Blend<T> blend(std::int64_t entry) const {
    return blend_of<T>(product, scalars, entry);
  }

  // Over depth in ascending order.
  GBIO_INLINE Wide<T> sum(const Blend<T>& blend, std::int64_t entry, std::int64_t i,
                          std::int64_t j) const {
    const std::int64_t k = blend.needs_sum() ? product.k : 0;
    Wide<T> total{};
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
    for (std::int64_t l = 0; l < k; ++l)
      total = multiply_add(a.value<T>(entry, i, l), b.value<T>(entry, j, l), total);
    return total;
  }

  // `total` must be 0 unless the blend needs it.
  GBIO_INLINE void update(const Blend<T>& blend, std::int64_t entry, std::int64_t i, std::int64_t j,
                          Wide<T> total) const {
    const bool is_real = kIsComplex<T> && product.is_hermitian && i == j;
    if (sizeof(T) == 2 && product.keeps_wide) {
      update_element<Wide<T>>({blend.alpha, blend.beta}, *c.at<Wide<T>>(entry, i, j), total,
                              is_real);
    } else {
      update_element<T>(blend, *c.at<T>(entry, i, j), total, is_real);
    }
  }
};

template <class T>
struct ElementSystem {
  System system;
  Elements a, b;
  Factor<T> alpha;

  static ElementSystem of(const SystemCall& call) {
    return {call.system, Elements::of(call.system.a, call.inc.a),
            Elements::of(call.system.b, call.inc.b), factor_of<T>(call.alpha)};
  }

  // Each unknown subtracts the others in the order in which they were solved.
  GBIO_INLINE void solve(std::int64_t entry, std::int64_t side) const {
    const auto row = [&](std::int64_t step) {
      return system.lower ? step : system.order - 1 - step;
    };
    const auto x = [&](std::int64_t i) -> T& { return *b.at<T>(entry, side, i); };
    const T factor = alpha[entry];
    for (std::int64_t step = 0; step < system.order; ++step) {
      const std::int64_t i = row(step);
      if (is_zero(factor)) {
        x(i) = {};
        continue;
      }
      T value = scaled(factor, x(i));
      for (std::int64_t earlier = 0; earlier < step; ++earlier) {
        value = multiply_add(a.value<T>(entry, i, row(earlier)), -x(row(earlier)), value);
      }
      x(i) = system.unit_diagonal ? value : value / a.value<T>(entry, i, i);
    }
  }
};

}  // namespace gbio::detail::level3
