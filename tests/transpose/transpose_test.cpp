#include "gbio/transpose.hpp"

#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <random>

#include "gbio/buffer.hpp"
#include "gbio/containers.hpp"
#include "host/runtime/operands.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using std::int64_t;
using testing::ElementsAre;
using testing::HasSubstr;
using Bytes = std::vector<unsigned char>;

constexpr Order kRows = Order::row_major;
constexpr Order kColumns = Order::column_major;

// A type of element, so that one test body serves them all.
struct Element {
  int bytes;
  int alignment;
  bool complex;
  Transpose (*call)(const void*, const MatrixLayout&, void*, const MatrixLayout&, Op);

  template <class T>
  static Element of(bool complex = false) {
    return {sizeof(T), alignof(T), complex,
            [](const void* a, const MatrixLayout& from, void* b, const MatrixLayout& to, Op op) {
              return Transpose{
                  {static_cast<const T*>(a), from}, MatrixBatch{static_cast<T*>(b), to}, op};
            }};
  }
};

const std::array kElements{Element::of<std::uint8_t>(),
                           Element::of<half>(),
                           Element::of<float>(),
                           Element::of<double>(),
                           Element::of<std::complex<float>>(true),
                           Element::of<std::complex<double>>(true),
                           Element::of<std::array<char, 4>>()};

// An operand within its storage, which it ends unless it has a margin.
struct Placed {
  MatrixLayout layout;
  int64_t margin = 0;

  int64_t byte_of(const Element& type, int64_t entry, int64_t row, int64_t col) const {
    const int64_t first = layout.stride < 0 ? (1 - layout.batch_count) * layout.stride : 0;
    const int64_t within = layout.order == kRows ? row * layout.ld + col : col * layout.ld + row;
    return margin + (first + entry * layout.stride + within) * type.bytes;
  }
};

class Transposition : public BackendTest {
 protected:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Bytes random_bytes(int64_t count) {
    Bytes bytes(count);
    for (unsigned char& byte : bytes) byte = random_();
    return bytes;
  }

  // Packed, padded, reversed or side by side; an input may also repeat or slide.
  Placed random_place(const Element& type, MatrixLayout layout, bool input) {
    const int64_t inner = layout.inner();
    layout.ld = std::array{inner, inner, inner + below(9), (inner + 31) / 32 * 32}[below(4)];
    layout.stride = layout.ld * layout.outer() + (below(3) == 0 ? below(40) : 0);
    if (below(8) == 0) {
      layout.stride = layout.ld;
      layout.ld *= layout.batch_count;
    }
    if (input && below(6) == 0) layout.stride = below(3);
    if (below(5) == 0) layout.stride = -layout.stride;
    return {layout, below(2) == 0 ? 0 : below(40) * type.alignment};
  }

  // Compares every byte of the output's storage, so gaps and margins count too. Random bytes hold
  // NaNs with payloads, and subnormal numbers.
  void expect_exact(const Element& type, const Placed& a, const Placed& b, Op op,
                    bool every_variant) {
    SCOPED_TRACE(testing::Message()
                 << type.bytes << " bytes, " << detail::to_string(a.layout) << " + " << a.margin
                 << " to " << detail::to_string(b.layout) << " + " << b.margin);
    const Bytes input = random_bytes(a.margin + a.layout.span() * type.bytes);
    const Bytes before = random_bytes(b.margin + b.layout.span() * type.bytes + 64);
    Bytes expected = before;
    for (int64_t entry = 0; entry < a.layout.batch_count; ++entry) {
      for (int64_t i = 0; i < a.layout.rows; ++i) {
        for (int64_t j = 0; j < a.layout.cols; ++j) {
          unsigned char* element = &expected[b.byte_of(type, entry, j, i)];
          std::copy_n(&input[a.byte_of(type, entry, i, j)], type.bytes, element);
          if (type.complex && op == Op::conjugate_transpose) element[type.bytes - 1] ^= 0x80;
        }
      }
    }

    const Buffer<unsigned char> from{ctx(), input};
    Buffer<unsigned char> to{ctx(), before};
    const Transpose call =
        type.call(from.data() + a.margin, a.layout, to.data() + b.margin, b.layout, op);
    std::vector<Params> variants = call.variants(ctx().info());
    if (!every_variant || !on_gpu()) variants = {variants[below(std::ssize(variants))]};
    for (const Params& params : variants) {
      ctx().copy_bytes(to.data(), before.data(), before.size());
      call.run(ctx(), params);
      ASSERT_TRUE(to.to_host() == expected) << params.text();
    }
  }

 private:
  std::mt19937_64 random_{4};
};
GBIO_TEST_ON_ALL_BACKENDS(Transposition);

TEST_P(Transposition, MovesASmallMatrix) {
  HostMatrixBatch<float> values{ctx(), MatrixLayout::packed(2, 3, kRows)};
  std::iota(values.data(), values.data() + 6, 1.0F);
  DeviceMatrixBatch<float> a{ctx(), values.layout()};
  a.transfer_from(values);
  DeviceMatrixBatch<float> b{ctx(), MatrixLayout::packed(3, 2, kRows)};
  transpose(ctx(), a, b);
  EXPECT_THAT(Buffer<float>(ctx(), {b.data(), 6}).to_host(), ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST_P(Transposition, Conjugates) {
  using Complex = std::complex<double>;
  const Buffer<Complex> a{ctx(), std::vector<Complex>{{1, 2}, {3, -4}, {5, 6}, {7, 8}}};
  Buffer<Complex> b{ctx(), 4};
  const MatrixLayout layout = MatrixLayout::packed(2, 2, kColumns);
  transpose(ctx(), {a, layout}, MatrixBatch{b, layout}, Op::conjugate_transpose);
  EXPECT_THAT(b.to_host(),
              ElementsAre(Complex{1, -2}, Complex{5, -6}, Complex{3, 4}, Complex{7, -8}));
}

TEST_P(Transposition, IsExactInRandomLayouts) {
  for (int trial = 0; trial < 900 && !HasFailure(); ++trial) {
    const Element& type = kElements[trial % kElements.size()];
    // Tiny, middling, skinny and large.
    const int64_t elements = 70000 / type.bytes;
    int64_t rows = 1 + below(std::array{5, 40, 300}[below(3)]);
    int64_t cols = 1 + below(std::array<int64_t, 3>{5, 40, elements / rows}[below(3)]);
    if (below(4) == 0) cols = (cols + 15) / 16 * 16;
    if (below(2) == 0) std::swap(rows, cols);
    const int64_t count = 1 + below(below(2) == 0 ? 2 : elements / (rows * cols) + 1);
    const Order order = below(2) == 0 ? kRows : kColumns;
    const Order other = order == kRows ? kColumns : kRows;
    const Placed a = random_place(type, {rows, cols, 1, order, 0, count}, true);
    const Placed b =
        random_place(type, {cols, rows, 1, below(4) == 0 ? other : order, 0, count}, false);
    expect_exact(type, a, b, below(2) == 0 ? Op::transpose : Op::conjugate_transpose, false);
  }
}

TEST_P(Transposition, EveryVariantIsExactOnRaggedEdges) {
  constexpr int64_t kShapes[][3]{{257, 387, 1}, {3001, 4, 2},  {4, 3001, 2},
                                 {515, 150, 1}, {13, 13, 203}, {32, 32, 19}};
  for (const Element& type : kElements) {
    for (const auto [rows, cols, count] : kShapes) {
      if (is_emulated() && type.bytes > 4) continue;
      expect_exact(type, {MatrixLayout::packed(rows, cols, kRows, count)},
                   {MatrixLayout::packed(cols, rows, kRows, count)}, Op::transpose, true);
    }
  }
}

// More tiles, and more entries, than the second axis of a grid can count.
TEST_P(Transposition, TakesTallMatricesAndLongBatches) {
  if (is_emulated()) GTEST_SKIP() << "too large for the emulator";
  for (const auto [rows, count] : {std::array{1048561, 1}, {2097121, 1}, {3, 70000}}) {
    std::vector<float> values(4 * rows * count);
    std::iota(values.begin(), values.end(), 0.0F);
    const Buffer<float> a{ctx(), values};
    Buffer<float> b{ctx(), a.size()};
    transpose(ctx(), {a, MatrixLayout::packed(rows, 4, kRows, count)},
              MatrixBatch{b, MatrixLayout::packed(4, rows, kRows, count)});
    for (int at = 0; at < a.size(); ++at) {
      const int source = at / (4 * rows) * (4 * rows) + 4 * (at % rows) + at / rows % 4;
      values[at] = static_cast<float>(source);
    }
    EXPECT_TRUE(b.to_host() == values) << rows;
  }
}

TEST_P(Transposition, ReachesPastFourGibibytes) {
  if (is_emulated()) GTEST_SKIP() << "too large for the emulator";
  constexpr int64_t kStep = (int64_t{1} << 31) + 8;
  Buffer<char> wide{ctx(), 2 * kStep + 2};
  Buffer<char> narrow{ctx(), std::string{"abcdef"}};
  const MatrixBatch by_ld{wide, MatrixLayout{3, 2, kStep}};
  const MatrixBatch by_stride{wide, MatrixLayout{1, 2, 2, kRows, -kStep, 3}};
  transpose(ctx(), {narrow, MatrixLayout::packed(2, 3, kRows)}, by_ld);
  transpose(ctx(), by_stride, MatrixBatch{narrow, MatrixLayout::packed(2, 1, kRows, 3)});
  EXPECT_THAT(narrow.to_host(), ElementsAre('c', 'f', 'b', 'e', 'a', 'd'));
}

TEST_P(Transposition, AnEmptyBatchNeedsNoMemoryAndKeepsItsStep) {
  for (const auto [rows, cols, count] : {std::array{0, 3, 2}, {3, 0, 2}, {3, 3, 0}}) {
    const Transpose call =
        kElements[2].call(nullptr, MatrixLayout::packed(rows, cols, kRows, count), nullptr,
                          MatrixLayout::packed(cols, rows, kRows, count), Op::transpose);
    call.run(ctx());
    Plan plan{ctx().info()};
    call.plan(call.default_params(ctx().info()), plan);
    ASSERT_EQ(plan.steps().size(), 1U);
    EXPECT_TRUE(std::get<Plan::Launch>(plan.steps().front()).empty());
  }
}

TEST_P(Transposition, BadArgumentsChangeNothing) {
  const std::vector<float> ones(12, 1);
  Buffer<float> a{ctx(), std::vector<float>(12, 7)};
  Buffer<float> b{ctx(), ones};
  const MatrixLayout from = MatrixLayout::packed(2, 3, kRows, 2);
  const MatrixLayout to = MatrixLayout::packed(3, 2, kRows, 2);
  const auto refusal = [&](const float* input, const MatrixLayout& layout, Op op = Op::transpose) {
    return message_of([&] { kElements[2].call(input, from, b.data(), layout, op).run(ctx()); });
  };
  EXPECT_THAT(refusal(a.data(), from), HasSubstr("transpose: b.rows is 2, but a.cols is 3"));
  EXPECT_THAT(refusal(a.data(), {3, 0, 2, kRows, 6, 2}), HasSubstr("b.cols is 0"));
  EXPECT_THAT(refusal(a.data(), {3, 2, 2, kRows, 6, 1}), HasSubstr("b.batch_count is 1"));
  EXPECT_THAT(refusal(a.data(), {3, 2, 1, kRows, 6, 2}), HasSubstr("b.ld is 1"));
  EXPECT_THAT(refusal(a.data(), {3, 2, 2, kRows, 0, 2}), HasSubstr("overlap"));
  EXPECT_THAT(refusal(nullptr, to), HasSubstr("a is null"));
  EXPECT_THAT(refusal(b.data(), to), HasSubstr("start"));
  EXPECT_THAT(refusal(a.data(), to, Op::none), HasSubstr("op is none"));
  EXPECT_EQ(b.to_host(), ones);
}

TEST_P(Transposition, TakesInterleavedMatricesOnEitherSide) {
  using Number = std::complex<float>;
  const MatrixLayout packed = MatrixLayout::packed(3, 11, kRows, 35);
  const MatrixLayout interleaved = MatrixLayout::interleaved(11, 3, Order::column_major, 35);
  std::vector<Number> values(packed.span()), expected(values.size());
  for (int i = 0; i < packed.span(); ++i) {
    values[i] = {static_cast<float>(i), 1};
    expected[i / 33 + 35 * (i % 33)] = std::conj(values[i]);
  }
  Buffer<Number> a{ctx(), values}, b{ctx(), a.size()}, back{ctx(), a.size()};
  transpose(ctx(), {a, packed}, MatrixBatch{b, interleaved}, Op::conjugate_transpose);
  EXPECT_EQ(b.to_host(), expected);
  transpose(ctx(), {b, interleaved}, MatrixBatch{back, packed}, Op::conjugate_transpose);
  EXPECT_EQ(back.to_host(), values);
}

}  // namespace
}  // namespace gbio::test
