// Every ragged routine against plain loops, exactly, on small integers. All that a routine must not
// read holds NaN, and all that it must not write has to keep its bytes.
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "tests/ragged/entries.hpp"

namespace gbio::test {

inline bool is_within(Triangle triangle, int row, int col) {
  return triangle == Triangle::lower ? col <= row : row <= col;
}

template <class T>
struct Checks {
  using S = ScalarOf<T>;

  Dice& dice;
  int count, largest;

  // Kernel 0 gets few blocks, so that each has many entries.
  void run(const Ragged& routine) const {
    if (dice.ctx.backend() == Backend::cpu) return routine.run(dice.ctx);
    std::map<std::int64_t, std::vector<Params>> by_kernel;
    for (const Params& params : routine.variants(dice.ctx.info())) {
      if (params.at("kernel") != 0 || params.at("blocks") == 8)
        by_kernel[params.at("kernel")].push_back(params);
    }
    if (by_kernel.size() > 1) by_kernel.erase(0);
    if (by_kernel.contains(dice.kernel))
      std::erase_if(by_kernel, [&](const auto& own) { return own.first != dice.kernel; });
    const auto any_of = [&](const auto& all) {
      return *std::next(all.begin(), dice.below(static_cast<int>(all.size())));
    };
    routine.run(dice.ctx, any_of(any_of(by_kernel).second));
  }

  void maps() const {
    const Extents n = dice.sizes(count, largest);
    const Factors<S> alpha{dice, count}, beta{dice, count};
    Uploaded<T> x{dice, n}, y{dice, n}, z{dice, n};
    const auto expect = [&](const char* name, const Uploaded<T>& written, const Ragged& routine,
                            const std::function<void(int, Value&, Value&, Value&)>& step) {
      run(routine);
      x.for_each([&](int b, int i, int) { step(b, x.at(b, i), y.at(b, i), z.at(b, i)); });
      EXPECT_EQ(written.wrong_elements(), 0) << name;
    };
    expect("copy", z, Ragged::copy(y.vectors(), z.vectors()),
           [](int, Value&, Value& b, Value& c) { c = b; });
    expect("scal", z, Ragged::scal(2, z.vectors()), [](int, Value&, Value&, Value& c) { c *= 2; });
    expect("divide", z,
           Ragged::divide(z.vectors(), y.vectors(), z.vectors(), {}, {.keep_zeros = true}),
           [](int, Value&, Value&, Value& c) { c = c == 0.0 ? 0 : 2; });
    expect("multiply", z, Ragged::multiply(x.vectors(), y.vectors(), z.vectors()),
           [](int, Value& a, Value& b, Value& c) { c = a * b; });
    expect("axpy", y, Ragged::axpy(alpha.argument(), x.vectors(), y.vectors()),
           [&](int e, Value& a, Value& b, Value&) { b += alpha.times(e, a); });
    expect("swap", z, Ragged::swap(x.vectors(), z.vectors()),
           [](int, Value& a, Value&, Value& c) { std::swap(a, c); });
    expect("axpby", y, Ragged::axpby(alpha.argument(), x.vectors(), beta.argument(), y.vectors()),
           [&](int e, Value& a, Value& b, Value&) { b = alpha.times(e, a) + beta.times(e, b); });
    EXPECT_EQ(x.wrong_elements(), 0);
  }

  void reductions() const {
    const Extents n = dice.sizes(count, largest);
    const auto magnitude = [](Value value) {
      return std::abs(value.real()) + std::abs(value.imag());
    };
    // One element stands out, near the end.
    Uploaded<T> x{dice, n, Extents(count, 1), true,
                  [&](int b, int i, int) { return i == n[b] - 3 ? 5 : dice.value(); }},
        y{dice, n};
    Buffer<T> dots{dice.ctx, count}, conjugated{dice.ctx, count};
    Buffer<RealOf<T>> sums{dice.ctx, count}, norms{dice.ctx, count};
    Buffer<std::int64_t> places{dice.ctx, count};
    run(Ragged::dot(x.vectors(), y.vectors(), dots));
    run(Ragged::dotc(x.vectors(), y.vectors(), conjugated));
    run(Ragged::asum(x.vectors(), sums));
    run(Ragged::nrm2(x.vectors(), norms));
    run(Ragged::iamax(x.vectors(), places));
    const std::tuple found{dots.to_host(), conjugated.to_host(), sums.to_host(), norms.to_host(),
                           places.to_host()};
    for (int b = 0; b < count; ++b) {
      Value dot = 0, dotc = 0;
      double sum = 0, squares = 0;
      int place = n[b] > 0 ? 0 : -1;
      for (int i = 0; i < n[b]; ++i) {
        dot += x.at(b, i) * y.at(b, i);
        dotc += std::conj(x.at(b, i)) * y.at(b, i);
        sum += magnitude(x.at(b, i));
        squares += std::norm(x.at(b, i));
        if (magnitude(x.at(b, i)) > magnitude(x.at(b, place))) place = i;
      }
      ASSERT_TRUE(get<0>(found)[b] == stored_as<T>(dot) && get<1>(found)[b] == stored_as<T>(dotc))
          << b;
      ASSERT_TRUE(get<2>(found)[b] == stored_as<RealOf<T>>(sum)) << b;
      ASSERT_NEAR(get<3>(found)[b], std::sqrt(squares),
                  std::sqrt(squares) * (sizeof(T) == 2 ? 0x1p-8 : 1e-6))
          << b;
      ASSERT_EQ(get<4>(found)[b], place) << b;
    }
  }

  void gemv(int depth = 45) const {
    const Extents m = dice.sizes(count, largest), k = dice.sizes(count, depth);
    const Op op = dice.any<Op>(3);
    const Factors<S> alpha{dice, count}, beta{dice, count};
    Uploaded<T> a{dice, op, m, k, dice.values()}, x{dice, k}, y{dice, m};
    run(Ragged::gemv(op, alpha.argument(), a.matrices(), x.vectors(), beta.argument(),
                     y.vectors()));
    y.for_each([&](int b, int i, int) {
      Value sum = 0;
      for (int l = 0; l < k[b]; ++l) sum += a.applied(op, b, i, l) * x.at(b, l);
      y.at(b, i) = alpha.times(b, sum) + beta.times(b, y.at(b, i));
    });
    EXPECT_EQ(y.wrong_elements(), 0);
  }

  void ger() const {
    const Extents m = dice.sizes(count, largest), n = dice.sizes(count, largest);
    const bool conjugates = dice.below(2) == 0;
    const Factors<S> alpha{dice, count};
    Uploaded<T> x{dice, m}, y{dice, n}, a{dice, Op::none, m, n, dice.values()};
    run(conjugates ? Ragged::gerc(alpha.argument(), x.vectors(), y.vectors(), a.matrices())
                   : Ragged::ger(alpha.argument(), x.vectors(), y.vectors(), a.matrices()));
    a.for_each([&](int e, int i, int j) {
      a.at(e, i, j) +=
          alpha.times(e, x.at(e, i) * (conjugates ? std::conj(y.at(e, j)) : y.at(e, j)));
    });
    EXPECT_EQ(a.wrong_elements(), 0);
  }

  void gemm(int depth = 0) const {
    const Extents m = dice.sizes(count, largest), n = dice.sizes(count, largest),
                  k = dice.sizes(count, depth > 0 ? depth : std::min(largest, 35));
    const Op op_a = dice.any<Op>(3), op_b = dice.any<Op>(3);
    const Factors<S> alpha{dice, count}, beta{dice, count, dice.is_plain && dice.below(2) == 0};
    Uploaded<T> a{dice, op_a, m, k, unless_zero(alpha)}, b{dice, op_b, k, n, dice.values()},
        c{dice, Op::none, m, n, unless_zero(beta)};
    run(Ragged::gemm(op_a, op_b, alpha.argument(), a.matrices(), b.matrices(), beta.argument(),
                     c.matrices()));
    c.for_each([&](int e, int i, int j) {
      Value sum = 0;
      for (int l = 0; l < k[e]; ++l) sum += a.applied(op_a, e, i, l) * b.applied(op_b, e, l, j);
      c.at(e, i, j) = alpha.times(e, sum) + beta.times(e, c.at(e, i, j));
    });
    EXPECT_EQ(c.wrong_elements(), 0);
  }

  void symmetric(bool is_hermitian) const {
    const Extents n = dice.sizes(count, largest), k = dice.sizes(count, std::min(largest, 19));
    const Op op = dice.below(2) == 0 ? Op::none
                  : is_hermitian     ? Op::conjugate_transpose
                                     : Op::transpose;
    const auto triangle = dice.any<Triangle>(2);
    const Factors<RealOf<S>> beta{dice, count};
    Uploaded<T> a{dice, op, n, k, dice.values()},
        c{dice, Op::none, n, n,
          [&](int, int i, int j) { return is_within(triangle, i, j) ? dice.value() : kUnread; }};
    run(is_hermitian ? Ragged::herk(triangle, op, 2, a.matrices(), beta.argument(), c.matrices())
                     : Ragged::syrk(triangle, op, 2, a.matrices(), -1, c.matrices()));
    c.for_each([&](int e, int i, int j) {
      if (!is_within(triangle, i, j)) return;
      Value sum = is_hermitian ? beta.times(e, c.at(e, i, j)) : -c.at(e, i, j);
      for (int l = 0; l < k[e]; ++l) {
        const Value second = a.applied(op, e, j, l);
        sum += 2.0 * a.applied(op, e, i, l) * (is_hermitian ? std::conj(second) : second);
      }
      c.at(e, i, j) = is_hermitian && i == j ? sum.real() : sum;
    });
    EXPECT_EQ(c.wrong_elements(), 0);
  }

  // The right-hand sides are made from known solutions.
  void trsm(int most_order = 37) const {
    if constexpr (sizeof(T) > 2) {
      const Extents order = dice.sizes(
                        count, most_order > 37 ? most_order : std::min(largest, most_order)),
                    sides = dice.sizes(count, 2 * largest);
      const bool is_left = dice.below(2) == 0, is_unit = dice.below(2) == 0;
      const Op op = dice.any<Op>(3);
      const auto triangle = dice.any<Triangle>(2);
      const Factors<S> alpha{dice, count};
      const Extents &m = is_left ? order : sides, &n = is_left ? sides : order;
      Uploaded<T> a{dice, op, order, order, [&](int, int i, int j) {
                      return i == j                      ? (is_unit ? kUnread : Value{-2})
                             : is_within(triangle, i, j) ? dice.value()
                                                         : kUnread;
                    }};
      Entries x{dice, m, n, false, dice.values()};
      const auto element = [&](int e, int i, int j) {
        const Value value = a.applied(op, e, i, j);
        return std::isnan(value.real()) ? (i == j ? 1.0 : 0.0) : value;
      };
      Uploaded<T> b{dice, Op::none, m, n, [&](int e, int i, int j) {
                      Value sum = 0;
                      for (int l = 0; l < order[e]; ++l)
                        sum += is_left ? element(e, i, l) * x.at(e, l, j)
                                       : x.at(e, i, l) * element(e, l, j);
                      return alpha.values[e] == 0 ? kUnread : sum;
                    }};
      run(Ragged::trsm(is_left ? Side::left : Side::right, triangle, op,
                       is_unit ? Diagonal::unit : Diagonal::stored, alpha.argument(), a.matrices(),
                       b.matrices()));
      b.for_each([&](int e, int i, int j) { b.at(e, i, j) = alpha.times(e, x.at(e, i, j)); });
      EXPECT_EQ(b.wrong_elements(), 0);
    }
  }

  void transpose() const {
    const Extents m = dice.sizes(count, 2 * largest), n = dice.sizes(count, largest);
    const Op op = dice.below(2) == 0 ? Op::transpose : Op::conjugate_transpose;
    Uploaded<T> a{dice, op, m, n, dice.values()}, b{dice, Op::none, m, n, dice.values()};
    run(Ragged::transpose(a.matrices(), b.matrices(), op));
    b.for_each([&](int e, int i, int j) { b.at(e, i, j) = a.applied(op, e, i, j); });
    EXPECT_EQ(b.wrong_elements(), 0);
  }

  template <class Factor>
  Cell unless_zero(const Factor& factor) const {
    return [&](int b, int, int) { return factor.values[b] == 0 ? kUnread : dice.value(); };
  }
};

}  // namespace gbio::test
