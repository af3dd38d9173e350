#include <gmock/gmock.h>

#include <bit>
#include <map>

#include "gbio/buffer.hpp"
#include "tests/map/inputs.hpp"
#include "tests/map/minimap2.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Sketched {
  Buffer<std::int64_t> offsets;
  Buffer<Minimizer> minimizers;
  Buffer<std::int32_t> status;

  Sketched(const Context& ctx, const std::string& text, const std::vector<TextRange>& ranges,
           const SketchOptions& options, std::int64_t room = -1)
      : offsets(ctx, std::ssize(ranges) + 1), minimizers(ctx, 0), status(ctx, std::ssize(ranges)) {
    const Buffer<char> letters{ctx, text};
    const Buffer<TextRange> places{ctx, ranges};
    FindMinimizers{{letters, places}, options, offsets, {}, status}.run(ctx);
    minimizers = {ctx, room >= 0 ? room : offsets.to_host().back()};
    FindMinimizers{{letters, places}, options, offsets, minimizers, status}.run(ctx);
  }

  std::vector<WordPair> of(int sequence) const {
    const std::vector<std::int64_t> ends = offsets.to_host();
    const std::vector<Minimizer> all = minimizers.to_host();
    std::vector<WordPair> pairs;
    for (auto at = ends[sequence]; at < ends[sequence + 1]; ++at) {
      pairs.push_back(std::bit_cast<WordPair>(all[at]));
    }
    return pairs;
  }
};

struct Indexed {
  Buffer<KmerPlace> places;
  Buffer<std::uint64_t> keys;
  Buffer<std::uint32_t> directory, histogram;
  MinimizerIndex view;

  Indexed(const Context& ctx, const Buffer<Minimizer>& minimizers, int k, int bits)
      : places(ctx, minimizers.size()),
        keys(ctx, minimizers.size()),
        directory(ctx, (1 << bits) + 1),
        histogram(ctx, 300),
        view{k, bits, places, keys, directory} {
    BuildIndex{minimizers, view, histogram}.run(ctx);
  }
};

class Seeding : public MapTest {};
GBIO_TEST_ON_ALL_BACKENDS(Seeding);

TEST_P(Seeding, MinimizersAreMinimap2sAroundRunsAndOtherLetters) {
  simulate::Random random{1, 0};
  for (int round = 0; round < scaled(40, 300, 300); ++round) {
    const SketchOptions options{.k = 1 + static_cast<int>(random.below(28)),
                                .w = round % 10 == 0 ? 255 : 1 + static_cast<int>(random.below(24)),
                                .compress_homopolymers = round % 2 != 0};
    const std::string text = awkward_bases(random, round < 4 && !is_emulated() ? 600'000 : 4000);
    // They overlap, and so have more bases than the text.
    std::vector<TextRange> ranges{{0, std::ssize(text)}, {7, 0}, {3, random.below(60)}};
    if (round % 3 == 0) ranges.push_back({random.below(1000), 3000});
    const Sketched found{ctx(), text, ranges, options};
    for (int sequence = 0; sequence < std::ssize(ranges); ++sequence) {
      const std::string bases = text.substr(ranges[sequence].offset, ranges[sequence].length);
      ASSERT_EQ(found.of(sequence), minimap2_minimizers(bases, sequence, options))
          << "round " << round << ", k " << options.k << ", w " << options.w;
    }
  }
}

TEST_P(Seeding, SequencesOutsideTheTextOrTheRoomSpoilNoOther) {
  simulate::Random random{2, 0};
  const std::string text = simulate::random_bases(random, 500);
  const std::vector<WordPair> expected = minimap2_minimizers(text, 1, {});
  const Sketched found{
      ctx(), text, {{400, 101}, {0, 500}, {-1, 5}, {0, 500}}, {}, std::ssize(expected) + 1};
  EXPECT_THAT(found.status.to_host(), ElementsAre(kBadEntry, kEntryOk, kBadEntry, kMapNoRoom));
  EXPECT_EQ(found.of(1), expected);
  EXPECT_EQ(found.offsets.to_host().back(), 2 * std::ssize(expected));
  EXPECT_THAT((Sketched{ctx(), "", {}, {}}.offsets.to_host()), ElementsAre(0));
}

TEST_P(Seeding, TheIndexHasMinimap2sPlacesAndCountsThem) {
  simulate::Random random{3, 0};
  const std::string text =
      awkward_bases(random, scaled(8000, 60'000, 600'000)) + std::string(400, 'C');
  const std::int64_t half = std::ssize(text) / 2;
  const std::vector<NamedSequence> targets{{"a", {text.data(), text.data() + half}},
                                           {"b", text.data() + half}};
  for (const auto& [k, bits] : {std::pair{15, 0}, {15, 12}, {5, 10}, {28, 11}}) {
    const MapOptions options{.sketch = {.k = k}};
    const Minimap2 theirs{targets, options};
    const Sketched found{ctx(), text, {{0, half}, {half, std::ssize(text) - half}}, options.sketch};
    const Indexed built{ctx(), found.minimizers, k, bits};
    auto places = built.places.to_host();
    auto keys = built.keys.to_host();
    auto directory = built.directory.to_host();
    const MinimizerIndex index{k, bits, places, keys, directory};

    std::map<std::uint64_t, std::size_t> counts{{1, 0}, {77, 0}};
    for (const Minimizer& minimizer : found.minimizers.to_host()) ++counts[minimizer.hash()];
    std::vector<std::uint32_t> histogram(built.histogram.size());
    for (const auto& [hash, count] : counts) {
      std::vector<std::uint64_t> own;
      for (auto [row, end] = index.find(hash); row < end; ++row) {
        own.push_back(std::bit_cast<std::uint64_t>(places[row]));
      }
      ASSERT_EQ(own, theirs.places(hash)) << "k " << k;
      if (count > 0) ++histogram[std::min(count, histogram.size() - 1)];
    }
    EXPECT_EQ(built.histogram.to_host(), histogram);
  }
}

TEST_P(Seeding, AReadOfUniqueBasesGetsAnAnchorOnItsDiagonalForEachMinimizer) {
  simulate::Random random{4, 0};
  const std::string target = simulate::random_bases(random, 900);
  const Indexed index{ctx(), Sketched{ctx(), target, {{0, 900}}, {}}.minimizers, 15, 6};
  const std::string text = target + simulate::reverse_complement_of(target);
  const Sketched found{ctx(), text, {{0, 900}, {900, 900}, {0, 900}, {0, 900}}, {}};
  std::vector<std::int64_t> ends = found.offsets.to_host();
  const std::int64_t each = ends[1];
  ends[4] += 1;
  const Buffer<std::int64_t> offsets{ctx(), ends};
  const Buffer<SequenceInfo> reads{ctx(), std::vector<SequenceInfo>(4, {900})};
  Buffer<Seed> seeds{ctx(), found.minimizers.size()};
  Buffer<ReadSeeds> summaries{ctx(), 4};
  Buffer<std::int32_t> status{ctx(), 4};
  FindSeeds{index.view, reads, offsets, found.minimizers, {}, seeds, summaries, status}.run(ctx());
  EXPECT_THAT(status.to_host(), ElementsAre(kEntryOk, kEntryOk, kEntryOk, kBadEntry));

  Buffer<std::int64_t> anchor_offsets{ctx(), 5};
  Buffer<Anchor> anchors{ctx(), 2 * each};
  MakeAnchors{index.view, {reads, offsets, seeds, summaries}, {}, anchor_offsets, anchors, status}
      .run(ctx());
  EXPECT_THAT(status.to_host(), ElementsAre(kEntryOk, kEntryOk, kMapNoRoom, kBadEntry));
  EXPECT_THAT(anchor_offsets.to_host(), ElementsAre(0, each, 2 * each, 3 * each, 3 * each));
  for (std::int64_t number = 0; const Anchor& anchor : anchors.to_host()) {
    EXPECT_EQ(anchor.x(), anchor.y());
    EXPECT_EQ(anchor.span(), 15);
    EXPECT_EQ(anchor.reverse(), number++ >= each);
  }
}

TEST_P(Seeding, BadArgumentsAreNamed) {
  Buffer<std::int64_t> offsets{ctx(), 2};
  const auto sketch = [&](const SketchOptions& options) {
    return message_of([&] { FindMinimizers{{}, options, offsets, {}, {}}.run(ctx()); });
  };
  EXPECT_THAT(sketch({.k = 29}), HasSubstr("k is 29"));
  EXPECT_THAT(sketch({.w = 0}), HasSubstr("w is 0"));
  EXPECT_THAT(sketch({}), HasSubstr("offsets"));
  EXPECT_THAT(message_of([&] {
                BuildIndex{{}, {.k = 3, .directory_bits = 7}}.run(ctx());
              }),
              HasSubstr("directory_bits is 7"));
  EXPECT_THAT(message_of([&] {
                BuildIndex{{}, {.k = 3}}.run(ctx());
              }),
              HasSubstr("index.directory"));
}

}  // namespace
}  // namespace gbio::test
