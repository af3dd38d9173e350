#include <edlib.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <limits>

#include "gbio/align.hpp"
#include "gbio/buffer.hpp"
#include "host/simulate/noise.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

using simulate::add_noise;
using simulate::Random;
using simulate::random_bases;
using testing::ElementsAre;
using testing::HasSubstr;

using Pairs = std::vector<std::pair<std::string, std::string>>;
using Alignment = std::pair<int, std::string>;  // The distance and the CIGAR.

Alignment edlib_alignment(const std::string& query, const std::string& target) {
  const EdlibAlignResult result = edlibAlign(
      query.data(), static_cast<int>(query.size()), target.data(), static_cast<int>(target.size()),
      edlibNewAlignConfig(-1, EDLIB_MODE_NW, EDLIB_TASK_PATH, nullptr, 0));
  char* cigar =
      edlibAlignmentToCigar(result.alignment, result.alignmentLength, EDLIB_CIGAR_EXTENDED);
  Alignment alignment{result.editDistance, cigar};
  std::free(cigar);
  edlibFreeAlignResult(result);
  return alignment;
}

// Short units repeated, where many paths tie.
std::string repeats(Random& random, std::int64_t length) {
  std::string bases;
  while (std::ssize(bases) < length) {
    const std::string unit = random_bases(random, 1 + random.below(6));
    for (auto copies = 1 + random.below(60); copies > 0; --copies) bases += unit;
  }
  return bases.substr(0, length);
}

class EditPathsTest : public BackendTest {
 protected:
  std::vector<Alignment> align(const Pairs& sequences, const std::optional<Params>& params = {}) {
    std::string bases;
    std::vector<EditPair> pairs;
    std::int64_t words = 0;
    for (const auto& [query, target] : sequences) {
      pairs.push_back({std::ssize(bases), std::ssize(bases) + std::ssize(query),
                       static_cast<int>(query.size()), static_cast<int>(target.size()), words});
      bases.append(query).append(target);
      words += edit_path_words(pairs.back());
    }
    const Buffer<char> device_bases{ctx(), Span<const char>{bases}};
    const Buffer<EditPair> device_pairs{ctx(), pairs};
    Buffer<std::int32_t> distances{ctx(), std::ssize(pairs)};
    Buffer<std::uint32_t> paths{ctx(), std::vector<std::uint32_t>(words, 0x5A5A5A5A)};
    const EditPaths call{device_bases, device_pairs, distances, paths};
    params ? call.run(ctx(), *params) : call.run(ctx());

    const std::vector<std::uint32_t> host_paths = paths.to_host();
    std::vector<Alignment> alignments;
    for (const int distance : distances.to_host()) {
      const EditPair& pair = pairs[alignments.size()];
      const auto& [query, target] = sequences[alignments.size()];
      alignments.emplace_back(
          distance,
          edit_cigar(query, target, {host_paths.data() + pair.path, edit_path_words(pair)}));
    }
    return alignments;
  }

  void expect_edlib(const Pairs& pairs, const std::optional<Params>& params = {}) {
    const std::vector<Alignment> found = align(pairs, params);
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      const auto& [query, target] = pairs[index];
      ASSERT_EQ(found[index], edlib_alignment(query, target))
          << "pair " << index << ", " << query.size() << " by " << target.size();
    }
  }

  int scaled(int count) const { return is_emulated() ? count / 20 : count; }

  Random random{7, 0};
};

TEST_P(EditPathsTest, WorkedExamples) {
  EXPECT_THAT(align({{"", ""},
                     {"ACG", ""},
                     {"", "AC"},
                     {"ACGT", "ACGT"},
                     {"AAA", "AA"},
                     {"AA", "AAA"},
                     {"kitten", "sitting"},
                     {"a", "A"}}),
              ElementsAre(Alignment{0, ""}, Alignment{3, "3I"}, Alignment{2, "2D"},
                          Alignment{0, "4="}, Alignment{1, "2=1I"}, Alignment{1, "2=1D"},
                          Alignment{3, "1X3=1X1=1D"}, Alignment{1, "1X"}));
  EXPECT_TRUE(align({}).empty());
}

TEST_P(EditPathsTest, TheManualsExample) {
  const Context ctx = this->ctx();
  const std::string text = "kittensitting";
  const gbio::EditPair pair{0, 6, 6, 7, 0};  // Two offsets, two lengths, and the path's offset.
  const gbio::Buffer<char> bases{ctx, gbio::Span<const char>{text}};
  const gbio::Buffer<gbio::EditPair> pairs{ctx, {&pair, 1}};
  gbio::Buffer<std::int32_t> distances{ctx, 1};
  gbio::Buffer<std::uint32_t> paths{ctx, gbio::edit_path_words(pair)};
  gbio::edit_paths(ctx, bases, pairs, distances, paths);
  const std::string cigar = gbio::edit_cigar("kitten", "sitting", paths.to_host());  // 1X3=1X1=1D
  EXPECT_EQ(cigar, "1X3=1X1=1D");
  EXPECT_THAT(distances.to_host(), ElementsAre(3));
}

TEST_P(EditPathsTest, ShortPairsAroundWordSizes) {
  Pairs pairs;
  for (const int rows : {1, 2, 31, 32, 33, 63, 64, 65, 129, 1023, 1024, 1025}) {
    for (const int columns : {1, 2, 5, 31, 32, 33, 64, 97, 1024}) {
      pairs.emplace_back(random_bases(random, rows), random_bases(random, columns));
    }
  }
  expect_edlib(pairs);
}

TEST_P(EditPathsTest, NoisyCopiesThatAreCutSeveralTimes) {
  Pairs pairs;
  for (int index = 0; index < scaled(400); ++index) {
    const std::int64_t length = 100 + random.below(8000);
    const std::string target =
        index % 2 == 0 ? random_bases(random, length) : repeats(random, length);
    const double errors[] = {0, 0.002, 0.03, 0.12, 0.3};
    pairs.emplace_back(add_noise(random, target, errors[index % 5]).bases, target);
  }
  expect_edlib(pairs);
}

TEST_P(EditPathsTest, BothSidesOfTheSizeThatIsCut) {
  Pairs pairs;
  for (const int columns : {1846, 1847}) {  // 1,792 rows take 568 bytes a column.
    for (int copy = 0; copy < scaled(60); ++copy) {
      pairs.emplace_back(repeats(random, 1792), repeats(random, columns));
    }
  }
  expect_edlib(pairs);
}

// The trace of 64 rows is padded to whole sectors only while it then fits in its room.
TEST_P(EditPathsTest, BothSidesOfTheSizeWhoseTraceIsPadded) {
  Pairs pairs;
  for (const int columns : {26'215, 26'216, 37'449}) {
    pairs.emplace_back(random_bases(random, 64), random_bases(random, columns));
  }
  expect_edlib(pairs);
}

TEST_P(EditPathsTest, LongGapsLeaveTheFirstBand) {
  Pairs pairs;
  for (int index = 0; index < scaled(100); ++index) {
    const std::string common = random_bases(random, 2500);
    std::string query = add_noise(random, common, 0.05).bases;
    std::string target = common;
    query.insert(random.below(2000), random_bases(random, random.below(1500)));
    target.insert(random.below(2500), random_bases(random, random.below(1500)));
    pairs.emplace_back(query, target);
  }
  expect_edlib(pairs);
}

TEST_P(EditPathsTest, CutsInTheFirstAndLastRows) {
  const std::string core = random_bases(random, 1500);
  const std::string flank(2500, 'N');
  expect_edlib({{core, flank + core},
                {core, core + flank},
                {flank + core, core},
                {core + flank, core},
                {std::string(1500, 'A'), std::string(4000, 'A')},
                {std::string(1500, 'A'), std::string(4000, 'C')},
                {"ACG", random_bases(random, 40000)},
                {"A", std::string(40000, 'A')},
                {random_bases(random, 40000), "ACG"}});
}

TEST_P(EditPathsTest, AnyBytes) {
  std::string target(2500, 0);
  for (char& byte : target) byte = static_cast<char>(random.below(250) * 7);
  std::string query = target;
  for (int edit = 0; edit < 100; ++edit) {
    query.erase(random.below(2000), 1);
    query[random.below(2000)] = target[random.below(2500)];
  }
  expect_edlib({{query, target}});
}

TEST_P(EditPathsTest, EveryVariantFindsTheSamePath) {
  const std::string target = repeats(random, 2500);
  const Pairs pairs{{add_noise(random, target, 0.2).bases, target}};
  for (const Params& params : EditPaths{{}, {}, {}, {}}.variants(ctx().info())) {
    expect_edlib(pairs, params);
  }
}

TEST_P(EditPathsTest, UltraLongReads) {
  if (is_emulated()) GTEST_SKIP() << "too slow on the emulator";
  const std::string target = random_bases(random, 120000);
  expect_edlib({{add_noise(random, target, 0.08).bases, target}});
}

TEST_P(EditPathsTest, ABadPairSpoilsNoOther) {
  constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::max();
  const std::string bases = "ACGTAGT";
  const std::vector<EditPair> pairs{{-1, 4, 4, 3, 0}, {0, 5, 4, 3, 0},     {0, 4, -4, 3, 0},
                                    {0, 4, 4, 3, 3},  {kHuge, 4, 4, 3, 0}, {0, 4, 4, 3, 1}};
  const Buffer<char> device_bases{ctx(), Span<const char>{bases}};
  const Buffer<EditPair> device_pairs{ctx(), pairs};
  Buffer<std::int32_t> distances{ctx(), 6};
  Buffer<std::uint32_t> paths{ctx(), std::vector<std::uint32_t>(4, 99)};
  edit_paths(ctx(), device_bases, device_pairs, distances, paths);
  EXPECT_THAT(distances.to_host(), ElementsAre(-1, -1, -1, -1, -1, 1));
  EXPECT_THAT(paths.to_host(), ElementsAre(99, 0b10, 0, 99));

  const auto refusal = [&](Span<std::int32_t> out) {
    return message_of([&] { edit_paths(ctx(), device_bases, device_pairs, out, paths); });
  };
  EXPECT_THAT(refusal({distances.data(), 5}), HasSubstr("distances has 5"));
  EXPECT_THAT(refusal({nullptr, 6}), HasSubstr("distances"));
  EXPECT_THAT(refusal({reinterpret_cast<std::int32_t*>(paths.data()), 6}), HasSubstr("overlap"));
}

TEST_P(EditPathsTest, AlignsFromHostMemoryWithinAnyBudget) {
  std::string text;
  std::vector<TextRange> queries, targets;
  std::vector<Alignment> expected;
  for (const int length : {0, 90, 33, 300, 1, 64}) {
    const std::string target = repeats(random, length);
    const std::string query = add_noise(random, target, 0.2).bases;
    queries.push_back({std::ssize(text), std::ssize(query)});
    targets.push_back({std::ssize(text) + std::ssize(query), length});
    text.append(query).append(target);
    expected.push_back(edlib_alignment(query, target));
  }
  expected[0] = {0, ""};
  const std::string other_text = text;
  const Buffer<char> copy{ctx(), Span<const char>{text}};
  const auto expect_all = [&](const EditAlignments& found, std::int64_t on_cpu) {
    EXPECT_EQ(found.on_cpu, on_gpu() ? on_cpu : 6);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const std::string cigar =
          edit_cigar(text.substr(queries[i].offset, queries[i].length),
                     text.substr(targets[i].offset, targets[i].length), found.path(i));
      EXPECT_EQ(Alignment(found.distances.at(i), cigar), expected[i]) << i;
    }
  };
  expect_all(edit_align(ctx(), {text, queries}, {other_text, targets}), 0);
  expect_all(edit_align(ctx(), {text, queries}, {text, targets}, 1 << 20), 0);
  expect_all(edit_align(ctx(), {text, queries}, {text, targets}, 0, {text, copy.data()}), 0);
  expect_all(edit_align(ctx(), {text, queries}, {text, targets}, 9000, {text, copy.data()}), 6);
  EXPECT_TRUE(edit_align(ctx(), {}, {}).distances.empty());

  const auto refusal = [&] {
    return message_of([&] { edit_align(ctx(), {text, queries}, {text, targets}); });
  };
  ++targets[5].length;
  EXPECT_THAT(refusal(), HasSubstr("targets[5] lies outside its text"));
  targets.pop_back();
  EXPECT_THAT(refusal(), HasSubstr("targets.ranges has 5 entries, but needs 6"));
}

TEST(EditCigar, RefusesAPathOfOtherSequences) {
  const std::vector<std::uint32_t> path{0, 0};
  EXPECT_THAT(message_of([&] { edit_cigar("AC", "", path); }), HasSubstr("has 2 words"));
  EXPECT_THAT(message_of([&] { edit_cigar("AC", "A", path); }), HasSubstr("without a partner"));
}

GBIO_TEST_ON_ALL_BACKENDS(EditPathsTest);

}  // namespace
}  // namespace gbio::test
