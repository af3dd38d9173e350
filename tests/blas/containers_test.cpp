#include "gbio/containers.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <set>

#include "gbio/blas.hpp"
#include "tests/blas/random_call.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using testing::EndsWith;
using Side = GuardDamage::Side;
using Floats = std::vector<float>;

template <class Narrow>
void check_every_value(int fraction_bits) {
  for (int bits = 0; bits <= 0xFFFF; ++bits) {
    Narrow narrow;
    narrow.bits = bits;
    const auto value = static_cast<float>(decode_16_bits(bits, fraction_bits));
    if (std::isnan(value)) {
      ASSERT_TRUE(std::isnan(narrow) && std::isnan(Narrow(value))) << bits;
      continue;
    }
    ASSERT_TRUE(narrow == value && Narrow(value).bits == bits) << bits;
    if ((bits & 0x7FFF) == 0) continue;
    // Halfway to the neighbour nearer zero; infinity stands one step past the largest number.
    const double lower = decode_16_bits(bits - 1, fraction_bits);
    const double gap =
        std::isinf(value) ? lower - decode_16_bits(bits - 2, fraction_bits) : value - lower;
    const auto tie = static_cast<float>(lower + gap / 2);
    ASSERT_EQ(Narrow(tie).bits, bits & ~1);
    ASSERT_EQ(Narrow(std::nextafter(tie, value)).bits, bits);
    ASSERT_EQ(Narrow(std::nextafter(tie, 0.0F)).bits, bits - 1);
  }
}

TEST(Half, RoundsToNearestEven) {
  check_every_value<half>(10);
  check_every_value<bfloat16>(7);
  EXPECT_EQ(half(-1e30F), -INFINITY);
  EXPECT_EQ(half(1e-30F).bits, 0);
}

TEST(Layout, VectorsAreRefusedAsOutputsExactlyIfTheyOverlap) {
  float never_touched = 0;
  for (int code = 0; code < 5 * 13 * 13 * 5; ++code) {
    const VectorLayout layout{code % 5, code / 5 % 13 - 6, code / 65 % 13 - 6, code / 845};
    std::set<std::int64_t> addresses;
    for (std::int64_t b = 0; b < layout.batch_count; ++b) {
      for (std::int64_t i = 0; i < layout.n; ++i)
        addresses.insert(b * layout.stride + i * layout.inc);
    }
    bool refused = false;
    try {
      Scal(1, VectorBatch{&never_touched, layout}).validate();
    } catch (const InvalidArgument&) {
      refused = true;
    }
    ASSERT_EQ(refused, std::ssize(addresses) < layout.n * layout.batch_count) << code;
    ASSERT_EQ(layout.span(), addresses.empty() ? 0 : *addresses.rbegin() - *addresses.begin() + 1);
  }
}

TEST(Views, OfPartsHaveTheElementsOfTheWhole) {
  Floats memory(200);
  for (const MatrixLayout& layout : {MatrixLayout{4, 5, 6, Order::row_major, 30, 3},
                                     MatrixLayout{4, 5, 4, Order::column_major, -21, 3},
                                     MatrixLayout::interleaved(4, 5, Order::column_major, 3)}) {
    const MatrixBatch a{memory, layout};
    EXPECT_EQ(&a.block(1, 2, 3, 2)(2, 1, 1), &a(2, 2, 3));
    EXPECT_EQ(&a.entries(1, 2)(0, 3, 4), &a(1, 3, 4));
    EXPECT_EQ(&a.row(3)(1, 4), &a(1, 3, 4));
    EXPECT_EQ(&a.column(2)(0, 3), &a(0, 3, 2));
    EXPECT_EQ(&a.diagonal()(2, 3), &a(2, 3, 3));
    EXPECT_EQ(a.diagonal().n(), 4);
    EXPECT_TRUE(a.block(4, 0, 0, 5).empty());
    EXPECT_EQ(message_of([&] { a.block(1, 2, 3, 4); }),
              "gbio::block: asks for 4 of the columns from 2 on, but there are 5");
    EXPECT_THROW(a.row(4), InvalidArgument);
    EXPECT_THROW(a.entries(-1, 1), InvalidArgument);
  }
  const VectorBatch x{memory, {7, -2, -15, 4}};
  EXPECT_EQ(&x.segment(2, 3).entries(1, 2)(1, 2), &x(2, 4));
}

TEST(Views, CheckTheirStorageAndEntries) {
  Floats storage(12);
  EXPECT_EQ(message_of([&] {
              VectorBatch(storage, {3, -2, -8, 2});
            }),
            "gbio::view: layout spans 13 elements, but storage has 12");
  const MatrixBatch a{storage, {2, 3, 3, Order::row_major, -6, 2}};
  EXPECT_EQ(&a(0, 1, 2), &storage[11]);
  EXPECT_EQ(&a.transposed()(1, 2, 0), &storage[2]);
  EXPECT_EQ(message_of([&] { a.at(2); }), "gbio::at: b is 2, but batch_count is 2");
  EXPECT_EQ(message_of([&] { a.broadcast(4); }),
            "gbio::broadcast: batch_count is 2, but must be 1");
}

class Containers : public BackendTest {
 protected:
  template <class T = float>
  std::string refusal_of(const VectorLayout& layout, Guards guards = {}) const {
    return message_of([&] { DeviceVectorBatch<T>{ctx(), layout, guards}; });
  }
};

TEST_P(Containers, PlaceNegativeStepsFromTheFarEnd) {
  const DeviceVectorBatch<float> v{ctx(), {3, -2, -8, 2}, Guards{.pad = 3}};
  EXPECT_EQ(std::tuple(v.n(), v.inc(), v.stride(), v.batch_count(), v.span(), v.managed()),
            std::tuple(3, -2, -8, 2, 13, false));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(v.data()) % 256, 0U);
  EXPECT_EQ(v[0], v.data() + 8);
  EXPECT_EQ(v.at(1), v.data());
  EXPECT_EQ((std::vector{v.offset(0, 0), v.offset(0, 2), v.offset(1, 0), v.offset(1, 2)}),
            (std::vector<std::int64_t>{12, 8, 4, 0}));
  EXPECT_THROW(v.at(-1), InvalidArgument);
}

TEST_P(Containers, RefuseSizesThatOverflow) {
  EXPECT_THAT(refusal_of({1, 1, 1L << 62, 5}), EndsWith("overflows"));
  EXPECT_THAT(refusal_of<double>({(1L << 61) + 1}), EndsWith("overflows"));
  EXPECT_THAT(refusal_of({2, INT64_MIN}), EndsWith("overflows"));
  EXPECT_THAT(refusal_of({1}, {.pad = 1L << 60}), EndsWith("overflows"));
  EXPECT_THAT(refusal_of({1}, {.pad = -1}), EndsWith("guards.pad is -1, but must not be negative"));
  EXPECT_THAT(refusal_of({1, 1, 1, -1}), EndsWith("batch_count is -1, but must not be negative"));
  if (on_gpu()) {
    EXPECT_THROW(DeviceVectorBatch<float>(ctx(), {1L << 44}), OutOfMemory);
  }
}

TEST_P(Containers, MoveButDoNotCopy) {
  static_assert(!std::is_copy_constructible_v<DeviceVectorBatch<float>>);
  static_assert(!std::is_convertible_v<DeviceVectorBatch<float>&, float*>);
  static_assert(!std::is_convertible_v<const DeviceVectorBatch<float>&, VectorBatch<float>>);
  DeviceMatrixBatch<float> first{ctx(), MatrixLayout::packed(2, 3, Order::column_major, 4), true};
  const float* data = first.data();
  DeviceMatrixBatch<float> second{ctx(), {}};
  EXPECT_TRUE(second.memcheck());
  second = std::move(first);
  EXPECT_TRUE(second && second.managed() && second.data() == data && second.ld() == 2);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(!first && first.data() == nullptr && first.span() == 0 && !first.check_guards());
}

TEST_P(Containers, TransferTheWholeSpanOfEqualLayouts) {
  const VectorLayout layout{3, -2, -8, 2};
  HostVectorBatch<float> sent{ctx(), layout};
  HostVectorBatch<float> received{Context{Device::cpu()}, layout};
  DeviceVectorBatch<float> plain{ctx(), layout};
  DeviceVectorBatch<float> managed{Context{ctx().device()}, layout, true};
  std::iota(sent.data(), sent.data() + 13, 0);
  plain.transfer_from(sent, ctx().stream());
  scal(ctx(), -1, plain);
  managed.copy_from(plain);
  received.transfer_from(managed);
  const Floats expected{0, 1, -2, 3, -4, 5, 6, 7, -8, 9, -10, 11, -12};
  EXPECT_EQ(Floats(received.data(), received.data() + 13), expected);

  const DeviceVectorBatch<float> same_span{ctx(), {13}};
  EXPECT_EQ(
      message_of([&] { received.transfer_from(same_span); }),
      "gbio::transfer_from: source has the layout {n=13 inc=1 stride=0 batch_count=1}, but the "
      "destination {n=3 inc=-2 stride=-8 batch_count=2}");
  EXPECT_EQ(Floats(received.data(), received.data() + 13), expected);
}

TEST_P(Containers, GuardsReportEveryStrayWrite) {
  const std::set<std::int64_t> elements{0, 1, 3, 4, 7, 8, 10, 11};
  for (std::int64_t offset = -2; offset < 14; ++offset) {
    DeviceMatrixBatch<float> a{ctx(), {2, 2, 3, Order::row_major, -7, 2}, Guards{2, true}};
    ctx().fill_bytes(reinterpret_cast<char*>(a.data() + offset) + 3, 0, 1);
    const std::optional<GuardDamage> damage = a.check_guards();
    ASSERT_EQ(!damage, elements.contains(offset)) << offset;
    if (!damage) continue;
    EXPECT_EQ(damage->offset, offset);
    EXPECT_EQ(damage->side, offset < 0 ? Side::before : offset < 12 ? Side::gap : Side::after);
  }

  HostVectorBatch<double> windows{ctx(), {3, 2, 2, 3}, Guards{1, true}};
  EXPECT_TRUE(std::isnan(windows.data()[-1]));
  for (int at = 0; at < 9; at += 2) windows.data()[at] = 0;
  EXPECT_FALSE(windows.check_guards());
  windows.data()[7] = 0;
  EXPECT_EQ(windows.check_guards().value().offset, 7);
}

GBIO_TEST_ON_ALL_BACKENDS(Containers);

}  // namespace
}  // namespace gbio::test
