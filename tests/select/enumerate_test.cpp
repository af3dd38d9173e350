#include <gmock/gmock.h>

#include <limits>

#include "tests/select/fixture.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Pages : public BackendTest {
 protected:
  // Also checks that nothing is written past the count.
  template <class Row>
  std::vector<Taken> page(const HitIndex<Row>& index, std::int64_t begin, std::int64_t size) {
    Buffer<Hit<Row>> hits{ctx(), size + 1};
    Buffer<std::int64_t> count{ctx(), 1};
    ctx().fill_bytes(hits.data(), 0xFF, hits.bytes());
    select_all(ctx(), index, begin, {hits.data(), size}, count.data());
    std::vector<Taken> taken = to_taken(hits, count.to_host().front() + 1);
    EXPECT_EQ(taken.back().row, std::numeric_limits<Row>::max());
    taken.pop_back();
    return taken;
  }

  template <class Row>
  void expect_pages(const HitIndex<Row>& index, const std::vector<Taken>& expected) {
    const std::int64_t total = std::ssize(expected);
    ASSERT_EQ(index.total(), total);
    EXPECT_EQ(page(index, 0, total + 5), expected);
    for (int i = 0; i < 6; ++i) {
      const std::int64_t begin = random() % total;
      const std::int64_t size = random() % 5000;
      const auto end = expected.begin() + std::min(begin + size, total);
      EXPECT_EQ(page(index, begin, size), std::vector(expected.begin() + begin, end));
    }
  }

  template <class Row>
  void expect_scopes_before_and_after_rounds(SelectOrder order, std::uint64_t widest) {
    std::vector<int> lengths = mixed_lengths(random, is_emulated() ? 300 : 9000);
    lengths[40] = 3000;
    const auto batch = random_batch<Row>(random, lengths, widest);
    Selection<Row> run{ctx(), batch, {order}, 3};
    std::vector<ReferenceRead> reads = reference_reads(batch);
    const HitIndex index{ctx(), run.seeds};
    const std::vector<Taken> at_first = rows_left(reads);
    run.round();
    expect_pages(index, at_first);

    for (ReferenceRead& read : reads) read.round(order == SelectOrder::randomized, 3);
    NumberHits{index}.run(ctx());
    expect_pages(index, rows_left(reads));
    for (const HitScope scope : {HitScope::widest_range, HitScope::narrowest_range}) {
      std::vector<ReferenceRead> tops = reads;
      for (ReferenceRead& read : tops) {
        if (read.slots.size() < 2) continue;
        read.slots = {read.slots[scope == HitScope::widest_range ? 0 : 1]};
      }
      expect_pages(HitIndex{ctx(), run.seeds, scope}, rows_left(tops));
    }
  }

  std::mt19937_64 random{15};
};
GBIO_TEST_ON_ALL_BACKENDS(Pages);

TEST_P(Pages, GiveTheWorkedPage) {
  SeedBatch<std::uint32_t> batch;
  batch.add("", {}).add("", kWorkedExample).add("", {}).add("", kWorkedExample);
  const SeedHits<std::uint32_t> seeds{ctx(), batch.offsets, batch.ranges};
  const HitIndex index{ctx(), seeds};
  EXPECT_THAT(page(index, 8, 5), ElementsAre(Taken{1, 300}, Taken{1, 301}, Taken{3, 200},
                                             Taken{3, 201}, Taken{3, 202}));
  EXPECT_THAT(page(index, 19, 5), ElementsAre(Taken{3, 301}));
  EXPECT_THAT(page(index, 20, 5), ElementsAre());
  EXPECT_THAT(page(index, std::numeric_limits<std::int64_t>::max(), 5), ElementsAre());
  EXPECT_THAT(page(index, 3, 0), ElementsAre());
  EXPECT_THAT(page(HitIndex{ctx(), seeds, HitScope::widest_range}, 2, 2),
              ElementsAre(Taken{1, 202}, Taken{3, 200}));
  EXPECT_THAT(page(HitIndex{ctx(), seeds, HitScope::narrowest_range}, 1, 2),
              ElementsAre(Taken{1, 101}, Taken{3, 100}));
  EXPECT_THAT(message_of([&] { page(index, -1, 5); }), HasSubstr("begin is -1"));
}

TEST_P(Pages, NumberTheRowsThatAreLeft) {
  expect_scopes_before_and_after_rounds<std::uint32_t>(SelectOrder::randomized, 1);
  expect_scopes_before_and_after_rounds<std::uint64_t>(SelectOrder::best_first, 20);
}

TEST_P(Pages, ReachPastFourBillionHits) {
  constexpr std::uint32_t kMost = 0xFFFFFFFF;
  SeedBatch<std::uint32_t> batch;
  for (int read = 0; read < 100; ++read) batch.add("", {{0, kMost}, {7, 8}});
  const HitIndex index{ctx(), SeedHits<std::uint32_t>{ctx(), batch.offsets, batch.ranges}};
  EXPECT_EQ(index.total(), 100LL << 32);
  EXPECT_THAT(page(index, (70LL << 32) - 2, 3),
              ElementsAre(Taken{69, kMost - 1}, Taken{69, 7}, Taken{70, 0}));
  EXPECT_THAT(page(index, 1, 1), ElementsAre(Taken{0, 1}));
}

TEST_P(Pages, OfAnEmptyBatchAreEmpty) {
  const HitIndex index{ctx(), SeedHits<std::uint64_t>{ctx(), {}, {}}};
  EXPECT_EQ(index.total(), 0);
  EXPECT_THAT(page(index, 0, 4), ElementsAre());
}

}  // namespace
}  // namespace gbio::test
