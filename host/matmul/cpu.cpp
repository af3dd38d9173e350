#include "host/matmul/cpu.hpp"

#include "host/runtime/parallel.hpp"
#include "kernels/matmul/by_elements.hpp"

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

}  // namespace

void multiply_on_cpu(const ProductCall& call, int threads) {
  const Product& product = call.product;
  const double work = static_cast<double>(product.n) * static_cast<double>(product.k + 1);
  with_type(call.type, [&]<class T>(T) {
    const auto problem = ElementProduct<T>::of(call);
    for_each_item(threads, product.batch_count, product.m, work, [&](auto entry, auto i) {
      const Blend<T> blend = problem.blend(entry);
      for (std::int64_t j = 0; j < product.n; ++j) {
        if (product.touches(i, j))
          problem.update(blend, entry, i, j, problem.sum(blend, entry, i, j));
      }
    });
  });
}

void solve_on_cpu(const SystemCall& call, int threads) {
  const System& system = call.system;
  const double work = static_cast<double>(system.order) * static_cast<double>(system.order);
  with_type(call.type, [&]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      const auto problem = ElementSystem<T>::of(call);
      for_each_item(threads, system.batch_count, system.sides, work,
                    [&](auto entry, auto side) { problem.solve(entry, side); });
    }
  });
}

}  // namespace gbio::detail::level3
