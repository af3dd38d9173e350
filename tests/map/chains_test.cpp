#include <gmock/gmock.h>

#include <bit>

#include "gbio/buffer.hpp"
#include "tests/map/inputs.hpp"
#include "tests/map/minimap2.hpp"

namespace gbio::test {
namespace {

constexpr int kK = 15;
constexpr int kReadLength = 1 << 20;

WordPair anchor_at(std::uint64_t target, std::uint64_t x, std::uint64_t y,
                   std::uint64_t span = kK) {
  return {target << 32 | x, span << 32 | y};
}

// Diagonals that cross and repeat, as those of tandem repeats do. On a coarse grid, keys, scores
// and priorities are often equal.
std::vector<WordPair> tangled_anchors(simulate::Random& random, int count) {
  const std::int64_t grid = random.chance(0.5) ? 1 : 10;
  const std::int64_t extent = 100 + random.below(random.chance(0.5) ? 2000 : 40'000) / grid;
  std::vector<WordPair> anchors;
  while (std::ssize(anchors) < count) {
    const std::uint64_t target = random.chance(0.7) ? 0 : random.below(2) << 31 | random.below(300);
    std::int64_t x = 65'000 + grid * random.below(extent);
    std::int64_t y = 300 + grid * random.below(extent);
    for (auto left = random.below(random.chance(0.2) ? count / 4 + 1 : 8); left >= 0; --left) {
      anchors.push_back(anchor_at(target, x, y, grid == 1 ? kK + y % 5 : kK));
      const std::int64_t step = grid * (1 + random.below(30 / grid));
      x += step + (random.chance(0.1) ? grid * random.below(40) : 0);
      y += step;
    }
  }
  std::stable_sort(anchors.begin(), anchors.end(), [](const WordPair& a, const WordPair& b) {
    return static_cast<int>(a[1]) < static_cast<int>(b[1]);
  });
  return anchors;
}

class Chaining : public MapTest {
 protected:
  // Reads with a tie are finished, and counted in `ties`.
  std::vector<ChainedAnchors> chain(const std::vector<std::vector<WordPair>>& reads,
                                    const ChainOptions& options) {
    std::vector<Anchor> all;
    std::vector<std::int64_t> ends{0};
    for (const auto& read : reads) {
      for (const WordPair& pair : read) all.push_back(std::bit_cast<Anchor>(pair));
      ends.push_back(std::ssize(all));
    }
    Buffer<Anchor> anchors{ctx(), all};
    const Buffer<std::int64_t> offsets{ctx(), ends};
    const Buffer<SequenceInfo> infos{ctx(), std::vector<SequenceInfo>(reads.size(), {kReadLength})};
    Buffer<std::int64_t> chain_offsets{ctx(), offsets.size()};
    Buffer<Chain> chains{ctx(), anchors.size() / options.min_anchors};
    Buffer<std::int32_t> status{ctx(), infos.size()};
    ChainAnchors{kK, options, infos, offsets, anchors, chain_offsets, chains, status}.run(ctx());

    all = anchors.to_host();
    ends = chain_offsets.to_host();
    const std::vector<Chain> found = chains.to_host();
    std::vector<ChainedAnchors> results;
    for (const std::int32_t outcome : status.to_host()) {
      const std::size_t read = results.size();
      std::vector<Chain> own{found.begin() + ends[read], found.begin() + ends[read + 1]};
      Anchor* first = all.data();
      if (outcome == kChainTie) {
        first += own.at(0).first;
        own = finish_chains(kK, options, {first, own[0].count});
        ++ties;
      }
      ChainedAnchors& result = results.emplace_back();
      for (const Chain& chain : own) {
        EXPECT_EQ(chain.read, outcome == kChainTie ? 0 : read);
        result.scores_and_counts.push_back({chain.score, chain.count});
        for (const Anchor& anchor : Span{first + chain.first, chain.count}) {
          result.anchors.push_back(std::bit_cast<WordPair>(anchor));
        }
      }
    }
    return results;
  }

  void expect_minimap2s(const std::vector<std::vector<WordPair>>& reads,
                        const ChainOptions& options) {
    const std::vector<ChainedAnchors> results = chain(reads, options);
    for (std::size_t read = 0; read < reads.size(); ++read) {
      ChainedAnchors expected = minimap2_chains(reads[read], kK, options, false);
      if (options.long_join && expected.scores_and_counts.size() > 1) {
        expected = minimap2_chains(expected.anchors, kK, options, true);
      }
      ASSERT_EQ(results[read].scores_and_counts, expected.scores_and_counts) << "read " << read;
      ASSERT_TRUE(results[read] == expected) << "read " << read;
    }
  }

  int ties = 0;
};
GBIO_TEST_ON_ALL_BACKENDS(Chaining);

// Gaps of 10 and 150 cost 2 and 21, so the scores are 15, 25, 38, 15, 53 and 47.
TEST_P(Chaining, AnEndThatGainsNothingYieldsNoChain) {
  const std::vector anchors{anchor_at(0, 114, 14),  anchor_at(0, 124, 24), anchor_at(0, 160, 50),
                            anchor_at(0, 160, 700), anchor_at(0, 200, 90), anchor_at(0, 400, 140)};
  const ChainedAnchors expected{{{53, 4}}, {anchors[0], anchors[1], anchors[2], anchors[4]}};
  EXPECT_TRUE(
      (chain({{}, anchors, {anchors[0]}}, {}) == std::vector<ChainedAnchors>{{}, expected, {}}));
}

TEST_P(Chaining, TangledAnchorsGiveMinimap2sChains) {
  const ChainOptions choices[] = {
      {},
      {.long_join = false},
      {.max_gap = 600, .band = 100, .long_band = 1500, .min_score = 16, .min_anchors = 1},
      {.max_gap = 300, .band = 50, .long_band = 900, .max_skip = 2, .max_scan = 40},
      {.band = 30, .max_skip = 0, .max_scan = 5}};
  simulate::Random random{5, 0};
  for (const ChainOptions& options : choices) {
    std::vector<std::vector<WordPair>> reads(scaled(4, 150, 400));
    for (auto& read : reads) {
      read = tangled_anchors(random, static_cast<int>(random.below(scaled(700, 2000, 4000))));
    }
    expect_minimap2s(reads, options);
  }
}

// Every seed of a read meets every copy of a short unit, but for some that errors have changed.
TEST_P(Chaining, TandemRepeatsGiveMinimap2sChainsWhenBlocksShareTheWork) {
  ctx().set_override("chain_anchors",
                     {{"warps", 16}, {"dense", 256}, {"score_warps", 4}, {"rescore_warps", 2}});
  simulate::Random random{6, 0};
  for (const ChainOptions& options :
       {ChainOptions{},
        ChainOptions{
            .max_gap = 900, .band = 70, .long_band = 1200, .max_skip = 3, .max_scan = 8000}}) {
    std::vector<std::vector<WordPair>> reads(scaled(2, 10, 60));
    for (auto& read : reads) {
      const std::int64_t unit = 40 + random.below(400);
      const std::int64_t copies = 3 + random.below(scaled(40, 60, 100));
      for (std::int64_t y = 20, shift = 0; std::ssize(read) < scaled(1200, 8000, 20'000);
           y += 1 + random.below(40)) {
        shift += random.chance(0.1) ? random.below(7) : 0;
        for (std::int64_t copy = 0; copy < copies; ++copy) {
          if (random.chance(0.8))
            read.push_back(anchor_at(0, 60'000 + copy * unit + (y + shift) % unit / 8 * 8, y));
        }
      }
    }
    const int earlier_ties = ties;
    expect_minimap2s(reads, options);
    EXPECT_LT(ties - earlier_ties, std::ssize(reads));
  }
}

// Two equal chains lie on either side of the diagonal of a third, which could follow either.
TEST_P(Chaining, AGpuLeavesATieThatMattersToTheHost) {
  std::vector<WordPair> anchors;
  for (int step = 0; step < 200; step += 10) {
    for (const auto& [x, y] : {std::pair{1000, 1700}, {1700, 1000}, {4000, 4000}}) {
      anchors.push_back(anchor_at(1, x + step, y + step));
    }
    // These pieces have no tie.
    for (const int target : {0, 2}) anchors.push_back(anchor_at(target, 50 + 2 * step, 50 + step));
  }
  expect_minimap2s({anchors}, {});
  EXPECT_EQ(ties, on_gpu() ? 1 : 0);
}

TEST_P(Chaining, BadOffsetsAndOptionsAreReported) {
  Buffer<Anchor> anchors{ctx(), std::vector<Anchor>(6)};
  const Buffer<std::int64_t> offsets{ctx(), std::vector<std::int64_t>{0, 4, 2, 6}};
  const Buffer<SequenceInfo> infos{ctx(), std::vector<SequenceInfo>(3)};
  Buffer<std::int64_t> chain_offsets{ctx(), 4};
  Buffer<Chain> chains{ctx(), 2};
  Buffer<std::int32_t> status{ctx(), 3};
  const auto run = [&](const ChainOptions& options) {
    ChainAnchors{kK, options, infos, offsets, anchors, chain_offsets, chains, status}.run(ctx());
  };
  run({});
  EXPECT_THAT(status.to_host(), testing::ElementsAre(kEntryOk, kBadEntry, kBadEntry));
  EXPECT_THAT(chain_offsets.to_host(), testing::Each(0));
  EXPECT_THAT(message_of([&] { run({.min_anchors = 2}); }),
              testing::HasSubstr("size of chains is 2"));
  EXPECT_THAT(message_of([&] { run({.long_band = 400}); }), testing::HasSubstr("long_band is 400"));
  std::vector<Anchor> unsorted{{2, 0}, {1, 0}};
  EXPECT_THAT(message_of([&] { finish_chains(kK, {}, unsorted); }),
              testing::HasSubstr("not sorted"));
}

}  // namespace
}  // namespace gbio::test
