#include "host/matmul/cpu.hpp"

#include "host/runtime/parallel.hpp"

namespace gbio::detail::level3 {
namespace {

// Calls body(entry, index) for `count` items of each entry, of which each takes about `work`
// multiplications.
template <class Body>
void for_each_item(int threads, std::int64_t batch_count, std::int64_t count, double work,
                   const Body& body) {
  constexpr double kWorkOfJob = 1 << 16;
  const auto per_job = static_cast<std::int64_t>(kWorkOfJob / (work + 1)) + 1;
  const std::int64_t items = batch_count * count;
  parallel_for(threads, divide_up(items, per_job), [&](int, std::int64_t job) {
    const std::int64_t end = std::min(items, (job + 1) * per_job);
    for (std::int64_t item = job * per_job; item < end; ++item) body(item / count, item % count);
  });
}

template <class T>
Wide<T> value_of(const Input& input, std::int64_t entry, std::int64_t outer, std::int64_t depth) {
  return conjugate_if(input.conjugate, widen(*input.element<T>(entry, outer, depth)));
}

template <class T>
void multiply_row(const Product& product, const Blend<T>& blend, std::int64_t entry,
                  std::int64_t i) {
  for (std::int64_t j = 0; j < product.n; ++j) {
    if (!product.touches(i, j)) continue;
    Wide<T> sum{};
    for (std::int64_t l = 0; l < (blend.needs_sum() ? product.k : 0); ++l) {
      sum = multiply_add(value_of<T>(product.a, entry, i, l), value_of<T>(product.b, entry, j, l),
                         sum);
    }
    T& c = *product.c.at<T>(entry, i, j);
    c = blend.needs_old() ? blend(sum, c) : blend(sum);
  }
}

template <class T>
void solve_side(const System& system, T alpha, std::int64_t entry, std::int64_t side) {
  const auto row = [&](std::int64_t step) { return system.lower ? step : system.order - 1 - step; };
  const auto x = [&](std::int64_t i) -> T& { return *system.b.element<T>(entry, side, i); };
  for (std::int64_t step = 0; step < system.order; ++step) {
    const std::int64_t i = row(step);
    if (is_zero(alpha)) {
      x(i) = {};
      continue;
    }
    T value = scaled(alpha, x(i));
    for (std::int64_t earlier = 0; earlier < step; ++earlier) {
      value = multiply_add(value_of<T>(system.a, entry, i, row(earlier)), -x(row(earlier)), value);
    }
    x(i) = system.unit_diagonal ? value : value / value_of<T>(system.a, entry, i, i);
  }
}

}  // namespace

void multiply_on_cpu(const ProductCall& call, int threads) {
  const Product& product = call.product;
  const double work = static_cast<double>(product.n) * static_cast<double>(product.k + 1);
  with_type(call.type, [&]<class T>(T) {
    const auto scalars = call.scalars<T>();
    for_each_item(threads, product.batch_count, product.m, work, [&](auto entry, auto i) {
      multiply_row<T>(product, {scalars.alpha[entry], scalars.beta[entry]}, entry, i);
    });
  });
}

void solve_on_cpu(const SystemCall& call, int threads) {
  const System& system = call.system;
  const double work = static_cast<double>(system.order) * static_cast<double>(system.order);
  with_type(call.type, [&]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      const Factor<T> alpha = factor_of<T>(call.alpha);
      for_each_item(threads, system.batch_count, system.sides, work, [&](auto entry, auto side) {
        solve_side<T>(system, alpha[entry], entry, side);
      });
    }
  });
}

}  // namespace gbio::detail::level3
