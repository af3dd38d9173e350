// The kernels for vectors and matrices. Elements are 0, 1 and 2, so every sum is exact.
#include <complex>
#include <numeric>
#include <random>

#include "gbio/blas.hpp"
#include "gbio/graph.hpp"
#include "gbio/matmul.hpp"
#include "gbio/ragged.hpp"
#include "gbio/transpose.hpp"
#include "gbio/tuner.hpp"
#include "tests/variants/sweep.hpp"

namespace gbio::test {
namespace {

using std::make_unique;
using Extents = std::vector<std::int32_t>;

std::vector<float> small_numbers(std::int64_t count) {
  std::minstd_rand random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 3);
  return values;
}

template <class T>
Span<T> numbers(Operands& operands, std::int64_t count, std::size_t skew = 0) {
  const std::vector<float> drawn = small_numbers(count);
  const std::vector<T> values(drawn.begin(), drawn.end());
  return {static_cast<T*>(operands.add_bytes(values.data(), count * sizeof(T), skew)), count};
}

template <class T>
VectorBatch<T> vectors(Operands& operands, const VectorLayout& layout) {
  return {numbers<T>(operands, layout.span()).data(), layout};
}

template <class T>
MatrixBatch<T> matrices(Operands& operands, int rows, int cols, int count, std::size_t skew = 0) {
  const auto layout = MatrixLayout::packed(rows, cols, Order::row_major, count);
  return {numbers<T>(operands, layout.span(), skew).data(), layout};
}

template <class T>
MatrixBatch<T> interleaved(Operands& operands, int rows, int cols) {
  const auto layout = MatrixLayout::interleaved(rows, cols, Order::column_major, 35);
  return {numbers<T>(operands, layout.span()).data(), layout};
}

// Entries without gaps. With `is_one_shape`, the host knows their sizes.
template <class T>
RaggedMatrixBatch<T> ragged(Operands& operands, const Extents& rows, const Extents& cols,
                            bool is_one_shape = false) {
  std::vector<std::int64_t> offsets{0};
  for (std::size_t b = 0; b < rows.size(); ++b) offsets.push_back(offsets[b] + rows[b] * cols[b]);
  const Span<T> storage = numbers<T>(operands, offsets.back());
  offsets.pop_back();
  const Sizes heights = is_one_shape ? Sizes{rows[0]} : Sizes{operands.add(rows)};
  const Sizes widths = is_one_shape ? Sizes{cols[0]} : Sizes{operands.add(cols)};
  return {storage, operands.add(offsets), heights, widths, Order::row_major};
}

template <class T>
RaggedVectorBatch<T> ragged(Operands& operands, const Extents& n, bool is_one_length = false) {
  std::vector<std::int64_t> offsets(n.size());
  std::exclusive_scan(n.begin(), n.end(), offsets.begin(), std::int64_t{0});
  const Span<T> storage = numbers<T>(operands, offsets.back() + n.back());
  return {storage, operands.add(offsets), is_one_length ? Sizes{n[0]} : Sizes{operands.add(n)}};
}

template <class Body>
void for_each_type(const Body& body) {
  body(float{});
  body(double{});
  body(half{});
  body(bfloat16{});
  body(std::complex<float>{});
  body(std::complex<double>{});
}

// Short and ragged, long enough to be summed in parts, side by side in packs, and with gaps.
constexpr VectorLayout kLayouts[] = {VectorLayout::packed(37, 21),
                                     VectorLayout::packed(40001),
                                     VectorLayout::interleaved(70, 24),
                                     {45, -3, 140, 5}};

TEST_P(Variants, OfVectorUpdates) {
  for_each_type([&]<class T>(T) {
    for (const VectorLayout& layout : {kLayouts[0], kLayouts[3]}) {
      sweep([&](Operands& o) {
        const auto x = vectors<T>(o, layout);
        return make_unique<Axpy>(ScalarOf<T>{2}, x, vectors<T>(o, layout));
      });
      sweep([&](Operands& o) {
        const auto x = vectors<T>(o, layout);
        return make_unique<Swap>(x, vectors<T>(o, layout));
      });
      sweep([&](Operands& o) {
        const auto x = vectors<T>(o, layout);
        return make_unique<Axpby>(ScalarOf<T>{2}, x, ScalarOf<T>{3}, vectors<T>(o, layout));
      });
    }
  });
}

TEST_P(Variants, OfReductions) {
  for_each_type([&]<class T>(T) {
    for (const VectorLayout& layout : kLayouts) {
      const std::int64_t count = layout.batch_count;
      sweep([&](Operands& o) {
        const auto x = vectors<T>(o, layout), y = vectors<T>(o, layout);
        return make_unique<Dot>(x, y, numbers<T>(o, count));
      });
      sweep([&](Operands& o) {
        const auto x = vectors<T>(o, layout);
        return make_unique<Nrm2>(x, numbers<RealOf<T>>(o, count));
      });
      sweep([&](Operands& o) {
        const auto x = vectors<T>(o, layout);
        return make_unique<Asum>(x, numbers<RealOf<T>>(o, count));
      });
      sweep([&](Operands& o) {
        const auto x = vectors<T>(o, layout);
        return make_unique<Iamax>(x, o.add(std::vector<std::int64_t>(count)));
      });
    }
  });
}

TEST_P(Variants, OfMatrixByVector) {
  for_each_type([&]<class T>(T) {
    for (const int order : {3, 24}) {
      const auto layout = VectorLayout::packed(order, 9);
      const Op op = order == 3 ? Op::none : Op::transpose;
      sweep([&](Operands& o) {
        const auto a = matrices<T>(o, order, order, 9);
        const auto x = vectors<T>(o, layout), y = vectors<T>(o, layout);
        return make_unique<Gemv>(op, ScalarOf<T>{2}, a, x, ScalarOf<T>{1}, y);
      });
      sweep([&](Operands& o) {
        const auto x = vectors<T>(o, layout), y = vectors<T>(o, layout);
        return make_unique<Ger>(ScalarOf<T>{2}, x, y, matrices<T>(o, order, order, 9, 0));
      });
    }
    sweep([&](Operands& o) {
      const auto x = vectors<T>(o, {5}), y = vectors<T>(o, {7});
      return make_unique<Ger>(ScalarOf<T>{2}, x, y, matrices<T>(o, 5, 7, 1, alignof(T)));
    });
  });
}

// The large product has ragged tiles, and more slices than a ring of stages holds.
TEST_P(Variants, OfProducts) {
  const std::vector<Params> whole_block_kernels{
      {{"kernel", 3}},  {{"kernel", 4}},  {{"kernel", 5}},
      {{"kernel", 10}}, {{"kernel", 11}}, {{"kernel", 9}, {"threads", 128}, {"kib", 27}}};
  for_each_type([&]<class T>(T) {
    const auto product = [](int m, int n, int k, int count) {
      return [=](Operands& o) {
        const auto two = Scalar<ScalarOf<T>>::shared(o.add(std::vector{ScalarOf<T>{2}}).data());
        const auto a = matrices<T>(o, m, k, count), b = matrices<T>(o, k, n, count);
        return make_unique<Gemm>(Op::none, Op::none, two, a, b, two, matrices<T>(o, m, n, count));
      };
    };
    sweep(product(21, 19, 13, 5));
    sweep(product(136, 40, is_emulated() ? 40 : 392, 1), whole_block_kernels);
    sweep([&](Operands& o) {
      const auto a = matrices<T>(o, 13, 9, 7);
      return make_unique<Syrk>(Triangle::lower, Op::none, ScalarOf<T>{2}, a, ScalarOf<T>{1},
                               matrices<T>(o, 13, 13, 7));
    });
    sweep(product(9, 1, 70, 3));
    // So many results are merged in strips, and without a beta cuBLAS takes every type.
    sweep(
        [&](Operands& o) {
          const int side = is_emulated() ? 48 : 384;
          const auto two = Scalar<ScalarOf<T>>::shared(o.add(std::vector{ScalarOf<T>{2}}).data());
          const auto a = matrices<T>(o, side, 2, 1), b = matrices<T>(o, 2, side, 1);
          return make_unique<Gemm>(Op::none, Op::none, two, a, b, ScalarOf<T>{0},
                                   matrices<T>(o, side, side, 1));
        },
        {{{"kernel", 0}, {"threads", 64}, {"kib", 8}, {"pieces", 1}}, {{"kernel", 6}}});
    sweep(product(9, 9, 9, is_emulated() ? 19 : 1100));
    sweep(product(5, 3, 700, 2), {{{"kernel", 0}, {"threads", 32}, {"kib", 8}, {"pieces", 3}}});
    sweep([&](Operands& o) {
      const auto a = interleaved<T>(o, 5, 3), b = interleaved<T>(o, 3, 6);
      return make_unique<Matmul>(a, b, interleaved<T>(o, 5, 6));
    });
    if constexpr (sizeof(T) == 2) {
      sweep([&](Operands& o) {
        const auto a = matrices<T>(o, 21, 13, 5), b = matrices<T>(o, 13, 19, 5);
        return make_unique<Matmul>(a, b, matrices<float>(o, 21, 19, 5));
      });
    }
  });
}

// A triangle of ones makes differences.
TEST_P(Variants, OfSolves) {
  for_each_type([&]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      for (const int order : {7, 70, 130}) {
        sweep([&](Operands& o) {
          const auto layout = MatrixLayout::packed(order, order, Order::row_major, 3);
          const MatrixBatch<T> a{o.add(std::vector<T>(layout.span(), 1)).data(), layout};
          return make_unique<Trsm>(Side::left, Triangle::lower, Op::none, Diagonal::unit, T{1}, a,
                                   matrices<T>(o, order, 9, 3));
        });
      }
      sweep([&](Operands& o) {
        const auto a = interleaved<T>(o, 4, 4);
        return make_unique<Trsm>(Side::left, Triangle::lower, Op::none, Diagonal::unit, T{1}, a,
                                 interleaved<T>(o, 4, 2));
      });
    }
  });
}

TEST_P(Variants, OfTransposes) {
  const auto of_type = [&]<class T>(T, std::size_t skew) {
    for (const auto& size : {std::array{5, 7, 33}, std::array{301, 203, 1}}) {
      sweep([&](Operands& o) {
        const auto a = matrices<T>(o, size[0], size[1], size[2], skew);
        return make_unique<Transpose>(a, matrices<T>(o, size[1], size[0], size[2], skew));
      });
    }
  };
  of_type(std::uint8_t{}, 0);
  of_type(std::uint16_t{}, 0);
  of_type(float{}, 0);
  of_type(double{}, 0);
  of_type(std::complex<double>{}, 0);
  of_type(std::complex<double>{}, 8);
  sweep([&](Operands& o) {
    const auto a = interleaved<float>(o, 5, 3);
    return make_unique<Transpose>(a, matrices<float>(o, 3, 5, 35));
  });
}

// The last entry of each goes on the list.
TEST_P(Variants, OfRaggedBatches) {
  const auto sweep_ragged = [&](const std::function<Ragged(Operands&)>& make) {
    sweep([&](Operands& o) { return make_unique<Ragged>(make(o)); });
  };
  const Extents lengths{3, 0, 70, 17'000}, m{3, 0, 13, 70}, n{2, 5, 14, 35}, k{4, 1, 0, 19};
  const Extents threes(5, 3), tens(5, 10);
  const auto transposes = [&]<class T>(T) {
    sweep_ragged([&](Operands& o) {
      const auto a = ragged<T>(o, m, n);
      return Ragged::transpose(a, ragged<T>(o, n, m));
    });
    sweep_ragged([&](Operands& o) {
      const auto a = ragged<T>(o, threes, tens, true);
      return Ragged::transpose(a, ragged<T>(o, tens, threes, true));
    });
    // These are long enough for bulk copies.
    sweep_ragged([&](Operands& o) {
      const auto a = ragged<T>(o, Extents(5, 15), tens, true);
      return Ragged::transpose(a, ragged<T>(o, tens, Extents(5, 15), true));
    });
  };
  for_each_type([&]<class T>(T) {
    for (const bool is_one_length : {false, true}) {
      const auto vectors_of = [&](Operands& o) {
        return ragged<T>(o, is_one_length ? Extents(4, 301) : lengths, is_one_length);
      };
      sweep_ragged([&](Operands& o) {
        const auto x = vectors_of(o);
        return Ragged::axpy(2, x, vectors_of(o));
      });
      sweep_ragged([&](Operands& o) {
        const auto x = vectors_of(o);
        return Ragged::dot(x, x, numbers<T>(o, 4));
      });
      for (const bool is_norm : {false, true}) {
        sweep_ragged([&](Operands& o) {
          const auto x = vectors_of(o);
          const auto sums = numbers<RealOf<T>>(o, 4);
          return is_norm ? Ragged::nrm2(x, sums) : Ragged::asum(x, sums);
        });
      }
      sweep_ragged([&](Operands& o) {
        const auto x = vectors_of(o);
        return Ragged::iamax(x, o.add(std::vector<std::int64_t>(4)));
      });
    }
    sweep_ragged([&](Operands& o) {
      const auto a = ragged<T>(o, m, k);
      const auto x = ragged<T>(o, k);
      return Ragged::gemv(Op::none, 2, a, x, 1, ragged<T>(o, m));
    });
    sweep_ragged([&](Operands& o) {
      const auto a = ragged<T>(o, m, k), b = ragged<T>(o, k, n);
      return Ragged::gemm(Op::none, Op::none, 2, a, b, 1, ragged<T>(o, m, n));
    });
    // Only a long batch has several entries in a block.
    for (const Extents& sides : {Extents(5, 21), Extents(5, 24), Extents(1100, 7)}) {
      sweep_ragged([&](Operands& o) {
        const auto a = ragged<T>(o, sides, sides, true);
        return Ragged::matmul(a, a, ragged<T>(o, sides, sides, true));
      });
    }
    transposes(T{});
    if constexpr (sizeof(T) > 2) {
      sweep_ragged([&](Operands& o) {
        const auto a = ragged<T>(o, threes, tens, true);
        const auto x = vectors<T>(o, VectorLayout::packed(10, 5));
        return Ragged::gemv(Op::none, 2, a, x, 1, vectors<T>(o, VectorLayout::packed(3, 5)));
      });
      sweep_ragged([&](Operands& o) {
        const auto a = ragged<T>(o, tens, tens, true);
        return Ragged::trsm(Side::left, Triangle::upper, Op::none, Diagonal::unit, 1, a,
                            ragged<T>(o, tens, threes, true));
      });
      sweep_ragged([&](Operands& o) {
        const Extents order{3, 0, 5, 14}, sides{2, 5, 14, 140};
        const auto a = ragged<T>(o, order, order);
        return Ragged::trsm(Side::left, Triangle::lower, Op::none, Diagonal::unit, 1, a,
                            ragged<T>(o, order, sides));
      });
    }
  });
  transposes(std::uint8_t{});
}

TEST_P(Variants, OfTheTunersComparison) {
  const Buffer<float> x{ctx(), small_numbers(1001)};
  Buffer<float> y{ctx(), std::vector<float>(x.size())};
  const TuneResult result = compare_variants(ctx(), Copy{x, y}, {{y.data(), y.size()}},
                                             {.timer = [](const Params&) { return 1.0; }});
  for (const TuneTrial& trial : result.trials) EXPECT_EQ(trial.discarded, "");
}

// The second step of a short sum is idle.
TEST_P(Variants, InAGraph) {
  if (is_emulated()) GTEST_SKIP() << "the emulator has no graphs";
  const Buffer<float> x{ctx(), std::vector<float>(5, 2)};
  Buffer<float> sum{ctx(), 1};
  Graph graph{ctx()};
  graph.add(Asum{x, sum});
  graph.launch();
  EXPECT_EQ(sum.to_host()[0], 10);
}

}  // namespace
}  // namespace gbio::test
