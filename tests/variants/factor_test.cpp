// The kernels of the factorisations. Their rounding differs from the CPU's, so the matrices are far
// from singular and the results need only be near.
#include <cmath>
#include <complex>
#include <cstring>
#include <random>

#include "gbio/ragged_factor.hpp"
#include "tests/variants/sweep.hpp"

namespace gbio::test {
namespace {

constexpr int kSystems = 3;

// The first `exact_arrays` hold integers. An eigenvector has either sign.
template <class R>
Variants::Agree near_after(std::size_t exact_arrays, bool ignores_sign = false) {
  return [=](std::size_t index, const std::vector<char>& found, const std::vector<char>& expected) {
    if (index < exact_arrays) return found == expected;
    for (std::size_t at = 0; at < found.size(); at += sizeof(R)) {
      R a{}, b{};
      std::memcpy(&a, &found[at], sizeof a);
      std::memcpy(&b, &expected[at], sizeof b);
      const R error = ignores_sign ? std::abs(a) - std::abs(b) : a - b;
      if (!(std::abs(error) <= 1e-3 * (1 + std::abs(b)))) return false;
    }
    return true;
  };
}

// Each has a growing diagonal that outweighs the rest. With `is_shifted` its rows are rotated by
// one, so that every step of LU exchanges two.
template <class T>
MatrixBatch<T> dominant(Operands& operands, int rows, int cols, bool is_shifted = false) {
  std::minstd_rand random(rows);
  const auto layout = MatrixLayout::packed(rows, cols, Order::column_major, kSystems);
  std::vector<T> values(layout.span());
  for (T& value : values) value = static_cast<RealOf<T>>(1 + random() % 9) / (10 * rows);
  for (int e = 0; e < kSystems; ++e) {
    for (int j = 0; j < cols; ++j) {
      values[layout.offset(e, (j + (is_shifted ? 1 : 0)) % rows, j)] =
          static_cast<RealOf<T>>(2 + j);
    }
  }
  return {operands.add(values).data(), layout};
}

template <class T>
VectorBatch<T> blank_lists(Operands& operands, int n) {
  return {operands.add(std::vector<T>(n * kSystems)).data(), VectorLayout::packed(n, kSystems)};
}

Span<std::int32_t> blank_info(Operands& operands) {
  return operands.add(std::vector<std::int32_t>(kSystems, 7));
}

// Calls body(T{}, order, further parameters): real types at each of `orders`, for the kernels in
// registers, and all types in global memory, in blocks and in panels.
template <class Body>
void for_each_system(const std::vector<int>& orders, const Body& body) {
  const std::vector<Params> further{
      {{"scheme", 2}}, {{"scheme", 3}, {"panel", 8}}, {{"scheme", 5}, {"threads", 64}}};
  for (const int order : orders) {
    body(float{}, order, std::vector<Params>{});
    body(double{}, order, std::vector<Params>{});
  }
  body(float{}, 10, further);
  body(double{}, 10, further);
  body(std::complex<float>{}, 10, further);
  body(std::complex<double>{}, 10, further);
}

TEST_P(Variants, OfLu) {
  for_each_system({2, 3, 8, 16, 19, 24, 26, 32}, [&]<class T>(T, int n, const auto& further) {
    const auto make = [&](Operands& o) {
      const auto info = blank_info(o);
      const auto pivots = blank_lists<std::int32_t>(o, n);
      const auto a = dominant<T>(o, n, n, true);
      return std::make_unique<Gesv>(a, pivots, dominant<T>(o, n, 2), info);
    };
    sweep(make, further, near_after<RealOf<T>>(2));
  });
}

TEST_P(Variants, OfCholesky) {
  for_each_system({3, 7, 15, 23, 31}, [&]<class T>(T, int n, const auto& further) {
    const auto make = [&](Operands& o) {
      const auto info = blank_info(o);
      const auto a = dominant<T>(o, n, n);
      return std::make_unique<Posv>(Triangle::lower, a, dominant<T>(o, n, 2), info);
    };
    sweep(make, further, near_after<RealOf<T>>(1));
  });
}

TEST_P(Variants, OfQr) {
  for_each_system({3, 7, 15}, [&]<class T>(T, int n, const auto& further) {
    const auto make = [&](Operands& o) {
      const auto tau = blank_lists<T>(o, n);
      return std::make_unique<Geqrf>(dominant<T>(o, n, n), tau);
    };
    sweep(make, further, near_after<RealOf<T>>(0));
  });
}

TEST_P(Variants, OfEigenvectors) {
  for_each_system({3, 4, 5, 7}, [&]<class T>(T, int n, const auto& further) {
    const auto make = [&](Operands& o) {
      const auto info = blank_info(o);
      const auto values = blank_lists<RealOf<T>>(o, n);
      return std::make_unique<Syev>(Spectrum::vectors, Triangle::lower, dominant<T>(o, n, n),
                                    values, info);
    };
    sweep(make, further, near_after<RealOf<T>>(1, true));
  });
}

// With so little shared memory, the entries go to a block or stay where they lie.
TEST_P(Variants, OfRaggedSystems) {
  const std::vector<Params> further{{{"scheme", 4}, {"kib", 0}}, {{"scheme", 4}, {"kib", 3}}};
  for_each_system({}, [&]<class T>(T, int n, const auto&) {
    const auto make_lu = [&](Operands& o) {
      const auto info = blank_info(o);
      const auto pivots = blank_lists<std::int32_t>(o, n);
      const RaggedMatrixBatch<T> a{dominant<T>(o, n, n, true)};
      return std::make_unique<RaggedFactor>(
          RaggedFactor::gesv(a, pivots, dominant<T>(o, n, 2), info));
    };
    sweep(make_lu, further, near_after<RealOf<T>>(2));
    const auto make_cholesky = [&](Operands& o) {
      const auto info = blank_info(o);
      const RaggedMatrixBatch<T> a{dominant<T>(o, n, n)};
      return std::make_unique<RaggedFactor>(RaggedFactor::potrf(Triangle::lower, a, info));
    };
    sweep(make_cholesky, further, near_after<RealOf<T>>(1));
    const auto make_determinants = [&](Operands& o) {
      const auto a = dominant<T>(o, n, n);
      const auto signs = o.add(std::vector<T>(kSystems));
      return std::make_unique<Logdet>(a, VectorBatch<const std::int32_t>{}, signs,
                                      o.add(std::vector<RealOf<T>>(kSystems)));
    };
    sweep(make_determinants, {}, near_after<RealOf<T>>(0));
  });
}

}  // namespace
}  // namespace gbio::test
