// LU and Cholesky on unequal sizes and arrays of pointers.
#include <gmock/gmock.h>

#include <algorithm>

#include "gbio/graph.hpp"
#include "gbio/ragged_factor.hpp"
#include "tests/factor/checks.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test::factor {
namespace {

// Matrices in allocations of their own. The pointer of entry `kLost` is null.
class Scattered {
 public:
  static constexpr int kLost = 1;

  Scattered(const Context& ctx, Type type, const std::vector<Dense>& entries, Order order)
      : order_(order), pointers_(ctx, 0), rows_(ctx, 0), cols_(ctx, 0) {
    std::vector<char*> pointers;
    std::vector<std::int32_t> rows, cols;
    for (const Dense& entry : entries) {
      char* first = stored_.emplace_back(ctx, type, std::vector{entry}, Placing{order})
                        .matrices<char>()
                        .data();
      pointers.push_back(pointers.size() == kLost ? nullptr : first);
      rows.push_back(entry.rows);
      cols.push_back(entry.cols);
    }
    if (std::ranges::count(rows, rows[0]) == std::ssize(rows)) shared_ = {rows[0], cols[0]};
    pointers_ = {ctx, pointers};
    rows_ = {ctx, rows};
    cols_ = {ctx, cols};
  }

  template <class T>
  RaggedMatrixBatch<T> view() const {
    const Span<T* const> pointers{reinterpret_cast<T* const*>(pointers_.data()), pointers_.size()};
    if (shared_) return {pointers, shared_->first, shared_->second, order_};
    return {pointers, rows_, cols_, order_};
  }
  Dense read(int entry) const { return stored_[entry].read()[0]; }

 private:
  Order order_;
  std::optional<std::pair<int, int>> shared_;
  std::vector<Stored> stored_;
  Buffer<char*> pointers_;
  Buffer<std::int32_t> rows_, cols_;
};

// One batch of systems, on which each routine is run and judged.
class RaggedTrial {
 public:
  RaggedTrial(const Context& ctx, Type type, const std::vector<int>& orders,
              std::optional<Params> params = {})
      : ctx_(ctx),
        type_(type),
        params_(std::move(params)),
        count_(static_cast<int>(orders.size())),
        longest_(std::ranges::max(orders)),
        pivots_(ctx, std::vector<std::int32_t>(count_ * longest_)),
        info_(ctx, count_) {
    std::mt19937 random(longest_);
    for (const int n : orders) {
      general_.push_back(general_matrix(Kind::random, type, n, n, random));
      definite_.push_back(hermitian_matrix(Kind::random, type, n, true, random));
      sides_.push_back(general_matrix(Kind::random, type, n, 2, random));
      identities_.push_back(Dense::identity(n, n));
    }
  }

  void check_lu() {
    const VectorBatch<std::int32_t> pivots{pivots_, VectorLayout::packed(longest_, count_)};
    const Scattered a = scatter(general_);
    run([&]<class T>(T) { return RaggedFactor::getrf(a.view<T>(), pivots, info_); });
    const std::vector<std::int32_t> chosen = pivots_.to_host();
    for_kept([&](int e) {
      EXPECT_LT(lu_residual(type_, general_[e], a.read(e), &chosen[e * longest_]), kThreshold);
    });
    EXPECT_EQ(chosen[Scattered::kLost * longest_], 0) << "a bad entry was written";

    const Scattered x = scatter(sides_);
    run([&]<class T>(T) {
      return RaggedFactor::getrs(Op::transpose, a.view<const T>(), pivots, x.view<T>(), info_);
    });
    expect_solved(general_, x, sides_, Op::transpose);

    const Scattered inverse = scatter(general_);
    run([&]<class T>(T) {
      return RaggedFactor::getri(a.view<T>(), pivots, inverse.view<T>(), info_);
    });
    expect_solved(general_, inverse, identities_);

    const Scattered again = scatter(general_);
    const Scattered y = scatter(sides_);
    run([&]<class T>(T) {
      return RaggedFactor::gesv(again.view<T>(), pivots, y.view<T>(), info_);
    });
    expect_solved(general_, y, sides_);
  }

  void check_cholesky(Triangle triangle) {
    const Scattered a = scatter(definite_);
    const Scattered x = scatter(sides_);
    run([&]<class T>(T) { return RaggedFactor::potrf(triangle, a.view<T>(), info_); });
    run([&]<class T>(T) { return RaggedFactor::potrs(triangle, a.view<T>(), x.view<T>(), info_); });
    expect_solved(definite_, x, sides_);
    for_kept([&](int e) {
      const auto other = [&](const Dense& whole) {
        return (whole - (triangle == Triangle::lower ? whole.lower() : whole.upper())).values;
      };
      EXPECT_TRUE(other(a.read(e)) == other(definite_[e])) << "the other triangle was written";
    });

    const Scattered again = scatter(definite_);
    const Scattered y = scatter(sides_);
    run([&]<class T>(T) {
      return RaggedFactor::posv(triangle, again.view<T>(), y.view<T>(), info_);
    });
    expect_solved(definite_, y, sides_);
  }

 private:
  Scattered scatter(const std::vector<Dense>& entries) {
    return {ctx_, type_, entries, ++turn_ % 3 == 0 ? Order::row_major : Order::column_major};
  }

  void run_routine(const Routine& routine) {
    ctx_.fill_bytes(info_.data(), 7, info_.bytes());
    const bool has_params = params_ && !routine.why_unusable(*params_, ctx_.info());
    has_params ? routine.run(ctx_, *params_) : routine.run(ctx_);
    std::vector<std::int32_t> expected(count_, kEntryOk);
    expected[Scattered::kLost] = kBadEntry;
    EXPECT_EQ(info_.to_host(), expected);
  }
  void run(const auto& make) {
    with_type(type_, [&](auto element) { run_routine(make(element)); });
  }

  void for_kept(const auto& body) const {
    for (int e = 0; e < count_; ++e) {
      SCOPED_TRACE(testing::Message()
                   << "type " << static_cast<int>(type_) << ", order " << general_[e].rows);
      if (e != Scattered::kLost) body(e);
    }
  }

  void expect_solved(const std::vector<Dense>& a, const Scattered& x, const std::vector<Dense>& b,
                     Op op = Op::none) const {
    for_kept([&](int e) {
      EXPECT_LT(solution_residual(type_, a[e].applied(op), x.read(e), b[e]), kThreshold);
    });
  }

  const Context& ctx_;
  Type type_;
  std::optional<Params> params_;
  int count_, longest_, turn_ = 0;
  std::vector<Dense> general_, definite_, sides_, identities_;
  Buffer<std::int32_t> pivots_, info_;
};

class RaggedSystems : public BackendTest {
 protected:
  bool on_hardware() const { return on_gpu() && !is_emulated(); }

  void check(Type type, const std::vector<int>& orders, const std::optional<Params>& params = {}) {
    RaggedTrial trial{ctx(), type, orders, params};
    trial.check_lu();
    trial.check_cholesky(++turn_ % 2 == 0 ? Triangle::lower : Triangle::upper);
  }

 private:
  int turn_ = 0;
};

TEST_P(RaggedSystems, OfUnequalSizes) {
  for (const Type type : kTypes) {
    // In so little memory, these are entries for a warp, for a block, and for neither.
    check(type, {3, 4, 0, 1, 9, 18}, Params{{"scheme", 4}, {"kib", is_complex(type) ? 2 : 1}});
    if (!is_complex(type)) check(type, {2, 3, 1, 8, 11, 16});
    if (on_hardware()) check(type, {5, 2, 32, 33, 70, 17, 140, 0});
  }
}

TEST_P(RaggedSystems, OfEqualSizesAtAnyAddresses) {
  for (const int n : {3, 14, 38, 140}) {
    if (n > 38 && !on_hardware()) break;
    for (const Type type : kTypes) {
      if (on_hardware() || type == (n == 14 ? Type::c32 : Type::f64)) check(type, {n, n, n});
    }
  }
  check(Type::c64, {11, 11, 11}, Params{{"scheme", 3}, {"panel", 8}});
  check(Type::f32, {11, 11, 11}, Params{{"scheme", 3}, {"panel", 8}});
}

// A warp then has several entries, and pads the small ones to the largest of them.
TEST_P(RaggedSystems, InALargeBatchAreFoundByTheirOffsets) {
  const int count = (on_hardware() ? 500 : 200) * std::max(ctx().info().multiprocessors, 1) + 3;
  std::vector<float> elements, sides;
  std::vector<std::int64_t> starts, side_starts;
  std::vector<std::int32_t> orders;
  for (int e = 0; e < count; ++e) {
    const int n = orders.emplace_back(e % 97 == 0 ? 50 : e % 31 == 0 ? 17 : e % 101 * (e % 7) % 13);
    starts.push_back(std::ssize(elements));
    side_starts.push_back(std::ssize(sides));
    // The product of a triangle of ones with its transpose, and its first column.
    for (int at = 0; at < n * n; ++at)
      elements.push_back(static_cast<float>(std::min(at / n, at % n) + 1));
    sides.insert(sides.end(), n, 1);
  }
  std::vector<float> expected(sides.size());
  for (int e = 0; e < count; ++e) {
    if (orders[e] > 0) expected[side_starts[e]] = 1;
  }
  Buffer<float> a{ctx(), elements}, b{ctx(), sides}, signs{ctx(), count}, logarithms{ctx(), count};
  const Buffer<std::int64_t> a_offsets{ctx(), starts}, b_offsets{ctx(), side_starts};
  const Buffer<std::int32_t> sizes{ctx(), orders};
  Buffer<std::int32_t> info{ctx(), count};
  const RaggedMatrixBatch<float> matrices{a, a_offsets, sizes, sizes, Order::column_major};
  const RaggedMatrixBatch<float> columns{b, b_offsets, sizes, 1, Order::column_major};
  Buffer<std::int32_t> pivots{ctx(), 50 * count};
  gesv(ctx(), matrices, VectorBatch<std::int32_t>{pivots, VectorLayout::packed(50, count)}, columns,
       info);
  EXPECT_TRUE(b.to_host() == expected);
  EXPECT_THAT(info.to_host(), testing::Each(0));

  ctx().copy_bytes(a.data(), elements.data(), a.bytes());
  ctx().copy_bytes(b.data(), sides.data(), b.bytes());
  const auto call = RaggedFactor::posv(Triangle::lower, matrices, columns, info);
  if (on_gpu() && is_emulated()) {
    call.run(ctx());
  } else {
    Graph graph{ctx()};
    graph.add(call);
    graph.launch();
  }
  logdet(ctx(), matrices, VectorBatch<const std::int32_t>{}, signs, logarithms);
  EXPECT_TRUE(b.to_host() == expected);
  EXPECT_THAT(info.to_host(), testing::Each(0));
  EXPECT_THAT(signs.to_host(), testing::Each(1));
  EXPECT_THAT(logarithms.to_host(), testing::Each(0));
}

TEST_P(RaggedSystems, WithBadSizesAreReportedAndLeftAlone) {
  const std::vector<double> original(24, 4);
  Buffer<double> a{ctx(), original};
  // Good; singular; negative; too many rows for the pivots; past the end; an ld that is too small.
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>{0, 1, 5, 5, 21, 15}};
  const Buffer<std::int32_t> sizes{ctx(), std::vector{1, 2, -1, 3, 2, 2}};
  const Buffer<std::int32_t> ld{ctx(), std::vector{1, 2, 1, 3, 2, 1}};
  Buffer<std::int32_t> memory{ctx(), 12}, info{ctx(), 6};
  const VectorBatch<std::int32_t> pivots{memory, VectorLayout::packed(2, 6)};
  const RaggedMatrixBatch<double> matrices{a, offsets, sizes, sizes, Order::row_major, ld};
  getrf(ctx(), matrices, pivots, info);
  EXPECT_THAT(info.to_host(), testing::ElementsAre(0, 2, -1, -1, -1, -1));
  std::vector<double> expected = original;
  expected[3] = 1;
  expected[4] = 0;
  EXPECT_EQ(a.to_host(), expected);

  EXPECT_THAT(message_of([&] { getrf(ctx(), matrices, pivots.entries(0, 5), info); }),
              testing::HasSubstr("pivots has 5 entries"));
  EXPECT_THAT(message_of([&] { potrf(ctx(), Triangle::lower, matrices, memory); }),
              testing::HasSubstr("info"));
  const RaggedMatrixBatch<double> wide{a, offsets, 1, 2, Order::row_major};
  EXPECT_THAT(message_of([&] { potrf(ctx(), Triangle::lower, wide, info); }),
              testing::HasSubstr("a.cols is 2"));
}

GBIO_TEST_ON_ALL_BACKENDS(RaggedSystems);

}  // namespace
}  // namespace gbio::test::factor
