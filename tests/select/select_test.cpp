#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "host/select/stores.hpp"
#include "tests/select/fixture.hpp"

namespace gbio::test {
namespace {

using std::uint32_t;
using std::uint64_t;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Batch32 = SeedBatch<uint32_t>;

constexpr auto kBestFirst = SelectOrder::best_first;
constexpr auto kRandomized = SelectOrder::randomized;

uint32_t generator_of(const Selection<uint32_t>& run, int read) {
  using namespace detail::selection;
  return download(run.ctx, store_of(run.seeds).lists.generators + read, 1).front();
}

std::vector<std::int64_t> reads_of(const std::vector<Taken>& hits) {
  std::vector<std::int64_t> reads(hits.size());
  std::transform(hits.begin(), hits.end(), reads.begin(), [](Taken hit) { return hit.read; });
  return reads;
}

struct Mode {
  SelectOrder order;
  int k;
  bool top_seed = false;
  std::int64_t max_hits = 0;
};

class Rounds : public BackendTest {
 protected:
  // Compares hits, offsets and queue with the reference after each round. A run that ends within
  // `rounds` must have given every row once.
  template <class Row>
  void expect_reference(const SeedBatch<Row>& batch, const Mode& mode, int rounds = 1 << 30) {
    SCOPED_TRACE(testing::Message() << "randomized " << (mode.order == kRandomized) << ", k "
                                    << mode.k << ", top_seed " << mode.top_seed);
    Selection<Row> run{ctx(), batch, {mode.order, mode.max_hits}, mode.k, mode.top_seed};
    std::vector<ReferenceRead> reads = reference_reads(batch, mode.max_hits, mode.top_seed);
    std::vector<std::int64_t> queued(batch.reads());
    std::iota(queued.begin(), queued.end(), 0);
    std::vector<Taken> all;
    for (int round = 0; !queued.empty(); ++round) {
      if (round == rounds) return;
      std::vector<Taken> hits;
      std::vector<std::int64_t> offsets{0};
      std::erase_if(queued, [&](std::int64_t read) {
        const std::vector<Taken> own = reads[read].round(mode.order == kRandomized, mode.k);
        hits.insert(hits.end(), own.begin(), own.end());
        if (!own.empty()) offsets.push_back(std::ssize(hits));
        return own.empty();
      });
      ASSERT_EQ(run.round(), hits) << "round " << round;
      ASSERT_TRUE(std::equal(offsets.begin(), offsets.end(), run.hit_offsets.to_host().begin()));
      const std::vector<QueuedRead> entries = run.queue.to_host();
      ASSERT_TRUE(std::equal(entries.begin(), entries.end(), queued.begin(), queued.end(),
                             [&](QueuedRead entry, std::int64_t read) {
                               return entry.read == read && entry.top == reads[read].top;
                             }));
      all.insert(all.end(), hits.begin(), hits.end());
    }
    for (Taken& hit : all) hit.top = false;
    std::vector<Taken> expected = rows_left(reference_reads(batch, mode.max_hits));
    std::sort(all.begin(), all.end());
    std::sort(expected.begin(), expected.end());
    EXPECT_EQ(all, expected);
  }

  std::mt19937_64 random{2024};
};
GBIO_TEST_ON_ALL_BACKENDS(Rounds);

// The expected values of the next three tests come from nvBowtie's kernel bodies, run on a CPU.
TEST_P(Rounds, NamesSeedTheGenerator) {
  Batch32 batch;
  batch.add("read1", {{0, 9}}).add("\xC3\xA9", {}).add(std::string("read1\0 and more", 15), {});
  Selection<uint32_t> run{ctx(), batch, {kRandomized}};
  EXPECT_EQ(generator_of(run, 0), 194523302U);
  EXPECT_EQ(generator_of(run, 1), 5859471U);
  EXPECT_EQ(generator_of(run, 2), 194523302U);
  for (const uint32_t state : {918654925U, 781446856U, 3701326727U}) {
    run.round();
    EXPECT_EQ(generator_of(run, 0), state);
  }
}

TEST_P(Rounds, GiveTheWorkedSequences) {
  const auto expect = [&](const Mode& mode, const char* rows, uint32_t generator = 0) {
    Selection<uint32_t> run{
        ctx(), Batch32{}.add("read1", kWorkedExample), {mode.order}, mode.k, mode.top_seed};
    std::string text;
    for (const Taken& hit : run.exhaust()) text += std::to_string(hit.row) + (hit.top ? "t " : " ");
    EXPECT_EQ(text, std::string{rows} + " ");
    EXPECT_TRUE(mode.order == kBestFirst || generator_of(run, 0) == generator) << rows;
  };
  expect({kBestFirst, 1}, "300 301 100 101 200 201 202 400 401 402");
  expect({kBestFirst, 4}, "300 301 100 101 400 401 402 200 201 202");
  expect({kBestFirst, 1, true}, "300t 301t 100 101 200 201 202 400 401 402");
  expect({kRandomized, 1}, "300 301 100 400 101 200 401 402 201 202", 1039345520);
  expect({kRandomized, 4}, "300 301 100 200 101 400 401 201 202 402", 1039345520);
  expect({kRandomized, 4, true}, "400t 401t 402t 300 301 100 101 200 201 202", 4078620654);
}

TEST_P(Rounds, GiveTheChecksumsOfRealSeedHits) {
  if (is_emulated()) GTEST_SKIP() << "too large for the emulator";
  const auto path = find_data("select/seed_hits.tsv.gz");
  if (!path) return;
  const Batch32 batch = load_seed_hits(*path);
  const auto checksum = [&](SelectOrder order, int k) {
    const std::vector<Taken> hits = Selection<uint32_t>{ctx(), batch, {order}, k}.exhaust();
    EXPECT_EQ(hits.size(), 488795U);
    std::vector<uint64_t> taken(batch.reads());
    uint64_t sum = 0;
    for (const Taken& hit : hits) sum += ++taken[hit.read] * hit.row;
    return sum;
  };
  EXPECT_EQ(checksum(kBestFirst, 1), 39492127837466U);
  EXPECT_EQ(checksum(kBestFirst, 8), 39481623451937U);
  EXPECT_EQ(checksum(kRandomized, 1), 39729726236193U);
  EXPECT_EQ(checksum(kRandomized, 8), 39639573812507U);
}

TEST_P(Rounds, FollowTheRulesAndYieldEveryRowOnce) {
  const int reads = is_emulated() ? 70 : 600;
  for (const SelectOrder order : kOrders) {
    for (const bool top_seed : {false, true}) {
      expect_reference(random_batch<uint32_t>(random, mixed_lengths(random, reads), 5),
                       {order, 1, top_seed});
      expect_reference(random_batch<uint64_t>(random, mixed_lengths(random, reads), 12),
                       {order, 7, top_seed});
      expect_reference(random_batch<uint32_t>(random, mixed_lengths(random, reads), 40),
                       {order, 100, top_seed});
    }
  }
}

TEST_P(Rounds, AFullListLosesItsWidestRange) {
  for (const std::int64_t max_hits : {1, 2, 7, 32, 33}) {
    expect_reference(random_batch<uint32_t>(random, mixed_lengths(random, 70), 9),
                     {kRandomized, 5, false, max_hits});
  }
}

TEST_P(Rounds, KeepSizesUpToTheLimit) {
  auto batch = random_batch<uint64_t>(random, mixed_lengths(random, 70), kSelectMaxRangeSize);
  for (const uint64_t size : {(1U << 20) + 3, (1U << 27) - 1, 1U << 27, 0xFFFFFFFFU}) {
    batch.add("edge", {{~uint64_t{0} - size, ~uint64_t{0}, kSelectMaxPosition}, {5, 4 + size}});
  }
  for (const SelectOrder order : kOrders) {
    expect_reference(batch, {order, 9}, 8);
    expect_reference(Batch32{}.add("all", {{0, 0xFFFFFFFF}}), {order, 3, true}, 2);
  }
}

TEST_P(Rounds, TakeFromVeryLongLists) {
  const auto batch = random_batch<uint32_t>(random, {3, 1000, 140000, 0, 2600, 9, 3100}, 30);
  ASSERT_GT(reference_reads(batch)[2].slots.size(), 100000U);
  for (const SelectOrder order : kOrders) expect_reference(batch, {order, 50}, 4);
}

TEST_P(Rounds, TakeFromListsThatJustFitInSharedMemoryOrJustDoNot) {
  auto batch = random_batch<uint32_t>(random, {2047, 2048, 2049, 2050}, 30);
  for (auto& range : batch.ranges) ++range.end;  // An empty one would take no slot.
  for (const SelectOrder order : kOrders) expect_reference(batch, {order, 50}, 4);
}

TEST_P(Rounds, KeepTheirOrderOverManyTiles) {
  const int reads = is_emulated() ? 1500 : 60001;
  const auto batch = random_batch<uint32_t>(random, mixed_lengths(random, reads), 3);
  for (const SelectOrder order : kOrders) {
    for (const std::int64_t threads : {64, 256}) {
      ctx().set_override("select", {{"threads", threads}});
      expect_reference(batch, {order, threads == 64 ? 1 : 4}, 2);
    }
  }
}

TEST_P(Rounds, FirstDrawsFollowTheWeights) {
  constexpr int kReads = 6000;
  Batch32 batch;
  for (int read = 0; read < kReads; ++read) {
    batch.add(std::to_string(random()), {{0, 1}, {10, 12}, {20, 23}, {30, 34}, {40, 45}});
  }
  // Weights belong to slots, as they were filled before the round's rebuild.
  ReferenceRead model = reference_reads(batch).front();
  const auto before = model.slots;
  model.round(true, 0);
  const std::vector<Taken> hits = Selection<uint32_t>{ctx(), batch, {kRandomized}}.round();
  const double total = 1 + 1 / 4.0 + 1 / 9.0 + 1 / 16.0 + 1 / 25.0;
  for (std::size_t slot = 0; slot < before.size(); ++slot) {
    const double share = 1 / (total * std::pow(before[slot].size, 2));
    const auto count = std::count_if(hits.begin(), hits.end(), [&](const Taken& hit) {
      return hit.row == model.slots[slot].next.row;
    });
    EXPECT_NEAR(count, kReads * share, 4 * std::sqrt(kReads * share * (1 - share))) << slot;
  }
}

TEST_P(Rounds, AcceptEmptyBatchesAndReadsWithoutRows) {
  for (const SelectOrder order : kOrders) {
    EXPECT_EQ(SeedHits<uint64_t>(ctx(), {}, {}).reads(), 0);
    Selection<uint32_t> none{ctx(), {}, {order}};
    EXPECT_THAT(none.round(), ElementsAre());
    EXPECT_THAT(none.hit_offsets.to_host(), ElementsAre(0));
    expect_reference(Batch32{}.add("", {}).add("a", {{4, 4}, {0, 0}}), {order, 2});
    expect_reference(Batch32{}.add("b", {{4, 4}, {7, 8}, {9, 9}}), {order, 2, true});
  }
}

TEST_P(Rounds, ObeyTheCallerBetweenRounds) {
  Batch32 batch;
  for (int read = 0; read < 4; ++read) batch.add("read1", kWorkedExample);
  for (const SelectOrder order : kOrders) {
    Selection<uint32_t> run{ctx(), batch, {order}};
    const auto mask = [&](const std::vector<std::uint8_t>& bytes) {
      return Buffer<std::uint8_t>{ctx(), bytes};
    };
    EXPECT_THAT(reads_of(run.round()), ElementsAre(0, 1, 2, 3));
    stop_reads(ctx(), run.seeds, mask({0, 7, 0, 0}));
    reset_tries(ctx(), run.seeds, mask({0, 0, 1, 0}), 0);
    EXPECT_THAT(Buffer<std::int32_t>(ctx(), run.seeds.tries()).to_host(),
                ElementsAre(15, 0, 0, 15));
    EXPECT_THAT(reads_of(run.round()), ElementsAre(0, 3));

    // Read 2 goes on where it was; read 1 is gone for good.
    reset_tries(ctx(), run.seeds, mask({0, 1, 1, 0}), 3);
    run.queue.assign(std::vector<QueuedRead>{{3, 0}, {2, 0}, {1, 0}});
    EXPECT_THAT(run.round(), ElementsAre(Taken{3, 100}, Taken{2, 301}));
  }
}

using Refusals = BackendTest;
GBIO_TEST_ON_ALL_BACKENDS(Refusals);

TEST_P(Refusals, MalformedListsNameTheRead) {
  const auto refusal = [&](const std::vector<std::int64_t>& offsets, SeedRange<uint64_t> last) {
    const std::vector<SeedRange<uint64_t>> ranges{{0, 1}, {1, 2}, {2, 3}, last};
    return message_of([&] { SeedHits<uint64_t>{ctx(), offsets, ranges}; });
  };
  EXPECT_THAT(refusal({0, 3, 2, 4}, {}), HasSubstr("offsets of read 1 are 3 and 2"));
  EXPECT_THAT(refusal({0, 1, 9, -4, 4}, {}), HasSubstr("offsets of read 1 are 1 and 9"));
  EXPECT_THAT(refusal({1, 4}, {}), HasSubstr("offsets of read 0"));
  EXPECT_THAT(refusal({0, 1, 3}, {}), HasSubstr("offsets of read 1"));
  EXPECT_THAT(refusal({}, {}), HasSubstr("no read"));
  EXPECT_THAT(refusal({0, 1, 2, 4}, {9, 8}), HasSubstr("range 1 of read 2, [9, 8), ends before"));
  EXPECT_THAT(refusal({0, 1, 4}, {1, (1ULL << 32) + 1}),
              AllOf(HasSubstr("range 2 of read 1"), HasSubstr("more than 4294967295 rows")));
  EXPECT_THAT(refusal({0, 4}, {1, 2, 1 << 29}), HasSubstr("position 536870912"));
  EXPECT_THAT(message_of([&] { SeedHits<uint32_t>(ctx(), {}, {}, {.max_hits = -1}); }),
              HasSubstr("max_hits is -1"));
}

TEST_P(Refusals, BadArgumentsChangeNothing) {
  Selection<uint32_t> run{ctx(), Batch32{}.add("read1", kWorkedExample), {kRandomized}};
  const auto refused = [](const char* text, const auto& call) {
    EXPECT_THAT(message_of(call), HasSubstr(text));
  };
  const Span<std::int64_t> one_offset{run.hit_offsets.data(), 1};
  ReadQueue no_room{ctx(), 0};
  refused("hits_per_read is 0", [&] { select(ctx(), run.seeds, run.queue, 0, run.hits); });
  refused("hits is null", [&] { select(ctx(), run.seeds, run.queue, 1, {nullptr, 1}); });
  refused("hit_offsets has size 1",
          [&] { select(ctx(), run.seeds, run.queue, 1, run.hits, one_offset); });
  refused("names.offsets has size 0", [&] { select_init(ctx(), run.seeds, {}, run.queue); });
  refused("queue has capacity 0", [&] { select_init(ctx(), run.seeds, {}, no_room); });
  refused("tries is -1", [&] { select_init(ctx(), run.seeds, {}, run.queue, {-1}); });
  refused("mask has size 0", [&] { stop_reads(ctx(), run.seeds, {}); });
  refused("capacity is -1", [&] { ReadQueue{ctx(), -1}; });
  refused("reads has size 2", [&] { run.queue.assign(std::vector<QueuedRead>(2)); });
  refused("read 5 twice", [&] {
    ReadQueue{ctx(), 3}.assign(std::vector<QueuedRead>{{5, 0}, {9, 0}, {5, 1}});
  });
  if (on_gpu()) {
    const Context host{Device::cpu()};
    ReadQueue on_host{host, 1};
    refused("CPU context", [&] { select(host, run.seeds, run.queue, 1, run.hits); });
    refused("different devices", [&] { select(ctx(), run.seeds, on_host, 1, run.hits); });
  }
  EXPECT_THAT(run.round(), ElementsAre(Taken{0, 300}));
}

TEST_P(Refusals, TheQueueReportsWhatOnlyTheDeviceSees) {
  const Batch32 batch = Batch32{}.add("read1", kWorkedExample).add("read1", kWorkedExample);
  Selection<uint32_t> run{ctx(), batch, {kRandomized}};
  const auto failure = [&] { return message_of([&] { run.queue.counts(); }); };

  select(ctx(), run.seeds, run.queue, 2, run.hits);
  EXPECT_THAT(failure(), HasSubstr("room for 4 hits"));
  run.queue.assign(std::vector<QueuedRead>{{1, 0}});
  run.k = 2;
  EXPECT_THAT(run.round(), ElementsAre(Taken{1, 300}, Taken{1, 301}));

  run.queue.assign(std::vector<QueuedRead>{{2, 0}, {0, 0}});
  select(ctx(), run.seeds, run.queue, 1, run.hits);
  EXPECT_THAT(failure(), HasSubstr("named read 2"));
  EXPECT_THAT(to_taken(run.hits, 1), ElementsAre(Taken{0, 300}));

  run.queue.assign({});
  ctx().fill_bytes(&run.queue.device_counts()->reads, 0x7F, sizeof(std::int64_t));
  select(ctx(), run.seeds, run.queue, 1, run.hits);
  EXPECT_THAT(failure(), HasSubstr("count was not between 0 and its capacity, 2"));

  const Buffer<char> names{ctx(), batch.names};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>{0, 5, 11}};
  select_init(ctx(), run.seeds, {names, offsets}, run.queue);
  EXPECT_THAT(failure(), HasSubstr("names.offsets of read 1"));
}

}  // namespace
}  // namespace gbio::test
